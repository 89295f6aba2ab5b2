"""Results per image, kept as they arrive: a killed run resumes, and only changes are recomputed."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from benchmark.digests import value_digest
from benchmark.errors import BenchmarkError


class Cache:
    """JSON values under digests of all that they depend on.

    A digest covers pixels, so only the worker that decodes an image can form it. It is handed the
    keys stored under that image's id to tell what is known, and needs no access to the file.
    """

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def keys(self, database: str, image_id: str) -> frozenset[str]:
        query = "SELECT key FROM results WHERE image = ?"
        rows = self._connection.execute(query, (value_digest(database, image_id),))
        return frozenset(key for (key,) in rows)

    def get(self, database: str, image_id: str, key: str) -> Any:
        query = "SELECT value FROM results WHERE image = ? AND key = ?"
        rows = self._connection.execute(query, (value_digest(database, image_id), key))
        return json.loads(rows.fetchone()[0])

    def put(self, database: str, image_id: str, values: Mapping[str, Any]) -> None:
        image = value_digest(database, image_id)
        rows = [(image, key, json.dumps(value)) for key, value in values.items()]
        with self._connection:
            self._connection.executemany("INSERT OR REPLACE INTO results VALUES (?, ?, ?)", rows)


@contextmanager
def open_cache(results: Path) -> Iterator[Cache]:
    results.mkdir(parents=True, exist_ok=True)
    path = results / "cache.sqlite"
    try:
        with closing(sqlite3.connect(path, timeout=60)) as connection:
            connection.execute("PRAGMA synchronous = NORMAL")
            connection.execute(
                "CREATE TABLE IF NOT EXISTS results (image, key, value, PRIMARY KEY (image, key))"
            )
            yield Cache(connection)
    except sqlite3.OperationalError as error:
        remedy = "Give a --results folder that is writable and has room."
        raise BenchmarkError(f"{path}: {error}. {remedy}") from error
    except sqlite3.DatabaseError as error:
        remedy = "Delete it: it holds only what can be computed again."
        raise BenchmarkError(f"{path} is damaged ({error}). {remedy}") from error
