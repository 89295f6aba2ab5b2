"""Vessel widths at a picture's own scale."""

from benchmark.base.errors import BenchmarkError
from benchmark.settings.setting import fov_width, published
from methods.arrays import Image, Mask
from methods.bankhead import Bankhead
from methods.widths.measuring import Segment, vessel_widths

VERSION = 1  # raise it when widths change, so that stored ones are measured again
LENGTH_LIMIT = 4.0  # percent of the FOV width


def widths_at_scale(
    image: Image, fov: Mask, min_length: float = LENGTH_LIMIT, vessels: Mask | None = None
) -> list[Segment]:
    width = fov_width(fov)
    setting = published(Bankhead, None, {}).for_width(width)
    assert isinstance(setting, Bankhead)
    return vessel_widths(image, fov, setting.levels, min_length / 100 * width, vessels)


def require_length_limit(percent: float) -> None:
    if not 0 <= percent <= 100:
        raise BenchmarkError(
            f"--min-length {percent} is not valid: give a percentage of the FOV width, 0 to 100."
        )
