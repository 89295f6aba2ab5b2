"""Work in processes of its own, for long batches that have to outlive a dying worker."""

import os
import signal
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from itertools import islice
from typing import Any, TypeVar

import cv2
from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor
from threadpoolctl import threadpool_limits

from benchmark.parallel import usual_jobs

Item = TypeVar("Item")
Result = TypeVar("Result")

_work: Callable[[Any], Any]  # a worker's own copy, so that a model travels once


def isolated_map(
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[tuple[Item, Result | None], None, None]:
    """Yield (item, result) as results arrive; None for an item whose worker dies on it twice.

    A death breaks the whole pool, so the items that were under way are tried again one by one.
    """
    waiting, jobs = iter(items), jobs or usual_jobs()
    while under_way := (yield from _until_a_death(work, waiting, jobs, 2 * jobs)):
        suspects = iter(under_way)
        while culprits := (yield from _until_a_death(work, suspects, 1, 1)):
            yield culprits[0], None


def _until_a_death(
    work: Callable[[Item], Result], items: Iterator[Item], jobs: int, ahead: int
) -> Generator[tuple[Item, Result], None, list[Item]]:
    """Returns the items that were lost. Only `ahead` items are under way, which bounds memory."""
    unsent = list(islice(items, ahead))
    if not unsent:
        return []
    count = min(jobs, len(unsent))
    pool = ProcessPoolExecutor(count, initializer=_start_worker, initargs=(work, os.getpid()))
    running: dict[Future[Result], Item] = {}
    try:
        while unsent or running:
            while unsent:
                running[pool.submit(_do, unsent[0])] = unsent[0]
                del unsent[0]
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                result = future.result()
                yield running.pop(future), result
            unsent += islice(items, ahead - len(running))
    except BrokenProcessPool:
        return [*running.values(), *unsent]
    finally:
        pool.shutdown(kill_workers=bool(running))
    return []


def _start_worker(work: Callable[[Any], Any], parent: int) -> None:
    global _work
    _work = work
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to report
    cv2.setNumThreads(1)
    threadpool_limits(1)
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()


def _end_with(parent: int) -> None:
    """A parent that is killed cannot stop its workers."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
