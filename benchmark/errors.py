"""Requests that the harness cannot serve."""

from collections.abc import Collection
from difflib import get_close_matches
from numbers import Integral


class BenchmarkError(ValueError):
    """Its message is one line that names the thing, the cause and the way out."""


class OutOfTimeError(Exception):
    """--max-minutes has passed, and all work so far is kept. The message says where it stopped."""


def require_count(option: str, value: object, least: int) -> None:
    """None stands for an option that is left out."""
    if value is not None and not (isinstance(value, Integral) and int(value) >= least):
        raise BenchmarkError(f"{option} {value!r} is not valid: give a whole number from {least}.")


def require_known(kind: str, name: object, known: Collection[str]) -> None:
    """Refuse a name that is not among `known`, suggesting the nearest one."""
    if not isinstance(name, str) or name not in known:
        nearest = get_close_matches(str(name).lower(), known, n=1)
        hint = f"Did you mean {nearest[0]}? " if nearest else ""
        raise BenchmarkError(f"{name!r} is not a {kind}. {hint}Choose from: {', '.join(known)}.")
