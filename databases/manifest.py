"""A user's CSV manifest: image, label and optionally label2, fov, subject, group and split."""

import os
from collections import Counter
from pathlib import Path

from databases.csv_rows import SIDES, Rows, read_rows
from databases.files import FOLDERS, drive_as_folder, picture_stem
from databases.splits import train_on
from databases.survey import Survey

_OPTIONAL = ("label2", "fov", "subject", "group", "split")


def survey_manifest(manifest: Path) -> Survey:
    survey = Survey(manifest.stem, manifest)
    rows = read_rows(manifest, ("image", "label"), _OPTIONAL)
    images = _image_paths(survey, rows)
    ids = _ids(images)
    for line, image_id in ids.items():
        for role in FOLDERS:
            if role in rows[line]:
                survey.files[role][image_id] = [_resolve(manifest, rows[line][role])]
    subjects = {image_id: rows[line].get("subject", image_id) for line, image_id in ids.items()}
    survey.groups = {image_id: rows[line].get("group", "") for line, image_id in ids.items()}
    if any("subject" in row for row in rows.values()):
        survey.problems += [
            f"{manifest}, line {line}: the subject is empty. Fill it in on every line."
            for line in ids
            if "subject" not in rows[line]
        ]
    tested: set[str] = set()
    if any("split" in row for row in rows.values()):
        training = _stated_training(survey, rows, ids, subjects)
        survey.splits["standard"] = train_on(training)
        tested = set(ids.values()) - training
    survey.pair(ids.values(), subjects, second_ids=tested)
    return survey


def _resolve(manifest: Path, cell: str) -> Path:
    path = os.path.expanduser(cell.replace("\\", "/"))  # noqa: PTH111 (never raises on "~a.png")
    return Path(os.path.normpath(manifest.parent / path))


def _image_paths(survey: Survey, rows: Rows) -> dict[int, Path]:
    """Return the image of each line, once each."""
    lines: dict[Path, int] = {}
    for line, row in rows.items():
        where = f"{survey.location}, line {line}:"
        path = _resolve(survey.location, row.get("image", ""))
        if "image" not in row or "label" not in row:
            survey.problems.append(f"{where} no image or no label. Fill in or remove the line.")
        elif lines.setdefault(path, line) != line:
            survey.problems.append(
                f"{where} {row['image']} is on line {lines[path]} too. Keep one."
            )
    return {line: path for path, line in lines.items()}


def _ids(images: dict[int, Path]) -> dict[int, str]:
    """Return paths below the images' common folder, with a suffix only where two need it."""
    if not images:
        return {}
    places = {line: drive_as_folder(path) for line, path in images.items()}
    base = os.path.commonpath([place.parent for place in places.values()])
    names = {line: place.relative_to(base) for line, place in places.items()}
    short = {line: p.with_name(picture_stem(p) or p.name) for line, p in names.items()}
    uses = Counter(short.values())
    return {line: (p if uses[p] == 1 else names[line]).as_posix() for line, p in short.items()}


def _stated_training(
    survey: Survey, rows: Rows, ids: dict[int, str], subjects: dict[str, str]
) -> set[str]:
    sides: dict[str, set[str]] = {"train": set(), "test": set()}
    for line, image_id in ids.items():
        stated = rows[line].get("split", "")
        if side := SIDES.get(stated.lower()):
            sides[side].add(image_id)
        else:
            survey.problems.append(
                f"{survey.location}, line {line}: the split is {stated!r}. Write train or test."
            )
    trained, tested = ({subjects[image_id] for image_id in side} for side in sides.values())
    survey.problems += [
        f"{survey.location}: subject {subject} is in both train and test. Keep it on one side."
        for subject in sorted(trained & tested)
    ]
    if not tested and not survey.problems:
        survey.refused["standard"] = (
            f"{survey.location} marks no image as test. Mark some, or use `--split two-fold`."
        )
    return sides["train"]
