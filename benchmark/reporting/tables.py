"""Records as tables of scores: one table per protocol, so that all rows of a table compare."""

import json
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from benchmark.analysis.comparing import competes, has_too_few_subjects, shown_scores, standings
from benchmark.analysis.rows import (
    deviation,
    figures,
    group_of,
    merge_seeds,
    row,
    runs_of,
    split_meaning,
    trained_elsewhere,
)
from benchmark.base.errors import require_known
from benchmark.reporting.markup import RENDERERS, Marked, Table
from benchmark.reporting.references import database_name
from benchmark.scoring.registry import score_titles
from benchmark.storage.records import Protocol, Record
from benchmark.storage.spreadsheet import csv_text

FORMATS = (*RENDERERS, "csv", "json")
MARKS_NOTE = (
    "Bold or *: the best method. †: not distinguishable from it (Wilcoxon, Holm's correction, 5 %)."
)
SEEDS_NOTE = "±: the mean and standard deviation over runs with different seeds."


def render(records: Sequence[Record], form: str) -> str:
    """Return the tables of scores in a format. Records keep their order within a protocol."""
    if form in RENDERERS:
        return render_tables(score_tables(merge_seeds(records)), form)
    return render_rows([row(record) for group in by_protocol(records) for record in group], form)


def render_rows(rows: Sequence[Mapping[str, object]], form: str) -> str:
    """Return the rows as JSON, or as CSV with the columns of all of them."""
    empty: dict[str, object] = {name: "" for cells in rows for name in cells}
    if form == "csv":
        return csv_text(empty | dict(cells) for cells in rows)
    return json.dumps(rows, indent=1) + "\n"


def by_protocol(records: Sequence[Record]) -> list[list[Record]]:
    groups: dict[Protocol, list[Record]] = {}
    for record in records:
        groups.setdefault(record.protocol, []).append(record)
    return list(groups.values())


def render_tables(tables: Sequence[Table], form: str) -> str:
    require_known("format of these tables", form, [*RENDERERS, "csv"])
    if form == "csv":
        rows = [
            {"Table": table.title, **dict(zip(table.header, cells, strict=True))}
            for table in tables
            for cells in table.rows
        ]
        return render_rows(rows, form)
    return "\n".join(map(RENDERERS[form], tables))


def percent(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def score_text(record: Record, score: str) -> str:
    """Return a row's score, with the standard deviation over its runs if it has several."""
    spread = deviation(record, score)
    return percent(figures(record).get(score)) + ("" if spread is None else f" ± {spread:.2f}")


def score_cells(records: Sequence[Record], score: str) -> list[Marked]:
    """Return the cells of one score for the rows of one protocol, with the best marked."""
    texts = (score_text(record, score) for record in records)
    return [*map(Marked, texts, standings(records, score), strict=True)]


def reading_notes(records: Sequence[Record], cells: Iterable[str]) -> list[str]:
    """Return what explains the marks, the seeds and the unranked rows, where there are any."""
    has_marks = any(getattr(cell, "standing", "") for cell in cells)
    has_seeds = any(len(runs_of(record)) > 1 for record in records)
    ranked = Counter((row.protocol, group_of(row)) for row in records if competes(row))
    small = {
        database_name(row.protocol): None
        for row in records
        if has_too_few_subjects(row, ranked[row.protocol, group_of(row)] - 1)
    }
    notes = [
        MARKS_NOTE * has_marks,
        f"On {', '.join(small)}, too few subjects are scored for this test to show any difference."
        * (has_marks and bool(small)),
        SEEDS_NOTE * has_seeds,
        "† also marks a row whose runs overlap with those of the best." * (has_marks and has_seeds),
        "Rows trained on another database, or on none, are not ranked."
        * any(map(trained_elsewhere, records)),
    ]
    return [*filter(None, notes)]


def score_tables(rows: Sequence[Record], scores: Sequence[str] = ()) -> list[Table]:
    """Return a table for each protocol. Rows that were trained elsewhere follow the ranked ones."""

    def position(row: Record) -> tuple[str, bool, bool]:
        return group_of(row), row.is_observer, bool(trained_elsewhere(row))

    return [score_table(sorted(own, key=position), scores) for own in by_protocol(rows)]


def score_table(records: Sequence[Record], scores: Sequence[str] = ()) -> Table:
    """Return the table of one protocol, by default with every score that its rows have."""
    titles = chosen_scores(records, scores)
    columns = [score_cells(records, score) for score in titles]
    notes = [*reading_notes(records, chain(*columns)), *row_notes(records)]
    return protocol_table(records, titles.values(), zip(*columns, strict=True), notes)


def chosen_scores(records: Sequence[Record], scores: Sequence[str]) -> dict[str, str]:
    return {score: score_titles()[score] for score in scores} or shown_scores(records)


def protocol_table(
    records: Sequence[Record],
    columns: Iterable[str],
    cells: Iterable[Sequence[str]],
    notes: Sequence[str],
) -> Table:
    """Return a table of one protocol, with a row of cells for each record."""
    sizes = {group_of(record): len(record.images) for record in records}
    header = ["Method", "Setting", *["Group", "Images"] * any(sizes), *columns]
    rows = [
        [record.method, record.label, *[group, str(sizes[group])] * any(sizes), *own]
        for record, group, own in zip(records, map(group_of, records), cells, strict=True)
    ]
    notes = [*protocol_notes(records[0].protocol), *notes]
    return Table(
        database_title(records[0], sum(sizes.values())), header, rows, 2 + any(sizes), notes
    )


def row_notes(records: Sequence[Record]) -> list[str]:
    """Return the rows' notes, naming settings only where a method's rows differ."""
    notes: dict[str, dict[str, dict[str, None]]] = {}
    for record in records:
        labels = notes.setdefault(record.method, {}).setdefault(record.contender.note, {})
        labels[record.label] = None
    return [
        f"{method} ({'; '.join(labels)}): {note}." if len(own) > 1 else f"{method}: {note}."
        for method, own in notes.items()
        for note, labels in own.items()
        if note
    ]


def database_title(record: Record, count: int = 0) -> str:
    protocol, count = record.protocol, count or len(record.images)
    place = f" ({protocol.location})" if protocol.location else ""
    kind = "synthetic " if protocol.synthetic else ""
    images = f"{count} {kind}image{'' if count == 1 else 's'}"
    return f"{protocol.database}{place}: {images}, {protocol.split} split"


def protocol_notes(protocol: Protocol) -> list[str]:
    """Return the protocol in words, and any warning, as of a split that parts a subject's eyes."""
    return [protocol_sentence(protocol), *filter(None, [protocol.note])]


def protocol_sentence(protocol: Protocol) -> str:
    fov = "the database's FOV" if protocol.fov == "database" else "the estimated FOV"
    region = f"inside {fov}" if protocol.region == "fov" else "on the WHOLE FRAME"
    average = (
        "mean over images"
        if protocol.average == "images"
        else "pixels POOLED (AUC from thinned curves)"
    )
    split = f" Standard split: {meaning}." if (meaning := split_meaning(protocol)) else ""
    against = f"against observer {protocol.reference}"
    return f"Percent, {against}, {region}, native resolution, {average}.{split}"
