"""What accuracy hides: connectivity, thin vessels and precision."""

import cv2
import numpy as np

from benchmark.scoring.ranking import Ranking
from methods.arrays import Mask

THIN = 3  # px of a DRIVE image; narrower vessels are thin

type Extras = dict[str, float | None]


def extra_scores(
    mask: Mask, reference: Mask, region: Mask, thin_width: float, ranking: Ranking | None
) -> Extras:
    """In percent, but for the components. `ranking` is None for a mask without scores."""
    mask, reference = mask & region, reference & region
    thin_part = narrower_than(reference, thin_width)
    return {
        "cldice": cl_dice(mask, reference),
        "thin_sn": _share(thin_part, mask) if thin_part.any() else None,
        "components": _components(mask) - _components(reference),
        "precision": _share(mask, reference),
        "auprc": ranking.average_precision() if ranking else None,
    }


def cl_dice(mask: Mask, reference: Mask) -> float:
    """The harmonic mean of each skeleton's share in the other mask (Shit et al., CVPR 2021)."""
    from skimage.morphology import skeletonize  # as its authors do; another thinning moves it

    precision = _share(skeletonize(mask), reference)
    sensitivity = _share(skeletonize(reference), mask)
    return 2 * precision * sensitivity / (precision + sensitivity or 1)


def narrower_than(vessels: Mask, width: float) -> Mask:
    """The pixels that no disc of that diameter covers or touches, if it lies inside the vessels."""
    radius = (width + 1) / 2  # from the middle pixel to the first one outside

    def distance_to(target: Mask) -> np.typing.NDArray[np.float32]:
        distances = cv2.distanceTransform((~target).view(np.uint8), cv2.DIST_L2, 0)
        return np.asarray(distances, np.float32)

    return vessels & (distance_to(distance_to(~vessels) >= radius) > radius)


def _share(part: Mask, within: Mask) -> float:
    return 100 * int(np.count_nonzero(part & within)) / max(int(np.count_nonzero(part)), 1)


def _components(mask: Mask) -> int:
    return int(cv2.connectedComponents(mask.view(np.uint8), connectivity=8)[0])
