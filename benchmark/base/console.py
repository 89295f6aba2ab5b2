"""Messages and progress, on standard error."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import (
    BarColumn,
    MofNCompleteColumn,
    Progress,
    TextColumn,
    TimeRemainingColumn,
)

_LOG_INTERVAL = 30  # seconds between progress lines where there is no terminal to draw on

console = Console(stderr=True, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    console.print(message, soft_wrap=True)


@contextmanager
def progress(label: str, total: int | None, quiet: bool = False) -> Iterator[Callable[[int], None]]:
    """Yield a function that takes how much is done so far."""
    bar = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        MofNCompleteColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        console=console,
        disable=quiet,
        redirect_stdout=False,
    )
    task = bar.add_task(label, total=total)
    started = logged = time.monotonic()

    def show(done: int) -> None:
        nonlocal logged
        bar.update(task, completed=done)
        now = time.monotonic()
        if done and total and not (quiet or console.is_terminal) and now > logged + _LOG_INTERVAL:
            left = timedelta(seconds=round((now - started) * (total - done) / done))
            say(f"{label}: {done}/{total}, about {left} left")
            logged = now

    with bar:
        yield show
