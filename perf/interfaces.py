"""Every method and command, through both interfaces, on small, large and many images.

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
from benchmark.storage.models import SHIPPED
from benchmark.storage.pictures import png_bytes
from benchmark.storage.spreadsheet import csv_text
from databases.catalog import BUILTIN
from databases.phantom import draw_phantom
from methods.registry import DEFAULT, METHODS, QUICK
from methods.supervised import Supervised
from perf.timing import command_tree, process_tree


class Load(NamedTuple):
    like: str  # the database whose FOV width it has
    training: int
    test: int


LOADS = {"small": Load("drive", 8, 20), "large": Load("hrf", 2, 4), "many": Load("drive", 8, 200)}
_YARDSTICK = """
import sys, time, cv2
from skimage.filters import frangi
green = cv2.imread(sys.argv[1])[..., 1] / 255
frangi(green[:64, :64])
started = time.perf_counter()
frangi(green)
open(sys.argv[2], "w").write(str(time.perf_counter() - started))
"""


@dataclass(frozen=True)
class Work:
    title: str
    command: str
    arguments: Mapping[str, Any]  # as keywords of the Python function
    positional: tuple[str, ...] = ()  # those of them that the command takes without a name
    function: Callable[..., object] | None = None
    images: int = 0  # that it reads, where its time follows their number
    fresh: tuple[str, ...] = ("results",)  # keywords that get an empty folder

    def command_line(self, keywords: Mapping[str, Any]) -> Iterator[object]:
        yield self.command
        for name, value in keywords.items():
            yield from [value] if name in self.positional else [f"--{name}", value]


def _works(root: Path, load: Load) -> Iterator[Work]:
    db, stored = root / "database.csv", root / "stored"
    for name in [*QUICK, DEFAULT]:
        model = {"model": "shipped"} if issubclass(METHODS[name], Supervised) else {}
        arguments = {"db": db, "method": name, **model}
        yield Work(f"run {name}", "run", arguments, (), benchmark.run, load.test)
    for name in (name for name in QUICK if any(SHIPPED.glob(f"{name}-*.npz"))):
        arguments = {"db": db, "method": name}
        yield Work(f"train {name}", "train", arguments, (), benchmark.train, load.training)
    yield Work("tune bankhead", "tune", {"db": db, "method": "bankhead"}, (), benchmark.tune)
    maps = {"predictions": root / "maps", "db": db}
    yield Work("score", "score", maps, ("predictions",), benchmark.score, load.test)
    photos = {"images": root / "test"}
    yield Work(
        "segment", "segment", photos, ("images",), benchmark.segment_files, load.test, ("out",)
    )
    yield Work("widths", "widths", photos, ("images",), _widths_of_files, load.test, ("out",))
    yield Work(
        "predict", "predict", {"db": root / "test", "method": "nguyen"}, (), benchmark.predict
    )
    reported = {"db": db, "acc": "94.4", "sn": "76.5", "sp": "97.0"}
    yield Work("audit", "audit", reported, (), benchmark.audit, fresh=())
    benchmark.run(db, ["azzopardi", "bankhead"], results=stored)
    pair = {"a": "azzopardi", "b": "bankhead", "db": db, "results": stored}
    yield Work("compare", "compare", pair, ("a", "b"), benchmark.compare, fresh=())
    yield Work("table", "table", {"results": stored}, fresh=())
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


def _table(root: Path, load: Load) -> Table:
    _write_images(root, load)
    picture, note = root / "test" / "test000.png", root / "seconds"
    _, usual_peak = process_tree([sys.executable, "-c", _YARDSTICK, picture, note])
    yardstick = float(note.read_text())

    def cells(work: Work, seconds: float) -> list[str]:
        return [f"{seconds:.2f}", f"{work.images * yardstick / seconds:.1f}" if work.images else ""]

    def keywords(work: Work) -> dict[str, Any]:
        return {**work.arguments, **{key: tempfile.mkdtemp(dir=root) for key in work.fresh}}

    rows = []
    for work in _works(root, load):
        in_python = ["", ""]
        if work.function:
            in_python = cells(work, _warm_seconds(work.function, partial(keywords, work)))
        seconds, peak = command_tree(*work.command_line(keywords(work)))
        memory = f"{peak:.2f}", f"{peak / usual_peak:.1f}"
        rows.append([work.title, *cells(work, seconds), *in_python, *memory])
    return Table(
        f"{load.test} test and {load.training} training images of {load.like}'s size; {hardware()}",
        ["Work", "Command, s", "Speed", "Python, s", "Speed", "Peak, GB", "Memory"],
        rows,
        1,
        [f"The yardstick takes {yardstick:.2f} s and {usual_peak:.2f} GB on one such image."],
    )


def _warm_seconds(function: Callable[..., object], keywords: Callable[[], dict[str, Any]]) -> float:
    """A short call is repeated, since imports weigh on the first."""
    for _ in range(2):
        arguments, started = keywords(), time.perf_counter()
        function(**arguments)
        if (seconds := time.perf_counter() - started) > 3:
            break
    return seconds


def main() -> None:
    for name in sys.argv[1:] or LOADS:
        with tempfile.TemporaryDirectory() as scratch:
            print(as_markdown(_table(Path(scratch), LOADS[name])), flush=True)


if __name__ == "__main__":
    main()
