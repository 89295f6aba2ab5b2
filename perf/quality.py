"""The quality score against its targets, in Markdown: python -m perf.quality [--model FILE]

It was fitted on CHASE_DB1 and HRF, and chosen on ARIA's training images. The correlations use
none of these.
"""

import argparse
import time
from itertools import cycle
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import pandas as pd
from scipy.stats import spearmanr

from benchmark.batch.segmenting import SegmentTask
from benchmark.batch.task import doubts_about
from benchmark.execution.parallel import one_thread_per_call
from benchmark.running.segmenter import make_segmenter
from benchmark.scoring.counts import count, scores
from benchmark.settings.setting import fov_width
from databases.catalog import default_data_dir, open_database
from databases.fov import estimate_fov
from databases.sample import Sample
from methods.arrays import Image, Mask
from perf.spoiling import FAULTS, as_disc, other_pictures, spoilt

UNSEEN, SEEN = ("drive", "stare", "aria"), ("chase", "hrf")
BLURS = (0.25, 0.5, 0.75, 1, 2)  # sigma, percent of the FOV width


def judged(task: SegmentTask, image: Image, reference: Mask | None = None) -> dict[str, Any]:
    """Return what `segment` makes of a photograph, and the F1 of its mask."""
    fov = estimate_fov(image)
    result = task.segmenter(image, fov)
    reason = "; ".join(filter(None, [*doubts_about(image, fov), *task.doubts(result)]))
    f1 = np.nan if reference is None else scores(count(result.mask, reference, fov), None).f1 / 100
    return {"quality": result.quality, "f1": f1, "reason": reason, "flagged": bool(reason)}


def photographs(task: SegmentTask, data: Path, every: int) -> pd.DataFrame:
    """Judge each image, and two spoilt copies of each unseen test image."""
    rows, faults, rng = [], cycle(FAULTS), np.random.default_rng(0)
    for name in (*UNSEEN, *SEEN):
        database = open_database(name, data)
        chosen_on = {entry.id for entry in database.training_entries if name == "aria"}
        for sample in (entry.load() for entry in list(database.entries.values())[::every]):
            unseen = name in UNSEEN and sample.id not in chosen_on
            for fault in ("", next(faults), next(faults)) if unseen else ("",):
                image = spoilt(sample.image, sample.fov, fault, rng) if fault else sample.image
                row = {"database": name, "id": sample.id, "fault": fault, "unseen": unseen}
                rows.append(row | judged(task, image, sample.reference))
    return pd.DataFrame(rows)


def print_correlations(rows: pd.DataFrame) -> None:
    print("| Photographs | Count | Rank correlation (target 0.7) | Mean error | Bias |")
    print("|---|--:|--:|--:|--:|")
    parts = {"All": rows, "Clean": rows[rows.fault == ""], "Spoilt": rows[rows.fault != ""]}
    for name, part in (parts | {name: rows[rows.database == name] for name in UNSEEN}).items():
        rank, error = spearmanr(part.quality, part.f1).statistic, part.quality - part.f1
        errors = f"{error.abs().mean():.3f} | {error.mean():+.3f}"
        print(f"| {name} | {len(part)} | {rank:.2f} | {errors} |")


def print_flags(task: SegmentTask, rows: pd.DataFrame, sharp: list[Sample]) -> None:
    clean = rows[rows.fault == ""]
    kinds = {"The five databases (target: at most 5 %)": clean}
    kinds["Spoilt, with an F1 under 40"] = rows[(rows.fault != "") & (rows.f1 < 0.4)]
    for blur in BLURS:
        kinds[f"STARE, blurred by {blur} % of the FOV width"] = pd.DataFrame(
            judged(task, _blurred(sample, blur), sample.reference) for sample in sharp
        )
    others = dict(other_pictures())
    for name, tinted in (("Other things, as a disc on black", False), ("The same in orange", True)):
        kinds[name] = pd.DataFrame(
            {"id": key, **judged(task, as_disc(image, tinted))} for key, image in others.items()
        )
    print("\n| Pictures | Flagged | Mean quality | Mean F1 |\n|---|--:|--:|--:|")
    for name, part in kinds.items():
        f1 = f"{100 * part.f1.mean():.0f}" if part.f1.notna().any() else ""
        print(
            f"| {name} | {part.flagged.sum()} of {len(part)} | {part.quality.mean():.2f} | {f1} |"
        )
    print("\nFlagged in the databases:")
    for row in clean[clean.flagged].itertuples():
        print(f"- {row.database} {row.id}, F1 {row.f1:.0%}: {row.reason}")
    passed = (
        name for part in kinds.values() if part.f1.isna().all() for name in part.id[~part.flagged]
    )
    print(f"\nOther things that pass: {', '.join(passed) or 'none'}")


def _blurred(sample: Sample, percent: float) -> Image:
    blurred = cv2.GaussianBlur(sample.image, (0, 0), percent / 100 * fov_width(sample.fov))
    return np.where(sample.fov[..., None], blurred, sample.image)


def share_of_time(task: SegmentTask, samples: list[Sample]) -> float:
    """Return the quality's percentage of the processor time from an array to its graded mask."""
    grader = task.segmenter.grader
    assert grader
    whole = grading = 0.0
    for sample in samples:
        started = time.process_time()
        result = task.segmenter(sample.image, sample.fov)
        segmented = time.process_time()
        grader.graded(sample.image, result)
        whole, grading = whole + segmented - started, grading + time.process_time() - segmented
    return 100 * grading / whole


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=default_data_dir())
    parser.add_argument("--model", help="a fine-tuned model, in place of the shipped one")
    parser.add_argument("--every", type=int, default=1, help="use every n-th photograph only")
    options = parser.parse_args()
    task = SegmentTask(make_segmenter(None, {}, model=options.model))
    first = {
        name: [entry.load() for entry in list(entries.values())[:10]]
        for name in ("stare", "drive", "hrf")
        for entries in [open_database(name, options.data).entries]
    }
    with one_thread_per_call():
        rows = photographs(task, options.data, options.every)
        print_correlations(rows[rows.unseen])
        print_flags(task, rows, first["stare"])
        shares = (f"{name} {share_of_time(task, first[name]):.1f} %" for name in first)
        print(f"\nShare of the time (target: at most 10 %): {', '.join(shares)}")


if __name__ == "__main__":
    main()
