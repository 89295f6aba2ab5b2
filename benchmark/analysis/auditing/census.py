"""Each image's vessel and background pixels: shipped for the real databases, else counted."""

import functools
import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from benchmark.analysis.auditing.bounds import Pixels
from benchmark.base.errors import require_known
from benchmark.base.options import REGIONS
from benchmark.storage.reading import reading
from databases.catalog import builtin_name, default_data_dir, open_database
from databases.sample import Entry
from databases.split_file import is_split_file

SHIPPED_COUNTS = Path(__file__).parents[2] / "shipped" / "pixel_counts.json"

# By id: vessel and background pixels of each region in turn.
type Counted = Mapping[str, Sequence[int]]


@dataclass(frozen=True)
class Census:
    database: str
    split: str | None  # whose test images these are; None for all images
    reference: str  # the observer
    fov: str  # "database" or "estimated"
    note: str
    images: Counted

    def pixels(self, region: str) -> Pixels:
        counts = np.array(list(self.images.values()), np.int64).reshape(-1, len(REGIONS), 2)
        return counts[:, REGIONS.index(region)]


def take_census(db: str, split: str | None, quiet: bool = True) -> Census:
    """Return the pixel counts of the test images of `split`, or of all images."""
    name = builtin_name(db)
    is_named = not is_split_file(split or "")
    if name and is_named and (shipped := _shipped_census(name, split and split.lower())):
        return shipped
    database = open_database(db, default_data_dir(), split)
    entries = (database.test_entries if split else database.entries).values()
    return Census(
        database=database.name,
        split=split and database.split,
        reference=database.observers[0],
        fov=database.fov_source,
        note=database.note,
        images=count_pixels(entries, quiet),
    )


def count_pixels(entries: Iterable[Entry], quiet: bool) -> Counted:
    # Shipped counts need none of these, and the second brings numba.
    from benchmark.base.console import progress
    from benchmark.execution.parallel import parallel_map, workers
    from benchmark.running.measuring import scored_region
    from benchmark.scoring.counts import count

    def count_entry(entry: Entry) -> list[int]:
        sample = entry.load()
        regions = (scored_region(sample, region) for region in REGIONS)
        perfect = (count(sample.reference, sample.reference, region) for region in regions)
        return [number for counts in perfect for number in (counts.tp, counts.tn)]

    entries = list(entries)
    counted = {}
    with workers(None, None), progress("Counting pixels", len(entries), quiet) as show:
        for position, numbers in parallel_map(count_entry, entries):
            counted[entries[position].id] = numbers
            show(len(counted))
    return dict(sorted(counted.items()))


@functools.cache
def _shipped_census(name: str, split: str | None) -> Census | None:
    with reading(SHIPPED_COUNTS, "file of pixel counts", "Install vesselbench again."):
        stored = json.loads(SHIPPED_COUNTS.read_bytes()).get(name)
        if stored is None:
            return None
        if split:
            require_known(f"split of {name}", split, stored["untested"])
        untested = stored["untested"].get(split, ())
        images = {name: counts for name, counts in stored["images"].items() if name not in untested}
        return Census(name, split, stored["reference"], stored["fov"], stored["note"], images)
