"""A user's folder: images/ and labels/, optionally labels2/ and fov/, paired by file name."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from databases.builtin import BUILTIN, gather
from databases.errors import DataError
from databases.files import FOLDERS, files_below, picture_stem
from databases.survey import Candidates, Survey

_SUFFIX = re.compile(r"[ ._-](labels?2?|mask|manual[12]?|gt|seg|vessels?|fov|fov_mask)$")


def survey_folder(root: Path) -> Survey:
    folders = {path.name.lower(): path for path in root.glob("*/")}
    files: Candidates = {role: {} for role in FOLDERS}
    survey = Survey(root.name, root, files)
    for one, path in _pictures(folders.get("images")):
        files["image"].setdefault(one, []).append(path)
    ids: dict[str, list[str]] = {}
    for one in files["image"]:
        ids.setdefault(one.casefold(), []).append(one)
    for role in ("label", "label2", "fov"):
        for name, path in _pictures(folders.get(FOLDERS[role])):
            if owner := _owner(name, ids):
                files[role].setdefault(owner, []).append(path)
            else:
                survey.problems.append(f"{path} has no image of that name. Rename or remove it.")
    if not files["label"]:
        _refuse_builtin_layout(root)
    if not files["image"] or "labels" not in folders:
        raise DataError(
            f"{root} is not a database. Expected pictures in images/ and labels/ (optionally "
            "labels2/ and fov/), paired by file name, or the path of a CSV manifest."
        )
    survey.pair(files["image"], subjects={})
    return survey


def _pictures(folder: Path | None) -> Iterator[tuple[str, Path]]:
    """Each picture with its id: its path in the folder, without the suffix."""
    if folder is None:
        return
    for path in files_below(folder):
        if stem := picture_stem(path):
            one = path.relative_to(folder).with_name(stem).as_posix()
            # macOS stores accents as separate characters.
            yield unicodedata.normalize("NFC", one), path


def _owner(name: str, ids: dict[str, list[str]]) -> str | None:
    """The image of that name; else the only one in another letter case or without a suffix."""
    folded = name.casefold()
    alike: Collection[str] = ids.get(folded) or ids.get(_SUFFIX.sub("", folded), [])
    if name in alike:
        return name
    return next(iter(alike)) if len(alike) == 1 else None


def _refuse_builtin_layout(root: Path) -> None:
    paths = list(files_below(root))
    for description in BUILTIN.values():
        if gather(description, paths)["label"]:
            raise DataError(
                f"{root} holds {description.title}. "
                f"Use `--db {description.name} --data {shlex.quote(str(root))}`."
            )
