"""Tables of settings that come from other databases, beside those tuned on the scored one."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from benchmark.analysis.rows import summary
from benchmark.reporting.markup import Table
from benchmark.reporting.overviews import Cells, notes_on_last, wide_table
from benchmark.reporting.tables import percent
from benchmark.scoring.counts import SCORE_TITLES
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


def transfer_tables(records: Sequence[Record]) -> list[Table]:
    """Return a row for each database that trained or tuned a method, with its own score too."""
    rows = {_transfer_row(record) for record in records if record.contender.params.trained_on}
    tables = []
    for score in ("mcc", "acc") if rows else ():
        cells: Cells = {}
        for record in records:
            if (row := _transfer_row(record)) in rows:
                text = percent(getattr(summary(record), score))
                own = not record.contender.params.trained_on
                cells.setdefault(row, {})[record.protocol] = f"({text})" if own else text
        title = f"{SCORE_TITLES[score]} across databases; in brackets, on a setting's own database"
        tables.append(wide_table(title, cells, records))
    return notes_on_last(tables)


def _transfer_row(record: Record) -> tuple[str, str]:
    contender, params = record.contender, record.contender.params
    label = replace(contender, params=replace(params, trained_on="")).label
    return contender.method, f"{label} on {params.trained_on or record.protocol.database}"
