"""Check that a faster kernel keeps the results: python -m perf.masks FOLDER [METHOD...]

Run it before a change, which saves masks in FOLDER, and again after it, which compares with them.
"""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

import benchmark
from benchmark.execution.parallel import one_thread_per_call
from databases.catalog import BUILTIN, default_data_dir, is_present, open_database
from methods.registry import CLASSICAL
from perf.timing import Figure, at_most

MOST_CHANGED = 0.05  # percent of the FOV's pixels
MOST_ACC = 0.01  # points


def compared(data: Path, folder: Path, methods: Sequence[str], images: int) -> Iterator[Figure]:
    for name in (name for name in BUILTIN if is_present(name, data)):
        for entry in list(open_database(name, data).test_entries.values())[:images]:
            sample = entry.load()
            for method in methods:
                mask = benchmark.segment(sample.image, method, sample.fov).mask
                path = folder / f"{name}-{entry.id}-{method}.npz"
                if not path.exists():
                    np.savez_compressed(path, mask=mask)
                    yield Figure(path.stem, "saved")
                    continue
                before = np.load(path)["mask"]
                changed = 100 * (mask != before)[sample.fov].mean()
                now, then = (
                    (found == sample.reference)[sample.fov].mean() for found in (mask, before)
                )
                yield at_most(f"{path.stem}, changed pixels", changed, MOST_CHANGED, "%")
                yield at_most(
                    f"{path.stem}, change of Acc", 100 * abs(now - then), MOST_ACC, "points"
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", metavar="METHOD", help=", ".join(CLASSICAL))
    parser.add_argument("--images", type=int, default=2, help="of each database")
    parser.add_argument("--data", type=Path, default=default_data_dir())
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    with one_thread_per_call():
        figures = list(compared(given.data, given.folder, given.methods or CLASSICAL, given.images))
    for figure in figures:
        print(f"{figure.work}: {figure.measured}", "OVER THE LIMIT" * (figure.met is False))
    raise SystemExit(any(figure.met is False for figure in figures))


if __name__ == "__main__":
    main()
