"""A record: one method's results on one database under one protocol, as a folder of plain files."""

import csv
import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.digests import value_digest
from benchmark.errors import BenchmarkError
from benchmark.files import atomically, folder_name, json_bytes, reading, require_format, write_file
from benchmark.scoring.counts import EXTRA_TITLES, Counts, Scores, scores
from benchmark.scoring.ranking import Curve
from benchmark.spreadsheet import csv_text, original_text

FORMAT = 1
SECOND_OBSERVER = "second-observer"


@dataclass(frozen=True)
class Protocol:
    """Rows may be compared only where all of this is equal."""

    database: str
    location: str  # of a user's database
    split: str
    reference: str  # the observer
    fov: str  # "database" or "estimated"
    region: str
    average: str
    data: str  # digest of the scored images, FOVs and references
    synthetic: bool
    note: str


@dataclass(frozen=True)
class Contender:
    """What was scored."""

    method: str
    version: int | str = 0
    params: str = ""  # what --params said
    changes: Mapping[str, Any] | None = None  # what --set said
    note: str = ""
    seed: int | None = None  # None where nothing is random
    caveat: str = ""  # the part of the note that even a brief table has to show


@dataclass(frozen=True)
class ImageResult:
    id: str
    subject: str
    pixels: str  # digest of the decoded image
    key: str  # digest of all that the counts depend on
    parameters: Mapping[str, Any]
    model: str | None  # digest
    counts: Counts
    auc: float | None
    seconds: float | None
    extras: Mapping[str, float | None] = field(default_factory=dict)  # if they were asked for

    @property
    def scores(self) -> Scores:
        return scores(self.counts, self.auc)


@dataclass(frozen=True)
class Record:
    protocol: Protocol
    contender: Contender
    images: tuple[ImageResult, ...]
    curves: tuple[Curve, ...]  # one per image; none for binary predictions
    provenance: Mapping[str, Any]  # time of creation, versions, hardware

    @property
    def request(self) -> str:
        """Shared by the runs of one command. Tables show the newest of them."""
        protocol, contender = self.protocol, self.contender
        return value_digest(
            [protocol.database, protocol.location, protocol.split, protocol.region],
            [protocol.average, contender.method, contender.params, contender.changes or {}],
            contender.seed,
        )

    @property
    def identity(self) -> str:
        return value_digest(self.request, [(image.id, image.key) for image in self.images])

    def folder(self, results: Path) -> Path:
        name = f"{folder_name(self.contender.method)}-{self.identity[:12]}"
        return results / folder_name(self.protocol.database) / name


def write_record(record: Record, results: Path) -> None:
    """Nothing is overwritten: a record of other pixels or parameters has another folder."""
    folder = record.folder(results)
    files = {"images.csv": _images_table(record).encode(), "run.json": _description(record)}
    try:
        with atomically(folder) as draft:
            draft.mkdir()
            _write_files(record, files, draft)
    except OSError:
        if not folder.is_dir():
            raise
        # The same results again: this makes them the newest, and mends a damaged file.
        _write_files(record, files, folder)


def _write_files(record: Record, files: Mapping[str, bytes], folder: Path) -> None:
    rows = np.concatenate([np.empty((0, 3)), *record.curves])
    with atomically(folder / "curves.npz") as draft, draft.open("wb") as file:
        np.savez_compressed(
            file,
            points=np.array([len(curve) for curve in record.curves], np.int64),
            threshold=rows[:, 0].astype(np.float32),
            tp=rows[:, 1].astype(np.int32),
            fp=rows[:, 2].astype(np.int32),
        )
    for name, content in files.items():
        write_file(folder / name, content)


def _description(record: Record) -> bytes:
    settings = {json.dumps(image.parameters): image.parameters for image in record.images}
    numbers = {text: number for number, text in enumerate(settings)}
    content = {
        "format": FORMAT,
        "protocol": asdict(record.protocol),
        "contender": asdict(record.contender),
        "provenance": record.provenance,
        "settings": list(settings.values()),
        "images": {
            image.id: {
                "pixels": image.pixels,
                "key": image.key,
                "model": image.model,
                "setting": numbers[json.dumps(image.parameters)],
            }
            for image in record.images
        },
    }
    return json_bytes(content)


def _images_table(record: Record) -> str:
    return csv_text(
        [
            {"id": image.id, "subject": image.subject}
            | image.counts._asdict()
            | asdict(image.scores)
            | {"seconds": image.seconds, **image.extras}
            for image in record.images
        ]
    )


def read_records(results: Path) -> list[Record]:
    """The newest record of each request below `results`."""
    folders = [
        path.parent
        for path in sorted(results.rglob("run.json"))
        if not any(part.startswith(".") for part in path.relative_to(results).parts)
    ]
    if not folders:
        raise BenchmarkError(f"{results} holds no records. Make some with `benchmark run`.")
    records = sorted(map(read_record, folders), key=lambda record: record.provenance["created"])
    return list({record.request: record for record in records}.values())


def read_record(folder: Path) -> Record:
    with reading(folder, "record", "Repeat its run, or delete the folder."):
        run = json.loads((folder / "run.json").read_bytes())
        require_format(folder, run["format"], FORMAT)
        with (folder / "images.csv").open(encoding="utf-8-sig", newline="") as table:
            images = tuple(_image_result(row, run) for row in csv.DictReader(table))
        if [image.id for image in images] != list(run["images"]):
            raise ValueError("images.csv does not list the images of run.json")
        with np.load(folder / "curves.npz") as stored:
            rows = np.column_stack([stored[name] for name in ("threshold", "tp", "fp")])
            curves = tuple(np.split(rows, stored["points"].cumsum())[:-1])
        provenance = {"created": run["provenance"]["created"], **run["provenance"]}
        return Record(
            Protocol(**run["protocol"]), Contender(**run["contender"]), images, curves, provenance
        )


def _image_result(row: Mapping[str, str], run: Mapping[str, Any]) -> ImageResult:
    image_id = original_text(row["id"])
    about = run["images"][image_id]

    def number(name: str) -> float | None:
        return float(row[name]) if row[name] != "" else None

    return ImageResult(
        id=image_id,
        subject=original_text(row["subject"]),
        pixels=about["pixels"],
        key=about["key"],
        parameters=run["settings"][about["setting"]],
        model=about["model"],
        counts=Counts(*(int(row[name]) for name in Counts._fields)),
        auc=number("auc"),
        seconds=number("seconds"),
        extras={name: number(name) for name in EXTRA_TITLES if name in row},
    )
