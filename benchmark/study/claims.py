"""The study's page that tests the landmark paper's claims."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import astuple
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmark.analysis.comparing import Difference, differences, runs_overlap
from benchmark.analysis.rows import as_row, deviation, figures
from benchmark.reporting.markup import Table, as_markdown
from benchmark.reporting.tables import by_protocol, database_title, percent, protocol_sentence
from benchmark.scoring.counts import SCORE_TITLES
from benchmark.settings.setting import changes_for
from benchmark.storage.files import write_file
from benchmark.storage.records import Record, read_records
from benchmark.study.landmarks import PICTURE, WARP, stored_figures
from methods.networks.settings import TransUnet, TransUnetLandmark, Unet

SCORES = ("f1", "mcc", "auc")
type Runs = Sequence[Record]  # of one setting, one for each seed


class Side(NamedTuple):
    method: type[Unet]
    changes: Mapping[str, Any] = {}


_, _WEAKER, _SMALLER = TransUnetLandmark.studied
CLAIMS = {
    "Does the transformer help?": (Side(TransUnet), Side(Unet)),
    "Do the landmarks help?": (Side(TransUnetLandmark), Side(TransUnet)),
    "Do they, with weaker side losses?": (Side(TransUnetLandmark, _WEAKER), Side(TransUnet)),
    "Does size 512 beat 256?": (Side(TransUnetLandmark), Side(TransUnetLandmark, _SMALLER)),
}

_INTRODUCTION = """# The landmark paper's claims

Made by `benchmark study --networks`. [networks.md](networks.md) has each row's scores.

Each question compares two networks that were trained for the same number of steps. "A less B" is
the mean paired difference on the test images, in points, with a 95 % bootstrap interval over
images (over children for CHASE_DB1). Each image's score is first averaged over the seeds.

The interval covers the choice of test images, not the luck of a training, and one seed cannot show
the spread between trainings. So the last column gives the standard deviation of A's and of B's
score over their seeds. The answer is "yes" or "no, worse" only if the interval leaves out 0 and
every seed of one network beats every seed of the other.
"""
_CAPTION = f"""![Landmarks on a photograph and on its warped copy]({PICTURE})

The paper's setting, seed 0, on the first test image of CHASE_DB1 (Fraz et al. 2012, CC BY 4.0) and
on a warped copy. A landmark keeps its colour.
"""


def write_claims(out: Path) -> None:
    """Write claims.md from the records in `out`, if they hold any of the paper's networks."""
    names = {side.method.name for sides in CLAIMS.values() for side in sides}
    records = [
        record for record in read_records(out / "records") if record.contender.method in names
    ]
    if not records:
        return
    tables = [*map(_claims_table, by_protocol(records)), _landmark_table(records, out)]
    hardware = "; ".join(sorted({record.provenance["hardware"] for record in records}))
    parts = [
        _INTRODUCTION,
        *(as_markdown(table) for table in tables if table.rows),
        *[_CAPTION] * (out / PICTURE).exists(),
        f"Hardware: {hardware}.\n",
    ]
    write_file(out / "claims.md", "\n".join(parts).encode())


def _claims_table(records: Sequence[Record]) -> Table:
    rows = [
        [question, *cells]
        for question, sides in CLAIMS.items()
        for steps in sorted({_steps(record) for record in records}, reverse=True)
        for cells in _comparison(*(_runs(records, side, steps) for side in sides))
    ]
    header = ["Question", "Answer", "Score", "Steps", "Seeds", "A", "B", "A less B", "SD of seeds"]
    notes = [
        protocol_sentence(records[0].protocol),
        "A and B, in the order of the questions: transunet and unet; transunet-landmark and "
        "transunet; the same with weaker side losses, averaged weights and flips, and transunet; "
        "transunet-landmark at 512 and at 256. A question without a row was not measured here.",
    ]
    return Table(database_title(records[0]), header, rows, 3, notes)


def _steps(record: Record) -> int:
    return int(record.images[0].parameters["steps"])


def _runs(records: Sequence[Record], side: Side, steps: int) -> Runs:
    wanted = changes_for(side.method, {**side.changes, "steps": steps})
    return [
        record
        for record in records
        if record.contender.method == side.method.name
        and changes_for(side.method, {"steps": _steps(record), **(record.contender.changes or {})})
        == wanted
    ]


def _comparison(first: Runs, second: Runs) -> Iterator[list[str]]:
    if not (first and second):
        return
    ours, theirs = rows = as_row(first), as_row(second)
    for difference in differences(ours, [theirs], SCORES):
        score, bounds = difference.score, difference.interval
        yield [
            _answer(difference),
            SCORE_TITLES[score],
            str(_steps(ours)),
            f"{len(first)}, {len(second)}",
            *(percent(figures(row)[score]) for row in rows),
            f"{difference.value:+.2f}" + (" [{:+.2f}, {:+.2f}]".format(*bounds) if bounds else ""),
            ", ".join(percent(deviation(row, score)) or "unknown" for row in rows),
        ]


def _answer(difference: Difference) -> str:
    low, high = difference.interval or (0, 0)
    if low <= 0 <= high or runs_overlap(difference.first, difference.second, difference.score):
        return "not shown"
    return "yes" if low > 0 else "no, worse"


def _landmark_table(records: Sequence[Record], out: Path) -> Table:
    stored, rows = stored_figures(out), dict[tuple[str, str], list[tuple[float, ...]]]()
    for record in (record for group in by_protocol(records) for record in group):
        if record.identity in stored:
            row = record.protocol.database, record.contender.setting_label
            rows.setdefault(row, []).append(astuple(stored[record.identity]))
    return Table(
        "The landmarks",
        ["Database", "Setting", "Seeds", "Spread", "Median error", "Mean error", "If unmoved"],
        [
            [*row, str(len(seeds)), *(f"{mean:.1f}" for mean in np.mean(seeds, axis=0))]
            for row, seeds in rows.items()
        ],
        2,
        [
            "Percent of the side of the network's input; means over test images and seeds.",
            "Spread: the root mean square distance of an image's landmarks from their centre.",
            "Error: the distance between a landmark and that of a warped copy, taken back. "
            f"The warp's matrix lies within {WARP} of the identity.",
            "If unmoved: the median error of landmarks that ignore the warp. A median error below "
            "it means that most follow; a mean far above the median, that some jump elsewhere.",
        ],
    )
