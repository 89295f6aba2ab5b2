"""Predict a method's setting from its tuned settings on several databases."""

import math
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice, product
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from benchmark.fitting.parameter_models.linear import Fit, Rows, choose, fit, subsets
from benchmark.fitting.parameter_models.observations import Observation
from benchmark.fitting.parameter_models.predictors import MEANINGS, WIDTHS, Predictors, rescaled
from benchmark.fitting.parameter_models.responses import (
    as_lengths,
    from_lengths,
    groups,
    numbers_of,
    value_of,
)
from benchmark.fitting.search.outcome import Best, Outcome
from databases.sample import Database
from methods.arrays import Doubles
from methods.contract import PREPROCESS, Method

FEWEST_DATABASES = 3  # to fit a line, and still leave one out
COPIES = (0.5, 1, 2)  # the sizes at which each database counts


class Point(NamedTuple):
    predictors: Predictors
    search: Outcome


class Prediction(NamedTuple):
    method: Method
    chosen: Mapping[str, Sequence[str]]  # by parameter, the predictors of its model
    outside: Sequence[str]  # a sentence for each predictor in use that lies outside its range


@dataclass(frozen=True)
class Models:
    method: type[Method]
    points: Sequence[Point]  # one for each database
    wanted_preprocessing: str | None = None
    _fits: dict[object, list[Fit]] = field(default_factory=dict, init=False)

    def without(self, database: Database) -> Self:
        own = database.name, database.location
        others = [p for p in self.points if (p.search.database, p.search.location) != own]
        return replace(self, points=others)

    @cached_property
    def training(self) -> list[str]:
        """The fingerprints of the images that the settings were tuned on."""
        folds = (fold for point in self.points for fold in point.search.folds)
        return sorted({image for fold in folds for image in fold.training.values()})

    @cached_property
    def preprocessing(self) -> str:
        """The wanted preprocessing if it was searched, or else the best on training images."""

        def merit(choice: str) -> float:
            return fmean(
                fmean(best.scores[point.search.objective] or 0 for best in _best(point, choice))
                for point in self.points
            )

        choices = sorted(
            best.parameters[PREPROCESS] for best in self.points[0].search.folds[0].best
        )
        wanted = self.wanted_preprocessing
        return str(wanted if wanted in choices else max(choices, key=merit))

    def tuned(self, name: str) -> tuple[list[str], Doubles]:
        """Return the labels of a parameter's numbers, and their mean over folds per database."""
        parameter, rows = self.method.parameters()[name], []
        for point in self.points:
            bests = _best(point, self.preprocessing)
            folds = [numbers_of(name, parameter, best.parameters[name]) for best in bests]
            rows.append([fmean(fold[label] for fold in folds) for label in folds[0]])
        return list(folds[0]), np.array(rows)

    def as_measured(self, group: Sequence[str]) -> Rows:
        """Return one row for each database, as in the thesis."""
        count = len(self.points)
        numbers = np.hstack([self.tuned(name)[1] for name in group])
        return Rows(
            [point.predictors for point in self.points], numbers, np.ones(count), range(count)
        )

    def with_copies(self, group: Sequence[str]) -> Rows:
        """Return rows for each database at several sizes.

        Enlarging an image enlarges its lengths and its best filters alike, and changes no other
        parameter. These rows exclude the fits that only chance supports.
        """
        grows = self.grows(group)
        lengths = np.hstack([self._lengths(name) for name in group])
        pairs = list(product(range(len(self.points)), COPIES))
        predictors = [rescaled(self.points[number].predictors, ratio) for number, ratio in pairs]
        return Rows(
            predictors,
            np.array([lengths[number] * ratio**grows for number, ratio in pairs]),
            np.array([1 / row["ddf"] if grows else 1 for row in predictors]),  # relative errors
            [number for number, _ in pairs],
        )

    def _lengths(self, name: str) -> Doubles:
        return as_lengths(self.method.parameters()[name], self.tuned(name)[1])

    def fits(self, group: Sequence[str], available: Collection[str]) -> list[Fit]:
        """Return a model for each subset of the available predictors."""
        everywhere = set(available).intersection(*(point.predictors for point in self.points))
        key = tuple(group), tuple(name for name in MEANINGS if name in everywhere)
        if key not in self._fits:
            rows = self.with_copies(group)
            self._fits[key] = [fit(rows, subset) for subset in subsets(key[1], len(self.points))]
        return self._fits[key]

    def chosen(self, group: Sequence[str], available: Collection[str]) -> Fit:
        """Return the model to use: usually a vessel width for sizes, and a constant otherwise."""
        usual = [(name,) for name in WIDTHS] if self.grows(group) else [()]
        return choose(self.fits(group, available), usual)

    def grows(self, group: Sequence[str]) -> bool:
        return self.method.parameters()[group[0]].growth is not None

    def predict(self, predictors: Predictors) -> Prediction:
        """Predict a setting. Unsearched parameters come from the database nearest in FOV width."""
        ratios = np.array([predictors["ddf"] / point.predictors["ddf"] for point in self.points])
        nearest = self.points[int(np.abs(np.log(ratios)).argmin())]
        values: dict[str, Any] = dict(_best(nearest, self.preprocessing)[0].parameters)
        chosen = {}
        for group in groups(self.method):
            best = self.chosen(group, predictors)
            numbers = iter(best.predict(predictors))
            for name in group:
                values[name], chosen[name] = self._value(name, numbers, ratios), best.predictors
        used = [name for name in MEANINGS if any(name in names for names in chosen.values())]
        outside = filter(None, (self._outside(name, predictors[name]) for name in used))
        return Prediction(self.method(**self.method.reconciled(values)), chosen, list(outside))

    def _value(self, name: str, numbers: Iterator[float], ratios: Doubles) -> Any:
        """Return a parameter's value, clipped to the range of the tuned ones, plain or scaled."""
        parameter, known = self.method.parameters()[name], self._lengths(name)
        if parameter.growth:
            known = np.vstack([known, known * ratios[:, None]])
        own = np.clip(list(islice(numbers, known.shape[1])), known.min(axis=0), known.max(axis=0))
        return value_of(parameter, from_lengths(parameter, own).tolist())

    def _outside(self, name: str, value: float) -> str:
        fitted = [point.predictors[name] for point in self.points]
        low, high = min(fitted), max(fitted)
        if math.isclose(value, min(max(value, low), high), rel_tol=0.01):
            return ""
        return f"{name} = {value:g} lies outside the fitted range, {low:g} to {high:g}"


def _best(point: Point, preprocessing: str) -> list[Best]:
    return [fold.best_under({PREPROCESS: preprocessing})[0] for fold in point.search.folds]


def points_for(
    method: type[Method],
    objective: str,
    observations: Sequence[Observation],
    searches: Sequence[Outcome],
) -> list[Point]:
    """Pair each database's predictors with the newest search of the method on it."""
    own = {
        (search.database, search.location): search
        for search in reversed(searches)
        if (search.method, search.objective) == (method.name, objective)
        and method.agrees_with(search.version)
    }
    return [
        Point(observation.predictors, search)
        for observation in observations
        if (search := own.get((observation.database, observation.location)))
    ]
