"""A table of text as plain text, Markdown or LaTeX. No cell is ever taken for markup."""

import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

from rich.cells import cell_len

# At \footnotesize: the widest table that fits a page, an average character, and a column's gap.
_PAGE_POINTS, _LETTER_POINTS, _GAP_POINTS = 500, 4, 8
# A table that is wider than the line shrinks if graphicx is loaded, and else stays centred.
_FIT_TO_LINE = (
    r"}\ifdim\wd0>\linewidth\ifdefined\resizebox",
    r"\sbox0{\resizebox{\linewidth}{!}{\usebox0}}\fi\fi",
    r"\makebox[\linewidth]{\usebox0}",
)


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


@dataclass(frozen=True)
class GroupedTable(Table):
    """A table whose columns of numbers are the same scores under each of several headings.

    `header` names both for each column. LaTeX sets them on two lines, and `caption` in the caption.
    """

    headings: Sequence[str] = ()
    scores: Sequence[str] = ()
    caption: int = 0  # so many of the first notes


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
    header, *rows = _aligned(table, latex_text, marks)
    size, in_caption, numbers = r"\small", 0, "r"
    if isinstance(table, GroupedTable):
        size, in_caption = r"\footnotesize\setlength{\tabcolsep}{4pt}", table.caption
        count, body = _grouped_lines(table, header, rows)
        # Flush left, the means stay in line where only some have a standard deviation.
        numbers = "l" if any("±" in cell for cells in table.rows for cell in cells) else "c"
    else:
        count, body = (
            len(header),
            [_latex_line(header), r"\hline", *map(_latex_line, rows), r"\hline"],
        )
    caption = " ".join(
        map(latex_text, [table.title + "." * bool(in_caption), *table.notes[:in_caption]])
    )
    notes = " ".join(map(latex_text, table.notes[in_caption:]))
    columns = "l" * table.text_columns + numbers * (count - table.text_columns)
    lines = [
        r"\begin{table}[htbp]",
        rf"\centering{size}",
        rf"\caption{{{caption}}}\smallskip",
        r"\sbox0{%",
        rf"\begin{{tabular}}{{{columns}}}",
        *(r"\hline", *body),
        r"\end{tabular}%",
        *_FIT_TO_LINE,
        rf"\par\smallskip{{\footnotesize\raggedright {notes}\par}}",
        r"\end{table}",
    ]
    return "\n".join([*lines, ""])


def _latex_line(cells: Iterable[str]) -> str:
    return " & ".join(cells) + r" \\"


def _grouped_lines(
    table: GroupedTable, header: Sequence[str], rows: Sequence[Sequence[str]]
) -> tuple[int, list[str]]:
    """Return the number of columns and the lines. Headings that overrun the page go below."""
    left, span, lines = table.text_columns, len(table.scores), []
    per_block = _headings_that_fit(table)
    for first in range(0, len(table.headings), per_block):
        headings = table.headings[first : first + per_block]
        own = slice(left + first * span, left + (first + len(headings)) * span)
        spanning = (rf"\multicolumn{{{span}}}{{c}}{{{latex_text(name)}}}" for name in headings)
        scores = [*map(latex_text, table.scores)] * len(headings)
        lines += [
            _latex_line([*[""] * left, *spanning]),
            _latex_line([*header[:left], *scores]),
            r"\hline",
            *(_latex_line([*row[:left], *row[own]]) for row in rows if "".join(row[own]).strip()),
            r"\hline",
        ]
    return left + per_block * span, lines


def _headings_that_fit(table: GroupedTable) -> int:
    """Return how many headings go side by side on a page, shared evenly among the blocks."""
    left, span, count = table.text_columns, len(table.scores), len(table.headings)
    columns = zip([*table.header[:left], *[*table.scores] * count], *table.rows, strict=True)
    widths = [_LETTER_POINTS * max(map(cell_len, column)) + _GAP_POINTS for column in columns]
    spans = [
        max(sum(own), _LETTER_POINTS * cell_len(name) + _GAP_POINTS)
        for name, own in zip(table.headings, batched(widths[left:], span, strict=True), strict=True)
    ]
    room = _PAGE_POINTS - sum(widths[:left])
    for blocks in range(1, count):
        per_block = math.ceil(count / blocks)
        if sum(max(spans[place::per_block]) for place in range(per_block)) <= room:
            return per_block
    return 1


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
