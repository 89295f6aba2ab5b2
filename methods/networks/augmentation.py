"""Random training batches, made on the device from pictures that stay there."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from methods.arrays import Floats
from methods.networks.landmarks import pixel_centres

WINDOW = 0.6  # of a picture's side
ZOOM = 0.2  # the natural logarithm of the largest change of scale


class Batch(NamedTuple):
    pictures: Tensor  # B x 3 x H x W
    labels: Tensor  # B x 1 x H x W
    fov: Tensor  # B x 1 x H x W


class TrainingImages(nn.Module):
    """All training images side by side in one atlas, so that one sampling call cuts a batch.

    The atlas is about square, since float32 coordinates in a long strip would be too coarse.
    """

    def __init__(self, pictures: Sequence[Floats], device: torch.device) -> None:
        super().__init__()
        height, width = (max(picture.shape[axis] for picture in pictures) for axis in (1, 2))
        columns = math.ceil(math.sqrt(len(pictures)))
        extent = columns * width, math.ceil(len(pictures) / columns) * height
        corners = [(n % columns * width, n // columns * height) for n in range(len(pictures))]
        self.atlas = nn.Buffer(torch.zeros(1, 5, *extent[::-1], device=device))
        for (left, top), picture in zip(corners, pictures, strict=True):
            place = self.atlas[0, :, top : top + picture.shape[1], left : left + picture.shape[2]]
            place.copy_(torch.from_numpy(picture))
        self.corners = nn.Buffer(torch.tensor(corners, device=device))
        self.extent = nn.Buffer(torch.tensor(extent, device=device))
        sizes = [picture.shape[:0:-1] for picture in pictures]
        self.sizes = nn.Buffer(torch.tensor(sizes, device=device).float())
        windows = [richest_window(picture[3]) for picture in pictures]
        self.windows = nn.Buffer(torch.tensor(windows, device=device))

    def whole(self, side: int, window_share: float) -> Batch:
        """One whole picture, or its window richest in vessels."""
        chosen = self._choose(1)
        is_window = self._uniform(1, 1) < window_share
        centres = torch.where(is_window, self.windows[chosen], 0.5)
        return self._cut(chosen, centres, torch.where(is_window, WINDOW, 1.0), side)

    def patches(self, count: int, side: int) -> Batch:
        chosen = self._choose(count)
        # Uniform in the ellipse that the FOV fills.
        radius, angle = self._uniform(count).sqrt() / 2, 2 * math.pi * self._uniform(count)
        centres = 0.5 + 0.95 * radius[:, None] * torch.stack([angle.cos(), angle.sin()], dim=1)
        return self._cut(chosen, centres, torch.ones_like(centres[:, :1]), side)

    def _cut(self, chosen: Tensor, centres: Tensor, spans: Tensor, side: int) -> Batch:
        """Turned, flipped and scaled at random; half of the turns and scalings are exact."""
        count, sizes = len(chosen), self.sizes[chosen]
        # Interpolation blurs the thinnest vessels, which prediction sees sharp.
        exact = self._uniform(count) < 0.5
        turns = 4 * self._uniform(count)
        angle = math.pi / 2 * torch.where(exact, turns.floor(), turns)
        zoom = torch.where(exact, 1, torch.exp(ZOOM * (2 * self._uniform(count) - 1)))
        flip = torch.where(self._uniform(count) < 0.5, -1.0, 1.0)
        cos, sin = angle.cos(), angle.sin()
        matrices = torch.stack([flip * cos, -sin, flip * sin, cos], dim=1) * zoom[:, None] * spans
        grid = pixel_centres(side, side, self.atlas.device) * side / 2
        offsets = (grid[:, :, None] * matrices.view(count, 1, 1, 2, 2)).sum(dim=-1)
        points = (centres * sizes).round()[:, None, None] + offsets
        inside = ((points > 0) & (points < sizes[:, None, None])).all(dim=-1)
        on_atlas = 2 * (points + self.corners[chosen, None, None]) / self.extent - 1
        cut = functional.grid_sample(self.atlas, on_atlas.view(1, -1, side, 2), align_corners=False)
        cut = cut.view(5, count, side, side).transpose(0, 1) * inside[:, None]
        return Batch(cut[:, :3], cut[:, 3:4], (cut[:, 4:] > 0.5).float())

    def _choose(self, count: int) -> Tensor:
        return torch.randint(len(self.sizes), (count,), device=self.atlas.device)

    def _uniform(self, *shape: int) -> Tensor:
        return torch.rand(shape, device=self.atlas.device)


def richest_window(label: Floats) -> tuple[float, float]:
    """Of a 3 x 3 grid of windows, the centre (x, y) of the one with most vessel, in [0, 1]."""
    starts = (0, (1 - WINDOW) / 2, 1 - WINDOW)

    def vessel(corner: tuple[float, float]) -> float:
        columns, rows = (
            slice(round(start * length), round((start + WINDOW) * length))
            for start, length in zip(corner, label.shape[::-1], strict=True)
        )
        return float(label[rows, columns].sum())

    left, top = max(((x, y) for y in starts for x in starts), key=vessel)
    return left + WINDOW / 2, top + WINDOW / 2


def jitter_colour(pictures: Tensor, fov: Tensor, strength: float) -> Tensor:
    """Random gamma, colour gain and smooth illumination; the geometry stays."""

    def spread(*shape: int) -> Tensor:
        return strength * (2 * torch.rand(len(pictures), *shape, device=pictures.device) - 1)

    # Inputs are centred, so gamma acts on them as if they were deviations from mid-grey.
    gamma = torch.exp(0.6 * spread(1, 1, 1))
    curved = ((1 + pictures / 8).clamp(min=0.01) ** gamma - 1) * 8 / gamma
    gain = torch.exp(
        0.4 * spread(1, 1, 1) + 0.3 * spread(3, 1, 1) + 0.3 * _smooth(spread(1, 3, 3), pictures)
    )
    return (curved * gain + 0.4 * _smooth(spread(3, 3, 3), pictures)) * fov


def add_lesions(batch: Tensor, fov: Tensor, share: float) -> Tensor:
    """Paint bright and dark spots on a share of the patches, blur them and add noise."""
    count, side, device = round(share * len(batch)), batch.shape[-1], batch.device
    if not count:
        return batch
    pictures = batch[:count]

    def amount() -> Tensor:
        return torch.rand(count, 1, 1, 1, device=device)

    for cell, colour in ((6, 6), (16, 6), (6, -4), (16, -4)):  # px; deviations of green
        noise = torch.randn(2, count, 1, side // cell + 2, side // cell + 2, device=device)
        # The second, finer field frays the outlines.
        field = _smooth(noise[0], pictures, "bicubic") + 0.2 * _smooth(
            noise[1].repeat(1, 1, 3, 3), pictures
        )
        spots = torch.sigmoid(6 * (field - 1.9))
        tint = 0.6 + 0.4 * torch.rand(count, 3, 1, 1, device=device)
        pictures = pictures + amount() * colour * tint * spots
    blurred = functional.avg_pool2d(pictures, 3, stride=1, padding=1)
    pictures = torch.lerp(pictures, blurred, amount())
    noisy = pictures + 0.4 * amount() * torch.randn(pictures.shape, device=device)
    return torch.cat([noisy, batch[count:]]) * fov


def _smooth(coarse: Tensor, like: Tensor, mode: str = "bilinear") -> Tensor:
    return functional.interpolate(coarse, like.shape[-2:], mode=mode)
