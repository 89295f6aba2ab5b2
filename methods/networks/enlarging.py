"""Enlarging a network's probabilities many times, so that vessels stay smooth and connected."""

import cv2
import numpy as np

from methods.arrays import Floats

_LEAST = 1e-5  # probability, which keeps the logits finite
_ALONG = {0: 0.3, 1: 0.23, -1: 0.23, 2: 0.12, -2: 0.12}  # weights, by the offset in pixels
_DIRECTION_SIGMA = 1.5  # px


def smoothly_enlarged(probabilities: Floats, shape: tuple[int, ...]) -> Floats:
    """Return the probabilities at a larger shape, without the steps of their pixels.

    Probabilities saturate, so interpolating them scallops edges and cuts slanting vessels into
    dashes. Their logits say where in a pixel the edge lies.
    """
    clipped = probabilities.clip(_LEAST, 1 - _LEAST)
    logits = _along_vessels(np.log(clipped / (1 - clipped)))
    # From three times the size on, the rest can be linear, which spares most exponentials.
    fine = cv2.resize(logits, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    return np.asarray(cv2.resize(1 / (1 + np.exp(-fine)), shape[::-1]), np.float32)


def _along_vessels(logits: Floats) -> Floats:
    """Average each pixel with its neighbours in the direction in which the map changes least."""
    dx, dy = (cv2.Scharr(logits, cv2.CV_32F, *order) for order in ((1, 0), (0, 1)))
    cosine, sine = (  # of twice the gradient's angle, which both sides of a vessel share
        cv2.GaussianBlur(part, (0, 0), _DIRECTION_SIGMA) for part in (dx**2 - dy**2, 2 * dx * dy)
    )
    across = np.arctan2(sine, cosine) / 2
    step_x, step_y = -np.sin(across), np.cos(across)
    y, x = np.indices(logits.shape, np.float32)
    mean = np.zeros_like(logits)
    for offset, weight in _ALONG.items():
        places = x + offset * step_x, y + offset * step_y
        mean += weight * cv2.remap(logits, *places, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE)
    return mean
