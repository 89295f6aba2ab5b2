"""What a batch does with each picture. This part runs in the workers, and writes nothing."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import ClassVar, Protocol

import cv2
import numpy as np

from benchmark.errors import is_out_of_memory
from benchmark.settings import fov_width
from databases.errors import DataError
from databases.fov import estimate_fov
from databases.images import read_image
from methods.arrays import Image, Mask

NEARLY_BLACK = 12  # mean green level in the FOV
type Cell = str | float | None


@dataclass(frozen=True)
class Findings:
    files: Mapping[str, bytes]  # by kind
    figures: Mapping[str, Cell]  # by column
    doubts: Sequence[str]  # why the picture is worth a look


class Task(Protocol):
    command: ClassVar[str]
    table: ClassVar[str]  # the file of the status rows
    suffixes: ClassVar[Mapping[str, str]]  # of every kind of output
    columns: ClassVar[Sequence[str]]  # its own, in the status rows

    @property
    def kinds(self) -> Sequence[str]:
        """The outputs that are wanted. Each has a folder of its name."""

    @property
    def identity(self) -> str:
        """A digest of all that the outputs depend on, apart from the picture."""

    def __call__(self, image: Image, fov: Mask) -> Findings: ...


@dataclass(frozen=True)
class Outcome:
    row: Mapping[str, Cell]
    files: Mapping[str, bytes] = field(default_factory=dict)


def failure(reason: str) -> Outcome:
    return Outcome({"status": "failed", "reason": " ".join(reason.splitlines())})


def attempt(task: Task, picture: str) -> Outcome:
    started = time.perf_counter()
    try:
        image = read_image(Path(picture))
        fov = estimate_fov(image)
        found = task(image, fov)
    except DataError as error:
        return failure(str(error))
    except Exception as error:  # whatever one picture provokes, the others go on
        if is_out_of_memory(error):
            return failure("Out of memory. Try fewer --jobs.")
        return failure(f"{type(error).__name__}: {error}")
    doubts = [*_doubts(image, fov), *found.doubts]
    row: dict[str, Cell] = {
        "status": "flagged" if doubts else "done",
        "reason": "; ".join(doubts),
        "width": image.shape[1],
        "height": image.shape[0],
        "fov_width": fov_width(fov),
        "fov_pixels": int(np.count_nonzero(fov)),
        **found.figures,
        "seconds": round(time.perf_counter() - started, 4),
    }
    return Outcome(row, found.files)


def _doubts(image: Image, fov: Mask) -> list[str]:
    if not fov.any():
        return ["no FOV found: the picture is black"]
    doubts = ["no FOV found, so the whole frame was taken for it"] if fov.all() else []
    if cv2.mean(image, fov.view(np.uint8))[1] < NEARLY_BLACK:
        doubts.append("nearly black")
    return doubts
