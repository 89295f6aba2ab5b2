"""The state of one training, and its step."""

import copy
from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor, nn

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.augmentation import Batch, TrainingImages, jitter_colour
from methods.networks.capture import captured
from methods.networks.losses import LandmarkLoss, PlainLoss
from methods.supervised import TrainingError

WEIGHT_DECAY = 0.0005
WARM_UP = 0.02  # of the steps
AVERAGE_SPAN = 0.05  # of the steps; the time constant of the running mean of the weights
STYLE = 0.6  # strength of the changes of light and colour


class Trainable(Protocol):
    """What training needs of a network's setting."""

    @property
    def steps(self) -> int: ...
    @property
    def learning_rate(self) -> float: ...
    @property
    def optimiser(self) -> str: ...
    @property
    def average(self) -> bool: ...
    def new_loss(self) -> PlainLoss | LandmarkLoss: ...
    def draw_batch(self, images: TrainingImages) -> Batch: ...


class Trainer:
    """Each step's randomness follows from the seed and its number, so a training resumes exactly.

    With `tuned` off it runs in plain eager float32, which the speed benchmark compares with.
    """

    def __init__(
        self,
        setting: Trainable,
        pictures: Sequence[Floats],
        seed: int,
        device: torch.device,
        tuned: bool = True,
    ) -> None:
        self.setting, self.seed, self.device, self.step = setting, seed, device, 0
        self.images = TrainingImages(pictures, device)
        self._seed_from(seed)
        self.loss = setting.new_loss().to(device)
        self.mixed_precision = tuned and has_bfloat16(device)
        self.layout = torch.channels_last if tuned else torch.contiguous_format
        self.loss.to(memory_format=self.layout)
        self.averaged = copy.deepcopy(self.loss.network)
        # All that changes from step to step lies on the device, so that a step can be captured.
        self._schedule = _schedule(setting).to(device)
        self._now = self._schedule[0].clone()
        self._parts = torch.zeros(len(self.loss.names), device=device)
        self.optimiser = (torch.optim.Adam if setting.optimiser == "adam" else torch.optim.AdamW)(
            self.loss.parameters(),
            lr=self._now[0],
            weight_decay=WEIGHT_DECAY,
            fused=True,
            capturable=device.type == "cuda",
        )
        self.log = torch.zeros(setting.steps, len(self.loss.names), device=device)
        self._forward: Callable[[Batch], tuple[Tensor, Tensor]] = self.loss
        self._take_step: Callable[[], None] = self._optimise
        self._means, self._latest = (
            [weight for weight in network.state_dict().values() if weight.is_floating_point()]
            for network in (self.averaged, self.loss.network)
        )

    def capture(self) -> None:
        """Compile the step into one CUDA graph, which needs Triton and a C compiler."""
        self._forward = torch.compile(self.loss, fullgraph=True, dynamic=False)
        try:
            self._take_step = captured(self._optimise, self._changing_tensors)
        finally:  # the graph no longer calls it, and after a failure the plain step goes on
            self._forward = self.loss

    def advance(self) -> None:
        """Take one optimiser step, without synchronising with the device."""
        self._seed_from(int(np.random.SeedSequence([self.seed, self.step]).generate_state(1)[0]))
        self._now.copy_(self._schedule[self.step])
        self._take_step()
        self.log[self.step] = self._parts
        self.step += 1

    def _optimise(self) -> None:
        _, progress, newest_share = self._now
        if isinstance(self.loss, LandmarkLoss):
            self.loss.progress.copy_(progress)
        self.optimiser.zero_grad()
        total, parts = self.random_loss()
        total.backward()  # type: ignore[no-untyped-call]
        self.optimiser.step()
        self._parts.copy_(parts.detach())
        if self.setting.average:
            changes = torch._foreach_sub(self._latest, self._means)
            torch._foreach_mul_(changes, newest_share)
            torch._foreach_add_(self._means, changes)

    def _changing_tensors(self) -> list[Tensor]:
        moments = (tensor for own in self.optimiser.state.values() for tensor in own.values())
        return [*self.loss.state_dict().values(), *self._means, *moments]

    def _seed_from(self, seed: int) -> None:
        # torch.manual_seed would walk the Python stack for each backend that is not in use.
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def random_loss(self) -> tuple[Tensor, Tensor]:
        batch = self.random_batch()
        with torch.autocast(
            self.device.type, torch.bfloat16, enabled=self.mixed_precision, cache_enabled=False
        ):
            return self._forward(batch)

    def random_batch(self) -> Batch:
        pictures, labels, fov = self.setting.draw_batch(self.images)
        return Batch(
            jitter_colour(pictures, fov, STYLE).contiguous(memory_format=self.layout), labels, fov
        )

    def result(self) -> nn.Module:
        return (self.averaged if self.setting.average else self.loss.network).eval()

    def state(self) -> Model:
        moments = self.optimiser.state_dict()["state"]
        return as_arrays(
            {"log": self.log[: self.step]}
            | self.loss.state_dict(prefix="loss/")
            | self.averaged.state_dict(prefix="averaged/")
            | {f"moments/{n}/{name}": part for n in moments for name, part in moments[n].items()}
        )

    def start_from(self, model: Model) -> None:
        """Take a trained model's weights in place of the random ones."""
        names = self.averaged.state_dict()
        if names.keys() - model.keys():
            raise TrainingError("the model given to --init holds no weights that can be trained")
        for network in (self.loss.network, self.averaged):
            network.load_state_dict({name: torch.tensor(model[name]) for name in names})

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
                name: part.to(self.device)
                if name == "step"
                else torch.empty_like(weight).copy_(part)
                for name, part in below(f"moments/{number}/").items()
            }


def _schedule(setting: Trainable) -> Tensor:
    """Return each step's learning rate, share of the training done, and weight in the mean."""
    steps = torch.arange(1, setting.steps + 1, dtype=torch.float64)
    done = steps / (setting.steps + 1)
    rate = (done / WARM_UP).clamp(max=1) * (1 + torch.cos(torch.pi * done)) / 2
    span = steps.clamp(max=max(AVERAGE_SPAN * setting.steps, 1))
    return torch.stack([setting.learning_rate * rate, done, 1 / span], dim=1).float()


def as_arrays(tensors: dict[str, Tensor]) -> Model:
    return {name: tensor.detach().cpu().numpy().copy(order="C") for name, tensor in tensors.items()}


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device has bfloat16 in hardware. Emulation is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
