"""Mapping work over images, on threads or on a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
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


def usual_jobs() -> int:
    return int(min(joblib.cpu_count(), MOST_DEFAULT_JOBS))


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Decide who does the work of `parallel_map` inside the block.

    Threads do local work, since kernels release the GIL and a process pays a second of imports.
    """
    usual = -1 if scheduler else usual_jobs()
    with (
        one_thread_per_call(),
        _dask_client(scheduler) if scheduler else nullcontext(),
        joblib.parallel_config("dask" if scheduler else "threading", n_jobs=jobs or usual),
    ):
        yield


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Iterator[tuple[int, Result]]:
    """Yield (position, result) as results arrive. Memory is bounded by the number of jobs."""
    pool = joblib.Parallel(return_as="generator_unordered", batch_size=1)
    # No arguments: Dask would copy large ones to one worker ahead of time, and lose them with it.
    results = pool(joblib.delayed(partial(_numbered, work, *pair))() for pair in enumerate(items))
    try:
        for result in results:  # noqa: UP028 (`yield from` would close it, with the warning)
            yield result
    finally:
        # A caller that stops early has an error to report; joblib would add a warning of its own.
        with suppress(_StoppedError):
            results.throw(_StoppedError)


class _StoppedError(Exception):
    pass


def _numbered(work: Callable[[Item], Result], position: int, item: Item) -> tuple[int, Result]:
    cv2.setNumThreads(1)  # a remote worker has not been told yet
    return position, work(item)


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
