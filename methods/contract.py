"""What every method is: a frozen dataclass of parameters, and pure steps from image to mask."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cache
from typing import Annotated, Any, ClassVar, Self, get_type_hints

import cv2
import numpy as np
from numpy.typing import NDArray

from methods.arrays import Floats, Grey, Image, Mask, Plane, Score
from methods.parameters import Choice, Parameter, ParameterError, Step
from methods.preprocessing import THESIS_PREPROCESSING, interior, is_flat
from methods.search_space import SearchSpace

PREPROCESS = "preprocess"  # a search runs once for each value of this parameter
# The databases that have presets. Any other gets the preset nearest in FOV width, scaled.
DATABASES = ("drive", "stare", "chase", "hrf", "aria")
# How lengths grow from database to database in the thesis's starting points for B-COSFIRE.
GROWTH = dict.fromkeys(DATABASES, 1) | {"chase": 2, "hrf": 3}
PREPROCESSINGS = ("authors", *THESIS_PREPROCESSING)

type Sweep = tuple[NDArray[Any], Sequence[float]]
type Model = Mapping[str, NDArray[Any]]  # what a supervised method has learnt; empty for the others


@dataclass(frozen=True)
class Preset:
    """The published setting for one built-in database, as changes to the method's defaults."""

    origin: str  # where the values come from; tables print it
    values: Mapping[str, Any] = field(default_factory=dict)
    ratio: float = 1.0  # grows the defaults before `values` apply
    only_here: Mapping[str, Any] = field(default_factory=dict)  # never lent to other pictures


def grown_presets(origin: str, **covered: Preset) -> dict[str, Preset]:
    """Return a preset per database: those `covered`, and scaled defaults for the others."""
    return {
        name: covered.get(name)
        or Preset(origin + (f", with lengths x {ratio}" if ratio > 1 else ""), ratio=ratio)
        for name, ratio in GROWTH.items()
    }


@dataclass(frozen=True, kw_only=True)
class Method(ABC):
    """A setting of a method. Each field is annotated with its `Parameter`."""

    name: ClassVar[str]
    display_name: ClassVar[str] = ""  # in tables and figures; by default the name, capitalised
    version: ClassVar[int | str]  # raise it when results change, so that cached ones go
    # Earlier versions whose results differ by rounding alone, so that their searches still hold.
    like_versions: ClassVar[tuple[int, ...]] = ()
    model_version: ClassVar[int] = 1  # raise it only when saved models can no longer be used
    reusable: ClassVar[bool] = True  # whether equal versions promise equal results
    summary: ClassVar[str]
    citation: ClassVar[str]
    caveat: ClassVar[str] = ""  # what every table has to say about the method
    presets: ClassVar[Mapping[str, Preset]] = grown_presets("the default setting")
    swept: ClassVar[str] = "threshold"  # the decision parameter whose values a search tries at once
    samples_rows: ClassVar[bool] = False  # whether `respond` obeys the plane's `row_step`
    # If `decide` cleans its mask: a parameter, and the values that trace the ROC curve after it.
    cleaned_roc: ClassVar[tuple[str, Sequence[float]] | None] = None

    def __post_init__(self) -> None:
        for name, parameter in self.parameters().items():
            object.__setattr__(self, name, parameter.parse(name, getattr(self, name)))

    @abstractmethod
    def prepare(self, image: Image, fov: Mask) -> Plane: ...

    @abstractmethod
    def respond(self, plane: Plane, model: Model) -> Score: ...

    @abstractmethod
    def decide(self, score: Score, plane: Plane, model: Model) -> Mask: ...

    @classmethod
    def agrees_with(cls, version: int | str | None) -> bool:
        """Whether that version of the method gives today's results, apart from rounding."""
        return version in (cls.version, *cls.like_versions)

    def remark(self) -> str:
        """Return the note that tables print for this setting."""
        return ""

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        """Return the search space for a built-in database, whose FOV is that wide."""
        raise ParameterError(f"{cls.name} has no parameter search. Try values with `run --set`.")

    @classmethod
    def reconciled(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Adjust values that were scaled or predicted separately, so that they fit together."""
        return values

    def sweep(self, score: Score, plane: Plane, values: Sequence[Any]) -> Sweep | None:
        """Return a map, and for each value of `swept` the cut above which `decide` would mark it.

        None if there is no such map; each value is then decided by itself.
        """
        return None if None in values else (score, values)

    @classmethod
    @cache
    def parameters(cls) -> Mapping[str, Parameter]:
        hints = get_type_hints(cls, include_extras=True)
        return {item.name: hints[item.name].__metadata__[0] for item in fields(cls)}

    def values(self, until: Step = Step.DECIDE) -> dict[str, Any]:
        """Return the parameters that matter up to a step; by default all."""
        parameters = self.parameters().items()
        return {name: getattr(self, name) for name, item in parameters if item.step <= until}

    def preparation(self) -> dict[str, Any]:
        """Return values that are equal for settings whose `prepare` gives the same plane."""
        return self.values(Step.PREPARE)

    def scaled(self, ratio: float) -> Self:
        """Return this setting scaled for a picture `ratio` times as wide."""
        parameters = self.parameters().items()
        values = {name: item.scaled(getattr(self, name), ratio) for name, item in parameters}
        return replace(self, **self.reconciled(values))


@dataclass(frozen=True, kw_only=True)
class ClassicalMethod(Method):
    """A method on one grey plane, preprocessed as its authors did or as the thesis does."""

    preprocess: Annotated[
        str,
        Parameter(
            "",
            "the authors' own preprocessing, or the thesis's padding or CLAHE",
            Choice(PREPROCESSINGS),
            Step.PREPARE,
        ),
    ] = "authors"

    @abstractmethod
    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        """Apply the authors' preprocessing. `known` is the FOV without its rim."""

    def prepare(self, image: Image, fov: Mask) -> Plane:
        return self.prepare_grey(green(image), fov)

    def prepare_grey(self, grey: Grey, fov: Mask) -> Plane:
        known = interior(fov)
        preprocess = THESIS_PREPROCESSING.get(self.preprocess, self.preprocess_as_authors)
        return Plane(preprocess(grey, known), fov, blank=is_flat(grey, known))


def green(image: Image) -> Grey:
    return np.asarray(cv2.extractChannel(image, 1))
