"""Results per image, kept as they arrive: a killed run resumes, and only changes are recomputed."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from benchmark.base.digests import value_digest
from benchmark.storage.files import require_writable
from benchmark.storage.formats import require_format
from benchmark.storage.sqlite import open_sqlite

FORMAT = 0  # SQLite's `user_version`, which a release that stores values differently raises


class Cache:
    """JSON values under digests of all that they depend on.

    A digest covers pixels, so only the worker that decodes an image can form it. It is handed the
    keys stored under that image's id to tell what is known, and needs no access to the file.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def keys(self, database: str, image_id: str) -> frozenset[str]:
        query = "SELECT key FROM results WHERE image = ?"
        rows = self._connection.execute(query, (value_digest(database, image_id),)).fetchall()
        return frozenset(key for (key,) in rows)

    def get(self, database: str, image_id: str, key: str) -> Any:
        """None if it is not stored."""
        query = "SELECT value FROM results WHERE image = ? AND key = ?"
        rows = self._connection.execute(query, (value_digest(database, image_id), key)).fetchall()
        try:
            return next((json.loads(value) for (value,) in rows), None)
        except (ValueError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from error

    def put(self, database: str, image_id: str, values: Mapping[str, Any]) -> None:
        image = value_digest(database, image_id)
        rows = [(image, key, json.dumps(value)) for key, value in values.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)

    def discard(self, run: str) -> None:
        """Delete the values whose keys hold the id of a run."""
        with self._connection:
            self._connection.execute("DELETE FROM results WHERE instr(key, ?)", (run,))


@contextmanager
def open_cache(results: Path) -> Iterator[Cache]:
    remedy = "Delete it: it holds only what can be computed again."
    path = results / "cache.sqlite"
    require_writable(results)
    with open_sqlite(path, "--results", remedy, patience=60) as connection:
        require_format(path, connection.execute("PRAGMA user_version").fetchone()[0], FORMAT)
        connection.execute("PRAGMA synchronous = NORMAL")
        connection.execute(
            "CREATE TABLE IF NOT EXISTS results (image, key, value, PRIMARY KEY (image, key))"
        )
        yield Cache(connection)
