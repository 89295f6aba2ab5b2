"""The confusion counts of a mask, and the scores that follow from them."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from methods.arrays import Mask

SCORE_TITLES = {"mcc": "MCC", "acc": "Acc", "sn": "Sn", "sp": "Sp", "auc": "AUC", "f1": "F1"}


class Counts(NamedTuple):
    tp: int
    fp: int
    fn: int
    tn: int


@dataclass(frozen=True)
class Scores:
    """In percent. A ratio whose denominator is 0 is 0; a binary prediction has no AUC."""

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


def mean_scores(counts: ArrayLike, aucs: Iterable[float | None]) -> list[Scores]:
    """Means over images, from counts as decisions x images x 4 and each image's AUC, if any."""
    # Doubles hold any count exactly, while MCC's denominator overflows int64 on a single image.
    tp, fp, fn, tn = np.moveaxis(np.asarray(counts, np.float64), -1, 0)
    spread = np.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    parts = np.array([tp * tn - fp * fn, tp + tn, tp, tn, 2 * tp])
    wholes = np.array([spread, tp + fp + fn + tn, tp + fn, tn + fp, 2 * tp + fp + fn])
    means = (100 * parts / np.maximum(wholes, 1)).mean(axis=-1).T.tolist()
    known = [one for one in aucs if one is not None]
    auc = fmean(known) if known else None
    return [Scores(mcc, acc, sn, sp, auc, f1) for mcc, acc, sn, sp, f1 in means]
