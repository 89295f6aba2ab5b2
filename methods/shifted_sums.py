"""The largest, over several directions, of a sum of shifted pixels.

A direction is a list of (dy, dx) offsets, so `offsets` is directions x points x 2. The loops go
row by row over flat arrays: a row stays in the cache while all directions are tried on it.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats
from methods.compiled import kernel
from methods.lanes import WIDTH, add, load, maximum, repeat, store

type Offsets = NDArray[np.int64]

LOWEST = np.float32(-1e30)  # stands for the logarithm of 0; kernels assume finite values


def best_sum(values: Floats, offsets: Offsets) -> Floats:
    """Return each pixel's largest sum over the sets of offsets, with 0 beyond the frame."""
    reach = int(np.abs(offsets).max())
    padded = _with_border(values, reach, np.float32(0))
    stride = padded.shape[1]
    starts = (offsets[..., 0] + reach) * stride + offsets[..., 1] + reach
    result = np.empty((values.shape[0], stride - 2 * reach), np.float32)
    _best_sum(padded.ravel(), stride, starts, result)
    return result[:, : values.shape[1]]


def best_blurred_sum(
    values: Floats, offsets: Offsets, layers: NDArray[np.int64], blurs: Sequence[Floats]
) -> Floats:
    """Return each pixel's largest sum over the sets of offsets, which wrap round the frame.

    Point p is read from `values` dilated by `blurs[layers[p]]`.
    A blur lists what is added to the neighbours at distance 1, 2, ... along an axis before their
    maximum is taken, with positions beyond the frame left out.
    """
    sizes = np.array([len(blur) for blur in blurs])
    weights = np.zeros((len(blurs), sizes.max()), np.float32)
    for layer, blur in enumerate(blurs):
        weights[layer, : len(blur)] = blur
    reaches = np.array([np.abs(offsets[:, layers == n]).max() for n in range(len(blurs))])
    padded = _with_border(values, int(sizes.max()), LOWEST)
    result = np.empty((values.shape[0], _whole_lanes(values.shape[1])), np.float32)
    _best_blurred_sum(padded, values.shape[1], offsets, layers, reaches, weights, sizes, result)
    return result[:, : values.shape[1]]


def _whole_lanes(width: int) -> int:
    return -(-width // WIDTH) * WIDTH


def _with_border(values: Floats, border: int, fill: np.float32) -> Floats:
    height, width = values.shape
    padded = np.full((height + 2 * border, _whole_lanes(width) + 2 * border), fill)
    padded[border : border + height, border : border + width] = values
    return padded


@kernel
def _best_sum(source: Floats, stride: int, starts: Offsets, result: Floats) -> None:
    for y in range(result.shape[0]):
        _best_row(source[y * stride :], starts, result[y])


@kernel
def _best_blurred_sum(
    padded: Floats,
    width: int,
    offsets: Offsets,
    layers: NDArray[np.int64],
    reaches: NDArray[np.int64],
    weights: Floats,
    sizes: NDArray[np.int64],
    result: Floats,
) -> None:
    """Sum row by row, keeping only the rows within reach of each blurred layer, in a ring."""
    height, length = result.shape
    source, stride, border = padded.ravel(), padded.shape[1], weights.shape[1]
    halo, first_row = 0, np.zeros(len(reaches) + 1, np.int64)
    for layer, reach in enumerate(reaches):
        halo = max(halo, reach)
        first_row[layer + 1] = first_row[layer] + 2 * reach + 1
    pitch = length + 2 * halo
    rings = np.zeros(first_row[-1] * pitch, np.float32)
    column_maxima = np.full(stride, LOWEST)
    starts = np.empty(offsets.shape[:2], np.int64)
    for y in range(-2 * halo, height):
        for layer, reach in enumerate(reaches):
            if y < -2 * reach:
                continue
            blur = weights[layer, : sizes[layer]]
            centre = ((y + reach) % height + border) * stride + border
            at = (first_row[layer] + (y + 2 * reach) % (2 * reach + 1)) * pitch + halo
            _dilate_row(source, centre, stride, blur, column_maxima[border : border + length])
            _dilate_row(column_maxima, border, 1, blur, rings[at : at + length])
            for x in range(reach):
                rings[at + width + x] = rings[at + x]
                rings[at - 1 - x] = rings[at + width - 1 - x]
        if y < 0:
            continue
        for point, layer in enumerate(layers):
            reach = reaches[layer]
            oldest = y % (2 * reach + 1)
            for direction in range(len(offsets)):
                row = oldest + reach + offsets[direction, point, 0]
                row += first_row[layer] - (2 * reach + 1 if row > 2 * reach else 0)
                starts[direction, point] = row * pitch + halo + offsets[direction, point, 1]
        _best_row(rings, starts, result[y])


@kernel
def _dilate_row(source: Floats, centre: int, step: int, blur: Floats, result: Floats) -> None:
    for x in range(0, len(result), WIDTH):
        best = load(source, centre + x)
        for n in range(len(blur)):
            away = (n + 1) * step
            pair = maximum(load(source, centre + x - away), load(source, centre + x + away))
            best = maximum(best, add(pair, repeat(blur[n])))
        store(result, x, best)


@kernel
def _best_row(source: Floats, starts: Offsets, result: Floats) -> None:
    for x in range(0, len(result), WIDTH):
        best = repeat(LOWEST)
        for direction in range(starts.shape[0]):
            total = load(source, starts[direction, 0] + x)
            for point in range(1, starts.shape[1]):
                total = add(total, load(source, starts[direction, point] + x))
            best = maximum(best, total)
        store(result, x, best)
