"""ROC curves, and what a search's objective loses along each parameter."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure

from benchmark.records import SECOND_OBSERVER, Protocol, Record
from benchmark.reporting.figures import COLOURS, panels, with_legend
from benchmark.reporting.rows import summary
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.search.outcome import Outcome

_FALSE_ALARMS = np.linspace(0, 20, 201)  # percent; the part of the curve in which methods work
_LARGEST_LOSS = 2.0  # points


def roc_plot(
    records: Sequence[Record], cleaned: Mapping[tuple[str, str], Mapping[str, list[float]]]
) -> Figure:
    """The tuned methods' curves, averaged over images at equal specificity."""
    shown = [one for one in records if one.curves and one.contender.params.startswith("tuned")]
    shown.sort(key=lambda one: (one.protocol.database, one.contender.method))
    colours = dict(zip(sorted({one.contender.method for one in shown}), cycle(COLOURS)))
    observers = {one.protocol: one for one in records if one.contender.method == SECOND_OBSERVER}
    protocols: list[Protocol] = list(dict.fromkeys(one.protocol for one in shown))
    figure, found = panels(len(protocols))
    for protocol, axes in zip(protocols, found, strict=True):
        for record in (one for one in shown if one.protocol == protocol):
            method, scores = record.contender.method, summary(record)
            name = method + "*" * bool(record.contender.caveat)
            axes.plot(_FALSE_ALARMS, _mean_sensitivity(record), color=colours[method], label=name)
            axes.plot(100 - scores.sp, scores.sn, "o", color=colours[method], markersize=4)
            if points := cleaned.get((protocol.database, method)):
                alarms, label = 100 - np.array(points["sp"]), f"{method}, after cleaning"
                axes.plot(alarms, points["sn"], "--", color=colours[method], label=label)
        if protocol in observers:
            scores = summary(observers[protocol])
            axes.plot(100 - scores.sp, scores.sn, "k*", markersize=11, label="second observer")
        axes.set(xlim=(0, _FALSE_ALARMS[-1]), ylim=(40, 100), xlabel="100 − Sp, %", ylabel="Sn, %")
        axes.set_title(
            f"{protocol.database}\n{protocol.note}".strip(), fontsize=10, parse_math=False
        )
    caveats = dict.fromkeys(f"* {one.contender.caveat}" for one in shown if one.contender.caveat)
    title = f"ROC on test images, {shown[0].contender.params}; dots mark the tuned decision"
    return with_legend(figure, "\n".join([title, *caveats]))


def _mean_sensitivity(record: Record) -> list[float]:
    curves = [curve[::-1, 1:] / curve[0, 1:] for curve in record.curves if curve[0, 1:].all()]
    return list(
        100
        * np.mean([np.interp(_FALSE_ALARMS / 100, one[:, 1], one[:, 0]) for one in curves], axis=0)
    )


def sensitivity_plot(outcomes: Sequence[Outcome]) -> Figure:
    """One method: what the objective loses along each parameter, with a line per fold."""
    names = list(dict.fromkeys(name for one in outcomes for name in one.folds[0].profiles))
    objective = SCORE_TITLES[outcomes[0].objective]
    figure, found = panels(len(names))
    for name, axes in zip(names, found, strict=True):
        for outcome, colour in zip(sorted(outcomes, key=lambda one: one.database), cycle(COLOURS)):
            for fold in outcome.folds:
                values, scores = np.array(fold.profiles.get(name, []), float).reshape(-1, 2).T
                style = ".-" if len(values) < 50 else "-"
                loss = scores - scores.max(initial=0)
                axes.plot(values, loss, style, color=colour, label=outcome.database, linewidth=1)
        if axes.dataLim.x1 > 1000:
            axes.set_xscale("symlog")
            axes.set_xlim(left=0)
        lowest = max(axes.dataLim.y0, -_LARGEST_LOSS) - 0.01
        axes.set(
            xlabel=name, ylabel=f"{objective} less its best, points", ylim=(lowest, -0.05 * lowest)
        )
    return with_legend(figure, f"{outcomes[0].method}: sensitivity on training images")
