"""The best response to many complex kernels, by Fourier transforms of overlapping tiles.

Tiles keep the time in proportion to the pixels. Kernels are square, of one odd size. An `extended`
picture has a border of half that size.
"""

import math
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Integers
from methods.fourier import LENGTHS, axis_of, from_strips, keep_best, spectrum_of
from methods.lanes import NARROW, aligned_zeros

type Kernels = Sequence[NDArray[np.complex128]]

_NEGLIGIBLE = 5e-7  # of a filter's largest gain; just above the rounding of its transform


class Bank(NamedTuple):
    """A recipe for kernels. Their spectra are kept under it, since the next picture needs them."""

    make: Callable[..., Kernels]
    arguments: tuple[Hashable, ...]


def largest_modulus(extended: Floats, shape: tuple[int, ...], bank: Bank) -> Floats:
    """Return the largest modulus of the correlations, which have that shape."""
    result = np.empty(shape, np.float32)
    for window, squares, _ in _best_of_tiles(extended, shape, bank, by_part=False):
        np.sqrt(squares, out=result[window])
    return result


def largest_part(
    extended: Floats, shape: tuple[int, ...], bank: Bank
) -> tuple[Floats, NDArray[np.uint8]]:
    """Return the largest real or imaginary part of the correlations, and which one it is.

    The parts of kernel n have the numbers 2n and 2n + 1. Of equal ones, the first wins.
    """
    result, numbers = np.empty(shape, np.float32), np.empty(shape, np.uint8)
    for window, best, winners in _best_of_tiles(extended, shape, bank, by_part=True):
        result[window], numbers[window] = best, winners
    return result, numbers


def _best_of_tiles(
    extended: Floats, shape: tuple[int, ...], bank: Bank, by_part: bool
) -> Iterator[tuple[tuple[slice, slice], Floats, Floats]]:
    border = len(extended) - shape[0]
    tile = _tile_length(shape[0], border), _tile_length(shape[1], border)
    filters = (_part_filters if by_part else _modulus_filters)(bank, tile)
    axes = axis_of(tile[0]), axis_of(tile[1])
    corners = (range(0, whole, side - border) for whole, side in zip(shape, tile, strict=True))
    for top, left in product(*corners):
        piece = extended[top : top + tile[0], left : left + tile[1]]
        rows, columns = (length - border for length in piece.shape)
        # The mean goes round the transform, whose rounding errors grow with it.
        level = piece[::4, ::4].mean()
        spectrum = spectrum_of(piece - level, tile)
        spectrum[0, 0, 0, 0] += level * math.prod(tile)
        best, winners = aligned_zeros(2, -(-columns // NARROW), rows, NARROW)
        best.fill(np.finfo(np.float32).min)
        winners = winners if by_part else winners[:0]
        for number, (factors, band) in enumerate(filters):
            keep_best(spectrum, factors, band, *axes, 2 * number, best, winners)
        yield (
            np.s_[top : top + rows, left : left + columns],
            from_strips(best)[:, :columns],
            from_strips(winners)[:, :columns] if by_part else winners,
        )


def _filters(bank: Bank, tile: tuple[int, int]) -> list[tuple[Floats, Integers]]:
    """Return the strips of each kernel's spectrum that are not negligible, and their numbers."""
    filters = []
    for taps in bank.make(*bank.arguments):
        spectrum = spectrum_of(taps / math.prod(tile), tile)
        spectrum[0, 0, :, 0] = taps.sum().real / math.prod(tile), taps.sum().imag / math.prod(tile)
        strips = spectrum.reshape(len(spectrum), -1)
        gains = np.maximum(strips.max(axis=1), -strips.min(axis=1))
        band = np.union1d(0, np.flatnonzero(gains > _NEGLIGIBLE * gains.max()))
        factors = aligned_zeros(len(band), *spectrum.shape[1:])
        factors[:] = spectrum[band]
        filters.append((factors, band))
    return filters


# A camera's FOVs differ by a few pixels, so each image may bring new banks, and the caches fill.
_modulus_filters = lru_cache(maxsize=20)(_filters)  # Soares's search has 17, of up to 15 MB each
_part_filters = lru_cache(maxsize=4)(_filters)  # Sofka's take 50 MB each


def _tile_length(length: int, border: int) -> int:
    """Return the length that transforms the fewest pixels, counting each kernel's own transform."""
    # Tiles stay small enough for the cache, or for large kernels, for all their spectra in memory.
    longest = max(min(max(400, 3.5 * border), 1152), 2 * border)
    useful = [size for size in LENGTHS if border < size <= longest]
    return min(useful, key=lambda size: size * (math.ceil(length / (size - border)) + 0.25))
