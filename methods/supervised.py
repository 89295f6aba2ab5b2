"""What a method that learns from labelled images adds to the contract."""

from abc import abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Protocol, TypeVar

import numpy as np

from methods.arrays import Mask, Plane
from methods.contract import Method, Model

Learner = TypeVar("Learner", bound=Method)
Result = TypeVar("Result")


class TrainingError(ValueError):
    """The training images do not hold enough to learn from. The message says what is lacking."""


@dataclass(frozen=True)
class Example(Generic[Learner]):
    method: Learner  # at this picture's scale
    plane: Plane
    fov: Mask
    reference: Mask
    rng: np.random.Generator  # seeded by the run and the pixels


class TrainingSet(Protocol):
    """The harness's side of training: it reads the images and spreads the work over its jobs."""

    def __len__(self) -> int: ...

    def map(self, work: Callable[[Example[Any]], Result]) -> list[Result]:
        """In a fixed order, leaving out blank pictures."""


@dataclass(frozen=True, kw_only=True)
class Supervised(Method):
    # Changes to the defaults; a model ships for each, under each preprocessing.
    shipped_variants: ClassVar[Sequence[Mapping[str, Any]]] = ({},)

    @abstractmethod
    def fit(self, training: TrainingSet, seed: int) -> Model: ...

    @abstractmethod
    def model_kind(self) -> dict[str, Hashable]:
        """What a setting must share with a model's own for the model to serve it."""
