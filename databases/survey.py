"""Pairs a database's files by id, and lists those that do not pair."""

import filecmp
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from databases.files import FileEntry, Role
from databases.split_file import SplitFile
from databases.splits import Split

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
    files: Candidates = field(default_factory=lambda: {role: {} for role in _NOUNS})
    observers: tuple[str, ...] = ("label", "label2")  # whether or not their files are there
    entries: list[FileEntry] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    splits: dict[str, Split] = field(default_factory=dict)
    split_file: SplitFile | None = None  # states the standard split
    refused: dict[str, str] = field(default_factory=dict)  # why this copy cannot serve a split
    groups: dict[str, str] = field(default_factory=dict)  # by id
    notes: list[str] = field(default_factory=list)

    @property
    def note(self) -> str:
        return ", ".join(self.notes)

    def header_problems(self) -> list[str]:
        return [problem for entry in self.entries for problem in entry.header_problems()]

    def pair(
        self, ids: Iterable[str], subjects: Mapping[str, str], second_ids: Collection[str] = ()
    ) -> None:
        """Make an entry of every id. An optional role that any file has is required of all.

        `second_ids`, if given, are the only ids that need a second observer's label.
        """
        for image_id in sorted(ids):
            paths: dict[Role, Path] = {}
            for role, noun in _NOUNS.items():
                found = distinct(self.files[role].get(image_id, []))
                optional = role in ("label2", "fov") and not self.files[role]
                exempt = role == "label2" and second_ids and image_id not in second_ids
                if len(found) == 1:
                    paths[role] = found[0]
                elif found:
                    self.problems.append(ambiguity(image_id, found))
                elif not optional and not exempt:
                    self.problems.append(f"{self.location} has no {noun} for {image_id}.")
            if "image" in paths and "label" in paths:
                subject, group = subjects.get(image_id, image_id), self.groups.get(image_id, "")
                self.entries.append(FileEntry(image_id, subject, group=group, **paths))


def distinct(paths: Sequence[Path]) -> list[Path]:
    """Drop exact copies, and the `.gz` of a file that is also there unpacked."""
    names = {path.name for path in paths}
    kept: list[Path] = []
    for path in paths:
        packed = path.suffix.lower() == ".gz" and path.stem in names
        if not packed and not any(_same_content(path, other) for other in kept):
            kept.append(path)
    return kept


def _same_content(path: Path, other: Path) -> bool:
    try:
        return filecmp.cmp(path, other, shallow=False)
    except OSError:  # a dangling link, say; it is then reported as a second candidate
        return False


def ambiguity(image_id: str, paths: Sequence[Path]) -> str:
    return f"{paths[0]} and {paths[1]} are both candidates for {image_id}. Rename or remove one."
