"""The output folder of a batch. Only files that the ledger lists are ever replaced or removed."""

import errno
import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from benchmark.batch.inputs import Inputs, name_choices
from benchmark.batch.ledger import Item, Ledger
from benchmark.batch.task import Cell, Outcome, Task, failure
from benchmark.digests import bytes_digest, file_digest
from benchmark.errors import BenchmarkError
from benchmark.files import atomically, remove_drafts, write_file
from benchmark.spreadsheet import write_csv

# These come from one picture's name; any other failure to write would meet the next picture too.
_BAD_NAME = (errno.ENAMETOOLONG, errno.EISDIR, errno.ENOTDIR, errno.EEXIST, errno.EILSEQ)


@dataclass(frozen=True)
class OutputFolder:
    root: Path
    task: Task
    ledger: Ledger

    def path(self, kind: str, name: str) -> Path:
        return self.root / kind / (name + self.task.suffixes[kind])

    def claim(self, inputs: Inputs) -> None:
        """Give every picture its name, or refuse before anything is written."""
        if next(iter(self.ledger), None) is None:
            _refuse_foreign(self.root / self.task.table)
        root = os.path.realpath(self.root)
        inside = {one for one in map(os.path.realpath, inputs.pictures) if one.startswith(root)}
        self.ledger.put(self._claimed(*choice, inside) for choice in name_choices(inputs))
        for kind in self.task.suffixes:
            remove_drafts(self.root / kind)

    def _claimed(self, picture: str, names: Iterator[str], inputs: set[str]) -> Item:
        item = self.ledger.of_picture(picture) or self._new_item(picture, names)
        for kind in {*self.task.kinds, *item.files}:
            path = self.path(kind, item.name)
            if inputs and os.path.realpath(path) in inputs:
                raise BenchmarkError(f"{path} is an input and an output. Give another --out.")
            if kind not in item.files:
                _refuse_foreign(path)
        return replace(item, files=dict.fromkeys(self.task.kinds, "") | dict(item.files))

    def _new_item(self, picture: str, names: Iterator[str]) -> Item:
        """A name stays with its first picture, also when that is moved."""
        while owner := self.ledger.of_name(name := next(names)):
            moved = not os.path.lexists(owner.picture)
            if moved and owner.content in ("", file_digest(Path(picture))):
                return replace(owner, picture=picture)
        return Item(picture, name)

    def is_current(self, item: Item, content: str) -> bool:
        return (item.content, item.task) == (content, self.task.identity) and all(
            item.files[kind] == file_digest(self.path(kind, item.name)) != ""
            for kind in self.task.kinds
        )

    def store(self, item: Item, content: str, outcome: Outcome) -> Item:
        """Outputs of another picture or setting go, so that none is taken for this one's."""
        same = (item.content, item.task) == (content, self.task.identity)
        files = dict(item.files)
        for kind in () if same else files.keys() - outcome.files.keys():
            if os.path.isfile(path := self.path(kind, item.name)):  # noqa: PTH113 (never raises)
                path.unlink()
            del files[kind]
        try:
            for kind, pixels in outcome.files.items():
                write_file(self.path(kind, item.name), pixels)
                files[kind] = bytes_digest(pixels)
        except OSError as error:
            if error.errno not in _BAD_NAME:
                raise
            reason = f"{error.filename}: {error.strerror}. Rename the picture."
            return self.store(replace(item, task=""), content, failure(reason))
        task = self.task.identity if outcome.files else ""  # a failure is tried again next time
        item = replace(item, content=content, task=task, files=files, row=outcome.row)
        self.ledger.put([item])
        return item

    def rows(self, inputs: Inputs) -> Iterator[dict[str, Cell]]:
        """Of the inputs, and of what earlier commands did with pictures from other places."""
        given = set(inputs.pictures)
        roots = tuple(f"{root}{os.sep}" for root in inputs.roots if root.is_dir())
        sizes = ("width", "height", "fov_width", "fov_pixels")
        empty = dict.fromkeys(("status", "reason", *sizes, *self.task.columns, "seconds"))
        for item in self.ledger:
            earlier = item.task and not item.picture.startswith(roots)
            if item.row and (item.picture in given or earlier):
                yield {"input": item.picture, "name": item.name, **empty, **item.row}

    def write_table(self, inputs: Inputs) -> None:
        with (
            atomically(self.root / self.task.table) as draft,
            draft.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file,
        ):
            write_csv(self.rows(inputs), file)


def _refuse_foreign(path: Path) -> None:
    if os.path.lexists(path):
        raise BenchmarkError(
            f"{path} exists, and this command did not write it. Move it, or give another --out."
        )
