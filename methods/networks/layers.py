"""Two of torch's layers with faster gradients. Their results are torch's own."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class GroupNorm(nn.GroupNorm):
    """Group normalisation. On a CPU, torch's gradient for one image takes four times as long."""

    def forward(self, input: Tensor) -> Tensor:
        if input.is_cpu and len(input) == 1:
            arguments = input, self.weight, self.bias, self.num_groups, self.eps
            return torch.as_tensor(_GroupNormOfOneImage.apply(*arguments))
        return super().forward(input)


class _GroupNormOfOneImage(torch.autograd.Function):
    """Built from batch normalisation's kernels, which are vectorised along the channels."""

    @staticmethod
    def forward(
        ctx: Any, features: Tensor, weight: Tensor, bias: Tensor, groups: int, eps: float
    ) -> Tensor:
        zeros = torch.zeros_like(bias)  # as running statistics, they make the result float32
        means, variances = torch.batch_norm_update_stats(features, zeros, zeros.clone(), 0)
        mean = _group_means(means, groups)
        variance = _group_means(variances + (means - mean).square(), groups)
        ctx.save_for_backward(features, weight, mean, variance)
        ctx.groups, ctx.eps = groups, eps
        return functional.batch_norm(features, mean, variance, weight, bias, eps=eps)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        features, weight, mean, variance = ctx.saved_tensors
        if not features.is_contiguous():  # the fast kernels need both in one layout
            gradient = gradient.contiguous(memory_format=torch.channels_last)
        _, of_weight, of_bias = torch.ops.aten.native_batch_norm_backward(
            gradient,
            features,
            weight,
            mean,
            variance,
            None,
            None,
            False,
            ctx.eps,
            [False, True, True],
        )
        # What reaches the features through their group's mean and variance is linear in them.
        scale = (variance + ctx.eps).rsqrt()
        slope, offset = (
            -scale * _group_means(weight * total, ctx.groups) / features[0, 0].numel()
            for total in (of_weight, of_bias)
        )
        of_features = functional.batch_norm(features, mean, variance, slope, offset, eps=ctx.eps)
        of_features.addcmul_(gradient, (weight * scale).to(gradient.dtype)[:, None, None])
        return of_features, of_weight, of_bias, None, None


def _group_means(channels: Tensor, groups: int) -> Tensor:
    return channels.view(groups, -1).mean(dim=1).repeat_interleave(len(channels) // groups)


def doubled(features: Tensor) -> Tensor:
    """Enlarge a feature map twofold, bilinearly. The gradient gathers, where torch's scatters."""
    return torch.as_tensor(_Doubling.apply(features))


class _Doubling(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: Tensor) -> Tensor:
        with torch.autocast(features.device.type, enabled=False):
            return functional.interpolate(features, scale_factor=2, mode="bilinear")

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        gradient = functional.pad(gradient, (1, 1, 1, 1), mode="replicate")
        for axis in (2, 3):  # a coarse pixel feeds four fine ones, with weights 1, 3, 3, 1 over 4
            first, second, third, fourth = (
                torch.ops.aten.slice(gradient, axis, start, gradient.shape[axis] - 3 + start, 2)
                for start in range(4)
            )
            gradient = first.lerp(second, 0.75) + fourth.lerp(third, 0.75)
        return gradient
