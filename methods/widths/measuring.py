"""Bankhead's width measurement: centre lines from a segmentation, edges from the picture."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from methods.arrays import Doubles, Grey, Image, Mask
from methods.bankhead import Bankhead
from methods.contract import green
from methods.preprocessing import interior, is_flat
from methods.widths.centre_lines import centre_line
from methods.widths.edges import find_edges
from methods.widths.profiles import sample_profiles
from methods.widths.skeleton import vessel_paths

# The authors segment more generously for measuring than for scoring.
MARKED_FRACTION = 0.2
SMALLEST_AREA = 0.0005  # of an object or a hole, as a share of the region


@dataclass(frozen=True, eq=False)
class Segment:
    """A stretch of vessel without forks. Its first and last centres have a width."""

    centres: Doubles  # N x 2, row and column, about a pixel apart
    left: Doubles  # N x 2 edge points; NaN where there is no width
    right: Doubles
    widths: Doubles  # N, px; NaN for gaps

    @property
    def length(self) -> float:
        """The length along the centre line, px."""
        return float(np.hypot(*np.diff(self.centres, axis=0).T).sum())


def vessel_widths(
    image: Image,
    fov: Mask,
    levels: tuple[int, ...],
    longer_than: float,
    vessels: Mask | None = None,
) -> list[Segment]:
    """Measure widths as the authors do, on `vessels` or else on these wavelet `levels`."""
    grey, region = green(image), working_mask(fov)
    if vessels is None:
        vessels = authors_vessels(grey, region, levels)
    elif not region.any() or is_flat(grey, interior(region)):
        return []
    return measure_widths(grey, vessels, region, longer_than)


def authors_vessels(grey: Grey, region: Mask, levels: tuple[int, ...]) -> Mask:
    """Return the mask that the authors measure on."""
    if least := math.ceil(SMALLEST_AREA * np.count_nonzero(region)):
        method = Bankhead(levels=levels, fraction=MARKED_FRACTION, min_object=least, min_hole=least)
        plane = method.prepare_grey(grey, region)
        if not plane.blank:
            return method.decide(method.respond(plane, {}), plane, {})
    return np.zeros_like(region)


def measure_widths(
    grey: Grey, vessels: Mask, region: Mask, longer_than: float = 0
) -> list[Segment]:
    """Measure the dark vessels of `grey` along the skeleton of `vessels`, inside `region`.

    A segment is kept if it has more than `longer_than` centres, and two at least.
    """
    if not grey.shape == vessels.shape == region.shape:
        shapes = f"{grey.shape}, {vessels.shape} and {region.shape}"
        raise ValueError(f"grey, vessels and region must have one shape, not {shapes}")
    grey = np.ascontiguousarray(grey)
    vessels, region = (np.ascontiguousarray(mask, np.bool_) for mask in (vessels, region))
    paths, depth = vessel_paths(vessels)
    reach, too_few = math.ceil(4 * depth) // 2, max(longer_than, 1)
    segments = []
    for path in paths:
        centres, normals = centre_line(path)
        if len(centres) <= too_few:
            continue
        offsets = find_edges(sample_profiles(grey, vessels, region, centres, normals, reach))
        segment = _trimmed(centres, normals, offsets)
        if len(segment.centres) > too_few:
            segments.append(segment)
    return segments


def working_mask(fov: Mask) -> Mask:
    """Return the FOV eroded by a square of 2.5 % of its width, since its rim looks like an edge."""
    marked = np.ascontiguousarray(fov, np.bool_).view(np.uint8)
    sums = (cv2.reduce(marked, axis, cv2.REDUCE_SUM, dtype=cv2.CV_32S) for axis in (0, 1))
    side = max(5, math.floor(0.025 * max(int(counts.max()) for counts in sums) + 0.5))
    anchor = (side - 1) // 2
    eroded = cv2.erode(marked, np.ones((side, side), np.uint8), anchor=(anchor, anchor))
    return eroded.view(np.bool_)


def _trimmed(centres: Doubles, normals: Doubles, offsets: Doubles) -> Segment:
    """Keep the part from the first centre that has both edges to the last."""
    widths = offsets[1] - offsets[0]
    gaps = np.isnan(widths)
    offsets[:, gaps] = np.nan
    left, right = centres + offsets[:, :, None] * normals
    (measured,) = (~gaps).nonzero()
    kept = slice(measured[0], measured[-1] + 1) if len(measured) else slice(0)
    return Segment(centres[kept], left[kept], right[kept], widths[kept])
