"""The one function that maps work over images."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import cv2
import joblib
from threadpoolctl import threadpool_limits

Item = TypeVar("Item")
Result = TypeVar("Result")

# Each job holds an image and its intermediates, over 1 GB at HRF's size.
MOST_DEFAULT_JOBS = 8


def parallel_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Iterator[tuple[int, Result]]:
    """Yield (position, result) as results arrive. Memory is bounded by `jobs`.

    Threads do the work, since kernels release the GIL and a process pays a second of imports.
    """
    pool = joblib.Parallel(
        n_jobs=jobs or min(joblib.cpu_count(), MOST_DEFAULT_JOBS),
        prefer="threads",
        return_as="generator_unordered",
        batch_size=1,
    )
    with one_thread_per_call():
        yield from pool(joblib.delayed(_numbered)(work, *pair) for pair in enumerate(items))


def _numbered(work: Callable[[Item], Result], position: int, item: Item) -> tuple[int, Result]:
    return position, work(item)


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
