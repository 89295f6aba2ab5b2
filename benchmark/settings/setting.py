"""Finds the methods that a user names, and their parameters for an image."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np

from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import expand
from benchmark.settings.params import Params
from benchmark.settings.plugins import function_as_method, load_plugin, plugin_name
from databases.catalog import BUILTIN
from methods.arrays import Mask
from methods.contract import GROWTH, Method
from methods.registry import CLASSICAL, LONG_TRAINING, METHODS, PUBLISHED

# The FOVs of one camera differ this much in width; its preset serves them all unchanged.
_SAME_CAMERA = 1.05


type MethodName = str | Callable[..., Any]  # in Python, a function may stand for a plug-in
type MethodNames = MethodName | Sequence[MethodName]
type Anchor = tuple[int, Method]  # a FOV width, and the parameters for it


@dataclass(frozen=True)
class Setting:
    """A method's parameters for any FOV width, with the user's changes on top."""

    method: type[Method]
    origin: str  # where the values come from; tables print it
    anchors: tuple[Anchor, ...]
    changes: Mapping[str, Any] = field(default_factory=dict)
    fixed: bool = False  # its one anchor serves every picture as it is
    is_published: bool = False
    training: tuple[str, ...] = ()  # fingerprints of the images that it was tuned on

    def __post_init__(self) -> None:
        if self.fixed:
            self.for_width(1)  # refuses an invalid combination now, not later

    def for_width(self, width: int) -> Method:
        """Return the parameters for a FOV width, scaled from the nearest anchor."""
        # Sizes grow more slowly than the FOV does, so one anchor would not do.
        number, ratio = nearest_width([anchor for anchor, _ in self.anchors], width)
        method = self.anchors[number][1]
        return replace(method if self.fixed or ratio == 1 else method.scaled(ratio), **self.changes)


type Chosen = tuple[Params, Sequence[Setting]]  # where they come from, and one for each fold


def fixed(
    method: Method, origin: str = "", changes: Mapping[str, Any] = {}, training: Sequence[str] = ()
) -> Setting:
    return Setting(type(method), origin, ((1, method),), changes, True, training=tuple(training))


def nearest_width(widths: Sequence[int], width: int) -> tuple[int, float]:
    """Return the index of the nearest of `widths`, and the ratio that remains."""
    ratios = [max(width, 1) / anchor for anchor in widths]
    ratio = min(ratios, key=lambda factor: abs(math.log(factor)))
    return ratios.index(ratio), 1 if 1 / _SAME_CAMERA <= ratio <= _SAME_CAMERA else ratio


def usual_growth(width: int) -> float:
    """Return the factor from DRIVE's published lengths to those at a FOV width."""
    nearest, remaining = nearest_width([BUILTIN[name].fov_width for name in GROWTH], width)
    return list(GROWTH.values())[nearest] * remaining


def fov_width(fov: Mask) -> int:
    """Return the FOV's larger extent in pixels, since frames cut it along either axis."""
    return max(int(np.count_nonzero(fov.any(axis))) for axis in (0, 1))


def published(method: type[Method], database: str | None, changes: Mapping[str, Any]) -> Setting:
    """Return the published setting for a built-in database, or with None for any other images."""
    if database is None or database not in method.presets:
        kind = "published" if method.name in PUBLISHED else "default"
        origin = f"the {kind} setting nearest in FOV width, scaled to each image"
        anchors = tuple(_anchor(method, name) for name in method.presets)
        if len({values for _, values in anchors}) == 1 and anchors[0][1].scaled(2) == anchors[0][1]:
            origin = "the same setting for any camera"
        return Setting(method, origin, anchors, changes, is_published=True)
    preset, (width, values) = method.presets[database], _anchor(method, database)
    own = ((width, replace(values, **preset.only_here)),)
    return Setting(method, preset.origin, own, changes, fixed=True, is_published=True)


@cache
def _anchor(method: type[Method], database: str) -> Anchor:
    preset = method.presets[database]
    grown = method() if preset.ratio == 1 else method().scaled(preset.ratio)
    return BUILTIN[database].fov_width, replace(grown, **preset.values)


def choose_methods(
    names: MethodNames, given: Mapping[str, object], everything: Iterable[str] = CLASSICAL
) -> dict[type[Method], dict[str, Any]]:
    """Return the named methods, each with its share of the given parameters."""
    methods = [find_method(name) for name in expand(_listed(names), everything)]
    if not methods:
        raise BenchmarkError(f"No method is named. Choose from: {', '.join(everything)}.")
    if len({method.name for method in methods}) < len(methods):
        raise BenchmarkError("Two of these plug-ins have one name. Rename a file or a function.")
    return {method: changes_for(method, given, methods) for method in methods}


def _listed(names: MethodNames) -> list[MethodName]:
    return [names] if isinstance(names, str) or callable(names) else list(names)


def left_out_of_all(names: MethodNames, command: str) -> str:
    """Return the message that names the slow-training methods which `all` leaves out."""
    names = _listed(names)
    skipped = [name for name in LONG_TRAINING if name not in names]
    if "all" not in names or not skipped:
        return ""
    return f"Skipped, as they train for hours without a GPU: {', '.join(skipped)}. Use `{command}`."


def find_method(name: MethodName) -> type[Method]:
    if callable(name):
        return function_as_method(name)
    if ":" in str(name):
        return load_plugin(name)
    if str(name).endswith(".py"):
        raise BenchmarkError(f"Name the function too: --method {name}:FUNCTION.")
    require_known("method", name, METHODS)
    return METHODS[name]


def changes_for(
    method: type[Method], given: Mapping[str, object], selected: Iterable[type[Method]] = ()
) -> dict[str, Any]:
    share = share_of(method, given, selected).items()
    return {name: method.parameters()[name].parse(name, value) for name, value in share}


def share_of(
    method: type[Method], given: Mapping[str, object], selected: Iterable[type[Method]]
) -> dict[str, object]:
    """Return the values given for a method as `NAME` or `METHOD.NAME`; the second kind wins."""
    share = {}
    for key in sorted(given, key=lambda key: "." in key[1:]):
        spec, _, name = key.rpartition(".")
        owner = plugin_name(spec)
        if owner:
            require_known(
                "method of this run", owner, [other.name for other in selected or [method]]
            )
        if owner in ("", method.name):
            require_known(f"parameter of {method.name}", name, method.parameters())
            share[name] = given[key]
    return dict(sorted(share.items()))
