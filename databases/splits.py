"""Splits as lists of ids, and the folds that they make of a database's entries."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from databases.sample import Entry, Fold

SPLITS = ("standard", "landmark", "first-n", "two-fold")


class FoldIds(NamedTuple):
    train: frozenset[str]
    test: frozenset[str] = frozenset()


type Split = tuple[FoldIds, ...]


def train_on(ids: Iterable[str]) -> Split:
    """One fold, which tests on everything else."""
    return (FoldIds(frozenset(ids)),)


def two_fold(ids: Iterable[str], half: Iterable[str]) -> Split:
    first = frozenset(half)
    second = frozenset(ids) - first
    return FoldIds(first, second), FoldIds(second, first)


def leave_one_out(ids: Sequence[str]) -> Split:
    return tuple(FoldIds(frozenset(ids) - {one}, frozenset({one})) for one in ids)


def two_fold_by_subject(entries: Sequence[Entry]) -> Split:
    """Halves of nearly one size that depend on the subjects alone, not on their order."""
    sizes = Counter(entry.subject for entry in entries)
    if len(sizes) == 1:
        return train_on(())
    half, lead = set(), 0
    # A hash shuffles alike on every machine and version, which a random generator need not.
    for subject in sorted(sizes, key=lambda one: (-sizes[one], _digest(one))):
        if lead <= 0:
            half.add(subject)
        lead += sizes[subject] if subject in half else -sizes[subject]
    return two_fold((e.id for e in entries), (e.id for e in entries if e.subject in half))


def _digest(subject: str) -> bytes:
    return hashlib.sha256(subject.encode(errors="surrogateescape")).digest()


def make_folds(split: Split, entries: Sequence[Entry]) -> tuple[Fold, ...]:
    """An id that no list names is tested in the first fold, and never trained on."""
    listed = {one for fold in split for one in fold.train | fold.test}
    unlisted = {entry.id for entry in entries} - listed
    split = (FoldIds(split[0].train, split[0].test | unlisted), *split[1:])
    return tuple(
        Fold(tuple(e for e in entries if e.id in train), tuple(e for e in entries if e.id in test))
        for train, test in split
    )
