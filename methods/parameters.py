"""How a method declares a parameter: its valid values, its step and its growth with resolution."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, IntEnum
from numbers import Integral
from typing import Any, Protocol


class ParameterError(ValueError):
    """Its message is one line that names the parameter, the value and the remedy."""


class Values(Protocol):
    """The valid values of a parameter; `str` describes them."""

    def parse(self, given: Any) -> Any:
        """Return the canonical form of a value or a text; else raise ValueError or TypeError."""

    def nearest(self, value: Any) -> Any: ...


@dataclass(frozen=True)
class Real:
    low: float
    high: float

    def parse(self, given: Any) -> float:
        if isinstance(given, bool) or not self.low <= float(given) <= self.high:
            raise ValueError
        return float(given)

    def nearest(self, value: float) -> float:
        return min(max(round(value, 2), self.low), self.high)

    def __str__(self) -> str:
        return f"a number from {self.low:g} to {self.high:g}"


@dataclass(frozen=True)
class Whole:
    low: int
    high: int
    multiple: int = 1

    def parse(self, given: Any) -> int:
        value = Real(self.low, self.high).parse(given)
        if value != self.nearest(value):
            raise ValueError
        return int(value)

    def nearest(self, value: float) -> int:
        step = self.multiple
        return min(max(step * math.floor(value / step + 0.5), self.low), self.high)

    def __str__(self) -> str:
        kinds = {1: "a whole number", 2: "an even number"}
        kind = kinds.get(self.multiple, f"a multiple of {self.multiple}")
        return f"{kind} from {self.low} to {self.high}"


@dataclass(frozen=True)
class Choice:
    options: tuple[str, ...]

    def parse(self, given: Any) -> str:
        return self.options[self.options.index(given)]

    def nearest(self, value: str) -> str:
        return value

    def __str__(self) -> str:
        return f"{', '.join(self.options[:-1])} or {self.options[-1]}"


@dataclass(frozen=True)
class SetOf:
    """Distinct numbers, kept in ascending order and typed as `2,3,5`."""

    element: Real | Whole
    most: int

    def parse(self, given: Any) -> tuple[float, ...]:
        values = sorted(self.element.parse(item) for item in _items(given))
        if not 1 <= len(set(values)) == len(values) <= self.most:
            raise ValueError
        return tuple(values)

    def nearest(self, value: Iterable[float]) -> tuple[float, ...]:
        return tuple(sorted({self.element.nearest(item) for item in value}))

    def __str__(self) -> str:
        return f"up to {self.most} distinct values, each {self.element}"


@dataclass(frozen=True)
class Numbers:
    """So many numbers in their order, typed as `0.2,0.3`."""

    element: Real
    count: int

    def parse(self, given: Any) -> tuple[float, ...]:
        values = tuple(self.element.parse(item) for item in _items(given))
        if len(values) != self.count:
            raise ValueError
        return values

    def nearest(self, value: Iterable[float]) -> tuple[float, ...]:
        return tuple(map(self.element.nearest, value))

    def __str__(self) -> str:
        return f"{self.count} values, each {self.element}"


def _items(given: Any) -> Iterable[Any]:
    if isinstance(given, str):
        return given.strip("()[]{}").replace(",", " ").split()
    return given if isinstance(given, Iterable) else [given]


@dataclass(frozen=True)
class Switch:
    def parse(self, given: Any) -> bool:
        words = ("no", "yes", "false", "true", "0", "1")
        return bool(words.index(str(given).lower()) % 2)

    def nearest(self, value: bool) -> bool:
        return value

    def __str__(self) -> str:
        return "yes or no"


@dataclass(frozen=True)
class OrNone:
    """A number, or None, which is typed as `word`."""

    number: Real | Whole
    word: str

    def parse(self, given: Any) -> float | None:
        return None if given in (None, self.word, "none") else self.number.parse(given)

    def nearest(self, value: float | None) -> float | None:
        return None if value is None else self.number.nearest(value)

    def __str__(self) -> str:
        return f"{self.number}, or {self.word}"


@dataclass(frozen=True)
class Like:
    """Values of the kind that some examples have: text, yes or no, a number, or numbers."""

    examples: Sequence[Any]
    limits: tuple[float, float] | None = None

    def parse(self, given: Any) -> Any:
        if isinstance(self.examples[0], str):
            return given + ""
        if isinstance(self.examples[0], bool):
            return Switch().parse(given)
        if isinstance(self.examples[0], tuple):
            return tuple(map(self._element.parse, _items(given)))
        number = self._range.parse(given)
        return int(number) if self._is_whole and number.is_integer() else number

    def nearest(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._element.nearest, value))
        value = self._range.nearest(value)
        return max(round(value), 1) if self._is_whole else value

    @property
    def _range(self) -> Real:
        return Real(*self.limits or (-1e300, 1e300))

    @property
    def _element(self) -> Like:
        return Like(self.examples[0], self.limits)

    @property
    def _is_whole(self) -> bool:
        return all(isinstance(example, Integral) for example in self.examples)

    def __str__(self) -> str:
        kinds: dict[type, str] = {str: "text", bool: "yes or no", tuple: "numbers"}
        return kinds.get(type(self.examples[0]), str(self._range) if self.limits else "a number")


class Step(IntEnum):
    """The first step of a method that a parameter affects."""

    PREPARE = 0
    RESPOND = 1
    FIT = 2
    APPLY = 3  # changes the response, but not the model
    DECIDE = 4


class Growth(Enum):
    """How a value follows the size of the picture."""

    LENGTH = "length"
    AREA = "area"
    OCTAVE = "octave"

    def apply(self, value: Any, ratio: float) -> Any:
        if isinstance(value, tuple):
            return tuple(self.apply(item, ratio) for item in value)
        if self is Growth.OCTAVE:
            return value + math.log2(ratio)
        return value * (ratio if self is Growth.LENGTH else ratio**2)


@dataclass(frozen=True)
class Parameter:
    """The annotation of a method's field."""

    symbol: str
    meaning: str
    values: Values
    step: Step = Step.RESPOND
    growth: Growth | None = None

    def parse(self, name: str, given: object) -> Any:
        try:
            return self.values.parse(given)
        except ValueError, TypeError, OverflowError:
            raise ParameterError(f"{name}={given} is not valid: give {self.values}.") from None

    def scaled(self, value: Any, ratio: float) -> Any:
        """Return the nearest valid value for a picture `ratio` times as wide."""
        return self.values.nearest(self.growth.apply(value, ratio)) if self.growth else value


def typed(value: object) -> str:
    """Format a parameter's value as it is given to --set."""
    if isinstance(value, tuple | list):
        return ",".join(map(typed, value))
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value).replace("None", "none")
