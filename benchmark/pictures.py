"""Saving a segmentation's mask, score map and error overlay."""

import io
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmark.files import write_file
from benchmark.reporting.overlay import error_overlay, landmark_overlay
from databases.sample import Sample
from methods.arrays import Floats
from methods.pipeline import Segmentation


def save_pictures(
    result: Segmentation, sample: Sample, folder: Path, kinds: Collection[str]
) -> None:
    name = _relative_path(sample.id)
    if "masks" in kinds:
        _write_png(folder / "masks" / f"{name}.png", result.mask.astype(np.uint8) * np.uint8(255))
    if "scores" in kinds:
        content = io.BytesIO()
        np.save(content, result.score)
        write_file(folder / "scores" / f"{name}.npy", content.getvalue())
    if "overlays" in kinds:
        overlay = error_overlay(sample.image, result.mask, sample.reference, sample.fov)
        _write_png(folder / "overlays" / f"{name}.png", overlay[..., ::-1])


def save_landmarks(points: Floats, sample: Sample, folder: Path) -> None:
    path = folder / "landmarks" / f"{_relative_path(sample.id)}.png"
    _write_png(path, landmark_overlay(sample.image, points)[..., ::-1])


def _relative_path(image_id: str) -> str:
    """An id keeps its subfolders, unless they would lead out of the output folder."""
    leaves = any(part in ("", ".", "..") or ":" in part for part in image_id.split("/"))
    return quote(image_id, safe="") if leaves or "\\" in image_id else image_id


def _write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    write_file(path, cv2.imencode(".png", pixels)[1].tobytes())
