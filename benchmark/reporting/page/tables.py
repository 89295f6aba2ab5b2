"""The page's tables."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmark.analysis.comparing import Interval, per_image, score_interval, shown_scores
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.markup import Marked, Table
from benchmark.reporting.page.groups import Group, short_names
from benchmark.reporting.tables import percent, row_notes, score_table
from benchmark.reporting.views import view_tables
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.storage.records import Record

_FURTHER_VIEWS = {
    "summary": "Databases side by side",
    "published": "Published figures beside ours",
    "parameters": "Best parameters",
    "preprocessing": "Padding against CLAHE",
    "transfer": "Training on one database, scoring on another",
    "prediction": "Predicted settings",
    "models": "The models that predict settings",
    "networks": "Networks",
}


def group_tables(group: Group) -> dict[str, list[Table]]:
    """Return the tables of the `main` rows, of `every` row if there are more, and of `images`."""
    images = (_image_table(group.main, *score) for score in shown_scores(group.main).items())
    return {
        "main": _score_tables(group.main),
        "every": _score_tables(group.rows) if len(group.main) < len(group.rows) else [],
        "images": [table for table in images if len(table.header) > 1],
    }


def _with_interval(cell: str, bounds: Interval) -> Marked:
    between = " to " if bounds and bounds[0] < 0 else "–"
    interval = between.join(f"{end:z.2f}" for end in bounds or ())
    return Marked(cell, getattr(cell, "standing", ""), interval)


def median_seconds(record: Record) -> float | None:
    """Return the median time per image. A mean could include the first one's compiling."""
    times = [image.seconds for image in record.images if image.seconds is not None]
    return median(times) if times else None


def _score_tables(records: Sequence[Record]) -> list[Table]:
    """Return a table of the usual scores and the time, and one of any extra scores."""
    table, scores = score_table(records), shown_scores(records)
    usual, rows, extras = len(SCORE_TITLES), [], []
    for record, (method, setting, *cells) in zip(records, table.rows, strict=True):
        intervals = (score_interval(record, score) for score in scores)
        bounded = [*map(_with_interval, cells, intervals, strict=True)]
        seconds = median_seconds(record)
        time = "" if seconds is None else f"{1000 * seconds:.{int(seconds < 0.01)}f}"
        rows.append([method, setting, *bounded[:usual], time])
        extras += [[method, setting, *bounded[usual:]]] if any(bounded[usual:]) else []
    names, titles = table.header[:2], table.header[2:]
    tables = [
        Table(table.title, [*names, *titles[:usual], "Time, ms"], rows, 2, row_notes(records)),
        Table("What accuracy hides", [*names, *titles[usual:]], extras, 2),
    ]
    return [table for table in tables if table.rows]


def _image_table(records: Sequence[Record], score: str, title: str) -> Table:
    columns = zip(
        short_names(records), (per_image(record, score) for record in records), strict=True
    )
    known = [(name, values) for name, values in columns if not np.isnan(values).all()]
    rows = [
        [image.id, *("" if np.isnan(values[row]) else percent(values[row]) for _, values in known)]
        for row, image in enumerate(records[0].images)
    ]
    return Table(title, ["Image", *(name for name, _ in known)], rows, 1)


def further_tables(
    records: Sequence[Record], searches: Sequence[Outcome], results: Sequence[Path]
) -> Mapping[str, Sequence[Table]]:
    """Return the views of `benchmark table` that these records have, by heading."""
    several = len({record.protocol.database for record in records}) > 1
    return {
        heading: tables
        for view, heading in _FURTHER_VIEWS.items()
        if (several or view != "summary")
        and (tables := view_tables(view, records, searches, results))
    }
