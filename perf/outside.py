"""The speed of `score`, `report` and `figure`, as whole commands."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import cv2
import numpy as np

from databases.catalog import open_database
from perf.bench import Bench
from perf.timing import Figure, at_most, command

STUDY = Path(__file__).parents[1] / "results" / "study"


def outside(bench: Bench) -> Iterator[Figure]:
    """Maps with 16 bits of noise, which are the slowest kind to decode and to sort."""
    rng = np.random.default_rng(0)
    for name, limit in ((bench.small_name, 2), ("hrf", 15)):
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        entries = open_database(name, bench.data).test_entries
        for entry in entries.values():
            reference = entry.load().reference
            noise = rng.integers(0, 40_000, reference.shape, np.uint16)
            cv2.imwrite(str(folder / f"{entry.id}_pred.png"), noise + np.uint16(25_000) * reference)
        elapsed, peak = min(bench.command("score", folder, "--db", name) for _ in range(2))
        yield at_most(f"score {len(entries)} {name} maps", elapsed, limit, "s")
        yield Figure("its peak memory", f"{peak:.2f} GB")


def report(bench: Bench) -> Iterator[Figure]:
    page = bench.scratch / "report.html"
    elapsed, _ = command("report", "--results", STUDY, "--data", bench.data, "--out", page)
    yield at_most("report of the whole study", elapsed, 20, "s")
    yield at_most("its size", page.stat().st_size / 1e6, 15, "MB")
    methods = [f"--method={name}" for name in ("azzopardi", "nguyen", "bankhead")]
    figure = ["figure", "--db", bench.small_name, *methods, "--data", bench.data]
    figure += ["--results", tempfile.mkdtemp(dir=bench.scratch), "--out", bench.scratch / "a.pdf"]
    # The first command also scores the methods, and the second finds their records.
    for words in ("scoring them first", "from their records"):
        elapsed, _ = command(*figure)
        yield at_most(f"figure of three methods on {bench.small_name}, {words}", elapsed, 5, "s")
