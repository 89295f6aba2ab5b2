"""Intervals and paired differences, as rows and tables."""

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
from benchmark.analysis.rows import figures
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.reporting.tables import (
    by_protocol,
    database_title,
    percent,
    protocol_sentence,
    protocol_table,
    render_rows,
    render_tables,
)
from benchmark.scoring.inference import LEVEL
from benchmark.scoring.registry import score_titles
from benchmark.storage.records import Record


def compare(records: Sequence[Record], scores: Sequence[str] = ()) -> list[Difference]:
    """Compare the first record with each other one, by default in every shared score."""
    for score in scores:
        require_known("score", score, score_titles())
    found = differences(records[0], records[1:], [*dict.fromkeys(scores or shown_scores(records))])
    if lacking := [
        name for name in scores if all(difference.score != name for difference in found)
    ]:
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
        "a": first.method,
        "a_params": first.label,
        "b": second.method,
        "b_params": second.label,
        "score": difference.score,
        "a_value": figures(first)[difference.score],
        "b_value": figures(second)[difference.score],
        "difference": difference.value,
        "low": low,
        "high": high,
        "p": difference.p,
        "holm_p": difference.holm_p,
        "subjects": len(set(first.subjects)),
    }


def render_differences(found: Sequence[Difference], form: str) -> str:
    if form not in RENDERERS:
        return render_rows(list(map(difference_row, found)), form)
    first = found[0].first
    cells = [
        [
            _name(difference.second),
            score_titles()[difference.score],
            _verdict(difference),
            *(
                _with_interval(record, difference.score)
                for record in (difference.first, difference.second)
            ),
            f"{difference.value:+.2f}{_brackets(difference.interval)}",
            *(f"{p:.2g}" for p in (difference.p, difference.holm_p)),
        ]
        for difference in found
    ]
    notes = [
        protocol_sentence(first.protocol),
        _interval_note(first),
        f"p: Wilcoxon's signed-rank test on those. Holm: corrected for the number of rows. "
        f"A difference is shown by a Holm p up to {LEVEL}; one that is not shown may still exist.",
    ]
    if len(found) * 2 / 2 ** len(set(first.subjects)) > LEVEL:  # the least p that the test can give
        notes.append("With so few images or subjects for these rows, no difference can be shown.")
    header = ["Against B", "Score", "A is", "A", "B", "A less B", "p", "Holm p"]
    title = f"A: {_name(first)}, on {database_title(first)}"
    return render_tables([Table(title, header, cells, 3, notes)], form)


def interval_tables(records: Sequence[Record]) -> list[Table]:
    tables = []
    for group in by_protocol(records):
        titles = shown_scores(group)
        cells = ([_with_interval(record, score) for score in titles] for record in group)
        tables.append(protocol_table(group, titles.values(), cells, [_interval_note(group[0])]))
    return tables


def _verdict(difference: Difference) -> str:
    if difference.holm_p > LEVEL:
        return "not shown to differ"
    higher = mostly_higher(difference.first, difference.second, difference.score)
    side = "higher" if higher else "lower"
    return side if higher == (difference.value > 0) else f"mostly {side}, but not on average"


def _name(record: Record) -> str:
    return f"{record.method} ({record.label})" if record.label else record.method


def _with_interval(record: Record, score: str) -> str:
    return percent(figures(record).get(score)) + _brackets(score_interval(record, score))


def _brackets(bounds: Interval) -> str:
    return f" [{bounds[0]:.2f}, {bounds[1]:.2f}]" if bounds else ""


def _interval_note(record: Record) -> str:
    count = len(set(record.subjects))
    units = "images" if count == len(record.images) else "subjects"
    return f"In brackets: 95 % bootstrap intervals over {count} {units}."
