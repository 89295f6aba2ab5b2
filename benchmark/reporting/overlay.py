"""A mask's errors, painted on its photograph."""

import numpy as np

from methods.arrays import Image, Mask

# Orange and sky blue of Okabe and Ito's palette stay apart under every colour blindness.
FOUND, FALSE_ALARM, MISSED = (255, 255, 255), (230, 159, 0), (86, 180, 233)


def error_overlay(image: Image, mask: Mask, reference: Mask, fov: Mask) -> Image:
    overlay = np.repeat(image[..., 1:2] // 2, 3, axis=2)
    overlay[mask & reference] = FOUND
    overlay[mask & ~reference] = FALSE_ALARM
    overlay[reference & fov & ~mask] = MISSED
    return overlay
