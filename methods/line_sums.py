"""The largest mean along several digital lines, for many lengths at once.

A line differs from a shorter one of its direction in few pixels, so its sum starts from that one's.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Integers, Plane, Shorts, row_spans
from methods.compiled import index, kernel
from methods.lanes import (
    LINE,
    WIDTH,
    aligned_zeros,
    as_floats,
    as_shorts,
    load,
    maximum,
    repeat_sum,
    rounded_up,
    store,
    widened,
)
from methods.shifted_sums import Offsets

type Lines = Callable[[int], Offsets]  # from a length to directions x points x (dy, dx)

STEPS = 256  # per grey level. In 16 bits values load faster, and their sums are exact
_GROUP_BYTES = 450_000_000  # of the lengths that are computed together
_STRIP = 8 * WIDTH  # columns; the rows that the lines reach stay in the cache


def best_line_means(plane: Plane, lines: Lines, lengths: Sequence[int]) -> Iterator[Shorts]:
    """Yield the best line's mean of the inverted plane, which is 0 beyond the frame, in STEPS.

    An array is lengths x rows x columns, for the next few of the rising lengths, and the next
    overwrites it. It has spare columns at its end, and holds results inside the FOV only.
    """
    reach = rounded_up(lengths[-1] // 2 + 1, LINE)
    source, spans = plane.reuse(_bordered, reach), row_spans(plane.fov[:: plane.row_step])
    shape = len(spans), source.shape[1] - 2 * reach - LINE
    groups = math.ceil(len(lengths) / max(_GROUP_BYTES // (2 * math.prod(shape)), 1))
    size = math.ceil(len(lengths) / groups)
    means = aligned_zeros(size, *shape, dtype=np.uint16)
    for first in range(0, len(lengths), size):
        group = tuple(lengths[first : first + size])
        steps, offsets = _plan(lines, group)
        starts = (offsets[:, 0] + reach) * source.shape[1] + offsets[:, 1] + reach
        sums, best = aligned_zeros(2, len(group) + 1, WIDTH, dtype=np.int32)
        plan = steps, starts, np.array(group, np.float32)
        _best_means(source, plane.row_step, spans, *plan, sums, best, means)
        yield means[: len(group)]


def _bordered(plane: Plane, border: int) -> Shorts:
    height, width = plane.values.shape
    # With one more cache line, rows are an odd number of lines apart and do not evict each other.
    source = aligned_zeros(
        height + 2 * border, rounded_up(width, WIDTH) + 2 * border + LINE, dtype=np.uint16
    )
    _invert(plane.values, source, border)
    return source


@lru_cache(maxsize=256)
def _plan(lines: Lines, lengths: tuple[int, ...]) -> tuple[Integers, Offsets]:
    """Return a step for each distinct line, and the offsets that the steps add and subtract.

    A step is (number of its length, number of the length that it starts from, end of the offsets
    to add, end of those to subtract). To start from nothing, it names the number after the last.
    """
    steps, offsets, seen = [], list[tuple[int, ...]](), set()
    for direction in zip(*map(lines, lengths), strict=True):
        known = {len(lengths): frozenset[tuple[int, ...]]()}
        for number, line in enumerate(direction):
            points = frozenset(map(tuple, line.tolist()))
            if points in seen:
                continue
            _, base = min((len(points ^ other), at) for at, other in known.items())
            added, removed = sorted(points - known[base]), sorted(known[base] - points)
            offsets += added + removed
            steps.append((number, base, len(offsets) - len(removed), len(offsets)))
            known[number] = points
            seen.add(points)
    return np.array(steps, np.int64), np.array(offsets, np.int64)


@kernel
def _invert(values: Floats, target: Shorts, border: int) -> None:
    for y in range(values.shape[0]):
        row = target[y + border, border:]
        for x in range(values.shape[1]):
            row[x] = np.int32((np.float32(255 + 0.5 / STEPS) - values[y, x]) * np.float32(STEPS))


@kernel
def _best_means(
    source: Shorts,
    row_step: int,
    spans: Integers,
    steps: Integers,
    starts: Integers,
    lengths: Floats,
    sums: NDArray[np.int32],
    best: NDArray[np.int32],
    means: Shorts,
) -> None:
    _, height, width = means.shape
    for left in range(0, width, _STRIP):
        for y in range(height):
            first = max(left, spans[y, 0] // WIDTH * WIDTH)
            for x in range(first, min(left + _STRIP, spans[y, 1]), WIDTH):
                corner, point = y * row_step * source.shape[1] + x, 0
                for step in range(len(steps)):
                    total = load(sums, steps[step, 1] * WIDTH)
                    while point < steps[step, 2]:
                        total += widened(load(source, corner + starts[index(point)]))
                        point += 1
                    while point < steps[step, 3]:
                        total -= widened(load(source, corner + starts[index(point)]))
                        point += 1
                    slot = steps[step, 0] * WIDTH
                    store(sums, slot, total)
                    store(best, slot, maximum(total, load(best, slot)))
                for number in range(len(lengths)):
                    mean = as_floats(load(best, number * WIDTH)) * (np.float32(1) / lengths[number])
                    store(means, (number * height + y) * width + x, as_shorts(mean + 0.5))
                    store(best, number * WIDTH, repeat_sum(0))
