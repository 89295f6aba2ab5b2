"""Zero mean and unit sample standard deviation inside the FOV."""

import math

import numpy as np

from methods.arrays import Floats, Mask
from methods.compiled import kernel, summing_kernel


def standardised(values: Floats, fov: Mask) -> Floats:
    """Standardise a map inside the FOV. One that is constant there becomes 0."""
    result = np.zeros(values.shape, np.float32)
    add_standardised(result, values, fov)
    return result


def add_standardised(total: Floats, values: Floats, fov: Mask) -> None:
    """Add the standardised values to a contiguous `total`, in one pass to save memory traffic."""
    mean, deviation = mean_and_deviation(values, fov)
    factor = np.float32(1 / deviation if deviation else 0)
    _add_scaled(total.ravel(), values.ravel(), np.float32(mean), factor)


def mean_and_deviation(values: Floats, fov: Mask) -> tuple[float, float]:
    count = int(np.count_nonzero(fov))
    total, squares = _sums(values.ravel(), fov.ravel())
    variance = (squares - total**2 / count) / max(count - 1, 1)
    return total / count, math.sqrt(max(variance, 0))


@kernel
def _add_scaled(total: Floats, values: Floats, mean: np.float32, factor: np.float32) -> None:
    for at in range(len(total)):
        total[at] += (values[at] - mean) * factor


@summing_kernel
def _sums(values: Floats, fov: Mask) -> tuple[float, float]:
    """Sum the FOV's values and their squares in float64. OpenCV's masked meanStdDev is slow."""
    total = squares = 0.0
    for at in range(len(values)):
        value = float(np.float64(values[at]) * fov[at])
        total += value
        squares += value * value
    return total, squares
