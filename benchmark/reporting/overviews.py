"""Tables with a column for each database. Scores compare within a column only."""

from collections.abc import Sequence
from dataclasses import replace

from benchmark.analysis.rows import full_label, summary
from benchmark.fitting.parameter_models.settings import RIVALS
from benchmark.fitting.transfer import split_label
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import database_title, percent, protocol_sentence
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.storage.records import SECOND_OBSERVER, Protocol, Record
from methods.contract import PREPROCESS

type Cells = dict[tuple[str, str], dict[Protocol, str]]  # by method and setting, then by column


def summary_tables(records: Sequence[Record]) -> list[Table]:
    tables = []
    for score in ("mcc", "acc", "auc"):
        cells: Cells = {}
        for record in records:
            value = getattr(summary(record), score)
            if value is not None and not _is_variant(record, records):
                row = record.contender.method, full_label(record.contender)
                cells.setdefault(row, {})[record.protocol] = percent(value)
        tables += [wide_table(SCORE_TITLES[score], cells, records)] if cells else []
    return notes_on_last(tables)


def notes_on_last(tables: list[Table]) -> list[Table]:
    return [replace(one, notes=()) for one in tables[:-1]] + tables[-1:]


def _is_variant(record: Record, records: Sequence[Record]) -> bool:
    """Whether it is another row under a set preprocessing or from another database.

    Those have tables of their own.
    """
    label = split_label(_label_apart_from_preprocessing(record))[0]
    plain = record.protocol, record.contender.method, label
    return record.contender.params in RIVALS[1:] or (
        label != full_label(record.contender)
        and any((o.protocol, o.contender.method, full_label(o.contender)) == plain for o in records)
    )


def _label_apart_from_preprocessing(record: Record) -> str:
    changes = {k: v for k, v in (record.contender.changes or {}).items() if k != PREPROCESS}
    return full_label(replace(record.contender, changes=changes))


def preprocessing_tables(records: Sequence[Record]) -> list[Table]:
    """From pairs of runs that differ in `--set preprocess` alone."""
    accuracies: dict[tuple[str, str, Protocol], dict[str, float]] = {}
    for record in records:
        choice = str((record.contender.changes or {}).get(PREPROCESS, ""))
        key = record.contender.method, _label_apart_from_preprocessing(record), record.protocol
        accuracies.setdefault(key, {})[choice] = summary(record).acc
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
    columns = {one.protocol: one for one in records if one.protocol in used}
    names = [protocol.database for protocol in columns]
    names = [f"{name} [{n}]" if names.count(name) > 1 else name for n, name in enumerate(names, 1)]
    notes = [
        f"{name}{database_title(one).removeprefix(protocol.database)}. "
        f"{protocol_sentence(protocol)} {protocol.note}".rstrip()
        for name, (protocol, one) in zip(names, columns.items(), strict=True)
    ]
    caveats = {one.contender.method: one.contender.caveat for one in records}
    notes += [f"{method}: {caveat}." for method, caveat in caveats.items() if caveat]
    notes.append(
        "The table of scores says where each setting comes from, and which saw scored images."
    )
    rows = [
        [*row, *(cells[row].get(protocol, "") for protocol in columns)]
        for row in sorted(cells, key=lambda row: (row[0] == SECOND_OBSERVER, row))
    ]
    return Table(title, ["Method", "Setting", *names], rows, 2, notes)
