"""An error overlay, cropped and shrunk for the page."""

import io
from typing import NamedTuple

import cv2
import numpy as np
import PIL.Image

from benchmark.storage.overlays import FALSE_ALARM, MISSED, error_overlay
from databases.sample import Sample
from methods.arrays import Image, Mask

_LONGEST_SIDE = 760


class Picture(NamedTuple):
    jpeg: bytes
    width: int
    height: int


def error_picture(sample: Sample, mask: Mask, region: Mask) -> Picture:
    left, top, width, height = cv2.boundingRect(region.view(np.uint8))
    crop = np.s_[top : top + height, left : left + width] if width else np.s_[:, :]
    overlay = error_overlay(sample.image[crop], mask[crop], sample.reference[crop], region[crop])
    picture, content = PIL.Image.fromarray(shrunk(overlay, _LONGEST_SIDE)), io.BytesIO()
    # Without subsampling, a line of one pixel keeps its colour. With `optimize`, Pillow fails on
    # a picture that needs over a byte per pixel, as the errors of a noisy prediction do.
    picture.save(content, "JPEG", quality=85, subsampling=0)
    return Picture(content.getvalue(), *picture.size)


def shrunk(overlay: Image, side: int) -> Image:
    """Shrink an overlay. An error weighs as the root of its share, or thin ones would fade."""
    ratio = side / max(overlay.shape)
    if ratio >= 1:
        return overlay
    size = [max(round(ratio * length), 1) for length in overlay.shape[1::-1]]
    small = cv2.resize(overlay, size, interpolation=cv2.INTER_AREA).astype(np.float32)
    for colour in (FALSE_ALARM, MISSED):
        marked = cv2.inRange(overlay, np.array(colour), np.array(colour))
        share = cv2.resize(marked, size, interpolation=cv2.INTER_AREA)[..., None] / 255
        more = np.sqrt(share) / (1 + np.sqrt(share))  # takes a weight of `share` to its root
        small += more * (colour - small)
    return np.rint(small).astype(np.uint8)
