"""Linear models over subsets of the predictors, and the choice among them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from benchmark.fitting.parameter_models.predictors import Predictors
from methods.arrays import Doubles

MOST_PREDICTORS = 3
# Among some ninety subsets and five databases, one always fits by chance. So an unusual or larger
# model has to cut the error on the databases left out to this share.
REQUIRED_GAIN = 0.5


@dataclass(frozen=True)
class Rows:
    """The predictors and responses that a linear model is fitted to."""

    predictors: Sequence[Predictors]
    responses: Doubles  # a column each
    weights: Doubles  # multiply the errors
    databases: Sequence[int]  # rows of one database are left out together

    def design(self, names: Sequence[str]) -> Doubles:
        return np.array([[1, *(row[name] for name in names)] for row in self.predictors], float)


@dataclass(frozen=True)
class Fit:
    """A linear model of a group of responses. Without predictors, it predicts their means."""

    predictors: tuple[str, ...]
    coefficients: Doubles  # the intercept's row, then one for each predictor; a column per response
    left_out_error: float  # root mean square, as a share of each response's own

    def predict(self, values: Predictors) -> Doubles:
        return np.asarray([1, *(values[name] for name in self.predictors)] @ self.coefficients)


def subsets(names: Sequence[str], databases: int) -> list[tuple[str, ...]]:
    """Return the subsets of predictors that leave a degree of freedom."""
    sizes = range(min(MOST_PREDICTORS, databases - 2) + 1)
    return [subset for size in sizes for subset in combinations(names, size)]


def fit(rows: Rows, names: tuple[str, ...]) -> Fit:
    """Fit weighted least squares, and measure its error on each database when left out."""
    design, wanted = (
        matrix * rows.weights[:, None] for matrix in (rows.design(names), rows.responses)
    )
    kept = np.unique(rows.databases)[:, None, None] != np.array(rows.databases)[:, None]
    errors = (design @ _solve(design * kept, wanted) - wanted) * ~kept
    sizes = np.maximum((wanted**2).sum(axis=0), 1e-12)
    error = np.sqrt(np.mean((errors**2).sum(axis=(0, 1)) / sizes))
    return Fit(names, _solve(design, wanted), round(float(error), 9))


def adjusted_r2(rows: Rows, names: Sequence[str]) -> float | None:
    """Return the adjusted R² of ordinary least squares, averaged over the responses that vary."""
    design, wanted = rows.design(names), rows.responses[:, np.ptp(rows.responses, axis=0) > 1e-9]
    if not wanted.size:
        return None
    unexplained = np.mean((design @ _solve(design, wanted) - wanted) ** 2 / wanted.var(axis=0))
    count, terms = design.shape
    return float(1 - unexplained * (count - 1) / (count - terms))


def _solve(design: Doubles, wanted: Doubles) -> Doubles:
    scale = np.abs(design).max(axis=-2, keepdims=True)  # pixel counts and widths lie far apart
    return np.asarray(np.linalg.pinv(design / scale, 1e-10) @ wanted / scale.swapaxes(-1, -2))


def choose(fits: Sequence[Fit], usual: Collection[tuple[str, ...]]) -> Fit:
    """Return the best `usual` model, unless another is far better on the databases left out."""
    best = min(
        (model for model in fits if model.predictors in usual),
        key=lambda model: model.left_out_error,
    )
    for other in sorted(fits, key=lambda model: (len(model.predictors), model.left_out_error)):
        if other.left_out_error < REQUIRED_GAIN * best.left_out_error:
            best = other
    return best
