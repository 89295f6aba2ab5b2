"""`data export`: a database as PNG files with its split, for other frameworks."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image

from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options
from benchmark.execution.context import open_context
from benchmark.execution.opening import open_one_database
from benchmark.running.outside.pairing import Ids
from benchmark.storage.files import atomically
from benchmark.storage.pictures import png_bytes
from benchmark.storage.spreadsheet import csv_text
from databases.catalog import BUILTIN, EXPORTED_FROM, SOURCE_FILE, open_database
from databases.files import FOLDERS, folded
from databases.sample import Database, Entry
from databases.split_file import SPLIT_FILE

LAYOUTS = ("plain", "nnunet")
_MOST_LINES = 50_000  # of a split's file; beyond them, training images are left implicit


def export(name: str, out: Path, layout: str, fold: int | None, options: Options) -> Database:
    """Write a database, or one of its folds, into a new folder. Return what was written."""
    require_known("layout", layout, LAYOUTS)
    out, for_nnunet = out.expanduser().resolve(), layout == "nnunet"
    if out.exists() and not (out.is_dir() and not any(out.iterdir())):
        raise BenchmarkError(f"{out} exists and is not an empty folder. Give a new one as --out.")
    if out == Path.cwd():
        raise BenchmarkError("--out cannot be the current folder. Name a new one.")
    database = _with_fold(open_one_database(name, options), fold, for_nnunet)
    if database.location and out.is_relative_to(Path(database.location).resolve()):
        raise BenchmarkError(f"{out} lies inside the database. Give another folder as --out.")
    names = _file_names(database, _case_name if for_nnunet else str)
    with atomically(out) as draft, open_context(options) as context:
        draft.mkdir()
        tested = frozenset(database.test_entries)
        write = partial(_write_sample, draft, names, tested if for_nnunet else None)
        for _ in context.map("exporting", write, list(database.entries.values())):
            pass
        (draft / SPLIT_FILE).write_text(_split_table(database, names), "utf-8", newline="")
        if database.original:
            (draft / SOURCE_FILE).write_text(_source_text(database), "utf-8")
        if for_nnunet:
            (draft / "dataset.json").write_text(_nnunet_description(database), "utf-8")
        if _folds(open_database(str(draft), draft), str) != _folds(database, names.__getitem__):
            raise BenchmarkError(f"The {database.split} split would not read back as it is.")
        if out.exists():
            out.rmdir()  # Windows replaces no folder, not even an empty one
    if for_nnunet and not re.fullmatch(r"Dataset\d{3}_.+", out.name):
        say(f"nnU-Net finds it only as $nnUNet_raw/Dataset501_NAME or the like, not as {out.name}.")
    return database


def _with_fold(database: Database, fold: int | None, for_nnunet: bool) -> Database:
    count = len(database.folds)
    has = f"The {database.split} split of {database.name} has {count} fold{'s' * (count > 1)}"
    choice = "--fold 1" + f" to {count}" * (count > 1)
    if fold is not None:
        if not 1 <= fold <= count:
            raise BenchmarkError(f"{has}, counted from 1: give {choice}.")
        database = replace(database, folds=(database.folds[fold - 1],))
    elif for_nnunet and count > 1:
        raise BenchmarkError(f"{has}, and an nnU-Net dataset holds one. Export each: {choice}.")
    if for_nnunet and not database.folds[0].train:
        raise BenchmarkError(f"The {database.split} split of {database.name} trains on no image.")
    return database


def _case_name(image_id: str) -> str:
    """Return an id as nnU-Net can name a case: without folders, dots, brackets or spaces."""
    return re.sub(r"[^\w-]+", "_", image_id).strip("_")


def _file_names(database: Database, rename: Callable[[str], str]) -> dict[str, str]:
    """Return each id's name in the export, by which `score` finds the id again."""
    ids, owners = Ids(database.entries), dict[str, str]()
    for image_id in database.entries:
        name = rename(image_id)
        is_hidden = any(part.startswith(".") for part in name.split("/"))
        is_taken = owners.setdefault(folded(name), image_id) != image_id
        if is_taken or is_hidden or ids.in_name(name) != [image_id]:
            raise BenchmarkError(
                f"Image {image_id} would be exported as {name!r}, which is hidden, or is too like "
                "another image's name. Rename its files."
            )
    return {image_id: rename(image_id) for image_id in database.entries}


def _write_sample(
    root: Path, names: Mapping[str, str], nnunet_test: frozenset[str] | None, entry: Entry
) -> None:
    """Write an entry's files: in the plain layout, or with `nnunet_test` in that of nnU-Net."""
    sample = entry.load()
    pictures = sample.image, sample.reference, sample.second, sample.fov
    part = "" if nnunet_test is None else "Ts" if entry.id in nnunet_test else "Tr"
    for (role, folder), pixels in zip(FOLDERS.items(), pictures, strict=True):
        if pixels is None:
            continue
        channel = "_0000" if part and role == "image" else ""
        path = root / (folder + part) / f"{names[entry.id]}{channel}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        if part and role in ("label", "label2"):  # nnU-Net's labels are class numbers
            Image.fromarray(pixels.astype(np.uint8)).save(path)
        else:
            path.write_bytes(png_bytes(pixels))


def _split_table(database: Database, names: Mapping[str, str]) -> str:
    folds, entries = database.folds, database.entries.values()
    is_long = database.split == "leave-one-out" and len(folds) * len(entries) > _MOST_LINES
    return csv_text(
        {"id": names[entry.id], "split": side}
        | ({"fold": number} if len(folds) > 1 else {})
        | {"subject": entry.subject, "group": entry.group}
        for number, fold in enumerate(folds, 1)
        for side, members in (("train", () if is_long else fold.train), ("test", fold.test))
        for entry in members
    )


def _source_text(database: Database) -> str:
    """Return the text that names the built-in database, whose published settings then apply."""
    lines = [EXPORTED_FROM + database.original, database.note]
    if description := BUILTIN.get(database.original):
        lines += [f"Terms: {description.terms}", f"Cite: {description.citation}"]
    return "".join(f"{line}\n" for line in lines if line)


def _nnunet_description(database: Database) -> str:
    description = {
        "name": database.name,
        "channel_names": {"0": "R", "1": "G", "2": "B"},
        "labels": {"background": 0, "vessel": 1},
        "numTraining": len(database.folds[0].train),
        "file_ending": ".png",
        "overwrite_image_reader_writer": "NaturalImage2DIO",
    }
    return json.dumps(description, indent=2) + "\n"


def _folds(database: Database, rename: Callable[[str], str]) -> list[set[str]]:
    sides = (side for fold in database.folds for side in (fold.train, fold.test))
    return [{folded(rename(entry.id)) for entry in side} for side in sides]
