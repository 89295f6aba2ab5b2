"""Records as tables of scores: one table per protocol, so that all rows of a table compare."""

import json
from collections.abc import Sequence

from benchmark.errors import require_known
from benchmark.records import SECOND_OBSERVER, Contender, Protocol, Record
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.reporting.rows import row, setting_label, summary
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.spreadsheet import csv_text

FORMATS = (*RENDERERS, "csv", "json")


def render(records: Sequence[Record], form: str) -> str:
    """Records keep their order, apart from being grouped by protocol."""
    groups: dict[Protocol, list[Record]] = {}
    for record in records:
        groups.setdefault(record.protocol, []).append(record)
    if form in RENDERERS:
        return render_tables([score_table(group) for group in groups.values()], form)
    rows = [row(record) for group in groups.values() for record in group]
    return csv_text(rows) if form == "csv" else json.dumps(rows, indent=1) + "\n"


def render_tables(tables: Sequence[Table], form: str) -> str:
    require_known("format of these tables", form, [*RENDERERS, "csv"])
    if form == "csv":  # one sheet, with the columns of all tables
        rows = [
            {"Table": one.title, **dict(zip(one.header, cells, strict=True))}
            for one in tables
            for cells in one.rows
        ]
        empty = {name: "" for cells in rows for name in cells}
        return csv_text([empty | cells for cells in rows]) if rows else ""
    return "\n".join(map(RENDERERS[form], tables))


def in_table_order(records: Sequence[Record]) -> list[Record]:
    """An order that does not depend on when the records were made."""

    def position(record: Record) -> tuple[object, ...]:
        protocol, contender = record.protocol, record.contender
        return (
            (protocol.database, protocol.location, protocol.split, protocol.region),
            (protocol.average, contender.method == SECOND_OBSERVER, contender.method),
            (setting_label(contender), contender.seed or 0),
        )

    return sorted(records, key=position)


def percent(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def score_table(records: Sequence[Record]) -> Table:
    protocol = records[0].protocol
    rows = []
    for record in records:
        scores = summary(record)
        cells = (percent(getattr(scores, name)) for name in SCORE_TITLES)
        rows.append([record.contender.method, full_label(record.contender), *cells])
    return Table(
        title=database_title(records[0]),
        header=["Method", "Setting", *SCORE_TITLES.values()],
        rows=rows,
        text_columns=2,
        notes=[protocol_sentence(protocol), *filter(None, [protocol.note]), *_row_notes(records)],
    )


def full_label(contender: Contender) -> str:
    return setting_label(contender) + (f" (seed {contender.seed})" if contender.seed else "")


def _row_notes(records: Sequence[Record]) -> list[str]:
    """A note names its settings only where it does not hold for all rows of the method."""
    notes: dict[str, dict[str, list[str]]] = {}
    for one in (record.contender for record in records):
        notes.setdefault(one.method, {}).setdefault(one.note, []).append(full_label(one))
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
    return (
        f"Percent, against observer {protocol.reference}, {region}, native resolution, {average}."
    )
