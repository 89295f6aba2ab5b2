"""`--params predicted`: settings from the models that ship."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import OBJECTIVES
from benchmark.fitting.parameter_models.models import FEWEST_DATABASES, Models, points_for
from benchmark.fitting.parameter_models.observations import stored_observations
from benchmark.fitting.parameter_models.predictors import Predictors
from benchmark.fitting.parameter_models.responses import groups
from benchmark.fitting.search.outcome import SHIPPED_SEARCHES, read_outcomes
from benchmark.settings.setting import Setting, fixed
from benchmark.storage.models import SHIPPED
from methods.contract import Method
from methods.registry import CLASSICAL, METHODS

STUDIED_OBJECTIVE = "acc"
BASELINE_DATABASE = "drive"  # the study carries its setting to the others, without a model


def predictable() -> list[str]:
    return [name for name in CLASSICAL if groups(METHODS[name])]


@cache
def shipped_models(method: type[Method], objective: str, preprocess: str | None) -> Models:
    """Return the models of the shipped searches. They are fitted on demand, in milliseconds."""
    require_known("kind of objective", objective, OBJECTIVES)
    searches = read_outcomes(SHIPPED_SEARCHES)
    points = points_for(method, objective, stored_observations(SHIPPED), searches)
    if method.name not in predictable() or len(points) <= FEWEST_DATABASES:
        raise BenchmarkError(
            f"There are no models that predict the parameters of {method.name}; its published "
            f"setting follows the FOV width. These have models: {', '.join(predictable())}."
        )
    return Models(method, points, preprocess)


def predicted_setting(
    models: Models, predictors: Predictors, changes: Mapping[str, Any]
) -> Setting:
    prediction = models.predict(predictors)
    names = ", ".join(point.search.database for point in models.points)
    origin = f"predicted from the settings tuned on {names}"
    origin += ", outside the fitted range" if prediction.outside else ""
    return fixed(prediction.method, origin, changes, models.training)
