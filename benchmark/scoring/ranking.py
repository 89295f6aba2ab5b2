"""A score map's pixels in order: the exact AUC, and the counts at any threshold, from two sorts.

scikit-learn's argsort over all pixels takes some forty times as long.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from methods.arrays import Doubles, Integers, Mask
from methods.compiled import index, kernel

# Rows of (threshold, true positives, false positives) for "score > threshold", by rising threshold.
type Curve = Doubles

_CURVE_QUANTILES = np.linspace(0, 1, 97)


class Ranking:
    def __init__(self, score: NDArray[Any], reference: Mask, region: Mask) -> None:
        if not score.shape == reference.shape == region.shape:  # the kernels check no bounds
            raise ValueError("the score, the reference and the region differ in shape")
        values = score if score.dtype in (np.float32, np.int32) else score.astype(np.float64)
        self.vessel, self.background = _by_class(values.ravel(), reference.ravel(), region.ravel())
        self.vessel.sort()
        self.background.sort()

    def auc(self) -> float | None:
        """Return the area under the ROC curve in percent, or None unless both classes occur."""
        pairs = len(self.vessel) * len(self.background)
        if not pairs:
            return None
        lower, equal = _ranks(self.vessel, self.background)
        return 100 * int(2 * lower.sum() + equal.sum()) / (2 * pairs)

    def average_precision(self) -> float | None:
        """Return the area under the precision-recall steps in percent; None without vessels."""
        if not len(self.vessel):
            return None
        tp, fp = (
            len(side) - _ranks(self.vessel, side)[0] for side in (self.vessel, self.background)
        )
        return float(100 * np.mean(tp / (tp + fp)))

    def is_binary(self) -> bool:
        classes = [side for side in (self.vessel, self.background) if len(side)]
        low, high = min(side[0] for side in classes), max(side[-1] for side in classes)
        return all(side.searchsorted(high) <= side.searchsorted(low, "right") for side in classes)

    def above(self, thresholds: ArrayLike) -> NDArray[np.int64]:
        """Return the true and false positives of "score > threshold", a row per threshold."""
        cuts = np.asarray(thresholds, self.vessel.dtype)
        classes = (self.vessel, self.background)
        return np.column_stack([len(side) - side.searchsorted(cuts, "right") for side in classes])

    def curve(self) -> Curve:
        """Return the counts at quantiles of each class. The first row counts every pixel."""
        quantiles = [
            side[(_CURVE_QUANTILES * (len(side) - 1)).astype(int)]
            for side in (self.vessel, self.background)
            if len(side)
        ]
        cuts, repeats = np.unique(np.concatenate(quantiles), return_counts=True)
        # Many pixels share a repeated value, so the curve jumps there and needs both sides.
        repeats[0] += 1
        cuts = np.union1d(cuts, np.nextafter(cuts[repeats > 1], -np.inf))
        return np.column_stack([cuts, self.above(cuts)]).astype(np.float64)


@kernel
def _by_class(score: NDArray[Any], reference: Mask, region: Mask) -> tuple[NDArray[Any], ...]:
    """Return the region's scores on vessels and off them. Boolean indexing takes thrice as long."""
    on = inside = 0
    for at in range(len(score)):
        on, inside = on + (reference[at] & region[at]), inside + region[at]
    both = np.empty(inside + 2, score.dtype)  # each class has a spare place, which saves a branch
    vessel, background = 0, on + 1
    for at in range(len(score)):
        both[index(vessel)] = both[index(background)] = score[at]
        vessel += region[at] & reference[at]
        background += region[at] & ~reference[at]
    return both[:on], both[on + 1 : -1]


@kernel
def _ranks(values: NDArray[Any], others: NDArray[Any]) -> tuple[Integers, Integers]:
    """Return how many others are lower than each value, and how many equal. Both are sorted."""
    lower, equal = np.empty(len(values), np.int64), np.empty(len(values), np.int64)
    start = stop = 0
    for at in range(len(values)):
        if at == 0 or values[at] != values[at - 1]:
            start = stop
            while start < len(others) and others[index(start)] < values[at]:
                start += 1
            stop = start
            while stop < len(others) and others[index(stop)] == values[at]:
                stop += 1
        lower[at], equal[at] = start, stop - start
    return lower, equal


def thinned(curve: Curve) -> Curve:
    """Return both ends of a curve and every third row."""
    return np.take(curve, np.unique([*range(0, len(curve), 3), len(curve) - 1]), axis=0)


def pooled_curve(curves: Sequence[Curve]) -> Curve:
    """Return the curve of all images' pixels, interpolating each between its thresholds."""
    cuts = np.unique(np.concatenate([curve[:, 0] for curve in curves]))
    cuts = cuts[np.unique(np.linspace(0, len(cuts) - 1, 20_000).astype(int))]
    counts = (sum(np.interp(cuts, curve[:, 0], curve[:, n]) for curve in curves) for n in (1, 2))
    return np.column_stack([cuts, *counts])


def curve_auc(curve: Curve) -> float | None:
    _, tp, fp = curve.T
    return float(-100 * np.trapezoid(tp, fp) / (tp[0] * fp[0])) if tp[0] and fp[0] else None
