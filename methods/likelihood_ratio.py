"""A log-likelihood ratio of vessel against background, learnt as one table per pair of measures."""

import cv2
import numpy as np

from methods.arrays import Doubles, Floats
from methods.compiled import kernel
from methods.contract import Model

BINS = 32
UNIFORM_SHARE = 0.001  # keeps the ratio finite where a class has no sample


def fit_tables(vessel: Floats, background: Floats) -> Model:
    """Fit tables to each class's samples x measures, with bins at the classes' mean quantiles."""
    levels = np.linspace(0.001, 0.999, BINS)
    knots = np.mean([np.quantile(rows, levels, axis=0) for rows in (vessel, background)], axis=0).T
    knots = np.ascontiguousarray(knots + 1e-6 * np.arange(BINS))  # distinct on synthetic pictures
    of_vessel, of_background = (_densities(rows, knots) for rows in (vessel, background))
    return {"knots": knots, "tables": np.log(of_vessel / of_background)}


def log_ratio(measurements: Floats, model: Model) -> Floats:
    return _read_tables(_coordinates(measurements, model["knots"]), model["tables"])


def _densities(samples: Floats, knots: Doubles) -> Doubles:
    bins = np.rint(_coordinates(samples, knots)).astype(np.uint16)
    tables = []
    for cells in (BINS * bins[:, 0::2] + bins[:, 1::2]).T:
        counts = np.bincount(cells, minlength=BINS**2).reshape(BINS, BINS).astype(np.float64)
        smooth = cv2.GaussianBlur(counts, (9, 9), 1, borderType=cv2.BORDER_REFLECT)
        tables.append((1 - UNIFORM_SHARE) * smooth / smooth.sum() + UNIFORM_SHARE / BINS**2)
    return np.array(tables)


def _coordinates(samples: Floats, knots: Doubles) -> Floats:
    result = np.empty_like(samples)
    for measure, positions in enumerate(knots):
        result[:, measure] = np.interp(samples[:, measure], positions, np.arange(BINS))
    return result


@kernel
def _read_tables(coordinates: Floats, tables: Doubles) -> Floats:
    total = np.zeros(len(coordinates), np.float32)
    for n in range(len(coordinates)):
        for pair in range(len(tables)):
            y, x = coordinates[n, 2 * pair], coordinates[n, 2 * pair + 1]
            row, column = min(int(y), BINS - 2), min(int(x), BINS - 2)
            for down in range(2):
                for right in range(2):
                    weight = (1 - abs(y - row - down)) * (1 - abs(x - column - right))
                    total[n] += weight * tables[pair, row + down, column + right]
    return total
