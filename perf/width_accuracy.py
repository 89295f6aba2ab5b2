"""How far measured vessel widths lie from the phantom's true ones, as a Markdown table.

python -m perf.width_accuracy
"""

import argparse
from itertools import pairwise

import numpy as np
from scipy.spatial import KDTree

from databases.phantom import DRIVE_FOV_WIDTH, Phantom, draw_phantom
from methods.arrays import Doubles
from methods.widths.measuring import vessel_widths

SEEDS = range(1, 9)  # the `phantom` database
LEVELS = {1: (2, 3), 3: (4, 5)}  # by size, in multiples of DRIVE's
BANDS = 0, 2, 3, 4, 6, np.inf  # of true width at DRIVE's size, px
LENGTH_LIMIT = 0.04  # of the FOV's width


def true_and_measured(phantom: Phantom, scale: int) -> Doubles:
    """2 x N widths, px. The true one is NaN where the measured centre lies on no vessel."""
    limit = LENGTH_LIMIT * scale * DRIVE_FOV_WIDTH
    segments = vessel_widths(phantom.image, phantom.fov, LEVELS[scale], limit)
    centres = np.concatenate([segment.centres for segment in segments])
    measured = np.concatenate([segment.widths for segment in segments])
    points = np.concatenate([line.points for line in phantom.centre_lines])
    distances, nearest = KDTree(points).query(centres[:, ::-1])
    true = np.concatenate([line.widths for line in phantom.centre_lines])[nearest]
    # The thinnest vessels are narrower than a centre line is precise.
    true[distances > np.maximum(true / 2, scale)] = np.nan
    return np.stack([true, measured])[:, np.isfinite(measured)]


def band_name(low: float, high: float) -> str:
    if high == np.inf:
        return f"{low:g} or more"
    return f"{low:g} to {high:g}" if low else f"under {high:g}"


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    print("| FOV width | True width | Widths measured | Bias | Mean absolute error |")
    print("|--:|---|--:|--:|--:|")
    for scale in LEVELS:
        fov_width = scale * DRIVE_FOV_WIDTH
        eyes = (draw_phantom(seed, fov_width) for seed in SEEDS)
        true, measured = np.hstack([true_and_measured(eye, scale) for eye in eyes])
        bands = {
            band_name(low, high): (true >= low) & (true < high)
            for low, high in pairwise(scale * limit for limit in BANDS)
        }
        for name, chosen in (bands | {"all": np.isfinite(true)}).items():
            errors = (measured - true)[chosen]
            figures = f"{len(errors)} | {errors.mean():+.2f} | {np.abs(errors).mean():.2f}"
            print(f"| {fov_width} | {name} | {figures} |")
        print(f"| {fov_width} | on no vessel | {np.isnan(true).sum()} | | |")


if __name__ == "__main__":
    main()
