"""Candidates' mean scores on a set of images. Whatever is computed is kept for later searches."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from benchmark.base.digests import value_digest
from benchmark.execution.context import Context
from benchmark.fitting.search.sweeping import (
    FIT_SHARE,
    ImageJob,
    PixelJob,
    Swept,
    sweep_image,
    sweep_pixels,
    swept_scores,
)
from benchmark.fitting.training import Training
from benchmark.scoring.counts import Scores
from benchmark.settings.setting import fixed
from databases.sample import Entry
from methods.arrays import Floats, Mask
from methods.contract import Method
from methods.parameters import Step
from methods.supervised import PixelClassifier, Supervised


@dataclass
class Evaluator:
    """For each candidate, the scores at each of `values` of its swept parameter."""

    database: str
    source: str  # the images in words
    entries: Sequence[Entry]  # those that are scored
    training: Sequence[Entry]  # those that a supervised candidate is fitted on
    values: Sequence[Any]
    context: Context
    # Parameters under which one draw of pixels holds the features of every candidate.
    all_features: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, candidates: Sequence[Method], label: str) -> list[list[Scores]]:
        sweep = self._on_pixels if isinstance(candidates[0], PixelClassifier) else self._on_images
        return [swept_scores(images) for images in sweep(candidates, label)]

    def _key(self, method: Method, *more: object) -> str:
        parameters = method.values() | {method.swept: self.values}
        run = self.context.run_id(type(method))
        return value_digest(method.name + run, method.version, parameters, *more)

    def _on_images(self, candidates: Sequence[Method], label: str) -> list[list[Swept]]:
        """Image by image, not candidate by candidate. Results serve every fold and objective."""
        cache, images = self.context.cache, self.context.fingerprints(self.entries)
        models = [
            Training(fixed(one), self.training, self.source, self.context).model()
            if isinstance(one, Supervised)
            else None
            for one in candidates
        ]
        keys = [
            self._key(one, model and model.digest)
            for one, model in zip(candidates, models, strict=True)
        ]
        pairs = [
            (one, model.arrays if model else {})
            for one, model in zip(candidates, models, strict=True)
        ]
        jobs, new_keys = [], []
        for entry, image in zip(self.entries, images, strict=True):
            known = cache.keys(self.database, entry.id)
            new = {
                key + image.data: pair
                for key, pair in zip(keys, pairs, strict=True)
                if key + image.data not in known
            }
            if new:
                jobs.append(ImageJob(entry, image.data, list(new.values()), self.values))
                new_keys.append(list(new))
        for position, results in self.context.map(label, sweep_image, jobs):
            fresh = dict(zip(new_keys[position], results, strict=True))
            cache.put(self.database, jobs[position].entry.id, fresh)
        return [
            [
                Swept(*cache.get(self.database, entry.id, key + image.data))
                for entry, image in zip(self.entries, images, strict=True)
            ]
            for key in keys
        ]

    def _on_pixels(self, candidates: Sequence[Any], label: str) -> list[list[Swept]]:
        """Candidate by candidate, on one seeded draw of pixels from the images."""
        cache, seed = self.context.cache, self.context.options.seed
        images = value_digest([one.data for one in self.context.fingerprints(self.entries)], seed)
        keys = [self._key(one, FIT_SHARE) for one in candidates]
        known = cache.keys(self.database, images)
        new = [(key, one) for key, one in zip(keys, candidates, strict=True) if key not in known]
        with self._training(candidates[0]).explaining_failure():
            jobs = [PixelJob(one, self._pixels_for(one), self.values, seed) for _, one in new]
            for position, results in self.context.map(label, sweep_pixels, jobs):
                cache.put(self.database, images, {new[position][0]: results})
        return [[Swept(*one) for one in cache.get(self.database, images, key)] for key in keys]

    def _pixels_for(self, method: PixelClassifier) -> list[tuple[Floats, Mask]]:
        widest = type(method)(**replace(method, **self.all_features).values(Step.FIT))
        draws, key = self.context.draws, (widest, *self.entries)
        if key not in draws:
            draws[key] = widest.draw(self._training(widest))
        rows = [widest.feature_names().index(name) for name in method.feature_names()]
        return [(features[rows], is_vessel) for features, is_vessel in draws[key]]

    def _training(self, method: Method) -> Training:
        return Training(fixed(method), self.entries, self.source, self.context)
