"""A record as the study keeps it, small enough to commit."""

from dataclasses import replace
from pathlib import Path

from benchmark.scoring.ranking import thinned
from benchmark.storage.records import Record, write_record


def keep(record: Record, out: Path, with_curves: bool) -> None:
    """Write a record into the study, with thinned curves or none: they are most of its size."""
    curves = tuple(map(thinned, record.curves)) if with_curves else ()
    write_record(replace(record, curves=curves), out / "records")
