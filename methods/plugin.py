"""A plain function from image and FOV to a score map, as a method like any other."""

import inspect
import math
import traceback
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, make_dataclass
from typing import Annotated, Any, ClassVar, TypeVar, get_type_hints

import numpy as np

from methods.arrays import Floats, Grey, Image, Mask, Plane, Score, as_fractions, is_binary
from methods.contract import GROWTH, ClassicalMethod, Model, grown_presets
from methods.parameters import Growth, Like, OrNone, Parameter, Real, Step
from methods.search_space import Range, SearchSpace, evenly

Function = TypeVar("Function", bound=Callable[..., Any])

_OWN = ("preprocess", "threshold")  # the harness applies these, before and after the function
_ANY_NUMBER = Real(-1e8, 1e8)
# For scores of unknown range: probabilities, grey levels, and twenty steps a decade of each sign.
_DECADES = [float(f"{10 ** (step / 20):.2g}") for step in range(-160, 100)]
_ANY_THRESHOLD = {*evenly(0, 1, 0.01), *range(256), *_DECADES, *(-one for one in _DECADES)}


class PluginError(ValueError):
    """Its message is one line that names the plug-in and what it did wrong."""


@dataclass(frozen=True)
class Declaration:
    search: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    lengths: Collection[str] = ()
    limits: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    threshold: float | None = None
    preprocess: str = "authors"
    citation: str = ""


def plugin(
    *,
    search: Mapping[str, Iterable[Any]] | None = None,
    lengths: Collection[str] = (),
    limits: Mapping[str, tuple[float, float]] | None = None,
    threshold: float | None = None,
    preprocess: str = "authors",
    citation: str = "",
) -> Callable[[Function], Function]:
    """Say more about a function `(image, fov, **parameters) -> score`, which stays as it is.

    `search` has the values that `tune` tries. `lengths` names the parameters that are in pixels of
    a DRIVE image, and grow with the picture. `limits` has the least and greatest valid values.
    `threshold` and `preprocess` are defaults.
    """
    ranges = {name: tuple(values) for name, values in (search or {}).items()}
    names = [lengths] if isinstance(lengths, str) else lengths
    declaration = Declaration(ranges, names, limits or {}, threshold, preprocess, citation)

    def declare(function: Function) -> Function:
        vars(function)["vesselbench"] = declaration
        return function

    return declare


@dataclass(kw_only=True)
class Photograph(Plane):
    image: Image  # what the function is given


@dataclass(frozen=True, kw_only=True)
class Plugin(ClassicalMethod):
    call: ClassVar[Callable[..., Any]]
    declaration: ClassVar[Declaration]

    threshold: Annotated[
        float | None,
        Parameter(
            "",
            "on the score; auto is 0.5, but marks the highest tenth of scores that leave [0, 1]",
            OrNone(_ANY_NUMBER, "auto"),
            Step.DECIDE,
        ),
    ] = None

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        ranges: dict[str, Range] = {
            "preprocess": (cls.declaration.preprocess,),
            "threshold": tuple(sorted(_ANY_THRESHOLD)),
        }
        for name, values in cls.declaration.search.items():
            parameter, ratio = cls.parameters()[name], GROWTH[database]
            parsed = (parameter.parse(name, one) for one in values)
            ranges[name] = tuple(dict.fromkeys(parameter.scaled(one, ratio) for one in parsed))
        return SearchSpace("grid", ranges)

    def remark(self) -> str:
        unstated = self.threshold is None
        return "cut at 0.5, or at the highest tenth where scores leave [0, 1]" if unstated else ""

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return grey.astype(np.float32)

    def prepare(self, image: Image, fov: Mask) -> Photograph:
        plane = super().prepare(image, fov)
        if self.preprocess != "authors":
            image = np.dstack([np.rint(plane.values).astype(np.uint8)] * 3)
        return Photograph(plane.values, fov, plane.blank, image=image)

    def respond(self, plane: Plane, model: Model) -> Score:
        assert isinstance(plane, Photograph)
        keywords = {name: value for name, value in self.values().items() if name not in _OWN}
        try:
            # Copies, since other methods work on the same arrays.
            score = np.asarray(type(self).call(plane.image.copy(), plane.fov.copy(), **keywords))
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} failed: {describe_failure(error)}") from error
        if score.shape != plane.fov.shape or score.dtype.kind not in "biuf":
            raise PluginError(
                f"{self.name} returned {score.dtype} of shape {score.shape}: return numbers of "
                f"the shape {plane.fov.shape}, as the FOV has."
            )
        inside = as_fractions(score[plane.fov])
        if not np.isfinite(inside).all():
            raise PluginError(f"{self.name} returned NaN or infinite scores inside the FOV.")
        whole = np.full(score.shape, inside.min(), np.float32)
        whole[plane.fov] = inside
        return whole

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        if self.threshold is not None:
            return score > self.threshold
        if (score.min() >= 0 and score.max() <= 1) or is_binary(score):
            return score > 0.5
        return score > float(np.quantile(score[plane.fov], 0.9))  # vessels fill about a tenth


def describe_failure(error: BaseException) -> str:
    """With the place in the user's code, in place of a traceback."""
    frames = traceback.extract_tb(error.__traceback__)
    folders = ("site-packages", "<frozen", "importlib")
    own = [one for one in frames[1:] if not any(name in one.filename for name in folders)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def as_method(
    function: Callable[..., Any],
    name: str,
    version: int | str,
    call: Callable[..., Any] | None = None,
    origin: str = "the plug-in's defaults",
) -> type[Plugin]:
    """Keyword arguments with plain defaults become parameters. `call` stands in on workers."""
    declaration = getattr(function, "vesselbench", Declaration())
    defaults = _defaults(function, name)
    named = {*declaration.search} - {*_OWN} | {*declaration.lengths, *declaration.limits}
    for declared in named - {*defaults}:
        raise PluginError(f"{name} declares {declared}, but has no such argument with a default.")
    fields: list[tuple[str, Any, Any]] = []
    for key, default in defaults.items():
        growth = Growth.LENGTH if key in declaration.lengths else None
        values = Like([default, *declaration.search.get(key, ())], declaration.limits.get(key))
        parameter = Parameter("", "an argument of the function", values, growth=growth)
        fields.append((key, Annotated[Any, parameter], default))
    fields += [
        (key, Annotated[Any, Plugin.parameters()[key]], getattr(declaration, key)) for key in _OWN
    ]
    presets = grown_presets(origin)
    namespace = {
        "name": name,
        "version": version,
        "summary": (inspect.getdoc(function) or "a plug-in").splitlines()[0].rstrip("."),
        "citation": declaration.citation,
        "presets": presets if declaration.lengths else dict.fromkeys(presets, presets["drive"]),
        "declaration": declaration,
        "call": staticmethod(call or function),
    }
    return make_dataclass(
        "Plugin", fields, bases=(Plugin,), namespace=namespace, frozen=True, kw_only=True
    )


def _defaults(function: Callable[..., Any], name: str) -> dict[str, Any]:
    try:
        signature = inspect.signature(function)
        signature.bind("image", "fov")
    except (TypeError, ValueError):
        raise PluginError(
            f"{name} must be a function of (image, fov), whose other arguments have defaults."
        ) from None
    arguments = list(signature.parameters.values())[2:]
    for one in arguments:
        if one.name in _OWN:
            raise PluginError(
                f"The harness applies {one.name}, so {name} cannot take it. Rename the argument, "
                f"or give its default as @benchmark.plugin({one.name}=...)."
            )
        if _is_plain(one.default) and one.name in {*dir(Plugin), *get_type_hints(Plugin)}:
            raise PluginError(f"The harness uses the name {one.name}: rename it in {name}.")
    return {one.name: one.default for one in arguments if _is_plain(one.default)}


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple):
        return bool(value) and all(isinstance(one, int | float) for one in value)
    return isinstance(value, str) or (isinstance(value, int | float) and math.isfinite(value))
