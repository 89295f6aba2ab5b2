"""Reads the CSV files that users write: manifests and splits."""

import csv
import difflib
import io
import re
from collections.abc import Sequence
from pathlib import Path

from databases.errors import DataError
from databases.files import folded

MAX_BYTES = 16 * 10**6  # over 100,000 lines
SIDES = {"train": "train", "training": "train", "test": "test", "testing": "test"}

type Rows = dict[int, dict[str, str]]  # by line number; empty cells are left out


def read_rows(path: Path, required: Sequence[str], optional: Sequence[str]) -> Rows:
    """Return the lines below the header, with the cells of the named columns."""
    columns = (*required, *optional)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise DataError(f"{path} has over {MAX_BYTES / 1e6:g} MB. Is it the right file?")
        text = path.read_text(encoding="utf-8-sig")
        tables = [_table(text, delimiter) for delimiter in ",;\t"]
    except OSError as error:
        raise DataError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except UnicodeDecodeError, csv.Error:
        raise DataError(f"{path} is not CSV in UTF-8. Save it as 'CSV UTF-8'.") from None
    for table in tables:
        for index, (_, cells) in enumerate(table):
            header = [cell.lower() for cell in cells]
            if set(required) <= set(header):
                _check_header(path, header, columns)
                return _rows(path, header, columns, table[index + 1 :])
    raise DataError(
        f"{path} has no header with the columns {' and '.join(required)}. "
        f"Add one; {', '.join(optional[:-1])} and {optional[-1]} are optional."
    )


def _table(text: str, delimiter: str) -> list[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    return [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]


def _check_header(path: Path, header: list[str], columns: Sequence[str]) -> None:
    """Refuse repeated and mistyped columns. An ignored `split` would change the protocol."""
    absent = [column for column in columns if column not in header]
    for name in header:
        if name in columns:
            if header.count(name) > 1:
                raise DataError(f"{path} has two columns named {name}. Remove one.")
        elif re.fullmatch(r"label\d", name):
            continue  # a further observer
        elif near := difflib.get_close_matches(re.sub(r"[ _-]", "", name), absent, 1, 0.8):
            raise DataError(
                f"{path} has a column '{name}'. Rename it to '{near[0]}' if that is meant, "
                "or else to something unlike it."
            )


def _rows(
    path: Path, header: list[str], columns: Sequence[str], table: list[tuple[int, list[str]]]
) -> Rows:
    rows, spellings = {}, dict[tuple[str, str], str]()
    for line, cells in table:
        if any(cells[len(header) :]):
            raise DataError(
                f"{path}, line {line}: more cells than columns. Quote names that hold commas."
            )
        row = {k: cell for k, cell in zip(header, cells, strict=False) if cell and k in columns}
        if row and [cell.lower() for cell in cells] != header:
            # To a spreadsheet, P1 and p1 are one subject. As two, they could be parted.
            for column in row.keys() & {"subject", "group", "fold"}:
                row[column] = spellings.setdefault((column, folded(row[column])), row[column])
            rows[line] = row
    if not rows:
        raise DataError(f"{path} lists no images. Add a line for each below the header.")
    return rows
