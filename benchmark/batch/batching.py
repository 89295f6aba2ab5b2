"""Do a task on every image. A batch resumes, and outlives bad files and dying workers."""

from bisect import insort
from collections import Counter
from collections.abc import Container, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from functools import cache, partial
from pathlib import Path

from benchmark.base.console import progress, say
from benchmark.base.digests import bytes_digest, file_digest
from benchmark.base.errors import require_count
from benchmark.batch.folder import EDITED, OutputFolder, require_apart
from benchmark.batch.ledger import Item, ledger_path, open_ledger
from benchmark.batch.segmenting import SegmentTask
from benchmark.batch.task import Task, attempt, failure
from benchmark.batch.widths import WidthsTask
from benchmark.execution.inputs import Inputs, find_pictures
from benchmark.execution.processes import isolated_map
from benchmark.execution.resuming import open_run, resuming_message
from benchmark.storage.files import remove_file

_TASKS = (SegmentTask, WidthsTask)
_NAMED = 5  # files of the lowest quality, in the summary
_DIED = "Its worker died twice on it, perhaps for lack of memory. Try fewer --jobs."


@dataclass
class Tally:
    table: Path  # the status rows
    statuses: Counter[str] = field(default_factory=Counter)
    reused: int = 0
    first_failure: str = ""
    worst: list[tuple[float, str, str]] = field(default_factory=list)  # quality, file, reason

    def add(self, item: Item) -> None:
        self.statuses[str(item.row["status"])] += 1
        if (quality := item.row.get("quality")) is not None:
            insort(self.worst, (float(quality), item.picture, str(item.row["reason"])))
            del self.worst[_NAMED:]
        if item.failed and not self.first_failure:
            reason = str(item.row["reason"])
            self.first_failure = reason if item.picture in reason else f"{item.picture}: {reason}"


def run_batch(
    task: Task, given: Sequence[Path], out: Path, jobs: int | None = None, quiet: bool = False
) -> Tally:
    return run_on_inputs(task, find_inputs(given), out, jobs, quiet)


def find_inputs(given: Sequence[Path], passed_over: Container[Path] = ()) -> Inputs:
    """Find the pictures that a user names, without the outputs of earlier commands."""
    is_output_folder = cache(_is_output_folder)
    return find_pictures(
        given, lambda path: is_output_folder(path.parent) or _is_table(path) or path in passed_over
    )


def run_on_inputs(
    task: Task, inputs: Inputs, out: Path, jobs: int | None = None, quiet: bool = False
) -> Tally:
    require_count("--jobs", jobs, 1)
    require_apart(inputs, out, task)
    if inputs.remark and not quiet:
        say(inputs.remark)
    method = task.segmenter.setting.method if task.segmenter else None
    with (
        open_ledger(ledger_path(out, task.command)) as ledger,
        open_run(method, out, task.command) as (run, resumed),
    ):
        folder = OutputFolder(out, task, ledger)
        folder.claim(inputs)
        remove_file(out / task.table)  # after a kill, old rows would mislead
        if resumed:
            if not (same := _is_repeatable(folder, run)):
                ledger.put([replace(item, task="") for item in ledger if item.task.endswith(run)])
            if not quiet:
                say(resuming_message(same))
        tally = _work_through(inputs, folder, run, jobs, quiet)
        folder.write_table(inputs)
    if folder.rescued:
        say(f"{len(folder.rescued)} outputs had been edited. They are kept in {out / EDITED}.")
    return tally


def _is_repeatable(folder: OutputFolder, run: str) -> bool:
    """Whether an image that a cut-off run has finished gives the same outputs again."""
    task = folder.task
    for item in folder.ledger:
        has_vessels = item.row.get("vessel_percent") or item.row.get("segments")
        if has_vessels and item.task == task.identity(item.picture) + run:
            ((_, outcome),) = isolated_map(partial(attempt, task), [item.picture], 1)
            files = outcome.files if outcome else {}
            digests = {kind: bytes_digest(content) for kind, content in files.items()}
            return bool(digests) and digests.items() <= item.files.items()
    return False


def _work_through(
    inputs: Inputs, folder: OutputFolder, run: str, jobs: int | None, quiet: bool
) -> Tally:
    tally = Tally(folder.root / folder.task.table)
    started: dict[str, tuple[Item, str, str]] = {}

    def finish(item: Item) -> None:
        tally.add(item)
        show(tally.statuses.total())

    def waiting() -> Iterator[str]:
        for picture in inputs.pictures:
            item, content = folder.ledger.of_picture(picture), file_digest(Path(picture))
            assert item
            identity = folder.task.identity(picture) + run
            if not content:
                reason = f"{picture} is missing, or no file that can be read. Check the path."
                finish(folder.store(item, content, identity, failure(reason)))
            elif folder.reuse(item, content, identity):
                tally.reused += 1
                finish(item)
            else:
                started[picture] = item, content, identity
                yield picture

    with (
        progress(folder.task.command, len(inputs.pictures), quiet) as show,
        closing(isolated_map(partial(attempt, folder.task), waiting(), jobs)) as outcomes,
    ):
        for picture, outcome in outcomes:
            finish(folder.store(*started.pop(picture), outcome or failure(_DIED)))
    return tally


def _is_output_folder(folder: Path) -> bool:
    """Whether a folder holds an earlier batch's outputs, which may lie among the inputs."""
    return any(
        above.name in (*task.suffixes, EDITED) and ledger_path(above.parent, task.command).exists()
        for above in (folder, *folder.parents)
        for task in _TASKS
    )


def _is_table(path: Path) -> bool:
    return any(path.name == task.table for task in _TASKS)
