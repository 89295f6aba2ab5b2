"""Scores as a paper prints them: their unit, and how far off their last digit leaves them."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation
from typing import NamedTuple

from benchmark.base.errors import BenchmarkError

type Typed = str | float  # only a string keeps its trailing zeros

# Unrounded scores carry the error of floating-point sums, which no last digit shows.
_LEAST_TOLERANCE = 1e-12


class Reported(NamedTuple):
    """A printed score and its rounding error, as fractions."""

    value: float
    tolerance: float

    @property
    def ends(self) -> tuple[float, float]:
        return max(0.0, self.value - self.tolerance), min(1.0, self.value + self.tolerance)

    def reaches(self, low: float, high: float) -> bool:
        return low - self.tolerance <= self.value <= high + self.tolerance


def read_scores(typed: Mapping[str, Typed], tolerance: Typed | None = None) -> dict[str, Reported]:
    """Parse scores by option name. The default tolerance is one unit in the last place."""
    numbers = {name: _number(name, text) for name, text in typed.items()}
    in_percent = [name for name in typed if _has_sign(typed[name]) or numbers[name] > 1]
    unit = 100 if in_percent else 1
    scores = {}
    for name, number in numbers.items():
        if in_percent and name not in in_percent and number:
            raise BenchmarkError(
                f"--{name} {number} reads as a fraction, but --{in_percent[0]} "
                f"{typed[in_percent[0]]} as percent. Use one unit, or write {number}% if so meant."
            )
        decimals = max(0, -int(number.as_tuple().exponent))
        if tolerance is not None:
            allowed = _number("tolerance", tolerance) / (100 if _has_sign(tolerance) else unit)
        elif decimals or in_percent:
            allowed = Decimal(1).scaleb(-decimals) / unit
        else:
            raise BenchmarkError(
                f"--{name} {number} has no decimals, so it could stand for any score. "
                f"Write it as printed, such as {number}.0000, or give --tolerance."
            )
        scores[name] = Reported(float(number / unit), max(float(allowed), _LEAST_TOLERANCE))
    return scores


def _has_sign(typed: Typed) -> bool:
    return str(typed).rstrip().endswith("%")


def _number(name: str, typed: Typed) -> Decimal:
    try:
        number = Decimal(str(typed).strip().removesuffix("%"))
        if 0 <= number <= 100:
            return number
    except InvalidOperation:  # also where NaN is compared
        pass
    example = "0.0001 or 0.01%" if name == "tolerance" else "0.9442, 94.42 or 94.42%"
    raise BenchmarkError(f"--{name} '{typed}' is no number from 0 to 100. Write it like {example}.")
