"""Results of a plug-in without a version serve only the run that made them."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.base.digests import value_digest
from benchmark.storage.files import write_file
from methods.contract import Method


@contextmanager
def run_id(method: type[Method], folder: Path, say: Callable[[str], None]) -> Iterator[str]:
    """Yield the text to add to the keys of a method's results; empty if they may be reused.

    A file in `folder` keeps it after a kill or Ctrl-C, so that the next run resumes. It goes after
    an error, since the user will change something before trying again.
    """
    if method.reusable:
        yield ""
        return
    path = folder / f".unfinished-{value_digest(method.name, method.version)[:16]}"
    if path.exists():
        say(f"Resuming a run of {method.name} that was cut off. To start anew, delete {path}.")
        text = path.read_text()
    else:
        write_file(path, (text := uuid.uuid4().hex).encode())
    try:
        yield text
    except Exception:
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)
