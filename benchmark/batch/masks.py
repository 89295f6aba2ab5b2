"""Pair images with the vessel masks that a user has made of them."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import dropwhile
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.batch.ledger import ledger_path
from benchmark.batch.segmenting import SegmentTask
from benchmark.execution.inputs import Inputs, name_choices
from databases.errors import DataError
from databases.files import files_below, folded, picture_stem
from databases.images import read_image


def find_masks(folder: Path, given: Iterable[Path]) -> dict[Path, str]:
    """Return each mask with its name: its place in the folder, without the suffix."""
    folder = Path(os.path.abspath(folder.expanduser()))  # noqa: PTH100 (as for the pictures)
    if ledger_path(folder, SegmentTask.command).exists():
        folder /= "masks"
    if not folder.is_dir():
        raise BenchmarkError(f"--masks {folder} is no folder. Give the folder of the masks.")
    if any(path.expanduser().resolve().is_relative_to(folder.resolve()) for path in given):
        raise BenchmarkError(f"--masks {folder} holds the pictures too. Keep the masks apart.")
    return {
        path: (path.parent.relative_to(folder) / stem).as_posix()
        for path in files_below(folder)
        if (stem := picture_stem(path))
    }


def pair_masks(inputs: Inputs, masks: dict[Path, str]) -> dict[str, Path]:
    """Return each picture's mask, which has its name, perhaps with an ending such as `_mask`.

    A file that cannot be read needs none: `segment` makes none of it, and it fails here too.
    """
    owners: defaultdict[str, set[str]] = defaultdict(set)
    for picture in inputs.pictures:
        path = Path(picture)
        parts = (*path.parts[1:-1], picture_stem(path) or path.name)
        for first in range(len(parts)):
            owners[folded("/".join(parts[first:]))].add(picture)
    # The names that `segment` gives settle where the ends of two paths are alike.
    owners |= {folded(next(names)): {picture} for picture, names in name_choices(inputs)}
    exact: defaultdict[str, list[Path]] = defaultdict(list)
    loose: defaultdict[str, list[Path]] = defaultdict(list)
    for path, name in masks.items():
        whole = folded(name)
        start = next((start for start in _starts(whole) if start in owners), None)
        if start and len(owners[start]) == 1:
            (exact if start == whole else loose)[next(iter(owners[start]))].append(path)
    found = {picture: exact[picture] or loose[picture] for picture in inputs.pictures}
    _require_one_each(found)
    return {picture: paths[0] for picture, paths in found.items() if paths}


def _starts(name: str) -> Iterable[str]:
    """Yield `a/01_mask`, `a/01`. An ending is a word: `01_2` and `01_L` are other pictures."""
    yield name
    for separator in reversed(list(re.finditer(r"[-_. ](?=\d*[^\W\d_]{3}[^/]*$)", name))):
        yield name[: separator.start()]


def _is_unreadable(picture: str) -> bool:
    try:
        read_image(picture)
    except DataError:
        return True
    return False


def _require_one_each(found: dict[str, list[Path]]) -> None:
    unmasked = (picture for picture, paths in found.items() if not paths)
    if missing := list(dropwhile(_is_unreadable, unmasked)):
        more = f" and {len(missing) - 1} more" if len(missing) > 1 else ""
        raise BenchmarkError(
            f"--masks has no mask for {missing[0]}{more}. Name each mask as its picture, and keep "
            "the subfolders where names repeat."
        )
    for picture, paths in found.items():
        if len(paths) > 1:
            raise BenchmarkError(f"{paths[0]} and {paths[1]} both fit {picture}. Keep one.")
