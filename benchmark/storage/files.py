"""Writing files so that a reader never sees half of one."""

import json
import os
import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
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
        with suppress(OSError):  # on a read-only disk it is not even "missing"
            draft.unlink()


def require_writable(folder: Path) -> None:
    """Before the work, whose result could otherwise not be kept."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BenchmarkError(f"{folder} is not writable. Give another folder for the results.")


def remove_drafts(folder: Path) -> None:
    """What a killed command left below a folder that no other command is writing into."""
    for draft in folder.rglob(f".{'?' * 32}.part"):
        draft.unlink()


def write_file(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


def json_bytes(content: object) -> bytes:
    """Indented, but with each list of numbers on one line."""
    text = json.dumps(content, indent=1)
    text = re.sub(r"\[\n[-+.,\de\s]*\]", lambda found: "".join(found[0].split()), text)
    return text.encode() + b"\n"


def folder_name(text: str) -> str:
    """One visible path component that resembles a user's text."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:60] or "_"
