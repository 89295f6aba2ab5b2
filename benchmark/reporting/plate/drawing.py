"""The plate's panels, and their layout at the width of a journal's page."""

import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from benchmark.reporting.markup import printable
from benchmark.reporting.plate.zooming import INSET, Square, Zoom
from benchmark.storage.overlays import ERROR_COLOURS, crop_to, error_overlay
from databases.sample import Sample
from methods.arrays import Image, Mask

_PANEL = 600  # pixels across
_PAGE, _WIDEST_PANEL, _NARROWEST_PANEL = 7.0, 2.0, 0.9  # inches
_TYPE, _LINE, _LETTER = 7.5, 0.135, 0.068  # points; a line's height and a wide letter, in inches
_GAP = 0.025  # between panels, as a share of their width
_FRAME = (240, 228, 66)  # Okabe and Ito's yellow


class Strip(NamedTuple):
    """One image's row of the plate."""

    title: str
    panels: Sequence[Image]
    captions: Sequence[str]


def paint_panels(
    sample: Sample, masks: Sequence[Mask], region: Mask, zoom: Zoom | None
) -> list[Image]:
    """Return the photograph, the label and each mask's errors, cropped to the scored region."""
    reference, crop = sample.reference & region, crop_to(region)
    height, width = region[crop].shape
    errors = [mask ^ reference for mask in masks]
    square = zoom.square(sample, errors, min(height, width)) if zoom else None
    pictures = [
        sample.image,
        np.repeat(reference[..., None] * np.uint8(255), 3, axis=2),
        *(error_overlay(sample.image, mask, reference, region) for mask in masks),
    ]
    size = _PANEL, max(round(_PANEL * height / width), 1)
    panels = [_resized(picture[crop], size) for picture in pictures]
    for panel, picture in zip(panels, pictures, strict=True):
        if square:
            corner = square.left - crop[1].start, square.top - crop[0].start
            _add_inset(panel, picture, square, np.array(corner), _PANEL / width)
    return panels


def _resized(picture: Image, size: tuple[int, int]) -> Image:
    """Shrink by averaging. Enlarge by repeating pixels, which invents no colour."""
    how = cv2.INTER_AREA if size[0] < 1.5 * picture.shape[1] else cv2.INTER_NEAREST_EXACT
    return np.asarray(cv2.resize(picture, size, interpolation=how), np.uint8)


def _add_inset(
    panel: Image, picture: Image, square: Square, corner: np.ndarray, scale: float
) -> None:
    """Frame the square, whose `corner` is given in the crop, and enlarge it opposite to that."""
    left, top, side = square
    start, end = np.rint(scale * corner).astype(int), np.rint(scale * (corner + side)).astype(int)
    cv2.rectangle(panel, start.tolist(), end.tolist(), _FRAME, 3)
    size = np.array(panel.shape[1::-1])
    inset = max(round(INSET * size.min()), 1)
    x, y = np.where(start + end < size, size - inset, 0).tolist()
    enlarged = _resized(picture[top : top + side, left : left + side], (inset, inset))
    cv2.rectangle(enlarged, (1, 1), (inset - 2, inset - 2), _FRAME, 2)
    panel[y : y + inset, x : x + inset] = enlarged


def lay_out(titles: Sequence[str], strips: Sequence[Strip], remark: str) -> Figure:
    """Return the figure. At its own resolution, a pixel of a panel is one of the figure."""
    inches = float(
        np.clip(_PAGE / len(titles) / (1 + _GAP) - 0.06, _NARROWEST_PANEL, _WIDEST_PANEL)
    )
    dpi = round(_PANEL / inches)
    line, pitch = round(_LINE * dpi), round(_PANEL * (1 + _GAP))

    def wrapped(text: str, pixels: int) -> str:
        letters = max(int(pixels / dpi / _LETTER), 8)
        return "\n".join(textwrap.fill(printable(part), letters) for part in text.split("\n"))

    def depth(texts: Sequence[str]) -> int:
        return round(line * (1.4 + max(text.count("\n") for text in texts)))

    headings = [wrapped(title, _PANEL) for title in titles]
    sides = [wrapped(strip.title, len(strip.panels[0])) for strip in strips]
    heights = [len(strip.panels[0]) + round(1.4 * line) for strip in strips]
    margin, width = depth(sides), depth(sides) + pitch * len(titles)
    height = depth(headings) + sum(heights) + round(1.6 * line)
    figure = Figure(figsize=(width / dpi, height / dpi), dpi=dpi)

    def write(x: float, y: float, text: str, anchor: str, rotation: int = 0) -> None:
        place = {"ha": "center", "va": anchor, "rotation": rotation, "rotation_mode": "anchor"}
        figure.text(x / width, y / height, text, place, size=_TYPE, parse_math=False)

    top = height - depth(headings)
    for column, heading in enumerate(headings):
        write(margin + column * pitch + _PANEL / 2, top + line / 5, heading, "bottom")
    for strip, side, strip_height in zip(strips, sides, heights, strict=True):
        bottom = top - len(strip.panels[0])
        write(margin - line / 5, (top + bottom) / 2, side, "bottom", 90)
        for column, (panel, caption) in enumerate(zip(strip.panels, strip.captions, strict=True)):
            left = margin + column * pitch
            box = left / width, bottom / height, _PANEL / width, len(panel) / height
            axes = figure.add_axes(box)
            axes.imshow(panel, interpolation="none", aspect="auto")
            axes.set_axis_off()
            write(left + _PANEL / 2, bottom - line / 5, caption, "top")
        top -= strip_height
    patches = [
        Patch(facecolor=np.divide(colour, 255).tolist(), edgecolor="0.3", lw=0.4, label=meaning)
        for meaning, colour in ERROR_COLOURS.items()
    ]
    patches += [Patch(visible=False, label=remark)] * bool(remark)
    figure.legend(
        handles=patches, loc="lower center", ncols=4, frameon=False, fontsize=_TYPE, borderaxespad=0
    )
    return figure
