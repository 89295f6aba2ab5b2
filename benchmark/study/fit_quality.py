"""Fit the quality score that ships: python -m benchmark.study.fit_quality

Repeat it when the shipped network changes. It uses the images that the network was trained on.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.special import expit

from benchmark.running.segmenter import SHIPPED_QUALITY, make_segmenter
from benchmark.scoring.counts import count, scores
from benchmark.settings.setting import fov_width
from benchmark.storage.files import write_file
from benchmark.study.fit_models import PHANTOMS, SPLITS, reduced
from databases.catalog import default_data_dir, open_database
from databases.sample import Sample
from methods.arrays import Image
from methods.networks.degradation import degraded
from methods.networks.quality import Cues, QualityModel, cues_of

USABLE = 0.6  # F1


def versions(sample: Sample, rng: np.random.Generator) -> Iterator[Image]:
    """Yield the photograph, then copies that are spoilt more than any that a network trains on."""
    yield (image := sample.image)
    sigma = rng.uniform(0.002, 0.01) * fov_width(sample.fov)
    yield np.asarray(cv2.GaussianBlur(image, (0, 0), sigma), np.uint8)
    for _ in range(3):
        yield (image := degraded(image, sample.fov, rng))


def fit(cues: Sequence[Cues], f1: Sequence[float]) -> QualityModel:
    design = np.c_[cues, np.ones(len(cues))]
    curve = least_squares(lambda weights: expit(design @ weights) - f1, np.zeros(design.shape[1]))
    usable = np.array([cue.appearance for cue in cues])[np.greater(f1, USABLE)]
    fitted = curve.x, usable.mean(axis=0), np.linalg.inv(np.cov(usable.T))
    return QualityModel(*(values.round(4).tolist() for values in fitted))


def main() -> None:
    databases = [open_database(name, default_data_dir()) for name in SPLITS]
    entries = [*(entry for database in databases for entry in database.entries.values()), *PHANTOMS]
    segment, rng = make_segmenter(None, {}), np.random.default_rng(0)
    cues, f1 = [], []
    for sample in (reduced(entry.load()) for entry in entries):
        for image in versions(sample, rng):
            result = segment(image, sample.fov)
            cues.append(cues_of(image, result))
            f1.append(scores(count(result.mask, sample.reference, sample.fov), None).f1 / 100)
    write_file(SHIPPED_QUALITY, json.dumps(asdict(fit(cues, f1))).encode() + b"\n")


if __name__ == "__main__":
    main()
