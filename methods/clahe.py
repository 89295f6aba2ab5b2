"""Contrast-limited adaptive histogram equalisation, as MATLAB's adapthisteq defines it.

OpenCV and scikit-image tile, clip and round differently: either changes the class of thousands of
pixels of a DRIVE image under B-COSFIRE.
"""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Doubles, Floats, Grey
from methods.compiled import kernel

BINS = 256
CLIP_FRACTION = 0.01


def clahe(values: Doubles, tiles: int) -> Floats:
    """Equalise values in [0, 1] on `tiles` x `tiles` tiles, giving unrounded grey levels."""
    bins = _bins(values)
    height, width = bins.shape
    tile_height, tile_width = (2 * math.ceil(length / tiles / 2) for length in bins.shape)
    extra_rows, extra_columns = tile_height * tiles - height, tile_width * tiles - width
    top, left = extra_rows // 2, extra_columns // 2
    extended = cv2.copyMakeBorder(
        bins, top, extra_rows - top, left, extra_columns - left, cv2.BORDER_REFLECT
    )
    pixels = tile_height * tile_width
    flat_count = math.ceil(pixels / BINS)
    limit = flat_count + math.floor(CLIP_FRACTION * (pixels - flat_count) + 0.5)
    histograms = _clipped_histograms(np.asarray(extended), tiles, limit)
    mappings = 255 * np.minimum(histograms.cumsum(axis=-1) / pixels, 1)
    return _blend(
        bins,
        mappings.astype(np.float32),
        *_neighbours(height, top, tile_height, tiles),
        *_neighbours(width, left, tile_width, tiles),
    )


def _neighbours(
    length: int, extension: int, tile: int, tiles: int
) -> tuple[NDArray[np.uint32], Floats]:
    """Return the two tiles that each position on an axis blends, and the second's weight."""
    position = (np.arange(length) + extension - tile / 2) / tile
    first = np.floor(position)
    pairs = np.clip(np.column_stack([first, first + 1]), 0, tiles - 1)
    return pairs.astype(np.uint32), (position - first).astype(np.float32)


@kernel
def _bins(values: Doubles) -> Grey:
    bins = np.empty(values.shape, np.uint8)
    for y in range(values.shape[0]):
        for x in range(values.shape[1]):
            bins[y, x] = int(255 * values[y, x] + 0.5)
    return bins


@kernel
def _clipped_histograms(bins: Grey, tiles: int, limit: int) -> NDArray[np.int64]:
    tile_height, tile_width = bins.shape[0] // tiles, bins.shape[1] // tiles
    histograms = np.zeros((tiles, tiles, BINS), np.int64)
    for row in range(tiles):
        for column in range(tiles):
            histogram = histograms[row, column]
            for y in range(row * tile_height, (row + 1) * tile_height):
                for value in bins[y, column * tile_width : (column + 1) * tile_width]:
                    histogram[value] += 1
            _clip(histogram, limit)
    return histograms


@kernel
def _clip(histogram: NDArray[np.int64], limit: int) -> None:
    """Cut the bins at the limit and hand out the excess: evenly first, then in sweeps."""
    excess = 0
    for count in histogram:
        excess += max(count - limit, 0)
    share = excess // BINS
    for level in range(BINS):
        raised = min(histogram[level] + share, limit)
        excess -= max(raised - histogram[level], 0)
        histogram[level] = raised
    sweep = 0
    while excess > 0:
        for level in range(sweep % BINS, BINS, max(BINS // excess, 1)):
            if excess > 0 and histogram[level] < limit:
                histogram[level] += 1
                excess -= 1
        sweep += 1


@kernel
def _blend(
    bins: Grey,
    mappings: Floats,
    rows: NDArray[np.uint32],
    row_weights: Floats,
    columns: NDArray[np.uint32],
    column_weights: Floats,
) -> Floats:
    result = np.empty(bins.shape, np.float32)
    of_row = np.empty((len(mappings), BINS), np.float32)
    for y in range(bins.shape[0]):
        above, below = mappings[rows[y, 0]], mappings[rows[y, 1]]
        for tile in range(len(mappings)):
            for level in range(BINS):
                upper = above[tile, level]
                of_row[tile, level] = upper + row_weights[y] * (below[tile, level] - upper)
        for x in range(bins.shape[1]):
            left, right = of_row[columns[x, 0], bins[y, x]], of_row[columns[x, 1], bins[y, x]]
            result[y, x] = left + column_weights[x] * (right - left)
    return result
