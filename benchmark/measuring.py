"""A worker's share of a run: one image, every contender. Only counts travel back."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.context import fingerprint
from benchmark.digests import array_digest, value_digest
from benchmark.models import TrainedModel
from benchmark.options import LANDMARKS
from benchmark.pictures import save_landmarks, save_pictures
from benchmark.scoring.counts import count
from benchmark.scoring.ranking import Ranking
from benchmark.settings import Setting
from databases.sample import Entry, Sample
from methods.arrays import Mask
from methods.contract import Method
from methods.pipeline import segment
from methods.supervised import HasLandmarks


@dataclass(frozen=True)
class Trial:
    """One method, ready for the test images of one fold."""

    setting: Setting
    model: TrainedModel | None
    pictures: Path  # where to save them


@dataclass(frozen=True)
class Job:
    entry: Entry
    trials: tuple[Trial, ...]
    second_observer: bool
    region: str
    save: tuple[str, ...]
    known: frozenset[str]  # keys whose values need not be computed


@dataclass(frozen=True)
class Measured:
    pixels: str  # digest of the image
    data: str  # digest of the image, its FOV and its reference
    keys: Sequence[str]  # one for each trial, then the second observer's
    fresh: Mapping[str, Any]  # the values that were computed, by key


def measure(job: Job) -> Measured:
    sample = job.entry.load()
    region = scored_region(sample, job.region)
    pixels, data, width = fingerprint(sample)
    keys, fresh = [], {}
    for trial in job.trials:
        method = trial.setting.for_width(width)
        model = trial.model and trial.model.digest
        key = value_digest(data, job.region, method.name, method.version, method.values(), model)
        keys.append(key)
        if job.save or not (key in job.known or key in fresh):
            fresh[key] = _try_method(method, trial, sample, region, job.save)
    if job.second_observer and sample.second is not None:
        key = value_digest(data, job.region, array_digest(sample.second))
        keys.append(key)
        if key not in job.known:
            fresh[key] = {"counts": count(sample.second, sample.reference, region)}
    return Measured(pixels, data, keys, fresh)


def scored_region(sample: Sample, region: str) -> Mask:
    return sample.fov if region == "fov" else np.ones_like(sample.fov)


def _try_method(
    method: Method, trial: Trial, sample: Sample, region: Mask, save: tuple[str, ...]
) -> dict[str, Any]:
    started = time.perf_counter()
    result = segment(method, sample.image, sample.fov, trial.model.arrays if trial.model else {})
    seconds = time.perf_counter() - started
    save_pictures(result, sample, trial.pictures, save)
    if LANDMARKS in save and isinstance(method, HasLandmarks) and trial.model:
        points = method.landmarks(method.prepare(sample.image, sample.fov), trial.model.arrays)
        save_landmarks(points, sample, trial.pictures)
    ranking = Ranking(result.score, sample.reference, region)
    return {
        "parameters": method.values(),
        "model": trial.model and trial.model.digest,
        "counts": count(result.mask, sample.reference, region),
        "blank": result.blank,
        "auc": ranking.auc(),
        "curve": ranking.curve().tolist(),
        "seconds": round(seconds, 5),
    }
