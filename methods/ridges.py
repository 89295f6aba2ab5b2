"""Sofka-style measurements: six numbers for each pixel on a ridge of the matched filter.

They are the filter's response, a confidence in it, and the strength and confidence of the stronger
and of the weaker wall. Responses and strengths are corrected for `zoom`, so that one model serves
pictures of any size.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Doubles, Floats, Integers, Mask
from methods.compiled import index, kernel, summing_kernel
from methods.filter_bank import Bank, Kernels, largest_part
from methods.lanes import NARROW, load_narrow, repeat_narrow, total_of

ANGLES = np.deg2rad(np.arange(0, 180, 15))  # of the normal, with y pointing down
ALONG = 3  # the filter's standard deviation along the vessel
GAMMA = 0.75  # with this exponent the winning scale is the vessel's half-width
_NORMALS = np.round(np.column_stack([np.sin(ANGLES), np.cos(ANGLES)]), 12)


class Ridges(NamedTuple):
    positions: Integers  # n x 2, as (y, x)
    scales: Floats  # n
    measurements: Floats  # n x 6
    zoom: float

    @property
    def nbytes(self) -> int:
        return self.positions.nbytes + self.scales.nbytes + self.measurements.nbytes


class Templates(NamedTuple):
    """Zero-mean patterns of unit length, each on its own window, cut into runs of NARROW pixels."""

    firsts: Integers  # each template's first run, and the end of the last
    corners: Integers  # runs x 2: the first pixel, as (dy, dx) from the centre
    weights: Floats  # runs x 2 x NARROW: the pattern, and 1 inside the window
    pixels: Floats  # in each template's window


def measure_ridges(values: Floats, fov: Mask, scales: Sequence[float], zoom: float) -> Ridges:
    # Centred, so that sums of squares keep their digits in single precision.
    centred = values - np.float32(values.mean(where=fov, dtype=np.float64))
    response, winners = best_match(centred, scales, zoom)
    positions = np.argwhere(_is_ridge(_mirrored(response, 2), winners, fov, _NORMALS))
    return describe(centred, response, winners, positions, scales, zoom)


def best_match(
    values: Floats, scales: Sequence[float], zoom: float
) -> tuple[Floats, NDArray[np.uint8]]:
    """Return the largest normalised response, and its filter as scale x 12 + angle."""
    extended = _mirrored(values, _reach(scales, zoom))
    return largest_part(extended, values.shape, Bank(_matched_filters, (tuple(scales), zoom)))


def _matched_filters(scales: Sequence[float], zoom: float) -> Kernels:
    filters = []
    for scale, across, along, inside in _windows(scales, zoom):
        gaussian = np.exp(-((across / scale) ** 2 + (along / (ALONG * zoom)) ** 2) / 2) * inside
        gaussian /= gaussian.sum()
        curvature = (across**2 / scale**4 - 1 / scale**2) * gaussian
        filters.append((curvature - curvature.sum() * gaussian) * scale ** (2 * GAMMA) * zoom**0.5)
    # Two real filters travel as one complex filter.
    return [real + 1j * other for real, other in zip(filters[::2], filters[1::2], strict=True)]


def describe(
    values: Floats,
    response: Floats,
    winners: NDArray[np.uint8],
    positions: Integers,
    scales: Sequence[float],
    zoom: float,
) -> Ridges:
    at = tuple(positions.T)
    filters = winners[at].astype(np.int64)
    angles, widths = filters % len(ANGLES), np.array(scales)[filters // len(ANGLES)]
    profiles, steps = _profiles(tuple(scales), zoom), _steps(zoom)
    border = max(_reach(scales, zoom), math.ceil(max(scales) + 2 * zoom) + 3) + NARROW
    extended = _mirrored(values, border)
    centres = positions + border
    measurements = np.empty((len(positions), 6), np.float32)
    measurements[:, 0] = response[at]
    measurements[:, 1] = _confidences(extended, centres, filters, profiles)
    gradient = _gradient(extended, zoom)
    _measure_walls(extended, *gradient, centres, angles, widths, _NORMALS, steps, measurements)
    return Ridges(positions, widths.astype(np.float32), measurements, zoom)


def _half_length(zoom: float) -> float:
    return 2 * ALONG * zoom + 0.5 + 1e-6


def _reach(scales: Sequence[float], zoom: float) -> int:
    return int(math.hypot(3 * max(scales) + 0.5 + 1e-6, _half_length(zoom)))


def _windows(scales: Sequence[float], zoom: float) -> list[tuple[float, Doubles, Doubles, Mask]]:
    """Return coordinates across and along the vessel, and which count, by scale and angle."""
    length, reach = _half_length(zoom), _reach(scales, zoom)
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    axes = [(x * cos + y * sin, y * cos - x * sin) for sin, cos in _NORMALS]
    return [
        (scale, across, along, (abs(across) <= 3 * scale + 0.5 + 1e-6) & (abs(along) <= length))
        for scale in scales
        for across, along in axes
    ]


@lru_cache(maxsize=4)
def _profiles(scales: tuple[float, ...], zoom: float) -> Templates:
    windows = _windows(scales, zoom)
    return _templates(
        [(-np.exp(-((across / scale) ** 2) / 2), inside) for scale, across, _, inside in windows]
    )


@lru_cache(maxsize=4)
def _steps(zoom: float) -> Templates:
    y, x = np.mgrid[(slice(-round(2 * zoom), round(2 * zoom) + 1),) * 2]
    steps = (np.clip((y * sin + x * cos) / zoom, -0.5, 0.5) for sin, cos in _NORMALS)
    return _templates([(step, np.ones(x.shape, bool)) for step in steps])


def _templates(patterns: Sequence[tuple[Doubles, Mask]]) -> Templates:
    corners, weights = [], []
    for pattern, inside in patterns:
        centred = (pattern - pattern[inside].mean()) * inside
        both = np.pad([centred / np.linalg.norm(centred), inside], [(0, 0), (0, 0), (0, NARROW)])
        # A window is convex, so each of its rows is one stretch.
        rows, runs = np.nonzero(np.arange(0, len(inside), NARROW) < inside.sum(axis=1)[:, None])
        columns = inside.argmax(axis=1)[rows] + NARROW * runs
        corners.append(np.column_stack([rows, columns]) - len(inside) // 2)
        weights.append(both[:, rows[:, None], columns[:, None] + np.arange(NARROW)].swapaxes(0, 1))
    return Templates(
        np.cumsum([0, *map(len, corners)]),
        np.concatenate(corners),
        np.ascontiguousarray(np.concatenate(weights), np.float32),
        np.array([inside.sum() for _, inside in patterns], np.float32),
    )


def _gradient(values: Floats, zoom: float) -> tuple[Floats, Floats]:
    """Return the Gaussian derivatives along y and x, in grey levels per `zoom` pixels."""
    offsets = np.arange(-math.ceil(4 * zoom), math.ceil(4 * zoom) + 1) / zoom
    smooth = cv2.getGaussianKernel(len(offsets), zoom).ravel()
    down, right = np.empty_like(values), np.empty_like(values)
    cv2.sepFilter2D(values, -1, smooth, offsets * smooth, down, borderType=cv2.BORDER_REFLECT)
    cv2.sepFilter2D(values, -1, offsets * smooth, smooth, right, borderType=cv2.BORDER_REFLECT)
    return down, right


def _mirrored(values: Floats, border: int) -> Floats:
    return np.pad(values, border, mode="symmetric")


@kernel
def _bilinear(values: Floats, y: float, x: float) -> float:
    row, column = int(y), int(x)
    upper = values[row, column] + (x - column) * (values[row, column + 1] - values[row, column])
    lower = values[row + 1, column] + (x - column) * (
        values[row + 1, column + 1] - values[row + 1, column]
    )
    return float(upper + (y - row) * (lower - upper))


@kernel
def _is_ridge(extended: Floats, winners: NDArray[np.uint8], fov: Mask, normals: Doubles) -> Mask:
    """Apply non-maximum suppression across the vessel. The response has a border of 2."""
    ridge = np.zeros(fov.shape, np.bool_)
    for y in range(fov.shape[0]):
        for x in range(fov.shape[1]):
            here = extended[y + 2, x + 2]
            if fov[y, x] and here > 0:
                angle = winners[y, x] % len(normals)
                dy, dx = normals[angle, 0], normals[angle, 1]
                ahead = _bilinear(extended, y + 2 + dy, x + 2 + dx)
                behind = _bilinear(extended, y + 2 - dy, x + 2 - dx)
                ridge[y, x] = (here >= ahead) & (here > behind)
    return ridge


@summing_kernel
def _confidence(
    values: Floats, centre: int, starts: Integers, weights: Floats, runs: range, pixels: float
) -> float:
    """Return the cosine between a neighbourhood and a template; 0 where it is flat."""
    level = values[index(centre)]
    product = total = squares = repeat_narrow(0)
    for run in runs:
        near = load_narrow(values, centre + starts[index(run)]) - level
        product += near * load_narrow(weights, 2 * run * NARROW)
        near *= load_narrow(weights, (2 * run + 1) * NARROW)
        total += near
        squares += near * near
    spread = total_of(squares) - total_of(total) ** 2 / pixels
    return float(total_of(product) / math.sqrt(spread + pixels / np.float32(12)))


@kernel
def _confidences(values: Floats, centres: Integers, numbers: Integers, of: Templates) -> Floats:
    """Return the confidence in the numbered template at each centre."""
    firsts, corners, weights, pixels = of
    flat, width = values.ravel(), values.shape[1]
    starts, result = corners[:, 0] * width + corners[:, 1], np.empty(len(centres), np.float32)
    for n, number in enumerate(numbers):
        centre = centres[n, 0] * width + centres[n, 1]
        runs = range(firsts[number], firsts[number + 1])
        result[n] = _confidence(flat, centre, starts, weights, runs, pixels[number])
    return result


@kernel
def _measure_walls(
    values: Floats,
    down: Floats,
    right: Floats,
    centres: Integers,
    angles: Integers,
    widths: Doubles,
    normals: Doubles,
    steps: Templates,
    measurements: Floats,
) -> None:
    firsts, offsets, weights, pixels = steps
    flat, width = values.ravel(), values.shape[1]
    starts, corners = offsets[:, 0] * width + offsets[:, 1], np.empty((2, 2), np.float32)
    for n in range(len(centres)):
        y, x, angle = centres[n, 0], centres[n, 1], angles[n]
        runs = range(firsts[angle], firsts[angle + 1])
        for column, side in ((2, 1), (4, -1)):
            dy, dx = side * normals[angle, 0], side * normals[angle, 1]
            wall_y, wall_x = y + widths[n] * dy, x + widths[n] * dx
            for i in range(2):
                for j in range(2):
                    centre = (int(wall_y) + i) * width + int(wall_x) + j
                    corners[i, j] = _confidence(flat, centre, starts, weights, runs, pixels[angle])
            measurements[n, column] = dy * _bilinear(down, wall_y, wall_x) + dx * _bilinear(
                right, wall_y, wall_x
            )
            measurements[n, column + 1] = side * _bilinear(corners, wall_y % 1, wall_x % 1)
        if measurements[n, 4] > measurements[n, 2]:
            for column in (2, 3):
                weak = measurements[n, column]
                measurements[n, column] = measurements[n, column + 2]
                measurements[n, column + 2] = weak
