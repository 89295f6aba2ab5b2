"""What all plots share: colours, panels, the legend, and writing them out."""

import io
import math
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark.errors import BenchmarkError
from benchmark.files import write_file

# Okabe and Ito's palette, which stays apart under colour blindness.
COLOURS = ("#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000")
# Without a date or a version, a figure's file changes only with the figure.
_METADATA: dict[str, dict[str, None]] = {
    "png": {"Software": None},
    "svg": dict.fromkeys(["Creator", "Date", "Format", "Type"]),
    "pdf": dict.fromkeys(["Creator", "Producer", "CreationDate"]),
}


def panels(count: int) -> tuple[Figure, list[Axes]]:
    columns = min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure(figsize=(max(4 * columns, 8), 3.3 * rows + 0.9), layout="constrained")
    found = [figure.add_subplot(rows, columns, number + 1) for number in range(count)]
    for axes in found:
        axes.grid(alpha=0.3)
        axes.spines[["top", "right"]].set_visible(False)
    return figure, found


def with_legend(figure: Figure, title: str) -> Figure:
    lines = {str(line.get_label()): line for axes in figure.axes for line in axes.lines}
    named = {label: line for label, line in lines.items() if not label.startswith("_child")}
    legend = figure.legend(
        named.values(), named, loc="outside lower center", ncols=4, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    figure.suptitle(title, parse_math=False)
    return figure


def figure_bytes(figure: Figure, form: str) -> bytes:
    content = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "vesselbench", "pdf.fonttype": 42}):
        figure.savefig(content, format=form, dpi=100, metadata=_METADATA[form])
    return content.getvalue()


def require_figure_name(path: Path) -> None:
    if path.suffix[1:].lower() not in _METADATA:
        raise BenchmarkError(f"{path} is no name for a figure: end it in .png, .svg or .pdf.")


def write_figure(figure: Figure, path: Path) -> None:
    write_file(path, figure_bytes(figure, path.suffix[1:].lower()))
