"""From results folders to the page and its figures on disk."""

import warnings
from collections.abc import Sequence
from itertools import chain
from pathlib import Path

import matplotlib.style

from benchmark.analysis.comparing import shown_scores
from benchmark.analysis.selection import select
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options
from benchmark.execution.context import Context, open_context
from benchmark.fitting.search.outcome import fullest_first, stored_outcomes
from benchmark.reporting.figures import FIGURE_FORMATS, figure_bytes
from benchmark.reporting.page import charts, tables
from benchmark.reporting.page.groups import make_groups
from benchmark.reporting.page.names import Names
from benchmark.reporting.page.origins import origins
from benchmark.reporting.page.rendering import is_report, render
from benchmark.reporting.page.viewer import viewers
from benchmark.reporting.references import bibtex, credits_for
from benchmark.reporting.repeating import Repeater
from benchmark.reporting.searches import in_search_order
from benchmark.reporting.views import shown_searches
from benchmark.storage.files import write_file

_PRINT_DPI = 300
_MISSING_GLYPH = "Glyph .* missing from"


def write_report(
    results: Sequence[Path],
    databases: Sequence[str],
    methods: Sequence[str],
    out: Path,
    export: tuple[Path, str] | None,
    options: Options,
    with_study: bool = False,
) -> None:
    """Write the page to `out`. `export` is a folder for its figures, and their format."""
    _refuse_bad_targets(out, export)
    records = select(results, databases, methods, with_study=with_study)
    groups, names = make_groups(records), Names(records)
    searches = shown_searches(results, records)
    stored = fullest_first(chain.from_iterable(map(stored_outcomes, results)))
    credits = credits_for(records, shown_scores(records))
    drawn = [charts.group_charts(group, names) for group in groups]
    search_charts = charts.search_charts(in_search_order(searches), names)
    with open_context(options) as context:
        found = viewers(groups, names, Repeater(results, methods, options.data), results, context)
        page = {
            "overview": tables.overview_tables(groups, names),
            "has_parts": "components" in shown_scores(records),
            "sections": [
                {
                    "group": group,
                    "tables": tables.group_tables(group, names, stored),
                    "charts": own,
                    "viewer": viewer,
                }
                for group, own, viewer in zip(groups, drawn, found, strict=True)
            ],
            "networks": tables.measured_networks(records, names),
            "absent": tables.absent_networks(groups, names),
            "searches": search_charts,
            "further": tables.further_tables(records, names, searches, results),
            "origins": origins(records),
            "credits": credits,
            "bibtex": bibtex(credits),
        }
        write_file(out, render(page).encode(errors="replace"))
        if export:
            _export([*chain(*drawn), *search_charts], *export, context)


def _refuse_bad_targets(out: Path, export: tuple[Path, str] | None) -> None:
    if out.is_dir():
        raise BenchmarkError(f"{out} is a folder. Give a file, as in --out {out / 'report.html'}.")
    if out.exists() and not is_report(out):
        raise BenchmarkError(
            f"{out} exists and is no report of vesselbench. Delete it, or give another --out."
        )
    if export:
        folder, form = export
        require_known("figure format", form, FIGURE_FORMATS)
        if folder.exists() and not folder.is_dir():
            raise BenchmarkError(f"{folder} is a file. Give --figures a folder.")


def _export(every: Sequence[charts.Chart], folder: Path, form: str, context: Context) -> None:
    # A user's own settings, such as LaTeX for all text, would take names for markup.
    with matplotlib.style.context("default"), warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_GLYPH)
        for chart in every:
            content = figure_bytes(chart.figure(), form, _PRINT_DPI)
            write_file(folder / f"{chart.stem}.{form}", content)
    context.say(f"Wrote {len(every)} figures into {folder}")
    if form != "svg" and any("Glyph" in str(warning.message) for warning in caught):
        context.say("The figures' font lacks letters of some names: use --figure-format svg.")
