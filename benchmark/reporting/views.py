"""What `benchmark table` can show of a results folder."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.errors import require_known
from benchmark.options import expand
from benchmark.prediction.observations import stored_observations
from benchmark.records import SECOND_OBSERVER, read_records
from benchmark.reporting.across import prediction_tables, transfer_tables
from benchmark.reporting.networks import network_tables
from benchmark.reporting.overviews import preprocessing_tables, summary_tables
from benchmark.reporting.prediction import model_tables, subset_tables
from benchmark.reporting.published import published_tables
from benchmark.reporting.searches import render_best
from benchmark.reporting.tables import FORMATS, in_table_order, render, render_tables
from benchmark.search.outcome import stored_outcomes

_OVERVIEWS = {
    "summary": summary_tables,
    "preprocessing": preprocessing_tables,
    "networks": network_tables,
    "prediction": prediction_tables,
    "transfer": transfer_tables,
    "published": published_tables,
}
_MODELS = {"models": model_tables, "subsets": subset_tables}
VIEWS = ("scores", "parameters", *_OVERVIEWS, *_MODELS)
STUDY_FILES = {
    **{f"{view}.md": (view, "markdown") for view in VIEWS if view != "subsets"},
    "subsets.csv": ("subsets", "csv"),
    "scores.tex": ("scores", "latex"),
    "scores.csv": ("scores", "csv"),
}


def render_view(
    view: str, results: Path, form: str, databases: Sequence[str] = (), methods: Sequence[str] = ()
) -> str:
    """Empty if the folder holds nothing for that view."""
    require_known("table to show", view, VIEWS)
    require_known("format", form, FORMATS)
    records = in_table_order(read_records(results))
    by_path = {one.protocol.location: one.protocol.database for one in records}
    databases = [by_path.get(str(Path(name).absolute()), name) for name in databases]
    databases = _chosen("database", databases, [one.protocol.database for one in records])
    methods = _chosen("method", methods, [one.contender.method for one in records])
    records = [
        one
        for one in records
        if one.protocol.database in databases
        and one.contender.method in (*methods, SECOND_OBSERVER)
    ]
    if view == "scores":
        return render(records, form)
    if view in _OVERVIEWS:
        return render_tables(_OVERVIEWS[view](records), form)
    searches = stored_outcomes(results)
    searches = [one for one in searches if one.database in databases and one.method in methods]
    if view == "parameters":
        return render_best(searches, form)
    observations = [one for one in stored_observations(results) if one.database in databases]
    return render_tables(_MODELS[view](observations, searches), form)


def _chosen(kind: str, given: Sequence[str], recorded: Sequence[str]) -> tuple[str, ...]:
    chosen = expand(given or ["all"], recorded)
    for name in chosen:
        require_known(f"{kind} of these records", name, dict.fromkeys(recorded))
    return chosen
