"""The page's tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from benchmark.analysis.comparing import Interval, per_image, score_interval, shown_scores
from benchmark.analysis.rows import split_meaning
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.markup import Marked, Table
from benchmark.reporting.networks import network_tables
from benchmark.reporting.page.commands import row_command, run_command
from benchmark.reporting.page.groups import Group, median_seconds
from benchmark.reporting.page.names import Names
from benchmark.reporting.references import builtin_method, database_name, method_name
from benchmark.reporting.summary import summary_tables
from benchmark.reporting.tables import percent, protocol_table, row_notes, score_table, score_text
from benchmark.reporting.views import view_tables
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.storage.records import Record
from methods.registry import LONG_TRAINING

_FURTHER_VIEWS = {
    "published": "Published figures beside ours",
    "parameters": "Best parameters",
    "preprocessing": "Padding against CLAHE",
    "transfer": "Training on one database, scoring on another",
    "prediction": "Predicted settings",
    "models": "The models that predict settings",
}


@dataclass(frozen=True)
class ScoreTable(Table):
    commands: Sequence[str] = ()  # one for each row


def overview_tables(groups: Sequence[Group], names: Names) -> list[Table]:
    """Return, for each score, a table of the main rows by databases."""
    rows = [row for group in groups for row in group.main]
    tables = (summary_tables(rows, [score])[0] for score in shown_scores(rows))
    # The page names protocols by what tells them apart, and not by a number.
    header = ["Method", "Setting", *(group.name for group in groups)]
    return [
        replace(
            names.table(table), header=header if len(header) == len(table.header) else table.header
        )
        for table in tables
        if table.rows
    ]


def image_count(record: Record) -> str:
    """Return the steps from the database's images to the scored ones."""
    protocol, count = record.protocol, len(record.images)
    meaning = split_meaning(protocol)
    start = "This copy has" if protocol.note[:1].isdigit() else "Note:"
    steps = [
        f"{start} {protocol.note}." * bool(protocol.note),
        f"Standard split: {meaning}." if meaning else f"Split: {protocol.split}.",
        f"That makes {count} scored {'synthetic ' * protocol.synthetic}image{'s' * (count > 1)}.",
    ]
    return " ".join(filter(None, steps))


def group_tables(
    group: Group, names: Names, searches: Sequence[Outcome]
) -> dict[str, Sequence[Table]]:
    """Return the tables of the `main` rows, of `every` row if there are more, and of `images`."""
    images = (_image_table(group, names, *score) for score in shown_scores(group.drawn).items())
    # Without marks: testing each variant against the best would be a tenth of the page's time.
    cells = ([score_text(row, score) for score in SCORE_TITLES] for row in group.rows)
    every = protocol_table(group.rows, SCORE_TITLES.values(), cells, row_notes(group.rows))
    has_more = len(group.main) < len(group.rows)
    return {
        "main": _score_tables(group.main, names.table(score_table(group.main)), searches),
        "every": _score_tables(group.rows, names.table(every), searches) if has_more else [],
        "images": [table for table in images if len(table.header) > 1],
    }


def _with_interval(cell: str, bounds: Interval) -> Marked:
    between = " to " if bounds and bounds[0] < 0 else "–"
    interval = between.join(f"{end:z.2f}" for end in bounds or ())
    return Marked(cell, getattr(cell, "standing", ""), interval)


def _score_tables(
    records: Sequence[Record], table: Table, searches: Sequence[Outcome]
) -> list[Table]:
    """Add intervals, times and commands to a table. Any extra scores move to a second one."""
    scores = [*shown_scores(records)][: len(table.header) - table.text_columns]
    usual, rows, extras = len(SCORE_TITLES), [], []
    for record, (_, setting, *cells) in zip(records, table.rows, strict=True):
        intervals = (score_interval(record, score) for score in scores)
        bounded = [*map(_with_interval, cells, intervals, strict=True)]
        seconds, method = median_seconds(record), method_name(record)
        time = "" if seconds is None else f"{1000 * seconds:.{int(seconds < 0.01)}f}"
        rows.append([method, setting, *bounded[:usual], time])
        extras += [[method, setting, *bounded[usual:]]] if any(bounded[usual:]) else []
    left, titles = table.header[:2], table.header[2:]
    commands = [row_command(record, searches) for record in records]
    main = ScoreTable(
        table.title, [*left, *titles[:usual], "Time, ms"], rows, 2, table.notes, commands
    )
    title = f"{database_name(records[0].protocol)}: what accuracy hides"
    more = Table(title, [*left, *titles[usual:]], extras, 2, table.notes)
    return [main, more] if extras else [main]


def _image_table(group: Group, names: Names, score: str, title: str) -> Table:
    scores = (per_image(record, score) for record in group.drawn)
    columns = zip(names.short(group.drawn), scores, strict=True)
    known = [(name, values) for name, values in columns if not np.isnan(values).all()]
    rows = [
        [image.id, *("" if np.isnan(values[row]) else percent(values[row]) for _, values in known)]
        for row, image in enumerate(group.drawn[0].images)
    ]
    header = ["Image", *(name for name, _ in known)]
    return Table(f"{title} of each image of {group.name}", header, rows, 1)


def measured_networks(records: Sequence[Record], names: Names) -> list[Table]:
    """Return the networks' tables, without the settings that have no run."""
    return [
        replace(
            table,
            rows=[row for row in table.rows if row[-1] != "0"],
            notes=[note.removesuffix(" Empty: not measured.") for note in table.notes],
        )
        for table in map(names.table, network_tables(records))
    ]


def absent_networks(groups: Sequence[Group], names: Names) -> list[tuple[str, str, str]]:
    """Return each network's name, the databases that lack it, and the command for the first."""
    found = []
    for name, network in LONG_TRAINING.items():
        scored = {
            group.protocol.place for group in groups if network in map(builtin_method, group.rows)
        }
        if absent := [group for group in groups if group.protocol.place not in scored]:
            databases = dict.fromkeys(database_name(group.protocol) for group in absent)
            studied = (
                group for group in absent if group.protocol.database in network.studied_splits
            )
            command = run_command(next(studied, absent[0]).rows[0], name)
            found.append((names.readable(name), ", ".join(databases), command))
    return found


def further_tables(
    records: Sequence[Record], names: Names, searches: Sequence[Outcome], results: Sequence[Path]
) -> Mapping[str, Sequence[Table]]:
    """Return the views of `benchmark table` that these records have, by heading."""
    return {
        heading: [names.table(table) for table in tables if table.rows]
        for view, heading in _FURTHER_VIEWS.items()
        if (tables := view_tables(view, records, searches, results))
    }
