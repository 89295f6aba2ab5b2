"""Splits as lists of ids, and the folds that they make of a database's entries."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from databases.errors import DataError
from databases.sample import Entry, Fold

SPLITS = ("standard", "landmark", "first-n", "first-20", "two-fold", "leave-one-out")
MOST_FOLDS = 1000

type Split = tuple[tuple[frozenset[str], frozenset[str]], ...]  # each fold's training and test ids


def train_on(ids: Iterable[str]) -> Split:
    """Return a split of one fold, which trains on these ids and tests on all others."""
    return ((frozenset(ids), frozenset()),)


def two_fold(ids: Iterable[str], half: Iterable[str]) -> Split:
    first = frozenset(half)
    second = frozenset(ids) - first
    return (first, second), (second, first)


def leave_one_out(subjects: Mapping[str, str]) -> Split:
    """Return a fold for each subject, which tests that subject's images. `subjects` is by id."""
    images: dict[str, set[str]] = {}
    for image_id, subject in subjects.items():
        images.setdefault(subject, set()).add(image_id)
    require_few_folds(len(images), "leave-one-out")
    ids = frozenset(subjects)
    return tuple((ids - test, frozenset(test)) for test in images.values())


def require_few_folds(count: int, split: str) -> None:
    if count > MOST_FOLDS:
        raise DataError(
            f"{split} would make {count} folds, and {MOST_FOLDS} is the limit. "
            "Use `--split two-fold`, or a CSV file of fewer folds."
        )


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
    by_id = {entry.id: entry for entry in entries}
    unlisted = frozenset(by_id).difference(*(side for fold in split for side in fold))
    split = ((split[0][0], split[0][1] | unlisted), *split[1:])
    return tuple(
        Fold(*(tuple(entry for name, entry in by_id.items() if name in side) for side in fold))
        for fold in split
    )


def parted_subjects(split: Split, subjects: Mapping[str, str]) -> list[str]:
    """Return the subjects that have images on both sides of a fold. `subjects` is by id."""
    parted: set[str] = set()
    for train, test in split:
        parted |= {subjects[name] for name in train} & {subjects[name] for name in test}
    return sorted(parted)
