"""`segment`: a picture's mask, and on request its score map, FOV and overlay."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import numpy as np

from benchmark.base.errors import require_known
from benchmark.base.options import expand
from benchmark.batch.task import Cell, Outcome, backdrop, origin_of, quality_of
from benchmark.running.segmenter import Segmenter
from benchmark.storage.overlays import vessel_overlay
from benchmark.storage.pictures import npy_bytes, png_bytes
from methods.arrays import Image, Mask
from methods.pipeline import Segmentation

# Percent of the FOV. The first observers of the five databases mark 4.5 to 16.8.
PLAUSIBLE = (3, 25)


@dataclass(frozen=True)
class SegmentTask:
    command: ClassVar[str] = "segment"
    table: ClassVar[str] = "status.csv"
    suffixes: ClassVar[Mapping[str, str]] = {
        "masks": ".png",
        "scores": ".npy",
        "fov": ".png",
        "overlays": ".png",
    }
    columns: ClassVar[Sequence[str]] = ("method", "vessel_percent", "quality")

    segmenter: Segmenter
    save: Sequence[str] = ()

    def __post_init__(self) -> None:
        for kind in self.kinds:
            require_known("kind of picture to save", kind, self.suffixes)

    @cached_property
    def kinds(self) -> Sequence[str]:
        return expand(["masks", *self.save], self.suffixes)

    def identity(self, picture: str) -> str:
        return self.segmenter.identity

    def origin(self, picture: str) -> Mapping[str, Cell]:
        return origin_of(self.segmenter)

    def __call__(self, picture: str, image: Image, fov: Mask) -> Outcome:
        result = self.segmenter(image, fov)
        encoders: dict[str, Callable[[], bytes]] = {
            "masks": lambda: png_bytes(result.mask),
            "scores": lambda: npy_bytes(result.score),
            "fov": lambda: png_bytes(fov),
            "overlays": lambda: png_bytes(
                vessel_overlay(backdrop(picture, image, fov), result.mask)
            ),
        }
        row = {"vessel_percent": round(_vessel_percent(result), 3), **quality_of(result)}
        return Outcome(row, {kind: encoders[kind]() for kind in self.kinds}, self.doubts(result))

    @staticmethod
    def doubts(result: Segmentation) -> list[str]:
        if result.blank:
            return ["blank, so nothing is marked"]
        if PLAUSIBLE[0] <= (percent := _vessel_percent(result)) <= PLAUSIBLE[1]:
            return [result.doubt]
        return [result.doubt, f"implausible vessel share of {percent:.1f} %"]


def _vessel_percent(result: Segmentation) -> float:
    return 100 * int(np.count_nonzero(result.mask)) / max(int(np.count_nonzero(result.fov)), 1)
