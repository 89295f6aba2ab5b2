"""From a photograph to a network's input, and from its output back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Image, Mask, Plane, Score
from methods.contract import green
from methods.networks.degradation import degraded
from methods.networks.enlarging import smoothly_enlarged
from methods.preprocessing import interior, is_flat
from methods.standardising import mean_and_deviation, standardised
from methods.supervised import Example

type Shape = tuple[int, int]

_BACKGROUND_CELLS = 48  # across the FOV; the background is smooth on this grid
_VISIBLE_STEPS = 2.2  # the enlargement from which the network's pixels would show in a mask
_FAINTEST_VESSEL = 0.4  # of a pixel; narrower labels stay fractions when they are shrunk


@dataclass(kw_only=True)
class Framed(Plane):
    """The FOV's bounding box, resized. `values` is 3 x H x W, and 0 outside the FOV."""

    box: tuple[slice, slice]  # in the photograph

    def enlarged(self, score: Score, smooth: bool = False) -> Score:
        assert self.original
        whole = np.zeros(self.original, np.float32)
        shape = whole[self.box].shape
        if smooth and max(shape) > _VISIBLE_STEPS * max(score.shape):
            whole[self.box] = smoothly_enlarged(score, shape)
        else:
            whole[self.box] = cv2.resize(score, shape[::-1])
        return whole

    def in_photograph(self, points: Floats) -> Floats:
        """From (x, y) in [-1, 1] to pixels."""
        first, last = np.array([(span.start, span.stop) for span in self.box[::-1]]).T
        return np.asarray(first + (points + 1) / 2 * (last - first) - 0.5, np.float32)


def frame(image: Image, fov: Mask, shape_for: Callable[[Shape], Shape], flatten: bool) -> Framed:
    """Each channel is standardised; with `flatten`, its local mean is subtracted first."""
    left, top, width, height = cv2.boundingRect(fov.view(np.uint8))
    box = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    shape = shape_for((max(height, 1), max(width, 1)))
    inside = _resized(fov[box].astype(np.uint8) * np.uint8(255), shape) > 127
    blank = is_flat(green(image), interior(fov)) or not inside.any()
    values = np.zeros((3, *shape), np.float32)
    if not blank:
        values[:] = np.moveaxis(_resized_as_floats(image[box], shape), 2, 0)
        values[:] = (
            _flattened(values, inside)
            if flatten
            else [standardised(channel, inside) for channel in values]
        )
        values *= inside
    return Framed(values, inside, blank, (fov.shape[0], fov.shape[1]), box=box)


def _flattened(channels: Floats, fov: Mask) -> Floats:
    """Subtract each channel's local mean in the FOV, and divide by the green one's spread."""
    cells = [max(round(_BACKGROUND_CELLS * length / max(fov.shape)), 1) for length in fov.shape]

    def local_sum(values: Floats) -> NDArray[Any]:
        return cv2.GaussianBlur(_resized(values, (cells[0], cells[1])), (0, 0), 1.5)

    weight = local_sum(fov.astype(np.float32)) + 1e-6
    for channel in channels:
        channel -= cv2.resize(local_sum(channel * fov) / weight, fov.shape[::-1])
    # Half a grey level is the least spread, or an empty channel's noise would be blown up.
    channels /= max(mean_and_deviation(channels[1], fov)[1], 0.5)
    return np.clip(channels, -8, 8, out=channels)


def training_picture(example: Example[Any], keep_thin: bool = False) -> Floats:
    """Return 5 x H x W: the three channels, the share of vessel in each pixel, and the FOV.

    With `keep_thin`, a vessel that shrinks below a pixel's width stays one pixel wide, as an
    observer would draw it at that size.
    """
    plane = example.plane
    assert isinstance(plane, Framed)
    reference = example.reference[plane.box]
    label = _resized(reference.astype(np.float32), (plane.fov.shape[0], plane.fov.shape[1]))
    if keep_thin and label.size < reference.size:
        label /= np.maximum(cv2.dilate(label, np.ones((3, 3), np.uint8)), _FAINTEST_VESSEL)
    return np.concatenate([plane.values, [label, plane.fov]], dtype=np.float32)


def with_degraded_copies(example: Example[Any], count: int) -> list[Floats]:
    """Return the training picture, and `count` spoilt ones that keep the clean one's label."""
    plane, clean = example.plane, training_picture(example, keep_thin=True)
    assert isinstance(plane, Framed)
    shape = plane.fov.shape[0], plane.fov.shape[1]
    photograph = _resized(example.image[plane.box], shape)
    copies = (degraded(photograph, plane.fov, example.rng) for _ in range(count))
    channels = (np.moveaxis(copy, 2, 0).astype(np.float32, order="C") for copy in copies)
    inputs = (_flattened(copy, plane.fov) * plane.fov for copy in channels)
    return [clean, *(np.concatenate([values, clean[3:]]) for values in inputs)]


def usual_tint(pictures: Sequence[Floats]) -> Floats:
    """How strongly each channel of the training pictures follows the green one."""
    products = sum(
        (picture[:3] * picture[1]).sum(axis=(1, 2), dtype=np.float64) for picture in pictures
    )
    moments = np.asarray(products) + 1e-9  # pictures that are all blank have no tint
    return np.asarray(moments / moments[1], np.float32)


def tinted(picture: Floats, tint: Floats) -> Floats:
    """Give a red-free picture that tint, without which the network misses many vessels."""
    red, grey, blue = picture
    if all(not other.any() or np.abs(other - grey).max() < 1e-3 for other in (red, blue)):
        return np.asarray(tint.reshape(3, 1, 1) * grey, np.float32)
    return picture


def with_flips(predict: Callable[[Floats], Floats], picture: Floats) -> Floats:
    flips = [(), (-1,), (-2,), (-1, -2)]
    views = [np.flip(predict(np.flip(picture, axes).copy()), axes) for axes in flips]
    return np.asarray(np.mean(views, axis=0), np.float32)


def _resized_as_floats(image: Image, shape: Shape) -> Floats:
    """A large photograph is narrowed in strips, since all of it as floats takes 300 MB."""
    if image.shape[0] < 2 * shape[0] or image.shape[1] < 2 * shape[1]:
        return _resized(image.astype(np.float32), shape)
    strips = (image[top : top + 64].astype(np.float32) for top in range(0, len(image), 64))
    return _resized(np.vstack([_resized(rows, (len(rows), shape[1])) for rows in strips]), shape)


def _resized(values: NDArray[Any], shape: Shape) -> NDArray[Any]:
    shrinks = shape[0] * shape[1] < values.shape[0] * values.shape[1]
    return cv2.resize(
        values, shape[::-1], interpolation=cv2.INTER_AREA if shrinks else cv2.INTER_LINEAR
    )
