"""`widths`: a picture's measures, its vessel segments as a table, and their edges as an overlay."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import ClassVar

import numpy as np

from benchmark.base.digests import file_digest, value_digest
from benchmark.batch.task import Cell, Outcome, backdrop, origin_of, quality_of
from benchmark.running.segmenter import Segmenter
from benchmark.settings.vessel_widths import (
    LENGTH_LIMIT,
    MEASURES_VERSION,
    VERSION,
    Measures,
    mean_and_median_width,
    measures_at_scale,
    require_length_limit,
    widths_at_scale,
)
from benchmark.storage.overlays import edge_overlay
from benchmark.storage.pictures import jpeg_bytes
from benchmark.storage.spreadsheet import csv_text
from databases.errors import DataError
from databases.images import read_label
from methods.arrays import Image, Mask
from methods.bankhead import Bankhead
from methods.widths.measuring import Segment

SEGMENT_COLUMNS = (
    *("segment", "length", "profiles", "mean_width", "median_width", "sd_width"),
    *("min_width", "max_width", "start_x", "start_y", "end_x", "end_y"),
)
PROFILE_COLUMNS = ("segment", "width", "x", "y", "left_x", "left_y", "right_x", "right_y")


@dataclass(frozen=True)
class WidthsTask:
    command: ClassVar[str] = "widths"
    table: ClassVar[str] = "widths.csv"
    suffixes: ClassVar[Mapping[str, str]] = {
        "segments": ".csv",
        "profiles": ".csv",
        "edges": ".jpg",
    }
    columns: ClassVar[Sequence[str]] = (
        *("segments", "mean_width", "median_width"),
        *(field.name for field in fields(Measures)),
        "quality",
    )

    # What locates the vessels: a method, each picture's mask, or None for Bankhead's own mask.
    locator: Segmenter | Mapping[str, Path] | None
    min_length: float = LENGTH_LIMIT
    profiles: bool = False

    def __post_init__(self) -> None:
        require_length_limit(self.min_length)

    @property
    def segmenter(self) -> Segmenter | None:
        return self.locator if isinstance(self.locator, Segmenter) else None

    @property
    def kinds(self) -> Sequence[str]:
        return [kind for kind in self.suffixes if self.profiles or kind != "profiles"]

    def identity(self, picture: str) -> str:
        setting = VERSION, MEASURES_VERSION, self.min_length
        if isinstance(self.locator, Mapping):
            mask = self.locator.get(picture)
            return value_digest(*setting, mask and file_digest(mask))
        return value_digest(*setting, self.locator and self.locator.identity)

    def origin(self, picture: str) -> Mapping[str, Cell]:
        if isinstance(self.locator, Mapping):
            mask = self.locator[picture]
            return {"method": "masks", "model": str(mask), "model_digest": file_digest(mask)}
        if self.locator:
            return origin_of(self.locator)
        return {"method": Bankhead.name, "method_version": str(Bankhead.version)}

    def __call__(self, picture: str, image: Image, fov: Mask) -> Outcome:
        row: dict[str, Cell] = {}
        vessels, doubts = None, []
        if isinstance(self.locator, Mapping):
            vessels = _read_vessels(self.locator[picture], fov)
        elif self.locator:
            result = self.locator(image, fov)
            vessels, row, doubts = result.mask, quality_of(result), [result.doubt]
        segments = widths_at_scale(image, fov, self.min_length, vessels)
        files = {
            "segments": _table(SEGMENT_COLUMNS, map(_summary, segments)),
            "edges": jpeg_bytes(edge_overlay(backdrop(picture, image, fov), segments)),
        }
        if self.profiles:
            files["profiles"] = _table(PROFILE_COLUMNS, map(_profiles, segments))
        mean, median = (round(width, 3) for width in mean_and_median_width(segments))
        measures = asdict(measures_at_scale(image, fov, self.min_length, vessels, segments))
        figures = {
            "segments": len(segments),
            "mean_width": mean,
            "median_width": median,
            **measures,
        }
        row |= {name: round(value, 4) for name, value in figures.items() if not math.isnan(value)}
        if not segments:
            doubts.append("no vessel is long enough to measure")
        return Outcome(row, files, doubts)


def _read_vessels(path: Path, fov: Mask) -> Mask:
    vessels = read_label(path)
    if vessels.shape != fov.shape:
        sizes = [f"{width} x {height}" for height, width in (vessels.shape, fov.shape)]
        raise DataError(f"{path} is {sizes[0]}, but its picture is {sizes[1]}. Resize the mask.")
    if 2 * np.count_nonzero(vessels & fov) > np.count_nonzero(fov):
        raise DataError(f"{path} marks most of the FOV. Give a mask of vessels, white on black.")
    return vessels


def _summary(segment: Segment) -> list[list[float]]:
    widths = segment.widths[~np.isnan(segment.widths)]
    spread = widths.mean(), np.median(widths), widths.std(ddof=1), widths.min(), widths.max()
    ends = segment.centres[[0, -1], ::-1].ravel()
    return [[segment.length, len(widths), *map(float, (*spread, *ends))]]


def _profiles(segment: Segment) -> list[list[float]]:
    xy = (points[:, ::-1] for points in (segment.centres, segment.left, segment.right))
    rows: list[list[float]] = np.c_[segment.widths, *xy][~np.isnan(segment.widths)].tolist()
    return rows


def _table(columns: Sequence[str], segments: Iterator[list[list[float]]]) -> bytes:
    rows = [
        dict(zip(columns, [number, *(round(cell, 3) for cell in cells)], strict=True))
        for number, lines in enumerate(segments, 1)
        for cells in lines
    ]
    return (csv_text(rows) or ",".join(columns) + "\n").encode()
