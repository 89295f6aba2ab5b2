"""A user's folder: images/ and labels/, optionally labels2/ and fov/, paired by file name."""

import re
import shlex
import unicodedata
from collections.abc import Collection, Iterator
from pathlib import Path

from databases.builtin import BUILTIN, gather
from databases.errors import DataError
from databases.files import FOLDERS, Role, files_below, picture_name
from databases.split_file import SPLIT_FILE, read_split
from databases.splits import train_on
from databases.survey import Survey

_CHANNEL = "_0000"
_SUFFIX = re.compile(r"[ ._-](labels?2?|mask|manual[12]?|gt|seg|vessels?|fov|fov_mask)$")


def survey_folder(root: Path) -> Survey:
    folders = {path.name.lower(): path for path in root.glob("*/")}
    survey = Survey(root.name, root)
    files = survey.files
    # nnU-Net's folders end in Tr and Ts. Its test images count only if they have labels.
    parts = [""] if "images" in folders else ["tr", "ts"] if "labelsts" in folders else ["tr"]
    images, labels, seconds, fovs = (
        [found for part in parts for found in _pictures(folders.get(folder + part))]
        for folder in FOLDERS.values()
    )
    # nnU-Net also numbers the channels of images, but not of labels.
    numbered = all(name.endswith(_CHANNEL) for name, _ in images)
    if numbered and not all(_CHANNEL in name for name, _ in labels):
        images = [(name.removesuffix(_CHANNEL), path) for name, path in images]
    ids: dict[str, set[str]] = {}
    for name, path in images:
        files["image"].setdefault(name, []).append(path)
        ids.setdefault(name.casefold(), set()).add(name)
    masks: dict[Role, list[tuple[str, Path]]] = {"label": labels, "label2": seconds, "fov": fovs}
    for role, pictures in masks.items():
        for name, path in pictures:
            if owner := _owner(name, ids) or _owner(name.removesuffix(_CHANNEL), ids):
                files[role].setdefault(owner, []).append(path)
            else:
                survey.problems.append(f"{path} has no image of that name. Rename or remove it.")
    if not files["label"]:
        _refuse_builtin_layout(root)
    needed = {kind + part for kind in ("images", "labels") for part in parts}
    if not images or not needed <= folders.keys():
        raise DataError(
            f"{root} is not a database. Expected pictures in images/ and labels/ (optionally "
            "labels2/ and fov/), paired by file name, or the path of a CSV manifest."
        )
    subjects, tested = {}, set[str]()
    if (root / SPLIT_FILE).exists():
        survey.split_file = stated = read_split(root / SPLIT_FILE, files["image"])
        subjects, survey.groups = stated.subjects, stated.groups
        tested = tested.union(*(test for _, test in stated.folds))
    elif "ts" in parts:
        tested = {name for name, path in images if not path.is_relative_to(folders["imagestr"])}
        survey.splits["standard"] = train_on(files["image"].keys() - tested)
    survey.pair(files["image"], subjects, second_ids=tested)
    return survey


def _pictures(folder: Path | None) -> Iterator[tuple[str, Path]]:
    """Yield each picture with its id: its path in the folder, without the suffix."""
    if folder is None:
        return
    for path in files_below(folder):
        if stem := picture_name(path):
            name = path.relative_to(folder).with_name(stem).as_posix()
            # macOS stores accents as separate characters.
            yield unicodedata.normalize("NFC", name), path


def _owner(name: str, ids: dict[str, set[str]]) -> str | None:
    """Return the id of a mask's image: the same name, or else but for letter case or a suffix."""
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
