"""Opens a database by its name or path."""

import difflib
import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from databases.builtin import BUILTIN as BUILTIN
from databases.builtin import locate, named, survey_builtin
from databases.check import pixel_problems
from databases.description import Description
from databases.errors import DataError
from databases.folder import survey_folder
from databases.manifest import survey_manifest
from databases.phantom import phantom_entries
from databases.sample import Database, Entry
from databases.splits import SPLITS, Split, make_folds, two_fold_by_subject
from databases.survey import Survey

NAMES = (*BUILTIN, "phantom")
_PHANTOM_OBSERVERS = ("truth", "simulated")


@dataclass(frozen=True)
class Report:
    """What `check_database` found."""

    name: str
    found: int  # images
    expected: int | None  # None for a user's database
    observers: tuple[str, ...]  # those with any label
    note: str = ""  # what a figure from this copy must add
    problems: tuple[str, ...] = ()


def default_data_dir() -> Path:
    if chosen := os.environ.get("BENCHMARK_DATA"):
        return Path(chosen).expanduser()
    return platformdirs.user_cache_path("vesselbench", appauthor=False) / "data"


def builtin_name(text: str) -> str | None:
    """Return the built-in database that the text names; None for a path or an unknown name."""
    if description := named(text):
        return description.name
    return "phantom" if text.lower() == "phantom" else None


def describe(name: str) -> Description:
    """Return the description of a built-in database that has files."""
    if description := named(name):
        return description
    if builtin_name(name):
        raise DataError("The phantom is generated, so it has no files. Use `--db phantom` as is.")
    raise DataError(f"There is no built-in database '{name}'. {_suggest(name, BUILTIN)}")


def is_present(name: str, data_dir: Path) -> bool:
    """Whether any file of a built-in database is there. The phantom always is."""
    return builtin_name(name) == "phantom" or any(locate(describe(name), data_dir)[1].values())


def open_database(name_or_path: str, data_dir: Path, split: str | None = None) -> Database:
    """Pair a database's files and check their headers, without decoding any pixels."""
    split = (split or "standard").lower()
    if split not in SPLITS:
        raise DataError(f"There is no split '{split}'. {_suggest(split, SPLITS)}")
    if builtin_name(name_or_path) == "phantom":
        split, lists = _choose_split("phantom", split, {}, phantom_entries())
        folds = make_folds(lists, phantom_entries())
        return Database("phantom", split, folds, _PHANTOM_OBSERVERS, synthetic=True)

    survey = _survey(name_or_path, data_dir)
    builtin = named(name_or_path) is not None
    if split in survey.refused:
        raise DataError(survey.refused[split])
    if problems := survey.problems or survey.header_problems():
        target = f"{survey.name} --data {shlex.quote(str(data_dir))}"
        check = f"benchmark data check {target if builtin else shlex.quote(name_or_path)}"
        count = f" ({len(problems) - 1} more so far)" if len(problems) > 1 else ""
        raise DataError(f"{problems[0]} Run `{check}` to list every problem{count}.")

    entries = survey.entries
    split, lists = _choose_split(survey.name, split, survey.splits, entries)
    tested = {entry.id for fold in make_folds(lists, entries) for entry in fold.test}
    second = all(entry.label2 for entry in entries if entry.id in tested)
    if not second:
        entries = [replace(entry, label2=None) for entry in entries]
    return Database(
        name=survey.name,
        location="" if builtin else str(survey.location),
        split=split,
        folds=make_folds(lists, entries),
        observers=survey.observers[: 2 if second else 1],
        fov_source="database" if entries[0].fov else "estimated",
        note=survey.note,
    )


def check_database(name_or_path: str, data_dir: Path) -> Report:
    """Decode every file and list every problem. Raises only if there is no database at all."""
    if builtin_name(name_or_path) == "phantom":
        count = len(phantom_entries())
        return Report("phantom", count, count, _PHANTOM_OBSERVERS)
    description = named(name_or_path)
    survey = _survey(name_or_path, data_dir)
    problems = [*survey.problems, *survey.header_problems(), *pixel_problems(survey)]
    note = survey.note
    if survey.refused and description:
        note += "; use `--split two-fold`"
    else:
        problems += survey.refused.values()
    labels = survey.files["label"], survey.files["label2"]
    observers = tuple(name for name, has in zip(survey.observers, labels, strict=False) if has)
    found, expected = len(survey.files["image"]), description.images if description else None
    return Report(survey.name, found, expected, observers, note, tuple(dict.fromkeys(problems)))


def _survey(name_or_path: str, data_dir: Path) -> Survey:
    if description := named(name_or_path):
        return survey_builtin(description, data_dir)
    # Unlike resolve(), abspath keeps the name of a link; unlike absolute(), it names ".." too.
    path = Path(os.path.abspath(os.path.expanduser(name_or_path)))  # noqa: PTH100, PTH111
    if not name_or_path or not os.path.exists(path):  # noqa: PTH110 (never raises)
        raise DataError(
            f"'{name_or_path}' is no built-in database, folder or manifest. "
            + _suggest(name_or_path, NAMES)
        )
    return survey_folder(path) if path.is_dir() else survey_manifest(path)


def _choose_split(
    name: str, split: str, stated: Mapping[str, Split], entries: Sequence[Entry]
) -> tuple[str, Split]:
    if split in stated:
        return split, stated[split]
    if split in ("standard", "two-fold"):
        return "two-fold", two_fold_by_subject(entries)
    offered = " or ".join(dict.fromkeys([*stated, "two-fold"]))
    raise DataError(f"{name} has no split '{split}'. Use {offered}.")


def _suggest(text: str, names: Collection[str]) -> str:
    near = difflib.get_close_matches(text.lower(), names, n=1, cutoff=0.5)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from {', '.join(names)}."
