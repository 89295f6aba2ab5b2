"""The largest, over several directions, of a sum of shifted and blurred pixels.

A direction is a list of (dy, dx) offsets, so `offsets` is directions x points x 2. The picture is
done in strips, row by row. Each blur keeps only the rows within its reach, in a ring in the cache.
Loading is what takes the time, so values have 16 bits.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Integers, Mask, Shorts, row_spans
from methods.compiled import index, kernel
from methods.lanes import (
    LINE,
    WIDTH,
    Lanes,
    aligned_zeros,
    as_floats,
    if_greater,
    load,
    maximum,
    minimum,
    repeat_sum,
    rounded_up,
    store,
    widened,
)

type Offsets = NDArray[np.int64]

LOWEST = -1e30  # kernels assume finite values
_STRIP = 8 * WIDTH  # columns; narrower strips blur too much of their neighbours


def best_blurred_sum(
    values: Shorts,
    region: Mask,
    offsets: Offsets,
    layers: Integers,
    blurs: Sequence[Shorts],
    row_step: int = 1,
) -> Floats:
    """Return the largest sum over the directions, inside the region. Offsets wrap round the frame.

    A value of 0 stands for minus infinity: a sum that holds one is LOWEST.
    `values` has at least WIDTH spare columns at its end, and so has the result, which holds every
    `row_step`-th row.
    Point p is read from `values` dilated by `blurs[layers[p]]`.
    A blur lists what is subtracted from the neighbours at distance 1, 2, ... along an axis before
    their maximum is taken, with positions beyond the frame left out.
    """
    width, spans = len(region[0]), row_spans(region)
    spans[np.arange(len(spans)) % row_step > 0] = 0
    result = aligned_zeros(*values[::row_step].shape)
    assert len(values) == len(region) and values.shape[1] >= width + WIDTH
    sizes = np.array([len(blur) for blur in blurs])
    weights = np.zeros((len(blurs), sizes.max()), np.uint16)
    for layer, blur in enumerate(blurs):
        weights[layer, : len(blur)] = blur
    reaches = np.zeros(len(blurs), np.int64)
    np.maximum.at(reaches, layers, np.abs(offsets).max(axis=(0, 2)))
    strip = rounded_up(-(-width // max(width // _STRIP, 1)), WIDTH)
    pitches = rounded_up(strip + 2 * reaches + WIDTH, LINE)
    ends = np.cumsum((2 * reaches + 1) * pitches)
    rings = np.array([ends - (2 * reaches + 1) * pitches, ends, pitches])
    of_points = np.ascontiguousarray(rings[:, np.tile(layers, len(offsets))])
    rows, columns = np.reshape(offsets + reaches[layers, None], (-1, 2)).T
    starts = of_points[0] + rows * of_points[2] + columns
    lengths = ends[-1], values.shape[1] + 2 * (sizes.max() + WIDTH)
    blurred, maxima = (aligned_zeros(length, dtype=np.uint16) for length in lengths)
    blurring = values, width, weights, sizes, reaches, rings, blurred, maxima
    for left in range(0, width, strip):
        here = np.clip(spans, left, left + strip)  # an empty span ends on a multiple of WIDTH
        _sum_strip(*blurring, here, starts.copy(), of_points, len(layers), row_step, result)
    return result


@kernel
def _sum_strip(
    values: Shorts,
    width: int,
    weights: Shorts,
    sizes: Integers,
    reaches: Integers,
    rings: Integers,
    blurred: Shorts,
    maxima: Shorts,
    spans: Integers,
    starts: Integers,
    of_points: Integers,
    points: int,
    row_step: int,
    result: Floats,
) -> None:
    """Compute the part of the result that lies within the `spans` of each row.

    `rings` holds the start, end and pitch of each ring in `blurred`; `of_points` those of each
    point's ring. `starts` is where each point is read for the strip's top left pixel.
    """
    height, stride = values.shape
    top, bottom, left, right = height, 0, width, 0
    for y in range(height):
        if spans[y, 0] < spans[y, 1]:
            top, bottom = min(top, y), y + 1
            left, right = min(left, spans[y, 0] // WIDTH * WIDTH), max(right, spans[y, 1])
    heads, margin = rings[0].copy(), (weights.shape[1] // LINE + 1) * LINE
    for y in range(top - 2 * reaches.max(), bottom):
        for layer in range(len(reaches)):
            reach, size, at = reaches[layer], sizes[layer], heads[layer]
            if y < top - 2 * reach:
                continue
            following = at + rings[2, layer]
            heads[layer] = following if following < rings[1, layer] else rings[0, layer]
            row, first = (y + reach) % height, (left - reach) % width
            missing = right - left + 2 * reach
            while missing > 0:  # a piece ends at the frame, and the next starts at its other side
                last = min(first + missing, width)
                for x in range(max(first - size, 0) // LINE * LINE, min(last + size, width), WIDTH):
                    best = load(values, row * stride + x)
                    for n in range(1, size + 1):
                        above, below = row - n * (row >= n), row + n * (row + n < height)
                        pair = load(values, above * stride + x), load(values, below * stride + x)
                        best = _better(best, maximum(*pair), weights[layer, index(n - 1)])
                    store(maxima, margin + x, best)
                for x in range(first - size, 0):
                    maxima[index(margin + x)] = 0
                for x in range(width, last + size):
                    maxima[index(margin + x)] = 0
                for x in range(margin + first, margin + last, WIDTH):
                    best = load(maxima, x)
                    for n in range(1, size + 1):
                        pair = load(maxima, x - n), load(maxima, x + n)
                        best = _better(best, maximum(*pair), weights[layer, index(n - 1)])
                    store(blurred, at + x - margin - first, best)
                at, missing, first = at + last - first, missing - (last - first), 0
        if y < top:
            continue
        for x in range(spans[y, 0] // WIDTH * WIDTH - left, spans[y, 1] - left, WIDTH):
            best_sum = repeat_sum(0)
            for direction in range(0, len(starts), points):
                least = load(blurred, starts[index(direction)] + x)
                total = widened(least)
                for point in range(direction + 1, direction + points):
                    term = load(blurred, starts[index(point)] + x)
                    least, total = minimum(least, term), total + widened(term)
                best_sum = maximum(best_sum, if_greater(widened(least), 0, total, 0))
            sums = as_floats(best_sum)
            store(result, y // row_step * stride + left + x, if_greater(sums, 0, sums, LOWEST))
        for point in range(len(starts)):
            following = starts[point] + of_points[2, point]
            span = of_points[1, point] - of_points[0, point]
            starts[point] = following - span * (following >= of_points[1, point])


@kernel
def _better(best: Lanes, neighbour: Lanes, loss: np.uint16) -> Lanes:
    return maximum(best, maximum(neighbour, loss) - loss)
