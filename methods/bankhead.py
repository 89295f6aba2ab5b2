"""Bankhead's segmentation: the darkest fraction of a sum of wavelet levels, cleaned by size."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Doubles, Floats, Grey, Image, Mask, Plane, Score
from methods.compiled import index, kernel
from methods.contract import ClassicalMethod, Model, Preset, Sweep, green, grown_presets
from methods.parameters import Choice, Growth, Parameter, Real, SetOf, Step, Whole
from methods.search_space import Range, SearchSpace, Subsets, evenly

_B3_SPLINE = np.array([1, 4, 6, 4, 1]) / 16


def _area(symbol: str, meaning: str) -> Parameter:
    return Parameter(symbol, meaning, Whole(0, 100_000_000), Step.DECIDE, Growth.AREA)


@dataclass(frozen=True, kw_only=True)
class Bankhead(ClassicalMethod):
    name = "bankhead"
    version = 1
    summary = "isotropic undecimated wavelet transform, thresholded at a fraction and cleaned"
    citation = (
        "Bankhead, Scholfield, McGeown, Curtis, PLoS ONE 7(3), e32435, 2012, "
        "doi:10.1371/journal.pone.0032435"
    )
    presets: ClassVar[Mapping[str, Preset]] = grown_presets(
        "no setting by the authors: theirs for DRIVE",
        drive=Preset("the authors' setting", only_here={"working_mask": "green"}),
    )
    swept = "min_object"
    cleaned_roc = ("fraction", evenly(0.01, 0.5, 0.01))

    working_mask: Annotated[
        str,
        Parameter(
            "",
            "where the fraction is taken: the FOV, or green above 20, which suits DRIVE only",
            Choice(("fov", "green")),
            Step.PREPARE,
        ),
    ] = "fov"
    levels: Annotated[
        tuple[int, ...],
        Parameter("Λban", "wavelet levels to add", SetOf(Whole(1, 8), 8), growth=Growth.OCTAVE),
    ] = (2, 3)
    fraction: Annotated[
        float, Parameter("pt", "share of the pixels marked at first", Real(0, 1), Step.DECIDE)
    ] = 0.15
    min_object: Annotated[int, _area("ξs", "smaller objects are removed, px")] = 75
    min_hole: Annotated[int, _area("ξh", "smaller holes are filled, px")] = 20

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        # No object is larger than the largest fraction of the FOV, so that size removes them all.
        sizes = np.geomspace(3, 0.3 * math.pi / 4 * fov_width**2, 39)
        ranges: dict[str, Range] = {
            "levels": Subsets((1, 2, 3, 4, 5), 3)
            if database == "hrf"
            else Subsets((1, 2, 3, 4), 4),
            "fraction": evenly(0.05, 0.3, 0.05),
            "min_object": (0, *(round(size) for size in sizes.tolist())),
        }
        return SearchSpace("grid", ranges, start={"min_hole": 0})

    def sweep(self, score: Score, plane: Plane, values: Sequence[int]) -> Sweep | None:
        if self.min_hole > 1:
            return None
        areas = component_areas(highest_fraction(score, plane.fov, self.fraction))
        return areas, [max(least - 1, 0) for least in values]

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return grey.astype(np.float32)

    def prepare(self, image: Image, fov: Mask) -> Plane:
        plane = super().prepare(image, fov)
        if self.working_mask == "fov":
            return plane
        lit = cv2.erode((green(image) > 20).view(np.uint8), np.ones((3, 3), np.uint8))
        return replace(plane, fov=lit.view(np.bool_))

    def respond(self, plane: Plane, model: Model) -> Score:
        """Return the sum of the levels, negated so that vessels are positive."""
        # Three buffers serve all levels: fresh memory would cost as much as the arithmetic.
        score, *buffers = np.zeros((3, *plane.values.shape), np.float32)
        smooth = plane.values
        for level in range(1, max(self.levels) + 1):
            smoother, taps = buffers[level % 2], _taps(level)
            cv2.sepFilter2D(smooth, -1, taps, taps, smoother, borderType=cv2.BORDER_REFLECT)
            if level in self.levels:
                _add_difference(score.ravel(), smoother.ravel(), smooth.ravel())
            smooth = smoother
        return np.asarray(score)

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        marked = highest_fraction(score, plane.fov, self.fraction)
        return ~without_small(~without_small(marked, self.min_object), self.min_hole)


def _taps(level: int) -> Doubles:
    spacing = 2 ** (level - 1)
    taps = np.zeros(4 * spacing + 1)
    taps[::spacing] = _B3_SPLINE
    return taps


def highest_fraction(score: Score, region: Mask, fraction: float) -> Mask:
    """Mark the highest scores with all ties, but only pixels darker than their surroundings."""
    inside = score[region]
    wanted = math.floor(fraction * len(inside) + 0.5)
    if not wanted:
        return np.zeros_like(region)
    inside.partition(-wanted)
    marked: Mask = score >= inside[-wanted] if inside[-wanted] > 0 else score > 0
    return marked & region


def without_small(mask: Mask, least: int) -> Mask:
    return component_areas(mask) >= least if least > 1 else mask


def component_areas(mask: Mask) -> NDArray[np.int32]:
    """Return the size of each marked pixel's 8-connected component; 0 for the others."""
    count, labels = cv2.connectedComponents(mask.view(np.uint8), connectivity=8)
    areas = np.asarray(labels, np.int32)
    _replace_by_frequency(areas.ravel(), count)
    return areas


@kernel
def _add_difference(total: Floats, plus: Floats, minus: Floats) -> None:
    for at in range(len(total)):
        total[at] += plus[at] - minus[at]


@kernel
def _replace_by_frequency(labels: NDArray[np.int32], count: int) -> None:
    """Replace each label by its count, in place. OpenCV's statistics and bincount are slower."""
    frequency = np.zeros(count, np.int32)
    start = 0
    for at in range(1, len(labels) + 1):
        if at == len(labels) or labels[at] != labels[start]:
            frequency[labels[start]] += at - start
            start = at
    frequency[0] = 0
    for at in range(len(labels)):
        labels[at] = frequency[index(labels[at])]
