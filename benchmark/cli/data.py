"""`benchmark data list | get | check`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from benchmark.base.errors import BenchmarkError


def list_(data: str | None = None) -> None:
    """List the built-in databases, and which of them are here."""
    from benchmark.reporting.markup import Table, as_text
    from databases.catalog import BUILTIN, default_data_dir, is_present

    folder = Path(data or default_data_dir())
    rows = []
    for name, database in BUILTIN.items():
        absent = "downloads on use" if database.downloadable else "needs get --from"
        status = "present" if is_present(name, folder) else absent
        size = " x ".join(map(str, database.size))
        rows.append(
            [
                name,
                status,
                ", ".join(database.observers),
                database.terms,
                size,
                str(database.images),
            ]
        )
    rows.append(["phantom", "generated", "synthetic", "", "", ""])
    header = ["Name", "Status", "Observers", "Terms", "Size", "Images"]
    notes = [f"{name}: {database.citation}" for name, database in BUILTIN.items()]
    print(as_text(Table(f"Databases in {folder}", header, rows, 4, notes)), end="")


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
