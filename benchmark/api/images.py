"""Reading images and masks, and estimating the field of view."""

from numpy.typing import ArrayLike

from databases.images import as_image
from databases.images import read_image as read_image
from databases.images import read_mask as read_mask
from methods.arrays import Mask


def estimate_fov(image: ArrayLike) -> Mask:
    """Estimate the field of view of a fundus image.

    Parameters
    ----------
    image : array_like
        H x W x 3 (RGB) or H x W, as uint8, uint16 or float in [0, 1].

    Returns
    -------
    ndarray
        H x W, True inside the field of view.
    """
    from databases import fov

    return fov.estimate_fov(as_image(image))
