"""The paper's network with its two ablations, and the compact one. All give logits."""

import math
from collections.abc import Callable
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from methods.networks.landmarks import gaussian_maps, soft_argmax
from methods.networks.layers import GroupNorm, doubled

TOKENS = 16  # along each side
LAYERS = 4
HEADS = 8


def _convolutions(inputs: int, outputs: int, norm: Callable[[int], nn.Module]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for channels in (inputs, outputs):
        convolution = nn.Conv2d(channels, outputs, 3, padding=1, bias=False)
        layers += [convolution, norm(outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*layers)


def _paper_block(inputs: int, outputs: int) -> nn.Sequential:
    # Group normalisation keeps no statistics, so the labels and restyled copies that pass through
    # the shared encoder leave no trace in it; and it suits a batch of one.
    return _convolutions(inputs, outputs, lambda width: GroupNorm(math.gcd(width, 8), width))


def _halved(features: Tensor) -> Tensor:
    return functional.max_pool2d(features, 2)


class Transformer(nn.Module):
    """Equations 2 and 3, on 16 x 16 patches of a feature map. Its output is added to its input."""

    def __init__(self, channels: int, side: int) -> None:
        super().__init__()
        patch, width = side // TOKENS, 2 * channels
        self.embed = nn.Conv2d(channels, width, patch, stride=patch)
        self.position = nn.Parameter(0.02 * torch.randn(1, TOKENS**2, width))
        self.layers = nn.Sequential(
            *(
                nn.TransformerEncoderLayer(
                    width, HEADS, 4 * width, 0, "gelu", batch_first=True, norm_first=True
                )
                for _ in range(LAYERS)
            ),
            nn.LayerNorm(width),
        )
        self.merge = nn.ConvTranspose2d(width, channels, patch, stride=patch)

    def forward(self, features: Tensor) -> Tensor:
        tokens = self.layers(self.embed(features).flatten(2).mT + self.position)
        return features + torch.as_tensor(self.merge(tokens.mT.unflatten(2, (TOKENS, TOKENS))))


class PaperNetwork(nn.Module):
    """Equations 1 and 4."""

    sigma: Tensor

    def __init__(self, size: int, width: int, transformer: bool, sigma: float | None) -> None:
        super().__init__()
        first, second, third = width, 2 * width, 4 * width
        self.encoder = nn.ModuleList(
            _paper_block(*pair) for pair in pairwise([3, first, second, third])
        )
        self.transformer = Transformer(third, size // 4) if transformer else None
        self.has_landmarks = sigma is not None
        self.register_buffer("sigma", torch.tensor([sigma or 0.0]))
        self.lowest = _paper_block(third * (1 + self.has_landmarks), third)
        self.middle = _paper_block(third + second + first * transformer, second)
        self.highest = _paper_block(second + first, first)
        self.head = nn.Conv2d(first, 1, 1)

    def encode(self, pictures: Tensor) -> list[Tensor]:
        levels = [self.encoder[0](pictures)]
        for block in self.encoder[1:]:
            levels.append(block(_halved(levels[-1])))
        return levels

    def decode(self, levels: list[Tensor]) -> Tensor:
        first, second, third = levels
        deepest = [self.transformer(third) if self.transformer else third]
        if self.has_landmarks:
            deepest.append(gaussian_maps(soft_argmax(third), third, self.sigma))
        skips = [second, _halved(first)] if self.transformer else [second]
        features = self.lowest(torch.cat(deepest, dim=1))
        features = self.middle(torch.cat([doubled(features), *skips], dim=1))
        logits: Tensor = self.head(self.highest(torch.cat([doubled(features), first], dim=1)))
        return logits

    def forward(self, pictures: Tensor) -> Tensor:
        return self.decode(self.encode(pictures))


class CompactNetwork(nn.Module):
    """Five levels. Skips are added, not joined, which halves the work at full resolution."""

    def __init__(self, width: int) -> None:
        super().__init__()
        widths = [width * factor for factor in (1, 2, 3, 4, 6)]
        self.down = nn.ModuleList(
            _convolutions(*pair, nn.BatchNorm2d) for pair in pairwise([3, *widths])
        )
        self.narrow = nn.ModuleList(nn.Conv2d(wide, narrow, 1) for narrow, wide in pairwise(widths))
        self.up = nn.ModuleList(_convolutions(wide, wide, nn.BatchNorm2d) for wide in widths[:-1])
        self.head = nn.Conv2d(width, 1, 1)

    def forward(self, pictures: Tensor) -> Tensor:
        levels = [self.down[0](pictures)]
        for block in self.down[1:]:
            levels.append(block(_halved(levels[-1])))
        features = levels.pop()
        for level in reversed(range(len(levels))):
            coarse = functional.interpolate(self.narrow[level](features), scale_factor=2)
            features = self.up[level](coarse + levels[level])
        logits: Tensor = self.head(features)
        return logits


class Discriminator(nn.Module):
    """Tells patches of labels from patches of predictions.

    Each layer's weights have unit norm. Unbounded, its gradients drown out those of the labels.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        channels = [1, width // 2, width, 2 * width, 1]
        self.layers = nn.ModuleList(
            nn.Conv2d(*pair, 4, stride=2, padding=1) for pair in pairwise(channels)
        )

    def forward(self, masks: Tensor, learn: bool) -> Tensor:
        """Without `learn`, gradients reach the masks only."""
        for number, layer in enumerate(self.layers):
            weight, bias = (part if learn else part.detach() for part in layer.parameters())
            masks = functional.leaky_relu(masks, 0.2) if number else masks
            masks = functional.conv2d(masks, weight / weight.norm(), bias, stride=2, padding=1)
        return masks.float()
