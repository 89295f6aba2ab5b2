"""The networks as methods. This module needs no torch, so that they can be listed without it."""

from abc import abstractmethod
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from itertools import chain
from typing import TYPE_CHECKING, Annotated, ClassVar

import numpy as np

from methods.arrays import Floats, Image, Mask, Plane, Score
from methods.contract import DATABASES, Model, Preset
from methods.networks.framing import (
    Framed,
    frame,
    tinted,
    training_picture,
    with_degraded_copies,
    with_flips,
)
from methods.parameters import Choice, Numbers, Parameter, Real, Step, Switch, Whole
from methods.supervised import LongTrained, TrainingSet, Variants

if TYPE_CHECKING:
    from methods.networks.architectures import PaperNetwork
    from methods.networks.augmentation import Batch, TrainingImages
    from methods.networks.losses import LandmarkLoss, PlainLoss

_PAPER = "Landmark-Assisted Anatomy-Sensitive Retinal Vessel Segmentation Network, 2023"
_STEPS = Parameter("", "training steps, fixed in advance", Whole(1, 10_000_000), Step.FIT)
_WIDTH = Parameter("C1", "channels of the first level", Whole(2, 128, multiple=2), Step.FIT)
_RATE = Parameter("", "at the top of a cosine schedule", Real(1e-6, 1), Step.FIT)
_OPTIMISER = Parameter("", "with a weight decay of 0.0005", Choice(("adam", "adamw")), Step.FIT)
_AVERAGE = Parameter("", "keep a running mean of the weights, not the last", Switch(), Step.FIT)


@dataclass(frozen=True, kw_only=True)
class Network(LongTrained):
    shipped_variants: ClassVar[Variants] = ()
    enlarges_smoothly: ClassVar[bool] = False
    architecture: ClassVar[Sequence[str]] = ("width",)

    steps: Annotated[int, _STEPS] = 5000
    width: Annotated[int, _WIDTH] = 32
    learning_rate: Annotated[float, _RATE] = 0.001
    optimiser: Annotated[str, _OPTIMISER] = "adam"
    average: Annotated[bool, _AVERAGE] = False
    flips: Annotated[
        bool, Parameter("", "average the predictions for four flips", Switch(), Step.APPLY)
    ] = False
    threshold: Annotated[
        float, Parameter("", "on the probability of vessel", Real(0, 1), Step.DECIDE)
    ] = 0.5

    @abstractmethod
    def probabilities(self, picture: Floats, model: Model) -> Floats:
        """Return each pixel's probability of vessel (H x W) for a 3 x H x W input."""

    @abstractmethod
    def new_loss(self) -> PlainLoss | LandmarkLoss:
        """Return what training minimises, which holds the untrained network."""

    @abstractmethod
    def draw_batch(self, images: TrainingImages) -> Batch:
        """Return a random batch for one step."""

    @classmethod
    def lacks(cls, training: bool) -> str:
        return "" if all(map(find_spec, ("torch", "safetensors", "onnx"))) else "nets"

    def fit(self, training: TrainingSet, seed: int) -> Model:
        from methods.networks.loop import train

        pictures = self.training_pictures(training)
        return train(self, pictures, seed, training.journal(), training.initial_weights())

    def training_pictures(self, training: TrainingSet) -> list[Floats]:
        return training.map(training_picture)

    def respond(self, plane: Plane, model: Model) -> Score:
        assert isinstance(plane, Framed)
        views = with_flips if self.flips else lambda predict, picture: predict(picture)
        probabilities = views(partial(self.probabilities, model=model), plane.values)
        return plane.enlarged(probabilities, self.enlarges_smoothly)

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        return score > self.threshold


@dataclass(frozen=True, kw_only=True)
class Unet(Network):
    name = "unet"
    display_name = "U-Net"
    version = 1
    summary = "a three-level U-Net on the whole picture: the landmark paper's baseline"
    citation = _PAPER
    presets: ClassVar[Mapping[str, Preset]] = dict.fromkeys(
        DATABASES, Preset("the paper's setting")
    )
    studied: ClassVar[Variants] = ({},)
    # STARE keeps two folds: leaving one out, as the paper does, costs ten times as much.
    studied_splits: ClassVar = {"drive": "standard", "chase": "landmark", "stare": "standard"}
    studied_without_gpu: ClassVar = {"steps": 2000}
    fine_tuning: ClassVar = {"steps": 1000, "learning_rate": 0.0003}

    size: Annotated[
        int,
        Parameter(
            "H", "side that pictures are resized to", Whole(64, 2048, multiple=64), Step.PREPARE
        ),
    ] = 512
    windows: Annotated[
        float,
        Parameter("", "share of the steps on the window richest in vessels", Real(0, 1), Step.FIT),
    ] = 0.25

    def model_kind(self) -> dict[str, Hashable]:
        return {"size": self.size}

    def prepare(self, image: Image, fov: Mask) -> Framed:
        return frame(image, fov, lambda _: (self.size, self.size), flatten=False)

    def probabilities(self, picture: Floats, model: Model) -> Floats:
        from methods.networks.inference import paper_probabilities

        return paper_probabilities(self.new_network, picture, model)

    def new_network(self) -> PaperNetwork:
        from methods.networks.architectures import PaperNetwork

        sigma = self.landmark_sigma if isinstance(self, TransUnetLandmark) else None
        return PaperNetwork(self.size, self.width, isinstance(self, TransUnet), sigma)

    def new_loss(self) -> PlainLoss | LandmarkLoss:
        from methods.networks.losses import PlainLoss

        return PlainLoss(self.new_network())

    def draw_batch(self, images: TrainingImages) -> Batch:
        return images.whole(self.size, self.windows)


@dataclass(frozen=True, kw_only=True)
class TransUnet(Unet):
    name = "transunet"
    display_name = "TransUNet"
    summary = "that U-Net with a transformer at its lowest level, and an extra skip connection"
    architecture: ClassVar[Sequence[str]] = ("width", "size")


@dataclass(frozen=True, kw_only=True)
class TransUnetLandmark(TransUnet):
    name = "transunet-landmark"
    display_name = "TransUNet with landmarks"
    version = 2
    summary = "that TransUNet, guided by self-supervised landmarks"
    architecture: ClassVar[Sequence[str]] = ("width", "size", "landmark_sigma")
    studied: ClassVar[Variants] = (
        {},
        {"loss_weights": (1, 0, 0.02, 0.005), "optimiser": "adamw", "average": True, "flips": True},
        {"size": 256},
    )

    landmark_sigma: Annotated[
        float,
        Parameter("σ", "of a landmark's Gaussian; the picture spans 2", Real(0.001, 10), Step.FIT),
    ] = 0.7
    loss_weights: Annotated[
        tuple[float, ...],
        Parameter(
            "λ1-4",
            "segmentation, adversarial, contrastive and consistency, landmark",
            Numbers(Real(0, 100), 4),
            Step.FIT,
        ),
    ] = (0.2, 0.3, 0.4, 0.1)

    def new_loss(self) -> LandmarkLoss:
        from methods.networks.losses import LandmarkLoss

        return LandmarkLoss(self.new_network(), self.width, self.loss_weights)

    def landmarks(self, plane: Plane, model: Model) -> Floats:
        from methods.networks.inference import paper_landmarks

        assert isinstance(plane, Framed)
        return plane.in_photograph(paper_landmarks(self.new_network, plane.values, model))

    def landmarks_under_warp(self, plane: Plane, model: Model, matrix: Floats) -> Floats:
        from methods.networks.inference import paper_landmarks

        find = partial(paper_landmarks, self.new_network, plane.values, model)
        return np.stack([find(), find(matrix)])


@dataclass(frozen=True, kw_only=True)
class Compact(Network):
    name = "compact"
    version = 1
    summary = "this project's small U-Net, trained on patches at a set FOV width"
    citation = "vesselbench"
    presets: ClassVar[Mapping[str, Preset]] = {
        name: Preset("the default setting", only_here={"size": size})
        # Each database's own FOV width, and half of HRF's.
        for name, size in zip(DATABASES, (539, 651, 917, 1632, 741), strict=True)
    }
    # Pictures of other cameras hold more lesions and more blur.
    shipped_variants = ({"steps": 32_000, "batch": 8, "patch": 128, "lesions": 0.5},)
    studied: ClassVar[Variants] = ({"flips": True},)
    studied_splits: ClassVar = dict.fromkeys(DATABASES, "standard")
    fine_tuning: ClassVar = {"steps": 1200, "learning_rate": 0.002}
    enlarges_smoothly = True

    steps: Annotated[int, _STEPS] = 12_000
    width: Annotated[int, _WIDTH] = 16
    learning_rate: Annotated[float, _RATE] = 0.005
    optimiser: Annotated[str, _OPTIMISER] = "adamw"
    average: Annotated[bool, _AVERAGE] = True
    size: Annotated[
        int,
        Parameter(
            "",
            "FOV width that pictures are resized to",
            Whole(32, 4000),
            Step.PREPARE,
        ),
    ] = 640
    batch: Annotated[int, Parameter("", "patches in a step", Whole(2, 256), Step.FIT)] = 8
    patch: Annotated[
        int, Parameter("", "their side, px", Whole(32, 1024, multiple=16), Step.FIT)
    ] = 96
    lesions: Annotated[
        float,
        Parameter(
            "", "share of the patches with painted spots, blur and noise", Real(0, 1), Step.FIT
        ),
    ] = 0.25
    degraded: Annotated[
        int,
        Parameter(
            "", "copies of each image with haze, blur, noise and JPEG", Whole(0, 64), Step.FIT
        ),
    ] = 0

    def training_pictures(self, training: TrainingSet) -> list[Floats]:
        return [*chain(*training.map(partial(with_degraded_copies, count=self.degraded)))]

    @classmethod
    def lacks(cls, training: bool) -> str:
        return super().lacks(training) if training else ""

    def model_kind(self) -> dict[str, Hashable]:
        return {"size": self.size}

    def prepare(self, image: Image, fov: Mask) -> Framed:
        def shape(box: tuple[int, int]) -> tuple[int, int]:
            # Resizing blurs thin vessels, so a FOV that is within 5 % of the size stays as it is.
            ratio = self.size / max(box) if abs(self.size / max(box) - 1) > 0.05 else 1
            return max(round(ratio * box[0]), 1), max(round(ratio * box[1]), 1)

        return frame(image, fov, shape, flatten=True)

    def probabilities(self, picture: Floats, model: Model) -> Floats:
        from methods.networks.exported import run_exported

        if "tint" in model:  # models of 0.1.0 have none
            picture = tinted(picture, model["tint"])
        return run_exported(np.asarray(model["onnx"]).tobytes(), picture)

    def new_loss(self) -> PlainLoss:
        from methods.networks.architectures import CompactNetwork
        from methods.networks.losses import PlainLoss

        return PlainLoss(CompactNetwork(self.width))

    def draw_batch(self, images: TrainingImages) -> Batch:
        from methods.networks.augmentation import add_lesions

        batch = images.patches(self.batch, self.patch)
        return batch._replace(pictures=add_lesions(batch.pictures, batch.fov, self.lesions))
