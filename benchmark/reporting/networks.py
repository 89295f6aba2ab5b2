"""The networks' results in the form of the landmark paper's Tables 2 and 3."""

from collections.abc import Sequence
from statistics import fmean, stdev

from benchmark.analysis.comparing import shown_scores
from benchmark.analysis.rows import figures, setting_label
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import by_protocol, database_title, percent, protocol_sentence
from benchmark.settings.params import (
    PUBLISHED_PARAMS,
)
from benchmark.settings.setting import changes_for
from benchmark.storage.records import Contender, Record
from methods.registry import LONG_TRAINING


def network_tables(records: Sequence[Record]) -> list[Table]:
    """Every setting of the study has a row, which stays empty until it has been measured."""
    own = [
        one for one in records if one.contender.method in LONG_TRAINING and one.contender.version
    ]
    return list(map(_table, by_protocol(own)))


def _table(records: Sequence[Record]) -> Table:
    protocol = records[0].protocol
    runs: dict[tuple[str, str], list[Record]] = {
        (
            name,
            setting_label(Contender(name, 0, PUBLISHED_PARAMS, changes_for(method, changes))),
        ): []
        for name, method in LONG_TRAINING.items()
        if protocol.location or method.studied_splits.get(protocol.database) == protocol.split
        for changes in method.studied
    }
    for record in records:
        runs.setdefault((record.contender.method, setting_label(record.contender)), []).append(
            record
        )
    titles = shown_scores(records)
    rows = [
        [*row, *(_cell(seeds, name) for name in titles), _steps(seeds), str(len(seeds))]
        for row, seeds in runs.items()
    ]
    notes = [
        protocol_sentence(records[0].protocol),
        "Mean over runs with different seeds, ± their standard deviation. Empty: not measured.",
        *(
            f"{method} ({label}): {one[0].contender.note}."
            for (method, label), one in runs.items()
            if one
        ),
    ]
    return Table(
        database_title(records[0]),
        ["Method", "Setting", *titles.values(), "Steps", "Runs"],
        rows,
        2,
        notes,
    )


def _cell(records: Sequence[Record], score: str) -> str:
    values = [value for one in records if (value := figures(one).get(score)) is not None]
    spread = f" ± {percent(stdev(values))}" if len(values) > 1 else ""
    return percent(fmean(values)) + spread if values else ""


def _steps(records: Sequence[Record]) -> str:
    return str(records[0].images[0].parameters["steps"]) if records else ""
