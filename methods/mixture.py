"""Gaussian mixtures, fitted and evaluated as the package of Soares et al. does.

A log-density is linear in a sample's quadratic monomials, so both steps of EM are matrix products.
scikit-learn starts, updates and stops differently, and is over ten times as slow.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np

from methods.arrays import Doubles, Floats
from methods.compiled import index, kernel, summing_kernel
from methods.lanes import WIDTH, load, maximum, power_of_two, repeat, store

MOST_ITERATIONS = 40
TOLERANCE = 1e-4  # of the expected log-likelihood per sample
WORST_CONDITION = 1e8
# Log-densities are raised to this, just above where doubles underflow. A sample beyond all
# components is thereby shared equally among them, as in the package.
LOG_FLOOR = -700.0
_LOST = LOG_FLOOR + 10  # the log-density of a sample that lies beyond all components
_BLOCK = 2000  # samples; their densities stay in the cache, where rows of 2048 would collide


class Mixture(NamedTuple):
    weights: Doubles  # k
    means: Doubles  # k x d
    covariances: Doubles  # k x d x d

    def coefficients(self) -> Doubles:
        """Return the monomials' coefficients in the log of each component's weighted density."""
        size = self.means.shape[1]
        precisions = np.linalg.inv(self.covariances)
        centring = np.dstack([-self.means, np.broadcast_to(np.eye(size), precisions.shape)])
        forms = -0.5 * centring.mT @ precisions @ centring
        volumes = np.linalg.slogdet(2 * np.pi * self.covariances).logabsdet
        forms[:, 0, 0] += np.log(self.weights) - volumes / 2
        rows, columns = np.triu_indices(size + 1)
        result: Doubles = forms[:, rows, columns] * np.where(rows == columns, 1, 2)
        return result


def fit_mixture(samples: Doubles, first_means: Doubles) -> Mixture:
    """Fit a Gaussian mixture to d x n samples. Degenerate components are dropped, even all."""
    count, size = first_means.shape
    covariances = np.tile(1000 * np.eye(size), (count, 1, 1))
    mixture = Mixture(np.full(count, 1 / count), first_means, covariances)
    blocks = list(monomial_blocks(samples))
    previous = np.inf
    for _ in range(MOST_ITERATIONS):
        moments, expectation = _expect(mixture.coefficients(), blocks)
        mixture = _maximise(moments, mixture.means, samples.shape[1])
        if abs(expectation - previous) <= TOLERANCE * samples.shape[1] or not len(mixture.weights):
            break
        previous = expectation
    return mixture


def monomial_blocks(samples: Doubles) -> Iterator[Doubles]:
    """Yield the products of pairs of (1, x1, ..., xd), a block of samples at a time."""
    rows, columns = np.triu_indices(len(samples) + 1)
    for start in range(0, samples.shape[1], _BLOCK):
        block = samples[:, start : start + _BLOCK]
        terms: Doubles = np.vstack([np.ones(block.shape[1]), block])
        yield terms[rows] * terms[columns]


def densities(coefficients: Doubles, monomials: Doubles) -> Doubles:
    """Return the weighted densities, as components x samples."""
    logarithms: Doubles = coefficients @ monomials
    _raise_to_floor(logarithms.ravel())
    cv2.exp(logarithms, logarithms)  # three times as fast as NumPy's
    return logarithms


@kernel
def _raise_to_floor(logarithms: Doubles) -> None:
    for at in range(len(logarithms)):
        logarithms[at] = max(logarithms[at], LOG_FLOOR)


def _expect(coefficients: Doubles, blocks: list[Doubles]) -> tuple[Doubles, float]:
    """Return each component's share of the monomials, and the expected log-likelihood."""
    moments = np.zeros_like(coefficients)
    left_out = 0.0
    for monomials in blocks:
        shares = densities(coefficients, monomials)
        total = shares.sum(axis=0)
        if (lost := total < math.exp(_LOST)).any():
            shares[:, lost], total[lost] = 1, len(shares)
            left_out += (coefficients @ monomials[:, lost]).sum() / len(shares)
        moments += shares @ (monomials * (1 / total)).T
    return moments, float((moments * coefficients).sum() - left_out)


def _maximise(moments: Doubles, old_means: Doubles, samples: int) -> Mixture:
    count, size = old_means.shape
    rows, columns = np.triu_indices(size + 1)
    products = np.empty((count, size + 1, size + 1))
    products[:, rows, columns] = products[:, columns, rows] = moments / moments[:, :1]
    # The package takes the covariance about the old mean.
    centring = np.dstack([-old_means, np.tile(np.eye(size), (count, 1, 1))])
    covariances = centring @ products @ centring.mT
    spread = np.linalg.eigvalsh(covariances)
    # A component that has shrunk onto one point is rounding noise, whatever its condition.
    sound = spread[:, 0] > np.maximum(spread[:, -1] / WORST_CONDITION, 1e-13)
    return Mixture(moments[sound, 0] / samples, products[sound, 0, 1:], covariances[sound])


def share_of_first(first: Mixture, second: Mixture, samples: Floats) -> Floats:
    """Return the first mixture's share of the density at d x n samples; 0 beyond both mixtures."""
    weights, means, covariances = map(np.concatenate, zip(first, second, strict=True))
    if means.shape[1] != len(samples):  # the kernel checks no bounds
        raise ValueError(f"the mixtures have {means.shape[1]} features, not {len(samples)}")
    if not all(np.isfinite(part).all() for part in (weights, means, covariances)):
        raise ValueError("the mixtures hold values that are no numbers")
    # A density is 2 ** (peak - |whitening @ (x - mean)|²), a form that keeps its digits in float32.
    whitening = np.linalg.inv(np.linalg.cholesky(covariances)) / math.sqrt(2 * math.log(2))
    volumes = np.linalg.slogdet(2 * np.pi * covariances).logabsdet
    peaks = (np.log(weights) - volumes / 2) / math.log(2)
    shifts = -np.matvec(whitening, means)
    terms = (np.ascontiguousarray(part, np.float32) for part in (samples, whitening, shifts, peaks))
    return _shares(len(first.weights), *terms)


@summing_kernel
def _shares(
    split: int, samples: Floats, whitening: Floats, shifts: Floats, peaks: Floats
) -> Floats:
    size, count = samples.shape
    result = np.empty(count, np.float32)
    block, sums = np.zeros((size, WIDTH), np.float32), np.empty((3, WIDTH), np.float32)
    exponents = np.empty((len(peaks), WIDTH), np.float32)
    for start in range(0, count, WIDTH):
        lanes = min(WIDTH, count - start)
        for row in range(size):
            for lane in range(lanes):
                block[row, lane] = samples[row, index(start + lane)]
        for component in range(len(peaks)):
            exponent = repeat(peaks[component])
            for row in range(size):
                distance = repeat(shifts[component, row])
                for column in range(row + 1):
                    distance += load(block, column * WIDTH) * whitening[component, row, column]
                exponent -= distance * distance
            store(exponents, component * WIDTH, exponent)
        top = load(exponents, 0)
        for component in range(1, len(peaks)):
            top = maximum(top, load(exponents, component * WIDTH))
        store(sums, 2 * WIDTH, top)
        for side in range(2):
            total = repeat(0)
            for component in range(split * side, len(peaks) if side else split):
                total += power_of_two(maximum(load(exponents, component * WIDTH) - top, -120))
            store(sums, side * WIDTH, total)
        for lane in range(lanes):
            share = sums[0, lane] / (sums[0, lane] + sums[1, lane])
            result[index(start + lane)] = share * (sums[2, lane] > _LOST / math.log(2))
    return result
