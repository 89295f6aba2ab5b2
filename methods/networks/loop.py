"""The training loop of every network: resume, steps, checkpoints, weights."""

import io
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
import torch
from torch import nn

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.exported import MULTIPLE
from methods.networks.framing import usual_tint
from methods.networks.inference import best_device, gpu_memory
from methods.networks.settings import Compact, Network
from methods.networks.trainer import Trainer, as_arrays
from methods.supervised import Journal, TrainingError

_WARM_STEPS, _TIMED_STEPS = 3, 3  # the first steps compile or allocate; the next give the estimate


def train(setting: Network, pictures: Sequence[Floats], seed: int, journal: Journal) -> Model:
    if not any(one[3].any() for one in pictures):
        raise TrainingError("the training images hold no vessel pixels")
    device = best_device()
    with _own_torch_settings(journal.threads), gpu_memory(), journal:
        trainer = Trainer(setting, pictures, seed, device)
        if state := journal.checkpoint():
            trainer.restore(state)
        first = trainer.step
        while trainer.step < setting.steps:
            _advance(trainer, journal)
            if trainer.step == first + _WARM_STEPS:
                started = _time_when_done(trainer)
            if trainer.step == first + _WARM_STEPS + _TIMED_STEPS:
                each = (_time_when_done(trainer) - started) / _TIMED_STEPS
                journal.announce(_device_name(device), first, setting.steps, each)
            if journal.advance(trainer.step) or trainer.step == setting.steps:
                if not trainer.log.isfinite().all():
                    raise TrainingError("the loss is no longer finite, perhaps from a high rate")
                journal.keep(trainer.state(), trainer.loss.names, trainer.step == setting.steps)
        network = trainer.result().cpu()
        weights = as_arrays(network.state_dict())
        if isinstance(setting, Compact):
            return {**weights, "onnx": export(network), "tint": usual_tint(pictures)}
        return weights


def _advance(trainer: Trainer, journal: Journal) -> None:
    """Compiling needs Triton and a C compiler. A step is seeded, so it can be done again."""
    try:
        trainer.advance()
    except RuntimeError as error:
        if trainer.forward == trainer.random_loss or isinstance(error, torch.OutOfMemoryError):
            raise
        journal.say(f"Compiling failed ({type(error).__name__}), so training goes on more slowly.")
        trainer.forward = trainer.random_loss
        trainer.advance()


@contextmanager
def _own_torch_settings(threads: int) -> Iterator[None]:
    """A caller's random state and thread count come back afterwards."""
    before = torch.get_num_threads()
    torch.set_num_threads(threads)
    try:
        with torch.random.fork_rng(range(torch.cuda.device_count())):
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
