"""The speed and memory of `benchmark.load`, against decoding the same files with Pillow."""

import subprocess
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import PIL.Image

import benchmark
from databases.catalog import ALL, is_present, open_database
from databases.files import FOLDERS, FileEntry
from databases.phantom import draw_phantom
from databases.sample import Entry
from perf.bench import Bench
from perf.timing import Figure, at_most, seconds, seconds_each

# In a process of its own, so that imports count.
_EPOCH = """
import pathlib, re, sys, time
started = time.perf_counter()
import benchmark
fold = benchmark.load(sys.argv[1]).folds[0]
print(time.perf_counter() - started)
for sample in [*fold.train, *fold.test]:
    dict(sample)
print(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
"""


def loading(bench: Bench) -> Iterator[Figure]:
    few, many = (_epoch(_generated(bench.scratch, count)) for count in (80, 800))
    yield at_most("import and load 800 images", many[0], 1, "s")
    yield at_most("peak memory of reading them", many[1] / few[1], 1.1, "x that of 80")
    folder = str(_generated(bench.scratch, 3))
    for name in (folder, *(name for name in ALL if is_present(name, bench.data))):
        entries = open_database(name, bench.data).folds[0].test[:3]
        samples = benchmark.load(name, data=bench.data).folds[0].test[:3]
        bare, title = seconds_each(_decode, entries, 7), "PNG" if name == folder else name
        first = seconds_each(dict, samples, 1)
        yield at_most(f"a {title} sample", seconds_each(dict, samples, 7) / bare, 1.3, "x Pillow")
        if isinstance(entries[0], FileEntry) and not entries[0].fov:
            yield Figure("its first use, which estimates the FOV", f"{first / bare:.2f} x Pillow")
    opening = seconds(partial(benchmark.load, bench.small_name, data=bench.data))
    yield at_most(f"load {bench.small_name}", opening, 1, "s")


def _decode(entry: Entry) -> list[object]:
    paths = filter(None, (getattr(entry, role) for role in FOLDERS))
    return [np.asarray(PIL.Image.open(path)) for path in paths]


def _generated(scratch: Path, count: int) -> Path:
    """Return a database of so many links to one phantom and its label."""
    phantom, root = draw_phantom(1), scratch / f"loaded-{count}"
    for folder, pixels in (("images", phantom.image), ("labels", phantom.reference)):
        (root / folder).mkdir(parents=True)
        PIL.Image.fromarray(pixels).save(first := root / folder / "0.png")
        for number in range(1, count):
            first.with_stem(str(number)).hardlink_to(first)
    return root


def _epoch(database: Path) -> tuple[float, float]:
    """Return the seconds to load a database, and the peak kilobytes after reading every sample."""
    elapsed, peak = subprocess.check_output([sys.executable, "-c", _EPOCH, database]).split()
    return float(elapsed), float(peak)
