"""ROC and precision-recall curves, and what a search's objective loses along each parameter.

A plot is data. Matplotlib draws it for files, and the report's script for the page.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import cycle
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from benchmark.analysis.rows import in_table_order, runs_of, summary
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.figures import COLOURS, add_legend, panels
from benchmark.reporting.references import builtin_method, database_name, method_name
from benchmark.reporting.tables import by_protocol
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.scoring.ranking import Curve, pooled_curve
from benchmark.storage.records import Record
from methods.arrays import Doubles
from methods.registry import METHODS

type Point = tuple[float, float]

# Okabe and Ito's colours, then darker ones. Markers tell methods apart in grey too.
_COLOURS = (*COLOURS[:6], "#999933", "#777777", "#8C510A", "#332288", "#B2003C", "#117733")
_MARKERS = "osD^v<>phXP"
_DASHES = ("-", "--", ":", "-.")
_FALSE_ALARMS = 20  # percent; the part of the ROC curve in which methods work
_RECALLS = np.linspace(0.01, 1, 199)
_LARGEST_LOSS = 2.0  # points


@dataclass(frozen=True)
class Series:
    name: str
    colour: str
    marker: str = "o"  # as Matplotlib names them, and likewise the dashes
    dashes: str = "-"  # any but a solid line has hollow markers
    line: Sequence[Point] = ()
    points: Sequence[Point] = ()
    hints: Sequence[str] = ()  # what each point is


@dataclass(frozen=True)
class Axis:
    label: str
    limits: tuple[float, float]
    ticks: Sequence[tuple[float, str]] = ()  # where the values are words or logarithms


@dataclass(frozen=True)
class Plot:
    x: Axis
    y: Axis
    series: Sequence[Series]


class Trace(NamedTuple):
    """A record, and the name and style that its series have in every plot."""

    record: Record
    look: Series


def traces(records: Sequence[Record], names: Iterable[str], own: Sequence[str] = ()) -> list[Trace]:
    """Give each method its colour and marker, and each of its further settings other dashes.

    A built-in method has the same ones in any plot. `own` lists the user's methods of all plots.
    """
    found, methods = [], [*METHODS, *own, *(record.method for record in records)]
    for position, (record, name) in enumerate(zip(records, names, strict=True)):
        number = methods.index(record.method, 0 if builtin_method(record) else len(METHODS))
        earlier = sum(other.method == record.method for other in records[:position])
        look = Series(
            name + "*" * bool(record.contender.caveat),
            "#000000" if record.is_observer else _COLOURS[number % len(_COLOURS)],
            "*" if record.is_observer else _MARKERS[number % len(_MARKERS)],
            _DASHES[earlier % len(_DASHES)],
        )
        found.append(Trace(record, look))
    return found


def roc(shown: Sequence[Trace]) -> Plot:
    """Return ROC curves, averaged at equal specificity, with the point of each row's own mask."""
    decisions = [summary(trace.record) for trace in shown]
    right = min(max(_FALSE_ALARMS, *(105 - scores.sp for scores in decisions)), 100)
    bottom = max(min(40, *(scores.sn - 3 for scores in decisions)), 0)
    alarms = np.union1d(np.linspace(0, right, 201), np.linspace(right, 100, 21))
    series = []
    for (record, look), scores in zip(shown, decisions, strict=True):
        rates = [curve[::-1, 1:] / curve[0, 1:] for curve in _curves(record)]
        found = [np.interp(alarms / 100, rate[:, 1], rate[:, 0]) for rate in rates]
        point = 100 - scores.sp, scores.sn
        series.append(replace(look, line=_mean_line(alarms, found), points=[point]))
    return Plot(Axis("100 − Sp, %", (0, right)), Axis("Sn, %", (bottom, 100)), series)


def precision_recall(shown: Sequence[Trace]) -> Plot:
    """Return precision-recall curves, averaged over images at equal recall."""
    lowest, series = 30.0, []
    for record, look in shown:
        counts = np.array([[image.counts for image in run.images] for run in runs_of(record)])
        tp, fp, *_ = counts.sum(1).T if record.protocol.average == "pooled" else counts.T
        point = summary(record).sn, float(100 * np.mean(tp / np.maximum(tp + fp, 1)))
        line = _mean_line(100 * _RECALLS, [*map(_precisions, _curves(record))])
        series.append(replace(look, line=line, points=[point]))
        lowest = max(min(lowest, min(point) - 3), 0)
    return Plot(Axis("Recall (Sn), %", (lowest, 101)), Axis("Precision, %", (lowest, 101)), series)


def _precisions(curve: Curve) -> Doubles:
    """Return the precision at each of _RECALLS. Counts are interpolated, since it is not linear."""
    _, tp, fp = curve[::-1].T
    found = _RECALLS * tp[-1]
    return np.asarray(found / (found + np.interp(found, tp, fp)), np.float64)


def _curves(record: Record) -> list[Curve]:
    """Return the curves to average, of the runs that have some. An image of one class has none."""
    runs = [run.curves for run in runs_of(record) if run.curves]
    pooled = record.protocol.average == "pooled"
    curves = [curve for own in runs for curve in ([pooled_curve(own)] if pooled else own)]
    return [curve for curve in curves if curve[0, 1:].all()]


def _mean_line(x: Doubles, fractions: Sequence[Doubles]) -> list[Point]:
    if not fractions:
        return []
    y = 100 * np.mean(fractions, axis=0)
    return [*zip(x.round(3).tolist(), y.round(3).tolist(), strict=True)]


def sensitivities(outcomes: Sequence[Outcome]) -> list[Plot]:
    """Return what a method's objective loses along each parameter, with a line per fold."""
    names = dict.fromkeys(name for search in outcomes for name in search.folds[0].profiles)
    return [_sensitivity(name, sorted(outcomes, key=attrgetter("database"))) for name in names]


def _sensitivity(name: str, outcomes: Sequence[Outcome]) -> Plot:
    profiles = [
        (search.database if search.location else database_name(search.database), colour, profile)
        for search, colour in zip(outcomes, cycle(COLOURS))
        for fold in search.folds
        if (profile := fold.profiles.get(name))
    ]
    values = [x for *_, profile in profiles for x, _ in profile]
    # A plug-in's parameter may be a choice among words.
    words = sorted({x for x in values if isinstance(x, str)})
    is_wide = not words and min(values, default=0) >= 0 and max(values, default=0) > 1000
    series = []
    for database, colour, profile in profiles:
        best = max(y for _, y in profile)
        points = [(float(words.index(x) if x in words else x), y - best) for x, y in profile]
        points = [(float(np.log10(1 + x)) if is_wide else x, round(y, 4)) for x, y in points]
        dots = points if words or len(points) < 50 else []
        series.append(Series(database, colour, ".", line=[] if words else points, points=dots))
    x, y = np.array([point for own in series for point in own.line or own.points] or [(0, 0)]).T
    near = x[y >= -_LARGEST_LOSS]
    x = near if 0 < np.ptp(near) < np.ptp(x) / 1000 else x  # a plug-in tries every threshold
    powers = [(float(np.log10(1 + 10**n)), f"1e{n}") for n in range(1, 10)] if is_wide else []
    lowest = max(float(y.min()), -_LARGEST_LOSS) - 0.01
    loss = Axis(f"{SCORE_TITLES[outcomes[0].objective]} less its best", (lowest, -0.05 * lowest))
    return Plot(Axis(name, padded(x), [*enumerate(words), *powers]), loss, series)


def padded(values: Iterable[float], share: float = 0.05) -> tuple[float, float]:
    """Return limits that hold the values, with a margin."""
    low, *_, high = sorted([*map(float, values)] * 2)
    margin = share * (high - low) or 0.5
    return low - margin, high + margin


def draw_plots(
    plots: Sequence[Plot], title: str, size: tuple[float, float] | None = None, columns: int = 4
) -> Figure:
    """Return a figure with a panel for each plot, above one legend of so many `columns`."""
    figure, found = panels(len(plots), size)
    named: dict[str, Line2D] = {}
    for plot, axes in zip(plots, found, strict=True):
        named |= _draw(axes, plot)
    add_legend(figure, named, columns, 9)
    figure.suptitle(title, fontsize=11, parse_math=False)
    return figure


def _draw(axes: Axes, plot: Plot) -> dict[str, Line2D]:
    """Draw a plot, and return its legend. The first series lie on top."""
    named = {}
    for number, series in enumerate(plot.series):
        look: dict[str, Any] = {
            "color": series.colour,
            "fillstyle": "full" if series.dashes == "-" else "none",
            "markersize": (3.5 if series.hints else 5.5) * (2 if series.marker == "*" else 1),
        }
        height = 3 - number / len(plot.series)
        line, points = (np.reshape(own, (-1, 2)).T for own in (series.line, series.points))
        axes.plot(*line, linestyle=series.dashes, linewidth=1.2, zorder=height, **look)
        axes.plot(*points, linestyle="", marker=series.marker, zorder=1 + height, **look)
        dashes = series.dashes if series.line else ""
        (named[series.name],) = axes.plot([], [], linestyle=dashes, marker=series.marker, **look)
    for drawn, axis in ((axes.xaxis, plot.x), (axes.yaxis, plot.y)):
        drawn.set_label_text(axis.label, parse_math=False)
        if axis.ticks:
            values, texts = zip(*axis.ticks, strict=True)
            drawn.set_ticks(values, texts, parse_math=False)
    axes.set(xlim=plot.x.limits, ylim=plot.y.limits)
    axes.tick_params(labelsize=9)
    return named


def roc_plot(
    records: Sequence[Record], cleaned: Mapping[tuple[str, str], Mapping[str, list[float]]]
) -> Figure:
    """Plot the ROC curves of the study's tuned methods, with a panel for each protocol."""
    tuned = (record for record in records if record.contender.params.kind == "tuned")
    shown = [record for record in in_table_order(list(tuned)) if record.curves]
    observers = [record for record in records if record.is_observer]
    groups, plots = by_protocol(shown), []
    for group in groups:
        rows = group + [record for record in observers if record.protocol == group[0].protocol]
        own = traces(rows, map(method_name, rows))
        after = [
            Series(
                f"{look.name}, after cleaning",
                look.colour,
                "",
                "--",
                [(100 - sp, sn) for sp, sn in zip(points["sp"], points["sn"], strict=True)],
            )
            for record, look in own
            if (points := cleaned.get((record.protocol.database, record.method)))
        ]
        plot = roc(own)
        plots.append(replace(plot, series=[*plot.series, *after]))
    caveats = dict.fromkeys(filter(None, (record.contender.caveat for record in shown)))
    title = f"ROC on test images, {shown[0].contender.params.label}; markers are the tuned decision"
    figure = draw_plots(plots, "\n* ".join([title, *caveats]))
    for axes, (first, *_) in zip(figure.axes, groups, strict=True):
        heading = f"{database_name(first.protocol)}\n{first.protocol.note}".strip()
        axes.set_title(heading, fontsize=10, parse_math=False)
    return figure


def sensitivity_plot(outcomes: Sequence[Outcome]) -> Figure:
    title = f"{outcomes[0].method}: sensitivity on training images, in points"
    return draw_plots(sensitivities(outcomes), title)
