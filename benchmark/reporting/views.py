"""What `benchmark table` can show of a results folder."""

from collections.abc import Sequence
from itertools import chain
from pathlib import Path

from benchmark.analysis.selection import select
from benchmark.base.errors import require_known
from benchmark.fitting.parameter_models.observations import Observation, stored_observations
from benchmark.fitting.search.outcome import Outcome, fullest_first, stored_outcomes
from benchmark.reporting.across import prediction_tables, transfer_tables
from benchmark.reporting.comparison import interval_tables
from benchmark.reporting.markup import Table
from benchmark.reporting.networks import network_tables
from benchmark.reporting.overviews import preprocessing_tables, summary_tables
from benchmark.reporting.prediction import model_tables, subset_tables
from benchmark.reporting.published import published_tables
from benchmark.reporting.searches import best_tables
from benchmark.reporting.tables import FORMATS, render, render_tables
from benchmark.storage.records import Record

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
    """Return a view's tables as text, which is empty if the folders hold nothing for it."""
    require_known("table to show", view, VIEWS)
    require_known("format", form, FORMATS)
    records = select(results, databases, methods)
    if view == "scores":
        return render(records, form)
    searches = [] if view in _OVERVIEWS else shown_searches(results, records)
    return render_tables(view_tables(view, records, searches, results), form)


def view_tables(
    view: str, records: Sequence[Record], searches: Sequence[Outcome], results: Sequence[Path]
) -> list[Table]:
    """Return the tables of any view but `scores`."""
    if view in _OVERVIEWS:
        return _OVERVIEWS[view](records)
    if view == "parameters":
        return best_tables(searches)
    return _MODELS[view](_shown_observations(results, records), searches)


def shown_searches(results: Sequence[Path], records: Sequence[Record]) -> list[Outcome]:
    """Return the fullest, then newest, search of each method, database, split and objective."""
    shown = {(record.method, *record.protocol.place, record.protocol.split) for record in records}
    found: dict[tuple[str, ...], Outcome] = {}
    for search in fullest_first(chain.from_iterable(map(stored_outcomes, results))):
        if (row := (search.method, search.database, search.location, search.split)) in shown:
            found.setdefault((*row, search.objective), search)
    return [*found.values()]


def _shown_observations(results: Sequence[Path], records: Sequence[Record]) -> list[Observation]:
    """Return one per database, or a model that leaves one out would still be fitted on it."""
    stored = chain.from_iterable(map(stored_observations, reversed(results)))
    found = {(observation.database, observation.location): observation for observation in stored}
    shown = found.keys() & {record.protocol.place for record in records}
    return [found[place] for place in sorted(shown)]
