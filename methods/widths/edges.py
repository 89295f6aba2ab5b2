"""A vessel's edges in its profiles: where the smoothed second derivative crosses zero."""

import math
from functools import lru_cache

import cv2
import numpy as np

from methods.arrays import Doubles, Mask
from methods.compiled import kernel
from methods.widths.profiles import Profiles
from methods.widths.skeleton import Indices

# Variances of the Gaussian, per pixel of rough width.
SMOOTHING_ALONG = 2.0
SMOOTHING_ACROSS = 0.1

# Grey levels. On a flat stretch, rounding error would cross zero at random.
_NEGLIGIBLE = 1e-9


def find_edges(profiles: Profiles) -> Doubles:
    """Return the left and right edges' offsets from the centres: 2 x N, px, NaN if none."""
    count, length = profiles.values.shape
    offsets = np.full((2, count), np.nan)
    rough = _rough_edges(profiles)
    if rough is None:
        return offsets
    width = rough[1] - rough[0]
    curvature, known = _curvature(profiles, width)
    tolerance = max(width / 3, 1.0)
    # Cells next to each other cannot both cross zero in the same direction.
    cells = np.empty((count * (length // 4 + 1), 2), np.intp)
    crossings = np.empty(len(cells))
    for side, near, edge in zip((-1, 1), rough, offsets, strict=True):
        found = _find_crossings(curvature, known, side, cells, crossings)
        trails = np.arange(found)
        _join_trails(cells, trails)
        _follow_longest(cells, crossings, trails, near, tolerance, edge)
    return offsets


def _rough_edges(profiles: Profiles) -> tuple[int, int] | None:
    """Return the steepest places of the mean profile, within the segmented width of the centre."""
    runs = sorted(filter(None, profiles.runs.tolist()))
    if not runs:
        return None
    median = (runs[len(runs) // 2] + runs[(len(runs) - 1) // 2]) / 2
    length = profiles.values.shape[1]
    # The authors' program also searches the two end samples, where it takes the grey level for a
    # slope. That loses a picture's widest vessel, if it is of constant width.
    span = min(math.ceil(median), length // 2 - 1)
    counted = profiles.usable > profiles.missing
    return _steepest(profiles.values, counted, span, np.zeros(length), np.zeros(length))


def _curvature(profiles: Profiles, width: int) -> tuple[Doubles, Mask]:
    """Return the second difference across the smoothed profiles, and where it is known."""
    along, across = _taps(width)
    border = cv2.BORDER_REFLECT
    curvature = cv2.sepFilter2D(profiles.values, -1, across, along, borderType=border)
    known = profiles.usable
    if profiles.missing.any():
        support = np.ones((len(along), len(across)), np.uint8)
        known = known > cv2.dilate(profiles.missing.view(np.uint8), support)
    return np.asarray(curvature), known


@lru_cache(256)
def _taps(width: int) -> tuple[Doubles, Doubles]:
    across = np.convolve(_gaussian(SMOOTHING_ACROSS * width), [1, -2, 1])
    return _gaussian(SMOOTHING_ALONG * width), np.asarray(across, np.float64)


def _gaussian(variance: float) -> Doubles:
    if not variance:
        return np.ones(1)
    reach = math.ceil(3 * math.sqrt(variance))
    taps = np.exp(-(np.arange(-reach, reach + 1) ** 2) / (2 * variance))
    return np.asarray(taps / taps.sum())


@kernel
def _steepest(
    values: Doubles, counted: Mask, span: int, sums: Doubles, counts: Doubles
) -> tuple[int, int]:
    reach = len(sums) // 2
    for at in range(len(values)):
        for step in range(len(sums)):
            sums[step] += values[at, step] * counted[at, step]
            counts[step] += counted[at, step]
    left, right, rise, fall = -reach, 0, -1e9, 1e9
    for offset in range(-span, span + 1):
        step = reach + offset
        if not (counts[step - 1] and counts[step + 1]):
            continue
        slope = sums[step + 1] / counts[step + 1] - sums[step - 1] / counts[step - 1]
        if offset <= 0 and slope > rise:
            left, rise = offset, slope
        if offset >= 0 and slope < fall:
            right, fall = offset, slope
    return left, right


@kernel
def _find_crossings(
    curvature: Doubles, known: Mask, side: int, cells: Indices, crossings: Doubles
) -> int:
    """List, row by row, where the curvature falls through zero on the left (-1) or rises on the
    right (1), and return how often it does."""
    reach = curvature.shape[1] // 2
    start, stop = (0, reach + 1) if side < 0 else (reach, 2 * reach)
    found = 0
    for at in range(len(curvature)):
        for step in range(start, stop):
            here, beyond = side * curvature[at, step], side * curvature[at, step + 1]
            if (here < _NEGLIGIBLE) & (beyond >= _NEGLIGIBLE):
                crossing = step - reach + (here / (here - beyond) if here < -_NEGLIGIBLE else 0.0)
                if known[at, step] and known[at, step + 1] and side * crossing >= 0:
                    cells[found, 0], cells[found, 1], crossings[found] = at, step, crossing
                    found += 1
    return found


@kernel
def _join_trails(cells: Indices, trails: Indices) -> None:
    """Union-find: `trails` comes as 0, 1, 2 ... and leaves as each cell's 8-connected component."""
    above = 0
    for cell in range(len(trails)):
        row, step = cells[cell, 0], cells[cell, 1]
        while cells[above, 0] < row - 1 or (cells[above, 0] < row and cells[above, 1] < step - 1):
            above += 1
        other = above
        while cells[other, 0] < row and cells[other, 1] <= step + 1:
            mine, theirs = trails[cell], trails[other]
            while trails[theirs] != theirs:
                theirs = trails[theirs]
            if theirs < mine:
                trails[mine] = trails[cell] = theirs
            else:
                trails[theirs] = mine
            other += 1
    for cell in range(len(trails)):
        trails[cell] = trails[trails[cell]]


@kernel
def _follow_longest(
    cells: Indices, crossings: Doubles, trails: Indices, near: int, tolerance: float, edge: Doubles
) -> None:
    """In each row take the longest trail that comes near the rough edge; of equals, the inmost."""
    sizes, eligible = np.zeros(len(trails), np.intp), np.zeros(len(trails), np.intp)
    for cell in range(len(trails)):
        sizes[trails[cell]] += 1
        eligible[trails[cell]] |= abs(crossings[cell] - near) <= tolerance
    row, longest, inmost = -1, 0, 0.0
    for cell in range(len(trails)):
        if eligible[trails[cell]]:
            size, distance = sizes[trails[cell]], abs(crossings[cell])
            if cells[cell, 0] != row or size > longest or (size == longest and distance < inmost):
                row, longest, inmost = cells[cell, 0], size, distance
                edge[row] = crossings[cell]
