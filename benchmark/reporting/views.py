"""What `benchmark table` can show of a results folder."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.analysis.selection import select
from benchmark.base.errors import require_known
from benchmark.reporting.across import prediction_tables, transfer_tables
from benchmark.reporting.behind import shown_observations, shown_searches
from benchmark.reporting.comparison import interval_tables
from benchmark.reporting.networks import network_tables
from benchmark.reporting.overviews import preprocessing_tables, summary_tables
from benchmark.reporting.prediction import model_tables, subset_tables
from benchmark.reporting.published import published_tables
from benchmark.reporting.searches import best_tables
from benchmark.reporting.tables import FORMATS, render, render_tables

_OVERVIEWS = {
    "summary": summary_tables,
    "preprocessing": preprocessing_tables,
    "intervals": interval_tables,
    "networks": network_tables,
    "prediction": prediction_tables,
    "transfer": transfer_tables,
    "published": published_tables,
}
_MODELS = {"models": model_tables, "subsets": subset_tables}
VIEWS = ("scores", "parameters", *_OVERVIEWS, *_MODELS)
STUDY_FILES = {
    **{f"{view}.md": (view, "markdown") for view in VIEWS if view not in ("subsets", "intervals")},
    "subsets.csv": ("subsets", "csv"),
    "scores.tex": ("scores", "latex"),
    "scores.csv": ("scores", "csv"),
}


def render_view(
    view: str,
    results: Sequence[Path],
    form: str,
    databases: Sequence[str] = (),
    methods: Sequence[str] = (),
) -> str:
    """Empty if the folder holds nothing for that view."""
    require_known("table to show", view, VIEWS)
    require_known("format", form, FORMATS)
    records = select(results, databases, methods)
    if view == "scores":
        return render(records, form)
    if view in _OVERVIEWS:
        return render_tables(_OVERVIEWS[view](records), form)
    searches = shown_searches(results, records)
    if view == "parameters":
        return render_tables(best_tables(searches), form)
    return render_tables(_MODELS[view](shown_observations(results, records), searches), form)
