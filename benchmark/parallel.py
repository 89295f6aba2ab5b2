"""The one function that maps work over images."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import partial
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

from benchmark.errors import BenchmarkError

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each job holds an image and its intermediates, over 1 GB at HRF's size.
MOST_DEFAULT_JOBS = 8


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None, remote: bool = False
) -> Iterator[tuple[int, Result]]:
    """Yield (position, result) as results arrive. Memory is bounded by `jobs`.

    Threads do local work, since kernels release the GIL and a process pays a second of imports.
    """
    pool = joblib.Parallel(
        n_jobs=jobs or (-1 if remote else min(joblib.cpu_count(), MOST_DEFAULT_JOBS)),
        backend="dask" if remote else "threading",
        return_as="generator_unordered",
        batch_size=1,
    )
    # No arguments: Dask would copy large ones to one worker ahead of time, and lose them with it.
    yield from pool(joblib.delayed(partial(_numbered, work, *pair))() for pair in enumerate(items))


def _numbered(work: Callable[[Item], Result], position: int, item: Item) -> tuple[int, Result]:
    cv2.setNumThreads(1)  # a remote worker has not been told yet
    return position, work(item)


@contextmanager
def workers(scheduler: str | None) -> Iterator[None]:
    """Everything that calls `parallel_map` runs inside this."""
    with one_thread_per_call(), _dask_client(scheduler) if scheduler else nullcontext():
        yield


def _dask_client(address: str) -> AbstractContextManager[object]:
    try:
        from distributed import Client
    except ImportError:
        raise BenchmarkError(
            "--scheduler needs Dask: install vesselbench with its extra `dask`."
        ) from None
    try:
        client: AbstractContextManager[object] = Client(address, timeout=5)
    except (OSError, ValueError, RuntimeError) as error:
        raise BenchmarkError(f"--scheduler {address}: no Dask scheduler answers there.") from error
    return client


@contextmanager
def one_thread_per_call() -> Iterator[None]:
    """Keep OpenCV and BLAS from starting pools of their own beside the jobs."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1):
            yield
    finally:
        cv2.setNumThreads(before)
