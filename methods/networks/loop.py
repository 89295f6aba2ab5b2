"""The training loop of every network: resume, steps, checkpoints, weights."""

import io
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext

import numpy as np
import torch
from torch import nn

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.allocator import reusing_memory
from methods.networks.architectures import CompactNetwork
from methods.networks.exported import MULTIPLE
from methods.networks.framing import usual_tint
from methods.networks.inference import chosen_device, gpu_memory
from methods.networks.trainer import Trainable, Trainer, as_arrays
from methods.supervised import Journal, TrainingError

_WARM_STEPS = 3  # these allocate and choose kernels
_TIMED_SHARE, _TIMED_SECONDS = 0.05, 20  # the estimate of the time rests on whichever ends first


def train(
    setting: Trainable,
    pictures: Sequence[Floats],
    seed: int,
    journal: Journal,
    initial: Model | None = None,
) -> Model:
    """Train a network, from random weights or from those of the `initial` model."""
    if not any(picture[3].any() for picture in pictures):
        raise TrainingError("the training images hold no vessel pixels")
    device = chosen_device()
    with _own_torch_settings(device, journal.threads), reusing_memory(), gpu_memory(), journal:
        trainer = Trainer(setting, pictures, seed, device)
        if state := journal.checkpoint():
            trainer.restore(state)
        elif initial:
            trainer.start_from(initial)
        if device.type == "cuda":
            _capture(trainer, journal)
        first, announced = trainer.step, False
        while trainer.step < setting.steps:
            trainer.advance()
            timed = trainer.step - first - _WARM_STEPS
            if timed == 0:
                started = _time_when_done(trainer)
            elif timed > 0 and not announced:
                enough = timed >= max(_TIMED_SHARE * setting.steps, 3)
                if enough or time.perf_counter() > started + _TIMED_SECONDS:
                    each, announced = (_time_when_done(trainer) - started) / timed, True
                    journal.announce(_device_name(device), trainer.step, setting.steps, each)
            if journal.advance(trainer.step) or trainer.step == setting.steps:
                if not trainer.log.isfinite().all():
                    raise TrainingError("the loss is no longer finite, perhaps from a high rate")
                journal.keep(trainer.state(), trainer.loss.names, trainer.step == setting.steps)
        return trained_model(trainer, pictures)


def trained_model(trainer: Trainer, pictures: Sequence[Floats]) -> Model:
    network = trainer.result().cpu()
    weights = as_arrays(network.state_dict())
    if isinstance(network, CompactNetwork):
        return {**weights, "onnx": export(network), "tint": usual_tint(pictures)}
    return weights


def halfway(first: Model, second: Model) -> Model:
    """Return the mean of two `compact` networks, the second of which was fine-tuned from the first.

    It keeps most of what the second has gained, and loses less of what the first knew.
    """
    network = CompactNetwork(second["head.weight"].shape[1])
    for name, weight in network.state_dict().items():
        pair = np.array([first[name], second[name]], np.float32)
        weight.copy_(torch.tensor(pair.mean(axis=0)))
    return {**second, **as_arrays(network.state_dict()), "onnx": export(network)}


def _capture(trainer: Trainer, journal: Journal) -> None:
    torch.compiler.reset()  # or a study's many networks would exhaust its recompilations
    try:
        trainer.capture()
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        cause = " ".join(str(error).partition("\n\n")[0].split())
        journal.say(f"Training goes on more slowly, since compiling failed: {cause:.400}")


@contextmanager
def _own_torch_settings(device: torch.device, threads: int) -> Iterator[None]:
    """A caller's random state and thread count come back afterwards."""
    before, on_gpu = torch.get_num_threads(), device.type == "cuda"
    torch.set_num_threads(threads)
    try:
        # A CPU run must not touch a GPU: its driver may be too old for this torch.
        with (
            torch.cuda.device(device) if on_gpu else nullcontext(),
            torch.random.fork_rng([device] * on_gpu, device_type="cuda"),
        ):
            yield
    finally:
        torch.set_num_threads(before)


def _time_when_done(trainer: Trainer) -> float:
    trainer.log.sum().item()  # waits for the device
    return time.perf_counter()


def _device_name(device: torch.device) -> str:
    return torch.cuda.get_device_name(device) if device.type == "cuda" else "the CPU"


def export(network: nn.Module) -> np.typing.NDArray[np.uint8]:
    content = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter takes many seconds, and writes source paths into the graph.
        warnings.simplefilter("ignore", DeprecationWarning)
        torch.onnx.export(
            nn.Sequential(network, nn.Sigmoid()).eval(),
            (torch.zeros(1, 3, 2 * MULTIPLE, 2 * MULTIPLE),),
            content,  # type: ignore[arg-type]
            input_names=["picture"],
            dynamic_axes={"picture": {2: "height", 3: "width"}},
            opset_version=17,
            dynamo=False,
        )
    return np.frombuffer(content.getvalue(), np.uint8)
