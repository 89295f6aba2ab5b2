"""Reads and checks predictions, in the workers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from benchmark.base.errors import BenchmarkError
from benchmark.running.measuring import Attempt
from benchmark.running.outside.given import Prediction
from benchmark.scoring.counts import count, scores
from benchmark.scoring.maps import cut
from databases.sample import Sample
from methods.arrays import Mask, as_fractions, is_binary

_CLASSES = 8  # an 8-bit score map that stays below this would mark nothing


@dataclass(frozen=True)
class PredictionTrial:
    predictions: Mapping[str, Prediction]  # by id
    threshold: float | None
    crop: str | None = None  # without it, a prediction of another size is stretched

    def identity(self, sample: Sample, width: int) -> Sequence[object]:
        return "prediction", self.predictions[sample.id].digest(), self.threshold, self.crop

    def attempt(self, sample: Sample, region: Mask) -> Attempt:
        source, values = self.predictions[sample.id], self.values(sample)
        has_classes = values.dtype.kind == "u" and values.max() < _CLASSES and not is_binary(values)
        if has_classes and self.threshold is None:
            raise BenchmarkError(
                f"{source} holds the values {', '.join(map(str, np.unique(values)))}, which look "
                "like classes. Save all vessels as 1, or give --threshold if they are scores."
            )
        mask = cut(values, region, self.threshold, str(source))
        found = scores(count(mask, sample.reference, region), None)
        if found.sp < 40 and found.sn + found.sp < 80:  # most is marked, and far worse than chance
            raise BenchmarkError(f"{source} looks inverted. Vessels must be the higher values.")
        threshold = 0.5 if self.threshold is None else self.threshold
        parameters = {"threshold": threshold, **({"crop": self.crop} if self.crop else {})}
        return Attempt(mask, as_fractions(values), {"parameters": parameters})

    def values(self, sample: Sample) -> NDArray[Any]:
        """Read a prediction at the size of its image. A resized mask stays binary."""
        values, size = self.predictions[sample.id].read(), sample.fov.shape[::-1]
        if values.shape == sample.fov.shape:
            return values
        if self.crop:
            margins = np.subtract(values.shape, sample.fov.shape)
            top, left = margins // 2 if self.crop == "centre" else (0, 0)
            return np.ascontiguousarray(values[top : top + size[1], left : left + size[0]])
        if is_binary(values):
            return np.asarray(cv2.resize((values != 0).astype(np.float32), size) > 0.5)
        # These two keep their type, by which a threshold or a range is known to be mistaken.
        resizable = values if values.dtype in (np.uint8, np.uint16) else values.astype(np.float32)
        return np.asarray(cv2.resize(resizable, size))
