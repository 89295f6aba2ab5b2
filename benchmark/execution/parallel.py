"""Map work over images, on threads or on a Dask cluster.

Both are `concurrent.futures` executors. joblib's threads come from `multiprocessing`, which under
Python 3.14 gives them named semaphores and a process to track those.
"""

import sys
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial
from itertools import islice
from queue import SimpleQueue

import cv2
import joblib
from threadpoolctl import threadpool_limits

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError

# Each job holds an image and its intermediates, over 1 GB at HRF's size.
MOST_DEFAULT_JOBS = 8

# The executor, and how many items it is given at a time. None: the calling thread does the work.
_WORKERS: ContextVar[tuple[Executor, int] | None] = ContextVar("workers", default=None)


def usual_jobs() -> int:
    return int(min(joblib.cpu_count(), MOST_DEFAULT_JOBS))


@contextmanager
def workers(jobs: int | None, scheduler: str | None) -> Iterator[None]:
    """Decide who does the work of `parallel_map` inside the block.

    Threads do local work, since kernels release the GIL and a process pays a second of imports.
    """
    chosen = _cluster(scheduler, jobs) if scheduler else _threads(jobs or usual_jobs())
    with one_thread_per_call(), chosen as executor, _WORKERS.set(executor):
        yield


def parallel_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item]
) -> Generator[tuple[int, Result]]:
    """Yield (position, result) as results arrive. Memory is bounded by the number of jobs."""
    numbered = partial(_numbered, work)
    if chosen := _WORKERS.get():
        yield from map_unordered(chosen[0], numbered, enumerate(items), chosen[1])
    else:
        yield from map(numbered, enumerate(items))


def map_unordered[Item, Result](
    executor: Executor, work: Callable[[Item], Result], items: Iterable[Item], at_a_time: int
) -> Generator[Result]:
    """Yield results as they arrive, with at most `at_a_time` items submitted and not collected."""
    waiting = iter(items)
    running: set[Future[Result]] = set()
    finished: SimpleQueue[Future[Result]] = SimpleQueue()
    try:
        while True:
            for item in islice(waiting, at_a_time - len(running)):
                running.add(future := executor.submit(work, item))
                future.add_done_callback(finished.put)
            if not running:
                return
            running.remove(future := finished.get())
            yield future.result()
    finally:
        for future in running:
            future.cancel()


def _numbered[Item, Result](
    work: Callable[[Item], Result], numbered: tuple[int, Item]
) -> tuple[int, Result]:
    cv2.setNumThreads(1)  # a remote worker has not been told yet
    return numbered[0], work(numbered[1])


@contextmanager
def _threads(jobs: int) -> Iterator[tuple[Executor, int] | None]:
    executor = ThreadPoolExecutor(jobs, "vesselbench-job")
    try:
        yield (executor, 2 * jobs) if jobs > 1 else None
    finally:
        executor.shutdown(wait=False)  # Ctrl-C does not wait for the images in progress


@contextmanager
def _cluster(address: str, jobs: int | None) -> Iterator[tuple[Executor, int]]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BenchmarkError(
            "--scheduler needs Dask: install vesselbench with its extra `dask`."
        ) from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError, RuntimeError) as error:
        raise BenchmarkError(f"--scheduler {address}: no Dask scheduler answers there.") from error
    with client:
        if not client.nthreads():
            say(f"Waiting for workers to join {address}.")
        try:
            # Not pure: a task reads files, so equal arguments do not promise an equal result.
            yield client.get_executor(pure=False), jobs or sys.maxsize
        except KilledWorker as error:
            raise BenchmarkError(
                f"--scheduler {address}: several workers died on one task. Give each more memory."
            ) from error
        except CancelledError as error:
            raise BenchmarkError(
                f"--scheduler {address}: the scheduler has gone. The same command resumes."
            ) from error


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
