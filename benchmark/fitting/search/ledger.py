"""The candidates that one fold's search has tried, and their scores."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from benchmark.fitting.search.evaluation import Evaluator
from benchmark.fitting.search.strategies import Candidate, Value
from benchmark.scoring.counts import Scores
from methods.contract import PREPROCESS, Method
from methods.parameters import ParameterError, Real, SetOf, Step, Whole
from methods.search_space import SearchSpace, Steps


@dataclass(frozen=True)
class Tried:
    method: Method  # with the best value of its swept parameter
    scores: Scores  # there
    value: Value
    line: Sequence[Scores]  # at every value of the swept parameter


@dataclass
class Ledger:
    method: type[Method]
    space: SearchSpace
    objective: str
    evaluator: Evaluator
    _tried: dict[Method, Tried] = field(default_factory=dict, init=False)
    _batches: int = 0

    def evaluate(self, candidates: Sequence[Candidate]) -> list[Value | None]:
        """Return each candidate's objective value, computing the new ones; None if not valid."""
        methods = [self._valid(candidate) for candidate in candidates]
        new = [method for method in dict.fromkeys(methods) if method and method not in self._tried]
        if new:
            self._batches += 1
            place = f"{self.method.name} on {self.evaluator.source}"
            label = f"{place}: batch {self._batches}, {len(new)} new"
            for method, line in zip(new, self.evaluator(new, label), strict=True):
                values = [self._value(scores) for scores in line]
                best = values.index(max(values))
                chosen = replace(method, **{method.swept: self.evaluator.values[best]})
                self._tried[method] = Tried(chosen, line[best], values[best], line)
        return [self._tried[method].value if method else None for method in methods]

    def _valid(self, candidate: Candidate) -> Method | None:
        try:
            return self.method(**candidate) if self.space.admits(candidate) else None
        except ParameterError:
            return None

    def _value(self, scores: Scores) -> Value:
        # AUC is blind to decision parameters, so among equals Acc decides.
        return getattr(scores, self.objective) or 0, scores.acc

    def ranked(self) -> list[Tried]:
        """Return the candidates, best first; of equals, the earlier comes first."""
        return sorted(self._tried.values(), key=lambda tried: tried.value, reverse=True)

    def leaders(self, preprocess: str, count: int) -> list[Candidate]:
        """Return the best candidates under one preprocessing, as they were asked for."""
        own = [method for method in self._tried if getattr(method, PREPROCESS) == preprocess]
        own.sort(key=lambda method: self._tried[method].value, reverse=True)
        return [method.values() for method in own[:count]]

    def rows(self, replaced_by: Ledger) -> Iterator[dict[str, Any]]:
        """Yield a row for each candidate and swept value, with the other's scores if it has any."""
        for method in self._tried:
            source = replaced_by if method in replaced_by._tried else self
            parameters, step = method.values(), {"row_step": source.evaluator.row_step}
            for value, scores in zip(
                self.evaluator.values, source._tried[method].line, strict=True
            ):
                yield parameters | {self.method.swept: value} | vars(scores) | step

    def edges(self, best: Method) -> list[str]:
        """Return the parameters whose best value ends its range, with valid values beyond."""
        found = []
        for name, values in self.space.ranges.items():
            kind = self.method.parameters()[name].values
            kind = getattr(kind, "element" if isinstance(kind, SetOf) else "number", kind)
            if isinstance(values, Steps) or not isinstance(kind, Real | Whole):
                continue
            declared = values if isinstance(values, tuple) else values.elements
            ends = [end for end in declared if end is not None]
            chosen = value if isinstance(value := getattr(best, name), tuple) else [value]
            if len(ends) > 1 and {min(ends), max(ends)} & set(chosen) - {kind.low, kind.high}:
                found.append(name)
        return found

    def profiles(self) -> dict[str, list[tuple[Any, float]]]:
        """Return the objective along each axis, through the best point from which all were tried.

        The swept parameter is at its best at each point. For a set, a point is the best set with
        that element. Decision parameters, which do not change AUC, show Acc instead.
        """
        swept = self.method.swept
        axes = [name for name in self.space.ranges if name not in (PREPROCESS, swept)]
        ranked = [(tried, tried.method.values() | {swept: None}) for tried in self.ranked()]

        def along(centre: Candidate, name: str) -> list[Tried]:
            return [tried for tried, at in ranked if at | {name: centre[name]} == centre]

        explored = (pair for pair in ranked if all(len(along(pair[1], name)) > 2 for name in axes))
        best, centre = next(explored, ranked[0]) if self.space.strategy == "axes" else ranked[0]
        lines = {
            name: [(getattr(tried.method, name), tried.scores) for tried in along(centre, name)]
            for name in axes
        }
        if swept in self.space.ranges:
            lines[swept] = list(zip(self.evaluator.values, best.line, strict=True))
        return {name: self._profile(name, line) for name, line in lines.items()}

    def _profile(self, name: str, line: Sequence[tuple[Any, Scores]]) -> list[tuple[Any, float]]:
        is_decision = self.method.parameters()[name].step == Step.DECIDE
        shown = "acc" if is_decision and self.objective == "auc" else self.objective
        best: dict[Any, float] = {}
        for value, scores in line:
            for element in value if isinstance(value, tuple) else [value]:
                best[element] = max(best.get(element, -100), round(getattr(scores, shown) or 0, 3))
        return sorted(best.items(), key=lambda pair: (pair[0] is None, pair[0]))
