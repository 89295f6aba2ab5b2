"""A mask, its errors, vessel edges or landmarks, painted on their photograph."""

from collections.abc import Sequence

import cv2
import numpy as np

from methods.arrays import Floats, Image, Mask
from methods.widths.measuring import Segment

# Orange and sky blue of Okabe and Ito's palette stay apart under every colour blindness.
FOUND, FALSE_ALARM, MISSED = (255, 255, 255), (230, 159, 0), (86, 180, 233)
ERROR_COLOURS = {"Vessel found": FOUND, "False alarm": FALSE_ALARM, "Vessel missed": MISSED}


def crop_to(region: Mask) -> tuple[slice, slice]:
    """Return the rows and columns that hold a region; all of them if it is empty."""
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    height, width = (height, width) if width else region.shape
    return slice(top, top + height), slice(left, left + width)


def error_overlay(image: Image, mask: Mask, reference: Mask, fov: Mask) -> Image:
    overlay = np.repeat(image[..., 1:2] // 2, 3, axis=2)
    overlay[mask & reference] = FOUND
    overlay[mask & ~reference] = FALSE_ALARM
    overlay[reference & fov & ~mask] = MISSED
    return overlay


def vessel_overlay(image: Image, mask: Mask) -> Image:
    overlay = image.copy()
    overlay[mask] = MISSED  # blue stands out from any fundus
    return overlay


def edge_overlay(image: Image, segments: Sequence[Segment]) -> Image:
    """Draw each segment's edges and number. Small images are enlarged, since edges lie close."""
    zoom = max(round(1600 / max(image.shape)), 1)
    overlay = np.asarray(cv2.resize(image, None, fx=zoom, fy=zoom), np.uint8)
    size = max(overlay.shape) / 4000
    for segment in segments:
        for edge in (segment.left, segment.right):
            points = (edge[~np.isnan(segment.widths), ::-1] + 0.5) * zoom - 0.5
            sixteenths = np.rint(16 * points).astype(np.int32)
            cv2.polylines(overlay, [sixteenths], False, MISSED, 1, cv2.LINE_AA, shift=4)
    for number, segment in enumerate(segments, 1):
        y, x = np.rint(segment.centres[len(segment.centres) // 2] * zoom).astype(int).tolist()
        font = cv2.FONT_HERSHEY_SIMPLEX
        cv2.putText(overlay, str(number), (x, y), font, size, FOUND, 1, cv2.LINE_AA)
    return overlay


def landmark_overlay(image: Image, points: Floats) -> Image:
    overlay, radius = image.copy(), max(max(image.shape) // 150, 2)
    hues = np.linspace(0, 255, len(points), endpoint=False).astype(np.uint8)
    colours = cv2.applyColorMap(hues[:, None], cv2.COLORMAP_TURBO)[:, 0, ::-1].tolist()
    for (x, y), colour in zip(np.rint(points).astype(int).tolist(), colours, strict=True):
        cv2.circle(overlay, (x, y), radius + 1, (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(overlay, (x, y), radius, colour, cv2.FILLED, cv2.LINE_AA)
    return overlay
