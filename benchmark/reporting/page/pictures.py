"""One image for the page: its photograph, and its label and masks as the bits of one picture.

The page paints the errors from these. Masks resemble each other, so together they compress best.
"""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import cv2
import numpy as np
import PIL.Image

from benchmark.storage.overlays import crop_to
from databases.sample import Sample
from methods.arrays import Image, Mask

# Bits 3 to 7 of each channel. Browsers that resist fingerprinting add noise to the lowest ones.
MOST_MASKS = 14  # after the label
_LONGEST_MASK, _LONGEST_PHOTOGRAPH = 1200, 700


class Picture(NamedTuple):
    photograph: bytes  # WebP, as are the bits
    bits: bytes
    step: int  # of the image's pixels, so many across and down make one


def picture(sample: Sample, masks: Sequence[Mask | None], region: Mask) -> Picture:
    """Encode the scored region. Of a large image it takes every few pixels, and mixes none."""
    crop = crop_to(region)
    step = -(-max(region[crop].shape) // _LONGEST_MASK)
    inside = region[crop][::step, ::step]
    channels = np.full((3, *inside.shape), 4, np.uint8)
    for number, mask in enumerate([sample.reference, *masks]):
        if mask is not None:
            channel, bit = divmod(number, 5)
            channels[channel] += (mask[crop][::step, ::step] & inside) * np.uint8(8 << bit)
    photograph = sample.image[crop]
    if (ratio := _LONGEST_PHOTOGRAPH / max(photograph.shape)) < 1:
        size = [max(round(ratio * side), 1) for side in photograph.shape[1::-1]]
        photograph = np.asarray(
            cv2.resize(photograph, size, interpolation=cv2.INTER_AREA), np.uint8
        )
    bits = _webp(np.dstack(tuple(channels)), lossless=True, quality=0, method=0)
    return Picture(_webp(photograph, quality=65, method=0), bits, step)


def _webp(pixels: Image, **settings: Any) -> bytes:
    content = io.BytesIO()
    PIL.Image.fromarray(pixels).save(content, "WEBP", **settings)
    return content.getvalue()
