"""The best and the worst image of rows, for as many rows as time and the page's size allow."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from benchmark.analysis.rows import summary
from benchmark.execution.context import Context
from benchmark.reporting.page.groups import Group, is_own, short_names
from benchmark.reporting.page.pictures import Picture, error_picture
from benchmark.reporting.page.tables import median_seconds
from benchmark.reporting.repeating import Repeat, Repeater, UnrepeatableError, load_once
from benchmark.storage.records import ImageResult, Record

# For the whole page, shared equally among its protocols. Time is judged from the records, so that
# the same records always give the same page.
_MOST_ROWS = 20
_MOST_SECONDS = 15
_SECONDS_PER_PIXEL = 5e-8  # to read and paint an image
_OVER_BUDGET = "left out for time and size; choose rows with --db and --method"


class Case(NamedTuple):
    kind: str  # "Best", "Worst" or "Only"
    image: ImageResult
    picture: Picture


@dataclass
class Gallery:
    rows: list[tuple[str, Record, list[Case]]] = field(default_factory=list)
    gaps: dict[str, list[str]] = field(default_factory=dict)  # the rows left out, by reason

    @property
    def notes(self) -> list[str]:
        return [
            f"No overlays{' of ' if names else ''}{'; '.join(names)}: {reason}."
            for reason, names in self.gaps.items()
        ]

    def leave_out(self, name: str, reason: object) -> None:
        self.gaps.setdefault(str(reason), []).append(name)


type _Row = tuple[str, Record, dict[str, Repeat]]  # with its name, and by kind of case


def galleries(groups: Sequence[Group], repeater: Repeater, context: Context) -> list[Gallery]:
    found = [Gallery() for _ in groups]
    chosen = [
        (gallery, row)
        for group, gallery in zip(groups, found, strict=True)
        for row in _choose(group, 1 / len(groups), repeater, gallery)
    ]
    repeats = [repeat for _, (_, _, own) in chosen for repeat in own.values()]
    painted = dict(context.map("overlays", _paint, repeats))
    results = (painted[position] for position in range(len(repeats)))
    for gallery, (name, record, own) in chosen:
        cases = []
        for kind, result in [(kind, next(results)) for kind in own]:
            if isinstance(result, UnrepeatableError):
                gallery.leave_out(name, result)
                break
            cases.append(Case(kind, own[kind].recorded, result))
        else:
            gallery.rows.append((name, record, cases))
    for group, gallery in zip(groups, found, strict=True):
        for note in gallery.notes:
            context.say("" if _OVER_BUDGET in note else f"{group.name}: {note}")
    return found


def _choose(group: Group, share: float, repeater: Repeater, gallery: Gallery) -> list[_Row]:
    """Return the rows to paint: the user's own and named ones at any cost, then by MCC."""
    try:
        repeater.database(group.protocol, group.rows[0].provenance.get("split_file", ""))
    except UnrepeatableError as reason:
        gallery.gaps[str(reason)] = []
        return []

    def is_wanted(record: Record) -> bool:
        return is_own(record) or record.method in repeater.named

    def place(record: Record) -> tuple[float, ...]:
        return not is_own(record), not is_wanted(record), record.is_observer, -summary(record).mcc

    named = list(zip(group.drawn, short_names(group.drawn), strict=True))
    named.sort(key=lambda row: place(row[0]))
    rows: list[_Row] = []
    seconds = share * _MOST_SECONDS
    for record, name in named:
        images = _extremes(record)
        reading = _SECONDS_PER_PIXEL * sum(record.images[0].counts)
        cost = len(images) * (reading + (median_seconds(record) or 0))
        if len(rows) >= max(int(share * _MOST_ROWS), 1) or (
            cost > seconds and not is_wanted(record)
        ):
            gallery.leave_out(name, _OVER_BUDGET)
            continue
        try:
            repeats = repeater.repeats(record, list(images.values()))
        except UnrepeatableError as reason:
            gallery.leave_out(name, reason)
        else:
            rows.append((name, record, dict(zip(images, repeats, strict=True))))
            seconds -= cost
    return rows


def _extremes(record: Record) -> dict[str, ImageResult]:
    worst, *others = sorted(record.images, key=lambda image: image.scores.mcc)
    return {"Best": others[-1], "Worst": worst} if others else {"Only": worst}


def _paint(repeat: Repeat) -> Picture | UnrepeatableError:
    try:
        return error_picture(*repeat.run(load_once()))
    except UnrepeatableError as reason:
        return UnrepeatableError(str(reason))  # without its traceback, which holds the image
