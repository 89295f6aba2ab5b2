"""Compute candidates' mean scores on a set of images, through the cache."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from benchmark.base.digests import value_digest
from benchmark.execution.caching import Job, cached_map
from benchmark.execution.context import Context
from benchmark.fitting.search.sweeping import (
    FIT_SHARE,
    Shelf,
    Swept,
    sweep_image,
    sweep_pixels,
    swept_scores,
)
from benchmark.fitting.training import Training
from benchmark.scoring.counts import Scores
from benchmark.settings.setting import fixed
from databases.sample import Entry
from methods.arrays import SHARED_BYTES, Floats, Mask
from methods.contract import Method
from methods.parameters import Step
from methods.supervised import PixelClassifier, Supervised


@dataclass
class Evaluator:
    """Returns, for each candidate, the scores at each of the `values` of its swept parameter."""

    database: str
    source: str  # the images in words
    entries: Sequence[Entry]  # those that are scored
    training: Sequence[Entry]  # those that a supervised candidate is fitted on
    values: Sequence[Any]
    context: Context
    # Parameters under which one draw of pixels holds the features of every candidate.
    all_features: Mapping[str, Any] = field(default_factory=dict)
    row_step: int = 1  # above 1, scores are estimates from every n-th row of pixels
    shelf: Shelf = field(default_factory=Shelf)  # a copy with another row step shares it

    def __post_init__(self) -> None:
        self.shelf.bytes_each = SHARED_BYTES // max(len(self.entries), 1)

    def __call__(self, candidates: Sequence[Method], label: str) -> list[list[Scores]]:
        sweep = self._on_pixels if isinstance(candidates[0], PixelClassifier) else self._on_images
        return [swept_scores(images) for images in sweep(candidates, label)]

    def _key(self, method: Method, *more: object) -> str:
        parameters = method.values() | {method.swept: self.values}
        more += (self.row_step,) if self.row_step > 1 else ()
        run = self.context.run_id(type(method), self.database)
        return value_digest(method.name, method.version, parameters, *more) + run

    def _on_images(self, candidates: Sequence[Method], label: str) -> list[list[Swept]]:
        """Work image by image. The results serve every fold and objective."""
        keys, fitted = [], {}
        for method in candidates:
            training = Training(fixed(method), self.training, self.source, self.context)
            model = training.model() if isinstance(method, Supervised) else None
            keys.append(self._key(method, model and model.digest))
            fitted[keys[-1]] = method, model.arrays if model else {}
        images, jobs = self.context.fingerprints(self.entries), []
        for entry, image in zip(self.entries, images, strict=True):
            keyed = {key + image.data: pair for key, pair in fitted.items()}
            work = partial(
                sweep_image, entry, image.data, keyed, self.values, self.row_step, self.shelf
            )
            jobs.append(Job(entry.id, work, list(keyed)))
        results = cached_map(self.context, label, self.database, jobs, _evidence)
        pairs = list(zip(results, images, strict=True))
        return [[Swept(*found.values[key + image.data]) for found, image in pairs] for key in keys]

    def _on_pixels(self, candidates: Sequence[Any], label: str) -> list[list[Swept]]:
        """Work candidate by candidate, on one seeded draw of pixels from the images."""
        context, seed = self.context, self.context.options.seed
        draw = value_digest([image.data for image in context.fingerprints(self.entries)], seed)
        known, jobs = context.cache.keys(self.database, draw), []
        with self._training(candidates[0]).explaining_failure():
            for method in candidates:
                key = self._key(method, FIT_SHARE)
                drawn = [] if key in known else self._pixels_for(method)  # drawing is slow
                work = partial(sweep_pixels, key, method, drawn, self.values, seed)
                jobs.append(Job(draw, work, [key]))
            results = cached_map(context, label, self.database, jobs)
        lines = (line for result in results for line in result.values.values())
        return [[Swept(*image) for image in line] for line in lines]

    def _pixels_for(self, method: PixelClassifier) -> list[tuple[Floats, Mask]]:
        widest = type(method)(**replace(method, **self.all_features).values(Step.FIT))
        draws, key = self.context.draws, (widest, *self.entries)
        if key not in draws:
            draws[key] = widest.draw(self._training(widest))
        rows = [widest.feature_names().index(name) for name in method.feature_names()]
        return [(features[rows], is_vessel) for features, is_vessel in draws[key]]

    def _training(self, method: Method) -> Training:
        return Training(fixed(method), self.entries, self.source, self.context)


def _evidence(swept: Sequence[Any]) -> object:
    """Return a cached sweep for comparison with a new one; None if it marks no pixel."""
    return list(swept) if any(map(any, Swept(*swept).positives)) else None
