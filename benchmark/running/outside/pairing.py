"""Pairs prediction files with images, by the ids in their names."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from databases.files import files_below, folded, picture_stem
from databases.predictions import ARRAY_SUFFIXES
from databases.sample import Database

type Words = tuple[str, ...]


def _words(text: str) -> Words:
    return tuple(re.findall(r"[^\W_]+", folded(text)))


def _syllables(text: str) -> Words:
    """Split a name into runs of letters and of digits, as for `pred01`."""
    return tuple(re.findall(r"\d+|[^\W\d_]+", folded(text)))


def _unpadded(text: str) -> Words:
    return tuple(part.lstrip("0") or "0" if part.isdigit() else part for part in _syllables(text))


class Ids:
    """Finds ids in names: as whole words first, and more loosely only where that finds none."""

    def __init__(self, ids: Collection[str], wanted: Collection[str] = ()) -> None:
        self._ids = set(ids)
        self._nested = any("/" in id_ for id_ in ids)
        # Predictions often lie in one folder, though the images do not.
        # Where names repeat, as in FIVES' train/1_A and test/1_A, the wanted images are meant.
        self._by_leaf = _by_leaf(ids) or _by_leaf(wanted)
        self._leaves = Ids(self._by_leaf) if self._nested and self._by_leaf else None
        # What all ids start with, such as `Image_`, is often left out.
        starts = {re.split(r"\d", id_)[0] for id_ in ids}
        start = len(starts.pop()) if len(starts) == 1 else 0
        rules = [(_words, 0), (_syllables, 0), (_syllables, start), (_unpadded, start)]
        self._tiers: list[tuple[Callable[[str], Words], dict[Words, list[str]]]] = []
        for split, skipped in rules:
            index: dict[Words, list[str]] = {}
            for id_ in sorted(ids):
                index.setdefault(split(id_[skipped:]), []).append(id_)
            self._tiers.append((split, index))

    def in_name(self, name: str) -> list[str]:
        """Return the ids in a file's path, given relative to the folder and without suffix."""
        for text in [name] if self._nested else [name.rpartition("/")[2], name]:
            if text in self._ids:
                return [text]
            for split, index in self._tiers:
                if found := _longest_runs(split(text), index):
                    return found
        return [self._by_leaf[leaf] for leaf in self._leaves.in_name(name)] if self._leaves else []


def _by_leaf(ids: Collection[str]) -> dict[str, str]:
    """Return the ids by their last part; nothing if two share it."""
    found = {id_.rpartition("/")[2]: id_ for id_ in ids}
    return found if len(found) == len(ids) else {}


def _longest_runs(words: Words, index: Mapping[Words, list[str]]) -> list[str]:
    """Return the ids among `words`, except those that are only a part of a longer id."""
    ends = range(len(words) + 1)
    spans = [(a, b) for a in ends for b in ends if a < b and words[a:b] in index]
    outer = (s for s in spans if not any(t != s and t[0] <= s[0] and s[1] <= t[1] for t in spans))
    return list(dict.fromkeys(id_ for a, b in outer for id_ in index[words[a:b]]))


def find_files(
    folder: Path, database: Database, wanted: Collection[str]
) -> tuple[dict[str, list[Path]], list[str]]:
    """Return the candidate files of each predicted image, and the problems with their names."""
    ids = Ids(database.entries, wanted)
    example = next(iter(database.test_entries))
    names = dict(_predictions(folder))
    owners = {path: ids.in_name(name) for path, name in names.items()}
    if not owners:
        raise BenchmarkError(
            f"{folder} holds no predictions. Give a folder of pictures, .npy or .npz files, named "
            f"as the images are: {example}.png, for example."
        )
    # A number in every name, as in `01_epoch_10`, is no id where the name has another.
    everywhere = _in_all(owners.values())
    files: dict[str, list[Path]] = {}
    problems = []
    for path, found in owners.items():
        found = [id_ for id_ in found if id_ not in everywhere] or found
        if len(found) > 1:
            problems.append(f"{path} may belong to {found[0]} or {found[1]}. Rename it.")
        elif found:
            files.setdefault(found[0], []).append(path)
    taken = {names[path] for paths in files.values() for path in paths}
    problems += [
        f"{path} is numbered 0, so the files seem to be counted, and not named for their images. "
        f"Name them by id, such as {example}."
        for path, name in names.items()
        if name not in taken and taken.intersection(_successors(name))
    ]
    return files, problems


def _successors(name: str) -> Iterator[str]:
    """Yield the names that follow one numbered 0: `pred_01` for `pred_00`."""
    for zero in re.finditer(r"(?<!\d)0+(?!\d)", name):
        yield f"{name[: zero.end() - 1]}1{name[zero.end() :]}"


def _in_all(groups: Collection[list[str]]) -> set[str]:
    named = [set(ids) for ids in groups if ids]
    return set.intersection(*named) if len(named) > 1 else set()


def _predictions(folder: Path) -> Iterator[tuple[Path, str]]:
    paths = list(files_below(folder))
    # nnU-Net saves the probabilities from which it made a mask beside it, under the same name.
    archives = {path.parent / path.stem for path in paths if path.suffix.lower() == ".npz"}
    for path in paths:
        is_array = path.suffix.lower() in ARRAY_SUFFIXES
        stem = path.stem if is_array else picture_stem(path)
        if stem and (is_array or path.parent / stem not in archives):
            yield path, (path.parent.relative_to(folder) / stem).as_posix()
