"""Tables of settings that come from other databases, beside those tuned on the scored one."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from benchmark.analysis.rows import runs_of, summary, trained_elsewhere
from benchmark.base.digests import value_digest
from benchmark.reporting.markup import Table
from benchmark.reporting.overviews import Cells, notes_on_last, wide_table
from benchmark.reporting.references import score_name
from benchmark.reporting.tables import SEEDS_NOTE, percent, score_text
from benchmark.settings.params import (
    PREDICTED_FOR_ACC,
    PREDICTION_RIVALS,
    PUBLISHED_PARAMS,
    TUNED_FOR_ACC,
)
from benchmark.storage.records import Record

_COMPARED = (PUBLISHED_PARAMS, TUNED_FOR_ACC, PREDICTED_FOR_ACC, *PREDICTION_RIVALS)


def prediction_tables(records: Sequence[Record]) -> list[Table]:
    """Return a table of the Acc that each way of setting a method loses against tuning."""
    accuracies = {
        (record.method, record.contender.params, record.protocol): summary(record).acc
        for record in records
        if record.contender.params in _COMPARED and not record.contender.changes
    }
    cells: Cells = {}
    gaps: dict[tuple[str, str], list[float]] = {}
    for (method, params, protocol), acc in accuracies.items():
        tuned = accuracies.get((method, TUNED_FOR_ACC, protocol))
        if tuned and (method, PREDICTED_FOR_ACC, protocol) in accuracies:
            row = cells.setdefault((method, params.label), {})
            if params == TUNED_FOR_ACC:
                row[protocol] = percent(acc)
            else:
                row[protocol] = f"{acc - tuned:+.2f}"
                gaps.setdefault((method, params.label), []).append(acc - tuned)
    if not cells:
        return []
    table = wide_table("Acc when tuned, and the difference without tuning", cells, records)
    means = {row: f"{fmean(values):+.2f}" for row, values in gaps.items()}
    rows = [[*row, means.get((row[0], row[1]), "")] for row in table.rows]
    return [replace(table, header=[*table.header, "Mean"], rows=rows)]


def transfer_tables(records: Sequence[Record], scores: Sequence[str] = ()) -> list[Table]:
    """Return tables of trained-on against scored-on, for settings that were trained elsewhere."""
    moved = {_transfer_line(record)[:2] for record in records if trained_elsewhere(record)}
    shown = [record for record in records if _transfer_line(record)[:2] in moved]
    tables = []
    for score in (scores or ("mcc", "acc")) if shown else ():
        cells: Cells = {}
        for record in shown:
            text, runs = score_text(record, score), len(runs_of(record))
            text += f", n = {runs}" * (runs > 1 and bool(text))
            text = f"({text})" if text and not trained_elsewhere(record) else text
            cells.setdefault(_transfer_line(record), {})[record.protocol] = text
        title = (
            f"{score_name(score)} by scored database; in brackets, on the training database itself"
        )
        table = wide_table(title, cells, records, ["Method", "Setting", "Trained on"])
        seeds = [SEEDS_NOTE] * any(len(runs_of(record)) > 1 for record in shown)
        tables.append(replace(table, notes=[*seeds, *table.notes]))
    return notes_on_last(tables)


def _transfer_line(record: Record) -> tuple[str, str, str]:
    """Return the method, the setting, and what it was trained on as --train-db would record it."""
    contender, protocol = record.contender, record.protocol
    plain = replace(contender, params=replace(contender.params, trained_on=""))
    own = protocol.database + f" ({value_digest(protocol.location)[:6]})" * bool(protocol.location)
    return contender.method, plain.setting_label, trained_elsewhere(record) or own
