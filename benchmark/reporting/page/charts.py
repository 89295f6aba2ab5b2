"""The page's figures. Each shows one protocol and has its own legend, so that it stands alone."""

import math
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullFormatter

from benchmark.analysis.comparing import per_image
from benchmark.analysis.rows import summary
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.figures import add_legend, distinct_style, panels
from benchmark.reporting.markup import printable
from benchmark.reporting.page.groups import Group, numbered, short_names
from benchmark.reporting.page.tables import median_seconds
from benchmark.reporting.plots import (
    OBSERVER_STYLE,
    Trace,
    draw_precision_recall,
    draw_roc,
    sensitivity_plot,
)
from benchmark.storage.files import folder_name

_WIDTH, _HEIGHT, _LINE = 4.8, 3.5, 0.19  # inches: a figure without its legend, and a line of that
_TYPE = 9  # points
_LETTERS = 52  # of that size across a figure, with room for wide ones


@dataclass(frozen=True)
class Chart:
    stem: str  # of its file
    title: str
    caption: str
    figure: Figure


def group_charts(group: Group, keys: Sequence[tuple[str, int]]) -> list[Chart]:
    """Return the charts of one protocol. `keys` are those of `style_keys`."""
    traces = _traces(group, keys)
    pooled = group.protocol.average == "pooled"
    found = []

    def add(kind: str, title: str, caption: str, figure: Figure) -> None:
        heading = textwrap.fill(printable(f"{title}: {group.name}"), _LETTERS - 4)
        figure.suptitle(heading, fontsize=11, parse_math=False)
        found.append(Chart(f"{group.slug}-{kind}", title, caption, figure))

    if any(trace.record.curves for trace in traces):
        mean = "All pixels pooled." if pooled else "Mean over images at equal {}."
        marks = " A marker is the row's own mask, which any clean-up moves off the curve."
        has_curve = [bool(trace.record.curves) for trace in traces]
        roc, precision = (
            _figure(draw, traces, has_curve, True) for draw in (draw_roc, draw_precision_recall)
        )
        add("roc", "ROC", mean.format("specificity") + marks, roc)
        add("precision-recall", "Precision and recall", mean.format("recall") + marks, precision)
    untimed = [not median_seconds(trace.record) for trace in traces]
    if not all(untimed):
        timed = [trace.record for trace in traces if median_seconds(trace.record)]
        machines = {record.provenance.get("hardware") for record in timed}
        caption = (
            "Median time per image as it ran, beside other jobs: a rough guide, and no speed test."
            + " Rows without a time are lines." * any(untimed)
            + " These rows ran on different machines." * (len(machines) > 1)
        )
        figure = _figure(_draw_speed, traces, untimed, False)
        add("speed", "Accuracy against speed", caption, figure)
    add("images", "MCC of each image", "A dot is an image, and a bar their mean.", _strips(traces))
    return found


def search_charts(searches: Sequence[Outcome]) -> list[Chart]:
    """Return sensitivity plots, of one search per method and database: that for Acc, if any."""
    first = {
        (search.method, search.database): search
        for search in reversed(searches)
        if search.folds[0].profiles
    }
    plots: dict[tuple[str, str], list[Outcome]] = {}
    for _, search in sorted(first.items()):
        plots.setdefault((search.method, search.objective), []).append(search)
    stems = numbered(f"search-{folder_name(method)}-{goal}".lower() for method, goal in plots)
    return [
        Chart(
            stem,
            f"{method}, {' / '.join(dict.fromkeys(search.params({}).label for search in own))}",
            "What the objective loses along each parameter, with a line for each fold.",
            sensitivity_plot(own),
        )
        for stem, ((method, _), own) in zip(stems, plots.items(), strict=True)
    ]


def style_keys(groups: Sequence[Group]) -> list[tuple[str, int]]:
    """Return the rows in the order of their styles. Those with curves get the solid lines."""
    pairs = [pair for group in groups for pair in zip(_keys(group), group.drawn, strict=True)]
    pairs.sort(key=lambda pair: not pair[1].curves)
    return list(dict.fromkeys(key for key, record in pairs if not record.is_observer))


def _keys(group: Group) -> list[tuple[str, int]]:
    methods = [record.method for record in group.drawn]
    return [(method, methods[:place].count(method)) for place, method in enumerate(methods)]


def _traces(group: Group, keys: Sequence[tuple[str, int]]) -> list[Trace]:
    names = numbered(map(printable, short_names(group.drawn)), "{} [{}]")
    return [
        Trace(
            record,
            name + "*" * bool(record.contender.caveat),
            OBSERVER_STYLE if record.is_observer else distinct_style(keys.index(key)),
        )
        for record, name, key in zip(group.drawn, names, _keys(group), strict=True)
    ]


def _panel(height: float) -> tuple[Figure, Axes]:
    figure, (axes,) = panels(1, (_WIDTH, height))
    axes.tick_params(labelsize=_TYPE)
    return figure, axes


def _figure(
    draw: Callable[[Axes, Sequence[Trace]], None],
    traces: Sequence[Trace],
    has_line: Sequence[bool],
    lines_have_markers: bool,
) -> Figure:
    named = {
        textwrap.fill(trace.name, _LETTERS // 2): Line2D(
            [],
            [],
            color=trace.style.colour,
            linestyle=trace.style.dashes if line else "none",
            marker=trace.style.marker if lines_have_markers or not line else "none",
            markersize=trace.marker_size,
        )
        for trace, line in zip(traces, has_line, strict=True)
    }
    columns = 3 if max(map(len, named)) < _LETTERS / 4 else 2
    lines = math.ceil(sum(name.count("\n") + 1 for name in named) / columns)
    figure, axes = _panel(_HEIGHT + _LINE * lines)
    draw(axes, traces[::-1])  # the user's own rows come first, and so lie on top
    add_legend(figure, named, columns, _TYPE)
    return figure


def _draw_speed(axes: Axes, traces: Sequence[Trace]) -> None:
    times = []
    for trace in traces:
        (colour, dashes, marker), acc = trace.style, summary(trace.record).acc
        if seconds := median_seconds(trace.record):
            times.append(1000 * seconds)
            axes.plot(times[-1], acc, marker, color=colour, markersize=7, zorder=3)
        else:
            axes.axhline(acc, color=colour, linestyle=dashes)
    axes.set(xscale="log", xlim=(min(times) / 2, max(times) * 2))
    axes.set(xlabel="Time per image, ms", ylabel="Acc, %")
    axes.margins(y=0.1)
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.xaxis.set_major_locator(LogLocator(subs=(1, 3) if max(times) < 500 * min(times) else (1,)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.xaxis.set_minor_formatter(NullFormatter())


def _strips(traces: Sequence[Trace]) -> Figure:
    names = [textwrap.fill(trace.name, 26) for trace in traces]
    pitch = _LINE * max(1.7, *(0.8 * name.count("\n") + 0.6 for name in names))
    figure, axes = _panel(max(_HEIGHT + 2 * _LINE, 1 + pitch * len(traces)))
    for row, trace in enumerate(traces):
        values = per_image(trace.record, "mcc")
        heights = row + np.linspace(-0.22, 0.22, len(values) + 2)[1:-1]
        axes.plot(values, heights, "o", color=trace.style.colour, markersize=3.5, alpha=0.7, mew=0)
        axes.vlines(values.mean(), row - 0.36, row + 0.36, "black", linewidth=1.5, zorder=3)
    axes.set_yticks(range(len(traces)), names, parse_math=False)
    axes.set(ylim=(len(traces) - 0.5, -0.5), xlabel="MCC, %")
    axes.grid(False, axis="y")
    return figure
