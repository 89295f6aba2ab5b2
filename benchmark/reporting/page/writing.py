"""From results folders to the page and its figures on disk."""

import warnings
from collections.abc import Sequence
from pathlib import Path

import matplotlib.style

from benchmark.analysis.selection import select
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options
from benchmark.execution.context import Context, open_context
from benchmark.reporting.behind import shown_searches
from benchmark.reporting.figures import FIGURE_FORMATS, figure_bytes
from benchmark.reporting.page import charts, tables
from benchmark.reporting.page.cases import galleries
from benchmark.reporting.page.credits import citations, origins
from benchmark.reporting.page.groups import make_groups
from benchmark.reporting.page.rendering import Page, Section, is_report, render
from benchmark.reporting.page.repeating import Repeater
from benchmark.reporting.searches import in_search_order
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
) -> None:
    """`export` is a folder for the figures, and their format."""
    _refuse_bad_targets(out, export)
    records = select(results, databases, methods)
    groups, searches = make_groups(records), shown_searches(results, records)
    # A user's own settings, such as LaTeX for all text, would take names for markup.
    with open_context(options) as context, matplotlib.style.context("default"):
        found = galleries(groups, Repeater(results, methods, options.data), context)
        keys = charts.style_keys(groups)
        sections = [
            Section(group, tables.group_tables(group), charts.group_charts(group, keys), gallery)
            for group, gallery in zip(groups, found, strict=True)
        ]
        page = Page(
            sections,
            charts.search_charts(in_search_order(searches)),
            tables.further_tables(records, searches, results),
            origins(records),
            citations(records),
        )
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", _MISSING_GLYPH)  # the browser brings the fonts
            write_file(out, render(page).encode(errors="replace"))
        if export:
            every = [chart for one in sections for chart in one.charts] + [*page.searches]
            _export(every, *export, context)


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
    with warnings.catch_warnings(record=True) as caught:
        warnings.filterwarnings("always", _MISSING_GLYPH)
        for chart in every:
            content = figure_bytes(chart.figure, form, _PRINT_DPI)
            write_file(folder / f"{chart.stem}.{form}", content)
    context.say(f"Wrote {len(every)} figures into {folder}")
    if form != "svg" and any("Glyph" in str(one.message) for one in caught):
        context.say("The figures' font lacks letters of some names: use --figure-format svg.")
