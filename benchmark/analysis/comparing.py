"""Statistics of records: intervals, paired comparisons, and which rows of a table lead."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from benchmark.analysis.rows import figures, group_of, run_values, runs_of, trained_elsewhere
from benchmark.scoring.counts import COUNTED, SCORE_TITLES, counted_scores
from benchmark.scoring.inference import (
    LEVEL,
    Statistic,
    holm,
    interval,
    ranks_are_positive,
    wilcoxon_p,
)
from benchmark.scoring.registry import is_ranked, score_titles
from benchmark.storage.records import Record
from methods.arrays import Doubles

type Interval = tuple[float, float] | None
type Standing = Literal["best", "level", ""]  # level: not distinguishable from the best


def per_image(record: Record, score: str) -> Doubles:
    """Return a score of each image as its mean over the runs, with NaN where one lacks it."""
    return np.asarray(np.mean([_run_per_image(run, score) for run in runs_of(record)], axis=0))


def _run_per_image(record: Record, score: str) -> Doubles:
    if score in COUNTED:
        counts = [image.counts for image in record.images]
        return np.asarray(counted_scores(counts)[COUNTED.index(score)])
    values = [image.auc if score == "auc" else image.extras.get(score) for image in record.images]
    return np.array(values, np.float64)


def _statistic(record: Record, score: str) -> Statistic | None:
    """Return the score as a function of images' weights; None if absent, or a pooled AUC."""
    if record.protocol.average == "pooled" and score in COUNTED:
        counts = np.array([[image.counts for image in run.images] for run in runs_of(record)])
        return lambda weights: counted_scores(weights @ counts)[COUNTED.index(score)].mean(axis=0)
    values = per_image(record, score)
    known = ~np.isnan(values)
    if not known.any() or (record.protocol.average, score) == ("pooled", "auc"):
        return None

    def mean(weights: Doubles) -> Doubles:
        with np.errstate(invalid="ignore"):  # a resample may hold no image with this score
            return np.asarray(weights[:, known] @ values[known] / weights[:, known].sum(axis=1))

    return mean


def score_interval(record: Record, score: str) -> Interval:
    statistic = _statistic(record, score)
    return interval(statistic, record.subjects) if statistic else None


@dataclass(frozen=True)
class Difference:
    first: Record
    second: Record
    score: str
    value: float  # the first's less the second's
    interval: Interval
    p: float
    holm_p: float


def differences(first: Record, others: Sequence[Record], scores: Sequence[str]) -> list[Difference]:
    """Compare `first` with the others of its protocol, with Holm's correction over all."""
    found = [_difference(first, other, score) for other in others for score in scores]
    tested = [difference for difference in found if difference]
    adjusted = holm([difference.p for difference in tested])
    return [replace(difference, holm_p=p) for difference, p in zip(tested, adjusted, strict=True)]


def _difference(first: Record, second: Record, score: str) -> Difference | None:
    ours, theirs = figures(first).get(score), figures(second).get(score)
    if ours is None or theirs is None:
        return None
    plus, minus = _statistic(first, score), _statistic(second, score)
    bounds = interval(lambda w: plus(w) - minus(w), first.subjects) if plus and minus else None
    p = _p_value(first, second, score)
    return Difference(first, second, score, ours - theirs, bounds, p, p)


def _p_value(first: Record, second: Record, score: str) -> float:
    return wilcoxon_p(per_image(first, score) - per_image(second, score), first.subjects)


def mostly_higher(first: Record, second: Record, score: str) -> bool:
    """Whether the test favours the first, whatever the means say."""
    return ranks_are_positive(per_image(first, score) - per_image(second, score), first.subjects)


def has_too_few_subjects(record: Record, tests: int) -> bool:
    """Whether even the least p of Wilcoxon's test is too large, once corrected for `tests`."""
    return tests * 2 * 0.5 ** len(set(record.subjects)) > LEVEL


def competes(record: Record) -> bool:
    """Whether a row is ranked. The second observer is not, nor one that was trained elsewhere."""
    return not (record.is_observer or trained_elsewhere(record))


def runs_overlap(first: Record, second: Record, score: str) -> bool:
    """Whether the choice of seeds could turn the order of two rows. Never for two single runs."""
    if len(runs_of(first)) == len(runs_of(second)) == 1:
        return False
    ours, theirs = run_values(first, score), run_values(second, score)
    return min(ours) <= max(theirs) and min(theirs) <= max(ours)


def standings(records: Sequence[Record], score: str) -> list[Standing]:
    """Return which rows of a protocol lead in a score, and which are level with the best.

    Each group of images is ranked alone, and a lone method leads none.
    """
    groups: dict[str, dict[int, float]] = {}
    for position, record in enumerate(records if is_ranked(score) else ()):
        if competes(record) and (value := figures(record).get(score)) is not None:
            groups.setdefault(group_of(record), {})[position] = value
    found: list[Standing] = [""] * len(records)
    for values in (values for values in groups.values() if len(values) > 1):
        best = max(values, key=values.__getitem__)
        others = [position for position in values if position != best]
        p_values = holm([_p_value(records[best], records[other], score) for other in others])
        for position, p in [(best, 1), *zip(others, p_values, strict=True)]:
            pair = records[position], records[best], score
            if p > LEVEL or mostly_higher(*pair) or runs_overlap(*pair):
                found[position] = "best" if values[position] == values[best] else "level"
    return found


def shown_scores(records: Sequence[Record]) -> dict[str, str]:
    """Return the titles by name: the usual scores, and each extra one that a method's row has."""
    methods = [record for record in records if not record.is_observer]
    present = {name for record in methods or records for name in record.images[0].extras}
    return {
        name: title for name, title in score_titles().items() if name in {*SCORE_TITLES, *present}
    }
