"""Records as the rows of a table. The runs of one method and setting, a seed each, are one row."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, stdev
from typing import Any

from benchmark.scoring.counts import (
    SCORE_TITLES,
    Counts,
    Scores,
    mean_of_known,
    mean_scores,
    scores,
)
from benchmark.scoring.ranking import curve_auc, pooled_curve
from benchmark.storage.records import Protocol, Record
from databases.catalog import BUILTIN


@dataclass(frozen=True)
class Row(Record):
    """One or more runs. Its `images` and `curves` are the first run's.

    This package's functions take a row wherever they take a record, and average over its runs.
    """

    runs: tuple[Record, ...]
    group: str = ""  # if it holds the images of one group only

    @property
    def label(self) -> str:
        if len(self.runs) == 1:
            return self.contender.label
        return f"{self.contender.setting_label} ({len(self.runs)} seeds)"


def runs_of(record: Record) -> tuple[Record, ...]:
    return record.runs if isinstance(record, Row) else (record,)


def group_of(record: Record) -> str:
    return record.group if isinstance(record, Row) else ""


def as_row(runs: Sequence[Record], group: str = "") -> Row:
    first, contender = runs[0], runs[0].contender
    if len(runs) > 1:
        clauses = dict.fromkeys(part for run in runs for part in run.contender.note.split("; "))
        seeds = "seeds " + ", ".join(str(run.contender.seed or 0) for run in runs)
        notes = [*clauses, seeds, *_repeats(runs)]
        contender = replace(contender, seed=None, note="; ".join(filter(None, notes)))
    about = first.images, first.curves, first.provenance
    return Row(first.protocol, contender, *about, tuple(runs), group)


def _repeats(runs: Sequence[Record]) -> Iterator[str]:
    """Yield a note for runs that agree on every image, as when one model is scored twice."""
    seeds: dict[object, list[str]] = {}
    for run in runs:
        results = tuple((image.counts, image.auc) for image in run.images)
        seeds.setdefault(results, []).append(str(run.contender.seed or 0))
    for same in seeds.values():
        if len(same) > 1:
            yield f"seeds {' and '.join(same)} gave identical results, so may be one model"


def merge_seeds(records: Iterable[Record]) -> list[Row]:
    """Join the runs that differ in their seed alone. Rows stay as they are."""
    found: dict[object, list[Record]] = {}
    for number, record in enumerate(records):
        contender = record.contender
        key = record.protocol, record.method, contender.version, contender.setting_label
        found.setdefault(number if isinstance(record, Row) else key, []).append(record)
    return [runs[0] if isinstance(runs[0], Row) else as_row(runs) for runs in found.values()]


def cut_to(record: Record, ids: Iterable[str]) -> Record:
    """Return a run with the results of these images only, in this order."""
    positions = {image.id: position for position, image in enumerate(record.images)}
    kept = [positions[image_id] for image_id in ids]
    curves = tuple(record.curves[position] for position in kept) if record.curves else ()
    return replace(record, images=tuple(record.images[n] for n in kept), curves=curves)


def split_by_group(whole: Row) -> list[Row]:
    """Return a row for each group of images, or the row itself if they have no groups."""
    # Records of 0.2.0 store no groups, so a newer run may know more than the first.
    known = {image.id: image.group for run in whole.runs for image in run.images if image.group}
    groups: dict[str, list[str]] = {}
    for image in whole.images if known else ():
        groups.setdefault(known.get(image.id, "(none)"), []).append(image.id)
    parts = [as_row([cut_to(run, ids) for run in whole.runs], name) for name, ids in groups.items()]
    return parts or [whole]


def row(record: Record) -> dict[str, Any]:
    """Return unrounded scores and their protocol, as JSON, CSV and the Python API give them."""
    runs, values = runs_of(record), figures(record)
    times = [image.seconds for run in runs for image in run.images if image.seconds is not None]
    spreads = {f"{score}_sd": deviation(record, score) for score in values if len(runs) > 1}
    return {
        "database": record.protocol.database,
        "method": record.method,
        **({"group": group} if (group := group_of(record)) else {}),
        "images": len(record.images),
        **values,
        **spreads,
        "runs": len(runs),
        **_conditions(record),
        "split_meaning": split_meaning(record.protocol),
        "fov": record.protocol.fov,
        "synthetic": record.protocol.synthetic,
        "data": record.protocol.data,
        "seconds": round(fmean(times), 5) if times else None,
        "note": "; ".join(filter(None, [record.contender.note, record.protocol.note])),
    }


def image_rows(record: Record) -> Iterator[dict[str, Any]]:
    """Yield the unrounded scores and the counts of each image in each run."""
    for run in runs_of(record):
        conditions = _conditions(run)
        for image in run.images:
            yield {
                "database": run.protocol.database,
                "method": run.method,
                "id": image.id,
                "subject": image.subject,
                "group": image.group,
                **vars(image.scores),
                **image.extras,
                **image.counts._asdict(),
                **conditions,
            }


def _conditions(record: Record) -> dict[str, Any]:
    protocol = record.protocol
    return {
        "params": record.contender.setting_label,
        "seed": record.contender.seed,
        "trained_elsewhere": trained_elsewhere(record),
        "split": protocol.split,
        "reference": protocol.reference,
        "region": protocol.region,
        "average": protocol.average,
    }


def figures(record: Record) -> dict[str, float | None]:
    """Return the scores by name, as means over the runs. One that some run lacks is None."""
    runs = [_run_figures(run) for run in runs_of(record)]
    known = {name: [run[name] for run in runs if run.get(name) is not None] for name in runs[0]}
    return {
        name: mean_of_known(own) if len(own) == len(runs) else None for name, own in known.items()
    }


def run_values(record: Record, score: str) -> list[float]:
    """Return the score of each run; nothing if some run lacks it."""
    values = [_run_figures(run).get(score) for run in runs_of(record)]
    return [value for value in values if value is not None and None not in values]


def deviation(record: Record, score: str) -> float | None:
    """Return the sample standard deviation of a score over the runs; None for a single run."""
    values = run_values(record, score) if len(runs_of(record)) > 1 else []
    return stdev(values) if values else None


def summary(record: Record) -> Scores:
    values: dict[str, Any] = figures(record)
    return Scores(**{name: values[name] for name in SCORE_TITLES})


def _run_figures(run: Record) -> dict[str, float | None]:
    """Return one run's usual scores, then any extra ones, which are always means over images."""
    counts = [image.counts for image in run.images]
    if run.protocol.average == "pooled":
        auc = curve_auc(pooled_curve(run.curves)) if run.curves else None
        usual = scores(Counts(*map(sum, zip(*counts, strict=True))), auc)
    else:
        (usual,) = mean_scores([counts], (image.auc for image in run.images))
    return vars(usual) | {
        name: mean_of_known(image.extras[name] for image in run.images)
        for name in run.images[0].extras
    }


def trained_elsewhere(record: Record) -> str:
    """Return what a row was trained or tuned on, if that is not the scored database."""
    params, database = record.contender.params, record.protocol.database
    if not params.model:
        return params.trained_on
    # Of a given model, a record keeps only the words with which the model describes its images.
    stated = re.search("(?:^|; )trained on ([^;]+(; then [^;]+)*)", record.contender.note)
    source = stated[1] if stated else "unknown"
    is_own = re.search(rf"(^|of |then ){re.escape(database)}($|,)", source)
    return "" if is_own else source


def split_meaning(protocol: Protocol) -> str:
    """Return what the name `standard` means for the database; empty for any other split."""
    if protocol.split != "standard":
        return ""
    if not protocol.location and protocol.database in BUILTIN:
        return BUILTIN[protocol.database].standard_split
    return "the training and test images that the database states"


def in_table_order[Kind: Record](records: Iterable[Kind]) -> list[Kind]:
    """Sort records by protocol, group, method and setting, whenever they were made."""

    def position(record: Record) -> tuple[object, ...]:
        protocol, contender = record.protocol, record.contender
        table = *protocol.place, protocol.split, protocol.region, protocol.average
        part = group_of(record), record.is_observer
        return table, part, record.method, contender.setting_label, contender.seed or 0

    return sorted(records, key=position)
