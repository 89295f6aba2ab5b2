"""Ways to walk a search space. A strategy knows nothing of images, and is deterministic."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations, count, product
from typing import Any

from methods.search_space import Range, Steps, Subsets

type Candidate = Mapping[str, Any]
type Value = tuple[float, ...]  # higher is better; later entries break ties
# None stands for a candidate that is not valid. Whoever hands this out keeps every result.
type Evaluate = Callable[[Sequence[Candidate]], list[Value | None]]


def grid(start: Candidate, ranges: Mapping[str, Range], evaluate: Evaluate) -> None:
    """Evaluate every combination of the ranges."""
    evaluate(combinations_of(start, ranges))


def combinations_of(start: Candidate, ranges: Mapping[str, Range]) -> list[Candidate]:
    """Return every combination of the ranges; the last range varies fastest."""
    axes = [options(axis, start[name]) for name, axis in ranges.items()]
    return [{**start, **dict(zip(ranges, values, strict=True))} for values in product(*axes)]


def greedy(start: Candidate, name: str, subsets: Subsets, evaluate: Evaluate) -> None:
    """Grow a set one element at a time, for as long as that helps."""
    chosen: tuple[float, ...] = ()
    record: Value = ()
    while len(chosen) < min(subsets.most, len(subsets.elements)):
        grown = [
            tuple(sorted((*chosen, element)))
            for element in subsets.elements
            if element not in chosen
        ]
        values = [value or () for value in evaluate([{**start, name: subset} for subset in grown])]
        if max(values) <= record:
            return
        record = max(values)
        chosen = grown[values.index(record)]


def axis_wise(
    start: Candidate, ranges: Mapping[str, Range], evaluate: Evaluate, max_rounds: int | None
) -> bool:
    """Move along the axes while that helps. Return False if `max_rounds` ends it sooner.

    A round tries each axis from the best point so far, and then all its improving moves together,
    which saves most rounds. A long step is left out where the shortest in its direction loses,
    unless nothing else improves.
    """
    centre = start
    for _ in range(max_rounds) if max_rounds else count():
        moves = [(name, step) for name in ranges for step in options(ranges[name], centre[name])]
        short_steps = [_shortest(ranges[name], centre, name, step) for name, step in moves]
        here, *values = evaluate([centre, *short_steps])
        promising = [
            move for move, value in zip(moves, values, strict=True) if (value or ()) >= (here or ())
        ]
        for tried in (promising, moves):
            candidates = [centre, *({**centre, name: step} for name, step in tried)]
            results = [value or () for value in evaluate(candidates)]
            # In rising order of value, so that the best move along an axis is the one that stays.
            ranked = sorted(zip(results[1:], tried, strict=True), key=lambda pair: pair[0])
            if improving := dict(move for value, move in ranked if value > results[0]):
                break
        else:
            return True
        candidates.append({**centre, **improving})
        results.append(evaluate(candidates[-1:])[0] or ())
        centre = candidates[results.index(max(results))]
    return False


def _shortest(values: Range, centre: Candidate, name: str, target: Any) -> Candidate:
    """Return the point one shortest step towards the target. A user's values have no order."""
    if isinstance(values, Steps):
        lower, higher = options(Steps((min(values.sizes),)), centre[name])
        target = higher if target > centre[name] else lower
    return {**centre, name: target}


def options(values: Range, current: Any) -> Sequence[Any]:
    """Return the values that a range offers from the current value."""
    if isinstance(values, Steps):
        return sorted(round(current + sign * size, 6) for size in values.sizes for sign in (-1, 1))
    if isinstance(values, Subsets):
        sizes = range(1, values.most + 1)
        return [subset for size in sizes for subset in combinations(values.elements, size)]
    return values
