"""The threshold under which training predictions score best."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from benchmark.base.errors import BenchmarkError
from benchmark.execution.context import Context
from benchmark.fitting.search.sweeping import Swept, swept_scores
from benchmark.running.measuring import scored_region
from benchmark.running.outside.trial import PredictionTrial
from benchmark.scoring.ranking import Ranking
from databases.sample import Entry
from methods.arrays import Doubles

_CANDIDATES = 1000


def best_threshold(trial: PredictionTrial, entries: Sequence[Entry], context: Context) -> float:
    """Return the best threshold. It reads the maps twice, so that none stays in memory."""
    region, objective = context.options.region, context.options.objective
    found = context.map("thresholds", partial(_cuts, trial, region), entries)
    cuts = np.unique(np.concatenate([values for _, values in found]))
    if len(cuts) <= 3:  # two values, and what lies just under the higher
        raise BenchmarkError(
            "The training predictions are masks, so they cannot tell a threshold. Give score maps, "
            "or leave out --train-predictions."
        )
    cuts = np.unique(cuts[np.linspace(0, len(cuts) - 1, _CANDIDATES).astype(int)])
    counted = dict(context.map("counting", partial(_counts, trial, region, cuts), entries))
    line = swept_scores([counted[position] for position in sorted(counted)])
    return float(cuts[np.argmax([getattr(scores, objective) for scores in line])])


def _cuts(trial: PredictionTrial, region: str, entry: Entry) -> Doubles:
    return _ranking(trial, region, entry).curve()[1:, 0]


def _counts(trial: PredictionTrial, region: str, cuts: Doubles, entry: Entry) -> Swept:
    ranking = _ranking(trial, region, entry)
    return Swept(len(ranking.vessel), len(ranking.background), None, ranking.above(cuts).tolist())


def _ranking(trial: PredictionTrial, region: str, entry: Entry) -> Ranking:
    sample = entry.load()
    inside = scored_region(sample, region)
    score = replace(trial, threshold=1).attempt(sample, inside).score
    assert score is not None
    return Ranking(score, sample.reference, inside)
