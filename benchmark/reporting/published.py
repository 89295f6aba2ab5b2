"""Published figures beside ours: a table per region, in alphabetical order, never ranked."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import groupby
from pathlib import Path
from typing import Any

from benchmark.analysis.auditing.verdict import audit
from benchmark.analysis.rows import in_table_order
from benchmark.reporting.audit import VERDICT_TITLES
from benchmark.reporting.markup import Table
from benchmark.reporting.tables import by_protocol, score_table
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.settings.params import PUBLISHED_PARAMS, TUNED_FOR_ACC
from benchmark.storage.reading import reading
from benchmark.storage.records import Record
from databases.catalog import BUILTIN

SHIPPED_FIGURES = Path(__file__).parents[1] / "shipped" / "published.json"

_REGIONS = {"fov": "inside the FOV", "frame": "on the WHOLE FRAME", "unknown": "region UNKNOWN"}
_CAUTION = (
    "Percent, as published and in alphabetical order. Splits, masks, averages and thresholds "
    "differ from row to row and from ours, so this is no ranking."
)
_AUDIT = "Audit: where Acc, Sn and Sp are possible, by the audit command. A pass proves little."


@dataclass(frozen=True)
class Figure:
    database: str
    method: str
    region: str  # one of _REGIONS
    split: str  # in words
    tested: Mapping[str, Any] | None  # the keywords that tell `audit` its test images, if known
    source: str
    scores: Mapping[str, str]  # fractions, with the digits that were printed


def published_figures() -> list[Figure]:
    with reading(SHIPPED_FIGURES, "file of published figures", "Install vesselbench again."):
        stored = json.loads(SHIPPED_FIGURES.read_bytes())
        return [
            Figure(**row | {"source": stored["sources"][row["source"]]}) for row in stored["rows"]
        ]


def published_tables(records: Sequence[Record]) -> list[Table]:
    """Return, for each built-in database, our main rows and then the published ones."""
    figures = sorted(
        published_figures(), key=lambda figure: (figure.method.casefold(), figure.split)
    )
    groups = by_protocol(in_table_order(records))
    tables = []
    for (database, location), ours in groupby(groups, lambda group: group[0].protocol.place):
        if location or database not in BUILTIN:
            continue
        theirs = [figure for figure in figures if figure.database == database]
        note = [] if theirs else ["No published figures are listed for this database."]
        for group in ours:
            if main := list(filter(_is_main, group)):
                table = score_table(main)
                title = f"{table.title}, measured here"
                tables.append(replace(table, title=title, notes=[*table.notes, *note]))
        for region, words in _REGIONS.items():
            if rows := [figure for figure in theirs if figure.region == region]:
                tables.append(_figure_table(f"{database}: published, {words}", rows))
    return tables


def _is_main(record: Record) -> bool:
    usual = replace(record.contender.params, model="") in (PUBLISHED_PARAMS, TUNED_FOR_ACC)
    return record.is_observer or (usual and not record.contender.is_variant)


def _figure_table(title: str, figures: Sequence[Figure]) -> Table:
    sources = dict.fromkeys(figure.source for figure in figures)
    marks = {source: f"({number})" for number, source in enumerate(sources, 1)}
    verdicts = [_verdict(figure) for figure in figures]
    rows = [
        [figure.method, figure.split, marks[figure.source], verdict]
        + [_as_printed(figure.scores.get(name)) for name in SCORE_TITLES]
        for figure, verdict in zip(figures, verdicts, strict=True)
    ]
    notes = [_CAUTION, *([_AUDIT] if any(verdicts) else [])]
    notes += [f"{mark} {source}." for source, mark in marks.items()]
    header = ["Method", "Split", "Source", "Audit", *SCORE_TITLES.values()]
    return Table(title, header, rows, 4, notes)


def _verdict(figure: Figure) -> str:
    scores = figure.scores
    if figure.tested is None or not {"acc", "sn", "sp"} <= scores.keys():
        return ""
    result = audit(figure.database, scores["acc"], scores["sn"], scores["sp"], **figure.tested)
    choice = f" (any {result.images} images)" if result.images < result.chosen_from else ""
    return VERDICT_TITLES[result.verdict] + choice


def _as_printed(fraction: str | None) -> str:
    return "" if fraction is None else str(Decimal(fraction).scaleb(2))
