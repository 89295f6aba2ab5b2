"""Saving a segmentation's mask, score map and error overlay."""

import io
from collections.abc import Collection
from pathlib import Path
from urllib.parse import quote

import cv2
import numpy as np

from benchmark.storage.files import write_file
from benchmark.storage.overlays import error_overlay, landmark_overlay
from databases.sample import Sample
from methods.arrays import Floats, Image, Mask, Score
from methods.pipeline import Segmentation


def save_pictures(
    result: Segmentation, sample: Sample, folder: Path, kinds: Collection[str]
) -> None:
    name = _relative_path(sample.id)
    if "masks" in kinds:
        write_file(folder / "masks" / f"{name}.png", png_bytes(result.mask))
    if "scores" in kinds:
        write_file(folder / "scores" / f"{name}.npy", npy_bytes(result.score))
    if "overlays" in kinds:
        overlay = error_overlay(sample.image, result.mask, sample.reference, sample.fov)
        write_file(folder / "overlays" / f"{name}.png", png_bytes(overlay))


def save_landmarks(points: Floats, sample: Sample, folder: Path) -> None:
    path = folder / "landmarks" / f"{_relative_path(sample.id)}.png"
    write_file(path, png_bytes(landmark_overlay(sample.image, points)))


def _relative_path(image_id: str) -> str:
    """Return an id as a path. It keeps its subfolders, unless they lead out of the folder."""
    leaves = any(part in ("", ".", "..") or ":" in part for part in image_id.split("/"))
    return quote(image_id, safe="") if leaves or "\\" in image_id else image_id


def png_bytes(picture: Image | Mask) -> bytes:
    """Encode an RGB image, or a mask as 0 and 255."""
    given = np.asarray(picture, np.uint8)
    pixels = given * np.uint8(255) if given.ndim == 2 else cv2.cvtColor(given, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".png", pixels)[1].tobytes()


def jpeg_bytes(picture: Image) -> bytes:
    """Encode a large RGB image that is only for viewing. PNG would be most of the work."""
    sharp_colours = cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444
    pixels = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR)
    return cv2.imencode(".jpg", pixels, sharp_colours)[1].tobytes()


def npy_bytes(score: Score) -> bytes:
    content = io.BytesIO()
    np.save(content, score)
    return content.getvalue()
