"""The comparison table of a paper: methods by databases, with the protocol in its caption."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain

from benchmark.analysis.rows import (
    figures,
    group_of,
    runs_of,
    split_meaning,
    trained_elsewhere,
)
from benchmark.analysis.selection import named_runs, places_named
from benchmark.reporting.markup import GroupedTable, Table
from benchmark.reporting.overviews import notes_on_last, seed_count, without_variants
from benchmark.reporting.references import database_name, method_name, score_name
from benchmark.reporting.tables import reading_notes, score_cells
from benchmark.settings.params import UNTRAINED
from benchmark.storage.records import Protocol, Record

type Column = tuple[Protocol, str]  # with the group of images, if rows are divided by it

_USUAL_SCORES = ("mcc", "acc", "auc")
# The clauses of a row's note without which its figure would mislead.
_CAUTION = re.compile("scored here|may have trained|cut to these images|identical results")
_LONGEST_CAPTION = 2000  # characters; LaTeX measures a caption as one line, and fails near 3500


def in_named_order(rows: Sequence[Record], databases: Sequence[str]) -> list[Record]:
    """Return the rows in the order in which the user named their databases."""
    present = {row.protocol.place for row in rows}
    order = [place for name in databases for place in sorted(places_named(name, present))]
    return sorted(rows, key=lambda row: order.index(row.protocol.place) if order else 0)


def summary_tables(
    records: Sequence[Record],
    scores: Sequence[str] = (),
    form: str = "markdown",
    methods: Sequence[str] = (),
) -> list[Table]:
    """Return one table of the scores. With none chosen, formats but LaTeX get one for each."""
    lines = _lines(records, methods)
    usual = [
        name for name in _USUAL_SCORES if any(figures(row)[name] is not None for row in records)
    ]
    parts = [scores or usual] if scores or form == "latex" else [[score] for score in usual]
    return notes_on_last([_table(records, lines, part, form == "csv") for part in parts])


def _lines(records: Sequence[Record], methods: Sequence[str]) -> list[list[Record]]:
    """Return the rows of each line, in the order of `methods`. Variants need to be named."""
    usual, named = {*map(id, without_variants(records))}, []
    for name in methods or ["all"]:
        runs = {*map(id, named_runs([run for row in records for run in runs_of(row)], name))}
        own = [row for row in records if id(runs_of(row)[0]) in runs]
        own.sort(key=lambda row: (row.method, row.contender.setting_label))
        named += own if "@" in name else [row for row in own if id(row) in usual]
    lines: dict[tuple[str, str, int], dict[Column, Record]] = {}
    for row in {id(row): row for row in (*named, *(r for r in records if r.is_observer))}.values():
        # Rows that share a cell, as those of --by seed do, go on further lines.
        for number in range(len(records)):
            line = lines.setdefault((row.method, row.contender.setting_label, number), {})
            if line.setdefault(_column(row), row) is row:
                break
    return sorted(
        ([*line.values()] for line in lines.values()),
        key=lambda line: (line[0].is_observer, bool(trained_elsewhere(line[0]))),
    )


def _column(row: Record) -> Column:
    return row.protocol, group_of(row)


def _table(
    records: Sequence[Record], lines: Sequence[Sequence[Record]], scores: Sequence[str], ids: bool
) -> Table:
    """Return the table, with `ids` under the names that commands take, else those for display."""
    shown = [*chain(*lines)]
    members = {
        column: own
        for column in dict.fromkeys(map(_column, records))
        if (own := [row for row in shown if _column(row) == column])
    }
    marked = {
        (id(row), score): cell
        for own in members.values()
        for score in scores
        for row, cell in zip(own, score_cells(own, score), strict=True)
    }
    body = []
    for line in lines:
        cells = {(_column(row), score): marked[id(row), score] for row in line for score in scores}
        if any(cells.values()):
            method = line[0].method if ids else method_name(line[0])
            setting, seeds = setting_name(line[0], ids), seed_count(line[0]) * _has_one_count(line)
            setting += seeds if setting else seeds.strip(" ()")
            numbers = (cells.get((column, score), "") for column in members for score in scores)
            body.append([method, setting, *numbers])
    names = _protocol_names([*dict.fromkeys(protocol for protocol, _ in members)], ids)
    headings = [
        f"{names[protocol]}, {group}" if group else names[protocol] for protocol, group in members
    ]
    titles = [*map(score_name, scores)]
    header = [
        f"{heading} {title}" if scores[1:] else heading for heading in headings for title in titles
    ]
    protocol = _protocol_notes(
        {column: len(own[0].images) for column, own in members.items()}, names
    )
    notes = [
        *protocol,
        *reading_notes(shown, marked.values()),
        *_seed_notes(lines, names),
        *_cautions(shown, names),
    ]
    caption = len(protocol) if sum(map(len, protocol)) < _LONGEST_CAPTION else 1
    title = _listed(titles)
    return GroupedTable(
        title, ["Method", "Setting", *header], body, 2, notes, headings, titles, caption
    )


def setting_name(row: Record, ids: bool = False) -> str:
    """Return a row's setting as a paper names it, or with `ids` as commands do."""
    label, source = row.contender.setting_label, row.contender.params.trained_on
    if ids:
        return label
    if source:
        words = "no training data" if source == UNTRAINED else f"from {database_name(source)}"
        label = label.replace(f"from {source}", words, 1)
    return label.removeprefix("outside predictions").lstrip(", ")


def _protocol_names(protocols: Sequence[Protocol], ids: bool) -> dict[Protocol, str]:
    names = [protocol.database if ids else database_name(protocol) for protocol in protocols]
    return {
        protocol: f"{name} [{number}]" if names.count(name) > 1 else name
        for number, (protocol, name) in enumerate(zip(protocols, names, strict=True), 1)
    }


def _protocol_notes(sizes: dict[Column, int], names: dict[Protocol, str]) -> list[str]:
    """Return the protocol: first what all columns share, then a sentence for each database."""
    measures = {
        protocol: ("inside the FOV" if protocol.region == "fov" else "on the whole frame")
        + (", mean over images" if protocol.average == "images" else ", pixels pooled")
        for protocol in names
    }
    shared = set(measures.values()) if len(set(measures.values())) == 1 else set()
    notes = [", ".join(["Percent", "at native resolution", *shared]) + "."]
    for protocol, name in names.items():
        groups = {group: size for (own, group), size in sizes.items() if own == protocol}
        count, meaning = sum(groups.values()), split_meaning(protocol)
        parts = ", ".join(f"{size} {group}" for group, size in groups.items() if group)
        clauses = [
            f"{count} {'synthetic ' * protocol.synthetic}test image{'s' * (count > 1)}"
            + f" ({parts})" * bool(parts),
            f"{protocol.split} split" + f" ({meaning})" * bool(meaning),
            f"observer {protocol.reference}",
            "estimated FOV" * (protocol.fov != "database" and protocol.region == "fov"),
            "" if shared else measures[protocol],
        ]
        warning = f"; {protocol.note}" * bool(protocol.note)
        notes.append(f"{name}: {', '.join(filter(None, clauses))}{warning}.")
    return notes


def _has_one_count(line: Sequence[Record]) -> bool:
    return len({seed_count(row) for row in line}) == 1


def _seed_notes(lines: Sequence[Sequence[Record]], names: dict[Protocol, str]) -> list[str]:
    """Return the number of runs on each database, for the lines in which it differs."""
    notes = []
    for line in lines:
        counts = {f"{len(runs_of(row))} on {names[row.protocol]}": None for row in line}
        if not _has_one_count(line) and any(runs_of(row)[1:] for row in line):
            name = ", ".join(filter(None, [method_name(line[0]), setting_name(line[0])]))
            notes.append(f"Seeds of {name}: {_listed(counts)}.")
    return notes


def _cautions(rows: Sequence[Record], names: dict[Protocol, str]) -> list[str]:
    """Return each method's caveat, its other training data, and what it saw of scored images."""
    places: dict[tuple[str, str], dict[str, None]] = {}
    for row in rows:
        # One clause for all of a method's tuned rows, wherever their searches ended.
        note = re.sub(r", best \w+ on the edge of its range", "", row.contender.note)
        for clause in filter(_CAUTION.search, note.split("; ")):
            places.setdefault((method_name(row), clause), {})[names[row.protocol]] = None
        source = trained_elsewhere(row) if row.contender.params.model else ""
        for clause in filter(
            None, [row.contender.caveat, source and f"its given model was trained on {source}"]
        ):
            places.setdefault((method_name(row), clause), {})
    methods: dict[tuple[str, str], list[str]] = {}
    for (method, clause), own in places.items():
        methods.setdefault((f" on {_listed(own)}" if own else "", clause), []).append(method)
    return [f"{_listed(own)}{where}: {clause}." for (where, clause), own in methods.items()]


def _listed(names: Iterable[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} and {last}" if others else last
