"""Tables with a column for each database. Scores compare within a column only."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark.analysis.rows import summary
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import database_title, percent, protocol_sentence
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.settings.params import PREDICTION_RIVALS
from benchmark.storage.records import SECOND_OBSERVER, Contender, Protocol, Record
from methods.contract import PREPROCESS

type Cells = dict[tuple[str, str], dict[Protocol, str]]  # by method and setting, then by column


def summary_tables(records: Sequence[Record]) -> list[Table]:
    tables, shown = [], _without_variants(records)
    for score in ("mcc", "acc", "auc"):
        cells: Cells = {}
        for record in shown:
            value = getattr(summary(record), score)
            if value is not None:
                row = record.method, record.label
                cells.setdefault(row, {})[record.protocol] = percent(value)
        tables += [wide_table(SCORE_TITLES[score], cells, records)] if cells else []
    return notes_on_last(tables)


def notes_on_last(tables: list[Table]) -> list[Table]:
    return [replace(table, notes=()) for table in tables[:-1]] + tables[-1:]


def _without_variants(records: Sequence[Record]) -> list[Record]:
    """Leave out the variants, but for one whose plain row is missing."""
    plain = {_plain_row(record) for record in records if not record.contender.is_variant}
    return [
        record
        for record in records
        if not record.contender.is_variant
        or (_plain_row(record) not in plain and record.contender.params not in PREDICTION_RIVALS)
    ]


def _plain_row(record: Record) -> tuple[Protocol, str, str]:
    contender = _without_preprocessing(record.contender)
    plain = replace(contender, params=replace(contender.params, trained_on=""))
    return record.protocol, plain.method, plain.label


def _without_preprocessing(contender: Contender) -> Contender:
    changes = dict(contender.changes or {})
    changes.pop(PREPROCESS, None)
    return replace(contender, changes=changes)


def preprocessing_tables(records: Sequence[Record]) -> list[Table]:
    """Return a table of the pairs of runs that differ in `--set preprocess` alone."""
    accuracies: dict[tuple[str, str, Protocol], dict[str, float]] = {}
    for record in records:
        contender = record.contender
        key = contender.method, _without_preprocessing(contender).label, record.protocol
        accuracies.setdefault(key, {})[contender.preprocessing] = summary(record).acc
    cells: Cells = {}
    for (method, label, protocol), acc in accuracies.items():
        if {"pad", "clahe"} <= acc.keys():
            pad, clahe = acc["pad"], acc["clahe"]
            text = f"{percent(pad)} / {percent(clahe)} ({clahe - pad:+.2f})"
            cells.setdefault((method, label), {})[protocol] = text
    title = "Acc with padding only / with CLAHE (gain)"
    return [wide_table(title, cells, records)] if cells else []


def wide_table(title: str, cells: Cells, records: Sequence[Record]) -> Table:
    used = {protocol for row in cells.values() for protocol in row}
    columns = {record.protocol: record for record in records if record.protocol in used}
    names = [protocol.database for protocol in columns]
    names = [f"{name} [{n}]" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    notes = [
        f"{name}{database_title(record).removeprefix(protocol.database)}. "
        f"{protocol_sentence(protocol)} {protocol.note}".rstrip()
        for name, (protocol, record) in zip(names, columns.items(), strict=True)
    ]
    caveats = {record.method: record.contender.caveat for record in records}
    notes += [f"{method}: {caveat}." for method, caveat in caveats.items() if caveat]
    notes.append(
        "The table of scores says where each setting comes from, and which saw scored images."
    )
    rows = [
        [*row, *(cells[row].get(protocol, "") for protocol in columns)]
        for row in sorted(cells, key=lambda row: (row[0] == SECOND_OBSERVER, row))
    ]
    return Table(title, ["Method", "Setting", *names], rows, 2, notes)
