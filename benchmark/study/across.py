"""The study's second half: settings carried from some databases to another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.execution.context import Context
from benchmark.fitting.parameter_models.measuring import facts_of, predictors_of
from benchmark.fitting.parameter_models.models import FEWEST_DATABASES, Models, points_for
from benchmark.fitting.parameter_models.observations import (
    FILE_NAME,
    Observation,
    stored_observations,
    write_observations,
)
from benchmark.fitting.parameter_models.predictors import NOT_FROM_PICTURES, pooled_widths
from benchmark.fitting.parameter_models.responses import groups
from benchmark.fitting.parameter_models.settings import (
    BASELINE_DATABASE,
    STUDIED_OBJECTIVE,
    predicted_setting,
)
from benchmark.fitting.search.outcome import Outcome, stored_outcomes
from benchmark.fitting.transfer import in_proportion, transferred
from benchmark.running.planning import Plan, make_plan
from benchmark.settings.params import PREDICTED_FOR_ACC, PREDICTION_RIVALS
from benchmark.settings.setting import Chosen
from databases.sample import Database
from methods.contract import Method

type Searches = Mapping[tuple[str, str], Outcome]  # by database and method


def observe(database: Database, context: Context, out: Path) -> None:
    entries = database.training_entries
    predictors = predictors_of(entries, database, context)
    widths = pooled_widths(
        [facts for facts in facts_of(entries, database, context) if facts.widths]
    )
    found = {observation.database: observation for observation in stored_observations(out)}
    found[database.name] = Observation(database.name, database.location, predictors, list(widths))
    write_observations(out / FILE_NAME, [found[name] for name in sorted(found)])


def plans_across(
    database: Database,
    databases: Sequence[Database],
    methods: Sequence[type[Method]],
    context: Context,
    out: Path,
) -> list[Plan]:
    """Plan the predicted settings, their rivals, and the settings and models of other databases."""
    outcomes = [search for search in stored_outcomes(out) if search.objective == STUDIED_OBJECTIVE]
    searches = {(search.database, search.method): search for search in outcomes}
    plans = [
        make_plan(method, database, {}, context, chosen)
        for method in filter(groups, methods)
        for chosen in _rivals(method, database, searches, context, out)
    ]
    for source in (source for source in databases if source is not database):
        for method in methods:
            chosen = transferred(method, searches[source.name, method.name], database, {})
            plans.append(make_plan(method, database, {}, context, chosen, source))
    return plans


def _rivals(
    method: type[Method], database: Database, searches: Searches, context: Context, out: Path
) -> Iterator[Chosen]:
    """Yield the ways to set a method for a database on which it was never tuned."""
    points = points_for(method, STUDIED_OBJECTIVE, stored_observations(out), [*searches.values()])
    models = Models(method, points).without(database)
    if len(models.points) < FEWEST_DATABASES:
        return
    everything = [predictors_of(fold.train, database, context) for fold in database.folds]
    pictures = [
        {name: fold[name] for name in fold if name not in NOT_FROM_PICTURES} for fold in everything
    ]
    from_images, unchanged, proportional = PREDICTION_RIVALS
    for params, folds in ((PREDICTED_FOR_ACC, everything), (from_images, pictures)):
        yield params, [predicted_setting(models, predictors, {}) for predictors in folds]
    search = searches.get((BASELINE_DATABASE, method.name))
    if search and database.name != BASELINE_DATABASE:
        setting = in_proportion(method, search, {})
        yield unchanged, [replace(setting, fixed=True)] * len(database.folds)
        yield proportional, [setting] * len(database.folds)
