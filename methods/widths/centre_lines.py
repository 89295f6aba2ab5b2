"""A smooth line through a path of pixels: a least-squares spline, in the B-spline basis."""

import math
from collections.abc import Callable
from typing import cast

import numpy as np

from methods.arrays import Doubles
from methods.compiled import kernel
from methods.widths.skeleton import Indices

PIECE_LENGTH = 10  # px

# numba would compile a callee a second time for a literal argument.
_signed = cast(Callable[[int], int], np.intp)


def centre_line(path: Indices) -> tuple[Doubles, Doubles]:
    """Return centres about a pixel apart and their unit normals, N x 2, from 4 pixels or more."""
    times = np.zeros(len(path))
    pieces = max(1, math.floor(_time_steps(path, times) / PIECE_LENGTH + 0.5))
    # The authors' program fits two pieces with a parabola and differentiates it as a cubic, which
    # gives the direction at three quarters of the way to each centre.
    degree, lag = (2, 0.75) if pieces == 2 else (3, 1.0)
    end = float(times[-1])
    inner = [end * at / pieces for at in range(2, pieces - 1)]
    knots = np.array([0.0] * (degree + 1) + inner + [end] * (degree + 1))
    # The normal equations: a row holds the diagonal, three bands above it and two right sides.
    system = np.zeros((len(knots) - degree - 1, 6))
    basis = np.empty((2, degree + 1))
    _fit(path, times, knots, basis, system)
    centres, normals = np.zeros((int(end) + 1, 2)), np.zeros((int(end) + 1, 2))
    _evaluate(system, knots, basis, lag, centres, normals)
    return centres, normals


@kernel
def _time_steps(path: Indices, times: Doubles) -> float:
    """Fill in the centripetal parameter, and return the path's length."""
    length = 0.0
    for at in range(1, len(path)):
        diagonal = path[at, 0] != path[at - 1, 0] and path[at, 1] != path[at - 1, 1]
        step = math.sqrt(2.0) if diagonal else 1.0
        times[at] = times[at - 1] + math.sqrt(step)
        length += step
    return length


@kernel
def _fill_basis(knots: Doubles, time: float, first: int, basis: Doubles) -> int:
    """Fill in the values and unscaled slopes of the B-splines that are not zero at `time`.

    Returns the number of the first of them, which it looks for from `first` on.
    """
    degree = basis.shape[1] - 1
    while first + 2 * degree + 2 < len(knots) and time >= knots[first + degree + 1]:
        first += 1
    basis[0, 0] = 1.0
    for order in range(1, degree + 1):
        value = slope = 0.0
        for at in range(order):
            low, high = knots[first + degree + 1 + at - order], knots[first + degree + 1 + at]
            share = basis[0, at] / (high - low)
            basis[0, at], basis[1, at] = value + (high - time) * share, slope - share
            value, slope = (time - low) * share, share
        basis[0, order], basis[1, order] = value, slope
    return first


@kernel
def _fit(path: Indices, times: Doubles, knots: Doubles, basis: Doubles, system: Doubles) -> None:
    """Leave the coefficients of row and column in the last two columns of `system`."""
    first, order, size = _signed(0), basis.shape[1], len(system)
    for at in range(len(path)):
        first = _fill_basis(knots, times[at], first, basis)
        for term in range(order):
            for other in range(term, order):
                system[first + term, other - term] += basis[0, term] * basis[0, other]
            for axis in range(2):
                system[first + term, 4 + axis] += basis[0, term] * path[at, axis]
    # The matrix is positive definite, so elimination needs no pivoting.
    for row in range(size):
        for below in range(1, 4):
            if row + below < size:
                factor = system[row, below] / system[row, 0]
                for band in range(below, 6):
                    target = band - below if band < 4 else band
                    system[row + below, target] -= factor * system[row, band]
    for row in range(size - 1, -1, -1):
        for side in range(4, 6):
            for below in range(1, 4):
                if row + below < size:
                    system[row, side] -= system[row, below] * system[row + below, side]
            system[row, side] /= system[row, 0]


@kernel
def _evaluate(
    system: Doubles, knots: Doubles, basis: Doubles, lag: float, centres: Doubles, normals: Doubles
) -> None:
    first = _signed(0)
    for at in range(len(centres)):
        first = _fill_basis(knots, float(at), first, basis)
        for term in range(basis.shape[1]):
            for axis in range(2):
                centres[at, axis] += basis[0, term] * system[first + term, 4 + axis]
        if lag != 1:
            _fill_basis(knots, lag * at, first, basis)
        down = right = 0.0
        for term in range(basis.shape[1]):
            down += basis[1, term] * system[first + term, 4]
            right += basis[1, term] * system[first + term, 5]
        speed = math.sqrt(down * down + right * right)
        if speed > 0:
            normals[at, 0], normals[at, 1] = right / speed, -down / speed
