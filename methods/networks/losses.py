"""What a training step minimises. Equation numbers are the landmark paper's."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from methods.networks.architectures import Discriminator, PaperNetwork
from methods.networks.augmentation import Batch, jitter_colour
from methods.networks.landmarks import soft_argmax, unwarped, warped

WARP = 0.18  # entries of the affine matrix lie this near those of the identity (equation 13)
POSITIONS = 256  # compared by the contrastive loss
TEMPERATURE = 0.1
# A stronger repulsion drives the landmarks to the picture's border, where the convolutions'
# padding shows them their place. There they stay put, or jump, when the picture is warped.
# Under a weaker one they all gather in one spot.
REPULSION, REPULSION_REACH = 2, 0.02


def segmentation_loss(logits: Tensor, batch: Batch) -> Tensor:
    """Equation 9, inside the FOV."""
    logits, labels = logits.float(), batch.labels * batch.fov
    entropy = functional.binary_cross_entropy_with_logits(
        logits, labels, batch.fov, reduction="sum"
    )
    marked = logits.sigmoid() * batch.fov
    dice = (2 * (marked * labels).sum() + 1) / (marked.sum() + labels.sum() + 1)
    return entropy / (batch.fov.sum() + 1) + 1 - dice


def contrastive_loss(features: Tensor, restyled_features: Tensor, fov: Tensor) -> Tensor:
    """InfoNCE: a position should resemble itself in the restyled copy more than any other."""
    inside = functional.interpolate(fov, features.shape[-2:]).flatten()
    positions = (inside + torch.rand_like(inside)).topk(min(POSITIONS, len(inside))).indices
    first, second = (
        functional.normalize(maps.permute(0, 2, 3, 1).flatten(0, 2)[positions].float(), dim=1)
        for maps in (features, restyled_features)
    )
    targets = torch.arange(len(positions), device=features.device)
    with torch.autocast(features.device.type, enabled=False):
        return functional.cross_entropy(first @ second.T / TEMPERATURE, targets)


def consistency_loss(landmarks: Tensor, of_warped: Tensor, matrix: Tensor) -> Tensor:
    """Equation 7, plus a repulsion: landmarks that all lie on one point would satisfy it."""
    distances = (landmarks[:, :, None] - landmarks[:, None]).square().sum(dim=-1)
    others = 1 - torch.eye(landmarks.shape[1], device=landmarks.device)
    crowding = (torch.exp(-distances / REPULSION_REACH) * others).mean()
    return _mean_squared_distance(landmarks, unwarped(of_warped, matrix)) + REPULSION * crowding


def _mean_squared_distance(points: Tensor, others: Tensor) -> Tensor:
    return (points - others).square().sum(dim=-1).mean()


class PlainLoss(nn.Module):
    names = ("segmentation",)

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """The total, and its parts in the order of `names`."""
        loss = segmentation_loss(self.network(batch.pictures), batch)
        return loss, loss[None]


class LandmarkLoss(nn.Module):
    """Equation 8. The discriminator's own loss joins the total, and reaches only its weights."""

    names = (
        "segmentation",
        "adversarial",
        "contrastive",
        "consistency",
        "landmark",
        "discriminator",
    )

    def __init__(self, network: PaperNetwork, width: int, weights: tuple[float, ...]) -> None:
        super().__init__()
        self.network = network
        self.discriminator = Discriminator(width)
        self.progress = nn.Buffer(torch.ones(()), persistent=False)  # of the training, from 0 to 1
        segmentation, adversarial, self_supervised, landmark = weights
        of_parts = segmentation, adversarial, self_supervised, self_supervised, landmark, 1.0
        self.weights = nn.Buffer(torch.tensor(of_parts), persistent=False)

    def forward(self, batch: Batch) -> tuple[Tensor, Tensor]:
        device, labels = batch.labels.device, batch.labels * batch.fov
        matrix = torch.eye(2, device=device) + WARP * (2 * torch.rand(2, 2, device=device) - 1)
        levels = self.network.encode(batch.pictures)
        logits = self.network.decode(levels)
        prediction = logits.float().sigmoid() * batch.fov
        other_style = self.network.encode(jitter_colour(batch.pictures, batch.fov, 1))
        of_label, of_warped = (
            self.label_landmarks(label) for label in (labels, warped(labels, matrix))
        )
        judge = self.discriminator
        parts = [
            segmentation_loss(logits, batch),
            functional.softplus(
                -judge(prediction, learn=False)
            ).mean(),  # equation 10, non-saturating
            contrastive_loss(levels[0], other_style[0], batch.fov) / 2
            + contrastive_loss(levels[2], other_style[2], batch.fov) / 2,
            consistency_loss(of_label, of_warped, matrix),
            _mean_squared_distance(soft_argmax(levels[2]), of_label.detach()),  # equation 11
            functional.softplus(-judge(labels, learn=True)).mean()
            + functional.softplus(judge(prediction.detach(), learn=True)).mean(),
        ]
        weighted = [weight * part for weight, part in zip(self.weights, parts, strict=True)]
        # A discriminator tells an untrained network's output at a glance, and would drown out the
        # labels. So its say grows from nothing to its full weight as training goes on.
        weighted[1] = weighted[1] * self.progress**2
        return torch.stack(weighted).sum(), torch.stack(parts)

    def label_landmarks(self, labels: Tensor) -> Tensor:
        # Dark vessels, at about the contrast of a standardised photograph.
        pictures = (-2 * labels.expand(-1, 3, -1, -1)).contiguous(memory_format=torch.channels_last)
        return soft_argmax(self.network.encode(pictures)[2])
