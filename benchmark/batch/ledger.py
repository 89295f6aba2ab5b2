"""The index of an output folder: each image's name, its output files and its status row."""

import json
import sqlite3
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from benchmark.batch.task import Cell
from benchmark.storage.formats import require_format
from benchmark.storage.sqlite import open_sqlite
from databases.files import folded

FORMAT = 1


@dataclass(frozen=True)
class Item:
    picture: str
    name: str
    content: str = ""  # digest of the picture's file
    task: str = ""  # the identity of the task that was done on it
    # By kind, the digests of its outputs. A kind is listed before its file is first written.
    files: Mapping[str, str] = field(default_factory=dict)
    row: Mapping[str, Cell] = field(default_factory=dict)

    @property
    def failed(self) -> bool:
        return self.row.get("status") == "failed"


class Ledger:
    """The items, stored as JSON, which also holds file names that are not valid Unicode."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def of_picture(self, picture: str) -> Item | None:
        return next(self._select("WHERE picture = ?", picture), None)

    def of_name(self, name: str) -> Item | None:
        return next(self._select("WHERE name = ?", folded(name)), None)

    def __iter__(self) -> Iterator[Item]:
        return self._select("ORDER BY name")

    def put(self, items: Iterable[Item]) -> None:
        """Store all items or none. Each is visible as soon as it is taken from `items`."""
        with self._connection:
            for item in items:
                cells = [json.dumps(cell) for cell in (item.picture, folded(item.name), vars(item))]
                self._connection.execute("INSERT OR REPLACE INTO items VALUES (?, ?, ?)", cells)

    def _select(self, clause: str, *values: str) -> Iterator[Item]:
        query = f"SELECT item FROM items {clause}"
        rows = self._connection.execute(query, [json.dumps(value) for value in values])
        try:
            for (item,) in rows:
                yield msgspec.convert(json.loads(item), Item)
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from error
        finally:
            del rows  # a traceback would keep the cursor, and with it the lock


def ledger_path(out: Path, command: str) -> Path:
    return out / f".{command}.sqlite"


@contextmanager
def open_ledger(path: Path) -> Iterator[Ledger]:
    """Open and lock the ledger, so that two commands never write into one folder."""
    with open_sqlite(path, "--out", "Give another --out.", patience=1) as connection:
        connection.execute("PRAGMA locking_mode = EXCLUSIVE")
        connection.execute("PRAGMA journal_mode = WAL")  # a commit then waits for no disk
        connection.execute("PRAGMA synchronous = NORMAL")
        require_format(path, connection.execute("PRAGMA user_version").fetchone()[0], FORMAT)
        connection.execute(f"PRAGMA user_version = {FORMAT}")
        connection.execute("CREATE TABLE IF NOT EXISTS items (picture UNIQUE, name UNIQUE, item)")
        yield Ledger(connection)
