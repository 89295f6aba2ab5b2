"""Work in processes of its own, for long batches that have to outlive a dying worker.

Each worker has its own pipes. The usual pools share one, and wait on it forever if a worker is
killed halfway through a result.
"""

import io
import os
import pickle
import subprocess
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from queue import SimpleQueue
from types import FunctionType
from typing import Any

import cloudpickle

from benchmark.execution.parallel import map_unordered, one_thread_per_call, usual_jobs

_START = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"
_BROKEN_PIPE = (OSError, EOFError, pickle.UnpicklingError)


def isolated_map[Item, Result](
    work: Callable[[Item], Result], items: Iterable[Item], jobs: int | None
) -> Generator[tuple[Item, Result | None]]:
    """Yield (item, result) as results arrive; None for an item whose worker dies on it twice."""
    _Pickler(file := io.BytesIO()).dump(work)
    jobs, pickled = jobs or usual_jobs(), file.getvalue()
    workers: list[_Worker[Item, Result]] = [_Worker(pickled) for _ in range(jobs)]
    idle: SimpleQueue[_Worker[Item, Result]] = SimpleQueue()
    for worker in workers:
        idle.put(worker)

    def hand_over(item: Item) -> tuple[Item, Result | None]:
        worker = idle.get()
        try:
            return item, worker.do(item)
        finally:
            idle.put(worker)

    threads = ThreadPoolExecutor(jobs)
    try:
        # Twice the jobs: no worker waits for the caller, and few results lie in memory.
        yield from map_unordered(threads, hand_over, items, 2 * jobs)
    finally:
        for worker in workers:
            worker.dismiss()
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.clear()


class _Pickler(cloudpickle.Pickler):  # type: ignore[misc]
    """A cloudpickler that accepts annotations whose names only a type checker imports."""

    def reducer_override(self, value: object) -> Any:
        if isinstance(value, FunctionType):
            try:
                get_annotations(value)
            except NameError:
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)


class _Worker[Item, Result]:
    """A process that starts with its first item, and again after a death."""

    def __init__(self, work: bytes) -> None:
        self._work = work
        self._process: subprocess.Popen[bytes] | None = None
        self._dismissed = False

    def do(self, item: Item) -> Result | None:
        for _ in range(2):
            if self._dismissed:
                break
            request = pickle.dumps(item)
            if not self._process:
                request = self._work + request
                self._process = subprocess.Popen(
                    [sys.executable, "-c", _START, *sys.path],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    # Ctrl-C is the parent's to report. Windows has flags in place of sessions.
                    start_new_session=True,
                    creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                )
            assert self._process.stdin and self._process.stdout
            with suppress(*_BROKEN_PIPE):
                self._process.stdin.write(request)
                self._process.stdin.flush()
                result: Result = pickle.load(self._process.stdout)
                return result
            self.clear()
        return None

    def dismiss(self) -> None:
        """Make `do` return, in whichever thread it runs."""
        self._dismissed = True
        if process := self._process:
            process.kill()

    def clear(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:  # closes the pipes, and waits
                process.kill()


def _serve() -> None:
    """Answer requests until a pipe breaks, so that a worker ends when its parent is killed."""
    requests, results = sys.stdin.buffer, os.dup(1)
    os.dup2(2, 1)  # what a library prints must not get among the results
    with suppress(*_BROKEN_PIPE), os.fdopen(results, "wb") as pipe:
        work = pickle.load(requests)
        with one_thread_per_call():
            while True:
                pickle.dump(work(pickle.load(requests)), pipe)
                pipe.flush()
