"""Intervals and paired differences, as rows and tables."""

import json
from collections.abc import Sequence
from typing import Any

from benchmark.analysis.comparing import (
    Difference,
    Interval,
    differences,
    mostly_higher,
    score_interval,
    shown_scores,
)
from benchmark.analysis.rows import figures, full_label
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.reporting.tables import (
    by_protocol,
    database_title,
    percent,
    protocol_sentence,
    render_tables,
)
from benchmark.scoring.inference import LEVEL
from benchmark.scoring.registry import score_titles
from benchmark.storage.records import Record
from benchmark.storage.spreadsheet import csv_text


def compare(records: Sequence[Record], scores: Sequence[str] = ()) -> list[Difference]:
    """The first record against each other one; by default in every score that they share."""
    for score in scores:
        require_known("score", score, score_titles())
    found = differences(records[0], records[1:], [*dict.fromkeys(scores or shown_scores(records))])
    if lacking := [name for name in scores if all(one.score != name for one in found)]:
        raise BenchmarkError(
            f"Not both records have {lacking[0]}. Masks have no AUC; extra scores need --extras, "
            "and clDice a run of a later release than 0.2.0."
        )
    return found


def difference_row(difference: Difference) -> dict[str, Any]:
    first, second = difference.first, difference.second
    low, high = difference.interval or (None, None)
    return {
        "database": first.protocol.database,
        "a": first.contender.method,
        "a_params": full_label(first.contender),
        "b": second.contender.method,
        "b_params": full_label(second.contender),
        "score": difference.score,
        "a_value": figures(first)[difference.score],
        "b_value": figures(second)[difference.score],
        "difference": difference.value,
        "low": low,
        "high": high,
        "p": difference.p,
        "holm_p": difference.holm_p,
        "subjects": _subject_count(first),
    }


def render_differences(found: Sequence[Difference], form: str) -> str:
    if form not in RENDERERS:
        rows = list(map(difference_row, found))
        return csv_text(rows) if form == "csv" else json.dumps(rows, indent=1) + "\n"
    first = found[0].first
    cells = [
        [
            _name(one.second),
            score_titles()[one.score],
            _verdict(one),
            *(_with_interval(record, one.score) for record in (one.first, one.second)),
            f"{one.value:+.2f}{_brackets(one.interval)}",
            *(f"{p:.2g}" for p in (one.p, one.holm_p)),
        ]
        for one in found
    ]
    notes = [
        protocol_sentence(first.protocol),
        _interval_note(first),
        f"p: Wilcoxon's signed-rank test on those. Holm: corrected for the number of rows. "
        f"A difference is shown by a Holm p up to {LEVEL}; one that is not shown may still exist.",
    ]
    if len(found) * 2 / 2 ** _subject_count(first) > LEVEL:  # the least p that the test can give
        notes.append("With so few images or subjects for these rows, no difference can be shown.")
    header = ["Against B", "Score", "A is", "A", "B", "A less B", "p", "Holm p"]
    title = f"A: {_name(first)}, on {database_title(first)}"
    return render_tables([Table(title, header, cells, 3, notes)], form)


def interval_tables(records: Sequence[Record]) -> list[Table]:
    tables = []
    for group in by_protocol(records):
        titles = shown_scores(group)
        rows = [
            [one.contender.method, full_label(one.contender)]
            + [_with_interval(one, score) for score in titles]
            for one in group
        ]
        notes = [protocol_sentence(group[0].protocol), _interval_note(group[0])]
        header = ["Method", "Setting", *titles.values()]
        tables.append(Table(database_title(group[0]), header, rows, 2, notes))
    return tables


def _verdict(difference: Difference) -> str:
    if difference.holm_p > LEVEL:
        return "not shown to differ"
    higher = mostly_higher(difference.first, difference.second, difference.score)
    side = "higher" if higher else "lower"
    return side if higher == (difference.value > 0) else f"mostly {side}, but not on average"


def _name(record: Record) -> str:
    label = full_label(record.contender)
    return record.contender.method + (f" ({label})" if label else "")


def _with_interval(record: Record, score: str) -> str:
    return percent(figures(record).get(score)) + _brackets(score_interval(record, score))


def _brackets(bounds: Interval) -> str:
    return f" [{bounds[0]:.2f}, {bounds[1]:.2f}]" if bounds else ""


def _subject_count(record: Record) -> int:
    return len({one.subject for one in record.images})


def _interval_note(record: Record) -> str:
    count = _subject_count(record)
    units = "images" if count == len(record.images) else "subjects"
    return f"In brackets: 95 % bootstrap intervals over {count} {units}."
