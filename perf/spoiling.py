"""Pictures to try the quality score on: spoilt photographs, and pictures of other things.

None of these faults is made by the code that the network and the score were fitted with.
"""

from collections.abc import Callable, Iterator, Mapping
from importlib.resources import files
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator

from databases.images import read_image
from methods.arrays import Floats, Image, Mask

# A fault takes grey levels, a strength from 0 to 1, and random numbers.
type Fault = Callable[[Floats, float, Generator], object]

_BUNDLED = {
    "skimage.data": "astronaut brick camera cell chelsea chessboard_RGB clock_motion coffee coins "
    "color grass gravel horse hubble_deep_field ihc logo moon motorcycle_left page phantom rocket "
    "text",
    "sklearn.datasets.images": "china flower",
}


def _defocus(values: Floats, strength: float, rng: Generator) -> object:
    radius = 1 + 0.014 * strength * max(values.shape)
    rows, columns = np.indices((2 * int(radius) + 3,) * 2) - int(radius) - 1
    disc = np.clip(radius + 0.5 - np.hypot(rows, columns), 0, 1)
    return cv2.filter2D(values, -1, disc / disc.sum()) + rng.normal(0, 1, values.shape)


def _motion(values: Floats, strength: float, rng: Generator) -> object:
    reach, angle = 2 + int(0.018 * strength * max(values.shape)), rng.uniform(0, np.pi)
    step = np.rint(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    line = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(line, (reach - step).tolist(), (reach + step).tolist(), 1)
    return cv2.filter2D(values, -1, line / line.sum())


def _haze(values: Floats, strength: float, rng: Generator) -> object:
    veiled = values + (0.4 + 0.5 * strength) * (np.array([200, 175, 150]) - values)
    return cv2.GaussianBlur(veiled, (0, 0), 0.5 + strength) + rng.normal(0, 1.5, values.shape)


def _darkness(values: Floats, strength: float, rng: Generator) -> object:
    return values * (0.5 - 0.35 * strength) + rng.normal(0, 1 + 3 * strength, values.shape)


def _noise(values: Floats, strength: float, rng: Generator) -> object:
    return values + rng.normal(0, 4 + 20 * strength, values.shape)


def _shadow(values: Floats, strength: float, rng: Generator) -> object:
    ramp = np.linspace(0, 1, values.shape[1])[:: rng.choice([-1, 1]), None]
    light = np.clip(4 * (ramp - 0.5 * strength), 0.04, 1)
    return values * light + rng.normal(0, 2, values.shape)


def _jpeg(values: Floats, strength: float, rng: Generator) -> object:
    quality = [cv2.IMWRITE_JPEG_QUALITY, round(25 - 20 * strength)]
    return cv2.imdecode(cv2.imencode(".jpg", values.astype(np.uint8), quality)[1], cv2.IMREAD_COLOR)


FAULTS: Mapping[str, Fault] = {
    fault.__name__[1:]: fault
    for fault in (_defocus, _motion, _haze, _darkness, _noise, _shadow, _jpeg)
}


def spoilt(image: Image, fov: Mask, fault: str, rng: Generator) -> Image:
    """Return the photograph with a fault of random strength inside its FOV."""
    values = np.asarray(FAULTS[fault](image.astype(np.float32), rng.random(), rng))
    return np.where(fov[..., None], values.round().clip(0, 255).astype(np.uint8), image)


def other_pictures() -> Iterator[tuple[str, Image]]:
    """Yield the pictures that come with scikit-image and scikit-learn and show no retina."""
    for package, names in _BUNDLED.items():
        for path in sorted(Path(str(files(package))).iterdir()):
            if path.stem in names.split():
                yield path.stem, read_image(path)


def as_disc(image: Image, tinted: bool = False) -> Image:
    """Cut the middle of a picture to a disc on black, perhaps in the colour of a fundus."""
    side = min(image.shape[:2])
    top, left = ((length - side) // 2 for length in image.shape[:2])
    square = cv2.resize(image[top : top + side, left : left + side], (600, 600))
    if tinted:
        square = (70 + 0.6 * square.mean(axis=2, keepdims=True)) * [1, 0.5, 0.22]
    inside = np.hypot(*np.indices((600, 600)) - 299.5) < 290
    return np.asarray(square * inside[..., None], np.uint8)
