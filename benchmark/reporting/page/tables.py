"""The page's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Self

import numpy as np

from benchmark.analysis.comparing import Interval, per_image, score_interval, shown_scores
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.across import prediction_tables, transfer_tables
from benchmark.reporting.behind import shown_observations
from benchmark.reporting.markup import Marked, Table
from benchmark.reporting.networks import network_tables
from benchmark.reporting.overviews import preprocessing_tables, summary_tables
from benchmark.reporting.page.groups import Group, short_names
from benchmark.reporting.prediction import model_tables
from benchmark.reporting.published import published_tables
from benchmark.reporting.searches import best_tables
from benchmark.reporting.tables import percent, row_notes, score_table
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.storage.records import Record


class Bounded(Marked):
    """A score with its interval."""

    interval: str

    @classmethod
    def of(cls, cell: str, bounds: Interval) -> Self:
        found = cls(cell, getattr(cell, "standing", ""))
        between = " to " if bounds and bounds[0] < 0 else "–"
        found.interval = between.join(f"{one:z.2f}" for one in bounds or ())
        return found


@dataclass(frozen=True)
class GroupTables:
    main: Sequence[Table]
    every: Sequence[Table]  # if some rows are not among the main ones
    images: Sequence[Table]  # one for each score


def group_tables(group: Group) -> GroupTables:
    folded = len(group.main) < len(group.rows)
    titles = shown_scores(group.main)
    images = (_image_table(group.main, score, title) for score, title in titles.items())
    return GroupTables(
        _score_tables(group.main),
        _score_tables(group.rows) if folded else [],
        [one for one in images if len(one.header) > 1],
    )


def median_seconds(record: Record) -> float | None:
    """The median, since the first image's time may include compiling."""
    times = [one.seconds for one in record.images if one.seconds is not None]
    return median(times) if times else None


def _score_tables(records: Sequence[Record]) -> list[Table]:
    """The usual scores with the time; then the extra ones, of the rows that have them."""
    table, scores = score_table(records), shown_scores(records)
    usual, rows, extras = len(SCORE_TITLES), [], []
    for record, (method, setting, *cells) in zip(records, table.rows, strict=True):
        intervals = (score_interval(record, score) for score in scores)
        bounded = [*map(Bounded.of, cells, intervals, strict=True)]
        seconds = median_seconds(record)
        time = "" if seconds is None else f"{1000 * seconds:.{int(seconds < 0.01)}f}"
        rows.append([method, setting, *bounded[:usual], time])
        extras += [[method, setting, *bounded[usual:]]] if any(bounded[usual:]) else []
    names = table.header[:2]
    tables = [
        Table(
            table.title, [*names, *SCORE_TITLES.values(), "Time, ms"], rows, 2, row_notes(records)
        ),
        Table("What accuracy hides", [*names, *[*scores.values()][usual:]], extras, 2),
    ]
    return [one for one in tables if one.rows]


def _image_table(records: Sequence[Record], score: str, title: str) -> Table:
    columns = zip(short_names(records), (per_image(one, score) for one in records), strict=True)
    known = [(name, values) for name, values in columns if not np.isnan(values).all()]
    rows = [
        [image.id, *("" if np.isnan(one[row]) else percent(one[row]) for _, one in known)]
        for row, image in enumerate(records[0].images)
    ]
    return Table(title, ["Image", *(name for name, _ in known)], rows, 1)


def further_tables(
    records: Sequence[Record], searches: Sequence[Outcome], results: Sequence[Path]
) -> Mapping[str, Sequence[Table]]:
    """The views of `benchmark table` that these records have, by heading."""
    databases = {one.protocol.database for one in records}
    observations = shown_observations(results, records)
    found = {
        "Databases side by side": summary_tables(records) if len(databases) > 1 else [],
        "Published figures beside ours": published_tables(records),
        "Best parameters": best_tables(searches),
        "Padding against CLAHE": preprocessing_tables(records),
        "Training on one database, scoring on another": transfer_tables(records),
        "Predicted settings": prediction_tables(records),
        "The models that predict settings": model_tables(observations, searches),
        "Networks": network_tables(records),
    }
    return {heading: tables for heading, tables in found.items() if tables}
