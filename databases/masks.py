"""What the values of a label, a FOV mask or a predicted mask mean."""

import cv2
import numpy as np

from databases.decoding import File, Pixels
from databases.errors import DataError
from databases.sample import Mask

_FEW_VALUES = 16  # more than these are shades, not classes
_STRAY_PIXELS = 50  # a grey level on no more pixels is a slip of the brush
_TINT = 32  # an 8-bit colour this close to grey or black counts as that


def flattened(pixels: Pixels) -> Pixels:
    """Return grey or RGB, with what is drawn on a transparent ground as if drawn on black."""
    if pixels.shape[2] in (1, 3):
        return pixels
    colour, alpha = pixels[..., :-1], pixels[..., -1:]
    if alpha.min() == alpha.max():
        return colour
    shown = colour * (alpha > 0)
    if shown.any():
        cover = alpha * (shown.max() / alpha.max())
        return np.asarray(np.minimum(shown, cover), shown.dtype)
    # Only black is opaque. It is the ground if it fills the corners, and else the drawing.
    return colour if colour.any() and alpha[[0, 0, -1, -1], [0, -1, 0, -1]].all() else alpha


def brightness(colours: Pixels) -> Pixels:
    """Return the brightest channel, so that a label may be drawn in any colour."""
    level: Pixels = colours[..., 0]
    for channel in range(1, colours.shape[2]):  # many times faster than max(axis=2)
        level = np.maximum(level, colours[..., channel])
    return level


def is_coloured(colours: Pixels) -> bool:
    return any((colours[..., 0] != colours[..., n]).any() for n in range(1, colours.shape[2]))


def two_colour_mask(colours: Pixels) -> Mask | None:
    """Return the foreground of a picture in at most two colours; None if it has more."""
    first = colours[0, 0]
    mask = brightness(colours != first)
    if not mask.any():
        # An empty mask keeps the colour of its ground; 1 is white among class numbers.
        return mask | bool(first.min() == 1 or first.min() > 127)
    second = colours[np.unravel_index(mask.argmax(), mask.shape)]
    if (mask & brightness(colours != second)).any():
        return None
    if min(first.max(), second.max()) > _TINT < max(np.ptp(first), np.ptp(second)):
        # Of two colours neither is "more". The ground is that along the frame.
        frame = np.concatenate([mask[0], mask[-1], mask[:, 0], mask[:, -1]])
        return ~mask if frame.mean() > 0.5 else mask
    return ~mask if first.max() > second.max() else mask


def to_mask(pixels: Pixels, path: File) -> Mask:
    """Return the white of a picture in two colours, or of one with soft edges, cut at half."""
    # Stored channel by channel, colours are compared several times faster.
    colours = np.ascontiguousarray(flattened(pixels).transpose(2, 0, 1)).transpose(1, 2, 0)
    level = brightness(colours)
    colours = colours if is_coloured(colours) else level[..., None]
    if np.isfinite(peak := level.max()):
        if (mask := two_colour_mask(colours)) is not None:
            return np.ascontiguousarray(mask)
        white = 255 if 127 < peak <= 255 else max(peak.item(), 1)
        mask = np.ascontiguousarray(level > white / 2)
        # Arteries and veins may differ in colour, but an area beside them is another class.
        has_area = colours.shape[2] > 1 and _has_area_and_lines(mask)
        # Dim shades are class numbers, of which a cut would drop some.
        if not (1 < peak <= 127 or has_area or _has_classes(level) or _has_grey(level, white)):
            return mask
    values = [str(row[0] if len(row) == 1 else tuple(row.tolist())) for row in _palette(colours)]
    listed = ", ".join(values if len(values) <= 10 else [*values[:7], "...", *values[-2:]])
    raise DataError(
        f"{path} is not a binary picture: it holds the values {listed}. Save it with white for "
        "the vessels, or the field of view, and black for all else."
    )


def _palette(colours: Pixels) -> Pixels:
    """Return the distinct colours, in order. Each starts a run, which spares sorting them all."""
    starts = colours[:, 1:][brightness(colours[:, 1:] != colours[:, :-1])]
    found = np.concatenate([colours[:, 0], starts])
    return np.unique(found)[:, None] if found.shape[1] == 1 else np.unique(found, axis=0)


def _has_area_and_lines(mask: Mask) -> bool:
    """Whether white is neither all as thin as vessels nor solid like a FOV."""
    side = max(9, max(mask.shape) // 20)
    return bool(cv2.erode(mask.view(np.uint8), np.ones((side, side))).any()) and not is_solid(mask)


def _has_classes(level: Pixels) -> bool:
    """Whether a picture has a few grey levels that are classes, not shades of its edges."""
    shades = _palette(level[..., None])[:, 0]
    if len(shades) > _FEW_VALUES:
        return False
    white = float(shades[-1])
    counts = np.array([np.count_nonzero(level == shade) for shade in shades])
    is_white = shades > 0.97 * white
    is_stray = counts <= min(_STRAY_PIXELS, counts[is_white].sum() / 100)
    if np.count_nonzero(~is_white & ~is_stray) == 1:
        return False
    # Soft edges have shades on both sides of the half.
    if len(shades) < 4 or shades[-2] < white / 2:
        return True
    inner = level[:-1, :-1]
    is_flat = (inner == level[1:, :-1]) & (inner == level[:-1, 1:])
    return any(
        np.count_nonzero(is_flat & (inner == shade)) > 0.25 * np.count_nonzero(inner == shade)
        for shade in shades[~is_white][1:]
    )


def _has_grey(level: Pixels, white: float) -> bool:
    """Whether grey is more than edges: a photograph, or classes that JPEG has blurred."""
    sparse = level[::4, ::4]
    if np.count_nonzero((sparse > white / 8) & (sparse < white * 0.875)) > sparse.size / 3:
        return True
    centres = level[1:-1:2, 1:-1:2]
    rows, columns = np.nonzero((centres > white / 8) & (centres < white * 0.625))
    around = np.array([level[2 * rows + y, 2 * columns + x] for y in range(3) for x in range(3)])
    flat = np.count_nonzero(np.ptp(around, axis=0) < white / 10)
    return bool(flat > 0.02 * np.count_nonzero(centres > white / 8))


def is_surround(mask: Mask) -> bool:
    """Whether a mask is white in all corners and black all over the middle of the frame."""
    height, width = mask.shape
    middle = mask[height * 2 // 5 : height * 3 // 5 + 1, width * 2 // 5 : width * 3 // 5 + 1]
    return bool(
        min(mask.shape) > 32 and mask[[0, 0, -1, -1], [0, -1, 0, -1]].all() and not middle.any()
    )


def is_solid(mask: Mask) -> bool:
    """Whether white fills most of the span between each row's first and last white pixel."""
    rows = mask[mask.any(axis=1)]
    spans = mask.shape[1] - rows.argmax(axis=1) - rows[:, ::-1].argmax(axis=1)
    return bool(np.count_nonzero(rows) > 0.6 * spans.sum())


def is_mostly_white(mask: Mask) -> bool:
    return bool(np.count_nonzero(mask) > 0.6 * mask.size)


def looks_inverted(mask: Mask) -> bool:
    """Whether the white is neither a label (sparse) nor a FOV (one solid, convex blob)."""
    height, width = mask.shape
    middle = mask[height // 4 : height - height // 4, width // 4 : width - width // 4]
    if mask[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        # A FOV that reaches all four corners is the whole frame.
        whole = np.count_nonzero(mask) > 0.99 * mask.size
        return not whole and (is_mostly_white(mask) or not mask[height // 2, width // 2])
    return is_mostly_white(middle) and (_most_rows_broken(middle) or _most_rows_broken(middle.T))


def _most_rows_broken(mask: Mask) -> bool:
    rows = mask[:: max(1, len(mask) // 32)]
    white_runs = rows[:, 0] + np.count_nonzero(rows[:, 1:] > rows[:, :-1], axis=1)
    return bool(np.mean(white_runs > 1) > 0.5)
