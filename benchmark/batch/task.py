"""Read one image and do a batch's task on it. This runs in the workers, and writes nothing."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

import cv2
import numpy as np

from benchmark._version import __version__
from benchmark.base.errors import is_out_of_memory
from benchmark.running.segmenter import Segmenter
from benchmark.settings.setting import fov_width
from databases.dicom import is_dicom
from databases.errors import DataError
from databases.fov import estimate_fov, shows_several_eyes
from databases.images import read_image
from methods.arrays import Image, Mask
from methods.pipeline import Segmentation

NEARLY_BLACK = 12  # mean green level in the FOV
type Cell = str | int | float | None  # with `int`, so that the ledger reads whole numbers as such
ORIGIN_COLUMNS = ("method", "method_version", "model", "model_digest", "version")


@dataclass(frozen=True)
class Outcome:
    row: Mapping[str, Cell]  # by column of the status table
    files: Mapping[str, bytes] = field(default_factory=dict)  # by kind
    doubts: Sequence[str] = ()  # why the image is worth a look


class Task(Protocol):
    command: ClassVar[str]
    table: ClassVar[str]  # the file of the status rows
    suffixes: ClassVar[Mapping[str, str]]  # of every kind of output
    columns: ClassVar[Sequence[str]]  # its own, in the status rows

    @property
    def segmenter(self) -> Segmenter | None:
        """The method that it runs, if any."""

    @property
    def kinds(self) -> Sequence[str]:
        """The kinds of output that are wanted. Each has a folder of its name."""

    def identity(self, picture: str) -> str:
        """Return a digest of all that an image's outputs depend on, apart from its own file."""

    def origin(self, picture: str) -> Mapping[str, Cell]:
        """Return the cells of an image's status row that say what made it."""

    def __call__(self, picture: str, image: Image, fov: Mask) -> Outcome: ...


def origin_of(segmenter: Segmenter) -> dict[str, Cell]:
    method, model = segmenter.setting.method, segmenter.model
    cells: dict[str, Cell] = {"method": method.name, "method_version": str(method.version)}
    return cells | ({"model": segmenter.source, "model_digest": model.digest} if model else {})


def quality_of(result: Segmentation) -> dict[str, Cell]:
    return {} if result.quality is None else {"quality": round(result.quality, 3)}


def backdrop(picture: str, image: Image, fov: Mask) -> Image:
    """Return what overlays are drawn on: of DICOM, whose margins may show a name, only the FOV."""
    if not is_dicom(Path(picture)):
        return image
    # Where no FOV was found, it may be a whole screen or page.
    return np.zeros_like(image) if fov.all() else image * fov[..., None]


def failure(reason: str) -> Outcome:
    return Outcome({"status": "failed", "reason": " ".join(reason.splitlines())})


def attempt(task: Task, picture: str) -> Outcome:
    started = time.perf_counter()
    try:
        image = read_image(Path(picture))
        fov = estimate_fov(image)
        found = task(picture, image, fov)
        doubts = "; ".join(filter(None, [*doubts_about(image, fov), *found.doubts]))
    except DataError as error:
        return failure(str(error))
    except Exception as error:  # whatever one picture provokes, the others go on
        if is_out_of_memory(error):
            return failure("Out of memory. Try fewer --jobs.")
        return failure(f"{type(error).__name__}: {error}")
    row: dict[str, Cell] = {
        "status": "flagged" if doubts else "done",
        "reason": doubts,
        "width": image.shape[1],
        "height": image.shape[0],
        "fov_width": fov_width(fov),
        "fov_pixels": int(np.count_nonzero(fov)),
        **found.row,
        "seconds": round(time.perf_counter() - started, 4),
        **task.origin(picture),
        "version": __version__,
    }
    return Outcome(row, found.files)


def reads_as_before(picture: str, row: Mapping[str, Cell]) -> bool:
    """Whether a row without a version still has the pixels and the FOV that it was made from.

    0.2.0 wrote such rows. It misread some TIFF and PPM files, page margins and stereo pairs.
    """
    if Path(picture).suffix.lower() not in (".jpg", ".jpeg", ".png", ".bmp", ".gif", ".webp"):
        return False
    try:
        image = read_image(Path(picture))
    except DataError:
        return False
    same_fov = row.get("fov_pixels") == np.count_nonzero(estimate_fov(image))
    return bool(same_fov) and not shows_several_eyes(image)


def doubts_about(image: Image, fov: Mask) -> list[str]:
    if not fov.any():
        return ["no FOV found: the picture is black"]
    doubts = ["no FOV found, so the whole frame was taken for it"] if fov.all() else []
    if cv2.mean(image, fov.view(np.uint8))[1] < NEARLY_BLACK:
        doubts.append("nearly black")
    if shows_several_eyes(image):
        doubts.append("more than one eye: save each in a file of its own")
    return doubts
