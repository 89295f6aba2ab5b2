"""What a method that learns from labelled images adds to the contract."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, runtime_checkable

import numpy as np

from methods.arrays import Floats, Image, Mask, Plane
from methods.contract import Method, Model

type Variants = Sequence[Mapping[str, Any]]  # settings, as changes to the defaults

# Where a network trains and predicts, as torch names devices. "auto" takes a GPU if there is one.
DEVICE = ContextVar("DEVICE", default="auto")


class TrainingError(ValueError):
    """The training images do not hold enough to learn from. The message says what is lacking."""


@dataclass(frozen=True)
class Example[Learner: Method]:
    method: Learner  # at this picture's scale
    image: Image
    plane: Plane
    fov: Mask
    reference: Mask
    rng: np.random.Generator  # seeded by the run and the pixels


class Journal(Protocol):
    """Where a long training reports and keeps its state, inside a `with` block."""

    threads: int

    def __enter__(self) -> object: ...

    def __exit__(self, *details: Any) -> bool | None: ...

    def checkpoint(self) -> Model | None: ...

    def say(self, message: str) -> None: ...

    def announce(self, device: str, done: int, steps: int, seconds_each: float) -> None: ...

    def advance(self, step: int) -> bool:
        """Report a finished step, and return whether a checkpoint is due."""

    def keep(self, state: Model, losses: Sequence[str], finished: bool) -> None:
        """Save a checkpoint, whose `log` has a row of `losses` per step. Raises if time is up."""


class TrainingSet(Protocol):
    """The harness's side of training: it reads the images and spreads the work over its jobs."""

    def __len__(self) -> int: ...

    def map[Result](self, work: Callable[[Example[Any]], Result]) -> list[Result]:
        """Apply `work` to each training image in a fixed order, leaving out blank ones."""

    def journal(self) -> Journal: ...

    def initial_weights(self) -> Model | None:
        """Return the arrays of the model that is to be trained on, if any."""


@dataclass(frozen=True, kw_only=True)
class Supervised(Method):
    # Changes to the defaults; a model ships for each, under each preprocessing.
    shipped_variants: ClassVar[Variants] = ({},)
    model_suffix: ClassVar[str] = ".npz"

    @classmethod
    def lacks(cls, training: bool) -> str:
        """Return the extra that has to be installed before it can train, or run; if any."""
        return ""

    @abstractmethod
    def fit(self, training: TrainingSet, seed: int) -> Model: ...

    @abstractmethod
    def model_kind(self) -> dict[str, Hashable]:
        """Return what a setting must share with a model's own to be able to use the model."""


@dataclass(frozen=True, kw_only=True)
class LongTrained(Supervised):
    """A method whose training can take hours, and so starts only when it is asked for by name."""

    model_suffix = ".safetensors"
    studied: ClassVar[Variants]  # the settings of the study
    studied_splits: ClassVar[Mapping[str, str]]  # by the name of each database that it covers
    studied_without_gpu: ClassVar[Mapping[str, Any]] = {}  # further changes, to end in hours
    fine_tuning: ClassVar[Mapping[str, Any]] = {}  # changes to the defaults, under --init
    architecture: ClassVar[Sequence[str]] = ()  # the parameters that trained weights fix


@runtime_checkable
class HasLandmarks(Protocol):
    def landmarks(self, plane: Plane, model: Model) -> Floats:
        """Return the landmarks: N x 2, as (x, y) in the photograph."""

    def landmarks_under_warp(self, plane: Plane, model: Model, matrix: Floats) -> Floats:
        """Return the landmarks before and after a warp: 2 x N x 2, where the picture spans ±1.

        Position p of the warped picture shows position `matrix @ p` of the original.
        """


@dataclass(frozen=True, kw_only=True)
class PixelClassifier(Supervised):
    """A method that learns from drawn pixels, on which a search can rank its candidates too."""

    @abstractmethod
    def feature_names(self) -> list[Hashable]:
        """Name the features. Settings that differ only in which they use share these names."""

    @abstractmethod
    def draw(self, training: TrainingSet) -> list[tuple[Floats, Mask]]:
        """Sample pixels of each image: features x pixels, and which of those pixels are vessel."""

    @abstractmethod
    def fit_samples(self, features: Floats, is_vessel: Mask, seed: int) -> Model: ...

    @abstractmethod
    def classify(self, features: Floats, model: Model) -> Floats:
        """Return a score for each pixel."""

    def fit(self, training: TrainingSet, seed: int) -> Model:
        features, is_vessel = zip(*self.draw(training), strict=True)
        return self.fit_samples(np.hstack(features), np.hstack(is_vessel), seed)
