"""The confusion counts of a mask, and the scores that follow from them."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from methods.arrays import Mask

SCORE_TITLES = {"mcc": "MCC", "acc": "Acc", "sn": "Sn", "sp": "Sp", "auc": "AUC", "f1": "F1"}


class Counts(NamedTuple):
    """Python integers: MCC's denominator overflows int64 on a single image."""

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
    tp, fp, fn, tn = counts
    spread = math.sqrt((tp + fp) * (tp + fn) * (tn + fp) * (tn + fn))
    return Scores(
        mcc=_percent(tp * tn - fp * fn, spread),
        acc=_percent(tp + tn, sum(counts)),
        sn=_percent(tp, tp + fn),
        sp=_percent(tn, tn + fp),
        auc=auc,
        f1=_percent(2 * tp, 2 * tp + fp + fn),
    )


def _percent(part: float, whole: float) -> float:
    return 100 * part / whole if whole else 0.0
