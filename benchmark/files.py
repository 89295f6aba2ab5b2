"""Our own files: written so that a reader never sees half of one, read with a clear error."""

import json
import re
import shutil
import sqlite3
import uuid
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from benchmark.errors import BenchmarkError


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to fill, as a file or a folder; it then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        draft.unlink(missing_ok=True)


def remove_drafts(folder: Path) -> None:
    """What a killed command left below a folder that no other command is writing into."""
    for draft in folder.rglob(f".{'?' * 32}.part"):
        draft.unlink()


def write_file(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


@contextmanager
def reading(path: Path, kind: str, remedy: str) -> Iterator[None]:
    """Whatever fails while a stored file is taken apart becomes one line about that file."""
    try:
        yield
    except BenchmarkError:
        raise
    except OSError as error:
        raise BenchmarkError(
            f"Cannot read the {kind} {error.filename or path}: {error.strerror or error}."
        ) from error
    except (
        *(ValueError, LookupError, TypeError, AttributeError),
        *(EOFError, zipfile.BadZipFile, zlib.error),
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise BenchmarkError(f"{path} is damaged or no {kind} ({cause}). {remedy}") from error


@contextmanager
def open_sqlite(
    path: Path, option: str, remedy: str, patience: float
) -> Iterator[sqlite3.Connection]:
    """`option` names its folder, `remedy` is for damage, and `patience` is in seconds of lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=patience)) as connection:
            yield connection
    except sqlite3.OperationalError as error:
        raise BenchmarkError(
            f"{path}: {error}. The {option} folder must be writable, on a disk with free space."
        ) from error
    except sqlite3.DatabaseError as error:
        raise BenchmarkError(f"{path} is damaged ({error}). {remedy}") from error


def require_format(path: Path, found: object, newest: int) -> None:
    if not isinstance(found, int):
        raise ValueError(f"its format, {found!r}, is no whole number")
    if found > newest:
        raise BenchmarkError(f"{path} has format {found}, of a newer vesselbench. Upgrade it.")


def json_bytes(content: object) -> bytes:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(content, indent=1)
    text = re.sub(r"\[\n[-+.,\de\s]*\]", lambda found: "".join(found[0].split()), text)
    return text.encode() + b"\n"


def folder_name(text: str) -> str:
    """One visible path component that resembles a user's text."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:60] or "_"
