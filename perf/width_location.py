"""How widths and measures depend on resolution and on what locates the vessels, in Markdown.

python -m perf.width_location --data DIR
"""

import argparse
from dataclasses import asdict
from pathlib import Path

import cv2
import numpy as np
from scipy.ndimage import distance_transform_edt, map_coordinates

import benchmark
from benchmark.settings.vessel_widths import mean_and_median_width
from databases.catalog import open_database
from databases.sample import Sample
from methods.arrays import Mask
from methods.registry import DEFAULT

NEAR = 1.5  # px from a labelled pixel
MOST_CHANGE, MOST_ASTRAY = 6, 1  # the targets, percent


def changes_on_halving(sample: Sample, method: str) -> dict[str, float]:
    """Return by how many percent each measure grows at half size; widths in the same pixels."""
    results = []
    for step in (1, 2):
        image = cv2.resize(
            sample.image, None, fx=1 / step, fy=1 / step, interpolation=cv2.INTER_AREA
        )
        fov = benchmark.estimate_fov(image)
        mask = None if method == "bankhead" else benchmark.segment(image, method, fov).mask
        locator = method if mask is None else None
        width, _ = mean_and_median_width(benchmark.widths(image, fov, mask, method=locator))
        measures = benchmark.measures(image, fov, mask, method=locator)
        results.append({"mean_width": step * width, **asdict(measures)})
    whole, half = results
    return {name: 100 * (half[name] / whole[name] - 1) for name in whole}


def astray(sample: Sample, method: str) -> Mask:
    """Return for each width whether its centre lies off the first observer's vessels."""
    segments = benchmark.widths(sample.image, sample.fov, method=method)
    centres = np.concatenate([segment.centres[np.isfinite(segment.widths)] for segment in segments])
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
    print(f"| Located by | Measure | Mean change | Largest change | Images over {MOST_CHANGE} % |")
    print("|---|---|--:|--:|--:|")
    for method in options.method:
        images = [changes_on_halving(entry.load(), method) for entry in hrf]
        for name in images[0]:
            changes = [image[name] for image in images]
            over = sum(abs(change) > MOST_CHANGE for change in changes)
            halving = f"{np.mean(changes):+.1f} % | {max(changes, key=abs):+.1f} % | {over}"
            print(f"| `{method}` | `{name}` | {halving} |", flush=True)
    print(f"\nWidths over {NEAR} px from a label (target: at most {MOST_ASTRAY} %)")
    for method in options.method:
        share = 100 * np.concatenate([astray(entry.load(), method) for entry in drive]).mean()
        print(f"- `{method}`: {share:.2f} %")


if __name__ == "__main__":
    main()
