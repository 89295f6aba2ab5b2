"""How vessel widths depend on what locates the vessels, as a Markdown table.

python -m perf.width_location --data DIR
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

import benchmark
from databases.catalog import open_database
from databases.sample import Sample
from methods.arrays import Doubles, Image, Mask
from methods.registry import DEFAULT

NEAR = 1.5  # px from a labelled pixel
MOST_CHANGE, MOST_ASTRAY = 6, 1  # the targets, percent


def measure(image: Image, fov: Mask, method: str) -> tuple[Doubles, Doubles]:
    """Return the centres (N x 2) and the widths (N) of all profiles that have a width."""
    segments = benchmark.widths(image, fov, method=method)
    centres = np.concatenate([segment.centres for segment in segments])
    widths = np.concatenate([segment.widths for segment in segments])
    return centres[np.isfinite(widths)], widths[np.isfinite(widths)]


def change_on_halving(sample: Sample, method: str) -> float:
    """Return by how many percent the mean width, in the original's pixels, grows at half size."""
    half = cv2.resize(sample.image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    halved = 2 * measure(half.astype(np.uint8), sample.fov[::2, ::2], method)[1].mean()
    return float(100 * (halved / measure(sample.image, sample.fov, method)[1].mean() - 1))


def astray(sample: Sample, method: str) -> Mask:
    """Return for each width whether its centre lies off the first observer's vessels."""
    centres, _ = measure(sample.image, sample.fov, method)
    distances = distance_transform_edt(~sample.reference)
    return np.asarray(map_coordinates(distances, centres.T, order=1, mode="nearest") > NEAR)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True, help="holds DRIVE/ and HRF/")
    parser.add_argument("--method", nargs="+", default=[DEFAULT, "bankhead"])
    options = parser.parse_args()
    hrf, drive = (
        open_database(name, options.data, split).test_entries.values()
        for name, split in (("hrf", "two-fold"), ("drive", "standard"))
    )
    print(f"{len(hrf)} HRF images, halved; {len(drive)} DRIVE images\n")
    print(
        f"| Located by | Change of the mean width | Largest change | Images over {MOST_CHANGE} % "
        f"| Widths over {NEAR} px from a label |"
    )
    print("|---|--:|--:|--:|--:|")
    print(f"| Target | {MOST_CHANGE} % | | | {MOST_ASTRAY} % |")
    for method in options.method:
        changes = [change_on_halving(entry.load(), method) for entry in hrf]
        share = 100 * np.concatenate([astray(entry.load(), method) for entry in drive]).mean()
        over = sum(abs(change) > MOST_CHANGE for change in changes)
        halving = f"{np.mean(changes):+.1f} % | {max(changes, key=abs):+.1f} % | {over}"
        print(f"| `{method}` | {halving} | {share:.2f} % |")


if __name__ == "__main__":
    main()
