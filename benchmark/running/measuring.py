"""Scores one image under every method of a run, in a worker. Only counts are returned."""

import time
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from benchmark.base.digests import array_digest, value_digest
from benchmark.base.options import LANDMARKS, Options
from benchmark.execution.caching import Computed
from benchmark.execution.context import sample_digests
from benchmark.scoring.counts import count
from benchmark.scoring.extras import THIN
from benchmark.scoring.ranking import Ranking
from benchmark.scoring.registry import extra_scores, extra_versions
from benchmark.settings.setting import Setting, fov_width, usual_growth
from benchmark.storage.models import TrainedModel
from benchmark.storage.pictures import save_landmarks, save_pictures
from databases.label_checks import label_doubt
from databases.sample import Entry, Sample
from methods.arrays import SHARED_BYTES, Mask, Plane
from methods.pipeline import segment_plane
from methods.supervised import HasLandmarks


class Attempt(NamedTuple):
    """A trial's segmentation of one image."""

    mask: Mask
    score: NDArray[Any] | None = None
    details: Mapping[str, Any] = {}  # for the record


class Trial(Protocol):
    """Segments the test images of one fold: a method, prediction files or the second observer."""

    def identity(self, sample: Sample, width: int) -> Sequence[object]:
        """Return all that the result depends on, apart from the sample."""

    def attempt(self, sample: Sample, region: Mask) -> Attempt: ...


@dataclass(frozen=True)
class MethodTrial:
    setting: Setting
    model: TrainedModel | None
    save: tuple[str, ...]
    pictures: Path  # where to save them
    with_extras: bool = True

    def identity(self, sample: Sample, width: int) -> Sequence[object]:
        method = self.setting.for_width(width)
        model = self.model and self.model.digest
        return method.name, method.version, method.values(), model

    def preparation(self, width: int) -> str:
        """Return a text that is equal for trials that start from the same plane."""
        method = self.setting.for_width(width)
        return f"{id(type(method))} {method.preparation()}"

    def attempt(self, sample: Sample, region: Mask) -> Attempt:
        return next(_on_one_plane([self], sample))

    def attempt_on(self, plane: Plane, preparing: float, sample: Sample) -> Attempt:
        """Segment a prepared plane. The seconds include the work that other trials have done."""
        method = self.setting.for_width(fov_width(sample.fov))
        arrays = self.model.arrays if self.model else {}
        started = time.perf_counter() + plane.spared
        result = segment_plane(method, plane, sample.fov, arrays)
        seconds = preparing + time.perf_counter() + plane.spared - started
        save_pictures(result, sample, self.pictures, self.save)
        if LANDMARKS in self.save and isinstance(method, HasLandmarks):
            points = method.landmarks(plane, arrays)
            save_landmarks(points, sample, self.pictures)
        details = {
            "parameters": method.values(),
            "model": self.model and self.model.digest,
            "blank": result.blank,
            "seconds": round(seconds, 5),
        }
        return Attempt(result.mask, result.score, details)


class SecondObserver:
    def identity(self, sample: Sample, width: int) -> Sequence[object]:
        return [array_digest(self.attempt(sample, sample.fov).mask)]

    def attempt(self, sample: Sample, region: Mask) -> Attempt:
        assert sample.second is not None
        return Attempt(sample.second)


@dataclass(frozen=True)
class Measured:
    pixels: str  # digest of the image
    data: str  # digest of the image, its FOV and its reference
    keys: Sequence[str]  # one for each trial
    doubt: str  # about the reference label
    computed: bool  # False if every value was cached


def extras_key(key: str) -> str:
    return f"{key} {extra_versions()}"


def measure(
    entry: Entry, trials: Sequence[tuple[Trial, str]], options: Options, known: frozenset[str]
) -> Computed:
    """Score an image under each trial, which comes with its run's id. The facts are `Measured`."""
    sample = entry.load()
    region = scored_region(sample, options.region)
    (pixels, data), width = sample_digests(sample), fov_width(sample.fov)
    keys = [
        value_digest(data, options.region, *trial.identity(sample, width)) + run
        for trial, run in trials
    ]
    missing: dict[str, Trial] = {}
    for key, (trial, _) in zip(keys, trials, strict=True):
        # Pictures are not cached, so saving them computes everything again.
        if options.save or (extras_key(key) if _wants_extras(trial, options) else key) not in known:
            missing.setdefault(key, trial)
    fresh, label_facts = {}, dict[Hashable, Any]()
    for key, (mask, score, details) in _attempts(missing, sample, region):
        ranking = None if score is None else Ranking(score, sample.reference, region)
        fresh[key] = {**details, "counts": count(mask, sample.reference, region)}
        if ranking:
            curve = ranking.curve().tolist()
            fresh[key] |= {"auc": ranking.auc(), "curve": curve, "binary": ranking.is_binary()}
        if _wants_extras(missing[key], options):
            thin = THIN * usual_growth(width)
            fresh[extras_key(key)] = extra_scores(
                mask, sample.reference, region, thin, ranking, label_facts
            )
    doubt = label_doubt(sample.image, sample.fov, sample.reference)
    values = dict.fromkeys([*keys, *map(extras_key, keys)]) | fresh
    return Computed(values, Measured(pixels, data, keys, doubt, bool(fresh)))


def _wants_extras(trial: Trial, options: Options) -> bool:
    return options.extras and (not isinstance(trial, MethodTrial) or trial.with_extras)


def _attempts(
    trials: Mapping[str, Trial], sample: Sample, region: Mask
) -> Iterator[tuple[str, Attempt]]:
    """Yield each trial's key and attempt. Settings with the same preprocessing share its result."""
    groups, width = defaultdict[str, dict[str, MethodTrial]](dict), fov_width(sample.fov)
    for key, trial in trials.items():
        if isinstance(trial, MethodTrial):
            groups[trial.preparation(width)][key] = trial
        else:
            yield key, trial.attempt(sample, region)
    for group in groups.values():
        yield from zip(group, _on_one_plane([*group.values()], sample), strict=True)


def _on_one_plane(trials: Sequence[MethodTrial], sample: Sample) -> Iterator[Attempt]:
    method = trials[0].setting.for_width(fov_width(sample.fov))
    started = time.perf_counter()
    plane = method.prepare(sample.image, sample.fov)
    preparing = time.perf_counter() - started
    if len(trials) > 1 and trials[0].model:  # models differ, and their features mostly do not
        plane.memory = SHARED_BYTES
    return (trial.attempt_on(plane, preparing, sample) for trial in trials)


def evidence(value: Mapping[str, Any]) -> object:
    """Return the part of a cached value that shows a change of the method; None if it is empty."""
    counts = list(value.get("counts", ()))
    return (counts, value.get("auc")) if any(counts[:2]) else None


def scored_region(sample: Sample, region: str) -> Mask:
    return sample.fov if region == "fov" else np.ones_like(sample.fov)
