"""Results of a plug-in without a version serve only the run that made them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from benchmark.base.digests import value_digest
from benchmark.storage.files import write_file
from methods.contract import Method


@contextmanager
def open_run(method: type[Method] | None, folder: Path, scope: str) -> Iterator[tuple[str, bool]]:
    """Yield the id to append to the keys of a method's results, and whether that run is resumed.

    The id is empty if results may be reused. Otherwise a file in `folder` keeps it after a kill or
    Ctrl-C, for the next command with that `scope`. The plug-in may have changed by then, so the
    caller computes a finished image again before it reuses any other.
    """
    if method is None or method.reusable:
        yield "", False
        return
    path = folder / f".unfinished-{value_digest(method.name, method.version, scope)[:16]}"
    if not (resumed := path.exists()):
        write_file(path, uuid.uuid4().hex.encode())
    try:
        yield path.read_text(), resumed
    except Exception:  # the user will change something before trying again
        path.unlink(missing_ok=True)
        raise
    path.unlink(missing_ok=True)


def resuming_message(repeatable: bool) -> str:
    if repeatable:
        return "Resuming a run that was cut off: the plug-in gives a finished image's result again."
    return "Starting anew: the plug-in does not repeat a result of the run that was cut off."
