"""Convert between a method's parameters and the numbers that linear models predict."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from databases.catalog import BUILTIN
from methods.arrays import Doubles
from methods.contract import PREPROCESS, Method
from methods.parameters import Growth, Parameter, ParameterError, Real, SetOf

SET_SIZE = 3  # the sorted members that stand for a set of lengths


def groups(method: type[Method]) -> list[tuple[str, ...]]:
    """Group the searched parameters as in the thesis's Table 3.3; empty if none is a size.

    Those that grow with resolution form the first group, and each other is a group of its own.
    """
    name = next(iter(BUILTIN))
    try:
        searched = method.search_space(name, BUILTIN[name].fov_width).ranges.keys() - {PREPROCESS}
    except ParameterError:
        return []
    parameters = method.parameters()
    names = [name for name in parameters if name in searched]
    growing = tuple(name for name in names if parameters[name].growth)
    return [growing, *((name,) for name in names if name not in growing)] if growing else []


def numbers_of(name: str, parameter: Parameter, value: Any) -> dict[str, float]:
    if not isinstance(parameter.values, SetOf):
        return {name: value}
    if parameter.growth is Growth.OCTAVE:
        return {f"{name}, smallest": min(value), f"{name}, largest": max(value)}
    members = np.quantile(value, np.linspace(0, 1, SET_SIZE))
    return {f"{name} {number}": float(member) for number, member in enumerate(members, 1)}


def value_of(parameter: Parameter, numbers: Sequence[float]) -> Any:
    """Return the parameter's valid value that is nearest to the numbers."""
    values = parameter.values
    if not isinstance(values, SetOf):
        if isinstance(values, Real) and not parameter.growth:
            return round(numbers[0], 3)  # thresholds are searched in steps of 0.005
        return values.nearest(numbers[0])
    members = sorted(values.element.nearest(number) for number in numbers)
    if parameter.growth is Growth.OCTAVE:
        return tuple(range(int(members[0]), int(members[-1]) + 1))
    # Members that met would no longer fit a model.
    for position in range(1, len(members)):
        members[position] = max(members[position], 1.1 * members[position - 1])
    return values.nearest(number * min(values.element.high / members[-1], 1) for number in members)


def as_lengths(parameter: Parameter, numbers: Doubles) -> Doubles:
    """Convert levels and areas to lengths, which are linear in the image's size."""
    if parameter.growth is Growth.OCTAVE:
        return np.asarray(2**numbers, np.float64)
    return np.sqrt(numbers) if parameter.growth is Growth.AREA else numbers


def from_lengths(parameter: Parameter, lengths: Doubles) -> Doubles:
    if parameter.growth is Growth.OCTAVE:
        return np.asarray(np.log2(lengths), np.float64)
    return lengths**2 if parameter.growth is Growth.AREA else lengths
