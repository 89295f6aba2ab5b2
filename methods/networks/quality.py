"""How far a network's mask can be trusted, judged without a label.

The cues describe the tree of vessels and the photograph under it. None is read from inside the
network, so they mean the same for a fine-tuned one.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Image
from methods.pipeline import Segmentation

SIZE = 480  # px of FOV at which the cues are taken; the lengths below are at this size
BLURRED = -0.85  # sharpness; blurred copies of CHASE_DB1 and HRF score an F1 near 50 there
UNLIKE = 5.5  # standard deviations from usable photographs
POOR = 0.5  # quality
_RIM = np.ones((21, 21), np.uint8)  # blurring mixes the surround into half of this
_TINY = 1e-3  # keeps the cues of an empty mask finite


class Cues(NamedTuple):
    certainty: float  # the F1 that the probabilities themselves expect
    length: float  # log of the mask's outline per pixel of FOV
    reach: float  # mean extent of the piece that a marked pixel lies in, as a share of the FOV's
    sharpness: float  # log of the vessels' darkness at a fine scale over that at a coarse one
    slope: float  # log of the gradient across them over their darkness; high on an object's edge
    unevenness: float  # log of the root mean square of their contrast over its mean

    @property
    def appearance(self) -> tuple[float, ...]:
        """All but the certainty, whose usual range differs from network to network."""
        return self[1:]


@dataclass(frozen=True)
class QualityModel:
    """A logistic curve from the cues to F1, and a Gaussian of how usable photographs appear."""

    weights: list[float]  # of the cues, then a constant
    usual: list[float]
    precision: list[list[float]]  # the inverse covariance

    def graded(self, image: Image, result: Segmentation) -> Segmentation:
        """Return the result with its `quality` and `doubt`."""
        if result.blank or not result.fov.any():
            return replace(result, quality=0.0)
        cues = cues_of(image, result)
        quality, distance, doubt = self.quality(cues), self.distance(cues), ""
        if cues.sharpness < BLURRED:
            doubt = "too blurred to use"
        elif distance > UNLIKE:
            doubt = "no tree of vessels: not a fundus photograph, or a very blurred or poor one"
        elif quality < POOR:
            doubt = "low quality: much of the mask may be wrong or missing"
        return replace(result, quality=quality, doubt=doubt)

    def quality(self, cues: Cues) -> float:
        """Return the expected F1, lowered where the cues lie too far out for the curve to hold."""
        expected = (1 + math.tanh(np.dot(self.weights, [*cues, 1]) / 2)) / 2
        return expected / max(self.distance(cues) / UNLIKE, 1) ** 2

    def distance(self, cues: Cues) -> float:
        """Return the Mahalanobis distance from the usual appearance."""
        offset = np.subtract(cues.appearance, self.usual)
        return math.sqrt(offset @ self.precision @ offset)


def cues_of(image: Image, result: Segmentation) -> Cues:
    left, top, width, height = cv2.boundingRect(result.fov.view(np.uint8))
    extent = max(width, height)
    size = [max(round(SIZE * length / extent), 1) for length in (width, height)]
    step = max(extent // (2 * SIZE), 1)  # so the cost does not grow with the photograph

    def resized(values: NDArray[Any], interpolation: int = cv2.INTER_LINEAR) -> NDArray[Any]:
        box = values[top : top + height : step, left : left + width : step]
        return cv2.resize(box, size, interpolation=interpolation)

    fov, mask = (resized(region.view(np.uint8)) for region in (result.fov, result.mask))
    outline = sum(np.count_nonzero(lines[1:] != lines[:-1]) for lines in (mask, mask.T))
    grey = resized(image[..., 1], cv2.INTER_AREA if extent > SIZE else cv2.INTER_CUBIC)
    return Cues(
        _certainty(resized(result.score, cv2.INTER_NEAREST_EXACT) * fov, mask),
        math.log(outline / max(cv2.countNonZero(fov), 1) + 0.005),
        _reach(mask),
        *_looks(grey, mask & cv2.erode(fov, _RIM, borderValue=(0,))),
    )


def _certainty(probabilities: NDArray[Any], mask: NDArray[Any]) -> float:
    """A pixel of slack leaves out the vessels' edges, whose steepness depends on resizing."""
    slack, marked = np.ones((3, 3), np.uint8), cv2.countNonZero(mask)
    found = marked * cv2.mean(cv2.dilate(probabilities, slack), mask)[0]
    missed = float((probabilities * (1 - cv2.dilate(mask, slack))).sum())
    return 2 * found / (found + missed + marked + 1)


def _reach(mask: NDArray[Any]) -> float:
    # At half the size, which closes the gaps of a pixel that thin vessels have.
    halved = cv2.dilate(mask, np.ones((2, 2), np.uint8))[::2, ::2]
    pieces = cv2.connectedComponentsWithStats(halved)[2][1:].astype(np.int64)
    extents = pieces[:, [cv2.CC_STAT_WIDTH, cv2.CC_STAT_HEIGHT]].max(axis=1)
    areas = pieces[:, cv2.CC_STAT_AREA]
    return float(2 * extents @ areas / (areas.sum() + 1) / SIZE)


def _looks(grey: NDArray[Any], vessels: NDArray[Any]) -> tuple[float, float, float]:
    """Return the sharpness, slope and unevenness. Noise cancels in means along the vessels."""
    grey = grey.astype(np.float32)
    blurs = [cv2.GaussianBlur(grey, (6 * sigma + 1,) * 2, sigma).ravel() for sigma in (1, 2, 4)]
    places, down = np.flatnonzero(vessels.view(np.bool_)), grey.shape[1]
    if not len(places):
        return 0.0, 0.0, 0.0
    fine, middle, coarse = (blur[places] for blur in blurs)
    gradient = np.hypot(*(blurs[2][places + step] - blurs[2][places - step] for step in (1, down)))
    contrast = (coarse - fine) / (coarse + 10)

    def log_ratio(above: float, below: float) -> float:
        return math.log(max(above, _TINY) / max(below, _TINY))

    return (
        log_ratio((middle - fine).mean(), (coarse - middle).mean()),
        log_ratio(gradient.mean(), (coarse - fine).mean()),
        log_ratio(math.sqrt(np.square(contrast).mean()), contrast.mean()),
    )
