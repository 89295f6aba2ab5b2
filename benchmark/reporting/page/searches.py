"""The searches behind the page's rows."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.search.outcome import Outcome, stored_outcomes
from benchmark.storage.records import Record


def shown_searches(results: Sequence[Path], records: Sequence[Record]) -> list[Outcome]:
    """The newest for each method, database, split and objective, in that order."""
    shown = {
        (one.contender.method, one.protocol.database, one.protocol.location, one.protocol.split)
        for one in records
    }
    found: dict[tuple[str, ...], Outcome] = {}
    for one in (outcome for folder in results for outcome in stored_outcomes(folder)):
        if (row := (one.method, one.database, one.location, one.split)) in shown:
            found.setdefault((*row, one.objective), one)
    return [found[key] for key in sorted(found)]
