"""A record as one row of a table."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from benchmark.scoring.counts import Counts, Scores, mean_of_known, mean_scores, scores
from benchmark.scoring.ranking import curve_auc, pooled_curve
from benchmark.storage.records import SECOND_OBSERVER, Contender, Protocol, Record
from databases.catalog import BUILTIN
from methods.parameters import typed
from methods.registry import PUBLISHED


def row(record: Record) -> dict[str, Any]:
    """What `--format json`, CSV and the Python API give: unrounded scores and their protocol."""
    protocol, contender = record.protocol, record.contender
    times = [image.seconds for image in record.images if image.seconds is not None]
    return {
        "database": protocol.database,
        "method": contender.method,
        "images": len(record.images),
        **figures(record),
        "params": setting_label(contender),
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
    """Its scores by name, and then any extra ones, which are always means over images."""
    extras = {
        name: mean_of_known(image.extras[name] for image in record.images)
        for name in record.images[0].extras
    }
    return vars(summary(record)) | extras


def summary(record: Record) -> Scores:
    if record.protocol.average == "pooled":
        counts = Counts(*map(sum, zip(*(image.counts for image in record.images), strict=True)))
        return scores(counts, curve_auc(pooled_curve(record.curves)) if record.curves else None)
    per_image = [one.counts for one in record.images]
    return mean_scores([per_image], (one.auc for one in record.images))[0]


def split_meaning(protocol: Protocol) -> str:
    """Return what the name `standard` means for the database; empty for any other split."""
    if protocol.split != "standard":
        return ""
    if not protocol.location and protocol.database in BUILTIN:
        return BUILTIN[protocol.database].standard_split
    return "the training and test images that the database states"


def setting_label(contender: Contender) -> str:
    changes = (f"{name}={typed(value)}" for name, value in (contender.changes or {}).items())
    label = contender.params.label
    # A plug-in may borrow a built-in method's name, but its version is text.
    has_paper = contender.method in PUBLISHED and isinstance(contender.version, int)
    if contender.params.kind == "published" and not has_paper:
        label = label.replace("published", "default", 1)
    return " ".join([label, *changes])


def full_label(contender: Contender) -> str:
    return setting_label(contender) + (f" (seed {contender.seed})" if contender.seed else "")


def in_table_order(records: Sequence[Record]) -> list[Record]:
    """An order that does not depend on when the records were made."""

    def position(record: Record) -> tuple[object, ...]:
        protocol, contender = record.protocol, record.contender
        return (
            (protocol.database, protocol.location, protocol.split, protocol.region),
            (protocol.average, contender.method == SECOND_OBSERVER, contender.method),
            (setting_label(contender), contender.seed or 0),
        )

    return sorted(records, key=position)
