"""A worker's share of a search. Only counts travel back."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.base.errors import BenchmarkError
from benchmark.execution.context import sample_digests
from benchmark.scoring.counts import Scores, count, mean_scores
from benchmark.scoring.ranking import Ranking
from databases.sample import Entry, Sample
from methods.arrays import Floats, Mask, Plane, Score
from methods.contract import Method, Model
from methods.parameters import Step
from methods.pipeline import mask_of, score_of
from methods.supervised import PixelClassifier

MEMORY = 1_200_000_000  # bytes of sub-results per job; the line means of HRF's grid need 0.9 GB
FIT_SHARE = 4  # a candidate is fitted on every fourth drawn pixel, and ranked on all


class Swept(NamedTuple):
    """One image under one candidate, for each value of the swept parameter."""

    vessel: int
    background: int
    auc: float | None
    positives: list[list[int]]  # true and false


def swept_scores(images: Sequence[Swept]) -> list[Scores]:
    """The means over images, for each value of the swept parameter."""
    positives = np.array([one.positives for one in images]).swapaxes(0, 1)
    negatives = np.array([(one.vessel, one.background) for one in images]) - positives
    return mean_scores(np.dstack([positives, negatives]), (one.auc for one in images))


@dataclass(frozen=True)
class ImageJob:
    entry: Entry
    data: str  # the digest that the results will be stored under
    candidates: Sequence[tuple[Method, Model]]
    values: Sequence[Any]  # of the swept parameter


def sweep_image(job: ImageJob) -> list[Swept]:
    """Neighbouring candidates share their plane and their response, as far as those are equal."""
    sample = job.entry.load()
    if sample_digests(sample)[1] != job.data:
        raise BenchmarkError(f"The files of {sample.id} changed during the search. Repeat it.")
    results = []
    prepared = responded = None
    for method, model in job.candidates:
        if method.values(Step.PREPARE) != prepared:
            prepared = method.values(Step.PREPARE)
            plane = replace(method.prepare(sample.image, sample.fov), memory=MEMORY)
        if method.values(Step.APPLY) != responded:
            responded = method.values(Step.APPLY)
            score = score_of(method, plane, sample.fov, model)
            ranking = Ranking(score, sample.reference, sample.fov)
            totals = len(ranking.vessel), len(ranking.background), ranking.auc()
        positives = _positives(method, model, job.values, score, ranking, plane, sample)
        results.append(Swept(*totals, positives.tolist()))
    return results


def _positives(
    method: Method,
    model: Model,
    values: Sequence[Any],
    score: Score,
    ranking: Ranking,
    plane: Plane,
    sample: Sample,
) -> NDArray[np.int64]:
    sweep = None if plane.blank else method.sweep(score, plane, values)
    if sweep is None:
        settings = (replace(method, **{method.swept: value}) for value in values)
        masks = (mask_of(one, score, plane, sample.fov, model) for one in settings)
        return np.array([count(mask, sample.reference, sample.fov)[:2] for mask in masks])
    evidence, cuts = sweep
    if evidence is not score:
        # Pixels at or under the lowest cut, which are most, need no sorting.
        ranking = Ranking(evidence, sample.reference, sample.fov & (evidence > min(cuts)))
    return ranking.above(cuts)


@dataclass(frozen=True)
class PixelJob:
    method: PixelClassifier
    drawn: Sequence[tuple[Floats, Mask]]  # per image
    values: Sequence[float]
    seed: int


def sweep_pixels(job: PixelJob) -> list[Swept]:
    """One candidate on the pixels drawn from every image."""
    features, is_vessel = (np.hstack(parts) for parts in zip(*job.drawn, strict=True))
    model = job.method.fit_samples(features[:, ::FIT_SHARE], is_vessel[::FIT_SHARE], job.seed)
    results = []
    for features, is_vessel in job.drawn:
        ranking = Ranking(job.method.classify(features, model), is_vessel, np.ones_like(is_vessel))
        positives = ranking.above(job.values).tolist()
        results.append(
            Swept(len(ranking.vessel), len(ranking.background), ranking.auc(), positives)
        )
    return results
