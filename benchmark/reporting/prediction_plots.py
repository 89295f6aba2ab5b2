"""The histograms of vessel widths, and predicted sizes against tuned ones."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import cycle

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from benchmark.fitting.parameter_models.models import Models
from benchmark.fitting.parameter_models.predictors import WIDTHS, width_mixture
from benchmark.fitting.parameter_models.responses import groups, numbers_of
from benchmark.reporting.figures import COLOURS, panels, with_legend


def width_histograms(widths: Mapping[str, ArrayLike]) -> Figure:
    figure, found = panels(len(widths))
    for (name, given), axes in zip(widths.items(), found, strict=True):
        values = np.asarray(given, np.float64)
        x = np.linspace(0, 1.1 * np.quantile(values, 0.995), 200)
        axes.hist(values, x[::5].tolist(), density=True, color="0.8")
        means, deviations, weights = width_mixture(values)[..., None]
        parts = weights * np.exp(-(((x - means) / deviations) ** 2) / 2) / deviations
        parts /= np.sqrt(2 * np.pi)
        for symbol, part, colour in zip(WIDTHS, parts, COLOURS, strict=False):
            axes.plot(x, part, color=colour, label=symbol)
        axes.plot(x, parts.sum(axis=0), "k", linewidth=1, label="the mixture")
        axes.set(xlabel="width, px", ylabel="density")
        title = f"{name}: means " + ", ".join(f"{mean:.1f}" for mean in means[:, 0])
        axes.set_title(title, fontsize=10, parse_math=False)
    return with_legend(figure, "Vessel widths, and the three Gaussians whose means are predictors")


def left_out_plot(all_models: Sequence[Models]) -> Figure:
    """Plot each size as predicted without a database against the size tuned on it."""
    sizes = [(models, name) for models in all_models for name in groups(models.method)[0]]
    figure, found = panels(len(sizes))
    for (models, name), axes in zip(sizes, found, strict=True):
        parameter, tuned = models.method.parameters()[name], models.tuned(name)[1]
        for point, own, colour in zip(models.points, tuned, cycle(COLOURS), strict=False):
            others = replace(
                models, points=[other for other in models.points if other is not point]
            )
            value = getattr(others.predict(point.predictors).method, name)
            predicted = list(numbers_of(name, parameter, value).values())
            axes.plot(own, predicted, "o", color=colour, label=point.search.database)
        axes.axline((tuned.mean(),) * 2, slope=1, color="0.6", linewidth=1, zorder=0)
        axes.set(xlabel="tuned", ylabel="predicted")
        axes.set_title(f"{models.method.name}: {name}", fontsize=10)
    return with_legend(figure, "Sizes predicted for each database by the models of the others")
