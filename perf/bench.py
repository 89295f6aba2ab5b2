"""The images, the yardstick and the scratch folder that all parts of the speed benchmark share."""

import tempfile
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from benchmark.storage.spreadsheet import csv_text
from databases.catalog import is_present, open_database
from databases.files import FileEntry
from databases.sample import Sample
from perf.timing import command, yardstick


class Bench:
    def __init__(self, data: Path, scratch: Path) -> None:
        self.data = data
        self.scratch = scratch
        self.small_name = "drive" if is_present("drive", data) else "phantom"

    def samples(self, database: str, count: int) -> list[Sample]:
        entries = list(open_database(database, self.data).test_entries.values())
        return [entry.load() for entry in entries[-count:]]

    @cached_property
    def small(self) -> list[Sample]:
        return self.samples(self.small_name, 5)

    @cached_property
    def large(self) -> list[Sample]:
        return self.samples("hrf", 2)

    def large_manifest(self, splits: Sequence[str]) -> Path:
        """Write a user's database of HRF images, one for each of the splits, which may be empty."""
        entries = list(open_database("hrf", self.data).test_entries.values())
        lines = [
            {"image": str(entry.image), "label": str(entry.label)}
            | ({"split": split} if split else {})
            for entry, split in zip(entries, splits, strict=False)
            if isinstance(entry, FileEntry)
        ]
        manifest = Path(tempfile.mkdtemp(dir=self.scratch), "large.csv")
        manifest.write_text(csv_text(lines))
        return manifest

    @cached_property
    def yardstick(self) -> float:
        return yardstick(self.small)

    def command(self, *arguments: object, **environment: str) -> tuple[float, float]:
        """With nothing stored from earlier commands."""
        folders = ("--data", self.data, "--results", tempfile.mkdtemp(dir=self.scratch))
        return command(*arguments, *folders, environment=environment)
