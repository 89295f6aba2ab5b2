"""What `benchmark table` can show of a results folder."""

from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from benchmark.analysis.rows import figures, image_rows, row
from benchmark.analysis.selection import select
from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.fitting.parameter_models.observations import Observation, stored_observations
from benchmark.fitting.search.outcome import Outcome, fullest_first, stored_outcomes
from benchmark.reporting.across import prediction_tables, transfer_tables
from benchmark.reporting.comparison import interval_tables
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.reporting.networks import network_tables
from benchmark.reporting.overviews import preprocessing_tables
from benchmark.reporting.prediction import model_tables, subset_tables
from benchmark.reporting.published import published_tables
from benchmark.reporting.references import bibtex, credits_for
from benchmark.reporting.searches import best_tables
from benchmark.reporting.summary import in_named_order, summary_tables
from benchmark.reporting.tables import (
    FORMATS,
    by_protocol,
    chosen_scores,
    render_rows,
    render_tables,
    score_tables,
)
from benchmark.scoring.registry import score_titles
from benchmark.storage.records import Record

_OF_CHOSEN_SCORES: dict[str, Callable[..., list[Table]]] = {
    "summary": summary_tables,
    "intervals": interval_tables,
    "transfer": transfer_tables,
}
_OVERVIEWS: dict[str, Callable[[Sequence[Record]], list[Table]]] = {
    **_OF_CHOSEN_SCORES,
    "preprocessing": preprocessing_tables,
    "networks": network_tables,
    "prediction": prediction_tables,
    "published": published_tables,
}
_MODELS = {"models": model_tables, "subsets": subset_tables}
VIEWS = ("scores", "parameters", *_OVERVIEWS, *_MODELS, "citations")
_LINES_ON_A_PAGE = 50
_NOT_KEPT = ("subsets", "intervals", "citations")
STUDY_FILES = {
    **{f"{view}.md": (view, "markdown") for view in VIEWS if view not in _NOT_KEPT},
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
    *,
    scores: Sequence[str] = (),
    per_image: bool = False,
    by: str | None = None,
    **selection: Any,
) -> str:
    """Return a view's tables as text, which is empty if the folders hold nothing for it.

    `selection` has further keywords of `select`.
    """
    require_known("table to show", view, VIEWS)
    require_known("format", form, FORMATS)
    _refuse_unused(view, form, scores, per_image, by)
    rows = select(results, databases, methods, by=by, **selection)
    scores = _known_scores(scores, rows)
    if per_image:
        return render_rows([cells for shown in rows for cells in image_rows(shown)], form)
    if view == "citations":
        return _citations(rows, scores, form)
    if view == "scores" and form not in RENDERERS:
        return render_rows([row(shown) for group in by_protocol(rows) for shown in group], form)
    if view == "scores":
        tables = score_tables(rows, scores)
    elif view == "summary":
        tables = summary_tables(in_named_order(rows, databases), scores, form, methods)
    elif view in _OF_CHOSEN_SCORES:
        tables = _OF_CHOSEN_SCORES[view](rows, scores)
    else:
        searches = [] if view in _OVERVIEWS else shown_searches(results, rows)
        tables = view_tables(view, rows, searches, results)
    text = render_tables(tables, form)
    if (view, form) == ("summary", "latex") and text.count("\\\\\n") > _LINES_ON_A_PAGE:
        say("This table is longer than a page. Choose its rows with --method, and --score.")
    return text


def _refuse_unused(
    view: str, form: str, scores: Sequence[str], per_image: bool, by: str | None
) -> None:
    if per_image and (view != "scores" or form in RENDERERS):
        raise BenchmarkError(
            "--per-image goes with --format csv or json, and with no other --show."
        )
    if scores and view not in ("scores", "citations", *_OF_CHOSEN_SCORES):
        raise BenchmarkError(f"--show {view} has its own scores. Leave out --score.")
    if scores and view == "scores" and form not in RENDERERS:
        raise BenchmarkError(f"--format {form} gives every score. Leave out --score.")
    if by and view not in ("scores", "intervals", "summary"):
        raise BenchmarkError("--by goes with --show scores, intervals or summary.")


def _known_scores(scores: Sequence[str], rows: Sequence[Record]) -> list[str]:
    """Return the scores once each, in any letter case, refusing one that no row has."""
    names = list(dict.fromkeys(score.lower() for score in scores))
    for name in names:
        require_known("score", name, score_titles())
        if all(figures(shown).get(name) is None for shown in rows):
            raise BenchmarkError(
                f"None of these rows has {name}. Masks have no AUC, and extra scores need --extras."
            )
    return names


def _citations(rows: Sequence[Record], scores: Sequence[str], form: str) -> str:
    credits = credits_for(rows, chosen_scores(rows, scores))
    if form in RENDERERS:
        return bibtex(credits)
    works = [
        {"kind": credit.kind, "name": credit.name, **vars(reference)}
        for credit in credits
        for reference in credit.references
    ]
    return render_rows(works, form)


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
        if (key := (search.method, search.database, search.location, search.split)) in shown:
            found.setdefault((*key, search.objective), search)
    return [*found.values()]


def _shown_observations(results: Sequence[Path], records: Sequence[Record]) -> list[Observation]:
    """Return one per database, or a model that leaves one out would still be fitted on it."""
    stored = chain.from_iterable(map(stored_observations, reversed(results)))
    found = {(observation.database, observation.location): observation for observation in stored}
    shown = found.keys() & {record.protocol.place for record in records}
    return [found[place] for place in sorted(shown)]
