"""What `benchmark table` can show of a results folder."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.errors import BenchmarkError, require_known
from benchmark.options import expand
from benchmark.records import SECOND_OBSERVER, read_records
from benchmark.reporting.overviews import preprocessing_tables, summary_tables
from benchmark.reporting.searches import render_best
from benchmark.reporting.tables import FORMATS, in_table_order, render, render_tables
from benchmark.search.outcome import stored_outcomes

VIEWS = ("scores", "summary", "preprocessing", "parameters")
STUDY_FILES = {
    **{f"{view}.md": (view, "markdown") for view in VIEWS},
    "scores.tex": ("scores", "latex"),
    "scores.csv": ("scores", "csv"),
}


def render_view(
    view: str, results: Path, form: str, databases: Sequence[str] = (), methods: Sequence[str] = ()
) -> str:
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
        text = render(records, form)
    elif view == "parameters":
        found = stored_outcomes(results)
        text = render_best(
            [one for one in found if one.database in databases and one.method in methods], form
        )
    else:
        overview = summary_tables if view == "summary" else preprocessing_tables
        text = render_tables(overview(records), form)
    if not text:
        raise BenchmarkError(f"{results} holds nothing for the table of {view}.")
    return text


def _chosen(kind: str, given: Sequence[str], recorded: Sequence[str]) -> tuple[str, ...]:
    chosen = expand(given or ["all"], recorded)
    for name in chosen:
        require_known(f"{kind} of these records", name, dict.fromkeys(recorded))
    return chosen
