"""CSV in which users' text stays text."""

import csv
import io
from collections.abc import Iterable, Mapping
from typing import TextIO

# A spreadsheet takes these first characters for a formula; the apostrophe is the escape itself.
_ESCAPED = ("=", "+", "-", "@", "\t", "\r", "'")


def write_csv(rows: Iterable[Mapping[str, object]], file: TextIO) -> None:
    """Write rows under a header. Text is quoted, so that the id 01 is not the number 1."""
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    for number, row in enumerate(rows):
        if not number:
            csv.writer(file, lineterminator="\n").writerow(map(_inert, row))
        writer.writerow(map(_inert, row.values()))


def csv_text(rows: Iterable[Mapping[str, object]]) -> str:
    text = io.StringIO()
    write_csv(rows, text)
    return text.getvalue()


def original_text(cell: str) -> str:
    return cell.removeprefix("'")


def _inert(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_ESCAPED) else cell
