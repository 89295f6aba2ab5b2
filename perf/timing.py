"""Clocks for the speed benchmark."""

import os
import re
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from skimage.filters import frangi

from databases.sample import Sample


@dataclass(frozen=True)
class Figure:
    work: str
    measured: str
    target: str = ""
    met: bool | None = None


def seconds(work: Callable[[], object], repeats: int = 3) -> float:
    """The best of some calls, which leaves out warm-up and other programs' noise."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return min(times)


def seconds_each[Item](
    work: Callable[[Item], object], items: Sequence[Item], repeats: int = 3
) -> float:
    return statistics.fmean(seconds(partial(work, item), repeats) for item in items)


def yardstick(samples: Sequence[Sample]) -> float:
    return seconds_each(lambda sample: frangi(sample.image[..., 1] / 255), samples, 2)


def faster(work: str, ours: float, theirs: float, baseline: str, target: float | None) -> Figure:
    measured = f"{1000 * ours:.1f} ms, {theirs / ours:.1f} x {baseline}"
    if target is None:
        return Figure(work, measured)
    return Figure(work, measured, f"{target:g} x", theirs / ours >= target)


def at_most(work: str, value: float, limit: float, unit: str) -> Figure:
    return Figure(work, f"{value:.3g} {unit}", f"{limit:.3g} {unit} or less", value <= limit)


# A child inherits the peak memory of the process that forks it, so a small one stands between.
_LAUNCHER = """
import resource, subprocess, sys, time
started = time.perf_counter()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - started, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments: object, environment: Mapping[str, str] = {}) -> tuple[float, float]:
    """Seconds and peak gigabytes of a whole `benchmark` command."""
    program = Path(sys.executable).with_name("benchmark")
    done = subprocess.run(
        [sys.executable, "-c", _LAUNCHER, program, *map(str, arguments)],
        env={**os.environ, **environment},
        capture_output=True,
        text=True,
        check=False,
    )
    if done.returncode:
        raise SystemExit(done.stderr)
    elapsed, peak = map(float, done.stdout.split())
    return elapsed, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def command_tree(*arguments: object) -> tuple[float, float]:
    return process_tree([Path(sys.executable).with_name("benchmark"), *arguments])


def process_tree(line: Sequence[object]) -> tuple[float, float]:
    """Seconds of a program, and the sum of its own and its workers' peak gigabytes. Needs Linux."""
    peaks: dict[int, int] = {}
    started = time.perf_counter()
    with subprocess.Popen(list(map(str, line)), stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError):  # a process may end while it is read
                peaks.update(_peak_kilobytes(process.pid))
            time.sleep(0.02)
    if process.returncode:
        raise SystemExit(process.returncode)
    if not peaks:
        raise SystemExit("The memory of a process tree is read from /proc, which is missing here.")
    return time.perf_counter() - started, sum(peaks.values()) * 1024 / 1e9


def _peak_kilobytes(process: int) -> Iterator[tuple[int, int]]:
    """The kernel keeps each peak, so none is lost between two looks."""
    folder = Path("/proc", str(process))
    if found := re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text()):
        yield process, int(found[1])
    for children in folder.glob("task/*/children"):
        for child in children.read_text().split():
            yield from _peak_kilobytes(int(child))
