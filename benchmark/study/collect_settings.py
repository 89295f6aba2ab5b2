"""Ship the study's tuned settings and predictors: python -m benchmark.study.collect_settings"""

from dataclasses import replace
from pathlib import Path

from benchmark.fitting.parameter_models.observations import (
    FILE_NAME,
    Observation,
    stored_observations,
    write_observations,
)
from benchmark.fitting.search.outcome import (
    SHIPPED_SEARCHES,
    Outcome,
    stored_outcomes,
    write_outcomes,
)
from benchmark.storage.models import SHIPPED


def collect(study: Path) -> list[Outcome]:
    """Return the searches on built-in databases, without what only plots need."""
    outcomes = sorted(
        stored_outcomes(study),
        key=lambda search: (search.database, search.method, search.objective),
    )
    return [
        replace(search, folds=[replace(fold, profiles={}) for fold in search.folds])
        for search in outcomes
        if not search.location
    ]


def collect_observations(study: Path) -> list[Observation]:
    return [
        replace(observation, widths=[])
        for observation in stored_observations(study)
        if not observation.location
    ]


if __name__ == "__main__":
    write_outcomes(SHIPPED_SEARCHES, collect(Path("results/study")))
    write_observations(SHIPPED / FILE_NAME, collect_observations(Path("results/study")))
