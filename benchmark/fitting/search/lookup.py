"""Find the stored search that `--params tuned` takes its setting from."""

import math
from collections.abc import Mapping
from typing import Any

from benchmark.base.errors import BenchmarkError
from benchmark.execution.context import Context
from benchmark.fitting.search.evaluation import Evaluator
from benchmark.fitting.search.outcome import (
    SHIPPED_SEARCHES,
    FoldOutcome,
    Outcome,
    fullest_first,
    read_outcomes,
    stored_outcomes,
)
from databases.sample import Database
from methods.contract import PREPROCESS, Method

_SAME_SCORE = 0.005  # points; a GPU does not repeat its sums exactly


def find_search(
    method: type[Method], database: Database, changes: Mapping[str, Any], context: Context
) -> Outcome:
    """Return the newest local search that fits, or else the study's; a restricted one last."""
    options = context.options
    wanted = database.name, database.location, method.name, options.objective
    searches = [*stored_outcomes(options.results), *read_outcomes(SHIPPED_SEARCHES)]
    problem = f"has not been tuned for {options.objective}"
    for found in fullest_first(searches):
        about = found.database, found.location, found.method, found.objective
        if about != wanted or not method.agrees_with(found.version):
            continue
        folds = [fold for fold in map(found.serving, database.folds) if fold]
        if len(folds) == len(database.folds) and all(fold.best_under(changes) for fold in folds):
            if method.reusable or _scores_as_before(method, folds[0], database, context):
                return found
            problem = f"gives other results than when it was tuned for {options.objective}"
    under = f" under {PREPROCESS}={changes[PREPROCESS]}" if PREPROCESS in changes else ""
    raise BenchmarkError(
        f"{method.name} {problem}{under} on the {database.split} split of {database.name}. "
        "Run `benchmark tune` with the same options."
    )


def _scores_as_before(
    method: type[Method], fold: FoldOutcome, database: Database, context: Context
) -> bool:
    """Whether a plug-in without a version still gives a search's scores on its images."""
    best, entries = fold.best[0], database.entries
    setting, searched = method(**best.parameters), [entries[name] for name in fold.searched]
    values = [getattr(setting, setting.swept)]
    evaluate = Evaluator(database.name, database.name, searched, searched, values, context)
    ((scores,),) = evaluate([setting], f"{method.name}: checking its search")
    return all(
        math.isclose(getattr(scores, name) or 0, before or 0, abs_tol=_SAME_SCORE)
        for name, before in best.scores.items()
    )
