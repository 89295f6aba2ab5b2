"""A vessel straightened: the picture sampled across its centre line."""

from typing import NamedTuple

import numpy as np

from methods.arrays import Doubles, Grey, Mask
from methods.compiled import index, kernel
from methods.widths.skeleton import Indices


class Profiles(NamedTuple):
    """One row for each centre, which lies in the middle column."""

    values: Doubles  # negated grey levels, so that the vessel is a ridge
    missing: Mask  # beyond the picture
    usable: Mask  # in the region, and on no other vessel
    runs: Indices  # for each row, the width of the segmented vessel in samples


def sample_profiles(
    grey: Grey, vessels: Mask, region: Mask, centres: Doubles, normals: Doubles, reach: int
) -> Profiles:
    """Sample profiles across the vessel at steps of one pixel, up to `reach` to either side."""
    shape = len(centres), 2 * reach + 1
    values, runs = np.zeros(shape), np.zeros(len(centres), np.intp)
    missing, usable, on = np.zeros((3, *shape), np.bool_)
    _sample(grey, vessels, region, centres, normals, values, missing, usable, on)
    _exclude_other_vessels(on, usable, runs)
    return Profiles(values, missing, usable, runs)


@kernel
def _sample(
    grey: Grey,
    vessels: Mask,
    region: Mask,
    centres: Doubles,
    normals: Doubles,
    values: Doubles,
    missing: Mask,
    valid: Mask,
    on: Mask,
) -> None:
    last_row, last_column = grey.shape[0] - 1, grey.shape[1] - 1
    reach = values.shape[1] // 2
    for at in range(len(centres)):
        for step in range(values.shape[1]):
            y = centres[at, 0] + (step - reach) * normals[at, 0]
            x = centres[at, 1] + (step - reach) * normals[at, 1]
            if not (0 <= y <= last_row and 0 <= x <= last_column):
                missing[at, step] = True
                if not (-0.5 <= y < last_row + 0.5 and -0.5 <= x < last_column + 0.5):
                    continue
            else:
                row, column = int(y), int(x)
                top, bottom = index(row), index(row + (row < last_row))
                left, right = index(column), index(column + (column < last_column))
                across = x - column
                upper = grey[top, left] * (1 - across) + grey[top, right] * across
                lower = grey[bottom, left] * (1 - across) + grey[bottom, right] * across
                values[at, step] = (upper - lower) * (y - row) - upper
            nearest = index(int(y + 0.5)), index(int(x + 0.5))
            valid[at, step] = region[nearest]
            on[at, step] = region[nearest] & vessels[nearest]


@kernel
def _exclude_other_vessels(on: Mask, usable: Mask, runs: Indices) -> None:
    """Mark vessel samples as unusable, except the run through the centre."""
    length = on.shape[1]
    for at in range(len(on)):
        start = stop = length // 2
        while stop < length and on[at, stop]:
            stop += 1
        while stop > start > 0 and on[at, start - 1]:
            start -= 1
        runs[at] = stop - start
        for step in range(length):
            usable[at, step] &= (not on[at, step]) | ((step >= start) & (step < stop))
