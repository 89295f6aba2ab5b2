"""Tables of settings that come from other databases, beside those tuned on the scored one."""

from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from benchmark.analysis.rows import full_label, summary
from benchmark.fitting.parameter_models.settings import RIVALS
from benchmark.fitting.search.outcome import tuned_label
from benchmark.fitting.transfer import split_label
from benchmark.reporting.markup import Table
from benchmark.reporting.overviews import Cells, notes_on_last, wide_table
from benchmark.reporting.tables import percent
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.storage.records import Record

_TUNED = tuned_label("acc")


def prediction_tables(records: Sequence[Record]) -> list[Table]:
    plain = [one for one in records if not one.contender.changes]
    acc = {(o.contender.method, o.contender.params, o.protocol): summary(o).acc for o in plain}
    predicted = {(method, protocol) for method, label, protocol in acc if label == RIVALS.predicted}
    cells: Cells = {}
    gaps: dict[tuple[str, str], list[float]] = {}
    for (method, label, protocol), value in acc.items():
        tuned = acc.get((method, _TUNED, protocol))
        if (method, protocol) in predicted and tuned and label in (*RIVALS, "published", _TUNED):
            text = percent(value) if label == _TUNED else f"{value - tuned:+.2f}"
            cells.setdefault((method, label), {})[protocol] = text
            gaps.setdefault((method, label), []).append(value - tuned)
    if not cells:
        return []
    table = wide_table("Acc when tuned, and the difference without tuning", cells, records)
    means = {row: "" if row[1] == _TUNED else f"{fmean(one):+.2f}" for row, one in gaps.items()}
    rows = [[*row, means[row[0], row[1]]] for row in table.rows]
    return [replace(table, header=[*table.header, "Mean"], rows=rows)]


def transfer_tables(records: Sequence[Record]) -> list[Table]:
    """A row for each database that trained or tuned a method; its own score fills the diagonal."""
    labels = [split_label(full_label(one.contender)) for one in records]
    pairs = list(zip(records, labels, strict=True))
    rows = {(one.contender.method, label, source) for one, (label, source) in pairs if source}
    tables = []
    for score in ("mcc", "acc") if rows else ():
        cells: Cells = {}
        for record, (label, source) in pairs:
            method, origin = record.contender.method, source or record.protocol.database
            if (method, label, origin) in rows:
                text = percent(getattr(summary(record), score))
                row = cells.setdefault((method, f"{label} on {origin}"), {})
                row[record.protocol] = text if source else f"({text})"
        title = f"{SCORE_TITLES[score]} across databases; in brackets, on a setting's own database"
        tables.append(wide_table(title, cells, records))
    return notes_on_last(tables)
