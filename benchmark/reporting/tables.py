"""Records as tables of scores: one table per protocol, so that all rows of a table compare."""

import json
from collections.abc import Iterable, Mapping, Sequence

from benchmark.analysis.comparing import shown_scores, standings
from benchmark.analysis.rows import figures, row, split_meaning
from benchmark.base.errors import require_known
from benchmark.reporting.markup import RENDERERS, Marked, Table
from benchmark.storage.records import Protocol, Record
from benchmark.storage.spreadsheet import csv_text

FORMATS = (*RENDERERS, "csv", "json")
MARKS_NOTE = (
    "Bold or *: the best method. †: not distinguishable from it (Wilcoxon, Holm's correction, 5 %)."
)


def render(records: Sequence[Record], form: str) -> str:
    """Return the tables of scores in a format. Records keep their order within a protocol."""
    groups = by_protocol(records)
    if form in RENDERERS:
        return render_tables(list(map(score_table, groups)), form)
    return render_rows([row(record) for group in groups for record in group], form)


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


def score_table(records: Sequence[Record]) -> Table:
    protocol, titles = records[0].protocol, shown_scores(records)
    marks = {score: standings(records, score) for score in titles}
    cells = [
        [Marked(percent(values.get(score)), marks[score][position]) for score in titles]
        for position, values in enumerate(map(figures, records))
    ]
    notes = [MARKS_NOTE * any(map(any, marks.values())), protocol.note, *row_notes(records)]
    return protocol_table(records, titles.values(), cells, [*filter(None, notes)])


def protocol_table(
    records: Sequence[Record],
    columns: Iterable[str],
    cells: Iterable[Sequence[str]],
    notes: Sequence[str],
) -> Table:
    """Return a table of one protocol, with a row of cells for each record."""
    rows = [[record.method, record.label, *own] for record, own in zip(records, cells, strict=True)]
    notes = [protocol_sentence(records[0].protocol), *notes]
    return Table(database_title(records[0]), ["Method", "Setting", *columns], rows, 2, notes)


def row_notes(records: Sequence[Record]) -> list[str]:
    """Return the rows' notes, naming settings only where a method's rows differ."""
    notes: dict[str, dict[str, list[str]]] = {}
    for record in records:
        notes.setdefault(record.method, {}).setdefault(record.contender.note, []).append(
            record.label
        )
    return [
        f"{method} ({'; '.join(labels)}): {note}." if len(own) > 1 else f"{method}: {note}."
        for method, own in notes.items()
        for note, labels in own.items()
        if note
    ]


def database_title(record: Record) -> str:
    protocol, count = record.protocol, len(record.images)
    place = f" ({protocol.location})" if protocol.location else ""
    kind = "synthetic " if protocol.synthetic else ""
    images = f"{count} {kind}image{'' if count == 1 else 's'}"
    return f"{protocol.database}{place}: {images}, {protocol.split} split"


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
