"""Zero mean and unit sample standard deviation inside the FOV."""

import math

import numpy as np

from methods.arrays import Doubles, Floats, Mask, Shorts
from methods.compiled import kernel, summing_kernel


def standardised(values: Floats, fov: Mask, out: Floats | None = None) -> Floats:
    """Standardise a map inside the FOV. One that is constant there becomes 0."""
    mean, deviation = mean_and_deviation(values, fov)
    result: Floats = np.subtract(values, np.float32(mean), out=out, order="C")
    result *= np.float32(1 / deviation if deviation else 0)
    return result


def add_standardised(total: Floats, maps: Shorts, background: Floats, fov: Mask) -> None:
    """Add each map's standardised difference from the background to `total`.

    `maps` is n x H x W, and may have spare columns. Rows take turns, to save memory traffic.
    """
    count = int(np.count_nonzero(fov))
    means, deviations = np.transpose(
        [_moments(count, *sums) for sums in _difference_sums(maps, background, fov)]
    )
    factors = np.divide(1, deviations, out=np.zeros(len(maps), np.float32), where=deviations > 0)
    _add_scaled(total, maps, background, means.astype(np.float32), factors)


def mean_and_deviation(values: Floats, fov: Mask) -> tuple[float, float]:
    return _moments(int(np.count_nonzero(fov)), *_sums(values.ravel(), fov.ravel()))


def _moments(count: int, total: float, squares: float) -> tuple[float, float]:
    variance = (squares - total**2 / count) / max(count - 1, 1)
    return total / count, math.sqrt(max(variance, 0))


@kernel
def _add_scaled(
    total: Floats, maps: Shorts, background: Floats, means: Floats, factors: Floats
) -> None:
    for y in range(total.shape[0]):
        for number in range(len(maps)):
            mean, factor = means[number], factors[number]
            for x in range(total.shape[1]):
                total[y, x] += (np.float32(maps[number, y, x]) - background[y, x] - mean) * factor


@summing_kernel
def _difference_sums(maps: Shorts, background: Floats, fov: Mask) -> Doubles:
    """Sum the differences and their squares. They are near 0, so float32 serves within a row."""
    sums = np.zeros((len(maps), 2))
    inside = np.empty(fov.shape[1], np.float32)
    for y in range(fov.shape[0]):
        for x in range(fov.shape[1]):
            inside[x] = fov[y, x]
        for number in range(len(maps)):
            total = squares = np.float32(0)
            for x in range(fov.shape[1]):
                value = (np.float32(maps[number, y, x]) - background[y, x]) * inside[x]
                total += value
                squares += value * value
            sums[number, 0] += total
            sums[number, 1] += squares
    return sums


@summing_kernel
def _sums(values: Floats, fov: Mask) -> tuple[float, float]:
    """Sum the FOV's values and their squares in float64. OpenCV's masked meanStdDev is slow."""
    total = squares = 0.0
    for at in range(len(values)):
        value = float(np.float64(values[at]) * fov[at])
        total += value
        squares += value * value
    return total, squares
