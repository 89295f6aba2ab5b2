"""The networks' results in the form of the landmark paper's Tables 2 and 3."""

from collections.abc import Iterable, Sequence

from benchmark.analysis.comparing import shown_scores
from benchmark.analysis.rows import Row, merge_seeds
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import by_protocol, database_title, protocol_notes, score_text
from benchmark.settings.params import PUBLISHED_PARAMS
from benchmark.settings.setting import changes_for
from benchmark.storage.records import Contender, Record
from methods.registry import LONG_TRAINING


def network_tables(records: Sequence[Record]) -> list[Table]:
    """Return a table per protocol. A setting of the study is empty until it is measured."""
    own = [
        record for record in records if record.method in LONG_TRAINING and record.contender.version
    ]
    return list(map(_table, by_protocol(own)))


def _table(records: Sequence[Record]) -> Table:
    protocol, titles = records[0].protocol, shown_scores(records)
    measured: dict[tuple[str, str], list[Row]] = {
        (name, Contender(name, 0, PUBLISHED_PARAMS, changes_for(method, changes)).label): []
        for name, method in LONG_TRAINING.items()
        if protocol.location or method.studied_splits.get(protocol.database) == protocol.split
        for changes in method.studied
    }
    for row in merge_seeds(records):
        measured.setdefault((row.method, row.contender.setting_label), []).append(row)
    lines = []
    notes = [
        *protocol_notes(protocol),
        "Mean over runs with different seeds, ± their standard deviation. Empty: not measured.",
    ]
    for (name, label), rows in measured.items():
        cells = [_cells(row, titles) for row in rows] or [[*[""] * len(titles), "", "0"]]
        lines += [[name, label, *own] for own in cells]
        notes += [f"{name} ({label}): {row.runs[0].contender.note}." for row in rows]
    header = ["Method", "Setting", *titles.values(), "Steps", "Runs"]
    return Table(database_title(records[0]), header, lines, 2, notes)


def _cells(row: Row, scores: Iterable[str]) -> list[str]:
    steps = row.images[0].parameters["steps"]
    return [*(score_text(row, score) for score in scores), str(steps), str(len(row.runs))]
