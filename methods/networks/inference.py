"""Choosing a device, and running the paper's networks on it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np
import torch

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.architectures import PaperNetwork
from methods.networks.landmarks import soft_argmax, warped
from methods.parameters import ParameterError
from methods.supervised import DEVICE

type Build = Callable[[], PaperNetwork]

_BUILDING = threading.Lock()
_latest: list[tuple[Model, PaperNetwork]] = []


def chosen_device() -> torch.device:
    """Return the device that was asked for, or a GPU if there is one."""
    name = DEVICE.get()
    if name == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= (gpus := _usable_gpus()):
        raise ParameterError(f"There is no device {name}: PyTorch can use {gpus} GPUs here.")
    return device


def _usable_gpus() -> int:
    # torch also counts a GPU whose driver is too old for it.
    return torch.cuda.device_count() if torch.cuda.is_available() else 0


@contextmanager
def gpu_memory() -> Iterator[None]:
    try:
        yield
    except torch.OutOfMemoryError as error:
        raise MemoryError from error


def paper_probabilities(build: Build, picture: Floats, model: Model) -> Floats:
    network = _trained(build, model)
    with gpu_memory(), torch.inference_mode():
        return np.asarray(network(_on_device(picture)).sigmoid()[0, 0].cpu().numpy())


def paper_landmarks(
    build: Build, picture: Floats, model: Model, warp: Floats | None = None
) -> Floats:
    network = _trained(build, model)
    with gpu_memory(), torch.inference_mode():
        pictures = _on_device(picture)
        if warp is not None:
            pictures = warped(pictures, torch.from_numpy(warp).to(pictures))
        return soft_argmax(network.encode(pictures)[2])[0].cpu().numpy()


def _trained(build: Build, model: Model) -> PaperNetwork:
    """The latest one is kept, since a run uses one model for image after image."""
    with _BUILDING:
        if not (_latest and _latest[0][0] is model):
            with torch.device("meta"):  # no random numbers go into weights that are replaced
                network = build()
            weights = {name: torch.tensor(array) for name, array in model.items()}
            network.load_state_dict(weights, assign=True)
            _latest[:] = [(model, network.eval())]
        return _latest[0][1].to(chosen_device())


def _on_device(picture: Floats) -> torch.Tensor:
    return torch.from_numpy(picture)[None].to(chosen_device(), memory_format=torch.channels_last)
