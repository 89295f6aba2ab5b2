"""The best parameters of searches, as tables."""

from collections.abc import Sequence

from benchmark.reporting.markup import Table
from benchmark.reporting.rows import typed
from benchmark.reporting.tables import percent, render_tables
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.search.outcome import Outcome


def render_best(outcomes: Sequence[Outcome], form: str) -> str:
    """One table per method, from the first outcome for each database, split and objective."""
    chosen: dict[str, dict[tuple[str, ...], Outcome]] = {}
    for one in outcomes:
        key = one.database, one.location, one.split, one.objective
        chosen.setdefault(one.method, {}).setdefault(key, one)
    tables = [
        best_table([group[key] for key in sorted(group)]) for _, group in sorted(chosen.items())
    ]
    return render_tables(tables, form)


def best_table(outcomes: Sequence[Outcome]) -> Table:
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
            if remarks := fold.remarks(best):
                notes.append(f"{place}, {objective}: {', '.join(remarks)}.")
    header = ["Database", "Objective", *names, "Training", "Candidates"]
    return Table(f"{outcomes[0].method}: best parameters", header, rows, 3, notes)
