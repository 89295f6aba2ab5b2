"""A record as one row of a table."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmark.scoring.counts import Counts, Scores, mean_of_known, mean_scores, scores
from benchmark.scoring.ranking import curve_auc, pooled_curve
from benchmark.storage.records import Protocol, Record
from databases.catalog import BUILTIN


def row(record: Record) -> dict[str, Any]:
    """Return unrounded scores and their protocol, as JSON, CSV and the Python API give them."""
    protocol, contender = record.protocol, record.contender
    times = [image.seconds for image in record.images if image.seconds is not None]
    return {
        "database": protocol.database,
        "method": contender.method,
        "images": len(record.images),
        **figures(record),
        "params": contender.setting_label,
        "seed": contender.seed,
        "split": protocol.split,
        "split_meaning": split_meaning(protocol),
        "reference": protocol.reference,
        "region": protocol.region,
        "average": protocol.average,
        "fov": protocol.fov,
        "synthetic": protocol.synthetic,
        "data": protocol.data,
        "seconds": round(fmean(times), 5) if times else None,
        "note": "; ".join(filter(None, [contender.note, protocol.note])),
    }


def figures(record: Record) -> dict[str, float | None]:
    """Return the scores by name, then any extra ones, which are always means over images."""
    extras = {
        name: mean_of_known(image.extras[name] for image in record.images)
        for name in record.images[0].extras
    }
    return vars(summary(record)) | extras


def summary(record: Record) -> Scores:
    if record.protocol.average == "pooled":
        counts = Counts(*map(sum, zip(*(image.counts for image in record.images), strict=True)))
        return scores(counts, curve_auc(pooled_curve(record.curves)) if record.curves else None)
    per_image = [image.counts for image in record.images]
    return mean_scores([per_image], (image.auc for image in record.images))[0]


def split_meaning(protocol: Protocol) -> str:
    """Return what the name `standard` means for the database; empty for any other split."""
    if protocol.split != "standard":
        return ""
    if not protocol.location and protocol.database in BUILTIN:
        return BUILTIN[protocol.database].standard_split
    return "the training and test images that the database states"


def in_table_order(records: Sequence[Record]) -> list[Record]:
    """Sort records by protocol, method and setting, whenever they were made."""

    def position(record: Record) -> tuple[object, ...]:
        protocol, contender = record.protocol, record.contender
        table = *protocol.place, protocol.split, protocol.region, protocol.average
        return (
            table,
            record.is_observer,
            record.method,
            contender.setting_label,
            contender.seed or 0,
        )

    return sorted(records, key=position)
