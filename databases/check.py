"""Decodes every file of a database and lists all that is wrong with it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from databases.errors import DataError
from databases.files import Role, find_fov, read_role
from databases.images import read_image
from databases.survey import Survey

_THREADS = 4  # bounds the memory: one decoded picture each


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
    files = [
        (role, path) for role, ids in survey.files.items() for one in ids.values() for path in one
    ]

    def problem(file: tuple[Role, Path]) -> str | None:
        role, path = file
        try:
            if role == "image" and not survey.files["fov"]:
                find_fov(read_image(path), path)
            else:
                read_role(role, path)
        except DataError as error:
            return str(error)
        return None

    problems = survey.problems + [one for e in survey.entries for one in e.header_problems()]
    with ThreadPoolExecutor(_THREADS) as pool:
        problems += filter(None, pool.map(problem, files))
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
