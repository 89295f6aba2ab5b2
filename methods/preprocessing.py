"""Padding of the FOV, and the two preprocessings of Vostatek's thesis (2017, section 3.3.1)."""

from collections.abc import Callable, Mapping

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Doubles, Floats, Grey, Mask
from methods.clahe import clahe
from methods.compiled import index, kernel

RIM = 5  # pixels; the rim of the FOV is darkened by the aperture, so padding replaces it
MARGIN = 50  # pixels of canvas around the frame, through which padded values may travel
_RIPPLES = 16  # pixels; the side of a JPEG block
_DISC = (np.hypot(*np.ogrid[-RIM : RIM + 1, -RIM : RIM + 1]) <= RIM).astype(np.uint8)


def pad_only(grey: Grey, known: Mask) -> Floats:
    return grey_levels(pad(grey, known, rounds=50))


def pad_and_equalise(grey: Grey, known: Mask) -> Floats:
    return clahe(pad(grey, known, rounds=sum(grey.shape)), tiles=6)


THESIS_PREPROCESSING: Mapping[str, Callable[[Grey, Mask], Floats]] = {
    "pad": pad_only,
    "clahe": pad_and_equalise,
}


def interior(fov: Mask) -> Mask:
    """Return the FOV without its rim. Pixels beyond the frame count as outside."""
    eroded = cv2.erode(fov.view(np.uint8), _DISC, borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return eroded.view(np.bool_)


def is_flat(grey: Grey, region: Mask) -> bool:
    """Whether the image is constant, apart from the ripples that JPEG adds near the rim."""
    if not region.any() or _span(grey, region) == 0:
        return True
    # Every eighth pixel settles it for a photograph.
    if _span(grey[::8, ::8].copy(), _eroded(region[::8, ::8].copy(), _RIPPLES // 8 + 1)):
        return False
    core = _eroded(region, _RIPPLES)
    return bool(2 * np.count_nonzero(core) > np.count_nonzero(region)) and not _span(grey, core)


def _eroded(region: Mask, radius: int) -> Mask:
    square = np.ones((2 * radius + 1,) * 2, np.uint8)
    return cv2.erode(region.view(np.uint8), square).view(np.bool_)


def _span(grey: Grey, region: Mask) -> float:
    darkest, brightest, _, _ = cv2.minMaxLoc(grey, region.view(np.uint8))
    return brightest - darkest


def grey_levels(padded: Doubles) -> Floats:
    return np.multiply(padded, 255, out=np.empty(padded.shape, np.float32), casting="same_kind")


def pad(
    grey: Grey,
    known: Mask,
    rounds: int,
    margin: int = MARGIN,
    unreached: float = 0.0,
    keep_margin: bool = False,
) -> Doubles:
    """Grow the known pixels outwards, ring by ring (Soares et al., 2006). Values are in [0, 1].

    In each round, every pixel with a known edge neighbour gets the mean of its known 8 neighbours.
    """
    if not keep_margin:
        margin = min(margin, rounds)
    state = np.pad(np.pad(known.view(np.uint8), margin), 1, constant_values=_WALL)
    canvas = np.full(state.shape, unreached, np.float64)
    _copy_known(grey, known, canvas, margin + 1)
    _grow(canvas.ravel(), state.ravel(), state.shape[1], rounds)
    crop = 1 if keep_margin else margin + 1
    return canvas[crop:-crop, crop:-crop]


_UNKNOWN, _KNOWN, _QUEUED, _WALL = 0, 1, 2, 4


@kernel
def _copy_known(grey: Grey, known: Mask, canvas: Doubles, offset: int) -> None:
    for y in range(grey.shape[0]):
        row = canvas[y + offset, offset:]
        for x in range(grey.shape[1]):
            row[x] = grey[y, x] / 255 if known[y, x] else row[x]


@kernel
def _grow(values: Doubles, state: NDArray[np.uint8], width: int, rounds: int) -> None:
    """Fill the unknown pixels breadth first, so that each is visited once."""
    queue = np.empty(state.size, np.int32)
    start = stop = 0
    touching = np.empty(width, np.uint8)
    for row in range(width, state.size - width, width):
        for x in range(index(1), index(width - 1)):
            at = index(row) + x
            beside = state[at - index(1)] | state[at + index(1)]
            near = beside | state[at - index(width)] | state[at + index(width)]
            touching[x] = near & _KNOWN & (state[at] == _UNKNOWN)
        for x in range(1, width - 1):
            if touching[x]:
                state[row + x] = _QUEUED
                queue[stop] = row + x
                stop += 1
    for _ in range(rounds):
        for position in range(start, stop):
            total, count = 0.0, 0
            # The authors' order of addition: many means lie halfway between two grey levels,
            # where the last bit decides their bin in CLAHE.
            for dx in (-1, 0, 1):
                for dy in (-width, 0, width):
                    at = index(queue[position] + dy + dx)
                    is_known = state[at] & _KNOWN
                    total += values[at] * is_known
                    count += is_known
            values[queue[position]] = total / count
        end = stop
        for position in range(start, stop):
            state[queue[position]] = _KNOWN
            for step in (-width, -1, 1, width):
                at = index(queue[position] + step)
                if state[at] == _UNKNOWN:
                    state[at] = _QUEUED
                    queue[end] = at
                    end += 1
        start, stop = stop, end
