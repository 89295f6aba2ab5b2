"""The study's per-image scores as one small file, which ships with the package."""

import lzma
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec

from benchmark.scoring.counts import Counts
from benchmark.storage.files import write_file
from benchmark.storage.models import SHIPPED
from benchmark.storage.reading import reading
from benchmark.storage.records import Contender, ImageResult, Protocol, Record

SHIPPED_STUDY = SHIPPED / "study.json.xz"


@dataclass(frozen=True)
class _Run:
    """A record without curves and times. Each list has an item for each image."""

    contender: Contender
    provenance: Mapping[str, Any]
    settings: Sequence[tuple[Mapping[str, Any], str | None]]  # parameters, and the model's digest
    setting: Sequence[int]
    counts: Sequence[Counts]
    auc: Sequence[float | None]
    extras: Mapping[str, Sequence[float | None]]


@dataclass(frozen=True)
class _Table:
    protocol: Protocol
    images: Sequence[tuple[str, str, str, str]]  # id, subject, group, digest of the pixels
    runs: list[_Run]


def study_json(records: Iterable[Record]) -> bytes:
    """Return the file's content before compression, which may differ between machines."""
    tables: dict[object, _Table] = {}
    for record in records:
        images = [(image.id, image.subject, image.group, image.pixels) for image in record.images]
        table = tables.setdefault((record.protocol, *images), _Table(record.protocol, images, []))
        table.runs.append(_packed(record))
    return msgspec.json.encode([*tables.values()])


def _packed(record: Record) -> _Run:
    images = record.images
    used = [(image.parameters, image.model) for image in images]
    settings = [setting for number, setting in enumerate(used) if used.index(setting) == number]
    return _Run(
        record.contender,
        record.provenance,
        settings,
        [*map(settings.index, used)],
        [image.counts for image in images],
        [image.auc for image in images],
        {name: [image.extras[name] for image in images] for name in images[0].extras},
    )


def write_study(records: Iterable[Record], path: Path) -> None:
    write_file(path, lzma.compress(study_json(records)))


def read_study(path: Path) -> list[Record]:
    """Return the records, each with `study` in its provenance: the split that it was run under."""
    with reading(path, "file of the study's scores", "Install vesselbench again."):
        try:
            tables = msgspec.json.decode(lzma.decompress(path.read_bytes()), type=list[_Table])
        except lzma.LZMAError as error:
            raise ValueError(error) from error
        return [_unpacked(table, run) for table in tables for run in table.runs]


def _unpacked(table: _Table, run: _Run) -> Record:
    images = tuple(
        ImageResult(
            image_id,
            subject,
            pixels,
            "",
            *run.settings[run.setting[number]],
            counts=run.counts[number],
            auc=run.auc[number],
            seconds=None,  # another machine's times would not compare with the user's
            extras={name: values[number] for name, values in run.extras.items()},
            group=group,
        )
        for number, (image_id, subject, group, pixels) in enumerate(table.images)
    )
    provenance = {**run.provenance, "study": table.protocol.split}
    return Record(table.protocol, run.contender, images, (), provenance)
