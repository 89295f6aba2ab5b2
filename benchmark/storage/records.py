"""A record: one method's results on one database under one protocol, as a folder of plain files."""

import csv
import io
import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.scoring.counts import COUNTED, Counts, Scores, scores
from benchmark.scoring.ranking import Curve
from benchmark.scoring.registry import extra_titles
from benchmark.settings.params import PREDICTION_RIVALS, Params, read_label
from benchmark.storage.files import atomically, folder_name, write_file
from benchmark.storage.formats import JsonFormat, npz_bytes
from benchmark.storage.reading import read_npz, read_small, reading
from benchmark.storage.spreadsheet import csv_text, original_text
from databases.builtin import BUILTIN
from methods.contract import PREPROCESS
from methods.parameters import typed
from methods.registry import PUBLISHED

SECOND_OBSERVER = "second-observer"


@dataclass(frozen=True)
class Protocol:
    """How a record was scored. Rows may be compared only where all of this is equal."""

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

    @property
    def place(self) -> tuple[str, str]:
        return self.database, self.location


@dataclass(frozen=True)
class Contender:
    """What a row scored: a method, its setting and its seed."""

    method: str
    version: int | str = 0
    params: Params = field(default_factory=Params)
    changes: Mapping[str, Any] | None = None  # what --set said
    note: str = ""
    seed: int | None = None  # None where nothing is random
    caveat: str = ""  # the part of the note that even a brief table has to show

    @property
    def setting_label(self) -> str:
        """The setting as tables name it. The runs of all seeds share it."""
        label = self.params.label
        # A plug-in may borrow a built-in method's name, but its version is text.
        has_paper = self.method in PUBLISHED and isinstance(self.version, int)
        if self.params.kind == "published" and not has_paper:
            label = label.replace("published", "default", 1)
        changes = (f"{name}={typed(value)}" for name, value in (self.changes or {}).items())
        return " ".join([label, *changes])

    @property
    def label(self) -> str:
        return self.setting_label + (f" (seed {self.seed})" if self.seed else "")

    @property
    def preprocessing(self) -> str:
        """The one that --set chose, if any."""
        return str((self.changes or {}).get(PREPROCESS, ""))

    @property
    def is_variant(self) -> bool:
        """Whether the row belongs to an experiment that has a table of its own.

        Those are a set preprocessing, training on another database, and the rivals of prediction.
        """
        params = self.params
        return bool(self.preprocessing or params.trained_on or params in PREDICTION_RIVALS)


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
    group: str = ""  # such as the eye's disease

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
    def method(self) -> str:
        return self.contender.method

    @property
    def label(self) -> str:
        return self.contender.label

    @property
    def is_observer(self) -> bool:
        return self.method == SECOND_OBSERVER

    @property
    def subjects(self) -> list[str]:
        return [image.subject for image in self.images]

    @property
    def request(self) -> str:
        """A digest of what was asked for. Of the records that share it, tables show the newest."""
        protocol, contender = self.protocol, self.contender
        return value_digest(
            [protocol.database, protocol.location, protocol.split, protocol.region],
            [protocol.average, contender.method, contender.params.label, contender.changes or {}],
            contender.seed,
        )

    @property
    def identity(self) -> str:
        return value_digest(self.request, [(image.id, image.key) for image in self.images])

    def has(self, option: str, value: str) -> bool:
        """Whether --split, --region or --average had this value. A split's file names it too."""
        is_file = str(Path(value).expanduser().absolute()) == self.provenance.get(f"{option}_file")
        return is_file or value.lower() == str(getattr(self.protocol, option)).lower()

    def folder(self, results: Path) -> Path:
        name = f"{folder_name(self.contender.method)}-{self.identity[:12]}"
        return results / folder_name(self.protocol.database) / name


@dataclass(frozen=True)
class _StoredImage:
    pixels: str
    key: str
    model: str | None
    setting: int  # its position among the settings


@dataclass(frozen=True)
class _Run:
    """The content of run.json."""

    format: int  # 1 differs from 2 only in what its column `cldice` means
    protocol: Protocol
    contender: Mapping[str, Any]  # with the label of its `params`
    provenance: Mapping[str, Any]
    settings: Sequence[Mapping[str, Any]]
    images: Mapping[str, _StoredImage]


_RUN = JsonFormat(_Run, 2, "record", "Repeat its run, or delete the folder.")


def write_record(record: Record, results: Path) -> None:
    """Write a record into its own folder, which other pixels or parameters never share."""
    folder = record.folder(results)
    files = {
        "curves.npz": _curves_file(record.curves),
        "images.csv": _images_table(record).encode(),
        "run.json": _description(record),
    }
    try:
        with atomically(folder) as draft:
            draft.mkdir()
            for name, content in files.items():
                (draft / name).write_bytes(content)
    except OSError:
        if not folder.is_dir():
            raise
        _RUN.refuse_replacing_newer(folder / "run.json")
        # The same results again: this makes them the newest, and mends a damaged file.
        for name, content in files.items():
            write_file(folder / name, content)


def _curves_file(curves: Sequence[Curve]) -> bytes:
    threshold, tp, fp = np.concatenate([np.empty((0, 3)), *curves]).T
    points = np.array([len(curve) for curve in curves], np.int64)
    counts = {"tp": tp.astype(np.int32), "fp": fp.astype(np.int32)}
    return npz_bytes({"points": points, "threshold": threshold.astype(np.float32), **counts})


def _description(record: Record) -> bytes:
    settings = {json.dumps(image.parameters): image.parameters for image in record.images}
    numbers = {text: number for number, text in enumerate(settings)}
    images = {
        image.id: _StoredImage(
            image.pixels, image.key, image.model, numbers[json.dumps(image.parameters)]
        )
        for image in record.images
    }
    contender = vars(record.contender) | {"params": record.contender.params.label}
    about = record.protocol, contender, record.provenance
    text = _RUN.encode(_Run(_RUN.version, *about, [*settings.values()], images))
    # One line for each image saves a sixth of the file.
    return re.sub(rb'\{\n +"pixels": [^}]*\}', lambda found: b"".join(found[0].split()), text)


def _images_table(record: Record) -> str:
    return csv_text(
        [
            {"id": image.id, "subject": image.subject, "group": image.group}
            | image.counts._asdict()
            | vars(image.scores)
            # Reading computes these from the counts again, so more digits would only take room.
            | {name: round(getattr(image.scores, name), 6) for name in COUNTED}
            | {"seconds": image.seconds, **image.extras}
            for image in record.images
        ]
    )


def read_records(results: Path) -> list[Record]:
    """Return the newest record of each request below `results`."""
    # A record that has lost its run.json is reported, or an older one would stand in for it.
    tables = (path for path in results.rglob("images.csv") if path.with_name("curves.npz").exists())
    folders = [
        folder
        for folder in sorted({path.parent for path in (*results.rglob("run.json"), *tables)})
        if not any(part.startswith(".") for part in folder.relative_to(results).parts)
    ]
    if not folders:
        raise BenchmarkError(f"{results} holds no records. Make some with `benchmark run`.")
    records = sorted(map(read_record, folders), key=lambda record: record.provenance["created"])
    return list({record.request: record for record in records}.values())


def read_record(folder: Path) -> Record:
    with reading(folder, _RUN.kind, _RUN.remedy):
        run = _RUN.decode(read_small(folder / "run.json"), folder / "run.json")
        datetime.fromisoformat(run.provenance["created"])  # the newest record is chosen by it
        if not run.images:
            raise ValueError("run.json lists no images")
        images = _read_images(folder / "images.csv", run)
        curves = _read_curves(folder / "curves.npz", len(images))
        params = read_label(run.contender.get("params", ""))
        contender = msgspec.convert({**run.contender, "params": params}, Contender)
        return Record(run.protocol, contender, images, curves, run.provenance)


def _read_images(path: Path, run: _Run) -> tuple[ImageResult, ...]:
    """Return the results in the order of run.json and the curves, however rows were sorted."""
    content = read_small(path)
    try:
        table = csv.DictReader(io.StringIO(content.decode("utf-8-sig"), newline=""), restval="")
        rows = [row for row in table if any(row.values())]
        by_id = {original_text(row["id"]): row for row in rows}
        if absent := [name for name in run.images if name not in by_id]:
            raise ValueError(f"it has no row for the id {absent[0]}")
        if len(rows) > len(run.images):
            raise ValueError("it has more rows than there are images")
        return tuple(_image_result(name, by_id[name], run) for name in run.images)
    except (ValueError, KeyError) as error:
        cause = (
            f"its commas or its column {error} are gone" if isinstance(error, KeyError) else error
        )
        raise ValueError(f"images.csv has changed, as a spreadsheet would do: {cause}") from error


def _image_result(image_id: str, row: Mapping[str, str], run: _Run) -> ImageResult:
    def number(name: str, most: float = math.inf) -> float | None:
        value = float(row[name]) if row[name] != "" else None
        if value is not None and not (math.isfinite(value) and -most <= value <= most):
            raise ValueError(f"{name} of {image_id} is {row[name]}")
        return value

    about = run.images[image_id]
    # Format 1's clDice gets another name, so that it is never ranked with today's.
    renamed = {"cldice": "cldice_format1"} if run.format == 1 else {}
    result = ImageResult(
        id=image_id,
        subject=original_text(row["subject"]),
        group=original_text(row.get("group", "")) or _builtin_group(run.protocol, image_id),
        pixels=about.pixels,
        key=about.key,
        parameters=run.settings[about.setting],
        model=about.model,
        counts=Counts(*(int(row[name]) for name in Counts._fields)),
        auc=number("auc", 100),
        seconds=number("seconds"),
        extras={renamed.get(name, name): number(name) for name in extra_titles() if name in row},
    )
    # The scores stand in for a checksum: they show an edited count, and an AUC saved as displayed.
    exact = result.scores if min(result.counts) >= 0 else None
    if not exact or not all(
        abs(float(row[name]) - getattr(exact, name)) < 1e-5 for name in COUNTED
    ):
        raise ValueError(f"the scores of {image_id} are rounded, or not those of its counts")
    return result


def _builtin_group(protocol: Protocol, image_id: str) -> str:
    """Return the group that an id tells, for the records that do not store it."""
    description = None if protocol.location else BUILTIN.get(protocol.database)
    return description.group(image_id) if description else ""


def _read_curves(path: Path, images: int) -> tuple[Curve, ...]:
    stored = read_npz(path)
    rows = np.column_stack([stored[name] for name in ("threshold", "tp", "fp")])
    points = stored["points"]
    fits = points.shape in ((0,), (images,)) and points.sum() == len(rows) and (points > 0).all()
    if not (fits and rows.shape[1] == 3 and rows.dtype.kind == "f"):
        raise ValueError("curves.npz does not hold one curve for each image")
    return tuple(np.split(rows, points.cumsum())[:-1])
