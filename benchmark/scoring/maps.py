"""From somebody's mask or score map to a mask."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from benchmark.base.errors import BenchmarkError
from methods.arrays import Mask, as_fractions, is_binary


def cut(
    values: NDArray[Any], region: Mask, threshold: float | None, what: str = "The prediction"
) -> Mask:
    """Threshold a score map, by default at 0.5. A mask stays as it is."""
    inside = values[region]
    if not np.isfinite(inside).all():
        raise BenchmarkError(f"{what} holds NaN or infinite values inside the FOV.")
    if is_binary(inside):
        return np.asarray(values != 0)
    low, high = as_fractions(np.array([inside.min(), inside.max()]))
    eight_bits_in_sixteen = values.dtype == np.uint16 and inside.max() <= 255
    if threshold is None and (low < 0 or high > 1 or eight_bits_in_sixteen):
        raise BenchmarkError(
            f"{what} ({values.dtype}) runs from {inside.min():g} to {inside.max():g}, so half of "
            "its range is unknown. Scale it to [0, 1], or give a threshold."
        )
    if threshold is not None and values.dtype in (np.uint8, np.uint16) and threshold > 1:
        raise BenchmarkError(
            f"{what} is {values.dtype}, which counts as fractions of its range. Give a threshold "
            f"from 0 to 1, such as {threshold / np.iinfo(values.dtype).max:.3g}."
        )
    return as_fractions(values) > (0.5 if threshold is None else threshold)
