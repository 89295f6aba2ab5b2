"""The light margin that a page, a slide or a screenshot puts round a photograph."""

import cv2
import numpy as np
from numpy.typing import NDArray

from databases.sample import Image, Mask

type Box = tuple[slice, slice]  # rows, columns

LIGHTEST_SURROUND = 72  # grey level; some of ARIA's surrounds are a grey of 60
FLAT = 8  # grey levels by which a margin's colour may drift along a side
TOLERANCE = 20  # grey levels by which one of its pixels may differ, for grain and JPEG's ringing
SMALLEST_PHOTOGRAPH = 0.03  # share of the page; a smaller spot may be the optic disc of a crop
FRINGE = 2  # px that go with a margin whose edge is blurred or compressed


def remove_margin(image: Image) -> tuple[Image, Box] | None:
    """Return the image with its margin painted black, and the box of its largest photograph.

    A margin has one light colour, fills a side of the image and ends at a sharp edge.
    """
    height, width = image.shape[:2]
    # The second look is for a page with a line round it, or on a scanner's dark lid.
    for inset in (0, min(height, width) // 50):
        page = image[inset : height - inset, inset : width - inset]
        for side in (page[0], page[-1], page[:, 0], page[:, -1]):
            colour = _flat_light_colour(side)
            if colour is not None and (found := _split(np.ascontiguousarray(page), colour)):
                margin, photograph = (np.pad(mask, inset, "edge") for mask in found)
                x, y, across, down = cv2.boundingRect(photograph.view(np.uint8))
                return image * ~margin[..., None], (slice(y, y + down), slice(x, x + across))
    return None


def _flat_light_colour(side: Image) -> NDArray[np.float64] | None:
    if np.count_nonzero(side > LIGHTEST_SURROUND) < len(side) / 2:
        return None
    stretches = cv2.resize(np.ascontiguousarray(side[None]), (64, 1), interpolation=cv2.INTER_AREA)
    colour: NDArray[np.float64] = np.median(stretches[0], axis=0)
    flat = np.abs(stretches[0] - colour).max(axis=1) <= FLAT
    return colour if flat.mean() >= 0.8 and colour.max() > LIGHTEST_SURROUND else None


def _split(page: Image, colour: NDArray[np.float64]) -> tuple[Mask, Mask] | None:
    """Return the margin of this colour and the largest photograph, if it is a margin."""

    def within(levels: int) -> Mask:
        return cv2.inRange(page, colour - levels, colour + levels) > 0

    # The padding joins the margins of all sides into one region.
    padded = np.pad(within(TOLERANCE), 1, constant_values=True)
    regions = cv2.connectedComponents(padded.view(np.uint8))[1]
    margin = regions[1:-1, 1:-1] == regions[0, 0]
    count, parts, statistics, _ = cv2.connectedComponentsWithStats((~margin).view(np.uint8))
    if count < 2:
        return None
    photograph = parts == 1 + statistics[1:, cv2.CC_STAT_AREA].argmax()
    # Grain averages out of a margin, but vessels and shading stay in a retina.
    level = cv2.inRange(cv2.blur(page, (5, 5)), colour - FLAT, colour + FLAT) > 0
    plain = ~_grown(~margin, 2)
    shaded = np.count_nonzero(plain & ~level) > 0.05 * np.count_nonzero(plain)
    if shaded or photograph.mean() < SMALLEST_PHOTOGRAPH:
        return None
    fringed = _grown(margin, FRINGE)
    core = photograph & ~fringed
    rim = core & _grown(fringed, 2)
    # An evenly lit retina is no margin: it fades away, or has only its surround beside it.
    if np.count_nonzero(rim & ~within(2 * TOLERANCE)) <= 0.75 * np.count_nonzero(rim):
        return None
    levels = page[core][::7].max(axis=1)
    if np.mean(levels > np.percentile(levels, 1) + FLAT) < 0.1:
        return None
    outermost = photograph & _grown(margin, 1)
    blur = np.abs(page[outermost].mean(axis=0) - page[rim].mean(axis=0)).max()
    return (margin, photograph) if blur < FLAT / 2 else (fringed, core)


def _grown(mask: Mask, pixels: int) -> Mask:
    return cv2.dilate(mask.view(np.uint8), np.ones((2 * pixels + 1,) * 2, np.uint8)) > 0
