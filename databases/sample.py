"""A database as the harness sees it: entries that load into samples, and splits of their ids."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

type Image = NDArray[np.uint8]  # H x W x 3, RGB
type Mask = NDArray[np.bool_]  # H x W


@dataclass(frozen=True)
class Sample:
    """One photograph with its labels, all of one size and C-contiguous."""

    id: str
    image: Image
    fov: Mask
    reference: Mask
    second: Mask | None  # the second observer, where there is one


class Entry(Protocol):
    """A sample that is not in memory yet. Small and picklable, so that it can go to a worker."""

    @property
    def id(self) -> str: ...

    @property
    def subject(self) -> str:
        """The person photographed, who is never on both sides of a split. By default the id."""

    @property
    def group(self) -> str:
        """The kind of eye, such as its disease. Empty where the database states none."""

    def size(self) -> tuple[int, int]:
        """Return the width and height, without decoding."""

    def load(self) -> Sample: ...


@dataclass(frozen=True)
class Fold:
    train: tuple[Entry, ...]
    test: tuple[Entry, ...]


@dataclass(frozen=True)
class Database:
    """The labelled entries that one split uses, with what a record has to say about them."""

    name: str  # "stare"; for a user's database, the name of its folder or manifest
    split: str
    folds: tuple[Fold, ...]
    observers: tuple[str, ...]  # the reference; then the second, if every test entry has one
    location: str = ""  # absolute path of a user's folder or manifest
    exported_from: str = ""  # the built-in database that a user's folder is an export of
    fov_source: str = "database"  # or "estimated"
    synthetic: bool = False
    split_file: str = ""  # absolute path of the file that --split named
    note: str = ""  # what any figure must add, such as an incomplete copy
    warning: str = ""  # the part of the note that concerns a user's split

    @property
    def builtin(self) -> bool:
        return not self.location

    @property
    def original(self) -> str:
        """The built-in database whose images these are, if any."""
        return self.name if self.builtin else self.exported_from

    @property
    def training_entries(self) -> tuple[Entry, ...]:
        """The entries that any fold trains on, for work that is scored on another database."""
        return tuple({entry.id: entry for fold in self.folds for entry in fold.train}.values())

    @property
    def test_entries(self) -> Mapping[str, Entry]:
        """Every scored entry, by id, in the order of the ids."""
        return _by_id(entry for fold in self.folds for entry in fold.test)

    @property
    def entries(self) -> Mapping[str, Entry]:
        """Every training and test entry, by id, in the order of the ids."""
        return _by_id(entry for fold in self.folds for entry in (*fold.train, *fold.test))

    def fold_name(self, number: int) -> str:
        """Return the name that messages give to a fold, which is counted from 0."""
        count = len(self.folds)
        return self.name + (f", fold {number + 1} of {count}" if count > 1 else "")


def _by_id(entries: Iterable[Entry]) -> dict[str, Entry]:
    return dict(sorted({entry.id: entry for entry in entries}.items()))
