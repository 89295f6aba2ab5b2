"""Open the databases that a user names, and download those that are missing."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from benchmark.base.console import progress, say
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options, expand
from databases.catalog import (
    ALL,
    BUILTIN,
    builtin_name,
    default_data_dir,
    is_present,
    open_database,
)
from databases.download import download
from databases.errors import DataError
from databases.sample import Database


def open_databases(names: Sequence[str], options: Options) -> list[Database]:
    """Open databases by name. For `all`, one that cannot be downloaded is left out with a note."""
    data = options.data or default_data_dir()
    databases = {}
    for given in expand(names, ALL):
        name = builtin_name(given)
        if name and not is_present(name, data):
            try:
                download_with_progress(name, data)
            except DataError as error:
                if given in names:
                    raise
                say(f"Left out {name}: {error}")
                continue
        database = open_database(given, data, options.split)
        if database.warning:
            say(f"warning: in {database.name}, {database.warning}.")
        databases[database.name, database.location] = database
    if not databases:
        raise BenchmarkError(f"{data} holds no database. Try --db phantom, which needs none.")
    return list(databases.values())


def open_one_database(name: str, options: Options) -> Database:
    if name == "all":
        raise BenchmarkError("This takes one database, not all.")
    return open_databases([name], options)[0]


def open_source(options: Options, scored: Sequence[Database]) -> Database | None:
    """Open the database that --train-db names, under its standard split."""
    if options.train_db is None:
        return None
    source = open_one_database(options.train_db, replace(options, split=None))
    if any((other.name, other.location) == (source.name, source.location) for other in scored):
        raise BenchmarkError("--train-db must be another database than those that --db scores.")
    return source


def download_with_progress(name: str, data: Path) -> Path:
    description = BUILTIN[name]
    bars: dict[str, Callable[[int], None]] = {}
    with ExitStack() as current_bar:

        def show(file: str, done: int, total: int) -> None:
            if not bars:
                say(f"Downloading {description.title} to {data}.")
                say(f"Terms: {description.terms}\nCite: {description.citation}")
            if file not in bars:
                current_bar.close()
                bars[file] = current_bar.enter_context(
                    progress(f"{file}, kB", total // 1000 or None)
                )
            bars[file](done // 1000)

        return download(name, data, show)
