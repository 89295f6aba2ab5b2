"""The optic disc of a fundus photograph, found without labels.

A bright patch that upright vessels cross tells roughly where the disc is. Its outline is the circle
nearby across which the picture, with the vessels closed away, darkens most consistently. Single
estimates fail on diseased or badly lit eyes, so take the median over a database.

The constants were chosen on phantoms and on the training images of DRIVE, HRF and ARIA. The
median is not to be trusted on CHASE_DB1, where saturated red hides the vessels on the disc and the
rough place lands beside it, nor on STARE, where the FOV's edge cuts many discs.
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

DIRECTIONS = np.exp(2j * np.pi * np.arange(48) / 48)
CLEAR_EDGE = 0.01  # relative change of brightness per pixel that gives half the full support
LEAST_SUPPORT = 0.4  # of 1; most discs reach 0.6


class Disc(NamedTuple):
    """In pixels of the picture."""

    x: float
    y: float
    diameter: float


def find_disc(image: Image, fov: Mask) -> Disc | None:
    """The optic disc, or None if the FOV is tiny or shows nothing like one."""
    left, top, width, height = cv2.boundingRect(fov.view(np.uint8))
    scale = max(width, height) / FOV_WIDTH
    if min(width, height) < max(LEAST_FOV_WIDTH, scale):
        return None
    box = np.s_[top : top + height, left : left + width]
    size = round(width / scale), round(height / scale)
    inside = _interior(fov[box], size)
    brightness = _log_brightness(image[box], size)
    closed = _without_vessels(brightness)

    circle = _best_circle(closed, inside, *_rough_place(closed, closed - brightness, inside))
    if circle is None:
        return None
    return Disc(
        x=left + (circle.x + 0.5) * width / size[0] - 0.5,
        y=top + (circle.y + 0.5) * height / size[1] - 0.5,
        diameter=circle.diameter * scale,
    )


def _rough_place(closed: Floats, vessels: Floats, inside: Mask) -> tuple[int, int]:
    """x and y of the patch that is both brighter than its surround and rich in upright vessels."""
    contrast = _local_mean(closed, inside, 15) - _local_mean(closed, inside, 61)
    # The trunks leave the disc upwards and downwards, while the arcades run sideways.
    trunks = _local_mean(np.abs(_slope(vessels, 1, 0)), inside, 25)
    y, x = np.unravel_index(np.where(inside, contrast * trunks, -np.inf).argmax(), inside.shape)
    return int(x), int(y)


def _best_circle(closed: Floats, inside: Mask, x: int, y: int) -> Disc | None:
    support = _circle_support(closed, inside, x, y)
    # The cup is a bright circle too: of two with similar support, the outer one is the disc.
    merit = support * RADII[:, None, None] ** 0.25
    radius, row, column = np.unravel_index(merit.argmax(), merit.shape)
    if support[radius, row, column] < LEAST_SUPPORT:
        return None
    return Disc(float(x + column - REACH), float(y + row - REACH), float(2 * RADII[radius]))


def _circle_support(closed: Floats, inside: Mask, x: int, y: int) -> Floats:
    """Mean outward darkening, from -1 to 1, by radius, row and column of circles near x, y."""
    half = REACH + LARGEST_RADIUS
    window = np.s_[y : y + 2 * half + 1, x : x + 2 * half + 1]
    smooth = np.asarray(cv2.GaussianBlur(closed, (0, 0), 1), np.float32)
    dx, dy = (np.pad(_slope(smooth, *order) * inside, half)[window] for order in ((1, 0), (0, 1)))
    # Strong edges count little more than clear ones, so that a complete outline beats a bright arc.
    strength = np.hypot(dx, dy) + CLEAR_EDGE
    dx /= strength
    dy /= strength

    centres = 2 * REACH + 1, 2 * REACH + 1
    total = np.zeros((len(RADII), *centres), np.float32)
    for direction in DIRECTIONS.tolist():
        outward_slope = dx * direction.real + dy * direction.imag
        rows = np.rint(RADII * direction.imag).astype(np.intp) + LARGEST_RADIUS
        columns = np.rint(RADII * direction.real).astype(np.intp) + LARGEST_RADIUS
        total -= sliding_window_view(outward_slope, centres)[rows, columns]
    return total / np.float32(len(DIRECTIONS))


def _interior(fov: Mask, size: tuple[int, int]) -> Mask:
    small = cv2.resize(fov.view(np.uint8), size, interpolation=cv2.INTER_NEAREST)
    eroded = cv2.erode(small, _round(2 * RIM + 1), borderType=cv2.BORDER_CONSTANT, borderValue=(0,))
    return eroded.astype(np.bool_)


def _log_brightness(image: Image, size: tuple[int, int]) -> Floats:
    """Logarithmic, so that an edge is as strong in a dim part of the picture as in a lit one."""
    # Averaging every pixel of a large photograph would take longer than all the rest.
    doubled = cv2.resize(image, (2 * size[0], 2 * size[1]))
    small = cv2.resize(doubled, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    # Red shows the whole disc and green mostly the cup, but red is often saturated.
    mixed = 0.75 * small[..., 0] + 0.25 * small[..., 1]
    return np.asarray(np.log(mixed + 10), np.float32)  # the offset quietens noise in the dark


def _without_vessels(brightness: Floats) -> Floats:
    closed = cv2.morphologyEx(brightness, cv2.MORPH_CLOSE, _round(VESSEL_WIDTH))
    return np.asarray(closed, np.float32)


def _local_mean(values: Floats, inside: Mask, width: int) -> Floats:
    """Over the pixels inside, with weights that fall to nothing at a distance of `width`."""
    box = width, width
    weights = inside.astype(np.float32)
    total, weight = (cv2.blur(cv2.blur(term, box), box) for term in (values * weights, weights))
    return np.asarray(total / np.maximum(weight, 1e-3), np.float32)


def _slope(values: Floats, along_x: int, along_y: int) -> Floats:
    return np.asarray(cv2.Sobel(values, cv2.CV_32F, along_x, along_y, scale=1 / 8), np.float32)


def _round(width: int) -> Grey:
    return np.asarray(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)), np.uint8)
