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
    _, _, height, width = features.shape
    maps = features.to(torch.float32, memory_format=torch.contiguous_format).flatten(2)
    standardised = functional.layer_norm(maps, [height * width], eps=1e-6)
    weights = (SHARPNESS * standardised).softmax(dim=2).view(features.shape)
    x, y = (_centres(length, features.device) for length in (width, height))
    return torch.stack([(weights.sum(2) * x).sum(2), (weights.sum(3) * y).sum(2)], dim=-1)


def gaussian_maps(landmarks: Tensor, like: Tensor, sigma: Tensor) -> Tensor:
    """Equation 12 as a map around each of the image's own landmarks; no label enters it."""
    along_x, along_y = (
        torch.exp(-(_centres(length, like.device)[:, None] - centre).square() / (2 * sigma**2))
        for length, centre in zip(like.shape[:-3:-1], landmarks[:, None].unbind(-1), strict=True)
    )
    return (along_y[:, :, None] * along_x[:, None]).to(like.dtype).permute(0, 3, 1, 2)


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
    x, y = _centres(width, device), _centres(height, device)
    return torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=-1)


def _centres(count: int, device: torch.device) -> Tensor:
    return (2 * torch.arange(count, device=device) + 1) / count - 1


def _grid(like: Tensor) -> Tensor:
    return pixel_centres(like.shape[-2], like.shape[-1], like.device)
