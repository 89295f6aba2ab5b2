"""`benchmark data list | get | check`."""

from pathlib import Path
from typing import Annotated

import typer

from benchmark.base.errors import BenchmarkError
from benchmark.cli import shared

app = typer.Typer(help="List, get and check databases.")


@app.command("list")
def list_databases(data: shared.Data = None) -> None:
    """List the built-in databases, and which of them are here."""
    from benchmark.reporting.markup import Table, as_text
    from databases.catalog import BUILTIN, default_data_dir, is_present

    folder = data or default_data_dir()
    rows = []
    for name, one in BUILTIN.items():
        absent = "downloads on use" if one.downloadable else "needs get --from"
        status = "present" if is_present(name, folder) else absent
        size = " x ".join(map(str, one.size))
        rows.append([name, status, ", ".join(one.observers), one.terms, size, str(one.images)])
    rows.append(["phantom", "generated", "synthetic", "", "", ""])
    header = ["Name", "Status", "Observers", "Terms", "Size", "Images"]
    notes = [f"{name}: {one.citation}" for name, one in BUILTIN.items()]
    print(as_text(Table(f"Databases in {folder}", header, rows, 4, notes)), end="")


@app.command()
def get(
    name: Annotated[str, typer.Argument(metavar="DB", help="A name from `benchmark data list`.")],
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    sources: Annotated[
        list[Path] | None,
        typer.Option("--from", metavar="ARCHIVE...", help="Import archives or folders instead."),
    ] = None,
    data: shared.Data = None,
) -> None:
    """Download a database, or import files that you have.

    benchmark data get drive --from training.zip test.zip
    """
    from benchmark.execution.opening import download_with_progress
    from databases.catalog import default_data_dir, describe, is_present, open_database
    from databases.download import import_files
    from databases.errors import DataError

    if more and not sources:
        raise BenchmarkError(f"Unexpected {more[0]}: to import it, write --from {more[0]}.")
    description, folder = describe(name), data or default_data_dir()
    if sources:
        import_files(description.name, folder, [*sources, *(more or ())])
        print(f"Terms: {description.terms}\nCite: {description.citation}")
        # Archives may come one at a time, so an incomplete import is no failure.
        try:
            open_database(description.name, folder)
        except DataError as error:
            print(f"Imported, but not complete: {error}")
    elif not is_present(description.name, folder):
        download_with_progress(description.name, folder)
    print(f"{description.title} is in {folder}.")


@app.command()
def check(name: Annotated[str, typer.Argument(metavar="DB")], data: shared.Data = None) -> None:
    """Read every file and list every problem. DB may also be a folder or a manifest."""
    from databases.catalog import check_database, default_data_dir

    report = check_database(name, data or default_data_dir())
    expected = "" if report.expected is None else f" of {report.expected}"
    print(
        f"{report.name}: {report.found}{expected} images; observers: {', '.join(report.observers)}"
    )
    for line in filter(None, [report.note, *report.problems]):
        print(line)
    if report.problems:
        raise BenchmarkError(f"{report.name} has problems: {len(report.problems)}, listed above.")
    print("No problems.")
