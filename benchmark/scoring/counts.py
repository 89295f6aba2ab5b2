"""The confusion counts of a mask, and the scores that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from methods.arrays import Doubles, Mask

SCORE_TITLES = {"mcc": "MCC", "acc": "Acc", "sn": "Sn", "sp": "Sp", "auc": "AUC", "f1": "F1"}
COUNTED = ("mcc", "acc", "sn", "sp", "f1")  # those that follow from the counts


class Counts(NamedTuple):
    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True)
class Scores:
    """The usual scores, in percent. A ratio whose denominator is 0 is 0; a mask has no AUC."""

    mcc: float
    acc: float
    sn: float
    sp: float
    auc: float | None
    f1: float


def count(mask: Mask, reference: Mask, region: Mask) -> Counts:
    marked = mask & region
    pixels, vessel, predicted, tp = (
        int(np.count_nonzero(part))
        for part in (region, reference & region, marked, marked & reference)
    )
    return Counts(tp, predicted - tp, vessel - tp, pixels - vessel - predicted + tp)


def scores(counts: Counts, auc: float | None) -> Scores:
    return mean_scores([[counts]], [auc])[0]


def counted_scores(counts: ArrayLike) -> Doubles:
    """Return the scores of COUNTED along a new first axis, from counts along the last."""
    # Doubles hold any count exactly, while MCC's denominator overflows int64 on a single image.
    tp, fp, fn, tn = np.moveaxis(np.asarray(counts, np.float64), -1, 0)
    spread = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    parts = np.array([tp * tn - fp * fn, tp + tn, tp, tn, 2 * tp])
    wholes = np.array([spread, tp + fp + fn + tn, tp + fn, tn + fp, 2 * tp + fp + fn])
    return np.asarray(100 * parts / np.maximum(wholes, 1), np.float64)


def mean_scores(counts: ArrayLike, aucs: Iterable[float | None]) -> list[Scores]:
    """Return means over images, from counts (thresholds x images x 4) and each image's AUC."""
    means, auc = counted_scores(counts).mean(axis=-1).T.tolist(), mean_of_known(aucs)
    return [Scores(mcc, acc, sn, sp, auc, f1) for mcc, acc, sn, sp, f1 in means]


def mean_of_known(values: Iterable[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
