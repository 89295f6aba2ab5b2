"""Scale a setting that was tuned on one database to the images of another."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from benchmark.fitting.search.outcome import Outcome
from benchmark.settings.setting import Chosen, Setting, nearest_width, usual_growth
from databases.catalog import BUILTIN
from databases.sample import Database
from methods.contract import GROWTH, Method


def transferred(
    method: type[Method], search: Outcome, database: Database, changes: Mapping[str, Any]
) -> Chosen:
    setting = _with_usual_growth(in_proportion(method, search, changes))
    return search.params(changes), [setting] * len(database.folds)


def in_proportion(method: type[Method], search: Outcome, changes: Mapping[str, Any]) -> Setting:
    """Return the first fold's setting, with its sizes in proportion to the FOV width."""
    fold = search.folds[0]
    best = method(**fold.best_under(changes)[0].parameters)
    origin = f"tuned on training images of {search.database}"
    anchors = ((fold.fov_width, best),)
    held = {**search.request.get("changes", {}), **changes}  # these are never scaled
    return Setting(method, origin, anchors, held, training=tuple(fold.training.values()))


def _with_usual_growth(setting: Setting) -> Setting:
    """Return the setting with sizes that grow as the published ones do: slower than the FOV."""
    ((width, best),) = setting.anchors
    widths = [BUILTIN[name].fov_width for name in GROWTH]
    ratios = [factor / usual_growth(width) for factor in GROWTH.values()]
    anchors = [
        (other, best if ratio == 1 else best.scaled(ratio))
        for other, ratio in zip(widths, ratios, strict=True)
    ]
    anchors[nearest_width(widths, width)[0]] = width, best
    origin = f"{setting.origin}, and grown as the published settings grow"
    return replace(setting, origin=origin, anchors=tuple(anchors))
