"""The scores that Sn and Sp allow, given each image's vessel and background pixels.

All scores are fractions. On one image Acc = Sp + w (Sn - Sp), where w is its share of vessel
pixels. Counts are taken as real numbers, which can only widen a range. Each range holds the exact
extremes over every choice of `size` images, and over regions whose area is off by a common factor
within 1 ± `margin`.
"""

import numpy as np
from numpy.typing import NDArray

type Range = tuple[float, float]
type Pixels = NDArray[np.int64]  # images x 2: vessel, background
type Values = NDArray[np.float64]


def pooled_shares(pixels: Pixels, size: int, margin: float = 0) -> Range:
    """Return the least and the greatest share of vessel among the pooled pixels."""
    vessel, area = pixels[:, 0], pixels.sum(axis=1)
    least, most = -_greatest_ratio(-vessel, area, size), _greatest_ratio(vessel, area, size)
    return least / (1 + margin), min(1.0, most / (1 - margin))


def pooled_acc(shares: Range, sn: Range, sp: Range) -> Range:
    return (
        min(w * sn[0] + (1 - w) * sp[0] for w in shares),
        max(w * sn[1] + (1 - w) * sp[1] for w in shares),
    )


def pooled_f1(shares: Range, sn: Range, sp: Range) -> Range:
    """Return the range of pooled F1, which rises with all three arguments."""
    low, high = (
        2 * w * hit / (w * (1 + hit) + (1 - w) * (1 - rejected) or 1)
        for w, hit, rejected in zip(shares, sn, sp, strict=True)
    )
    return low, high


def mean_acc(pixels: Pixels, size: int, sn: Range, sp: Range, margin: float = 0) -> Range:
    """Return the range of the mean Acc over images.

    It is least when images with few vessels get all the Sn, and those with many all the Sp.
    """
    shares = np.sort(pixels[:, 0] / np.maximum(pixels.sum(axis=1), 1))
    loss = _greatest_mean(shares, _filled(sp[0], size)[::-1] - _filled(sn[0], size))
    gain = _greatest_mean(shares, _filled(sn[1], size)[::-1] - _filled(sp[1], size))
    areas = 1 - margin, 1 + margin
    return (
        max(0.0, sp[0] - max(loss / area for area in areas)),
        min(1.0, sp[1] + max(gain / area for area in areas)),
    )


def share_from_acc(acc: float, sn: float, sp: float) -> float | None:
    """Return the share of vessel at which pooled counts give these scores, if unique."""
    return _share(sp - acc, sp - sn)


def share_from_f1(f1: float, sn: float, sp: float) -> float | None:
    return _share(f1 * (1 - sp), 2 * sn - f1 * (sn + sp))


def _share(part: float, whole: float) -> float | None:
    return part / whole if whole and 0 <= part / whole <= 1 else None


def _filled(mean: float, size: int) -> Values:
    """Return `size` scores with that mean: ones, then the remainder, then zeros."""
    return np.clip(size * mean - np.arange(size, dtype=np.float64), 0, 1)


def _greatest_mean(values: Values, weights: Values) -> float:
    """Return the greatest mean of weight times value, choosing values in their order."""
    # best[i]: the greatest sum for the weights so far, with i values passed over at most.
    best = np.zeros(len(values) - len(weights) + 1)
    for place, weight in enumerate(weights):
        best = np.maximum.accumulate(best + weight * values[place : place + len(best)])
    return float(best[-1]) / len(weights)


def _greatest_ratio(parts: Pixels, wholes: Pixels, size: int) -> float:
    """Return the greatest ratio of sums over `size` items, by Dinkelbach's iteration."""
    ratio = -1.0  # no share is less, nor is its negative
    while True:
        chosen = np.argsort(ratio * wholes - parts)[:size]
        better = int(parts[chosen].sum()) / max(int(wholes[chosen].sum()), 1)
        if better <= ratio:
            return ratio
        ratio = better
