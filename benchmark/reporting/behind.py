"""The searches and predictors behind some records. Of several folders, the first wins."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.fitting.parameter_models.observations import Observation, stored_observations
from benchmark.fitting.search.outcome import Outcome, fullest_first, stored_outcomes
from benchmark.storage.records import Record


def shown_searches(results: Sequence[Path], records: Sequence[Record]) -> list[Outcome]:
    """One for each method, database, split and objective: the fullest, and then the newest."""
    shown = {
        (one.contender.method, one.protocol.database, one.protocol.location, one.protocol.split)
        for one in records
    }
    found: dict[tuple[str, ...], Outcome] = {}
    for one in fullest_first(outcome for folder in results for outcome in stored_outcomes(folder)):
        if (row := (one.method, one.database, one.location, one.split)) in shown:
            found.setdefault((*row, one.objective), one)
    return [*found.values()]


def shown_observations(results: Sequence[Path], records: Sequence[Record]) -> list[Observation]:
    """One for each database, or a model that leaves one out would still be fitted on it."""
    shown = {(one.protocol.database, one.protocol.location) for one in records}
    stored = (one for folder in reversed(results) for one in stored_observations(folder))
    found = {(one.database, one.location): one for one in stored}
    return [found[place] for place in sorted(found.keys() & shown)]
