"""Fit the threshold of a network that is trained already."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmark.base.errors import BenchmarkError
from benchmark.execution.context import Context
from benchmark.fitting.search.sweeping import Swept, swept_scores
from benchmark.scoring.ranking import Ranking
from benchmark.settings.setting import Setting, fov_width
from databases.sample import Entry
from methods.contract import Model
from methods.pipeline import segment
from methods.search_space import evenly

THRESHOLDS = evenly(0.01, 0.99, 0.01)


def with_best_threshold(
    setting: Setting, model: Model, entries: Sequence[Entry], context: Context
) -> Setting:
    """Return the setting with the threshold that gives these images the best objective."""
    name, objective = setting.method.swept, context.options.objective
    if objective == "auc":
        raise BenchmarkError("A threshold does not change the AUC. Use --objective acc or mcc.")
    if name in setting.changes:
        raise BenchmarkError(f"{name} is what is tuned for a given model, so do not set it.")
    counted = dict(context.map("thresholds", partial(_counts, setting, model), entries))
    line = swept_scores([counted[position] for position in sorted(counted)])
    best = THRESHOLDS[np.argmax([getattr(scores, objective) for scores in line])]
    return replace(
        setting,
        origin=f"{name} {best:g}, tuned on training images",
        changes={**setting.changes, name: best},
        training=tuple(context.stored_fingerprints(entries)),
    )


def _counts(setting: Setting, model: Model, entry: Entry) -> Swept:
    sample = entry.load()
    score = segment(setting.for_width(fov_width(sample.fov)), sample.image, sample.fov, model).score
    ranking = Ranking(score, sample.reference, sample.fov)
    positives = ranking.above(THRESHOLDS).tolist()
    return Swept(len(ranking.vessel), len(ranking.background), None, positives)
