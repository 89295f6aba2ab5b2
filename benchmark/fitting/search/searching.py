"""Search one method's parameters on one database, fold by fold, on training images alone."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.base.provenance import provenance
from benchmark.execution.context import Context
from benchmark.fitting.leaks import refuse_leaks
from benchmark.fitting.search import strategies
from benchmark.fitting.search.evaluation import Evaluator
from benchmark.fitting.search.ledger import Ledger
from benchmark.fitting.search.outcome import Best, FoldOutcome, Outcome, write_outcomes
from benchmark.fitting.search.space import Request, random_start, space_for
from benchmark.storage.files import folder_name, write_file
from benchmark.storage.saved_settings import setting_file
from benchmark.storage.spreadsheet import csv_text
from databases.sample import Database, Entry
from methods.contract import PREPROCESS, Method
from methods.parameters import typed
from methods.search_space import Range, SearchSpace, Subsets

FINALISTS = 5  # under each preprocessing, so many of the best estimates are scored exactly
# An estimate keeps about so many rows of each FOV, and at least so many pixels in all.
_SAMPLED_ROWS = 800
_SAMPLED_PIXELS = 4_000_000


class _Searched(NamedTuple):
    outcome: FoldOutcome
    space: SearchSpace
    rows: Sequence[Mapping[str, Any]]  # of candidates.csv


@dataclass(frozen=True)
class Search:
    method: type[Method]
    database: Database
    objective: str
    changes: Mapping[str, Any]  # parameters that are held fixed
    ranges: Mapping[str, tuple[Any, ...]]  # the user's own
    request: Request

    def space(self, fov_width: int, seed: int) -> SearchSpace:
        builtin = self.database.name if self.database.builtin else None
        space = space_for(self.method, builtin, fov_width, self.changes, self.ranges)
        if self.request.random_start and space.strategy == "axes":
            return random_start(space, self.method, seed)
        return space

    def run(self, context: Context) -> Outcome:
        """Search every fold and write the files. After a kill, the cache replays what was done."""
        refuse_leaks(self.database, self.method.name, context)
        searched = [self._search_fold(n, context) for n in range(len(self.database.folds))]
        outcome = Outcome(
            database=self.database.name,
            location=self.database.location,
            split=self.database.split,
            method=self.method.name,
            version=self.method.version,
            objective=self.objective,
            request=vars(self.request)
            | {"ranges": self.ranges, "changes": self.changes, "seed": context.options.seed},
            note=searched[0].space.note,
            folds=[fold.outcome for fold in searched],
            created=provenance()["created"],
        )
        folder = search_folder(outcome, context.options.results)
        rows = [
            {"fold": number} | {name: _cell(value) for name, value in row.items()}
            for number, found in enumerate(searched, 1)
            for row in found.rows
        ]
        write_file(folder / "candidates.csv", csv_text(rows).encode())
        for number, fold in enumerate(outcome.folds, 1):
            content = setting_file(
                outcome.method, fold.best[0].parameters, [*fold.training.values()]
            )
            write_file(folder / f"setting-{number}.json", content)
        write_outcomes(folder / "search.json", [outcome])  # last: it marks the search as complete
        return outcome

    def _search_fold(self, number: int, context: Context) -> _Searched:
        training = self.database.folds[number].train
        entries = _evenly_spread(training, self.request.max_images)
        width = context.median_fov_width(entries)
        space, swept = self.space(width, context.options.seed), self.method.swept
        evaluator = Evaluator(
            self.database.name,
            self.database.fold_name(number),
            entries,
            training,
            _values(space, swept),
            context,
            {name: subsets.elements for name, subsets in _sets(space.ranges)},
        )
        ledger = Ledger(self.method, space, self.objective, evaluator)
        axes = {
            name: space.ranges[name] for name in space.ranges if name not in (PREPROCESS, swept)
        }
        step = row_step(self.method, width, len(entries))
        walked = ledger
        if step > 1:  # the strategy sees estimates, and `ledger` scores only the finalists exactly
            walked = replace(ledger, evaluator=replace(evaluator, row_step=step))
        converged = {}
        for choice in _values(space, PREPROCESS):
            converged[choice] = self._walk(space, {**space.start, PREPROCESS: choice}, axes, walked)
            ledger.evaluate(walked.leaders(choice, FINALISTS))
        best: dict[str, Best] = {}
        for tried in ledger.ranked():
            if (choice := getattr(tried.method, PREPROCESS)) not in best:
                edges = ledger.edges(tried.method)
                best[choice] = Best(
                    tried.method.values(), vars(tried.scores), edges, converged[choice]
                )
        if not best:
            raise BenchmarkError(f"The ranges of {self.method.name} hold no valid setting.")
        images = zip(training, context.stored_fingerprints(training), strict=True)
        outcome = FoldOutcome(
            training={entry.id: fingerprint for entry, fingerprint in images},
            searched=[entry.id for entry in entries],
            fov_width=width,
            candidates=len(walked.ranked()) * len(evaluator.values),
            best=list(best.values()),
            profiles=walked.profiles(),
        )
        return _Searched(outcome, space, [*walked.rows(replaced_by=ledger)])

    def _walk(
        self,
        space: SearchSpace,
        start: strategies.Candidate,
        axes: Mapping[str, Range],
        ledger: Ledger,
    ) -> bool:
        """Run the space's strategy. Return False if the cap on rounds stopped it."""
        if space.strategy == "axes":
            return strategies.axis_wise(start, axes, ledger.evaluate, self.request.max_rounds)
        sets = _sets(axes)
        if space.strategy == "grid" or not sets:
            strategies.grid(start, axes, ledger.evaluate)
            return True
        name, subsets = sets[0]
        others = {other: axis for other, axis in axes.items() if other != name}
        for point in strategies.combinations_of(start, others):
            strategies.greedy(point, name, subsets, ledger.evaluate)
        return True


def row_step(method: type[Method], fov_width: int, images: int) -> int:
    """Return n, if candidates are first ranked on every n-th row of pixels."""
    pixels = images * math.pi / 4 * fov_width**2
    step = min(round(fov_width / _SAMPLED_ROWS), int(pixels / _SAMPLED_PIXELS))
    return max(step, 1) if method.samples_rows else 1


def search_folder(outcome: Outcome, results: Path) -> Path:
    images = [fold.training for fold in outcome.folds]
    digest = value_digest(outcome.location, outcome.version, outcome.request, images)
    name = f"{folder_name(outcome.method)}-{outcome.objective}-{digest[:8]}"
    return results / "searches" / folder_name(outcome.database) / name


def _sets(ranges: Mapping[str, Range]) -> list[tuple[str, Subsets]]:
    return [(name, axis) for name, axis in ranges.items() if isinstance(axis, Subsets)]


def _values(space: SearchSpace, name: str) -> Sequence[Any]:
    return strategies.options(space.ranges.get(name, (space.start[name],)), space.start[name])


def _evenly_spread(entries: Sequence[Entry], most: int | None) -> list[Entry]:
    """Pick at most `most` entries, with a share for each group of ids that differ in digits."""
    ordered = sorted(entries, key=lambda entry: (re.sub(r"\d", "", entry.id), entry.id))
    positions = np.linspace(0, len(ordered) - 1, min(most or len(ordered), len(ordered)))
    return [ordered[round(position)] for position in positions]


def _cell(value: object) -> object:
    return typed(value) if isinstance(value, tuple) else value
