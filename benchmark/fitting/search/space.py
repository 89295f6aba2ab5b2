"""The ranges of a search: the method's own, scaled to the camera, or those that a user gives."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchmark.base.errors import BenchmarkError, require_count
from benchmark.fitting.search.strategies import options
from benchmark.settings.setting import nearest_width, published
from databases.catalog import BUILTIN
from methods.contract import PREPROCESS, Method
from methods.parameters import Growth, Parameter, ParameterError, SetOf
from methods.preprocessing import THESIS_PREPROCESSING
from methods.search_space import Range, SearchSpace, Steps, Subsets, evenly

MOST_VALUES = 2_000  # of one parameter
MOST_CANDIDATES = 2_000_000


@dataclass(frozen=True)
class Request:
    """The options of `tune` that other commands do not have."""

    ranges: Mapping[str, object] = field(default_factory=dict)
    max_images: int | None = None
    max_rounds: int | None = None
    random_start: bool = False
    usual_limits: bool = False  # the limits are those that the study sets for images this large

    def __post_init__(self) -> None:
        require_count("--max-images", self.max_images, 1)
        require_count("--max-rounds", self.max_rounds, 1)


def space_for(
    method: type[Method],
    database: str | None,
    fov_width: int,
    changes: Mapping[str, Any],
    own_ranges: Mapping[str, tuple[Any, ...]],
) -> SearchSpace:
    """Return the search space, whose `start` has every parameter.

    `database` is the name of a built-in database, or None.
    """
    names = list(method.presets)
    widths = [BUILTIN[name].fov_width for name in names]
    number, ratio = (
        (names.index(database), 1) if database in names else nearest_width(widths, fov_width)
    )
    space = method.search_space(names[number], widths[number])
    parameters = method.parameters()
    ranges: dict[str, Range] = {PREPROCESS: tuple(THESIS_PREPROCESSING)}
    ranges |= {name: _scaled(axis, parameters[name], ratio) for name, axis in space.ranges.items()}
    for name, values in own_ranges.items():
        kind, usual = parameters[name].values, ranges.get(name)
        if isinstance(kind, SetOf):
            ranges[name] = Subsets(values, usual.most if isinstance(usual, Subsets) else kind.most)
        else:
            ranges[name] = values
    # Earlier steps vary more slowly, so that neighbouring candidates share the most work.
    order = sorted(ranges.keys() - changes, key=lambda name: (parameters[name].step, name))
    start = published(method, None, {}).anchors[number][1]
    start = replace(start if ratio == 1 else start.scaled(ratio), **{**space.start, **changes})
    inside = {name: _nearest(ranges[name], getattr(start, name)) for name in own_ranges}
    space = replace(
        space,
        ranges={name: ranges[name] for name in order},
        start=start.values() | inside,
        note=space.note if database in names else "",
    )
    _refuse_huge_grid(space)
    return space


def _nearest(values: Range, start: Any) -> Any:
    """Return the value of a user's range nearest to `start`, since the start may be the winner."""
    if not isinstance(values, tuple) or start in values:
        return start
    numbers = all(isinstance(value, int | float) for value in (start, *values))
    return min(values, key=lambda value: abs(value - start)) if numbers else values[0]


def _scaled(values: Range, parameter: Parameter, ratio: float) -> Range:
    if ratio == 1 or parameter.growth is None:
        return values
    if isinstance(values, Subsets):
        return Subsets(parameter.scaled(values.elements, ratio), values.most)
    if isinstance(values, Steps):
        sizes = (
            round(Growth.LENGTH.apply(size, ratio), 0 if isinstance(size, int) else 2)
            for size in values.sizes
        )
        return Steps(tuple(dict.fromkeys(size for size in sizes if size)))
    return tuple(dict.fromkeys(parameter.scaled(value, ratio) for value in values))


def _refuse_huge_grid(space: SearchSpace) -> None:
    counts = {name: _count(values) for name, values in space.ranges.items()}
    if space.strategy == "grid" and math.prod(counts.values()) > MOST_CANDIDATES:
        sizes = " x ".join(f"{count} of {name}" for name, count in counts.items())
        raise BenchmarkError(f"The grid of {sizes} is over {MOST_CANDIDATES:,}. Narrow a --range.")


def _count(values: Range) -> int:
    if isinstance(values, Subsets):
        return sum(math.comb(len(values.elements), size) for size in range(1, values.most + 1))
    return len(options(values, 0))


def parse_range(name: str, parameter: Parameter, given: object) -> tuple[Any, ...]:
    """Parse `FIRST:LAST[:STEP]`, `A,B,C` or Python values. For a set, these are its elements."""
    if isinstance(given, str) and ":" in given:
        values: Iterable[Any] = _interval(name, given)
    elif isinstance(given, str):
        values = [value.strip() for value in given.split(",")]
    else:
        values = given if isinstance(given, Iterable) else [given]
    if isinstance(parameter.values, SetOf):
        parameter = replace(parameter, values=parameter.values.element)
    parsed = tuple(dict.fromkeys(parameter.parse(name, value) for value in values))
    if not 1 <= len(parsed) <= MOST_VALUES:
        raise BenchmarkError(
            f"The range of {name} has {len(parsed)} values: give 1 to {MOST_VALUES}."
        )
    return (
        tuple(sorted(parsed)) if all(isinstance(value, int | float) for value in parsed) else parsed
    )


def _interval(name: str, text: str) -> tuple[float, ...]:
    try:
        first, last, step = (
            float(part) for part in (text if text.count(":") > 1 else f"{text}:1").split(":")
        )
    except ValueError:
        first = last = step = math.nan
    # Without a step, only whole numbers make sense: 0.1:0.2 would be one value.
    whole = text.count(":") > 1 or (first % 1 == last % 1 == 0 and last > first + 1)
    if not (step > 0 and 0 <= (last - first) / step < MOST_VALUES and whole):
        raise BenchmarkError(
            f"--range {name}={text} is not valid: write FIRST:LAST:STEP, rising, with at most "
            f"{MOST_VALUES} values."
        )
    return evenly(first, last, step)


def random_start(space: SearchSpace, method: type[Method], seed: int) -> SearchSpace:
    """Start from a valid point, two random steps away along every axis."""
    rng = np.random.default_rng(seed)
    axes = [name for name in space.ranges if name not in (PREPROCESS, method.swept)]
    for _ in range(10_000):
        start = dict(space.start)
        for name in axes * 2:
            choices = options(space.ranges[name], start[name])
            start[name] = choices[int(rng.integers(len(choices)))]
        try:
            return replace(space, start=method(**start).values())
        except ParameterError:
            continue
    raise BenchmarkError(f"The ranges of {method.name} hold no valid point to start from.")
