"""The output folder of a batch. Only files that the ledger lists are ever replaced or removed."""

import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from benchmark.base.digests import bytes_digest, file_digest
from benchmark.base.errors import BenchmarkError
from benchmark.batch.ledger import Item, Ledger
from benchmark.batch.task import ORIGIN_COLUMNS, Cell, Outcome, Task, failure, reads_as_before
from benchmark.execution.inputs import Inputs, name_choices
from benchmark.storage.files import atomically, remove_drafts, remove_file, replace_file, write_file
from benchmark.storage.spreadsheet import write_csv

EDITED = "edited"  # the folder for outputs that somebody has changed
# These come from one picture's name; any other failure to write would meet the next picture too.
_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ)


@dataclass(frozen=True)
class OutputFolder:
    root: Path
    task: Task
    ledger: Ledger
    rescued: list[Path] = field(default_factory=list)

    def path(self, kind: str, name: str) -> Path:
        return Path(self.root, kind, name + self.task.suffixes[kind])

    def claim(self, inputs: Inputs) -> None:
        """Give every picture its name, or refuse before anything is written."""
        if next(iter(self.ledger), None) is None:
            _refuse_foreign(self.root / self.task.table)
        given = set(inputs.pictures)
        self.ledger.put(self._claimed(*choice, given) for choice in name_choices(inputs))
        for kind in self.task.suffixes:
            remove_drafts(self.root / kind)

    def _claimed(self, picture: str, names: Iterator[str], given: set[str]) -> Item:
        item = self.ledger.of_picture(picture) or self._new_item(picture, names, given)
        for kind in self.task.kinds:
            # A folder in the way costs one picture, and cannot be overwritten.
            if kind not in item.files and not os.path.isdir(path := self.path(kind, item.name)):  # noqa: PTH112
                _refuse_foreign(path)
        return replace(item, files=dict.fromkeys(self.task.kinds, "") | dict(item.files))

    def _new_item(self, picture: str, names: Iterator[str], given: set[str]) -> Item:
        """Return a new item, or the existing one if its image has been moved or copied here."""
        while owner := self.ledger.of_name(name := next(names)):
            if owner.content:
                same = owner.content == file_digest(Path(picture))
            else:
                same = not os.path.lexists(owner.picture)
            if same and owner.picture not in given:
                return replace(owner, picture=picture)
        return Item(picture, name)

    def reuse(self, item: Item, content: str, identity: str) -> bool:
        """Keep a picture's row and outputs if they are current, and return whether they are."""
        if item.failed or (item.content, item.task) != (content, identity):
            return False
        if not all(
            item.files[kind] == file_digest(self.path(kind, item.name)) != ""
            for kind in self.task.kinds
        ):
            return False
        if "version" not in item.row:
            if not reads_as_before(item.picture, item.row):
                return False
            row = {**item.row, **self.task.origin(item.picture), "version": "0.2.0"}
            self.ledger.put([replace(item, row=row)])
        return True

    def store(self, item: Item, content: str, identity: str, outcome: Outcome) -> Item:
        """Write an image's outputs, and remove those that another image or setting made."""
        content = content or item.content  # a picture that is out of reach has not changed
        same = (item.content, item.task) == (content, identity)
        files = dict(item.files)
        outdated = set() if same else files.keys() - outcome.files.keys()
        for kind in outdated | outcome.files.keys():
            self._rescue_edit(item, kind, outcome.files.get(kind, b""))
        for kind in outdated:
            if os.path.isfile(path := self.path(kind, item.name)):  # noqa: PTH113 (never raises)
                remove_file(path)
            del files[kind]
        try:
            for kind, pixels in outcome.files.items():
                write_file(self.path(kind, item.name), pixels)
                files[kind] = bytes_digest(pixels)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise
            reason = f"{error.filename}: {error.strerror}. Rename the picture."
            item = replace(item, task="", files=files)
            return self.store(item, content, identity, failure(reason))
        item = replace(item, content=content, task=identity, files=files, row=outcome.row)
        self.ledger.put([item])
        return item

    def _rescue_edit(self, item: Item, kind: str, new: bytes) -> None:
        """Move an output aside if it was edited since it was written: it may hold corrections."""
        path = self.path(kind, item.name)
        found = file_digest(path) if item.files.get(kind) else ""
        if found and found not in (item.files[kind], bytes_digest(new)):
            kept = self.root / EDITED / kind / f"{item.name}-{found[:8]}{path.suffix}"
            kept.parent.mkdir(parents=True, exist_ok=True)
            replace_file(path, kept)
            self.rescued.append(kept)

    def rows(self, inputs: Inputs) -> Iterator[dict[str, Cell]]:
        """Yield the status rows of the inputs, and of earlier commands' images from elsewhere."""
        given = set(inputs.pictures)
        roots = tuple(f"{root}{os.sep}" for root in inputs.roots if root.is_dir())
        sizes = ("width", "height", "fov_width", "fov_pixels")
        columns = ("status", "reason", *sizes, *self.task.columns, "seconds", *ORIGIN_COLUMNS)
        empty = dict.fromkeys(columns)
        for item in self.ledger:
            earlier = item.content and not item.picture.startswith(roots)
            if item.row and (item.picture in given or earlier):
                yield {"input": item.picture, "name": item.name, **empty, **item.row}

    def write_table(self, inputs: Inputs) -> None:
        with (
            atomically(self.root / self.task.table) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            write_csv(self.rows(inputs), file)


def require_apart(inputs: Inputs, out: Path, task: Task) -> None:
    """Refuse inputs in the output folders, where they could be overwritten or passed over."""
    folders = tuple(os.path.realpath(out / kind) + os.sep for kind in task.suffixes)
    for picture in inputs.pictures:
        if os.path.realpath(picture).startswith(folders):
            raise BenchmarkError(f"{picture} lies where the outputs go. Give another --out.")


def _refuse_foreign(path: Path) -> None:
    if os.path.lexists(path):
        raise BenchmarkError(
            f"{path} exists, and this command did not write it. Move it, or give another --out."
        )
