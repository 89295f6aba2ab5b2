"""Which parameters a method gets for a picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from benchmark.errors import require_known
from databases.catalog import BUILTIN
from methods.arrays import Mask
from methods.contract import Method
from methods.registry import METHODS

# The FOVs of one camera differ this much in width; its preset serves them all unchanged.
_SAME_CAMERA = 1.05


@dataclass(frozen=True)
class Setting:
    """A method's parameters, fixed or following each picture's FOV, and the user's changes."""

    method: type[Method]
    origin: str  # where the values come from; tables print it
    fixed: Method | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.fixed is not None:
            replace(self.fixed, **self.changes)  # refuses an invalid combination now, not later

    def for_fov(self, fov: Mask) -> Method:
        return replace(self.fixed or nearest_preset(self.method, fov_width(fov)), **self.changes)


def find_method(name: str) -> type[Method]:
    require_known("method", name, METHODS)
    return METHODS[name]


def published(method: type[Method], database: str | None, changes: Mapping[str, Any]) -> Setting:
    """`database` is the name of a built-in one, or None for any other pictures."""
    if database is None or database not in method.presets:
        origin = "the published setting nearest in FOV width, scaled to each image"
        return Setting(method, origin, None, changes)
    preset = method.presets[database]
    return Setting(
        method, preset.origin, replace(_preset(method, database), **preset.only_here), changes
    )


def nearest_preset(method: type[Method], width: int) -> Method:
    """Sizes grow more slowly than the FOV does, so scaling starts from the nearest camera."""
    if not method.presets:
        return method()
    database, ratio = nearest_camera(list(method.presets), width)
    preset = _preset(method, database)
    return preset if ratio == 1 else preset.scaled(ratio)


def nearest_camera(databases: Sequence[str], width: int) -> tuple[str, float]:
    """The built-in database nearest in FOV width, and the ratio that remains."""
    ratios = {name: max(width, 1) / BUILTIN[name].fov_width for name in databases}
    nearest = min(ratios, key=lambda name: abs(math.log(ratios[name])))
    return nearest, 1 if 1 / _SAME_CAMERA <= ratios[nearest] <= _SAME_CAMERA else ratios[nearest]


def fov_width(fov: Mask) -> int:
    """The larger extent, since frames cut the FOV along either axis."""
    return max(int(np.count_nonzero(fov.any(axis))) for axis in (0, 1))


def _preset(method: type[Method], database: str) -> Method:
    preset = method.presets[database]
    return replace(
        method() if preset.ratio == 1 else method().scaled(preset.ratio), **preset.values
    )


def changes_for(
    method: type[Method], given: Mapping[str, object], selected: Sequence[type[Method]] = ()
) -> dict[str, Any]:
    """Check and parse `NAME` and `METHOD.NAME` parameters; the second kind wins."""
    parameters = method.parameters()
    changes = {}
    for key in sorted(given, key=lambda key: "." in key):
        owner, _, name = key.rpartition(".")
        if owner:
            require_known("method of this run", owner, [one.name for one in selected or [method]])
        if owner in ("", method.name):
            require_known(f"parameter of {method.name}", name, parameters)
            changes[name] = parameters[name].parse(name, given[key])
    return dict(sorted(changes.items()))
