"""Writing files and folders so that a reader never sees half of one."""

import re
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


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


def write_file(path: Path, content: bytes) -> None:
    with atomically(path) as draft:
        draft.write_bytes(content)


def folder_name(text: str) -> str:
    """One visible path component that resembles a user's text."""
    return re.sub(r"[^\w.-]+", "_", text).strip(".")[:60] or "_"
