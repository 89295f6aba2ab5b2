"""The optic disc of a fundus photograph, found without labels.

Patches that are bright in green and crossed by upright vessels tell roughly where the disc may be.
Near each, the outline is the circle across which the picture, with the vessels closed away, darkens
most consistently: in red unless that is saturated, and along the arc inside the FOV. The best of
these circles is the disc. Single estimates fail on diseased or badly lit eyes (exudates, atrophy
around the disc, the cup where red is saturated), so take the median over a database.

The constants were chosen on phantoms and on the first fold's training images of DRIVE, HRF, ARIA,
CHASE_DB1 and STARE. `perf/disc_agreement.py` lists those images and the others apart.
"""

from typing import NamedTuple

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from methods.arrays import Floats, Grey, Image, Mask

LEAST_FOV_WIDTH = 64  # pixels of the photograph

# Every other length is in pixels of a copy whose FOV is this wide.
FOV_WIDTH = 320
LARGEST_RADIUS = 48
RADII = np.arange(24, 2 * LARGEST_RADIUS + 1) / 2  # discs of 0.075 to 0.3 FOV widths
REACH = 28  # from the rough place to the centre; on a large disc, that place lies near the edge
RIM = 4  # darkened by the aperture
VESSEL_WIDTH = 11  # of an artery and a vein side by side

PLACES = 3  # rough places at which a circle is fitted
SATURATED = 250  # of 255

DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
CLEAR_EDGE = 0.01  # relative change of brightness per pixel that gives half the full support
LEAST_ARC = 0.6  # of a circle; a shorter arc in the FOV fits by chance, so it counts for less
LEAST_SUPPORT = 0.5  # of 1; noise can exceed 0.4


class Disc(NamedTuple):
    """In pixels of the picture."""

    x: float
    y: float
    diameter: float


def find_disc(image: Image, fov: Mask) -> Disc | None:
    """Return the optic disc, or None if the FOV is tiny or shows nothing like one."""
    left, top, width, height = cv2.boundingRect(fov.view(np.uint8))
    scale = max(width, height) / FOV_WIDTH
    if min(width, height) < max(LEAST_FOV_WIDTH, scale):
        return None
    box = np.s_[top : top + height, left : left + width]
    size = round(width / scale), round(height / scale)
    inside = _interior(fov[box], size)
    red, green = _red_and_green(image[box], size)
    circle = _best_circle(red, green, inside)
    if circle is None:
        return None
    return Disc(
        x=left + (circle.x + 0.5) * width / size[0] - 0.5,
        y=top + (circle.y + 0.5) * height / size[1] - 0.5,
        diameter=circle.diameter * scale,
    )


def _best_circle(red: Floats, green: Floats, inside: Mask) -> Disc | None:
    best, best_merit = None, 0.0
    likeness = _disc_likeness(_log(green), inside)
    for x, y in _peaks(likeness):
        support = _circle_support(_edge_plane(red, green, x, y), inside, x, y)
        # The cup is a bright circle too: of two with similar support, the outer one is the disc.
        merits = support * RADII[:, None, None] ** 0.35
        peak = radius, row, column = np.unravel_index(merits.argmax(), merits.shape)
        # An exudate can be as round as a disc, so the place keeps a say.
        merit = merits[peak] * likeness[y, x] ** 0.25
        if support[peak] >= LEAST_SUPPORT and merit > best_merit:
            best_merit = merit
            best = Disc(float(x + column - REACH), float(y + row - REACH), float(2 * RADII[radius]))
    return best


def _disc_likeness(brightness: Floats, inside: Mask) -> Floats:
    """Score each patch for being brighter than its surround and rich in upright vessels."""
    closed = _without_vessels(brightness)
    contrast = _local_mean(closed, inside, 15) - _local_mean(closed, inside, 61)
    # The trunks leave the disc upwards and downwards, while the arcades run sideways.
    trunks = _local_mean(np.abs(_slope(closed - brightness, 1, 0)), inside, 25)
    return contrast * trunks * inside


def _peaks(likeness: Floats) -> list[tuple[int, int]]:
    """Return x and y of the highest positive local maxima."""
    highest_nearby = cv2.dilate(likeness, np.ones((REACH + 1, REACH + 1), np.uint8))
    rows, columns = np.nonzero((likeness == highest_nearby) & (likeness > 0))
    order = np.argsort(-likeness[rows, columns], kind="stable")[:PLACES]
    return [(int(columns[i]), int(rows[i])) for i in order]


def _edge_plane(red: Floats, green: Floats, x: int, y: int) -> Floats:
    """Return the plane that shows the disc's edge: mostly red, unless it is saturated at x, y."""
    near = np.s_[max(y - REACH, 0) : y + REACH + 1, max(x - REACH, 0) : x + REACH + 1]
    red_share = 0.75 * float(np.mean(red[near] < SATURATED))
    return _without_vessels(_log(red_share * red + (1 - red_share) * green))


def _circle_support(closed: Floats, inside: Mask, x: int, y: int) -> Floats:
    """Return the mean outward darkening, -1 to 1, by radius, row and column around x, y."""
    half = REACH + LARGEST_RADIUS
    window = np.s_[y : y + 2 * half + 1, x : x + 2 * half + 1]
    smooth = np.asarray(cv2.GaussianBlur(closed, (0, 0), 1), np.float32)
    visible = np.pad(inside, half)[window].astype(np.uint8)
    dx, dy = (np.pad(_slope(smooth, *order), half)[window] * visible for order in ((1, 0), (0, 1)))
    # Strong edges count little more than clear ones, so that a complete outline beats a bright arc.
    strength = np.hypot(dx, dy) + CLEAR_EDGE
    dx /= strength
    dy /= strength

    centres = 2 * REACH + 1, 2 * REACH + 1
    total = np.zeros((len(RADII), *centres), np.float32)
    seen = np.zeros(total.shape, np.uint8)
    for direction in DIRECTIONS.tolist():
        outward_slope = dx * direction.real + dy * direction.imag
        rows = np.rint(RADII * direction.imag).astype(np.intp) + LARGEST_RADIUS
        columns = np.rint(RADII * direction.real).astype(np.intp) + LARGEST_RADIUS
        total -= sliding_window_view(outward_slope, centres)[rows, columns]
        seen += sliding_window_view(visible, centres)[rows, columns]
    total /= np.maximum(seen, np.float32(LEAST_ARC * len(DIRECTIONS)))
    return total


def _interior(fov: Mask, size: tuple[int, int]) -> Mask:
    small = cv2.resize(fov.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    eroded = cv2.erode(small, _round(2 * RIM + 1), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return eroded.astype(np.bool_)


def _red_and_green(image: Image, size: tuple[int, int]) -> tuple[Floats, Floats]:
    # Averaging every pixel of a large photograph would take longer than all the rest.
    doubled = cv2.resize(image, (2 * size[0], 2 * size[1]))
    small = cv2.resize(doubled, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    return small[..., 0], small[..., 1]


def _log(levels: Floats) -> Floats:
    """Take the logarithm, which makes edges equally strong in dim and in lit parts."""
    return np.asarray(np.log(levels + 10), np.float32)  # the offset quietens noise in the dark


def _without_vessels(brightness: Floats) -> Floats:
    closed = cv2.morphologyEx(brightness, cv2.MORPH_CLOSE, _round(VESSEL_WIDTH))
    return np.asarray(closed, np.float32)


def _local_mean(values: Floats, inside: Mask, width: int) -> Floats:
    """Average the pixels inside, with weights that fall to 0 at a distance of `width`."""
    box = width, width
    weights = inside.astype(np.float32)
    total, weight = (cv2.blur(cv2.blur(term, box), box) for term in (values * weights, weights))
    return np.asarray(total / np.maximum(weight, 1e-3), np.float32)


def _slope(values: Floats, along_x: int, along_y: int) -> Floats:
    return np.asarray(cv2.Sobel(values, cv2.CV_32F, along_x, along_y, scale=1 / 8), np.float32)


def _round(width: int) -> Grey:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)), np.uint8)
