"""Intervals and paired differences, as rows and tables."""

from collections.abc import Sequence
from typing import Any

from benchmark.analysis.comparing import (
    Difference,
    Interval,
    differences,
    has_too_few_subjects,
    mostly_higher,
    runs_overlap,
    score_interval,
    shown_scores,
)
from benchmark.analysis.rows import deviation, figures, group_of, runs_of, trained_elsewhere
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.reporting.markup import RENDERERS, Table
from benchmark.reporting.tables import (
    SEEDS_NOTE,
    by_protocol,
    chosen_scores,
    database_title,
    protocol_notes,
    protocol_table,
    render_rows,
    render_tables,
    score_text,
)
from benchmark.scoring.inference import LEVEL
from benchmark.scoring.registry import score_titles
from benchmark.storage.records import Record

_COVERED = "the choice of test images, not the randomness of training"


def compare(records: Sequence[Record], scores: Sequence[str] = ()) -> list[Difference]:
    """Compare the first record with each other one, by default in every shared score."""
    scores = [score.lower() for score in scores]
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
        "a_runs": len(runs_of(first)),
        "b_runs": len(runs_of(second)),
        "a_sd": deviation(first, difference.score),
        "b_sd": deviation(second, difference.score),
        "runs_overlap": runs_overlap(first, second, difference.score),
        "interval_covers": _COVERED,
        "note": " ".join(filter(None, [*_training_notes([first, second]), first.protocol.note])),
    }


def render_differences(found: Sequence[Difference], form: str) -> str:
    if form not in RENDERERS:
        return render_rows(list(map(difference_row, found)), form)
    first = found[0].first
    rows = [first, *(difference.second for difference in found)]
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
        *protocol_notes(first.protocol),
        *_interval_notes(rows),
        "p: Wilcoxon's signed-rank test, which covers the same. Holm: corrected for the number of "
        f"rows. A difference is shown by a Holm p up to {LEVEL}; one that is not shown may "
        "still exist.",
        *_training_notes(rows),
    ]
    if has_too_few_subjects(first, len(found)):
        notes.append("With so few images or subjects for these rows, no difference can be shown.")
    header = ["Against B", "Score", "A is", "A", "B", "A less B", "p", "Holm p"]
    title = f"A: {_name(first)}, on {database_title(first)}"
    return render_tables([Table(title, header, cells, 3, notes)], form)


def interval_tables(records: Sequence[Record], scores: Sequence[str] = ()) -> list[Table]:
    tables = []
    for group in by_protocol(records):
        titles = chosen_scores(group, scores)
        cells = ([_with_interval(record, score) for score in titles] for record in group)
        tables.append(protocol_table(group, titles.values(), cells, _interval_notes(group)))
    return tables


def _verdict(difference: Difference) -> str:
    if difference.holm_p > LEVEL:
        return "not shown to differ"
    higher = mostly_higher(difference.first, difference.second, difference.score)
    side = "higher" if higher else "lower"
    if higher != (difference.value > 0):
        return f"mostly {side}, but not on average"
    overlap = runs_overlap(difference.first, difference.second, difference.score)
    return side + ", but not with every seed" * overlap


def _name(record: Record) -> str:
    return f"{record.method} ({record.label})" if record.label else record.method


def _with_interval(record: Record, score: str) -> str:
    return score_text(record, score) + _brackets(score_interval(record, score))


def _brackets(bounds: Interval) -> str:
    return f" [{bounds[0]:.2f}, {bounds[1]:.2f}]" if bounds else ""


def _interval_notes(records: Sequence[Record]) -> list[str]:
    """Return what the intervals cover, and how seeds enter them."""
    subjects = len({subject for record in records for subject in record.subjects})
    images = len({image.id for record in records for image in record.images})
    units = "images" if subjects == images else "subjects"
    over = f"each group's {units}" if group_of(records[0]) else f"{subjects} {units}"
    notes = [f"In brackets: 95 % bootstrap intervals over {over}. They cover {_COVERED}."]
    if any(len(runs_of(record)) > 1 for record in records):
        notes.append(f"{SEEDS_NOTE} Each image's score is first averaged over the runs.")
    return notes


def _training_notes(records: Sequence[Record]) -> list[str]:
    """Return a caution if the methods did not learn from the same database."""
    sources = {
        _name(record): trained_elsewhere(record) for record in records if not record.is_observer
    }
    if len(set(sources.values())) < 2:
        return []
    named = "; ".join(f"{name}: {source}" for name, source in sources.items() if source)
    return [f"Trained on other data ({named}), so this is no ranking of the methods."]
