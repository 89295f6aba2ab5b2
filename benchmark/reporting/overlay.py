"""A mask's errors, or landmarks, painted on their photograph."""

import cv2
import numpy as np

from methods.arrays import Floats, Image, Mask

# Orange and sky blue of Okabe and Ito's palette stay apart under every colour blindness.
FOUND, FALSE_ALARM, MISSED = (255, 255, 255), (230, 159, 0), (86, 180, 233)


def error_overlay(image: Image, mask: Mask, reference: Mask, fov: Mask) -> Image:
    overlay = np.repeat(image[..., 1:2] // 2, 3, axis=2)
    overlay[mask & reference] = FOUND
    overlay[mask & ~reference] = FALSE_ALARM
    overlay[reference & fov & ~mask] = MISSED
    return overlay


def landmark_overlay(image: Image, points: Floats) -> Image:
    overlay, radius = image.copy(), max(max(image.shape) // 150, 2)
    for x, y in np.rint(points).astype(int).tolist():
        cv2.circle(overlay, (x, y), radius + 1, (0, 0, 0), cv2.FILLED, cv2.LINE_AA)
        cv2.circle(overlay, (x, y), radius, MISSED, cv2.FILLED, cv2.LINE_AA)
    return overlay
