"""Nguyen's multi-scale line detector."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, ClassVar

import cv2
import numpy as np

from methods.arrays import Floats, Grey, Mask, Plane, Score, Shorts
from methods.contract import ClassicalMethod, Model, Preset
from methods.line_sums import STEPS, best_line_means
from methods.parameters import Growth, Parameter, Real, Step, Whole
from methods.preprocessing import RIM, grey_levels, pad
from methods.search_space import SearchSpace, evenly
from methods.shifted_sums import Offsets
from methods.standardising import add_standardised, standardised

_MIDDLE = "no setting by the authors: theirs, with the middle of the thesis's range of windows"


@dataclass(frozen=True, kw_only=True)
class Nguyen(ClassicalMethod):
    name = "nguyen"
    version = 2
    like_versions = (1,)
    samples_rows = True
    summary = "line detectors of several lengths, standardised and averaged"
    citation = (
        "Nguyen, Bhuiyan, Park, Ramamohanarao, Pattern Recognition 46(3), 703-715, 2013, "
        "doi:10.1016/j.patcog.2012.08.009"
    )
    presets: ClassVar[Mapping[str, Preset]] = {
        "drive": Preset("the authors' setting"),
        "stare": Preset("the authors' setting"),
        "chase": Preset(_MIDDLE, {"window": 30}),
        "hrf": Preset(_MIDDLE, {"window": 50}),
        "aria": Preset(_MIDDLE, {"window": 16}),
    }

    window: Annotated[
        int,
        Parameter(
            "W", "side of the window and longest line, px", Whole(3, 301), growth=Growth.LENGTH
        ),
    ] = 15
    step: Annotated[int, Parameter("ω", "step between line lengths", Whole(2, 300, multiple=2))] = 2
    threshold: Annotated[
        float, Parameter("τ", "in standard deviations", Real(-10, 10), Step.DECIDE)
    ] = 0.56

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        first, last = {"chase": (25, 35), "hrf": (45, 55)}.get(database, (12, 20))
        ranges = {
            "window": evenly(first, last, 1),
            "step": evenly(2, 300, 2),
            "threshold": evenly(0.5, 1.5, 0.05),
        }
        return SearchSpace(
            "grid", ranges, admits=lambda setting: bool(setting["step"] < setting["window"])
        )

    @classmethod
    def reconciled(cls, values: dict[str, Any]) -> dict[str, Any]:
        # A longer step would leave no line but that of one pixel.
        return values | {"step": min(values["step"], (values["window"] - 1) // 2 * 2)}

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        # The program drops the frame's outermost pixels before it erodes the FOV, and it pads the
        # inverted picture, so that what it does not reach is white.
        inner = np.zeros_like(known)
        inner[RIM + 1 : -RIM - 1, RIM + 1 : -RIM - 1] = True
        return grey_levels(pad(grey, known & inner, rounds=50, margin=0, unreached=1))

    def respond(self, plane: Plane, model: Model) -> Score:
        """Return the mean of the standardised line responses and the standardised intensity."""
        fov = np.ascontiguousarray(plane.fov[:: plane.row_step])
        background = plane.reuse(window_mean, self.window)
        lengths = range(1, self.window + 1, self.step)
        score = plane.reuse(standardised_intensity)
        score = score.copy() if plane.memory else score
        for means in line_means(plane, lengths):
            add_standardised(score, means, background, fov)
        score /= len(lengths) + 1
        return score

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > self.threshold


def window_mean(plane: Plane, window: int) -> Floats:
    """Return the inverted plane's mean in a square window, in the unit of the lines' means."""
    # An even window's extra row and column lie below and to the right.
    anchor = ((window - 1) // 2,) * 2
    mean = cv2.blur(plane.values, (window, window), anchor=anchor, borderType=cv2.BORDER_REPLICATE)
    rows = np.ascontiguousarray(mean[:: plane.row_step], np.float32)
    rows -= 255
    rows *= -STEPS
    return rows


def standardised_intensity(plane: Plane) -> Floats:
    score = standardised(plane.values[:: plane.row_step], plane.fov[:: plane.row_step])
    return np.negative(score, out=score)


def line_means(plane: Plane, lengths: range) -> Iterator[Shorts]:
    """Yield the mean of the best line, as lengths x rows x columns, a few lengths at a time."""
    if plane.memory:  # the candidates of a search share single lengths
        return (plane.reuse(_of_one_length, length) for length in lengths)
    return best_line_means(plane, lines, lengths)


def _of_one_length(plane: Plane, length: int) -> Shorts:
    return next(best_line_means(plane, lines, [length]))


@cache
def lines(length: int) -> Offsets:
    """Return the digital lines of 0°, 15°, ..., 165°. Each spans its whole square."""
    half = length // 2
    along = np.arange(-half, half + 1)
    found = []
    for degrees in range(0, 180, 15):
        acute = min(degrees, 180 - degrees)
        # The end point is rounded first, and the line is then drawn to it.
        rise = math.floor(half * math.tan(math.radians(min(acute, 90 - acute))) + 0.5)
        across = (half - 2 * rise * along) // max(2 * half, 1)
        dy, dx = (across, along) if acute <= 45 else (along, across)
        found.append(np.column_stack([dy, dx if degrees <= 90 else -dx]))
    return np.array(found, np.int64)
