"""Vessel widths at a picture's own scale, and the measures of a whole picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from benchmark.base.errors import BenchmarkError
from benchmark.settings.setting import fov_width, published
from methods.arrays import Image, Mask
from methods.bankhead import Bankhead
from methods.contract import green
from methods.widths.measuring import Segment, authors_vessels, vessel_widths, working_mask
from methods.widths.shape import fractal_dimension, tortuosity

VERSION = 1  # raise it when widths change, so that stored ones are measured again
LENGTH_LIMIT = 4.0  # percent of the FOV width
MEASURES_VERSION = 2
# Smoothing and the shortest spur are set in pixels, so the measures would drift with resolution.
WIDEST_MEASURED = 1600  # px of FOV


@dataclass(frozen=True)
class Measures:
    """Measures of one image's vessels, arteries and veins together. NaN where there are none."""

    mean_width_percent: float  # of the FOV width
    median_width_percent: float
    vessel_density: float  # percent of the FOV
    tortuosity: float  # arc over chord; 1 is straight
    fractal_dimension: float  # by box counting


def widths_at_scale(
    image: Image, fov: Mask, min_length: float = LENGTH_LIMIT, vessels: Mask | None = None
) -> list[Segment]:
    width = fov_width(fov)
    return vessel_widths(image, fov, _levels(width), min_length / 100 * width, vessels)


def measures_at_scale(
    image: Image,
    fov: Mask,
    min_length: float,
    vessels: Mask | None,
    segments: list[Segment] | None = None,
) -> Measures:
    """Measure the whole image. `segments` are those of `widths_at_scale`, if they are at hand."""
    # Area and boxes need no smoothing, and shrinking would drop the thinnest vessels from them.
    whole = None if vessels is None else (vessels, fov)
    if (ratio := WIDEST_MEASURED / max(fov_width(fov), 1)) < 1:
        image, fov, segments = shrunk(image, ratio), shrunk_mask(fov, ratio), None
        vessels = None if vessels is None else shrunk_mask(vessels, ratio)
    width = fov_width(fov)
    if vessels is None:
        vessels = authors_vessels(green(image), working_mask(fov), _levels(width))
    if segments is None:
        segments = widths_at_scale(image, fov, min_length, vessels)
    mean, median = (100 * pixels / max(width, 1) for pixels in mean_and_median_width(segments))
    winding = tortuosity(vessels & fov, min_length / 100 * width)
    vessels, fov = whole or (vessels, fov)
    vessels = vessels & fov
    density = 100 * int(np.count_nonzero(vessels)) / max(int(np.count_nonzero(fov)), 1)
    return Measures(mean, median, density, winding, fractal_dimension(vessels))


def mean_and_median_width(segments: list[Segment]) -> tuple[float, float]:
    if not segments:
        return math.nan, math.nan
    widths = np.concatenate([segment.widths for segment in segments])
    return float(np.nanmean(widths)), float(np.nanmedian(widths))


def _levels(width: int) -> tuple[int, ...]:
    setting = published(Bankhead, None, {}).for_width(width)
    assert isinstance(setting, Bankhead)
    return setting.levels


def shrunk(pixels: Image, ratio: float) -> Image:
    return np.asarray(cv2.resize(pixels, None, fx=ratio, fy=ratio, interpolation=cv2.INTER_AREA))


def shrunk_mask(mask: Mask, ratio: float) -> Mask:
    return shrunk(mask * np.uint8(255), ratio) > 127


def require_length_limit(percent: float) -> None:
    if not 0 <= percent <= 100:
        raise BenchmarkError(
            f"--min-length {percent} is not valid: give a percentage of the FOV width, 0 to 100."
        )
