"""Train a small network of your own, and score it beside the second observer.

Run it as `python own_network.py [DATABASE] [STEPS]`. It needs PyTorch.
"""

import sys

import torch
from torch import nn

import benchmark

PATCH, BATCH = 48, 8


def as_input(sample):
    """Return the image as 3 x H x W, with each channel standardised inside the FOV."""
    image, fov = torch.from_numpy(sample.image).float(), torch.from_numpy(sample.fov)
    inside = image[fov]
    return ((image - inside.mean(0)) / (inside.std(0) + 1) * fov[..., None]).permute(2, 0, 1)


def random_patch(stacks):
    stack = stacks[torch.randint(len(stacks), ())]
    top, left = (torch.randint(side - PATCH + 1, ()) for side in stack.shape[1:])
    return stack[:, top : top + PATCH, left : left + PATCH]


def train(samples, steps):
    layers = []
    for inputs, dilation in [(3, 1), (12, 2), (12, 4), (12, 1)]:
        convolution = nn.Conv2d(inputs, 12, 3, padding=dilation, dilation=dilation)
        layers += [convolution, nn.BatchNorm2d(12), nn.ReLU()]
    network = nn.Sequential(*layers, nn.Conv2d(12, 1, 1))
    optimiser = torch.optim.Adam(network.parameters(), 0.01)
    stacks = [torch.cat([as_input(s), torch.from_numpy(s.reference)[None]]) for s in samples]
    for _ in range(steps):
        batch = torch.stack([random_patch(stacks) for _ in range(BATCH)])
        loss = nn.functional.binary_cross_entropy_with_logits(network(batch[:, :3]), batch[:, 3:])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    return network.eval().requires_grad_(False)


database = sys.argv[1] if len(sys.argv) > 1 else "phantom"
steps = int(sys.argv[2]) if len(sys.argv) > 2 else 300
for seed in (1, 2):
    torch.manual_seed(seed)
    maps = {}
    for fold in benchmark.load(database, split="standard").folds:
        network = train(fold.train, steps)
        maps |= {sample.id: network(as_input(sample)[None]).sigmoid() for sample in fold.test}
    benchmark.score(maps, database, split="standard", name="own-network", seed=seed)
columns = ["method", "runs", "mcc", "mcc_sd", "acc", "sn", "sp", "auc", "f1"]
print(benchmark.table(db=database)[columns].round(2).to_string(index=False))
