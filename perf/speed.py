"""The speed benchmark: python -m perf.speed [--data DIR] [PART...]

Each ratio compares times taken in this one run. It needs STARE, HRF and DRIVE; without DRIVE it
uses phantoms of the same size.
"""

import argparse
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.metrics import matthews_corrcoef, roc_auc_score
from sklearn.mixture import GaussianMixture

import benchmark
from benchmark.base.provenance import hardware
from benchmark.execution.parallel import one_thread_per_call
from benchmark.reporting.markup import Table, as_markdown
from databases.catalog import default_data_dir
from databases.sample import Sample
from methods.contract import Method
from methods.registry import CLASSICAL, METHODS
from methods.soares import Soares, draw_samples
from methods.supervised import Example
from perf.batch import batch, sizes, widths
from perf.bench import Bench
from perf.loading import loading
from perf.networks import training
from perf.outside import outside, report
from perf.search import large_tuning, shortcuts, study, sweeps, tuning
from perf.timing import Figure, at_most, command, faster, seconds, seconds_each

TIMES_THE_YARDSTICK = {
    "azzopardi": 28,
    "bankhead": 100,
    "nguyen": 40,
    "soares": 5.9,
    "sofka": 3.3,
    "compact": 2.5,
}
YARDSTICKS_ON_HRF = {"azzopardi": 1.1, "nguyen": 1.2, "soares": 4, "sofka": 4}
GIGABYTES_PER_JOB = {"azzopardi": 1.5, "bankhead": 3, "nguyen": 3, "soares": 3, "sofka": 3}


def methods(bench: Bench) -> Iterator[Figure]:
    def segment(method: str, sample: Sample) -> object:
        return benchmark.segment(sample.image, method, sample.fov)

    yield Figure(f"yardstick, {bench.small_name} image", f"{1000 * bench.yardstick:.0f} ms")
    for method, target in TIMES_THE_YARDSTICK.items():
        small = seconds_each(partial(segment, method), bench.small, 5)
        yield faster(f"{method}, {bench.small_name}", small, bench.yardstick, "yardstick", target)
        large = seconds_each(partial(segment, method), bench.large) / bench.yardstick
        if limit := YARDSTICKS_ON_HRF.get(method):
            yield at_most(f"{method}, hrf", large, limit, "yardsticks")
        else:
            yield Figure(f"{method}, hrf", f"{large:.3g} yardsticks")

    def of_a_pixel(samples: list[Sample]) -> float:
        def work(sample: Sample) -> object:
            return benchmark.segment(sample.image, "nguyen", sample.fov, window=15, step=2)

        return seconds_each(work, samples, 5) / samples[0].fov.size

    ratio = of_a_pixel(bench.large) / of_a_pixel(bench.small)
    yield at_most(f"nguyen's time for a pixel, hrf against {bench.small_name}", ratio, 1.3, "x")


def proportion(bench: Bench) -> Iterator[Figure]:
    """One setting on a picture and on a mosaic of 16 copies of it."""
    image, inside = bench.small[0].image, bench.small[0].fov
    mosaic = np.tile(image, (4, 4, 1)), np.tile(inside, (4, 4))
    for name, method in ((name, METHODS[name]) for name in CLASSICAL):
        single, many = (
            seconds(partial(benchmark.segment, pixels, name, fov, **_lengths(method)))
            for pixels, fov in ((image, inside), mosaic)
        )
        yield Figure(f"{name}, 16 x the pixels", f"{many / single:.1f} x the time")


def _lengths(method: type[Method]) -> dict[str, Any]:
    return {
        name: getattr(method(), name) for name, item in method.parameters().items() if item.growth
    }


def mixture(bench: Bench) -> Iterator[Figure]:
    method = Soares(scales=(2, 3, 5), vessel_components=30, background_components=40)
    rng = np.random.default_rng(0)
    drawn = [
        draw_samples(
            Example(
                method,
                sample.image,
                method.prepare(sample.image, sample.fov),
                sample.fov,
                sample.reference,
                rng,
            ),
            200_000 // len(bench.small),
        )
        for sample in bench.small
    ]
    features, is_vessel = (np.hstack(parts) for parts in zip(*drawn, strict=True))

    def scikit_learn() -> None:
        for members, components in ((is_vessel, 30), (~is_vessel, 40)):
            GaussianMixture(components, random_state=0).fit(features[:, members].T.astype(float))

    ours = seconds(lambda: method.fit_samples(features, is_vessel, 0))
    yield faster("mixture fit, 2e5 samples", ours, seconds(scikit_learn, 1), "scikit-learn", 10)


def scoring(bench: Bench) -> Iterator[Figure]:
    cases = [
        (benchmark.segment(sample.image, "azzopardi", sample.fov), sample) for sample in bench.small
    ]

    def scikit_learn(case: tuple[benchmark.Segmentation, Sample]) -> object:
        result, sample = case
        truth, score, mask = (
            array[sample.fov] for array in (sample.reference, result.score, result.mask)
        )
        return roc_auc_score(truth, score), matthews_corrcoef(truth, mask)

    ours = seconds_each(lambda case: benchmark.evaluate(case[0], case[1].reference), cases)
    yield faster(
        "all scores of an image", ours, seconds_each(scikit_learn, cases), "scikit-learn", 35
    )


def fov(bench: Bench) -> Iterator[Figure]:
    for name, samples, limit in [(bench.small_name, bench.small, 20), ("hrf", bench.large, 100)]:
        elapsed = seconds_each(lambda sample: benchmark.estimate_fov(sample.image), samples)
        yield at_most(f"FOV estimate, {name}", 1000 * elapsed, limit, "ms")


def commands(bench: Bench) -> Iterator[Figure]:
    yield at_most("--help", min(command("--help")[0] for _ in range(3)), 0.3, "s")
    stare = ("run", "--db", "stare", "--method", "azzopardi")
    elapsed = min(bench.command(*stare)[0] for _ in range(3))
    yield at_most("run azzopardi on stare", elapsed, 4 * bench.yardstick, "s")
    elapsed, _ = bench.command(*stare, NUMBA_CACHE_DIR=tempfile.mkdtemp(dir=bench.scratch))
    yield at_most("the same as the first run, which compiles", elapsed, 20, "s")


def memory(bench: Bench) -> Iterator[Figure]:
    """Two HRF images to train on and two to score: memory follows the jobs, not the images."""
    manifest = bench.large_manifest(["train", "train", "test", "test"])
    for method, limit in GIGABYTES_PER_JOB.items():
        _, peak = bench.command("run", "--db", manifest, "--method", method, "--jobs", 1)
        yield at_most(f"{method} on hrf, peak memory of one job", peak, limit, "GB")


PARTS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    part.__name__: part
    for part in (
        methods,
        proportion,
        mixture,
        scoring,
        fov,
        commands,
        sweeps,
        tuning,
        large_tuning,
        training,
        memory,
        widths,
        batch,
        sizes,
        outside,
        loading,
        report,
        shortcuts,
        study,
    )
}
ONLY_BY_NAME = ("shortcuts", "study")  # each takes over ten minutes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parser.add_argument("--data", type=Path, default=default_data_dir())
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - set(PARTS):
        parser.error(f"there is no part {unknown.pop()}")
    with tempfile.TemporaryDirectory() as scratch, one_thread_per_call():
        bench = Bench(arguments.data, Path(scratch))
        names = arguments.parts or [name for name in PARTS if name not in ONLY_BY_NAME]
        figures = [figure for name in names for figure in PARTS[name](bench)]
    verdicts = {None: "", True: "yes", False: "NO"}
    rows = [[row.work, row.measured, row.target, verdicts[row.met]] for row in figures]
    print(as_markdown(Table(hardware(), ["Work", "Measured", "Target", "Met"], rows, 4)), end="")


if __name__ == "__main__":
    main()
