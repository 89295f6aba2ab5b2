"""Scores of connectivity, thin vessels and precision. All but the components are in percent."""

from typing import NamedTuple

import cv2
import numpy as np

from benchmark.scoring.ranking import Ranking
from methods.arrays import Mask

THIN = 3  # px of a DRIVE image; narrower vessels are thin


class Prediction(NamedTuple):
    """What a score is computed from: one image's masks (H x W), both empty outside the region."""

    mask: Mask
    reference: Mask
    region: Mask  # the FOV or the whole frame
    thin_width: float  # THIN, at this image's resolution
    ranking: Ranking | None  # the sorted score map; None for a mask without one


def cl_dice(prediction: Prediction) -> float:
    """Return the harmonic mean of each skeleton's share in the other mask (Shit et al., 2021)."""
    from skimage.morphology import skeletonize  # as its authors do; another thinning moves it

    correct = _share(skeletonize(prediction.mask), prediction.reference)
    found = _share(skeletonize(prediction.reference), prediction.mask)
    return 2 * correct * found / (correct + found or 1)


def thin_sensitivity(prediction: Prediction) -> float | None:
    thin = narrower_than(prediction.reference, prediction.thin_width)
    return _share(thin, prediction.mask) if thin.any() else None


def excess_components(prediction: Prediction) -> int:
    return _components(prediction.mask) - _components(prediction.reference)


def precision(prediction: Prediction) -> float:
    return _share(prediction.mask, prediction.reference)


def average_precision(prediction: Prediction) -> float | None:
    assert prediction.ranking
    return prediction.ranking.average_precision()


def narrower_than(vessels: Mask, width: float) -> Mask:
    """Return the vessel pixels that no disc of that diameter inside the vessels reaches."""
    radius = (width + 1) / 2  # from the middle pixel to the first one outside

    def distance_to(target: Mask) -> np.typing.NDArray[np.float32]:
        distances = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, 0)
        return np.asarray(distances, np.float32)

    return vessels & (distance_to(distance_to(~vessels) >= radius) > radius)


def _share(part: Mask, within: Mask) -> float:
    return 100 * int(np.count_nonzero(part & within)) / max(int(np.count_nonzero(part)), 1)


def _components(mask: Mask) -> int:
    return int(cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[0])
