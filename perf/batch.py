"""The speed and memory of `segment`, from files to files, and the speed of measuring widths."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2

import benchmark
from databases.images import as_image
from databases.sample import Sample
from methods.registry import DEFAULT
from perf.bench import Bench
from perf.timing import Figure, at_most, command_tree, faster, seconds_each


def batch(bench: Bench, few: int = 1000, many: int = 10_000, large: int = 100) -> Iterator[Figure]:
    single = _photographs(bench, bench.small, 1)
    for method in ("azzopardi", DEFAULT):  # the best of three also leaves the kernels compiled
        elapsed = min(_segment(single, method, f"{method}{turn}")[0] for turn in range(3))
        yield Figure(f"segment one {bench.small_name} file, {method}", f"{elapsed:.2f} s")

    peaks = []
    for count in (few, many):
        photos = _photographs(bench, bench.small, count)
        elapsed, peak = _segment(photos, "azzopardi")
        work, rate = f"segment {count:,} {bench.small_name} files, azzopardi", count / elapsed
        yield Figure(work, f"{rate:.1f} images/s", "25 images/s", rate >= 25)
        yield Figure("its peak memory, all processes", f"{peak:.3f} GB")
        yield Figure("the same with nothing changed", f"{_segment(photos, 'azzopardi')[0]:.1f} s")
        peaks.append(peak)
        shutil.rmtree(photos.parent)
    yield at_most(f"peak memory, {many:,} files against {few:,}", peaks[1] / peaks[0], 1.1, "x")

    photos = _photographs(bench, bench.large, large)
    for method in ("azzopardi", DEFAULT):
        elapsed, peak = _segment(photos, method, method)
        yield Figure(f"segment {large} hrf files, {method}", f"{elapsed:.0f} s, {peak:.1f} GB")


def sizes(bench: Bench, usual: int = 50, large: int = 10) -> Iterator[Figure]:
    """`segment` and `widths` as they are by default, on more files and on larger ones."""
    huge = replace(bench.large[0], image=as_image(cv2.resize(bench.large[0].image, (6000, 4000))))
    sets = [
        (bench.small_name, bench.small, usual),
        (bench.small_name, bench.small, 10 * usual),
        ("hrf", bench.large, large),
        ("24-megapixel", [huge], large),
    ]
    for name, samples, count in sets:
        photos = _photographs(bench, samples, count)
        for command in ("segment", "widths"):
            options = ("--out", photos.with_name(command), "--jobs", 2)
            elapsed, peak = command_tree(command, photos, *options)
            yield Figure(f"{command} {count} {name} files", f"{elapsed:.1f} s, {peak:.2f} GB")


def _photographs(bench: Bench, samples: Sequence[Sample], count: int) -> Path:
    """JPEG files that all differ, by their number in a corner."""
    folder = Path(tempfile.mkdtemp(dir=bench.scratch), "photos")
    folder.mkdir()
    for number in range(count):
        pixels = cv2.cvtColor(samples[number % len(samples)].image, cv2.COLOR_RGB2BGR)
        cv2.putText(pixels, str(number), (4, 16), cv2.FONT_HERSHEY_SIMPLEX, 0.5, (255, 255, 255))
        if not cv2.imwrite(str(folder / f"{number}.jpg"), pixels):
            raise SystemExit(f"Cannot write into {folder}. Set TMPDIR to a disk with 2 GB free.")
    return folder


def _segment(photos: Path, method: str, out: str = "out") -> tuple[float, float]:
    options = ("--out", photos.with_name(out), "--method", method, "--jobs", 2)
    return command_tree("segment", photos, *options)


def widths(bench: Bench) -> Iterator[Figure]:
    def measure(sample: Sample) -> object:
        return benchmark.widths(sample.image, sample.fov, method="bankhead")

    small = seconds_each(measure, bench.small, 5)
    yield faster(
        f"widths on Bankhead's mask, {bench.small_name}", small, bench.yardstick, "yardstick", 5
    )
    large = seconds_each(measure, bench.large, 2)
    yield Figure("widths on Bankhead's mask, hrf", f"{large:.2f} s")
    for name, samples in ((bench.small_name, bench.small), ("hrf", bench.large)):
        elapsed = seconds_each(
            lambda sample: benchmark.widths(sample.image, sample.fov), samples, 2
        )
        yield Figure(f"widths on the network's mask, {name}", f"{elapsed:.2f} s")
