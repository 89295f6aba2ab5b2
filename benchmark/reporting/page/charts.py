"""The page's charts. Each shows one protocol and has its own legend, so that it stands alone."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from matplotlib.figure import Figure

from benchmark.analysis.comparing import per_image
from benchmark.analysis.rows import summary
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting import plots
from benchmark.reporting.markup import printable
from benchmark.reporting.page.groups import Group, median_seconds, numbered
from benchmark.reporting.page.names import Names
from benchmark.reporting.plots import Axis, Plot, Trace
from benchmark.storage.files import folder_name

_WIDTH, _HEIGHT, _LINE = 4.8, 3.5, 0.19  # inches: a figure without its legend, and a line of that
_LETTERS = 52  # across a figure, with room for wide ones


@dataclass(frozen=True)
class Chart:
    stem: str  # of its file
    title: str
    subject: str  # the database or the method
    caption: str
    plots: Sequence[Plot]

    def figure(self) -> Figure:
        """Return the chart as a figure for print."""
        title = printable(f"{self.title}: {self.subject}")
        if len(self.plots) > 1:
            return plots.draw_plots(self.plots, title)
        (plot,) = self.plots
        series = [replace(own, name=_wrapped(own.name)) for own in plot.series]
        y = replace(plot.y, ticks=[(place, _wrapped(name)) for place, name in plot.y.ticks])
        lines = [name.count("\n") + 1 for name in {own.name for own in series}]
        rows = max(_HEIGHT, 1 + _LINE * max(1.7, *lines) * len(lines))
        size = _WIDTH, rows if y.ticks else _HEIGHT + _LINE * math.ceil(sum(lines) / 2)
        heading = textwrap.fill(title, _LETTERS - 4)
        figure = plots.draw_plots([replace(plot, y=y, series=series)], heading, size, 2)
        figure.legends[0].set_visible(not y.ticks)  # there the axis has the names
        return figure


def _wrapped(name: str) -> str:
    return textwrap.fill(printable(name), _LETTERS // 2)


def group_charts(group: Group, names: Names) -> list[Chart]:
    traces = plots.traces(group.drawn, names.short(group.drawn), names.own_methods)
    subject = group.name + ", whole frame" * (group.protocol.region != "fov")
    found = []

    def add(kind: str, title: str, caption: str, plot: Plot) -> None:
        found.append(Chart(f"{group.slug}-{kind}", title, subject, caption, [plot]))

    if any(record.curves for record in group.drawn):
        pooled = group.protocol.average == "pooled"
        mean = "All pixels pooled." if pooled else "Mean over images at equal {}."
        marks = " A marker is the row's own mask, which any clean-up moves off the curve."
        add("roc", "ROC", mean.format("specificity") + marks, plots.roc(traces))
        caption, plot = mean.format("recall") + marks, plots.precision_recall(traces)
        add("precision-recall", "Precision and recall", caption, plot)
    if timed := [record for record in group.drawn if median_seconds(record)]:
        machines = {record.provenance.get("hardware") for record in timed}
        caption = (
            "Median time per image as it ran, beside other jobs: a rough guide, and no speed test."
            + " Rows without a time are lines." * (len(timed) < len(traces))
            + " These rows ran on different machines." * (len(machines) > 1)
        )
        add("speed", "Accuracy against speed", caption, _speed(traces))
    add("images", "MCC of each image", "A marker is an image, and a bar the mean.", _strips(traces))
    return found


def search_charts(searches: Sequence[Outcome], names: Names) -> list[Chart]:
    """Return sensitivity plots, of one search per method and database: that for Acc, if any."""
    first = {
        (search.method, search.database): search
        for search in reversed(searches)
        if search.folds[0].profiles
    }
    alike: dict[tuple[str, str], list[Outcome]] = {}
    for _, search in sorted(first.items()):
        alike.setdefault((search.method, search.objective), []).append(search)
    stems = numbered(f"search-{folder_name(method)}-{goal}".lower() for method, goal in alike)
    return [
        Chart(
            stem,
            names.readable(method),
            " / ".join(dict.fromkeys(search.params({}).label for search in own)),
            "The points that the objective loses along each parameter, with a line for each fold.",
            plots.sensitivities(own),
        )
        for stem, ((method, _), own) in zip(stems, alike.items(), strict=True)
    ]


def _speed(traces: Sequence[Trace]) -> Plot:
    seconds = [median_seconds(trace.record) for trace in traces]
    times = [math.log10(1000 * own) if own else None for own in seconds]
    known = [time for time in times if time is not None]
    left, right = min(known) - 0.3, max(known) + 0.3
    accuracies = [summary(trace.record).acc for trace in traces]
    series = [
        replace(look, line=[(left, acc), (right, acc)])
        if time is None
        else replace(look, points=[(time, acc)])
        for (_, look), time, acc in zip(traces, times, accuracies, strict=True)
    ]
    steps = (1, 2, 5) if right - left < 1.8 else (1, 3) if right - left < 3.3 else (1,)
    values = [step * 10.0**power for power in range(-2, 8) for step in steps]
    ticks = [(math.log10(value), f"{value:g}") for value in values]
    x = Axis("Time per image, ms", (left, right), ticks)
    return Plot(x, Axis("Acc, %", plots.padded(accuracies, 0.1)), series)


def _strips(traces: Sequence[Trace]) -> Plot:
    series = []
    for row, (record, look) in enumerate(traces):
        values = per_image(record, "mcc").round(2)
        heights = np.linspace(-0.2, 0.2, len(values) + 2)[1:-1].round(3) - row
        bar = [(float(values.mean()), end - row) for end in (-0.3, 0.3)]
        points = [*zip(values.tolist(), heights.tolist(), strict=True)]
        ids = [image.id for image in record.images]
        series.append(replace(look, line=bar, points=points, hints=ids))
    x = Axis("MCC, %", plots.padded(value for own in series for value, _ in own.points))
    ticks = [(-row, own.name) for row, own in enumerate(series)]
    return Plot(x, Axis("", (0.5 - len(series), 0.7), ticks), series)
