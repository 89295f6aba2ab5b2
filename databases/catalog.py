"""Opens a database by its name or path."""

import difflib
import os
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import platformdirs

from databases.builtin import ALL as ALL
from databases.builtin import BUILTIN as BUILTIN
from databases.builtin import locate, named, survey_builtin
from databases.check import pixel_problems
from databases.description import Description
from databases.errors import DataError
from databases.folder import survey_folder
from databases.manifest import survey_manifest
from databases.phantom import phantom_entries
from databases.sample import Database, Entry
from databases.split_file import is_split_file, read_split
from databases.splits import (
    SPLITS,
    Split,
    leave_one_out,
    make_folds,
    parted_subjects,
    two_fold_by_subject,
)
from databases.survey import Survey

NAMES = (*BUILTIN, "phantom")
SOURCE_FILE, EXPORTED_FROM = "source.txt", "Exported from "  # an export's file, and how it starts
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
    split = split or "standard"
    if not is_split_file(split) and (split := split.lower()) not in SPLITS:
        raise DataError(
            f"There is no split '{split}'. {_suggest(split, SPLITS)} Your own is a .csv file."
        )
    if builtin_name(name_or_path) == "phantom":
        phantom = _divide(Survey("phantom", Path()), phantom_entries(), split)
        return replace(phantom, observers=_PHANTOM_OBSERVERS, synthetic=True)

    survey = _survey(name_or_path, data_dir)
    builtin = named(name_or_path) is not None
    if split in survey.refused:
        raise DataError(survey.refused[split])
    if problems := survey.problems or survey.header_problems():
        target = f"{survey.name} --data {shlex.quote(str(data_dir))}"
        check = f"benchmark data check {target if builtin else shlex.quote(name_or_path)}"
        count = f" ({len(problems) - 1} more so far)" if len(problems) > 1 else ""
        raise DataError(f"{problems[0]} Run `{check}` to list every problem{count}.")

    database = _divide(survey, survey.entries, split)
    tested = database.test_entries
    second = all(entry.label2 for entry in survey.entries if entry.id in tested)
    if not second and survey.files["label2"]:
        database = _divide(survey, [replace(entry, label2=None) for entry in survey.entries], split)
    exported_from = "" if builtin else _exported_from(survey)
    return replace(
        database,
        location="" if builtin else str(survey.location),
        exported_from=exported_from,
        synthetic=exported_from == "phantom",
        observers=survey.observers[: 2 if second else 1],
        fov_source="database" if survey.entries[0].fov else "estimated",
    )


def open_splits(name_or_path: str, data_dir: Path) -> list[Database]:
    """Open a database under each named split that it offers, the default one first."""
    description = named(name_or_path)
    opened, errors = {}, []
    own = description.splits if description else ()
    for split in dict.fromkeys(["standard", *own, "two-fold", "leave-one-out"]):
        try:
            database = open_database(name_or_path, data_dir, split)
            opened[database.split] = database
        except DataError as error:
            errors.append(error)
    if not opened:
        raise errors[0]
    return list(opened.values())


def check_database(name_or_path: str, data_dir: Path) -> Report:
    """Decode every file and list every problem. Raises only if there is no database at all."""
    if builtin_name(name_or_path) == "phantom":
        count = len(phantom_entries())
        return Report("phantom", count, count, _PHANTOM_OBSERVERS)
    description = named(name_or_path)
    survey = _survey(name_or_path, data_dir)
    empty = description.empty_labels if description else ()
    problems = [*survey.problems, *survey.header_problems(), *pixel_problems(survey, empty)]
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


def _exported_from(survey: Survey) -> str:
    """Return the database that a folder's source file names, if the images still have its size."""
    path = survey.location / SOURCE_FILE
    if not path.is_file():
        return ""
    with path.open(encoding="utf-8", errors="replace") as file:
        name = file.readline(100).strip().removeprefix(EXPORTED_FROM)
    if name not in NAMES:
        return ""
    size = BUILTIN[name].size if name in BUILTIN else phantom_entries()[0].size()
    return name if all(entry.size() == size for entry in survey.entries) else ""


def _divide(survey: Survey, entries: Sequence[Entry], split: str) -> Database:
    """Divide entries by a split's name or file."""
    file, path = survey.split_file if split == "standard" else None, ""
    if is_split_file(split):
        file = read_split(Path(split).expanduser(), [entry.id for entry in entries])
        split, path = file.name, str(file.path.absolute())
    warnings = []
    if file:
        listed, entries = file.ids, [*map(file.described, entries)]
        folds = make_folds(file.folds, [entry for entry in entries if entry.id in listed])
        if left_out := [entry.id for entry in entries if entry.id not in listed]:
            count = f"{len(left_out)} of {len(entries)} images"
            warnings.append(f"{file.path.name} leaves out {count} ({_some(left_out)})")
        known = {entry.id: entry.subject for entry in entries}
        stated = known | file.subjects
        if parted := parted_subjects(file.folds, known) or parted_subjects(file.folds, stated):
            warnings.append(
                f"{file.path.name} has eyes of one subject in both train and test "
                f"({_some(parted)}), which may flatter the scores"
            )
    else:
        split, lists = _named_split(survey, split, entries)
        folds = make_folds(lists, entries)
    if not all(fold.test for fold in folds):
        raise DataError(
            f"{survey.location} has no test image of the {split} split. Add them, or use "
            "`--split two-fold`."
        )
    note, warning = ", ".join([*survey.notes, *warnings]), ", ".join(warnings)
    return Database(survey.name, split, folds, (), split_file=path, note=note, warning=warning)


def _named_split(survey: Survey, split: str, entries: Sequence[Entry]) -> tuple[str, Split]:
    if split in survey.splits:
        return split, survey.splits[split]
    if split in ("standard", "two-fold"):
        return "two-fold", two_fold_by_subject(entries)
    if split == "leave-one-out":
        return split, leave_one_out({entry.id: entry.subject for entry in entries})
    offered = ", ".join(dict.fromkeys([*survey.splits, "two-fold", "leave-one-out"]))
    raise DataError(f"{survey.name} has no split '{split}'. Use {offered} or a .csv file.")


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + f" and {len(names) - 3} more" * (len(names) > 3)


def _suggest(text: str, names: Collection[str]) -> str:
    near = difflib.get_close_matches(text.lower(), names, n=1, cutoff=0.5)
    return f"Did you mean '{near[0]}'?" if near else f"Choose from {', '.join(names)}."
