"""Opening the SQLite files that keep work for resuming."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmark.base.errors import BenchmarkError

_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM")


@contextmanager
def open_sqlite(
    path: Path, option: str, remedy: str, patience: float
) -> Iterator[sqlite3.Connection]:
    """Open a database, and turn SQLite's errors into one line.

    `option` names its folder, `remedy` is for damage, and `patience` is in seconds of lock.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=patience)) as connection:
            yield connection
    except sqlite3.DatabaseError as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith("SQLITE_BUSY"):
            raise BenchmarkError(
                f"Another command is writing into {path.parent}. Wait, or give another {option}."
            ) from error
        if code.startswith(_UNWRITABLE):
            raise BenchmarkError(
                f"{path}: {error}. The {option} folder must be writable, on a disk with free space."
            ) from error
        raise BenchmarkError(f"{path} is damaged ({error}). {remedy}") from error
