"""A user's split: a CSV file with the columns id, split and optionally fold, subject and group."""

import hashlib
import json
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath

from databases.csv_rows import SIDES, Rows, read_rows
from databases.errors import DataError
from databases.files import FileEntry, folded, picture_stem
from databases.sample import Entry
from databases.splits import Split, require_few_folds

SPLIT_FILE = "split.csv"  # in a user's folder, it states the standard split


@dataclass(frozen=True)
class SplitFile:
    path: Path
    folds: Split
    subjects: dict[str, str]  # by id
    groups: dict[str, str]

    @property
    def ids(self) -> set[str]:
        return {image_id for train, test in self.folds for image_id in train | test}

    @property
    def name(self) -> str:
        """The file's name with a digest of its folds, so that an edited split is another one."""
        content = json.dumps([[sorted(side) for side in fold] for fold in self.folds])
        return f"{self.path.name} ({hashlib.sha256(content.encode()).hexdigest()[:6]})"

    def described(self, entry: Entry) -> Entry:
        """Return an entry with the file's group, and with its subject unless it has one."""
        if not isinstance(entry, FileEntry):
            return entry
        subject = entry.subject if entry.subject != entry.id else self.subjects.get(entry.id)
        group = self.groups.get(entry.id, entry.group)
        return replace(entry, subject=subject or entry.id, group=group)


def is_split_file(split: str) -> bool:
    return split.lower().endswith((".csv", ".tsv", ".txt"))


def read_split(path: Path, ids: Collection[str]) -> SplitFile:
    """Read a split of the images that have these ids. It need not list all of them."""
    rows = read_rows(path, ("id", "split"), ("fold", "subject", "group"))
    listed = _listed_ids(path, rows, set(ids))
    used = {column for row in rows.values() for column in row}
    folds: dict[str, dict[str, str]] = {}  # by fold, the side of each id
    tested: dict[str, int] = {}  # by id, the line that tests it
    for line, row in rows.items():
        where, image_id = f"{path}, line {line}:", listed[line]
        side = SIDES.get(row.get("split", "").lower())
        if side is None:
            raise DataError(
                f"{where} the split is {row.get('split', '')!r}. Write train or test; "
                "validation images count as train."
            )
        for column in sorted(used & {"fold", "subject"} - row.keys()):
            raise DataError(f"{where} the {column} is empty. Fill it in on every line.")
        sides = folds.setdefault(row.get("fold", ""), {})
        if image_id in sides:
            twice = "listed twice" if sides[image_id] == side else "in both train and test"
            raise DataError(f"{where} {image_id} is {twice}. Keep one line for it in each fold.")
        sides[image_id] = side
        if side == "test" and tested.setdefault(image_id, line) != line:
            raise DataError(
                f"{where} {image_id} is tested on line {tested[image_id]} too. An image is scored "
                "once: test it in one fold, or make a file for each fold."
            )
    require_few_folds(len(folds), str(path))
    split = []
    for fold in sorted(folds, key=lambda fold: (len(fold), fold)):  # 2 before 10
        test = frozenset(image_id for image_id, side in folds[fold].items() if side == "test")
        if not test:
            raise DataError(
                f"{path} marks no image as test{fold and f' in fold {fold}'}. Mark some."
            )
        # Folds that list only test images are a cross-validation: each trains on the others.
        images = tested if len(tested) == len(rows) else folds[fold]
        split.append((frozenset(images) - test, test))
    subjects, groups = (
        {listed[line]: row[column].removeprefix("'") for line, row in rows.items() if column in row}
        for column in ("subject", "group")
    )
    return SplitFile(path, tuple(split), subjects, groups)


def _listed_ids(path: Path, rows: Rows, ids: set[str]) -> dict[int, str]:
    """Return the id on each line: as written, or else the only one that is spelt like it."""
    alike: dict[str, list[str]] = {}
    for image_id in ids:
        alike.setdefault(_plain(image_id), []).append(image_id)
    listed = {}
    for line, row in rows.items():
        # An apostrophe keeps a spreadsheet from taking the cell for a formula.
        cell = row.get("id", "")
        exact = [text for text in (cell.removeprefix("'"), cell) if text in ids]
        found = exact[:1] or alike.get(_plain(cell), [])
        if len(found) != 1:
            raise DataError(
                f"{path}, line {line}: the database has no image {cell!r}. Its ids are like "
                f"{min(ids)!r}; `benchmark data list DB` shows them."
            )
        listed[line] = found[0]
    return listed


def _plain(name: str) -> str:
    """Drop letter case, a picture's suffix, and the leading zeros that a spreadsheet drops."""
    path = PurePosixPath(folded(name).replace("\\", "/"))
    return re.sub(r"^0+(?=\d+$)", "", str(path.parent / (picture_stem(path) or path.name)))
