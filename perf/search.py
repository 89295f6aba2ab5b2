"""The speed of parameter search."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product
from unittest.mock import patch

import benchmark
from benchmark.base.options import OBJECTIVES
from benchmark.execution.caching import Computed
from benchmark.execution.context import sample_digests
from benchmark.fitting.search import strategies
from benchmark.fitting.search.outcome import stored_outcomes
from benchmark.fitting.search.space import space_for
from benchmark.fitting.search.strategies import combinations_of, options
from benchmark.fitting.search.sweeping import Shelf, sweep_image, swept_scores
from benchmark.storage.models import shipped_model
from databases.sample import Sample
from methods import pipeline
from methods.contract import Method, Model
from methods.parameters import ParameterError
from methods.registry import METHODS
from methods.supervised import Supervised
from perf.bench import Bench
from perf.timing import Figure, at_most, faster, seconds, seconds_each


@dataclass(frozen=True)
class InMemory:
    """Decoding counts on neither side of a ratio."""

    sample: Sample
    id: str = ""
    subject: str = ""
    group: str = ""

    def size(self) -> tuple[int, int]:
        return self.sample.fov.shape[1], self.sample.fov.shape[0]

    def load(self) -> Sample:
        return self.sample


def sweeps(bench: Bench) -> Iterator[Figure]:
    """A batch of candidates on one image, against segmenting and scoring a draw of them alone."""
    sample = bench.small[0]
    for name in ("bankhead", "nguyen", "sofka", "azzopardi"):
        candidates, values = _first_batch(METHODS[name])
        first = candidates[0]
        model = shipped_model(first).arrays if isinstance(first, Supervised) else {}
        _, data = sample_digests(sample)
        keyed = {str(candidate): (candidate, model) for candidate in candidates}
        sweep = partial(sweep_image, InMemory(sample), data, keyed, values, 1, Shelf())
        swept = seconds(partial(_run_swept, sweep)) / len(candidates)
        singles = [replace(base, **{base.swept: value}) for base in candidates for value in values]
        alone = seconds_each(
            partial(_run_alone, sample, model), random.Random(0).sample(singles, 30)
        )
        if name == "azzopardi":
            yield faster(
                f"{name}, a filter setting with all thresholds", swept, alone, "one run", 2
            )
        else:
            work = f"{name}, grid of {len(singles)} on one image"
            yield faster(work, swept * len(candidates), alone * len(singles), "one by one", 50)


def _first_batch(method: type[Method]) -> tuple[list[Method], Sequence[float]]:
    space = space_for(method, "drive", 0, {"preprocess": "clahe"}, {})
    axes = dict(space.ranges)
    values = options(axes.pop(method.swept), None)
    lines = [{name: axis} for name, axis in axes.items()] if space.strategy == "axes" else [axes]
    candidates = []
    for point in (point for line in lines for point in combinations_of(space.start, line)):
        try:
            candidates += [method(**point)] if space.admits(point) else []
        except ParameterError:
            continue
    return candidates, values


def _run_swept(sweep: Callable[[], Computed]) -> object:
    return [swept_scores([swept]) for swept in sweep().values.values()]


def _run_alone(sample: Sample, model: Model, method: Method) -> object:
    result = pipeline.segment(method, sample.image, sample.fov, model)
    return benchmark.evaluate(result, sample.reference)


def tuning(bench: Bench) -> Iterator[Figure]:
    tune = ("tune", "--db", bench.small_name, "--method", "nguyen", "--jobs")
    serial, two = (min(bench.command(*tune, jobs)[0] for _ in range(2)) for jobs in (1, 2))
    yield at_most(f"tune nguyen on {bench.small_name}, two jobs", two, 20, "s")
    yield Figure("the same against one job", f"{serial / two:.2f} x", "1.7 x", serial / two >= 1.7)


def large_tuning(bench: Bench) -> Iterator[Figure]:
    """Six HRF images as a user's database, so two folds of three, searched and then scored."""
    tune = ("tune", "--db", bench.large_manifest([""] * 6), "--jobs", 2, "--method")
    for name, limit in {"nguyen": 100, "azzopardi": 300, "bankhead": 300, "frangi": 300}.items():
        elapsed, peak = bench.command(*tune, name)
        work = f"tune {name} on six hrf images, two jobs"
        yield at_most(work, elapsed / bench.yardstick, limit, "yardsticks")
        yield Figure("its peak memory", f"{peak:.2g} GB")


def shortcuts(bench: Bench) -> Iterator[Figure]:
    """What the search loses against one that scores every candidate on every pixel."""
    manifest, results = bench.large_manifest(["train"] * 3 + ["test"]), bench.scratch / "shortcuts"

    def best(name: str, objective: str) -> float:
        benchmark.tune(manifest, name, objective=objective, results=results, progress=False)
        return stored_outcomes(results)[0].folds[0].best[0].scores[objective] or 0

    for name, objective in product(("nguyen", "azzopardi"), OBJECTIVES):
        found = best(name, objective)
        with (
            patch.object(METHODS[name], "samples_rows", False),
            patch.object(strategies, "_shortest", lambda _, centre, name, to: {**centre, name: to}),
        ):
            lost = best(name, objective) - found
        yield at_most(
            f"tune {name} for {objective} on three hrf images, loss", lost, 0.02, "points"
        )


def study(bench: Bench) -> Iterator[Figure]:
    elapsed, peak = bench.command("study", "--jobs", 2, "--out", bench.scratch / "study")
    yield at_most("the classical study, two jobs", elapsed / 60, 35, "minutes")
    yield Figure("its peak memory", f"{peak:.2g} GB")
