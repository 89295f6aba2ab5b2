"""How a method declares where its best setting is to be sought."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal


@dataclass(frozen=True)
class Steps:
    """Distances from the current value, tried in both directions."""

    sizes: tuple[float, ...]


@dataclass(frozen=True)
class Subsets:
    elements: tuple[float, ...]
    most: int


type Range = tuple[Any, ...] | Steps | Subsets


def _any_candidate(values: Mapping[str, Any]) -> bool:
    return True


@dataclass(frozen=True)
class SearchSpace:
    strategy: Literal["grid", "greedy", "axes"]
    ranges: Mapping[str, Range]
    start: Mapping[str, Any] = field(default_factory=dict)  # changes to the published setting
    admits: Callable[[Mapping[str, Any]], bool] = _any_candidate
    note: str = ""  # what a table has to say about a search on this very database


def evenly(first: float, last: float, step: float) -> tuple[float, ...]:
    """Return evenly spaced values, with both ends and without rounding drift."""
    return tuple(round(first + n * step, 9) for n in range(int((last - first) / step + 1e-9) + 1))
