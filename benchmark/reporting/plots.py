"""ROC and precision-recall curves, and what a search's objective loses along each parameter."""

from collections.abc import Mapping, Sequence
from itertools import cycle
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from benchmark.analysis.rows import in_table_order, summary
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.figures import COLOURS, Style, distinct_style, panels, with_legend
from benchmark.reporting.tables import by_protocol
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.scoring.ranking import Curve, pooled_curve
from benchmark.storage.records import Record
from methods.arrays import Doubles

OBSERVER_STYLE = Style("#000000", ":", "*")
_FALSE_ALARMS = 20  # percent; the part of the ROC curve in which methods work
_RECALLS = np.linspace(0.01, 1, 199)
_LARGEST_LOSS = 2.0  # points


class Trace(NamedTuple):
    """A record as a plot shows it."""

    record: Record
    name: str
    style: Style

    @property
    def marker_size(self) -> int:
        return 11 if self.style == OBSERVER_STYLE else 5


def roc_plot(
    records: Sequence[Record], cleaned: Mapping[tuple[str, str], Mapping[str, list[float]]]
) -> Figure:
    """Plot the ROC curves of the study's tuned methods, with a panel for each protocol."""
    tuned = (record for record in records if record.contender.params.kind == "tuned")
    shown = [record for record in in_table_order(list(tuned)) if record.curves]
    methods, groups = sorted({record.method for record in shown}), by_protocol(shown)
    observers = {record.protocol: record for record in records if record.is_observer}
    figure, found = panels(len(groups))
    for group, axes in zip(groups, found, strict=True):
        protocol, traces, after = group[0].protocol, [], {}
        for record in group:
            name = record.method + "*" * bool(record.contender.caveat)
            style = distinct_style(methods.index(record.method))._replace(marker="o")
            traces.append(Trace(record, name, style))
            after[name] = cleaned.get((protocol.database, record.method), {})
        if protocol in observers:
            traces.append(Trace(observers[protocol], "second observer", OBSERVER_STYLE))
        draw_roc(axes, traces, after)
        heading = f"{protocol.database}\n{protocol.note}".strip()
        axes.set_title(heading, fontsize=10, parse_math=False)
    caveats = dict.fromkeys(filter(None, (record.contender.caveat for record in shown)))
    title = f"ROC on test images, {shown[0].contender.params.label}; dots mark the tuned decision"
    return with_legend(figure, "\n* ".join([title, *caveats]))


def draw_roc(
    axes: Axes, traces: Sequence[Trace], cleaned: Mapping[str, Mapping[str, list[float]]] = {}
) -> None:
    """Draw ROC curves, averaged at equal specificity. `cleaned` has further ones, by name."""
    decisions = [summary(trace.record) for trace in traces]
    right = min(max(_FALSE_ALARMS, *(105 - scores.sp for scores in decisions)), 100)
    bottom = max(min(40, *(scores.sn - 3 for scores in decisions)), 0)
    alarms = np.linspace(0, right, 201)
    for trace, scores in zip(traces, decisions, strict=True):
        rates = [curve[::-1, 1:] / curve[0, 1:] for curve in _curves(trace.record)]
        found = [np.interp(alarms / 100, rate[:, 1], rate[:, 0]) for rate in rates]
        _draw(axes, trace, alarms, found, (100 - scores.sp, scores.sn))
        if points := cleaned.get(trace.name):
            label = f"{trace.record.method}, after cleaning"
            after = 100 - np.array(points["sp"])
            axes.plot(after, points["sn"], "--", color=trace.style.colour, label=label)
    axes.set(xlim=(0, right), ylim=(bottom, 100), xlabel="100 − Sp, %", ylabel="Sn, %")
    axes.locator_params("x", nbins=5)


def draw_precision_recall(axes: Axes, traces: Sequence[Trace]) -> None:
    """Draw precision-recall curves, averaged over images at equal recall."""
    lowest = 30.0
    for trace in traces:
        record, pooled = trace.record, trace.record.protocol.average == "pooled"
        counts = np.array([image.counts for image in record.images])
        tp, fp, *_ = counts.sum(0, keepdims=True).T if pooled else counts.T
        point = summary(record).sn, float(100 * np.mean(tp / np.maximum(tp + fp, 1)))
        _draw(axes, trace, 100 * _RECALLS, list(map(_precisions, _curves(record))), point)
        lowest = max(min(lowest, min(point) - 3), 0)
    limits = lowest, 101
    axes.set(xlim=limits, ylim=limits, xlabel="Recall (Sn), %", ylabel="Precision, %")


def _precisions(curve: Curve) -> Doubles:
    """Return the precision at each of _RECALLS. Counts are interpolated, since it is not linear."""
    _, tp, fp = curve[::-1].T
    found = _RECALLS * tp[-1]
    return np.asarray(found / (found + np.interp(found, tp, fp)), np.float64)


def _curves(record: Record) -> list[Curve]:
    """Return the curves to average. An image with only one class has none."""
    pooled = record.curves and record.protocol.average == "pooled"
    curves = [pooled_curve(record.curves)] if pooled else record.curves
    return [curve for curve in curves if curve[0, 1:].all()]


def _draw(
    axes: Axes, trace: Trace, x: Doubles, fractions: Sequence[Doubles], point: tuple[float, float]
) -> None:
    """Draw the mean curve, if there is one, and the point of the record's own mask."""
    colour, dashes, marker = trace.style
    if fractions:
        axes.plot(x, 100 * np.mean(fractions, axis=0), dashes, color=colour, label=trace.name)
    label = None if fractions else trace.name
    axes.plot(*point, marker, color=colour, markersize=trace.marker_size, label=label, zorder=3)


def sensitivity_plot(outcomes: Sequence[Outcome]) -> Figure:
    """Plot what a method's objective loses along each parameter, with a line per fold."""
    names = list(dict.fromkeys(name for search in outcomes for name in search.folds[0].profiles))
    objective = SCORE_TITLES[outcomes[0].objective]
    figure, found = panels(len(names))
    for name, axes in zip(names, found, strict=True):
        profiles = [
            (outcome.database, colour, fold.profiles.get(name, []))
            for outcome, colour in zip(sorted(outcomes, key=attrgetter("database")), cycle(COLOURS))
            for fold in outcome.folds
        ]
        # A plug-in's parameter may be a choice among words.
        words = sorted({x for *_, profile in profiles for x, _ in profile if isinstance(x, str)})
        for database, colour, profile in profiles:
            points = [(words.index(x) if x in words else x, y) for x, y in profile]
            values, scores = np.array(points, float).reshape(-1, 2).T
            style = "o" if words else ".-" if len(values) < 50 else "-"
            loss = scores - scores.max(initial=0)
            axes.plot(values, loss, style, color=colour, label=database, linewidth=1)
        if words:
            axes.set_xticks(range(len(words)), words, parse_math=False)
        else:
            _scale_values(axes)
        lowest = max(axes.dataLim.y0, -_LARGEST_LOSS) - 0.01
        axes.set(
            xlabel=name, ylabel=f"{objective} less its best, points", ylim=(lowest, -0.05 * lowest)
        )
    return with_legend(figure, f"{outcomes[0].method}: sensitivity on training images")


def _scale_values(axes: Axes) -> None:
    x, y = np.vstack([line.get_xydata() for line in axes.lines]).T
    near = x[y >= -_LARGEST_LOSS]
    if len(near) and 0 < np.ptp(near) < np.ptp(x) / 1000:  # a plug-in tries every threshold
        axes.set_xlim(near.min(), near.max())
    elif axes.dataLim.x1 > 1000:
        axes.set_xscale("symlog")
        axes.set_xlim(left=0)
