"""B-COSFIRE: a bar filter plus a bar-end filter, as the authors' program computes them."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, ClassVar, NamedTuple

import cv2
import numpy as np

from methods.arrays import Doubles, Floats, Grey, Mask, Plane, Score, Shorts
from methods.clahe import clahe
from methods.compiled import index, kernel
from methods.contract import ClassicalMethod, Model, Preset
from methods.lanes import LINE, WIDTH, aligned_zeros, load, maximum, rounded_up, store
from methods.parameters import Choice, Growth, Parameter, ParameterError, Real, Step, Whole
from methods.preprocessing import pad
from methods.search_space import SearchSpace, Steps, evenly
from methods.shifted_sums import Offsets, best_blurred_sum

# Grey levels. In flat areas the difference of Gaussians is rounding noise, and the geometric
# mean would magnify it into a visible response.
NOISE = 1e-4
# Logarithms are held in 16 bits, in steps of 1/1024. The lowest lies under any blurred response,
# and stands for that of 0.
_STEPS = 1024
_LOWEST_LOG = -58.4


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
    version = 2
    like_versions = (1,)
    samples_rows = True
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
            Choice(("repeat", "zero")),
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
        return _stretched_sum(bar, end, np.ascontiguousarray(plane.fov[:: plane.row_step]))

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > self.threshold


def cosfire(plane: Plane, shape: Filter, offset_rule: str, border: str) -> Floats:
    """Return the geometric mean of the blurred sample points, at the best orientation, in the FOV.

    In logarithms a weighted maximum is a dilation and a product a sum, and nothing underflows.
    The result has spare columns at its end.
    """
    sides = (90, 270) if shape.symmetric else (90,)
    points = np.array([(0, 0)] + [(radius, side) for radius in shape.radii[1:] for side in sides])
    orientations = np.arange(0, 180 if shape.symmetric else 360, 15)
    offsets = _offsets(points[:, 0], points[:, 1] + orientations[:, None], offset_rule)
    blurs = [_blur_losses(shape.blur_at(radius)) for radius in shape.radii]
    ridges = plane.reuse(log_dog, shape.sigma, border)
    best = best_blurred_sum(ridges, plane.fov, offsets, points[:, 0] // 2, blurs, plane.row_step)
    best *= np.float32(1 / (len(points) * _STEPS))
    best += np.float32(_LOWEST_LOG)
    return np.exp(best, out=best)


def log_dog(plane: Plane, sigma: float, border: str) -> Shorts:
    """Return the log of the positive part of the inverted plane's difference of Gaussians.

    The result is in steps above the lowest logarithm, and has spare columns at its end.
    """
    sigma = round(sigma, 4)
    reach = math.ceil(3 * sigma)
    taps = [cv2.getGaussianKernel(2 * reach + 1, width)[reach:, 0] for width in (sigma / 2, sigma)]
    height, width = plane.values.shape
    result = aligned_zeros(height, rounded_up(width, WIDTH) + WIDTH + LINE)
    # Only the few rows that the filter reaches at a time are inverted and given their border.
    rows = aligned_zeros(2 * reach + 1, rounded_up(result.shape[1] + 2 * reach, WIDTH) + LINE)
    values = np.ascontiguousarray(plane.values, np.float32)
    _difference_of_gaussians(values, np.array(taps, np.float32), border == "repeat", rows, result)
    steps = aligned_zeros(*result.shape, dtype=np.uint16)
    _in_steps(np.log(result, out=result).ravel(), steps.ravel())
    return steps


def _blur_losses(deviation: float) -> Shorts:
    distances = np.arange(1, math.floor(3.5 * deviation + 0.5) + 1)
    return np.rint(_STEPS * distances**2 / (2 * deviation**2)).astype(np.uint16)


def _offsets(radii: Offsets, degrees: Offsets, rule: str) -> Offsets:
    # The program rounds angles to four decimals, so that a cut vertical offset is one short.
    angles = np.round(np.deg2rad(degrees), 4)
    exact: Doubles = np.stack([-radii * np.sin(angles), radii * np.cos(angles)], axis=-1)
    return (np.trunc(exact) if rule == "truncate" else np.rint(exact)).astype(np.int64)


@kernel
def _difference_of_gaussians(
    values: Floats, taps: Floats, repeats: bool, rows: Floats, result: Floats
) -> None:
    """Filter with half of two symmetric kernels. OpenCV takes four times as long."""
    height, width = values.shape
    reach, (count, stride) = taps.shape[1] - 1, rows.shape
    columns, ring = np.zeros(2 * stride, np.float32), np.empty(count, np.int64)
    result[:, width:] = 1
    for y in range(-2 * reach, height):
        source, row = min(max(y + reach, 0), height - 1), rows[(y + reach) % count]
        kept = np.float32(repeats or source == y + reach)
        for x in range(width):
            row[index(reach + x)] = (np.float32(255) - values[source, x]) * kept
        if repeats:
            row[:reach], row[reach + width :] = row[reach], row[reach + width - 1]
        if y < 0:
            continue
        for n in range(count):
            ring[n] = (y - reach + n) % count * stride
        for x in range(0, width + 2 * reach, WIDTH):
            centre = load(rows, ring[reach] + x)
            narrow, wide = centre * taps[0, 0], centre * taps[1, 0]
            for n in range(1, reach + 1):
                pair = load(rows, ring[index(reach - n)] + x) + load(
                    rows, ring[index(reach + n)] + x
                )
                narrow, wide = narrow + pair * taps[0, index(n)], wide + pair * taps[1, index(n)]
            store(columns, x, narrow)
            store(columns, stride + x, wide)
        for x in range(0, width, WIDTH):
            first, second = reach + x, stride + reach + x
            narrow, wide = load(columns, first) * taps[0, 0], load(columns, second) * taps[1, 0]
            for n in range(1, reach + 1):
                narrow += (load(columns, first - n) + load(columns, first + n)) * taps[0, index(n)]
                wide += (load(columns, second - n) + load(columns, second + n)) * taps[1, index(n)]
            store(result, y * result.shape[1] + x, maximum(narrow - wide, NOISE / 2))


@kernel
def _in_steps(logarithms: Floats, steps: Shorts) -> None:
    least, lowest = np.float32(math.log(NOISE)), np.float32(_LOWEST_LOG - 0.5 / _STEPS)
    for at in range(len(logarithms)):
        above = np.int32((logarithms[at] - lowest) * np.float32(_STEPS))
        steps[at] = 0 if logarithms[at] < least else above


@kernel
def _stretched_sum(bar: Floats, end: Floats, fov: Mask) -> Score:
    score = np.empty(fov.shape, np.float32)
    # Floats from 0 upwards are ordered as their bits are, and only integers' extremes vectorise.
    bits, lowest, highest = score.view(np.int32), np.int32(2**31 - 1), np.int32(0)
    for y in range(fov.shape[0]):
        for x in range(fov.shape[1]):
            score[y, x] = (bar[y, x] + end[y, x]) * np.float32(fov[y, x])
        for x in range(fov.shape[1]):
            lowest, highest = min(lowest, bits[y, x]), max(highest, bits[y, x])
    low, high = np.array([lowest, highest], np.int32).view(np.float32)
    if high > low:
        for y in range(fov.shape[0]):
            for x in range(fov.shape[1]):
                score[y, x] = (score[y, x] - low) / (high - low)
    else:
        score[:] = 0
    return score
