"""What a look at a database's file names finds: files paired by id, and what does not pair."""

import filecmp
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from databases.files import FileEntry, Role
from databases.splits import Split

OWN_OBSERVERS = ("label", "label2")  # of a user's database
_NOUNS: Mapping[Role, str] = {
    "image": "image",
    "label": "label",
    "label2": "second observer's label",
    "fov": "FOV mask",
}

type Candidates = dict[Role, dict[str, list[Path]]]  # by role, then by id


@dataclass
class Survey:
    name: str
    location: Path
    files: Candidates
    observers: tuple[str, ...] = OWN_OBSERVERS  # their names, whether or not their files are there
    entries: list[FileEntry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    splits: dict[str, Split] = field(default_factory=dict)
    refused: dict[str, str] = field(default_factory=dict)  # why this copy cannot serve a split
    notes: list[str] = field(default_factory=list)

    @property
    def note(self) -> str:
        return ", ".join(self.notes)

    def pair(
        self, ids: Iterable[str], subjects: Mapping[str, str], second_ids: Collection[str] = ()
    ) -> None:
        """Make an entry of every id. An optional role that any file has is required of all.

        `second_ids`, if given, are the only ids that need a second observer's label.
        """
        for one in sorted(ids):
            paths: dict[Role, Path] = {}
            for role, noun in _NOUNS.items():
                found = distinct(self.files[role].get(one, []))
                optional = role in ("label2", "fov") and not self.files[role]
                exempt = role == "label2" and second_ids and one not in second_ids
                if len(found) == 1:
                    paths[role] = found[0]
                elif found:
                    self.problems.append(ambiguity(one, found))
                elif not optional and not exempt:
                    self.problems.append(f"{self.location} has no {noun} for {one}.")
            if "image" in paths and "label" in paths:
                self.entries.append(FileEntry(one, subjects.get(one, one), **paths))


def distinct(paths: Sequence[Path]) -> list[Path]:
    """Without exact copies, and without a `.gz` of a file that is also there unpacked."""
    names = {path.name for path in paths}
    kept: list[Path] = []
    for path in paths:
        packed = path.suffix.lower() == ".gz" and path.stem in names
        if not packed and not any(_same_content(path, other) for other in kept):
            kept.append(path)
    return kept


def _same_content(one: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(one, other, shallow=False)
    except OSError:  # a dangling link, say; it is then reported as a second candidate
        return False


def ambiguity(one: str, paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {paths[1]} are both candidates for {one}. Rename or remove one."
