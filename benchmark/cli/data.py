"""`benchmark data list | get | check | export`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import Options, resolve_options

if TYPE_CHECKING:
    from benchmark.reporting.markup import Table


def list_(
    db: str | None = None, split: str | None = None, data: str | None = None, format: str = "text"
) -> None:
    """List the built-in databases and which of them are here, or the images of one database.

    benchmark data list chase --split first-20

    Parameters
    ----------
    db
        Show this database's ids, subjects and groups, and each image's side of every split.
    split
        Show only this split: a name or a CSV file.
    format
        text, markdown, latex or csv.
    """
    from benchmark.reporting.markup import RENDERERS
    from benchmark.storage.spreadsheet import csv_text

    require_known("format", format, [*RENDERERS, "csv"])
    if split and db is None:
        raise BenchmarkError(f"Name the database: benchmark data list DB --split {split}.")
    options = resolve_options({"split": split, "data": data, "progress": True})
    table = _databases_table(data) if db is None else _images_table(db, options)
    if format == "csv":
        header = [title.lower() for title in table.header]
        print(csv_text(dict(zip(header, row, strict=True)) for row in table.rows), end="")
    else:
        print(RENDERERS[format](table), end="")


def _images_table(db: str, options: Options) -> Table:
    from benchmark.execution.opening import open_one_database
    from benchmark.reporting.markup import Table
    from databases.catalog import default_data_dir, open_splits

    if options.split:
        splits = [open_one_database(db, options)]
    else:
        splits = open_splits(db, options.data or default_data_dir())
    entries = {name: entry for split in splits for name, entry in split.entries.items()}
    rows = {name: [name, entry.subject, entry.group] for name, entry in sorted(entries.items())}
    notes = []
    for split in splits:
        folds = split.folds
        sides = dict.fromkeys(split.entries, "train") | {
            entry.id: "test" + f" in fold {number}" * (len(folds) > 1)
            for number, fold in enumerate(folds, 1)
            for entry in fold.test
        }
        for name, row in rows.items():
            row.append(sides.get(name, ""))
        trained = f"{len(folds)} folds" if len(folds) > 1 else f"{len(folds[0].train)} train"
        notes.append(f"{split.split}: {trained}, {len(split.test_entries)} test")
    header = ["Id", "Subject", "Group", *(split.split for split in splits)]
    notes += filter(None, [splits[0].note])
    title = f"{splits[0].name}: {len(rows)} images"
    return Table(title, header, list(rows.values()), len(header), notes)


def _databases_table(data: str | None) -> Table:
    from benchmark.reporting.markup import Table
    from databases.catalog import BUILTIN, default_data_dir, is_present

    folder = Path(data or default_data_dir())
    rows = []
    for name, database in BUILTIN.items():
        absent = "downloads on use" if database.downloadable else "needs get --from"
        status = "present" if is_present(name, folder) else absent
        size = " x ".join(map(str, database.size))
        observers = ", ".join(database.observers)
        rows.append([name, status, observers, database.terms, size, str(database.images)])
    rows.append(["phantom", "generated", "synthetic", "", "", ""])
    header = ["Name", "Status", "Observers", "Terms", "Size", "Images"]
    notes = [f"{name}: {database.citation}" for name, database in BUILTIN.items()]
    return Table(f"Databases in {folder}", header, rows, 4, notes)


def get(
    db: str, more: Sequence[str] = (), sources: Sequence[str] = (), data: str | None = None
) -> None:
    """Download a database, or import files that you have.

    benchmark data get drive --from training.zip test.zip

    Parameters
    ----------
    db
        A name from `benchmark data list`.
    more
        Further archives, after `sources`.
    sources
        Import archives or folders instead of downloading.
    """
    from benchmark.execution.opening import download_with_progress
    from databases.catalog import default_data_dir, describe, is_present, open_database
    from databases.download import import_files
    from databases.errors import DataError

    if more and not sources:
        raise BenchmarkError(f"Unexpected {more[0]}: to import it, write --from {more[0]}.")
    description, folder = describe(db), Path(data or default_data_dir())
    if sources:
        import_files(description.name, folder, [Path(name) for name in (*sources, *more)])
        print(f"Terms: {description.terms}\nCite: {description.citation}")
        # Archives may come one at a time, so an incomplete import is no failure.
        try:
            open_database(description.name, folder)
        except DataError as error:
            print(f"Imported, but not complete: {error}")
    elif not is_present(description.name, folder):
        download_with_progress(description.name, folder)
    print(f"{description.title} is in {folder}.")


def check(db: str, data: str | None = None) -> None:
    """Read every file and list every problem. DB may also be a folder or a manifest."""
    from databases.catalog import check_database, default_data_dir

    report = check_database(db, Path(data or default_data_dir()))
    expected = "" if report.expected is None else f" of {report.expected}"
    print(
        f"{report.name}: {report.found}{expected} images; observers: {', '.join(report.observers)}"
    )
    for line in filter(None, [report.note, *report.problems]):
        print(line)
    if report.problems:
        raise BenchmarkError(f"{report.name} has problems: {len(report.problems)}, listed above.")
    print("No problems.")


def export(
    db: str,
    *,
    out: str,
    split: str | None = None,
    layout: str = "plain",
    fold: int | None = None,
    jobs: int | None = None,
    data: str | None = None,
) -> None:
    """Write a database as PNG files with its split, for training in another framework.

    benchmark data export chase --split first-20 --out chase-png

    benchmark data export drive --layout nnunet --out nnUNet_raw/Dataset501_DRIVE

    Parameters
    ----------
    db
        A built-in database, a folder or a CSV manifest.
    out
        A new or empty folder.
    layout
        plain (images/, labels/, fov/ and split.csv) or nnunet (nnU-Net v2's raw dataset).
    fold
        Export only this fold, counted from 1. nnunet needs it where the split has several.
    """
    from benchmark.running import exporting

    options = resolve_options(locals() | {"progress": True}, own=["out"])
    written = exporting.export(db, Path(out), layout, fold, options)
    print(f"Wrote {len(written.entries)} images of {written.name} to {out}.")
