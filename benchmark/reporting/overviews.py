"""Tables with a column for each database. Scores compare within a column only."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark.analysis.rows import summary
from benchmark.reporting.markup import Table
from benchmark.reporting.references import builtin_method
from benchmark.reporting.tables import database_title, percent, protocol_sentence
from benchmark.settings.params import PREDICTION_RIVALS
from benchmark.storage.records import SECOND_OBSERVER, Contender, Protocol, Record
from methods.contract import PREPROCESS

type Cells = dict[tuple[str, ...], dict[Protocol, str]]  # by the line's names, then by column


def seed_count(record: Record) -> str:
    """Return what a label adds for the row's runs, such as " (3 seeds)"."""
    return record.label.removeprefix(record.contender.setting_label)


def notes_on_last(tables: list[Table]) -> list[Table]:
    return [replace(table, notes=()) for table in tables[:-1]] + tables[-1:]


def without_variants(records: Sequence[Record]) -> list[Record]:
    """Leave out the built-in methods' variants, but for one whose plain row is missing."""
    plain = {_plain_row(record) for record in records if not record.contender.is_variant}
    return [
        record
        for record in records
        if not (record.contender.is_variant and builtin_method(record))
        or (_plain_row(record) not in plain and record.contender.params not in PREDICTION_RIVALS)
    ]


def _plain_row(record: Record) -> tuple[Protocol, str, str]:
    contender = _without_preprocessing(record.contender)
    plain = replace(contender, params=replace(contender.params, trained_on=""))
    return record.protocol, plain.method, plain.setting_label


def _without_preprocessing(contender: Contender) -> Contender:
    changes = dict(contender.changes or {})
    changes.pop(PREPROCESS, None)
    return replace(contender, changes=changes)


def preprocessing_tables(records: Sequence[Record]) -> list[Table]:
    """Return a table of the pairs of runs that differ in `--set preprocess` alone."""
    accuracies: dict[tuple[str, str, Protocol], dict[str, float]] = {}
    for record in records:
        contender = record.contender
        label = _without_preprocessing(contender).setting_label + seed_count(record)
        key = contender.method, label, record.protocol
        accuracies.setdefault(key, {})[contender.preprocessing] = summary(record).acc
    cells: Cells = {}
    for (method, label, protocol), acc in accuracies.items():
        if {"pad", "clahe"} <= acc.keys():
            pad, clahe = acc["pad"], acc["clahe"]
            text = f"{percent(pad)} / {percent(clahe)} ({clahe - pad:+.2f})"
            cells.setdefault((method, label), {})[protocol] = text
    title = "Acc with padding only / with CLAHE (gain)"
    return [wide_table(title, cells, records)] if cells else []


def wide_table(
    title: str,
    cells: Cells,
    records: Sequence[Record],
    headings: Sequence[str] = ("Method", "Setting"),
) -> Table:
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
    return Table(title, [*headings, *names], rows, len(headings), notes)
