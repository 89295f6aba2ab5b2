"""The arrays that methods take and give."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]  # H x W x 3, RGB
type Grey = NDArray[np.uint8]  # H x W
type Mask = NDArray[np.bool_]  # H x W
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Score = Floats  # H x W, higher is more vessel


def as_fractions(values: NDArray[Any]) -> NDArray[np.floating[Any]]:
    """Convert scores to floats; uint8 and uint16 count as fractions of their range."""
    if values.dtype in (np.uint8, np.uint16):
        top = 1 if values.max() <= 1 else np.iinfo(values.dtype).max  # 0 and 1 are a mask
        return np.asarray(values / np.float32(top))
    return values.astype(np.result_type(values.dtype, np.float32), copy=False)


def is_binary(values: NDArray[Any]) -> bool:
    """Whether the values are a mask: 0 and one other value, which among floats is 1 or 255."""
    top = values.max()
    plausible = values.dtype.kind != "f" or top in (0, 1, 255)
    return bool(plausible and ((values == 0) | (values == top)).all())


@dataclass
class Plane:
    """A preprocessed picture, and what has been computed from it so far."""

    values: Floats  # grey levels from 0 to 255; vessels are dark
    fov: Mask  # where the method works
    blank: bool = False  # the photograph shows nothing inside its FOV
    original: tuple[int, int] | None = None  # the photograph's shape, if the plane was shrunk
    memory: int = 0  # bytes that `reuse` may keep; a single run needs none
    _kept: OrderedDict[Hashable, NDArray[Any]] = field(default_factory=OrderedDict, repr=False)

    @property
    def shrinkage(self) -> float:
        return max(self.fov.shape) / max(self.original) if self.original else 1

    def enlarged(self, score: Score) -> Score:
        """Resize a score map to the size of the photograph."""
        return np.asarray(cv2.resize(score, self.original[::-1])) if self.original else score

    def reuse[*Arguments](
        self, compute: Callable[[Plane, *Arguments], Floats], *arguments: *Arguments
    ) -> Floats:
        """Return `compute(self, *arguments)`, cached for a search's candidates. Do not alter it."""
        key = (compute, arguments)
        result = self._kept.pop(key) if key in self._kept else compute(self, *arguments)
        self._kept[key] = result
        while sum(kept.nbytes for kept in self._kept.values()) > self.memory:
            self._kept.popitem(last=False)
        return result
