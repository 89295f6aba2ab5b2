"""Correlation with many complex kernels, by Fourier transforms of overlapping tiles.

Tiles keep the time in proportion to the pixels. OpenCV's transform is used because it is about
three times as fast as SciPy's at these sizes.
"""

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import product

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats

type Complexes = NDArray[np.complex64]
type Window = tuple[slice, slice]

# Fast lengths: multiples of 32 with small prime factors. Multiples of 256 collide in the cache.
_LENGTHS = [32 * n for n in range(1, 129) if (2**7 * 3**2 * 5 * 7) % n == 0 and n % 8]
_KEPT_PIXELS = 400 * 400  # of a tile whose filters are kept, which bounds those to 120 MB


def correlations(
    extended: Floats, kernels: Sequence[NDArray[np.complex128]]
) -> Iterator[tuple[Window, int, Complexes]]:
    """Yield (window of the result, number of the kernel, response), tile by tile.

    Kernels are square, of one odd size. `extended` is the picture with a border of half that size.
    A response is overwritten by the next one.
    """
    border = len(kernels[0]) - 1
    height, width = (length - border for length in extended.shape)
    tile = _tile_length(height, border), _tile_length(width, border)
    transform = _kept_filter if math.prod(tile) <= _KEPT_PIXELS else _filter
    filters = [transform(np.asarray(taps, complex).tobytes(), border + 1, tile) for taps in kernels]
    sums = [kernel.sum() for kernel in kernels]
    product_, response = np.empty(tile, np.complex64), np.empty(tile, np.complex64)
    for top, left in product(range(0, height, tile[0] - border), range(0, width, tile[1] - border)):
        piece = extended[top : top + tile[0], left : left + tile[1]]
        rows, columns = piece.shape
        window = np.s_[top : top + rows - border, left : left + columns - border]
        # The mean goes round the transforms, whose rounding errors grow with it.
        level = piece.mean()
        spectrum = _spectrum(piece - level, tile)
        for number, filter_ in enumerate(filters):
            np.multiply(spectrum, filter_, out=product_)
            product_[0, 0] += level * sums[number]
            cv2.dft(_as_pairs(product_), _as_pairs(response), cv2.DFT_INVERSE)
            yield window, number, response[border:rows, border:columns]


def _filter(kernel: bytes, side: int, tile: tuple[int, int]) -> Complexes:
    values = np.frombuffer(kernel, np.complex128).reshape(side, side)
    return _spectrum(values[::-1, ::-1] / math.prod(tile), tile)


# On a small picture these are a fifth of the work, and the next picture needs the same ones.
_kept_filter = lru_cache(maxsize=96)(_filter)


def _tile_length(length: int, border: int) -> int:
    """Return the length that transforms the fewest pixels, counting each kernel's own transform."""
    # Tiles stay small enough for the cache, or for large kernels, for all their spectra in memory.
    longest = max(min(max(720, 4.5 * border), 1440), 1.5 * border)
    useful = [size for size in _LENGTHS if border < size <= longest]
    return min(useful, key=lambda size: size * (math.ceil(length / (size - border)) + 0.5))


def _spectrum(values: Floats | NDArray[np.complex128], tile: tuple[int, int]) -> Complexes:
    padded = np.zeros(tile, np.complex64)
    padded[: values.shape[0], : values.shape[1]] = values
    cv2.dft(_as_pairs(padded), _as_pairs(padded), nonzeroRows=len(values))
    return padded


def _as_pairs(values: Complexes) -> Floats:
    return values.view(np.float32).reshape(*values.shape, 2)
