"""What the method of outside predictions was trained on, as `score --train-db` states it."""

import os
import re
from dataclasses import replace
from difflib import get_close_matches
from typing import NamedTuple

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.opening import open_one_database
from benchmark.running.planning import source_name
from benchmark.settings.params import UNTRAINED
from databases.catalog import NAMES, builtin_name, default_data_dir, is_present
from databases.sample import Database


class Origin(NamedTuple):
    trained_on: str  # as records store it; empty for the scored database itself
    note: str
    source: Database | None = None  # if its images are needed and at hand


def find_origin(scored: Database, options: Options, needs_images: bool) -> Origin:
    """Resolve --train-db. It may name a database that is not here, and downloads none."""
    if options.train_db is None:
        return Origin("", "what their method was trained on is not checked")
    text, source = options.train_db.strip(), None
    if text.lower() == UNTRAINED:
        return Origin(UNTRAINED, "their method is stated to be untrained")
    if name := builtin_name(text):
        is_own = scored.builtin and name == scored.name
        # Built-in databases share no image, so those need no search for copies.
        is_needed = (needs_images or not scored.builtin) and not is_own
        if is_needed and is_present(name, options.data or default_data_dir()):
            source = open_one_database(name, replace(options, split=None))
    elif _is_path(text) and text != scored.name:
        source = open_one_database(text, replace(options, split=None))
        name, is_own = source_name(source), source.location == scored.location
    else:
        name, is_own = text, text == scored.name
        if not is_own:
            _refuse_bad_name(text, scored)
    if is_own:
        return Origin("", "their method is stated to be trained on the training images")
    return Origin(name, f"their method is stated to be trained on {name}", source)


def _is_path(text: str) -> bool:
    exists = os.path.exists(os.path.expanduser(text))  # noqa: PTH110, PTH111 (never raise)
    return exists or os.sep in text or text.lower().endswith(".csv")


def _refuse_bad_name(text: str, scored: Database) -> None:
    if text in ("", "all") or not text.isprintable():
        raise BenchmarkError(f"--train-db {text!r} names no database. Give a name, or none.")
    if scored.original in map(builtin_name, re.findall("[a-z]+", text.lower())):
        raise BenchmarkError(
            f"--train-db {text} includes {scored.original}, which is scored here, so its test "
            "images may have trained the model. Leave out --train-db, and give the --split that "
            "you trained under."
        )
    if near := get_close_matches(text.lower(), [*NAMES, UNTRAINED], 1, 0.8):
        raise BenchmarkError(
            f"--train-db {text}: did you mean {near[0]}? If not, give a name that is less like it."
        )
