"""scikit-image's Frangi filter, written as a plug-in is."""

import cv2
import numpy as np

from methods.arrays import Image, Mask, Score
from methods.plugin import as_method, plugin

# Up to a width of exactly 1, scikit-image filters with 143 taps, of which 130 are 0 in float32.
_SIGMAS = (1 + 1e-9, 1.6, 2.5)


@plugin(
    search={
        "preprocess": ("pad", "clahe"),
        "scale": (0.7, 1, 1.4, 2),
        "threshold": np.arange(2, 96) / 100,
    },
    lengths=["scale"],
    limits={"scale": (0.5, 100), "contrast": (0.01, 1000)},
    threshold=0.1,
    preprocess="pad",
    citation="Frangi, Niessen, Vincken, Viergever, MICCAI 1998, doi:10.1007/BFb0056195",
)
def frangi(image: Image, fov: Mask, scale: float = 1.0, contrast: float = 6.0) -> Score:
    """scikit-image's Frangi filter at three widths, on green shrunk by `scale`."""
    from skimage import filters

    size = [max(round(side / scale), 2) for side in fov.shape[::-1]]
    green = cv2.resize(image[..., 1].astype(np.float32), size, interpolation=cv2.INTER_AREA)
    # Second derivatives fall with the square of the width, which scikit-image leaves as it is.
    ridges = [filters.frangi(green, [sigma], gamma=contrast / sigma**2) for sigma in _SIGMAS]
    return np.asarray(cv2.resize(np.max(ridges, axis=0), fov.shape[::-1]), np.float32)


Frangi = as_method(frangi, "frangi", origin="defaults chosen on DRIVE's training images", version=1)
