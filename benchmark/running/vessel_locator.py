"""Chooses the segmentation along which vessel widths are measured."""

from benchmark.base.options import Name
from benchmark.running.segmenter import Segmenter, make_segmenter
from benchmark.settings.setting import MethodName
from methods.bankhead import Bankhead
from methods.registry import DEFAULT


def make_locator(method: MethodName | None, model: Name | None) -> Segmenter | None:
    """Return the method's segmenter, by default the shipped network's.

    Bankhead's method gives None: it has a setting for measuring, which `widths_at_scale` applies.
    """
    segmenter = make_segmenter(method or DEFAULT, {}, model=model)
    return None if segmenter.setting.method is Bankhead else segmenter
