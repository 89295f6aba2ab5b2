"""The networks' results in the form of the landmark paper's Tables 2 and 3."""

from collections.abc import Sequence
from statistics import fmean, stdev

from benchmark.analysis.comparing import shown_scores
from benchmark.analysis.rows import figures
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import by_protocol, database_title, percent, protocol_sentence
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
        runs.setdefault((record.method, record.contender.setting_label), []).append(record)
    titles = shown_scores(records)
    rows = [
        [*row, *(_cell(seeds, name) for name in titles), _steps(seeds), str(len(seeds))]
        for row, seeds in runs.items()
    ]
    notes = [
        protocol_sentence(protocol),
        "Mean over runs with different seeds, ± their standard deviation. Empty: not measured.",
    ]
    for (name, label), seeds in runs.items():
        notes += [f"{name} ({label}): {first.contender.note}." for first in seeds[:1]]
    header = ["Method", "Setting", *titles.values(), "Steps", "Runs"]
    return Table(database_title(records[0]), header, rows, 2, notes)


def _cell(records: Sequence[Record], score: str) -> str:
    values = [value for record in records if (value := figures(record).get(score)) is not None]
    spread = f" ± {percent(stdev(values))}" if len(values) > 1 else ""
    return percent(fmean(values)) + spread if values else ""


def _steps(records: Sequence[Record]) -> str:
    return str(records[0].images[0].parameters["steps"]) if records else ""
