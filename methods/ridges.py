"""Sofka-style measurements: six numbers for each pixel on a ridge of the matched filter.

They are the filter's response, a confidence in it, and the strength and confidence of the stronger
and of the weaker wall. Responses and strengths are corrected for `zoom`, so that one model serves
pictures of any size.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Doubles, Floats, Mask
from methods.compiled import index, kernel, summing_kernel
from methods.filter_bank import correlations

ANGLES = np.deg2rad(np.arange(0, 180, 15))  # of the normal, with y pointing down
ALONG = 3  # the filter's standard deviation along the vessel
GAMMA = 0.75  # with this exponent the winning scale is the vessel's half-width
_NORMALS = np.round(np.column_stack([np.sin(ANGLES), np.cos(ANGLES)]), 12)

type Integers = NDArray[np.int64]


class Ridges(NamedTuple):
    positions: Integers  # n x 2, as (y, x)
    scales: Floats  # n
    measurements: Floats  # n x 6
    zoom: float


class Templates(NamedTuple):
    """Zero-mean patterns of unit length, each on a window that holds one run of pixels a row."""

    weights: Floats  # templates x side x side
    runs: Integers  # templates x side x 2: first column and length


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
    best = np.full(values.shape, np.finfo(np.float32).min)
    winners = np.zeros(values.shape, np.uint8)
    filters = []
    for scale, across, along, inside in _windows(scales, zoom):
        gaussian = np.exp(-((across / scale) ** 2 + (along / (ALONG * zoom)) ** 2) / 2) * inside
        gaussian /= gaussian.sum()
        curvature = (across**2 / scale**4 - 1 / scale**2) * gaussian
        filters.append((curvature - curvature.sum() * gaussian) * scale ** (2 * GAMMA) * zoom**0.5)
    # Two real filters travel as one complex filter.
    pairs = [real + 1j * other for real, other in zip(filters[::2], filters[1::2], strict=True)]
    for window, number, response in correlations(_mirrored(values, len(pairs[0]) // 2), pairs):
        _keep_best(
            response.view(np.float32), 2 * number, best, winners, window[0].start, window[1].start
        )
    return best, winners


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
    profiles = _templates(
        [
            (-np.exp(-((across / scale) ** 2) / 2), inside)
            for scale, across, _, inside in _windows(scales, zoom)
        ]
    )
    y, x = np.mgrid[(slice(-round(2 * zoom), round(2 * zoom) + 1),) * 2]
    steps = _templates(
        [
            (np.clip((y * sin + x * cos) / zoom, -0.5, 0.5), np.ones(x.shape, bool))
            for sin, cos in _NORMALS
        ]
    )
    border = max(profiles.weights.shape[1] // 2, math.ceil(max(scales) + 2 * zoom) + 3)
    extended = _mirrored(values, border)
    centres = positions + border
    measurements = np.empty((len(positions), 6), np.float32)
    measurements[:, 0] = response[at]
    _measure(
        extended,
        *_gradient(extended, zoom),
        centres,
        filters,
        angles,
        widths,
        _NORMALS,
        *profiles,
        *steps,
        measurements,
    )
    return Ridges(positions, widths.astype(np.float32), measurements, zoom)


def _windows(scales: Sequence[float], zoom: float) -> list[tuple[float, Doubles, Doubles, Mask]]:
    """Return coordinates across and along the vessel, and which count, by scale and angle."""
    length = 2 * ALONG * zoom + 0.5 + 1e-6
    reach = int(math.hypot(3 * max(scales) + 0.5 + 1e-6, length))
    y, x = np.mgrid[-reach : reach + 1, -reach : reach + 1]
    axes = [(x * cos + y * sin, y * cos - x * sin) for sin, cos in _NORMALS]
    return [
        (scale, across, along, (abs(across) <= 3 * scale + 0.5 + 1e-6) & (abs(along) <= length))
        for scale in scales
        for across, along in axes
    ]


def _templates(patterns: Sequence[tuple[Doubles, Mask]]) -> Templates:
    weights = [(pattern - pattern[inside].mean()) * inside for pattern, inside in patterns]
    runs = [np.column_stack([inside.argmax(axis=1), inside.sum(axis=1)]) for _, inside in patterns]
    return Templates(
        np.array([weight / np.linalg.norm(weight) for weight in weights], np.float32),
        np.array(runs),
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
def _keep_best(
    pairs: Floats, first: int, best: Floats, winners: NDArray[np.uint8], top: int, left: int
) -> None:
    """Update the best response from `pairs`, which interleaves filters `first` and the next."""
    for y in range(len(pairs)):
        row, best_row, winner_row = pairs[y], best[top + y, left:], winners[top + y, left:]
        for x in range(len(row) // 2):
            even, odd = row[2 * x], row[2 * x + 1]
            if max(even, odd) > best_row[x]:
                best_row[x] = max(even, odd)
                winner_row[x] = first + (odd > even)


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
def _confidence(values: Floats, y: int, x: int, weights: Floats, runs: Integers, n: int) -> float:
    """Return the cosine between a neighbourhood and template n; 0 where it is flat."""
    side = weights.shape[1]
    centre = values[y, x]
    product = total = squares = np.float32(0)
    pixels = 0
    for row in range(side):
        first, length = runs[n, row, 0], runs[n, row, 1]
        line, start = index(y - side // 2 + row), index(x - side // 2 + first)
        for step in range(index(length)):
            value = values[line, start + step] - centre
            product += value * weights[index(n), index(row), index(first) + step]
            total += value
            squares += value * value
        pixels += length
    return float(product / math.sqrt(squares - total * total / pixels + pixels / 12))


@kernel
def _measure(
    values: Floats,
    down: Floats,
    right: Floats,
    centres: Integers,
    filters: Integers,
    angles: Integers,
    widths: Doubles,
    normals: Doubles,
    profiles: Floats,
    profile_runs: Integers,
    steps: Floats,
    step_runs: Integers,
    measurements: Floats,
) -> None:
    corners = np.empty((2, 2), np.float32)
    for n in range(len(centres)):
        y, x, angle = centres[n, 0], centres[n, 1], angles[n]
        measurements[n, 1] = _confidence(values, y, x, profiles, profile_runs, filters[n])
        for column, side in ((2, 1), (4, -1)):
            dy, dx = side * normals[angle, 0], side * normals[angle, 1]
            wall_y, wall_x = y + widths[n] * dy, x + widths[n] * dx
            for i in range(2):
                for j in range(2):
                    corners[i, j] = _confidence(
                        values, int(wall_y) + i, int(wall_x) + j, steps, step_runs, angle
                    )
            measurements[n, column] = dy * _bilinear(down, wall_y, wall_x) + dx * _bilinear(
                right, wall_y, wall_x
            )
            measurements[n, column + 1] = side * _bilinear(corners, wall_y % 1, wall_x % 1)
        if measurements[n, 4] > measurements[n, 2]:
            for column in (2, 3):
                weak = measurements[n, column]
                measurements[n, column] = measurements[n, column + 2]
                measurements[n, column + 2] = weak
