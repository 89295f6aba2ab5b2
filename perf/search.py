"""The speed of parameter search."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import benchmark
from benchmark.execution.caching import Computed
from benchmark.execution.context import sample_digests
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
