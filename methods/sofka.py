"""A reconstruction of Sofka and Stewart's likelihood-ratio vesselness.

Only an executable was ever released, so this follows the paper's outline, not its program.
"""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Grey, Image, Integers, Mask, Plane, Score
from methods.compiled import kernel
from methods.contract import PREPROCESS, ClassicalMethod, Model, Preset, green, grown_presets
from methods.lanes import NARROW, load_narrow, maximum, repeat_narrow, store
from methods.likelihood_ratio import fit_tables, log_ratio
from methods.parameters import Choice, Growth, OrNone, Parameter, Real, SetOf, Step, Whole
from methods.preprocessing import pad_only
from methods.ridges import Ridges, measure_ridges
from methods.search_space import SearchSpace, evenly
from methods.shifted_sums import LOWEST
from methods.supervised import Example, Supervised, TrainingError, TrainingSet

SMALLEST_SCALE = 0.5  # px; a narrower profile has no shape on the pixel grid
FLOOR = -30  # the score where no centre line reaches
DISC = 0.8  # a centre-line pixel holds its value up to so many times its scale,
SKIRT = 2  # and this many pixels further,
SLOPE = 8  # losing so much with each
THRESHOLDS = evenly(-5, 25, 0.05)  # training and search choose among these


@dataclass(frozen=True, kw_only=True)
class Sofka(ClassicalMethod, Supervised):
    name = "sofka"
    display_name = "Sofka-style"
    version = 2
    like_versions = (1,)
    summary = (
        "matched filters, confidences and wall strengths, turned into a learnt likelihood ratio"
    )
    citation = "Sofka, Stewart, IEEE TMI 25(12), 1531-1546, 2006, doi:10.1109/TMI.2006.884190"
    caveat = "a Sofka-style reconstruction, not the authors' executable"
    presets: ClassVar[Mapping[str, Preset]] = grown_presets("the default setting")
    shipped_variants = ({}, {"colour": "luminance"})

    colour: Annotated[
        str, Parameter("", "the plane to work on", Choice(("green", "luminance")), Step.PREPARE)
    ] = "green"
    max_side: Annotated[
        int | None,
        Parameter(
            "",
            "shrink larger pictures to this, px",
            OrNone(Whole(32, 20_000), "none"),
            Step.PREPARE,
        ),
    ] = None
    scales: Annotated[
        tuple[float, ...],
        Parameter(
            "σ", "vessel half-widths, px", SetOf(Real(SMALLEST_SCALE, 60), 16), growth=Growth.LENGTH
        ),
    ] = (1, 1.26, 1.59, 2, 2.52, 3.17, 4)
    zoom: Annotated[
        float,
        Parameter("", "multiplies every other length", Real(0.5, 15), growth=Growth.LENGTH),
    ] = 1
    threshold: Annotated[
        float | None,
        Parameter(
            "τ",
            "on the log ratio; trained is the most accurate one on the training images",
            OrNone(Real(FLOOR, 100), "trained"),
            Step.DECIDE,
        ),
    ] = None

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        return SearchSpace("grid", {"threshold": THRESHOLDS})

    def scaled(self, ratio: float) -> Self:
        # The scales stop growing or shrinking when the other lengths do.
        return super().scaled(min(max(ratio, 0.5 / self.zoom), 15 / self.zoom))

    def model_kind(self) -> dict[str, Hashable]:
        return {"preprocess": self.preprocess, "colour": self.colour}

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return pad_only(grey, known)

    def preparation(self) -> dict[str, Any]:
        return super().preparation() | ({PREPROCESS: "pad"} if self.preprocess == "authors" else {})

    def prepare(self, image: Image, fov: Mask) -> Plane:
        grey = green(image) if self.colour == "green" else _luminance(image)
        if self.max_side is None or max(fov.shape) <= self.max_side:
            return self.prepare_grey(grey, fov)
        shrink = partial(_resized, factor=self.max_side / max(fov.shape))
        plane = self.prepare_grey(shrink(grey), shrink(fov.view(np.uint8) * np.uint8(255)) > 127)
        return replace(plane, original=(fov.shape[0], fov.shape[1]))

    def ridges(self, plane: Plane) -> Ridges:
        # Lengths shrink with the picture, but no further than to those of the default setting.
        factor = max(plane.shrinkage, min(1 / self.zoom, 1))
        scales = tuple(max(factor * scale, SMALLEST_SCALE) for scale in self.scales)
        return plane.reuse(_ridges, scales, factor * self.zoom)

    def fit(self, training: TrainingSet, seed: int) -> Model:
        images = training.map(_labelled)
        vessel = np.vstack([image.ridges.measurements[image.on_centre_line] for image in images])
        background = np.vstack([image.ridges.measurements[image.off_vessels] for image in images])
        if not (len(vessel) and len(background)):
            raise TrainingError("the training images lack ridges on vessels or beside them")
        tables = fit_tables(vessel, background)
        gains = np.sum([_accuracy_gains(image, tables) for image in images], axis=0)
        return {**tables, "threshold": np.array([THRESHOLDS[gains.argmax()]])}

    def respond(self, plane: Plane, model: Model) -> Score:
        ridges = self.ridges(plane)
        evidence = log_ratio(ridges.measurements, model)
        return plane.enlarged(widened(ridges, evidence, plane.fov.shape))

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > (float(model["threshold"][0]) if self.threshold is None else self.threshold)


def _ridges(plane: Plane, scales: tuple[float, ...], zoom: float) -> Ridges:
    return measure_ridges(plane.values, plane.fov, scales, zoom)


class _Labelled(NamedTuple):
    """A training image's ridges, kept so that choosing the threshold need not find them again."""

    ridges: Ridges
    on_centre_line: Mask  # for each ridge pixel
    off_vessels: Mask
    shape: tuple[int, ...]  # of the plane, which may be shrunk
    photograph: tuple[int, ...]  # its shape
    classes: NDArray[np.uint8]  # its vessel and its background pixels, as packed bits


def _labelled(example: Example[Sofka]) -> _Labelled:
    from skimage.morphology import skeletonize

    ridges = example.method.ridges(example.plane)
    vessels = (
        _resized(example.reference.view(np.uint8) * np.uint8(255), example.plane.shrinkage) > 127
    )
    side = 2 * max(round(ridges.zoom), 1) + 1
    central = cv2.dilate(skeletonize(vessels).astype(np.uint8), np.ones((side, side), np.uint8))
    at = tuple(ridges.positions.T)
    sides = central[at] > 0, ~vessels[at] & (central[at] == 0)
    classes = np.packbits([example.fov & example.reference, example.fov & ~example.reference])
    return _Labelled(ridges, *sides, example.plane.fov.shape, example.fov.shape, classes)


def _accuracy_gains(image: _Labelled, model: Model) -> Integers:
    """Return the true positives less the false positives, for each threshold."""
    score = widened(image.ridges, log_ratio(image.ridges.measurements, model), image.shape)
    scores = cv2.resize(score, image.photograph[::-1]).ravel()
    classes = np.unpackbits(image.classes, count=2 * len(scores)).view(np.bool_).reshape(2, -1)
    counted = scores >= THRESHOLDS[0]
    vessel, background = (
        np.histogram(scores[mask & counted], [*THRESHOLDS, np.inf])[0] for mask in classes
    )
    return np.cumsum((vessel - background)[::-1])[::-1]


def _luminance(image: Image) -> Grey:
    return np.asarray(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def _resized(grey: Grey, factor: float) -> Grey:
    size = [max(round(factor * length), 1) for length in grey.shape[::-1]]
    return np.asarray(cv2.resize(grey, size, interpolation=cv2.INTER_AREA))


def widened(ridges: Ridges, evidence: Floats, shape: tuple[int, ...]) -> Score:
    """Spread each centre-line pixel's evidence over a disc with a sloping skirt."""
    radii = DISC * np.unique(ridges.scales)
    reaches = radii.astype(np.float64) + SKIRT * ridges.zoom
    border = int(reaches.max(initial=0))
    losses = np.full((len(radii), 2 * border + 1, 2 * border + NARROW), -LOWEST, np.float32)
    for loss, radius, reach in zip(losses, radii, reaches, strict=True):
        squares = np.add.outer(*[np.arange(-int(reach), int(reach) + 1) ** 2] * 2)
        beyond = np.maximum(np.sqrt(squares, dtype=np.float32) - radius, 0)
        skirt = np.float32(SLOPE / ridges.zoom) * beyond
        loss[: len(skirt), : len(skirt)] = np.where(squares <= reach**2, skirt, -LOWEST)
    score = np.full((shape[0] + 2 * border, shape[1] + 2 * border + NARROW), FLOOR, np.float32)
    kinds, halves = radii.searchsorted(DISC * ridges.scales), reaches.astype(np.int64)
    _spread(ridges.positions + border, kinds, halves, losses, evidence, score)
    return np.ascontiguousarray(score[border : border + shape[0], border : border + shape[1]])


@kernel
def _spread(
    centres: Integers,
    kinds: Integers,
    halves: Integers,
    losses: Floats,
    evidence: Floats,
    score: Score,
) -> None:
    for n, kind in enumerate(kinds):
        half, level = halves[kind], repeat_narrow(evidence[n])
        corner = (centres[n, 0] - half) * score.shape[1] + centres[n, 1] - half
        for y in range(2 * half + 1):
            for x in range(0, 2 * half + 1, NARROW):
                at = corner + y * score.shape[1] + x
                loss = load_narrow(losses, (kind * losses.shape[1] + y) * losses.shape[2] + x)
                store(score, at, maximum(load_narrow(score, at), level - loss))
