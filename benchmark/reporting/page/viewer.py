"""The masks that the page can show side by side: as many as time and its size allow."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from benchmark.analysis.rows import runs_of, summary
from benchmark.execution.context import Context
from benchmark.reporting.page.commands import figure_command
from benchmark.reporting.page.groups import Group, is_own, median_seconds
from benchmark.reporting.page.names import Names
from benchmark.reporting.page.pictures import MOST_MASKS, Picture, picture
from benchmark.reporting.references import builtin_method, method_name
from benchmark.reporting.repeating import (
    Repeat,
    Repeater,
    UnrepeatableError,
    best_first,
    load_once,
)
from benchmark.reporting.tables import percent
from benchmark.storage.records import Record

# For the whole page. Time is that of one core, and is judged from the records, so that the same
# records always give the same page.
_MOST_SECONDS = 12
_MOST_IMAGES = 300
_MOST_BYTES = 8.8e6  # base64 adds a third
_READING, _UNTIMED = 4e-8, 6e-7  # seconds per pixel: to read and encode, and for a shipped row
_FIRST_IMAGES = 3  # the best, the worst and the median


@dataclass
class Column:
    """A row of the tables, as the viewer offers it."""

    name: str
    title: str  # with its setting, and the seed that is drawn
    argument: str  # of `benchmark figure`
    scores: dict[str, str]  # by image
    drawn: list[str] = field(default_factory=list)
    plane: int = 0  # of its masks among a picture's bits; the label is 0
    reason: str = ""  # why it cannot be drawn


@dataclass
class Viewer:
    images: dict[str, str]  # from best to worst, each with its argument of `benchmark figure`
    command: str
    columns: list[Column]
    pictures: dict[str, Picture] = field(default_factory=dict)
    order: list[str] = field(default_factory=list)  # a script's objects would sort numeric ids

    @property
    def notes(self) -> list[str]:
        names: dict[str, list[str]] = {}
        for column in self.columns:
            names.setdefault(column.reason, []).append(column.name)
        return [f"No overlays of {'; '.join(own)}: {why}." for why, own in names.items() if why]


class _Cell(NamedTuple):
    """One mask to make. The lowest in this order are made first."""

    is_optional: bool
    price: float
    turn: int  # of its image
    viewer: int
    column: int
    plane: int
    seconds: float
    repeat: Repeat


def viewers(
    groups: Sequence[Group],
    names: Names,
    repeater: Repeater,
    results: Sequence[Path],
    context: Context,
) -> list[Viewer]:
    found: list[Viewer] = []
    cells: list[_Cell] = []
    for number, group in enumerate(groups):
        rows = _rows(group, repeater)
        ids = best_first(rows)
        columns = [_column(*pair, names) for pair in zip(rows, names.short(rows), strict=True)]
        images = {image_id: shlex.quote(image_id) for image_id in ids}
        found.append(Viewer(images, figure_command(rows[0], results), columns, order=ids))
        cells += _cells(number, rows, found[-1], repeater)
    tasks = _within_time(sorted(cells, key=lambda cell: cell[:5]))
    painted, size = dict(context.map("overlays", _paint, tasks)), 0
    for position, task in enumerate(tasks):
        (made, reasons), viewer = painted[position], found[task[0].viewer]
        size += len(made.photograph) + len(made.bits) if made else 0
        for cell, reason in zip(task, reasons, strict=True):
            column = viewer.columns[cell.column]
            column.reason = reason or column.reason
            if made and size < _MOST_BYTES and not reason:
                column.drawn.append(cell.repeat.recorded.id)
                viewer.pictures[cell.repeat.recorded.id] = made
    for group, viewer in zip(groups, found, strict=True):
        for note in viewer.notes:
            context.say(f"{group.name}: {note}")
    return found


def _is_wanted(record: Record, repeater: Repeater) -> bool:
    return is_own(record) or record.method in repeater.named


def _rows(group: Group, repeater: Repeater) -> list[Record]:
    """Return the rows to offer: the user's own, the named ones, then by MCC."""

    def place(row: Record) -> tuple[float, ...]:
        return not is_own(row), not _is_wanted(row, repeater), row.is_observer, -summary(row).mcc

    return sorted(group.drawn, key=place)


def _column(row: Record, name: str, names: Names) -> Column:
    run, *others = runs_of(row)
    setting = run.contender.setting_label + f", seed {run.contender.seed or 0}" * bool(others)
    scores = {
        image.id: f"MCC {percent(own.mcc)} · Sn {percent(own.sn)} · Sp {percent(own.sp)}"
        for image in run.images
        for own in [image.scores]
    }
    argument = shlex.quote(f"{row.method}@{setting}" if setting else row.method)
    return Column(
        name, ", ".join(filter(None, [method_name(row), names.readable(setting)])), argument, scores
    )


def _cells(
    number: int, rows: Sequence[Record], viewer: Viewer, repeater: Repeater
) -> Iterator[_Cell]:
    """Yield the masks that can be made, priced by their time and by what they add to the page."""
    ids, pixels = _in_turn(viewer.order), sum(rows[0].images[0].counts)
    repeats: dict[int, list[Repeat]] = {}
    seconds = {}
    for column, row in enumerate(rows):
        recorded = {image.id: image for image in row.images}
        try:
            if len(repeats) == MOST_MASKS:
                raise UnrepeatableError("the page has no room for more; choose rows with --method")
            repeats[column] = repeater.repeats(row, [recorded[image_id] for image_id in ids])
        except UnrepeatableError as reason:
            viewer.columns[column].reason = str(reason)
        else:
            untimed = _UNTIMED * pixels if builtin_method(row) else 0
            seconds[column] = median_seconds(row) or untimed
    # Any image should have two methods to compare, before a few images get all of them.
    pair = sorted((n for n in repeats if not rows[n].is_observer), key=seconds.__getitem__)[:2]
    for plane, (column, own) in enumerate(repeats.items(), 1):
        viewer.columns[column].plane = plane
        time = max(seconds[n] for n in pair) if column in pair else seconds[column]
        price = (time + _READING * pixels) / (4 if column in pair else 1)
        is_optional = not _is_wanted(rows[column], repeater)
        for turn, repeat in enumerate(own):
            discount = 1 if turn >= _FIRST_IMAGES else 16 if column in pair else 4
            yield _Cell(
                is_optional, price / discount, turn, number, column, plane, seconds[column], repeat
            )


def _in_turn(ids: Sequence[str]) -> list[str]:
    """Order ranked images so that any first few span the ranks: best, worst, median, quartiles."""
    halvings = range(1, len(ids).bit_length() + 1)
    places = (len(ids) * part // 2**level for level in halvings for part in range(1, 2**level, 2))
    return [ids[place] for place in dict.fromkeys([0, len(ids) - 1, *places])]


def _within_time(cells: Sequence[_Cell]) -> list[list[_Cell]]:
    """Return the masks to make, by image. The user's own and named rows are made at any cost."""
    tasks: dict[tuple[int, int], list[_Cell]] = {}
    left = float(_MOST_SECONDS)
    for cell in cells:
        is_new = (cell.viewer, cell.turn) not in tasks
        cost = cell.seconds + is_new * _READING * sum(cell.repeat.recorded.counts)
        if (cost > left and cell.is_optional) or (is_new and len(tasks) >= _MOST_IMAGES):
            continue
        tasks.setdefault((cell.viewer, cell.turn), []).append(cell)
        left -= cost * cell.is_optional
    # If the page grows too large, the database with the most images loses its last ones.
    return sorted(tasks.values(), key=lambda task: (task[0].is_optional, task[0].turn))


def _paint(cells: Sequence[_Cell]) -> tuple[Picture | None, list[str]]:
    """Return one image's picture, and for each mask the reason if it could not be made."""
    load, made, reasons = load_once(), {}, []
    for cell in cells:
        try:
            sample, made[cell.plane], region = cell.repeat.run(load)
        except UnrepeatableError as reason:
            reasons.append(str(reason))
        else:
            reasons.append("")
    masks = [made.get(plane) for plane in range(1, MOST_MASKS + 1)]
    return picture(sample, masks, region) if made else None, reasons
