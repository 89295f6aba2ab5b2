"""Decodes every file of a database and lists all that is wrong with it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from databases.errors import DataError
from databases.files import Role, find_fov, read_role
from databases.label_checks import label_doubt
from databases.survey import Survey

_THREADS = 4  # bounds the memory: one decoded sample each


@dataclass(frozen=True)
class Report:
    name: str
    location: str
    found: int  # images
    expected: int | None  # None for a user's database
    observers: tuple[str, ...]  # those with any label
    note: str  # what a figure from this copy must add
    problems: tuple[str, ...]


def check_survey(survey: Survey, expected: int | None) -> Report:
    problems = survey.problems + [
        problem for entry in survey.entries for problem in entry.header_problems()
    ]
    ids = sorted({name for files in survey.files.values() for name in files})
    with ThreadPoolExecutor(_THREADS) as pool:
        problems += chain.from_iterable(pool.map(partial(_problems, survey), ids))
    labels = (survey.files["label"], survey.files["label2"])
    return Report(
        name=survey.name,
        location=str(survey.location),
        found=len(survey.files["image"]),
        expected=expected,
        observers=tuple(name for name, has in zip(survey.observers, labels, strict=False) if has),
        note=survey.note,
        problems=tuple(dict.fromkeys(problems)),
    )


def _problems(survey: Survey, name: str) -> list[str]:
    """Decode the files of one id, and hold its labels against its image."""
    problems = []
    decoded: dict[Role, tuple[Path, Any]] = {}
    for role, files in survey.files.items():
        for path in files.get(name, ()):
            try:
                decoded[role] = path, read_role(role, path)
                if role == "image" and not survey.files["fov"]:
                    decoded["fov"] = path, find_fov(decoded[role][1], path)
            except DataError as error:
                problems.append(str(error))
    sizes = {pixels.shape[:2] for _, pixels in decoded.values()}
    if "image" in decoded and "fov" in decoded and len(sizes) == 1:
        image, fov = decoded.pop("image")[1], decoded.pop("fov")[1]
        problems += [
            f"{path} {doubt}. Check that it is the label of {name}."
            for path, label in decoded.values()
            if (doubt := label_doubt(image, fov, label))
        ]
    return problems
