"""The state of one training, and its step."""

import copy
import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.architectures import CompactNetwork
from methods.networks.augmentation import Album, Batch, damaged, restyled
from methods.networks.inference import paper_network
from methods.networks.losses import LandmarkLoss, PlainLoss
from methods.networks.settings import Compact, Network, TransUnetLandmark, Unet

WEIGHT_DECAY = 0.0005
WARM_UP = 0.02  # of the steps
AVERAGE_SPAN = 0.05  # of the steps; the time constant of the running mean of the weights
STYLE = 0.6  # strength of the changes of light and colour


class Trainer:
    """Each step's randomness follows from the seed and its number, so a training resumes exactly.

    With `tuned` off it runs in plain eager float32, which the speed benchmark compares with.
    """

    def __init__(
        self,
        setting: Network,
        pictures: Sequence[Floats],
        seed: int,
        device: torch.device,
        tuned: bool = True,
    ) -> None:
        self.setting, self.seed, self.device, self.step = setting, seed, device, 0
        self.album = Album(pictures, device)
        self._seed_from(seed)
        self.loss = _loss_for(setting).to(device)
        self.mixed_precision = tuned and _has_bfloat16(device)
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.loss.to(memory_format=self.layout)
        self.averaged = copy.deepcopy(self.loss.network)
        self.optimiser = (torch.optim.Adam if setting.optimiser == "adam" else torch.optim.AdamW)(
            self.loss.parameters(), weight_decay=WEIGHT_DECAY, fused=tuned or None
        )
        self.log = torch.zeros(setting.steps, len(self.loss.names), device=device)
        self.forward: Callable[[], tuple[Tensor, Tensor]] = self.random_loss
        if tuned and device.type == "cuda":  # one captured graph, from sampling to the losses
            torch.compiler.reset()  # or a study's many networks would exhaust its recompilations
            self.forward = torch.compile(self.random_loss, mode="reduce-overhead", fullgraph=True)
        self._means, self._latest = (
            [one for one in network.state_dict().values() if one.is_floating_point()]
            for network in (self.averaged, self.loss.network)
        )

    def advance(self) -> None:
        """Waits for nothing on the device."""
        self._seed_from(int(np.random.SeedSequence([self.seed, self.step]).generate_state(1)[0]))
        done = (self.step + 1) / (self.setting.steps + 1)
        rate = min(done / WARM_UP, 1) * (1 + math.cos(math.pi * done)) / 2
        self.optimiser.param_groups[0]["lr"] = self.setting.learning_rate * rate
        if isinstance(self.loss, LandmarkLoss):
            self.loss.progress.fill_(done)
        self.optimiser.zero_grad()
        total, parts = self.forward()
        total.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        self.log[self.step] = parts.detach()
        self.step += 1
        if self.setting.average:
            span = max(min(self.step, AVERAGE_SPAN * self.setting.steps), 1)
            torch._foreach_lerp_(self._means, self._latest, 1 / span)

    def _seed_from(self, seed: int) -> None:
        # torch.manual_seed would walk the Python stack for each backend that is not in use.
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def random_loss(self) -> tuple[Tensor, Tensor]:
        batch = self.random_batch()
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.mixed_precision):
            losses: tuple[Tensor, Tensor] = self.loss(batch)
        return losses

    def random_batch(self) -> Batch:
        setting = self.setting
        if isinstance(setting, Compact):
            pictures, labels, fov = self.album.patches(setting.batch, setting.patch)
            pictures = damaged(pictures, fov, setting.lesions)
        else:
            assert isinstance(setting, Unet)
            pictures, labels, fov = self.album.whole(setting.size, setting.windows)
        return Batch(
            restyled(pictures, fov, STYLE).contiguous(memory_format=self.layout), labels, fov
        )

    def result(self) -> nn.Module:
        return (self.averaged if self.setting.average else self.loss.network).eval()

    def state(self) -> Model:
        moments = self.optimiser.state_dict()["state"]
        return as_arrays(
            {"log": self.log[: self.step]}
            | self.loss.state_dict(prefix="loss/")
            | self.averaged.state_dict(prefix="averaged/")
            | {f"moments/{n}/{name}": one for n in moments for name, one in moments[n].items()}
        )

    def restore(self, state: Model) -> None:
        def below(prefix: str) -> dict[str, Tensor]:
            own = (name for name in state if name.startswith(prefix))
            return {name.removeprefix(prefix): torch.tensor(state[name]) for name in own}

        self.step = len(state["log"])
        self.log[: self.step] = torch.tensor(state["log"])
        self.loss.load_state_dict(below("loss/"))
        self.averaged.load_state_dict(below("averaged/"))
        for number, weight in enumerate(self.loss.parameters()):
            # The fused optimiser reads a moment in the memory order of its weight.
            self.optimiser.state[weight] = {
                name: one.to(self.device) if name == "step" else torch.empty_like(weight).copy_(one)
                for name, one in below(f"moments/{number}/").items()
            }


def as_arrays(tensors: dict[str, Tensor]) -> Model:
    return {name: one.detach().cpu().numpy().copy(order="C") for name, one in tensors.items()}


def _loss_for(setting: Network) -> PlainLoss | LandmarkLoss:
    if isinstance(setting, TransUnetLandmark):
        return LandmarkLoss(paper_network(setting), setting.width, setting.loss_weights)
    return PlainLoss(
        paper_network(setting) if isinstance(setting, Unet) else CompactNetwork(setting.width)
    )


def _has_bfloat16(device: torch.device) -> bool:
    """In hardware; emulated, it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
