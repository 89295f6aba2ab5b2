"""The best parameters of searches, as tables."""

from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter

from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import percent
from benchmark.scoring.counts import SCORE_TITLES
from methods.parameters import typed


def best_tables(outcomes: Sequence[Outcome]) -> list[Table]:
    """Return a table of the best parameters for each method."""
    by_method = groupby(in_search_order(outcomes), attrgetter("method"))
    return [_best_table(list(own)) for _, own in by_method]


def in_search_order(outcomes: Sequence[Outcome]) -> list[Outcome]:
    return sorted(outcomes, key=attrgetter("method", "database", "location", "split", "objective"))


def _best_table(outcomes: Sequence[Outcome]) -> Table:
    names = list(outcomes[0].folds[0].best[0].parameters)
    rows, notes = [], ["Training: the objective, in percent, on the images that were searched."]
    for outcome in outcomes:
        objective = SCORE_TITLES[outcome.objective]
        for number, fold in enumerate(outcome.folds, 1):
            best = fold.best[0]
            place = outcome.database + (f", fold {number}" if len(outcome.folds) > 1 else "")
            cells = (typed(best.parameters.get(name, "")) for name in names)
            training = percent(best.scores[outcome.objective])
            rows.append([place, objective, *cells, training, str(fold.candidates)])
            restricted = [f"restricted to {text}" for text in outcome.restrictions()]
            if remarks := [*restricted, *fold.remarks(best)]:
                notes.append(f"{place}, {objective}: {', '.join(remarks)}.")
    header = ["Database", "Objective", *names, "Training", "Candidates"]
    return Table(f"{outcomes[0].method}: best parameters", header, rows, 3, notes)
