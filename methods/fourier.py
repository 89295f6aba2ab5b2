"""Fourier transforms of tiles, fused with the filters before them and the maximum after them.

OpenCV's and SciPy's take over three times as long for a bank of filters: they go through memory
between the steps, and transform the rows of zeros in a narrow band's spectrum.

A tile is held in strips, as strips x length x (real, imaginary) x NARROW. One strip is transformed
along its length at a time, inside the cache. Every transform has the sign of an inverse one.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Integers
from methods.compiled import index, summing_kernel
from methods.lanes import (
    NARROW,
    Lanes,
    aligned_zeros,
    if_greater,
    load_narrow,
    maximum,
    repeat_narrow,
    store,
    transpose,
)

LENGTHS = (16, 32, 48, 64, 96, 128, 192, 256, 288, 384, 512, 576, 768, 1024, 1152, 1536, 2048, 3072)
_ROW = 2 * NARROW
_SINE = np.float32(np.sqrt(3) / 2)


class Axis(NamedTuple):
    radices: Integers
    roots: Floats  # of unity: length x (real, imaginary)
    places: Integers  # where each input goes, so that the outputs come in order


@cache
def axis_of(length: int) -> Axis:
    radices, order = [], np.zeros(1, np.int64)
    for radix in (4, 2, 3):
        while length // len(order) % radix == 0:
            radices.append(radix)
            order = (np.arange(radix)[:, None] + radix * order).ravel()
    roots = np.exp(2j * np.pi * np.arange(length) / length).astype(np.complex64)
    return Axis(np.array(radices), roots.view(np.float32).reshape(-1, 2), order.argsort() * _ROW)


def spectrum_of(values: NDArray[np.inexact], tile: tuple[int, int]) -> Floats:
    """Transform a tile that is 0 beyond `values`. A strip holds NARROW vertical frequencies."""
    count = -(-values.shape[1] // NARROW)
    strips = aligned_zeros(count, tile[0], 2, NARROW)
    for number, part in enumerate([values.real, values.imag][: 1 + np.iscomplexobj(values)]):
        _into_strips(np.ascontiguousarray(part, np.float32), number, strips)
    result = aligned_zeros(tile[0] // NARROW, tile[1], 2, NARROW)
    _spectrum(strips, axis_of(tile[0]), axis_of(tile[1]), result)
    return result


def from_strips(strips: Floats) -> Floats:
    """Convert real strips x rows x NARROW to rows x columns."""
    whole = strips.view(np.dtype((np.void, strips.itemsize * NARROW)))[..., 0]
    return np.ascontiguousarray(whole.T).view(np.float32)


@summing_kernel
def keep_best(
    spectrum: Floats,
    factors: Floats,
    band: Integers,
    down: Axis,
    across: Axis,
    number: int,
    best: Floats,
    winners: Floats,
) -> None:
    """Filter a tile, and update the largest responses, which are strips x rows x NARROW.

    `spectrum` is that of `spectrum_of` for a real tile, and `factors` the strips `band` of a
    filter's. Without `winners`, a response is the squared modulus. With them, the real and the
    imaginary part are responses `number` and `number + 1`.
    """
    count, rows, _ = best.shape
    turned = np.empty((count, len(band) * NARROW * _ROW), np.float32)
    _along_strips(spectrum, factors, band, across, turned)
    work = np.empty(len(down.places) * _ROW, np.float32)
    for strip in range(count):
        _across_strips(turned[strip], band, down, work)
        for y in range(rows):
            real, imaginary = _get(work, y * _ROW)
            at = (strip * rows + y) * NARROW
            before = load_narrow(best, at)
            if len(winners):
                response = maximum(real, imaginary)
                which = if_greater(imaginary, real, number + 1, number)
                store(winners, at, if_greater(response, before, which, load_narrow(winners, at)))
            else:
                response = real * real + imaginary * imaginary
            store(best, at, maximum(response, before))


@summing_kernel
def _into_strips(values: Floats, part: int, strips: Floats) -> None:
    height, width = values.shape
    for strip in range(width // NARROW):
        for y in range(height):
            at = (strip * strips.shape[1] + y) * _ROW + part * NARROW
            store(strips, at, load_narrow(values, y * width + strip * NARROW))
    for y in range(height):
        for lane in range(width % NARROW):
            strips[-1, y, part, lane] = values[y, width // NARROW * NARROW + lane]


@summing_kernel
def _spectrum(strips: Floats, down: Axis, across: Axis, result: Floats) -> None:
    band = np.arange(len(strips))
    turned = np.empty((len(result), len(band) * NARROW * _ROW), np.float32)
    _along_strips(strips, strips[:0], band, down, turned)
    for strip in range(len(result)):
        _across_strips(turned[strip], band, across, result[strip].reshape(-1))


@summing_kernel
def _along_strips(
    source: Floats, factors: Floats, band: Integers, axis: Axis, turned: Floats
) -> None:
    """Transform some strips, or their conjugates times `factors`, and turn them into `turned`."""
    places, length = axis.places, len(axis.places)
    work = np.empty(length * _ROW, np.float32)
    for number in range(len(band)):
        for n in range(length):
            real, imaginary = _get(source, (band[number] * length + n) * _ROW)
            if len(factors):
                cos, sin = _get(factors, (number * length + n) * _ROW)
                real, imaginary = real * cos + imaginary * sin, real * sin - imaginary * cos
            _put(work, places[n], real, imaginary)
        _transform(work, axis.radices, axis.roots)
        for strip in range(len(turned)):
            start, to = strip * NARROW * _ROW, (strip * len(band) + number) * NARROW * _ROW
            transpose(work, start, turned, to, _ROW)
            transpose(work, start + NARROW, turned, to + NARROW, _ROW)


@summing_kernel
def _across_strips(turned: Floats, band: Integers, axis: Axis, work: Floats) -> None:
    """Transform a turned strip, whose rows outside the band are 0, into `work`."""
    places = axis.places
    if len(band) * NARROW < len(places):
        for at in range(0, len(work), _ROW):
            _put(work, at, repeat_narrow(0), repeat_narrow(0))
    for number in range(len(band)):
        for lane in range(NARROW):
            real, imaginary = _get(turned, (number * NARROW + lane) * _ROW)
            _put(work, places[index(band[number] * NARROW + lane)], real, imaginary)
    _transform(work, axis.radices, axis.roots)


@summing_kernel
def _transform(work: Floats, radices: Integers, roots: Floats) -> None:
    """Decimation in time (Cooley and Tukey), in place. Names end in r or i for the two parts."""
    span = 1
    for radix in radices:
        gap, turn = span * _ROW, len(roots) // (span * radix)
        for start in range(0, len(work), gap * radix):
            for n in range(span):
                at = start + n * _ROW
                ar, ai = _get(work, at)
                br, bi = _rotated(work, at + gap, roots, n * turn)
                if radix == 2:
                    _put(work, at, ar + br, ai + bi)
                    _put(work, at + gap, ar - br, ai - bi)
                    continue
                cr, ci = _rotated(work, at + 2 * gap, roots, 2 * n * turn)
                if radix == 3:
                    _put(work, at, ar + br + cr, ai + bi + ci)
                    ar, ai = ar - (br + cr) * 0.5, ai - (bi + ci) * 0.5
                    br, bi = (br - cr) * _SINE, (bi - ci) * _SINE
                    _put(work, at + gap, ar - bi, ai + br)
                    _put(work, at + 2 * gap, ar + bi, ai - br)
                    continue
                dr, di = _rotated(work, at + 3 * gap, roots, 3 * n * turn)
                ar, ai, cr, ci = ar + cr, ai + ci, ar - cr, ai - ci
                br, bi, dr, di = br + dr, bi + di, br - dr, bi - di
                _put(work, at, ar + br, ai + bi)
                _put(work, at + gap, cr - di, ci + dr)
                _put(work, at + 2 * gap, ar - br, ai - bi)
                _put(work, at + 3 * gap, cr + di, ci - dr)
        span *= radix


@summing_kernel
def _rotated(work: Floats, at: int, roots: Floats, root: int) -> tuple[Lanes, Lanes]:
    real, imaginary = _get(work, at)
    cos, sin = roots[index(root), 0], roots[index(root), 1]
    return real * cos - imaginary * sin, real * sin + imaginary * cos


@summing_kernel
def _get(strips: Floats, at: int) -> tuple[Lanes, Lanes]:
    return load_narrow(strips, at), load_narrow(strips, at + NARROW)


@summing_kernel
def _put(strips: Floats, at: int, real: Lanes, imaginary: Lanes) -> None:
    store(strips, at, real)
    store(strips, at + NARROW, imaginary)
