"""B-COSFIRE: a bar filter plus a bar-end filter, as the authors' program computes them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import cv2
import numpy as np

from methods.arrays import Doubles, Floats, Grey, Mask, Plane, Score
from methods.clahe import clahe
from methods.contract import ClassicalMethod, Model, Preset
from methods.parameters import Choice, Growth, Parameter, ParameterError, Real, Step, Whole
from methods.preprocessing import pad
from methods.search_space import SearchSpace, Steps, evenly
from methods.shifted_sums import LOWEST, Offsets, best_blurred_sum

# Grey levels. In flat areas the difference of Gaussians is rounding noise, and the geometric
# mean would magnify it into a visible response.
NOISE = 1e-4

_BORDERS = {"repeat": cv2.BORDER_REPLICATE, "zero": cv2.BORDER_CONSTANT}


class Filter(NamedTuple):
    symmetric: bool
    sigma: float
    radius: int
    blur: float
    blur_growth: float

    @property
    def radii(self) -> range:
        return range(0, self.radius + 1, 2)

    def blur_at(self, radius: int) -> float:
        # The authors' program divides both blur terms by 6; the paper's values assume it.
        return self.blur / 6 + self.blur_growth / 6 * radius


def _sigma(symbol: str) -> Parameter:
    meaning = "standard deviation of the outer Gaussian, px"
    return Parameter(symbol, meaning, Real(0.1, 100), growth=Growth.LENGTH)


def _radius(symbol: str) -> Parameter:
    meaning = "largest radius of the sample points, px"
    return Parameter(symbol, meaning, Whole(0, 300), growth=Growth.LENGTH)


def _blur(symbol: str) -> Parameter:
    return Parameter(symbol, "blur at the centre, in sixths of a px", Real(0.01, 100))


def _blur_growth(symbol: str) -> Parameter:
    return Parameter(symbol, "growth of the blur with the radius", Real(-5, 5))


def _values(bar: tuple[float, ...], end: tuple[float, ...], threshold: float) -> dict[str, float]:
    names = [f"{part}_{name}" for part in ("bar", "end") for name in Filter._fields[1:]]
    return {**dict(zip(names, bar + end, strict=True)), "threshold": threshold}


def _by_the_authors(seen: str, values: Mapping[str, float]) -> Preset:
    origin = f"the authors' setting; their paper chose {seen} on images that are scored here"
    return Preset(origin, values, only_here={"border": "zero"})


_START = "no setting by the authors: the thesis's starting point"


@dataclass(frozen=True, kw_only=True)
class Azzopardi(ClassicalMethod):
    name = "azzopardi"
    version = 1
    summary = "B-COSFIRE: geometric means of blurred, shifted difference-of-Gaussians responses"
    citation = (
        "Azzopardi, Strisciuglio, Vento, Petkov, Medical Image Analysis 19(1), 2015, "
        "doi:10.1016/j.media.2014.08.002"
    )
    presets: ClassVar[Mapping[str, Preset]] = {
        "drive": _by_the_authors("the threshold", {}),
        "stare": _by_the_authors("it", _values((2.7, 12, 1, 0.6), (2.1, 24, 1, 0.1), 40 / 255)),
        "chase": _by_the_authors("it", _values((4.8, 18, 3, 0.2), (4.3, 34, 1, 0.1), 38 / 255)),
        "hrf": Preset(_START, _values((7.2, 26, 2, 0.4), (6.8, 50, 1, 0.1), 0.15)),
        "aria": Preset(_START, _values((2.5, 10, 2, 0.4), (2.0, 24, 1, 0.1), 0.15)),
    }

    bar_sigma: Annotated[float, _sigma("σ1")] = 2.4
    bar_radius: Annotated[int, _radius("r1")] = 8
    bar_blur: Annotated[float, _blur("σ01")] = 3
    bar_blur_growth: Annotated[float, _blur_growth("a1")] = 0.7
    end_sigma: Annotated[float, _sigma("σ2")] = 1.8
    end_radius: Annotated[int, _radius("r2")] = 22
    end_blur: Annotated[float, _blur("σ02")] = 2
    end_blur_growth: Annotated[float, _blur_growth("a2")] = 0.1
    offsets: Annotated[
        str,
        Parameter(
            "", "cut as in the paper, or rounded as since 2017", Choice(("truncate", "round"))
        ),
    ] = "truncate"
    # The program's zeros make the frame a ridge. Where the FOV reaches it, that ridge is marked as
    # a vessel and, being the largest response, pushes real vessels under the threshold.
    border: Annotated[
        str,
        Parameter(
            "",
            "what lies beyond the frame: the edge repeated, or zeros as in the authors' program",
            Choice(tuple(_BORDERS)),
        ),
    ] = "repeat"
    threshold: Annotated[
        float, Parameter("τ", "fraction of the largest response", Real(0, 1), Step.DECIDE)
    ] = 37 / 255

    def __post_init__(self) -> None:
        super().__post_init__()
        for part, shape in zip(("bar", "end"), self.filters, strict=True):
            if shape.blur_at(shape.radii[-1]) <= 1e-9:
                raise ParameterError(
                    f"{part}_blur_growth={shape.blur_growth:g} leaves no blur at radius "
                    f"{shape.radii[-1]}: {part}_blur + {part}_blur_growth x radius must exceed 0."
                )

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        steps = zip(Filter._fields[1:], [(0.2, 0.5), (4, 6), (0.5, 1), (0.2, 0.5)], strict=True)
        axes = {f"{part}_{name}": Steps(sizes) for name, sizes in steps for part in ("bar", "end")}
        seen = "started from the authors' setting, which they tuned on images that are scored here"
        note = seen if database in ("stare", "chase") else ""
        return SearchSpace("axes", {**axes, "threshold": evenly(0.1, 0.2, 0.005)}, note=note)

    @classmethod
    def reconciled(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Limit the blur's growth, so that a blur that shrinks with the radius stays above 0."""
        for part in ("bar", "end"):
            least = -values[f"{part}_blur"] / (values[f"{part}_radius"] + 1)
            growth = max(values[f"{part}_blur_growth"], math.trunc(100 * least) / 100)
            values = values | {f"{part}_blur_growth": growth}
        return values

    @property
    def filters(self) -> tuple[Filter, Filter]:
        return (
            Filter(True, self.bar_sigma, self.bar_radius, self.bar_blur, self.bar_blur_growth),
            Filter(False, self.end_sigma, self.end_radius, self.end_blur, self.end_blur_growth),
        )

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return clahe(pad(grey, known, rounds=10), tiles=8)

    def respond(self, plane: Plane, model: Model) -> Score:
        """Return the sum of both filters inside the FOV, stretched to [0, 1]."""
        bar, end = (plane.reuse(cosfire, part, self.offsets, self.border) for part in self.filters)
        score = bar + end
        score *= plane.fov
        score -= score.min()
        score /= score.max() or 1
        return score

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > self.threshold


def cosfire(plane: Plane, shape: Filter, offset_rule: str, border: str) -> Floats:
    """Return the geometric mean of the blurred sample points, at the best orientation.

    In logarithms a weighted maximum is a dilation and a product a sum, and nothing underflows.
    """
    sides = (90, 270) if shape.symmetric else (90,)
    points = np.array([(0, 0)] + [(radius, side) for radius in shape.radii[1:] for side in sides])
    orientations = np.arange(0, 180 if shape.symmetric else 360, 15)
    offsets = _offsets(points[:, 0], points[:, 1] + orientations[:, None], offset_rule)
    blurs = [_log_gaussian(shape.blur_at(radius)) for radius in shape.radii]
    ridges = plane.reuse(log_dog, shape.sigma, border)
    best = best_blurred_sum(ridges, offsets, points[:, 0] // 2, blurs)
    mean: Floats = best / np.float32(len(points))
    return np.exp(mean, out=mean)


def log_dog(plane: Plane, sigma: float, border: str) -> Floats:
    """Return the log of the positive part of the inverted plane's difference of Gaussians."""
    sigma = round(sigma, 4)
    size = 2 * math.ceil(3 * sigma) + 1
    inverted = 255 - plane.values
    narrow, wide = (
        cv2.sepFilter2D(inverted, -1, taps, taps, borderType=_BORDERS[border])
        for taps in (cv2.getGaussianKernel(size, width) for width in (sigma / 2, sigma))
    )
    difference: Floats = np.subtract(narrow, wide, out=inverted)
    silent = difference < NOISE
    np.log(np.maximum(difference, NOISE, out=difference), out=difference)
    difference += silent * LOWEST
    return difference


def _log_gaussian(deviation: float) -> Floats:
    distances = np.arange(1, math.floor(3.5 * deviation + 0.5) + 1)
    return (-(distances**2) / (2 * deviation**2)).astype(np.float32)


def _offsets(radii: Offsets, degrees: Offsets, rule: str) -> Offsets:
    # The program rounds angles to four decimals, so that a cut vertical offset is one short.
    angles = np.round(np.deg2rad(degrees), 4)
    exact: Doubles = np.stack([-radii * np.sin(angles), radii * np.cos(angles)], axis=-1)
    return (np.trunc(exact) if rule == "truncate" else np.rint(exact)).astype(np.int64)
