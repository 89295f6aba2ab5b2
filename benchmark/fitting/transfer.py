"""A setting that was tuned on one database, made ready for the pictures of another."""

from collections.abc import Mapping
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
    """The first fold's setting, unchanged at its own FOV width and in proportion at any other."""
    fold = search.folds[0]
    best = method(**fold.best_under(changes)[0].parameters)
    origin = f"tuned on training images of {search.database}"
    anchors = ((fold.fov_width, best),)
    held = {**search.request.get("changes", {}), **changes}  # these are never scaled
    return Setting(method, origin, anchors, held, training=tuple(fold.training.values()))


def _with_usual_growth(setting: Setting) -> Setting:
    """Sizes grow more slowly than the FOV does, so they follow the published settings' growth."""
    ((width, best),) = setting.anchors
    widths = [BUILTIN[name].fov_width for name in GROWTH]
    ratios = [factor / usual_growth(width) for factor in GROWTH.values()]
    anchors = [
        (other, best if ratio == 1 else best.scaled(ratio))
        for other, ratio in zip(widths, ratios, strict=True)
    ]
    anchors[nearest_width(widths, width)[0]] = width, best
    origin = f"{setting.origin}, and grown as the published settings grow"
    return Setting(
        setting.method, origin, tuple(anchors), setting.changes, training=setting.training
    )
