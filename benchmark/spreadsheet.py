"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Mapping, Sequence

# A spreadsheet takes these first characters for a formula; the apostrophe is the escape itself.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


def csv_text(rows: Sequence[Mapping[str, object]]) -> str:
    """Text is quoted, so that the id 01 is not the number 1."""
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerow(rows[0])
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows([_inert(cell) for cell in row.values()] for row in rows)
    return text.getvalue()


def original_text(cell: str) -> str:
    return cell.removeprefix("'")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_ESCAPED) else cell
