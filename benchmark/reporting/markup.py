"""A table of text as plain text, Markdown or LaTeX. No cell is ever taken for markup."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

from rich.cells import cell_len


class Marked(str):
    """A score's cell, with its standing in its column and, on the page, its interval."""

    standing: str  # "best", "level" with the best, or empty
    interval: str

    def __new__(cls, text: str, standing: str, interval: str = "") -> Self:
        cell = super().__new__(cls, text)
        cell.standing, cell.interval = standing, interval
        return cell


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int  # so many columns are set flush left; the rest hold numbers
    notes: Sequence[str] = ()


def as_text(table: Table) -> str:
    header, *rows = _aligned(table, printable, {"best": "{}*", "level": "{}†", "": "{} "})
    rule = ["-" * cell_len(cell) for cell in header]
    lines = ["  ".join(cells).rstrip() for cells in (header, rule, *rows)]
    notes = ["", *map(printable, table.notes)] if table.notes else []
    return "\n".join([printable(table.title), "", *lines, *notes, ""])


def as_markdown(table: Table) -> str:
    header, *rows = _aligned(table, _markdown_text, {"best": "**{}**", "level": "{}†"})
    rule = [
        "-" * (cell_len(cell) - 1) + ("-" if column < table.text_columns else ":")
        for column, cell in enumerate(header)
    ]
    lines = [f"| {' | '.join(cells)} |" for cells in (header, rule, *rows)]
    notes = ["", *(f"- {_markdown_text(note)}" for note in table.notes)] if table.notes else []
    return "\n".join([f"**{_markdown_text(table.title)}**", "", *lines, *notes, ""])


def as_latex(table: Table) -> str:
    """Return the table as a LaTeX float that needs no package."""
    marks = {"best": r"\textbf{{{}}}", "level": r"{}\rlap{{\dag}}"}
    header, *rows = (" & ".join(cells) + r" \\" for cells in _aligned(table, latex_text, marks))
    columns = "l" * table.text_columns + "r" * (len(table.header) - table.text_columns)
    notes = " ".join(map(latex_text, table.notes))
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        rf"\caption{{{latex_text(table.title)}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", header, r"\hline", *rows, r"\hline"),
        r"\end{tabular}",
        rf"\par\smallskip{{\footnotesize {notes}\par}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


RENDERERS: Mapping[str, Callable[[Table], str]] = {
    "text": as_text,
    "markdown": as_markdown,
    "latex": as_latex,
}


def _aligned(
    table: Table, escape: Callable[[str], str], marks: Mapping[str, str]
) -> list[list[str]]:
    """Return the cells escaped, marked and padded. `marks` has a pattern for each standing."""
    lines = [[escape(cell) for cell in cells] for cells in (table.header, *table.rows)]
    for column in range(len(table.header)):
        standings = ["", *(getattr(cells[column], "standing", "") for cells in table.rows)]
        for cells, standing in zip(lines, standings, strict=True) if any(standings) else ():
            cells[column] = marks.get(standing, "{}").format(cells[column])
        width = max(2, *(cell_len(cells[column]) for cells in lines))
        for cells in lines:
            cell = cells[column]
            space = " " * (width - cell_len(cell))
            cells[column] = cell + space if column < table.text_columns else space + cell
    return lines


def printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _markdown_text(text: str) -> str:
    # An underscore between letters or digits is no emphasis, and names are full of them.
    escaped = re.sub(r"[\\`*\[\]|~$]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


_LATEX = {character: "\\" + character for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "`": "{`}",
    "†": r"\dag{}",
    "±": r"$\pm$",
    "“": "``",
    "”": "''",
    "√": r"$\surd$",
}
_LATEX_LETTERS = "ÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜÝßàáâãäåæçèéêëìíîïñòóôõöøùúûüýÿČčĚěŁłŘřŠšŽž°²×"


def latex_text(text: str) -> str:
    """Escape text for LaTeX. Letters that pdfLaTeX's fonts lack become code points."""
    characters = unicodedata.normalize("NFC", printable(text))
    return "".join(
        _LATEX.get(
            letter,
            letter if letter.isascii() or letter in _LATEX_LETTERS else f"(U+{ord(letter):04X})",
        )
        for letter in characters
    ).replace("--", "-{}-{}")
