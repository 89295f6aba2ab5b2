"""Landmarks: one point per channel of a feature map. Coordinates are (x, y) in [-1, 1]."""

import torch
from torch import Tensor
from torch.nn import functional

SHARPNESS = 3


def soft_argmax(features: Tensor) -> Tensor:
    """Equations 5 and 6: B x C x H x W to B x C x 2.

    Each channel is standardised and sharpened first. As printed, the softmax is nearly flat and
    puts every landmark at the centre.
    """
    maps = features.float().flatten(2)
    deviation = (maps.var(dim=2, keepdim=True) + 1e-6).sqrt()
    weights = (SHARPNESS * maps / deviation).softmax(dim=2)
    return (weights[..., None] * _grid(features).flatten(0, 1)).sum(dim=2)


def gaussian_maps(landmarks: Tensor, like: Tensor, sigma: Tensor) -> Tensor:
    """Equation 12 as a map around each of the image's own landmarks; no label enters it."""
    distances = (_grid(like) - landmarks[:, :, None, None]).square().sum(dim=-1)
    return torch.exp(-distances / (2 * sigma**2))


def warped(pictures: Tensor, matrix: Tensor) -> Tensor:
    """Position p of the result shows position `matrix @ p` of the picture."""
    grid = unwarped(_grid(pictures), matrix).expand(len(pictures), -1, -1, -1)
    return functional.grid_sample(pictures, grid, align_corners=False)


def unwarped(points: Tensor, matrix: Tensor) -> Tensor:
    """Where points of a warped picture lie in the original."""
    # Not a matrix product, which mixed precision would round to 8 bits.
    return (points[..., None, :] * matrix).sum(dim=-1)


def pixel_centres(height: int, width: int, device: torch.device) -> Tensor:
    """H x W x 2."""
    y, x = ((2 * torch.arange(n, device=device) + 1) / n - 1 for n in (height, width))
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


def _grid(like: Tensor) -> Tensor:
    return pixel_centres(like.shape[-2], like.shape[-1], like.device)
