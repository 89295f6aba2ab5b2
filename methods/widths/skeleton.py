"""From a mask to its skeleton, and from there to unbranched paths of pixels.

The work is done on a copy with a frame of background, in which a pixel is its flat index.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Mask
from methods.compiled import index, kernel

type Indices = NDArray[np.intp]
type Bytes = NDArray[np.uint8]

SHORTEST_SPUR = 10  # px
SHORTEST_PATH = 10  # px


def thin(mask: Mask) -> Mask:
    """Thin as Guo and Hall do (doi:10.1145/62065.62074), like `skimage.morphology.thin`."""
    return _framed_skeleton(mask)[1:-1, 1:-1].copy()


def vessel_paths(vessels: Mask) -> tuple[list[Indices], float]:
    """Return the skeleton between its forks, and the largest distance from there to the background.

    A path is N x 2 and starts at its left end. Paths are listed by their leftmost pixel.
    """
    skeleton = _framed_skeleton(vessels)
    _remove_spurs(skeleton)
    _shorten_free_ends(skeleton)
    _thin_from(skeleton, np.flatnonzero(skeleton))
    pixels, starts, counts = _unbranched(skeleton)
    if not len(pixels):
        return [], 0.0
    rows, columns = np.divmod(pixels - skeleton.shape[1] - 1, skeleton.shape[1])
    depths = np.maximum.reduceat(_depths(vessels, rows, columns), starts)
    # A path shorter than its object is wide runs through a blob, not along a vessel.
    kept = (counts >= SHORTEST_PATH) & (counts >= 2 * depths)
    order = np.argsort(np.minimum.reduceat(columns * len(vessels) + rows, starts))
    points = np.column_stack([rows, columns])
    paths = [points[starts[at] : starts[at] + counts[at]] for at in order[kept[order]].tolist()]
    return paths, float(depths[kept].max(initial=0))


def _framed_skeleton(mask: Mask) -> Mask:
    framed = np.zeros((mask.shape[0] + 2, mask.shape[1] + 2), np.bool_)
    framed[1:-1, 1:-1] = mask
    core = cv2.erode(framed.view(np.uint8), cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3)))
    _thin_from(framed, np.flatnonzero(framed > core.view(np.bool_)))
    return framed


def _thin_from(framed: Mask, border: Indices) -> None:
    """Thin in place. `border` must hold every pixel that has background on one of four sides."""
    queue = np.empty(np.count_nonzero(framed), np.intp)
    queue[: len(border)] = border
    chances = np.zeros(framed.size, np.uint8)
    chances[border] = 2
    flat, doomed = framed.view(np.uint8).ravel(), np.empty_like(queue)
    _peel(flat, _ring(framed), _DELETABLE, queue, len(border), chances, doomed)


def _remove_spurs(skeleton: Mask) -> None:
    pixels, starts, counts = _unbranched(skeleton)
    free = np.logical_or.reduceat(_neighbour_counts(skeleton, pixels) <= 1, starts)
    skeleton.ravel()[pixels[np.repeat(free & (counts < SHORTEST_SPUR), counts)]] = False


def _shorten_free_ends(skeleton: Mask) -> None:
    """Shorten free ends by a pixel, one parity class at a time so that no pair vanishes."""
    pixels = np.flatnonzero(skeleton)
    ends = pixels[_neighbour_counts(skeleton, pixels) == 1]
    rows, columns = np.divmod(ends, skeleton.shape[1])
    parities = (rows - 1) % 2 * 2 + (columns - 1) % 2
    for parity in range(4):
        marked = ends[parities == parity]
        skeleton.ravel()[marked[_neighbour_counts(skeleton, marked) == 1]] = False


def _unbranched(skeleton: Mask) -> tuple[Indices, Indices, Indices]:
    """Return the open paths between the forks: their pixels in order, starts and pixel counts."""
    pixels = np.flatnonzero(skeleton)
    pixels = pixels[_neighbour_counts(skeleton, pixels) < 3]
    unvisited = np.zeros(skeleton.shape, np.bool_)
    unvisited.ravel()[pixels] = True
    ends = pixels[_neighbour_counts(unvisited, pixels) <= 1]
    ends = ends[np.argsort(ends % skeleton.shape[1], kind="stable")]
    counts = np.zeros_like(ends)
    _walk(unvisited.ravel(), _ring(skeleton), ends, pixels, counts)
    counts = counts[counts > 0]
    return pixels[: counts.sum()], counts.cumsum() - counts, counts


def _depths(vessels: Mask, rows: Indices, columns: Indices) -> NDArray[np.float64]:
    """Return the distance from these pixels to the background inside the picture."""
    distances = cv2.distanceTransform(vessels.view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    # The squares are whole, and rounding them keeps OpenCV's error out of the comparisons.
    return np.asarray(np.sqrt(np.rint(np.square(distances[rows, columns], dtype=np.float64))))


def _neighbour_counts(framed: Mask, pixels: Indices) -> Bytes:
    return np.asarray(framed.ravel().take(_ring(framed)[:, None] + pixels).sum(0, np.uint8))


def _ring(framed: Mask) -> Indices:
    """Return the steps to the eight neighbours, counter-clockwise from the east."""
    down = framed.shape[1]
    return np.array([1, 1 - down, -down, -1 - down, -1, down - 1, down, down + 1], np.intp)


def _deletable() -> Mask:
    """Tabulate whether a pixel is deleted, for both passes and each 8-bit neighbourhood."""
    ring = (np.arange(256) >> np.arange(8)[:, None] & 1).astype(np.bool_)
    sides, corners, next_sides = ring[::2], ring[1::2], np.roll(ring[::2], -1, axis=0)
    simple = (~sides & (corners | next_sides)).sum(0) == 1
    neighbours = np.minimum((sides | corners).sum(0), (corners | next_sides).sum(0))
    spared = [(ring[at + 1] | ring[at + 2] | ~ring[at - 1]) & ring[at] for at in (0, 4)]
    return np.asarray(simple & (neighbours >= 2) & (neighbours <= 3) & ~np.array(spared))


_DELETABLE = _deletable()


@kernel
def _peel(
    on: Bytes,
    ring: Indices,
    deletable: Mask,
    queue: Indices,
    waiting: int,
    chances: Bytes,
    doomed: Indices,
) -> None:
    """Delete pixels from a queue. One that survives both passes returns when a neighbour goes."""
    turn = 0
    while waiting:
        staying = going = 0
        for at in range(waiting):
            pixel = queue[at]
            neighbourhood = 0
            for bit in range(8):
                neighbourhood |= on[index(pixel + ring[bit])] << bit
            if deletable[turn, neighbourhood]:
                doomed[going] = pixel
                going += 1
            else:
                chances[pixel] -= 1
                queue[staying] = pixel
                staying += chances[pixel] > 0
        for at in range(going):
            on[doomed[at]] = 0
        for at in range(going):
            for bit in range(8):
                neighbour = index(doomed[at] + ring[bit])
                if on[neighbour]:
                    if not chances[neighbour]:
                        queue[staying] = neighbour
                        staying += 1
                    chances[neighbour] = 2
        waiting, turn = staying, 1 - turn


@kernel
def _walk(unvisited: Mask, ring: Indices, ends: Indices, pixels: Indices, counts: Indices) -> None:
    """Fill `pixels` path by path. The count of a path's far end stays 0."""
    filled = 0
    for path in range(len(ends)):
        pixel = ends[path]
        while unvisited[pixel]:
            unvisited[pixel] = False
            pixels[filled] = pixel
            filled += 1
            counts[path] += 1
            for bit in range(8):
                if unvisited[pixel + ring[bit]]:
                    pixel += ring[bit]
                    break
