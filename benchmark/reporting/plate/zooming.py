"""Which square of an image the inset enlarges."""

from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

import cv2
import numpy as np

from benchmark.base.errors import BenchmarkError
from databases.sample import Sample
from methods.arrays import Mask

INSET = 0.44  # its side, as a share of the panel's shorter side
_USUAL_FACTOR = 3


class Square(NamedTuple):
    left: int
    top: int
    side: int


class Zoom(NamedTuple):
    factor: float = _USUAL_FACTOR
    centre: tuple[int, int] | None = None
    side: int | None = None

    def square(self, sample: Sample, errors: Sequence[Mask], shown_side: int) -> Square:
        """Return the square, moved to lie inside the image. By default it has the most errors."""
        height, width = sample.fov.shape
        side = self.side or max(round(INSET * shown_side / self.factor), 2)
        if self.centre:
            x, y = self.centre
            if x >= width or y >= height or side > min(width, height):
                raise BenchmarkError(
                    f"--zoom lies outside image {sample.id}, which is {width} x {height} pixels."
                )
        else:
            votes = np.sum(errors, axis=0, dtype=np.float32)
            sums = cv2.boxFilter(votes, -1, (side, side), borderType=cv2.BORDER_CONSTANT)
            x, y = cv2.minMaxLoc(sums)[3] if votes.any() else (width // 2, height // 2)
        left, top = np.clip([x - side // 2, y - side // 2], 0, [width - side, height - side])
        return Square(int(left), int(top), side)


def read_zoom(given: object) -> Zoom | None:
    """Return what --zoom asks for; None for no inset."""
    text = ",".join(map(str, given)) if isinstance(given, tuple | list) else str(given)
    if text.lower() in ("none", "false", "0"):
        return None
    if given is True:
        return Zoom()
    with suppress(ValueError):
        match text.split(","):
            case [factor] if 1 < float(factor) <= 50:
                return Zoom(float(factor))
            case [x, y] if min(int(x), int(y)) >= 0:
                return Zoom(centre=(int(x), int(y)))
            case [x, y, side] if min(int(x), int(y), int(side) - 2) >= 0:
                return Zoom(centre=(int(x), int(y)), side=int(side))
    raise BenchmarkError(
        f"--zoom {text} is not valid: give a factor above 1 and up to 50, X,Y or X,Y,SIDE in "
        "whole pixels, or none."
    )
