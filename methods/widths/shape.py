"""Measures of a mask of vessels as a whole."""

import math

import numpy as np

from methods.arrays import Mask
from methods.widths.centre_lines import centre_line
from methods.widths.skeleton import vessel_paths

BOXES_ACROSS = (256, 128, 64, 32, 16, 8)  # each half the one before


def tortuosity(vessels: Mask, longer_than: float) -> float:
    """Return the total arc over the total chord of the centre lines between forks.

    After Hart et al., Int. J. Med. Inform. 53, 1999. In a mean of the lines' ratios, one loop would
    outweigh all the rest. NaN without a line of over `longer_than` pixels.
    """
    arcs, chords = [], []
    for path in vessel_paths(np.ascontiguousarray(vessels))[0]:
        centres, _ = centre_line(path)
        if (arc := np.hypot(*np.diff(centres, axis=0).T).sum()) > longer_than:
            arcs.append(arc)
            chords.append(max(math.dist(centres[0], centres[-1]), 1))
    return float(sum(arcs) / sum(chords)) if arcs else math.nan


def fractal_dimension(vessels: Mask) -> float:
    """Return the slope of log(boxes that hold a vessel) over log(boxes across the vessels' extent).

    Masters, Annu. Rev. Biomed. Eng. 6, 2004. Boxes under a pixel are left out. NaN if fewer than
    three sizes remain.
    """
    places = np.array(np.divmod(np.flatnonzero(vessels), vessels.shape[1]))
    if not places.size:
        return math.nan
    places -= places.min(axis=1, keepdims=True)
    extent, finest = int(places.max()) + 1, BOXES_ACROSS[0]
    boxes = np.zeros((finest, finest), np.bool_)
    boxes[*((2 * places + 1) * finest // (2 * extent))] = True
    sizes = [across for across in BOXES_ACROSS if across <= extent]
    counts = [boxes.reshape(n, finest // n, n, -1).any(axis=(1, 3)).sum() for n in sizes]
    return float(np.polyfit(np.log(sizes), np.log(counts), 1)[0]) if len(sizes) > 2 else math.nan
