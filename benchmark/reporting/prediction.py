"""Predictors, linear models and predicted settings, as tables."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

from benchmark.fitting.parameter_models.linear import Fit, adjusted_r2
from benchmark.fitting.parameter_models.models import FEWEST_DATABASES, Models, points_for
from benchmark.fitting.parameter_models.observations import Observation
from benchmark.fitting.parameter_models.predictors import MEANINGS, NOT_FROM_PICTURES
from benchmark.fitting.parameter_models.responses import groups
from benchmark.fitting.parameter_models.settings import predictable
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import render_tables
from benchmark.running.predicting import Predicted
from benchmark.settings.params import Params
from methods.parameters import Growth, typed
from methods.registry import METHODS

_OBJECTIVES = ("acc", "auc")  # those of the thesis
_COLUMNS = ["Parameters", "Predictors", "Adjusted R²", "Left-out error, %"]
_AS_LENGTH = {Growth.OCTAVE: "2^({})", Growth.AREA: "√{}"}
_NOTES = [
    "Adjusted R²: least squares on one point per database, averaged over the parameters.",
    "Left-out error: relative, on each database under the model of the others, with scaled copies.",
]


def render_predicted(found: Predicted, path: Path, form: str) -> str:
    if form == "json":
        fields = ("method", "parameters", "predictors", "chosen", "warnings", "pictures")
        content = {name: getattr(found, name) for name in fields} | {"file": str(path)}
        return json.dumps(content, indent=1) + "\n"
    measured = [
        [name, meaning, _number(found.predictors.get(name))] for name, meaning in MEANINGS.items()
    ]
    rows = [
        [name, _names(found.chosen[name]) if name in found.chosen else "", typed(value)]
        for name, value in found.parameters.items()
    ]
    title = f"{found.method}: predicted setting"
    tables = [
        Table(
            f"Pictures measured: {found.pictures}", ["Predictor", "Meaning", "Value"], measured, 2
        ),
        Table(title, ["Parameter", "Predicted from", "Value"], rows, 2, found.warnings),
    ]
    return render_tables(tables, form)


def studied_models(
    observations: Sequence[Observation], searches: Sequence[Outcome]
) -> Iterator[tuple[str, Models]]:
    """Yield each objective with its models, for the methods tuned on enough databases."""
    for method in (METHODS[name] for name in predictable()):
        for objective in _OBJECTIVES:
            points = points_for(method, objective, observations, searches)
            if len(points) >= FEWEST_DATABASES:
                yield objective, Models(method, points)


def model_tables(observations: Sequence[Observation], searches: Sequence[Outcome]) -> list[Table]:
    if not observations:
        return []
    rows = [
        [
            name,
            meaning,
            *(_number(observation.predictors.get(name)) for observation in observations),
        ]
        for name, meaning in MEANINGS.items()
    ]
    header = ["Predictor", "Meaning", *(observation.database for observation in observations)]
    tables = [Table("Predictors, on training images", header, rows, 2)]
    for objective, models in studied_models(observations, searches):
        rows = []
        equations: list[str] = []
        for group in groups(models.method):
            rows += [[why, *_row(models, group, fit)] for why, fit in _notable(models, group)]
            equations += _equations(models, group, models.chosen(group, MEANINGS))
        notes = [f"Chosen, under {models.preprocessing}: {'; '.join(equations)}.", *_NOTES]
        tables.append(Table(_title(models, objective), ["Model", *_COLUMNS], rows, 3, notes))
    return tables


def subset_tables(observations: Sequence[Observation], searches: Sequence[Outcome]) -> list[Table]:
    tables = []
    for objective, models in studied_models(observations, searches):
        pairs = (
            (group, fit) for group in groups(models.method) for fit in models.fits(group, MEANINGS)
        )
        rows = [_row(models, *pair) for pair in pairs]
        tables.append(Table(_title(models, objective), _COLUMNS, rows, 2, _NOTES))
    return tables


def _title(models: Models, objective: str) -> str:
    return f"{models.method.name}, {Params('tuned', objective).label}"


def _notable(models: Models, group: Sequence[str]) -> Iterator[tuple[str, Fit]]:
    chosen = models.chosen(group, MEANINGS)
    yield "chosen", chosen
    alone = models.chosen(group, MEANINGS.keys() - set(NOT_FROM_PICTURES))
    if alone.predictors != chosen.predictors:
        yield "chosen without labels or angle", alone
    rows, fits = models.as_measured(group), models.fits(group, MEANINGS)
    for size in sorted({len(fit.predictors) for fit in fits} - {0}):
        same = [fit for fit in fits if len(fit.predictors) == size]
        if adjusted_r2(rows, ()) is not None:
            best = max(same, key=lambda fit: round(adjusted_r2(rows, fit.predictors) or 0, 9))
            yield f"highest R² with {size}", best


def _row(models: Models, group: Sequence[str], fit: Fit) -> list[str]:
    r2 = adjusted_r2(models.as_measured(group), fit.predictors)
    return [
        "sizes" if models.grows(group) else group[0],
        _names(fit.predictors),
        "" if r2 is None else f"{r2:z.3f}",
        f"{100 * fit.left_out_error:.1f}",
    ]


def _equations(models: Models, group: Sequence[str], fit: Fit) -> Iterator[str]:
    parameters = models.method.parameters()
    labels = [
        _AS_LENGTH.get(parameters[name].growth or Growth.LENGTH, "{}").format(label)
        for name in group
        for label in models.tuned(name)[0]
    ]
    for label, (intercept, *slopes) in zip(labels, fit.coefficients.T, strict=True):
        terms = (
            f" {slope:+.3g} {name}" for name, slope in zip(fit.predictors, slopes, strict=True)
        )
        yield f"{label} = {intercept:z.3f}{''.join(terms)}"


def _names(predictors: Sequence[str]) -> str:
    return ", ".join(predictors) or "a constant"


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.{2 * (value < 100)}f}"
