"""A table as CSV and LaTeX, cut into lines so that the page can put its rows in any order."""

import re
from collections.abc import Sequence
from decimal import Decimal
from typing import NamedTuple

from benchmark.reporting.markup import Table, as_latex, printable
from benchmark.reporting.page.groups import numbered
from benchmark.storage.spreadsheet import csv_text

_NUMBER = re.compile(r"([-+]?\d+(?:\.\d+)?)(?: ± (\d+\.\d+))?(?: \(n = (\d+)\))?")


class Lines(NamedTuple):
    before: Sequence[str]
    rows: Sequence[str]
    after: Sequence[str]


def downloads(table: Table) -> dict[str, Lines]:
    """Return the files by their suffix."""
    # As a plain table, since a grouped one may repeat its rows.
    plain = Table(table.title, table.header, table.rows, table.text_columns, table.notes)
    latex = as_latex(plain).splitlines()
    end = max(number for number, line in enumerate(latex, 1) if line.endswith(r" \\"))
    start = end - len(table.rows)
    header, *rows = _csv(table).splitlines()
    return {
        "csv": Lines([header], rows, []),
        "tex": Lines(latex[:start], latex[start:end], latex[end:]),
    }


def _csv(table: Table) -> str:
    """Return CSV in which a deviation, a count of runs and an interval have their own columns."""
    columns: dict[str, list[object]] = {}
    for position, name in enumerate(numbered(map(printable, table.header), "{} [{}]")):
        is_text = position < table.text_columns
        cells = [_parts(row[position], is_text) for row in table.rows]
        for part in dict.fromkeys(part for cell in cells for part in cell):
            columns[f"{name} {part}".strip()] = [cell.get(part, "") for cell in cells]
    rows = zip(*columns.values(), strict=True)
    return csv_text(dict(zip(columns, row, strict=True)) for row in rows)


def _parts(cell: str, is_text: bool) -> dict[str, object]:
    if is_text or not (found := _NUMBER.fullmatch(cell)):
        return {"": printable(cell)}
    low, high = re.split("–| to ", getattr(cell, "interval", "") or "–")
    parts = zip(("", "sd", "runs", "low", "high"), (*found.groups(), low, high), strict=True)
    return {part: Decimal(text) for part, text in parts if text}
