"""Finds a built-in database's files by name, anywhere below its folder and in any format."""

import re
import shlex
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path, PurePath
from pkgutil import resolve_name

from databases.description import Description
from databases.errors import DataError
from databases.files import FOLDERS, Role, files_below, picture_stem
from databases.splits import train_on
from databases.survey import Candidates, Survey

# A new database needs a line here and nothing else outside its own file.
_REGISTERED = (
    "databases.stare:STARE",
    "databases.drive:DRIVE",
    "databases.chase:CHASE",
    "databases.hrf:HRF",
    "databases.aria:ARIA",
    "databases.fives:FIVES",
)
BUILTIN: Mapping[str, Description] = {
    description.name: description for description in map(resolve_name, _REGISTERED)
}
ALL = tuple(name for name, description in BUILTIN.items() if description.in_all)


def named(text: str) -> Description | None:
    """Return the database that a name such as `STARE` or `chase-db1` stands for."""
    plain = re.sub(r"[ _-]", "", text.lower())
    for database in BUILTIN.values():
        if plain in (database.name, database.title.lower().replace("_", ""), *database.aliases):
            return database
    return None


def identify(description: Description, path: PurePath) -> tuple[Role, str] | None:
    """Return the role and id of a file, or None if it does not belong to the database."""
    if (stem := picture_stem(path)) is None:
        return None
    text = f"{path.parent.parent.name}/{path.parent.name}/{stem}".lower().replace(" ", "")
    for role, pattern in description.patterns.items():
        if match := re.search(pattern + "$", text):
            if description.training_folder:
                return role, f"{match[1]}/{match[2].upper()}"
            if description.optional:
                return role, match[1]
            return next(((role, id_) for id_ in description.ids if id_.lower() == match[1]), None)
    return None


def place(role: Role, image_id: str) -> PurePath:
    """Return the folder, below the database's, in which `identify` finds an imported file."""
    return PurePath(image_id).parent / FOLDERS[role]


def gather(description: Description, paths: Iterable[Path]) -> Candidates:
    files: Candidates = {role: {} for role in FOLDERS}
    for path in paths:
        if found := identify(description, path):
            files[found[0]].setdefault(found[1], []).append(path)
    return files


def locate(description: Description, data_dir: Path) -> tuple[Path, Candidates]:
    """Return the database's folder and files; if it is absent, the folder that it would get."""
    data_dir = data_dir.expanduser().absolute()
    folders = [path for path in sorted(data_dir.glob("*/")) if named(path.name) is description]
    for folder in folders:
        if any((files := gather(description, files_below(folder))).values()):
            return folder, files
    if not folders:
        files = gather(description, files_below(data_dir))
        # Files named like the images prove nothing: they may be somebody's predictions.
        if files["label"] or files["fov"] or named(data_dir.name) is description:
            return data_dir, files
    return folders[0] if folders else data_dir / description.title, gather(description, ())


def how_to_get(description: Description, data_dir: Path | None = None) -> str:
    """Return the instructions for importing a database by hand."""
    archives, page = " ".join(description.archives), description.page or description.address
    data = f" --data {shlex.quote(str(data_dir))}" if data_dir else ""
    return (
        f"{description.how_to_fetch} its files at {page} and run "
        f"`benchmark data get {description.name} --from {archives}{data}`."
    )


def survey_builtin(description: Description, data_dir: Path) -> Survey:
    root, files = locate(description, data_dir)
    if not any(files.values()):
        raise DataError(
            f"{description.title} is not in {data_dir}. {how_to_get(description, data_dir)}"
        )
    survey = Survey(description.name, root, files, description.observers)
    survey.splits = dict(description.splits)
    ids = {*files["image"], *files["label"]}
    if len(ids) < description.images:
        ids |= set(description.ids)
    if folder := description.training_folder:
        survey.splits["standard"] = train_on(name for name in ids if name.startswith(f"{folder}/"))
    if description.withheld and files["label"].keys().isdisjoint(description.withheld):
        ids -= set(description.withheld)
        files["label2"].clear()
        survey.notes.append(f"no test labels, so only the {len(ids)} training images")
        refusal = (
            f"{root} has no test labels; the official download lacks them. Use `--split two-fold`, "
            f"which scores the {len(ids)} training images, or import a copy that has the labels."
        )
        survey.refused = {name: refusal for name in survey.splits if name != "two-fold"}
    survey.groups = {image_id: description.group(image_id) for image_id in ids}
    survey.pair(ids, description.subjects, description.second_ids)
    if description.optional or description.training_folder:  # no list says what a copy must hold
        if len(ids) != description.images:
            absent = ", ".join(name for name in description.optional if name not in ids)
            count = f"{len(ids)} of {description.images} images"
            survey.notes.append(count + (absent and f" (no {absent})"))
        if len(description.observers) > 1 and not files["label2"]:
            survey.notes.append(f"observer {description.observers[0]} only")
    # Scores of a resized copy do not compare with published ones.
    with suppress(DataError):  # reported with the other headers
        if survey.entries and (size := survey.entries[0].size()) != description.size:
            survey.notes.append("resized to {} x {} from {} x {}".format(*size, *description.size))
    return survey
