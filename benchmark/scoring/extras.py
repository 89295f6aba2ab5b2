"""Scores of connectivity, thin vessels and precision. All but the components are in percent."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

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
    label_facts: dict[Hashable, Any]  # shared by all predictions of this image

    def of_label[Fact](self, compute: Callable[[Prediction], Fact]) -> Fact:
        """Return `compute(self)`, which must not depend on the mask, computed once per image."""
        if compute not in self.label_facts:
            self.label_facts[compute] = compute(self)
        fact: Fact = self.label_facts[compute]
        return fact


def cl_dice(prediction: Prediction) -> float:
    """Return the harmonic mean of each skeleton's share in the other mask (Shit et al., 2021)."""
    correct = _share(_skeleton(prediction.mask), prediction.reference)
    found = _share(prediction.of_label(_label_skeleton), prediction.mask)
    return 2 * correct * found / (correct + found or 1)


def thin_sensitivity(prediction: Prediction) -> float | None:
    thin = prediction.of_label(_thin_vessels)
    return _share(thin, prediction.mask) if thin.any() else None


def excess_components(prediction: Prediction) -> int:
    return _components(prediction.mask) - prediction.of_label(_label_components)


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


def _skeleton(mask: Mask) -> Mask:
    from skimage.morphology import skeletonize  # as clDice's authors do; another thinning moves it

    return np.asarray(skeletonize(mask))


def _label_skeleton(prediction: Prediction) -> Mask:
    return _skeleton(prediction.reference)


def _thin_vessels(prediction: Prediction) -> Mask:
    return narrower_than(prediction.reference, prediction.thin_width)


def _label_components(prediction: Prediction) -> int:
    return _components(prediction.reference)


def _share(part: Mask, within: Mask) -> float:
    return 100 * int(np.count_nonzero(part & within)) / max(int(np.count_nonzero(part)), 1)


def _components(mask: Mask) -> int:
    return int(cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[0])
