"""Decodes every file of a database and lists what is wrong with the pixels."""

from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from databases.errors import DataError
from databases.files import Role, find_fov, read_role
from databases.fov import shows_several_eyes
from databases.label_checks import label_doubt
from databases.survey import Survey

_THREADS = 4  # bounds the memory: one decoded sample each


def pixel_problems(survey: Survey, empty: Collection[str] = ()) -> list[str]:
    """List the problems of every file. `empty` are the ids whose labels are published empty."""
    ids = sorted({name for files in survey.files.values() for name in files})
    with ThreadPoolExecutor(_THREADS) as pool:
        return list(chain.from_iterable(pool.map(partial(_problems, survey, empty), ids)))


def _problems(survey: Survey, empty: Collection[str], name: str) -> list[str]:
    """Decode the files of one id, and compare its labels with its image."""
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
    if "image" in decoded and shows_several_eyes(decoded["image"][1]):
        problems.append(f"{decoded['image'][0]} shows several eyes. Save each as its own file.")
    sizes = {pixels.shape[:2] for _, pixels in decoded.values()}
    if "image" in decoded and "fov" in decoded and len(sizes) == 1:
        image, fov = decoded.pop("image")[1], decoded.pop("fov")[1]
        problems += [
            f"{path} {doubt}. Check that it is the label of {name}."
            for path, label in decoded.values()
            if (name not in empty or label.any()) and (doubt := label_doubt(image, fov, label))
        ]
    return problems
