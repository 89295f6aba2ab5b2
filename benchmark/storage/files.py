"""Writing files so that a reader never sees half of one."""

import os
import re
import shutil
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from benchmark.base.errors import BenchmarkError

PAUSES = (0.02, 0.1, 0.4, 1.5)  # seconds between the tries to get at a file that is open


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a hidden sibling to fill, as a file or a folder; it then takes the place of `path`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.part")
    try:
        yield draft
        replace_file(draft, path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
        with suppress(OSError):  # on a read-only disk it is not even "missing"
            draft.unlink()


def replace_file(source: Path, target: Path) -> None:
    """Rename a file or a folder, replacing any file that has the name."""
    if target.is_dir():  # Windows refuses that as it does an open file, but waiting cannot help
        source.replace(target)
    else:
        _once_closed(lambda: source.replace(target))


def remove_file(path: Path) -> None:
    _once_closed(lambda: path.unlink(missing_ok=True))


def _once_closed(change: Callable[[], object]) -> None:
    """Retry a change to a file. Windows refuses it while a virus scanner has the file open."""
    for pause in PAUSES:
        with suppress(PermissionError):
            change()
            return
        time.sleep(pause)
    try:
        change()
    except PermissionError as error:
        cause = f"{error.strerror}. If another program has it open, close it and repeat the command"
        raise PermissionError(error.errno, cause, error.filename) from error


def require_writable(folder: Path) -> None:
    """Create the folder, and raise now if results could not be written into it later."""
    folder.mkdir(parents=True, exist_ok=True)
    if not os.access(folder, os.W_OK):
        raise BenchmarkError(f"{folder} is not writable. Give another folder for the results.")


def remove_drafts(folder: Path) -> None:
    """Delete the drafts of killed commands. No other command may be writing into `folder`."""
    for draft in folder.rglob(f".{'?' * 32}.part"):
        draft.unlink()


def write_file(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


def folder_name(text: str) -> str:
    """Return a safe, visible file name that resembles a user's text."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:60] or "_"
