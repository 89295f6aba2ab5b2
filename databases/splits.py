"""Splits as lists of ids, and the folds that they make of a database's entries."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence

from databases.sample import Entry, Fold

SPLITS = ("standard", "landmark", "first-n", "two-fold")

type Split = tuple[tuple[frozenset[str], frozenset[str]], ...]  # each fold's training and test ids


def train_on(ids: Iterable[str]) -> Split:
    """Return a split of one fold, which trains on these ids and tests on all others."""
    return ((frozenset(ids), frozenset()),)


def two_fold(ids: Iterable[str], half: Iterable[str]) -> Split:
    first = frozenset(half)
    second = frozenset(ids) - first
    return (first, second), (second, first)


def leave_one_out(ids: Sequence[str]) -> Split:
    return tuple((frozenset(ids) - {name}, frozenset({name})) for name in ids)


def two_fold_by_subject(entries: Sequence[Entry]) -> Split:
    """Split the subjects into halves of nearly equal size, whatever their order."""
    sizes = Counter(entry.subject for entry in entries)
    if len(sizes) == 1:
        return train_on(())
    half, lead = set(), 0
    # A hash shuffles alike on every machine and version, which a random generator need not.
    for subject in sorted(sizes, key=lambda subject: (-sizes[subject], _digest(subject))):
        if lead <= 0:
            half.add(subject)
        lead += sizes[subject] if subject in half else -sizes[subject]
    return two_fold((e.id for e in entries), (e.id for e in entries if e.subject in half))


def _digest(subject: str) -> bytes:
    return hashlib.sha256(subject.encode(errors="surrogateescape")).digest()


def make_folds(split: Split, entries: Sequence[Entry]) -> tuple[Fold, ...]:
    """Apply a split to entries. An id that it does not list is tested in the first fold."""
    listed = {name for train, test in split for name in train | test}
    unlisted = {entry.id for entry in entries} - listed
    split = ((split[0][0], split[0][1] | unlisted), *split[1:])
    return tuple(
        Fold(tuple(e for e in entries if e.id in train), tuple(e for e in entries if e.id in test))
        for train, test in split
    )
