"""Requests that the harness cannot serve."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral

_NO_MEMORY = re.compile(
    "Insufficient memory|bad_alloc|allocate memory|can't start new thread|failed to map segment"
)


class BenchmarkError(ValueError):
    """Bad input. The message is one line that names the thing, the cause and the remedy."""


class OutOfTimeError(Exception):
    """--max-minutes has passed, and all work so far is kept. The message says where it stopped."""


def is_out_of_memory(error: BaseException) -> bool:
    """Whether an error means a lack of memory, which each library words in its own way."""
    return isinstance(error, MemoryError) or bool(_NO_MEMORY.search(str(error)))


def require_count(option: str, value: object, least: int) -> None:
    """Refuse a value that is neither None nor a whole number from `least`."""
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise BenchmarkError(f"{option} {value!r} is not valid: give a whole number from {least}.")


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among `known`, suggesting the nearest one."""
    if not isinstance(name, str) or name not in known:
        nearest = get_close_matches(str(name).lower(), known, n=1)
        hint = f"Did you mean {nearest[0]}? " if nearest else ""
        raise BenchmarkError(f"{name!r} is not a {kind}. {hint}Choose from: {', '.join(known)}.")
