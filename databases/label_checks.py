"""Labels that can be read, but that are probably not those of their image."""

import numpy as np
from numpy.typing import NDArray

from databases.sample import Image, Mask

_WIDTH = 400  # of the FOV, at which image and label are compared
_LEAST_WIDTH = 64  # below it, vessels are too small to tell
_LEAST_CORRELATION = 0.08  # between the built-in databases' worst label and another eye's best


def label_doubt(image: Image, fov: Mask, label: Mask) -> str:
    """Return what speaks against a label, as words that follow "the label"; empty if nothing."""
    if not label.any():
        return "marks no vessel"
    if np.count_nonzero(fov.any(axis=0)) < _LEAST_WIDTH:
        return ""
    if np.count_nonzero(label & fov) < np.count_nonzero(label) / 2:
        return "lies mostly outside the FOV"
    # The sign is free, since vessels are bright in an angiogram.
    if abs(label_correlation(image, fov, label)) < _LEAST_CORRELATION:
        return "does not follow the image's vessels"
    return ""


def label_correlation(image: Image, fov: Mask, label: Mask) -> float:
    """Return the correlation of the label with the darkness of the green channel's fine detail.

    It is NaN for an image without any detail, which says nothing about its label.
    """
    import cv2

    scale = min(1, _WIDTH / np.count_nonzero(fov.any(axis=0)))
    size = [max(1, round(side * scale)) for side in fov.shape[::-1]]

    def shrunk(plane: NDArray[np.uint8]) -> NDArray[np.float32]:
        return np.asarray(cv2.resize(plane, size, interpolation=cv2.INTER_AREA), np.float32)

    # The rim of the FOV is the strongest edge of all.
    core = cv2.erode(shrunk(fov * np.uint8(255)), np.ones((11, 11))) == 255
    if not core.any():
        return np.nan
    planes = shrunk(image[..., 1]), shrunk(label * np.uint8(255))
    green, marks = ((plane - cv2.blur(plane, (9, 9)))[core] for plane in planes)
    # Clipped, so that lesions and burnt-in text do not outweigh the vessels.
    limit = 3 * np.abs(green).mean()
    if not limit:
        return np.nan
    green = green.clip(-limit, limit)
    spread = np.sqrt(np.square(green).sum() * np.square(marks).sum())
    return float(-(green * marks).sum() / spread) if spread else 0
