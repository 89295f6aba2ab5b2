"""Progress, the loss log, checkpoints and the time limit of a long training."""

import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path

import joblib

from benchmark.base.console import progress
from benchmark.base.errors import BenchmarkError, OutOfTimeError
from benchmark.execution.context import Context
from benchmark.storage.files import write_file
from benchmark.storage.models import read_arrays, write_arrays
from benchmark.storage.spreadsheet import csv_text
from methods.contract import Model

CHECKPOINT_SECONDS = 60


class FileJournal(ExitStack):
    """Keeps a training's checkpoint and loss log beside the model's file."""

    def __init__(self, model: Path, label: str, later: int, context: Context) -> None:
        super().__init__()
        cores = joblib.cpu_count(only_physical_cores=True)
        self.threads = min(context.options.jobs or cores, cores)
        self.checkpoint_file = model.with_suffix(f".checkpoint{model.suffix}")
        self._log_file = model.with_suffix(".losses.csv")
        self._label, self._context = label, context
        self._later = later  # trainings like this one that are to follow
        self._kept_at = time.monotonic()
        self._show: Callable[[int], None] = lambda _: None

    def checkpoint(self) -> Model | None:
        if not self.checkpoint_file.exists():
            return None
        try:
            state = read_arrays(self.checkpoint_file, "checkpoint")[0]
        except BenchmarkError:
            if self.checkpoint_file.exists():
                raise
            return None  # another command has just finished and removed it
        if "log" not in state:
            raise BenchmarkError(f"{self.checkpoint_file} is no checkpoint. Move it away.")
        self.say(f"{self._label}: resumed at step {len(state['log'])}.")
        return state

    def say(self, message: str) -> None:
        self._context.say(message)

    def announce(self, device: str, done: int, steps: int, seconds_each: float) -> None:
        left = timedelta(seconds=round((steps - done) * seconds_each))
        self.say(f"{self._label}: {steps} steps on {device}, about {left} to go.")
        if self._later:
            rest = timedelta(seconds=round(self._later * steps * seconds_each))
            self.say(f"The folds that follow take about {rest} more.")
        self.say(f"Losses go to {self._log_file}")
        show = self.enter_context(progress("steps", steps - done, self._context.options.quiet))
        self._show = lambda step: show(step - done)

    def advance(self, step: int) -> bool:
        self._show(step)
        return time.monotonic() > self._kept_at + CHECKPOINT_SECONDS or self._context.is_overdue()

    def keep(self, state: Model, losses: Sequence[str], finished: bool) -> None:
        write_arrays(state, {}, self.checkpoint_file)
        rows = [
            {"step": step, **{name: round(loss, 6) for name, loss in zip(losses, row, strict=True)}}
            for step, row in enumerate(state["log"].tolist(), 1)
        ]
        write_file(self._log_file, csv_text(rows).encode())
        self._kept_at = time.monotonic()
        if self._context.is_overdue() and not finished:
            raise OutOfTimeError(f"at step {len(rows)} of {self._label}")
