"""Intervals and tests over subjects. Images of one subject are not independent."""

from collections.abc import Callable, Sequence
from functools import cache

import numpy as np

from methods.arrays import Doubles

LEVEL = 0.05
RESAMPLES = 4000

# From weights, as resamples x images, to a score for each resample.
type Statistic = Callable[[Doubles], Doubles]


def interval(statistic: Statistic, subjects: Sequence[str]) -> tuple[float, float] | None:
    """Return a 95 % bootstrap interval over subjects, or None for a single subject."""
    names, owners = np.unique(subjects, return_inverse=True)
    if len(names) < 2:
        return None
    values = statistic(_draws(len(names))[:, owners])
    tail = _tail(len(names))
    low, high = np.quantile(values[~np.isnan(values)], [tail, 1 - tail])
    return float(low), float(high)


@cache
def _draws(count: int) -> Doubles:
    """Return how often each resample draws each subject. Seeded, so that tables repeat."""
    rng = np.random.default_rng(0)
    return rng.multinomial(count, np.full(count, 1 / count), RESAMPLES).astype(np.float64)


def _tail(count: int) -> float:
    """Return Hesterberg's (2015) widened percentile. Plain ones cover 92 % with 20 images."""
    from scipy.special import ndtr, stdtrit

    return float(ndtr(np.sqrt(count / (count - 1)) * stdtrit(count - 1, LEVEL / 2)))


def wilcoxon_p(differences: Doubles, subjects: Sequence[str]) -> float:
    """Return the two-sided p of the subjects' mean differences, leaving out any NaN."""
    from scipy.stats import wilcoxon

    means = _subject_means(differences, subjects)
    return float(wilcoxon(means).pvalue) if len(means) else 1


def ranks_are_positive(differences: Doubles, subjects: Sequence[str]) -> bool:
    """Whether Wilcoxon's test leans to the positive side. An outlier can turn the mean."""
    from scipy.stats import rankdata

    means = _subject_means(differences, subjects)
    return bool(np.sign(means) @ rankdata(abs(means)) > 0)


def _subject_means(differences: Doubles, subjects: Sequence[str]) -> Doubles:
    known = ~np.isnan(differences)
    _, owners = np.unique(np.array(subjects)[known], return_inverse=True)
    means = np.bincount(owners, differences[known]) / np.bincount(owners)
    return np.asarray(means[means != 0])


def holm(p_values: Sequence[float]) -> list[float]:
    """Return the p-values with Holm's correction for multiple tests."""
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return [min(float(p), 1) for p in stepped[order.argsort()]]
