"""How far a network's landmarks spread, and whether they follow a known warp of the image."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

import cv2
import numpy as np

from benchmark.execution.context import Context
from benchmark.running.planning import Plan, fold_models
from benchmark.settings.setting import fov_width
from benchmark.storage.files import write_file
from benchmark.storage.formats import json_bytes
from benchmark.storage.overlays import landmark_overlay
from benchmark.storage.pictures import jpeg_bytes
from benchmark.storage.reading import reading
from benchmark.storage.records import Record
from databases.sample import Database, Sample
from methods.arrays import Floats
from methods.supervised import HasLandmarks

FIGURES, PICTURE = "landmarks.json", "landmarks.jpg"
PICTURED = "chase"  # its licence lets us show a photograph
WARP = 0.18  # entries of the affine matrix lie this near those of the identity, as in training
_SIDE = 512


@dataclass(frozen=True)
class LandmarkFigures:
    """Means over the test images, in percent of the side of the network's input."""

    spread: float  # root mean square distance from their centre
    # The distance between a landmark and that of the warped image, taken back.
    median_error: float
    mean_error: float
    unmoved: float  # the median error that they would have if they ignored the warp


def landmark_figures(before: Floats, after: Floats, matrix: Floats) -> LandmarkFigures:
    """Return the figures of one image, from N x 2 landmarks in a picture that spans ±1."""
    errors, unmoved = (
        np.linalg.norm(before - points @ matrix.T, axis=1) for points in (after, before)
    )
    spread = np.sqrt(before.var(axis=0).sum())
    lengths = spread, np.median(errors), errors.mean(), np.median(unmoved)
    return LandmarkFigures(*(50 * float(length) for length in lengths))


def stored_figures(out: Path) -> dict[str, LandmarkFigures]:
    """Return the figures by the identity of their record."""
    if not (out / FIGURES).exists():
        return {}
    with reading(out / FIGURES, "file of landmarks", "Delete it, and repeat the study."):
        content = json.loads((out / FIGURES).read_bytes())
        return {identity: LandmarkFigures(**figures) for identity, figures in content.items()}


def study_landmarks(
    plan: Plan, record: Record, database: Database, context: Context, out: Path
) -> None:
    """Measure the landmarks of a record's models on its test images, each under its own warp."""
    rng, measured = np.random.default_rng(0), list[LandmarkFigures]()
    is_pictured = database.name == PICTURED and database.builtin and record.contender.seed == 0
    is_pictured &= not plan.settings[0].changes.keys() - {"steps"}
    models = fold_models(plan, database, context)
    for fold, setting, model in zip(database.folds, plan.settings, models, strict=True):
        for sample in (entry.load() for entry in fold.test):
            method = setting.for_width(fov_width(sample.fov))
            assert model
            assert isinstance(method, HasLandmarks)
            matrix = (np.eye(2) + rng.uniform(-WARP, WARP, (2, 2))).astype(np.float32)
            plane = method.prepare(sample.image, sample.fov)
            before, after = method.landmarks_under_warp(plane, model.arrays, matrix)
            if is_pictured and not measured:
                write_file(out / PICTURE, _picture(sample, before, after, matrix))
            measured.append(landmark_figures(before, after, matrix))
    means = np.mean([[*asdict(figures).values()] for figures in measured], axis=0).round(3)
    figures = stored_figures(out) | {record.identity: LandmarkFigures(*means.tolist())}
    write_file(out / FIGURES, json_bytes({key: asdict(figures[key]) for key in sorted(figures)}))


def _picture(sample: Sample, before: Floats, after: Floats, matrix: Floats) -> bytes:
    """Draw the photograph and its warped copy side by side, each with its own landmarks."""
    left, top, width, height = cv2.boundingRect(sample.fov.view(np.uint8))
    box = sample.image[top : top + height, left : left + width]
    photograph = cv2.resize(box, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    centre = np.full(2, (_SIDE - 1) / 2)
    affine = np.column_stack([matrix, centre - matrix @ centre])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    warped = cv2.warpAffine(photograph, affine, (_SIDE, _SIDE), flags=flags)
    panels = [
        landmark_overlay(np.asarray(image, np.uint8), centre + points * _SIDE / 2)
        for image, points in ((photograph, before), (warped, after))
    ]
    return jpeg_bytes(np.hstack(panels))
