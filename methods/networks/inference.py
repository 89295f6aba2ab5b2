"""From a setting to its torch network, and running the paper's networks."""

import numpy as np
import torch

from methods.arrays import Floats
from methods.contract import Model
from methods.networks.architectures import PaperNetwork
from methods.networks.landmarks import soft_argmax
from methods.networks.settings import TransUnet, TransUnetLandmark, Unet


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def paper_network(setting: Unet) -> PaperNetwork:
    sigma = setting.landmark_sigma if isinstance(setting, TransUnetLandmark) else None
    return PaperNetwork(setting.size, setting.width, isinstance(setting, TransUnet), sigma)


@torch.inference_mode()
def paper_probabilities(setting: Unet, picture: Floats, model: Model) -> Floats:
    logits = _trained(setting, model)(_on_device(picture))
    return np.asarray(logits.sigmoid()[0, 0].cpu().numpy())


@torch.inference_mode()
def paper_landmarks(setting: Unet, picture: Floats, model: Model) -> Floats:
    return soft_argmax(_trained(setting, model).encode(_on_device(picture))[2])[0].cpu().numpy()


def _trained(setting: Unet, model: Model) -> PaperNetwork:
    with torch.device("meta"):  # no time or random numbers go into weights that are replaced
        network = paper_network(setting)
    network.load_state_dict({name: torch.tensor(one) for name, one in model.items()}, assign=True)
    return network.to(best_device()).eval()


def _on_device(picture: Floats) -> torch.Tensor:
    return torch.from_numpy(picture)[None].to(best_device(), memory_format=torch.channels_last)
