"""Score a search's candidates on one image. This runs in the workers, and returns counts."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from benchmark.base.errors import BenchmarkError
from benchmark.execution.caching import Computed
from benchmark.execution.context import sample_digests
from benchmark.scoring.counts import Scores, count, mean_scores
from benchmark.scoring.ranking import Ranking
from databases.sample import Entry
from methods.arrays import SHARED_BYTES, Floats, Mask, Plane, Score
from methods.contract import Method, Model
from methods.parameters import Step
from methods.pipeline import mask_of, score_of
from methods.supervised import PixelClassifier

FIT_SHARE = 4  # a candidate is fitted on every fourth drawn pixel, and ranked on all


class Swept(NamedTuple):
    """The counts of one image under one candidate, for each value of the swept parameter."""

    vessel: int
    background: int
    auc: float | None
    positives: list[list[int]]  # true and false


class Prepared(NamedTuple):
    """One image, preprocessed for a search. The masks hold the rows that are scored."""

    preparation: object  # the parameters and the row step that it is for
    plane: Plane
    fov: Mask
    reference: Mask


class Shelf(dict[str, Prepared]):
    """Prepared images by digest, kept from one batch of candidates to the next."""

    bytes_each = 0  # that an image may take, with its intermediate results

    def __reduce__(self) -> tuple[type[Shelf], tuple[()]]:
        return Shelf, ()  # a remote worker gets an empty one, which keeps nothing

    def keep(self, data: str, prepared: Prepared) -> None:
        """Keep the image if it fits, with as many of its intermediate results as fit too."""
        spare = self.bytes_each - 2 * prepared.plane.values.nbytes  # the masks take less
        if spare > 0:
            prepared.plane.keep_at_most(spare)
            self[data] = prepared


def swept_scores(images: Sequence[Swept]) -> list[Scores]:
    """Return the mean scores over images, for each value of the swept parameter."""
    positives = np.array([image.positives for image in images]).swapaxes(0, 1)
    negatives = np.array([(image.vessel, image.background) for image in images]) - positives
    return mean_scores(np.dstack([positives, negatives]), (image.auc for image in images))


def sweep_image(
    entry: Entry,
    data: str,
    candidates: Mapping[str, tuple[Method, Model]],
    values: Sequence[Any],
    row_step: int,
    shelf: Shelf,
    known: frozenset[str] = frozenset(),
) -> Computed:
    """Return a `Swept` for the key of each candidate. `data` is the digest that the keys assume.

    Neighbouring candidates share their plane and their response, as far as those are equal.
    """
    results: dict[str, Swept | None] = dict.fromkeys(candidates)
    image, responded = shelf.pop(data, None), None
    for key, (method, model) in candidates.items():
        if key in known:
            continue
        if not image or image.preparation != (method.values(Step.PREPARE), row_step):
            image = _prepared(entry, data, method, row_step)
        if method.values(Step.APPLY) != responded:
            responded = method.values(Step.APPLY)
            score = score_of(method, image.plane, image.fov, model)
            ranking = Ranking(score, image.reference, image.fov)
            totals = len(ranking.vessel), len(ranking.background), ranking.auc()
        positives = _positives(method, model, values, score, ranking, image)
        results[key] = Swept(*totals, positives.tolist())
    if image:
        shelf.keep(data, image)
    return Computed(results)


def _prepared(entry: Entry, data: str, method: Method, row_step: int) -> Prepared:
    sample = entry.load()
    if sample_digests(sample)[1] != data:
        raise BenchmarkError(f"The files of {sample.id} changed during the search. Repeat it.")
    plane = method.prepare(sample.image, sample.fov)
    plane.memory, plane.row_step = SHARED_BYTES, row_step
    masks = (np.ascontiguousarray(mask[::row_step]) for mask in (sample.fov, sample.reference))
    return Prepared((method.values(Step.PREPARE), row_step), plane, *masks)


def _positives(
    method: Method,
    model: Model,
    values: Sequence[Any],
    score: Score,
    ranking: Ranking,
    image: Prepared,
) -> NDArray[np.int64]:
    _, plane, fov, reference = image
    sweep = None if plane.blank else method.sweep(score, plane, values)
    if sweep is None:
        settings = (replace(method, **{method.swept: value}) for value in values)
        masks = (mask_of(setting, score, plane, fov, model) for setting in settings)
        return np.array([count(mask, reference, fov)[:2] for mask in masks])
    evidence, cuts = sweep
    if evidence is not score:
        # Pixels at or under the lowest cut, which are most, need no sorting.
        ranking = Ranking(evidence, reference, fov & (evidence > min(cuts)))
    return ranking.above(cuts)


def sweep_pixels(
    key: str,
    method: PixelClassifier,
    drawn: Sequence[tuple[Floats, Mask]],
    values: Sequence[float],
    seed: int,
    known: frozenset[str],
) -> Computed:
    """Fit a candidate on the pixels drawn from the images, and return a `Swept` for each image."""
    features, is_vessel = (np.hstack(parts) for parts in zip(*drawn, strict=True))
    model = method.fit_samples(features[:, ::FIT_SHARE], is_vessel[::FIT_SHARE], seed)
    results = []
    for features, is_vessel in drawn:
        ranking = Ranking(method.classify(features, model), is_vessel, np.ones_like(is_vessel))
        totals = len(ranking.vessel), len(ranking.background), ranking.auc()
        results.append(Swept(*totals, ranking.above(values).tolist()))
    return Computed({key: results})
