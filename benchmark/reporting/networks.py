"""The networks' results in the form of the landmark paper's Tables 2 and 3."""

from collections.abc import Sequence

from benchmark.analysis.comparing import shown_scores
from benchmark.analysis.rows import as_row, runs_of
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
    protocol = records[0].protocol
    runs: dict[tuple[str, str], list[Record]] = {
        (name, Contender(name, 0, PUBLISHED_PARAMS, changes_for(method, changes)).label): []
        for name, method in LONG_TRAINING.items()
        if protocol.location or method.studied_splits.get(protocol.database) == protocol.split
        for changes in method.studied
    }
    for record in records:
        runs.setdefault((record.method, record.contender.setting_label), []).extend(runs_of(record))
    titles = shown_scores(records)
    rows = [
        [*row, *(_cell(seeds, name) for name in titles), _steps(seeds), str(len(seeds))]
        for row, seeds in runs.items()
    ]
    notes = [
        *protocol_notes(protocol),
        "Mean over runs with different seeds, ± their standard deviation. Empty: not measured.",
    ]
    for (name, label), seeds in runs.items():
        notes += [f"{name} ({label}): {first.contender.note}." for first in seeds[:1]]
    header = ["Method", "Setting", *titles.values(), "Steps", "Runs"]
    return Table(database_title(records[0]), header, rows, 2, notes)


def _cell(records: Sequence[Record], score: str) -> str:
    return score_text(as_row(records), score) if records else ""


def _steps(records: Sequence[Record]) -> str:
    return str(records[0].images[0].parameters["steps"]) if records else ""
