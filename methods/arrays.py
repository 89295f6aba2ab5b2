"""The arrays that methods take and give."""

import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, Protocol

import cv2
import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]  # H x W x 3, RGB
type Grey = NDArray[np.uint8]  # H x W
type Mask = NDArray[np.bool_]  # H x W
type Floats = NDArray[np.float32]
type Doubles = NDArray[np.float64]
type Shorts = NDArray[np.uint16]
type Integers = NDArray[np.int64]
type Score = Floats  # H x W, higher is more vessel

SHARED_BYTES = 1_200_000_000  # that a job may keep for other settings on the same image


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


def row_spans(region: Mask) -> Integers:
    """Return each row's first column in the region and the one after its last; 0, 0 for none."""
    mirrored = cv2.flip(region.view(np.uint8), 1).view(np.bool_)  # argmax stops at the first True
    spans = np.column_stack([region.argmax(axis=1), region.shape[1] - mirrored.argmax(axis=1)])
    return np.asarray(spans * region.any(axis=1)[:, None], np.int64)


class Sized(Protocol):
    @property
    def nbytes(self) -> int: ...


@dataclass
class Plane:
    """A preprocessed picture, and what has been computed from it so far."""

    values: Floats  # grey levels from 0 to 255; vessels are dark
    fov: Mask  # where the method works
    blank: bool = False  # the photograph shows nothing inside its FOV
    original: tuple[int, int] | None = None  # the photograph's shape, if the plane was shrunk
    memory: int = 0  # bytes that `reuse` may keep; a single run needs none
    row_step: int = 1  # a search's estimate asks for the score of every n-th row alone
    spared: float = 0  # seconds that `reuse` has saved so far
    _kept: OrderedDict[Hashable, tuple[Any, float]] = field(
        default_factory=OrderedDict, init=False, repr=False
    )

    @property
    def shrinkage(self) -> float:
        return max(self.fov.shape) / max(self.original) if self.original else 1

    def enlarged(self, score: Score) -> Score:
        """Resize a score map to the size of the photograph."""
        return np.asarray(cv2.resize(score, self.original[::-1])) if self.original else score

    def reuse[Result: Sized, *Arguments](
        self, compute: Callable[[Plane, *Arguments], Result], *arguments: *Arguments
    ) -> Result:
        """Return `compute(self, *arguments)`, cached for other settings. Do not alter it."""
        key = (compute, arguments)
        if key in self._kept:
            self._kept.move_to_end(key)
            self.spared += self._kept[key][1]
        else:
            started = time.perf_counter() + self.spared
            computed = compute(self, *arguments)
            self._kept[key] = computed, time.perf_counter() + self.spared - started
        result: Result = self._kept[key][0]
        self.keep_at_most(self.memory)
        return result

    def keep_at_most(self, memory: int) -> None:
        """Forget the results that were used longest ago, until the others fit so many bytes."""
        size = sum(kept.nbytes for kept, _ in self._kept.values())
        while self._kept and size > memory:
            size -= self._kept.popitem(last=False)[1][0].nbytes
