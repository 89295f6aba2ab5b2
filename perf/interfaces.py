"""The classical methods and the commands, through both interfaces, on small, large and many images.

python -m perf.interfaces [small] [large] [many]

The images are phantoms with seeds that nothing was fitted or tuned on. It needs Linux.
"""

import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

import benchmark
from benchmark.base.provenance import hardware
from benchmark.reporting.markup import Table, as_markdown
from benchmark.storage.files import write_file
from benchmark.storage.pictures import png_bytes
from benchmark.storage.spreadsheet import csv_text
from databases.catalog import BUILTIN
from databases.phantom import draw_phantom
from methods.registry import CLASSICAL, DEFAULT, METHODS
from methods.supervised import Supervised
from perf.timing import command_tree


class Load(NamedTuple):
    like: str  # the database whose FOV width it has
    training: int
    test: int


LOADS = {"small": Load("drive", 8, 20), "large": Load("hrf", 2, 4), "many": Load("drive", 8, 200)}


@dataclass(frozen=True)
class Work:
    title: str
    command: str
    arguments: Mapping[str, Any]  # as keywords of the Python function
    positional: tuple[str, ...] = ()  # those of them that the command takes without a name
    function: Callable[..., object] | None = None
    fresh: tuple[str, ...] = ("results",)  # keywords that get an empty folder

    def command_line(self, keywords: Mapping[str, Any]) -> Iterator[object]:
        yield from self.command.split()
        for name, value in keywords.items():
            yield from [value] if name in self.positional else [f"--{name}", value]


def _works(root: Path) -> Iterator[Work]:
    db, stored = root / "database.csv", root / "stored"
    for name in [*CLASSICAL, DEFAULT]:
        model = {"model": "shipped"} if issubclass(METHODS[name], Supervised) else {}
        arguments = {"db": db, "method": name, **model}
        yield Work(f"run {name}", "run", arguments, (), benchmark.run)
    maps = {"predictions": root / "maps", "db": db}
    yield Work("score", "score", maps, ("predictions",), benchmark.score)
    photos = {"images": root / "test"}
    yield Work("segment", "segment", photos, ("images",), benchmark.segment_files, ("out",))
    yield Work("widths", "widths", photos, ("images",), _widths_of_files, ("out",))
    yield Work(
        "predict", "predict", {"db": root / "test", "method": "nguyen"}, (), benchmark.predict
    )
    reported = {"db": db, "acc": "94.4", "sn": "76.5", "sp": "97.0"}
    yield Work("audit", "audit", reported, (), benchmark.audit, fresh=())
    benchmark.run(db, ["azzopardi", "bankhead"], results=stored)
    pair = {"a": "azzopardi", "b": "bankhead", "db": db, "results": stored}
    yield Work("compare", "compare", pair, ("a", "b"), benchmark.compare, fresh=())
    yield Work("table", "table", {"results": stored}, (), benchmark.table, fresh=())
    drawn = {"db": db, "method": "azzopardi", "results": stored, "out": root / "figure.pdf"}
    yield Work("figure", "figure", drawn, (), benchmark.figure, fresh=())
    yield Work("data export", "data export", {"db": db}, ("db",), fresh=("out",))
    yield Work("report", "report", {"results": stored}, (), benchmark.report, fresh=())


def _widths_of_files(images: Path, out: Path) -> None:
    for path in images.iterdir():
        benchmark.widths(benchmark.read_image(path))


def _write_images(root: Path, load: Load) -> None:
    """Each eye serves in its four mirror images, since drawing takes longer than segmenting."""
    rows = []
    for side, count, first_seed in (("train", load.training, 5000), ("test", load.test, 6000)):
        for number in range(count):
            if not number % 4:
                eye = draw_phantom(first_seed + number, BUILTIN[load.like].fov_width)
            axes, name = [(), (0,), (1,), (0, 1)][number % 4], f"{side}{number:03}.png"
            noise = np.random.default_rng(number).integers(0, 160, eye.fov.shape, np.uint8)
            guess = np.dstack([noise + np.uint8(95) * eye.second] * 3)
            pictures = {side: eye.image, "labels": eye.reference, "maps": guess}
            for folder, pixels in pictures.items():
                write_file(root / folder / name, png_bytes(np.flip(pixels, axes)))
            rows.append({"image": f"{side}/{name}", "label": f"labels/{name}", "split": side})
    (root / "database.csv").write_text(csv_text(rows))


def _column(root: Path, load: Load) -> dict[str, str]:
    """Return each work's seconds as a command and in Python, and the command's peak memory."""
    _write_images(root, load)

    def keywords(work: Work) -> dict[str, Any]:
        return {**work.arguments, **{key: tempfile.mkdtemp(dir=root) for key in work.fresh}}

    cells = {}
    for work in _works(root):
        in_python = "-"
        if work.function:
            in_python = f"{_warm_seconds(work.function, partial(keywords, work)):.1f}"
        seconds, peak = command_tree(*work.command_line(keywords(work)))
        cells[work.title] = f"{seconds:.1f} / {in_python} s, {peak:.1f} GB"
    return cells


def _warm_seconds(function: Callable[..., object], keywords: Callable[[], dict[str, Any]]) -> float:
    """A short call is repeated, since imports weigh on the first."""
    for _ in range(2):
        arguments, started = keywords(), time.perf_counter()
        function(**arguments)
        if (seconds := time.perf_counter() - started) > 3:
            break
    return seconds


def main() -> None:
    columns = {}
    for name in sys.argv[1:] or LOADS:
        with tempfile.TemporaryDirectory() as scratch:
            load = LOADS[name]
            columns[f"{load.test} of {load.like}'s size"] = _column(Path(scratch), load)
    works = next(iter(columns.values()))
    rows = [[work, *(cells[work] for cells in columns.values())] for work in works]
    print(as_markdown(Table(hardware(), ["Work", *columns], rows, 1)), end="")


if __name__ == "__main__":
    main()
