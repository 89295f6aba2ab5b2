"""Soares's method: Morlet wavelet features and a Bayes classifier of two Gaussian mixtures."""

import math
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Grey, Image, Mask, Plane, Score
from methods.contract import ClassicalMethod, Model, Preset, grown_presets
from methods.filter_bank import Bank, largest_modulus
from methods.mixture import Mixture, fit_mixture, share_of_first
from methods.parameters import Growth, Parameter, Real, SetOf, Step, Whole
from methods.preprocessing import MARGIN, grey_levels, pad
from methods.search_space import Range, SearchSpace, Subsets, evenly
from methods.standardising import standardised
from methods.supervised import Example, PixelClassifier, TrainingError, TrainingSet

FREQUENCY = 3  # k0, across the vessel
ELONGATION = 4  # epsilon: the envelope's variance along the vessel over that across it
ANGLES = np.deg2rad(np.arange(0, 180, 10))
CLASSES = ("vessel", "background")


def _components(symbol: str, kind: str) -> Parameter:
    return Parameter(symbol, f"Gaussians of the {kind} mixture", Whole(1, 200), Step.FIT)


@dataclass(frozen=True, kw_only=True)
class Soares(ClassicalMethod, PixelClassifier):
    name = "soares"
    version = 2
    like_versions = (1,)
    summary = "Morlet wavelet features, classified by two Gaussian mixtures"
    citation = (
        "Soares, Leandro, Cesar, Jelinek, Cree, IEEE TMI 25(9), 2006, doi:10.1109/TMI.2006.879967"
    )
    presets: ClassVar[Mapping[str, Preset]] = grown_presets(
        "no setting by the authors: theirs for DRIVE",
        drive=Preset("the authors' setting"),
        stare=Preset("the authors' setting"),
    )
    shipped_variants = ({}, {"scales": (2, 3, 5)})

    scales: Annotated[
        tuple[float, ...],
        Parameter("Λmor", "wavelet scales, px", SetOf(Real(1, 60), 32), growth=Growth.LENGTH),
    ] = (2, 3, 4, 5)
    samples: Annotated[
        int, Parameter("ns", "training pixels in all", Whole(1000, 10_000_000), Step.FIT)
    ] = 1_000_000
    vessel_components: Annotated[int, _components("ng1", "vessel")] = 20
    background_components: Annotated[int, _components("ng2", "background")] = 20
    threshold: Annotated[
        float, Parameter("", "on the probability of vessel", Real(0, 1), Step.DECIDE)
    ] = 0.5

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        samples = 300_000 if database in ("chase", "hrf") else 200_000
        sizes = {"samples": samples, "vessel_components": 30, "background_components": 40}
        # The thesis keeps the threshold at 0.5, which would hold back this method alone under MCC.
        ranges: dict[str, Range] = {
            "scales": Subsets(evenly(1, 17, 1), 3),
            "threshold": evenly(0.1, 0.9, 0.05),
        }
        return SearchSpace("greedy", ranges, start=sizes)

    def scaled(self, ratio: float) -> Self:
        # Scales that met at a limit would merge, and no longer fit a model.
        return super().scaled(min(max(ratio, 1 / self.scales[0]), 60 / self.scales[-1]))

    def model_kind(self) -> dict[str, Hashable]:
        return {"preprocess": self.preprocess, "number of scales": len(self.scales)}

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return grey_levels(pad(grey, known, rounds=80, unreached=1, keep_margin=True))

    def prepare(self, image: Image, fov: Mask) -> Plane:
        """Preprocess with a margin, since the wavelet transform wraps round the plane's edges."""
        plane = super().prepare(image, fov)
        if self.preprocess == "authors":
            return plane
        return replace(plane, values=np.pad(plane.values, MARGIN, mode="edge"))

    def features(self, plane: Plane) -> list[Floats]:
        intensity = plane.reuse(_inverted)[MARGIN:-MARGIN, MARGIN:-MARGIN]
        return [intensity, *(plane.reuse(morlet, scale) for scale in self.scales)]

    def feature_names(self) -> list[Hashable]:
        return ["intensity", *self.scales]

    def draw(self, training: TrainingSet) -> list[tuple[Floats, Mask]]:
        return training.map(partial(draw_samples, quota=math.ceil(self.samples / len(training))))

    def classify(self, features: Floats, model: Model) -> Floats:
        return posterior(features, model)

    def fit_samples(self, features: Floats, is_vessel: Mask, seed: int) -> Model:
        rng = np.random.default_rng(seed)
        model: dict[str, NDArray[Any]] = {"prior_vessel": np.array(is_vessel.mean())}
        sizes = self.vessel_components, self.background_components
        for kind, members, size in zip(CLASSES, (is_vessel, ~is_vessel), sizes, strict=True):
            samples = features[:, members].astype(np.float64)
            if samples.shape[1] < size:
                raise TrainingError(f"the training samples hold under {size} {kind} pixels")
            first = rng.choice(samples.shape[1], size, replace=False)
            mixture = fit_mixture(samples, samples[:, first].T)
            if not len(mixture.weights):
                raise TrainingError(f"the {kind} pixels vary too little to fit a mixture")
            model |= {f"{kind}_{name}": value for name, value in mixture._asdict().items()}
        return model

    def respond(self, plane: Plane, model: Model) -> Score:
        features = np.array(self.features(plane))
        for feature in features:
            standardised(feature, plane.fov, out=feature)
        score = self.classify(features.reshape(len(features), -1), model).reshape(plane.fov.shape)
        score *= plane.fov
        return score

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > self.threshold


def morlet(plane: Plane, scale: float) -> Floats:
    """Return the largest modulus over all angles, for the frame inside the plane's margin."""
    # Cut at five deviations, the wavelet is within 1e-6 of the authors' uncut one.
    reach = min(math.ceil(5 * math.sqrt(ELONGATION) * scale), (min(plane.values.shape) - 1) // 2)
    spare = MARGIN - reach
    inverted = plane.reuse(_inverted)
    inner = np.s_[spare:-spare, spare:-spare]
    wrapped = inverted[inner] if spare > 0 else np.pad(inverted, -spare, mode="wrap")
    return largest_modulus(wrapped, plane.fov.shape, Bank(_wavelets, (scale, reach)))


def _inverted(plane: Plane) -> Floats:
    fractions = np.divide(plane.values, np.float32(255))
    return np.subtract(1, fractions, out=fractions)


def _wavelets(scale: float, reach: int) -> list[NDArray[np.complex128]]:
    x = np.arange(-reach, reach + 1) / scale
    y = -x[:, None]
    wavelets = []
    for cos, sin in zip(np.cos(ANGLES), np.sin(ANGLES), strict=True):
        along, across = x * cos + y * sin, y * cos - x * sin
        wave = np.exp(1j * FREQUENCY * y * cos) * np.exp(-1j * FREQUENCY * x * sin)
        wavelets.append(wave * np.exp(-(along**2 / ELONGATION + across**2) / 2) / scale)
    return wavelets


def draw_samples(example: Example[Soares], quota: int) -> tuple[Floats, Mask]:
    """Sample standardised features x pixels and their classes, in natural proportions."""
    share = min(quota / np.count_nonzero(example.fov), 1)
    classes = (
        np.flatnonzero(example.fov & mask) for mask in (example.reference, ~example.reference)
    )
    drawn = np.concatenate(
        [example.rng.choice(pool, math.ceil(share * len(pool)), replace=False) for pool in classes]
    )
    everywhere = np.ones(len(drawn), bool)
    features = example.method.features(example.plane)
    samples = [standardised(feature.ravel()[drawn], everywhere) for feature in features]
    return np.array(samples), example.reference.ravel()[drawn]


def posterior(samples: Floats, model: Model) -> Floats:
    """Return the probability of vessel; 0 for a sample that lies beyond both mixtures."""
    prior = float(model["prior_vessel"])
    vessel, background = (
        Mixture(*(model[f"{kind}_{name}"] for name in Mixture._fields)) for kind in CLASSES
    )
    return share_of_first(
        vessel._replace(weights=prior * vessel.weights),
        background._replace(weights=(1 - prior) * background.weights),
        samples,
    )
