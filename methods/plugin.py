"""A plain function from image and FOV to a score map, as a method like any other."""

import inspect
import math
import traceback
from annotationlib import Format
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field, make_dataclass
from functools import partial
from typing import Annotated, Any, ClassVar, get_type_hints

import numpy as np

from methods.arrays import Floats, Grey, Image, Mask, Plane, Score, as_fractions, is_binary
from methods.contract import GROWTH, ClassicalMethod, Model, grown_presets
from methods.parameters import Growth, Like, OrNone, Parameter, Real, Step
from methods.search_space import Range, SearchSpace, evenly

_CUT = "cut"  # what the harness calls its threshold where the function has one of its own
_FOV_WORDS = ("fov", "mask", "roi")
_ANY_NUMBER = Real(-1e8, 1e8)
# For scores of unknown range: probabilities, grey levels, and twenty steps a decade of each sign.
_DECADES = [float(f"{10 ** (step / 20):.2g}") for step in range(-160, 100)]
_ANY_THRESHOLD = {*evenly(0, 1, 0.01), *range(256), *_DECADES, *(-level for level in _DECADES)}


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
    version: int | str | None = None


def plugin[Function: Callable[..., Any]](
    *,
    search: Mapping[str, Iterable[Any]] | None = None,
    lengths: Collection[str] = (),
    limits: Mapping[str, tuple[float, float]] | None = None,
    threshold: float | None = None,
    preprocess: str = "authors",
    citation: str = "",
    version: int | str | None = None,
) -> Callable[[Function], Function]:
    """Declare the properties of your own method, a function `(image, fov, **parameters) -> score`.

    Parameters
    ----------
    search : dict, optional
        The values that `tune` tries, by parameter.
    lengths : list of str
        The parameters that are in pixels of a DRIVE image, and grow with the image.
    limits : dict, optional
        The least and greatest valid values, by parameter.
    threshold : float, optional
        Where the score is cut. If the function has a `threshold` too, this one is set as `cut`.
    preprocess : str
        What is done to the image first: authors (nothing), pad or clahe.
    citation : str
        Shown in the report.
    version : int or str, optional
        Results are reused until it changes. Without one, each run computes them.

    Returns
    -------
    function
        A decorator, which leaves the function as it is.
    """
    ranges = {name: tuple(values) for name, values in (search or {}).items()}
    names = [lengths] if isinstance(lengths, str) else lengths
    declaration = Declaration(ranges, names, limits or {}, threshold, preprocess, citation, version)

    def declare(function: Function) -> Function:
        assign = type.__setattr__ if isinstance(function, type) else object.__setattr__
        assign(function, "vesselbench", declaration)  # also on a frozen dataclass
        return function

    return declare


@dataclass(kw_only=True)
class Photograph(Plane):
    image: Image  # what the function is given


@dataclass(frozen=True, kw_only=True)
class Plugin(ClassicalMethod):
    call: ClassVar[Callable[..., Any]]
    declaration: ClassVar[Declaration]
    takes_fov: ClassVar[bool]
    arguments: ClassVar[Mapping[str, Any]]  # those that are parameters, with their defaults

    threshold: Annotated[
        float | None,
        Parameter(
            "",
            "on the score; auto is 0.5, for scores in [0, 1]",
            OrNone(_ANY_NUMBER, "auto"),
            Step.DECIDE,
        ),
    ] = None

    @classmethod
    def search_space(cls, database: str, fov_width: int) -> SearchSpace:
        ranges: dict[str, Range] = {
            "preprocess": (cls.declaration.preprocess,),
            cls.swept: tuple(sorted(_ANY_THRESHOLD)),
        }
        for name, values in cls.declaration.search.items():
            parameter, ratio = cls.parameters()[name], GROWTH[database]
            parsed = (parameter.parse(name, value) for value in values)
            ranges[name] = tuple(dict.fromkeys(parameter.scaled(value, ratio) for value in parsed))
        return SearchSpace("grid", ranges)

    @property
    def _level(self) -> float | None:
        level: float | None = getattr(self, self.swept)
        return level

    def remark(self) -> str:
        return "cut at 0.5" if self._level is None else ""

    def preprocess_as_authors(self, grey: Grey, known: Mask) -> Floats:
        return grey.astype(np.float32)

    def prepare(self, image: Image, fov: Mask) -> Photograph:
        plane = super().prepare(image, fov)
        if self.preprocess != "authors":
            image = np.dstack([np.rint(plane.values).astype(np.uint8)] * 3)
        return Photograph(plane.values, fov, plane.blank, image=image)

    def respond(self, plane: Plane, model: Model) -> Score:
        assert isinstance(plane, Photograph)
        keywords = {
            name: _as_given(getattr(self, name), default)
            for name, default in self.arguments.items()
        }
        # Copies, since other methods work on the same arrays.
        arrays = [plane.image.copy(), plane.fov.copy()][: 1 + self.takes_fov]
        try:
            result = type(self).call(*arrays, **keywords)
            is_tensor = hasattr(result, "detach")
            score = np.squeeze(np.asarray(result.detach().cpu() if is_tensor else result))
        except (Exception, SystemExit) as error:
            raise PluginError(f"{self.name} failed: {describe_failure(error)}") from error
        if score.shape != plane.fov.shape or score.dtype.kind not in "biuf":
            raise PluginError(
                f"{self.name} returned {score.dtype} of shape {score.shape}: return numbers of "
                f"the shape {plane.fov.shape}, as the FOV has."
            )
        if score.dtype in (np.uint8, np.uint16) and (self._level or 0) > 1:
            raise PluginError(
                f"{self.name} returned {score.dtype}, which counts as fractions of its range. Give "
                f"a {self.swept} from 0 to 1, or return floats."
            )
        inside = as_fractions(score[plane.fov])
        if not np.isfinite(inside).all():
            raise PluginError(f"{self.name} returned NaN or infinite scores inside the FOV.")
        whole = np.full(score.shape, inside.min(), np.float32)
        whole[plane.fov] = inside
        return whole

    def decide(self, score: Score, plane: Plane, model: Model) -> Mask:
        if self._level is not None:
            return score > self._level
        if (score.min() < 0 or score.max() > 1) and not is_binary(score):
            raise PluginError(
                f"The scores of {self.name} run from {score.min():g} to {score.max():g}, so half "
                f"of their range is unknown. Scale them to [0, 1], or give a threshold: "
                f"--set {self.swept}=0 for logits."
            )
        return score > 0.5


def describe_failure(error: BaseException) -> str:
    """Describe an exception in one line, with its place in the user's code."""
    frames = traceback.extract_tb(error.__traceback__)
    folders = ("site-packages", "<frozen", "importlib")
    own = [frame for frame in frames[1:] if not any(name in frame.filename for name in folders)]
    place = f" ({own[-1].filename}, line {own[-1].lineno})" if own else ""
    return f"{type(error).__name__}: {error}{place}"


def as_method(
    function: Callable[..., Any],
    name: str,
    code: str = "",
    call: Callable[..., Any] | None = None,
    origin: str = "the plug-in's defaults",
    version: int | None = None,
) -> type[Plugin]:
    """Return the function as a method, whose parameters are its arguments with plain defaults.

    `code` is a digest of its file, which joins any declared version. `call` stands in on workers.
    A built-in method gives its `version`, a number, by which records tell it from a plug-in.
    """
    declaration = _declaration(function)
    declared_version = "" if declaration.version is None else str(declaration.version)
    takes_fov, defaults = _arguments(function, name)
    named = {*declaration.search} - {"preprocess", "threshold", _CUT}
    for declared in {*named, *declaration.lengths, *declaration.limits} - {*defaults}:
        raise PluginError(
            f"{name} declares {declared}, but has no such argument whose default is text or "
            "numbers." + " The harness uses that name: rename it." * _is_reserved(declared)
        )
    own = Plugin.parameters()
    swept = _CUT if "threshold" in defaults else "threshold"
    fields: list[tuple[str, Any, Any]] = [
        ("preprocess", Annotated[Any, own["preprocess"]], declaration.preprocess),
        (swept, Annotated[Any, own["threshold"]], declaration.threshold),
    ]
    for key, default in defaults.items():
        growth = Growth.LENGTH if key in declaration.lengths else None
        examples = [_plain(default), *declaration.search.get(key, ())]
        values = Like(examples, declaration.limits.get(key))
        parameter = Parameter("", "an argument of the function", values, growth=growth)
        fields.append((key, Annotated[Any, parameter], examples[0]))
    presets = grown_presets(origin)
    namespace = {
        "name": name,
        "version": version or "+".join(filter(None, [declared_version, code])),
        "reusable": bool(version or declared_version),
        "summary": (inspect.getdoc(function) or "a plug-in").splitlines()[0].rstrip("."),
        "citation": declaration.citation,
        "presets": presets if declaration.lengths else dict.fromkeys(presets, presets["drive"]),
        "declaration": declaration,
        "swept": swept,
        "takes_fov": takes_fov,
        "arguments": defaults,
        "call": staticmethod(call or function),
    }
    return make_dataclass(
        "Plugin", fields, bases=(Plugin,), namespace=namespace, frozen=True, kw_only=True
    )


def _declaration(function: Callable[..., Any]) -> Declaration:
    """Return what `plugin` declared on a function, a `__call__` or a partial's function."""
    for holder in (function, type(function).__call__):
        if isinstance(found := getattr(holder, "vesselbench", None), Declaration):
            return found
    return _declaration(function.func) if isinstance(function, partial) else Declaration()


def _arguments(function: Callable[..., Any], name: str) -> tuple[bool, dict[str, Any]]:
    """Return whether the function takes the FOV, and the defaults of its parameters."""
    try:
        # As text, since an annotation may name what only a type checker imports.
        signature = inspect.signature(function, annotation_format=Format.STRING)
        first, *others = signature.parameters.values()
        takes_fov = first.kind == first.VAR_POSITIONAL or any(map(_is_for_fov, others[:1]))
        signature.bind(*["image", "fov"][: 1 + takes_fov])
    except TypeError, ValueError:
        raise PluginError(
            f"{name} must be a function of (image, fov) or (image), whose other arguments have "
            "defaults."
        ) from None
    return takes_fov, {
        argument.name: argument.default
        for argument in others
        if _plain(argument.default) is not None
        and argument.kind != argument.POSITIONAL_ONLY
        and not _is_reserved(argument.name)
    }


def _is_for_fov(argument: inspect.Parameter) -> bool:
    """Whether a second argument is meant for the FOV. That of `(image, sigma=2)` is not."""
    named = argument.default is None and any(word in argument.name.lower() for word in _FOV_WORDS)
    by_position = argument.kind not in (argument.KEYWORD_ONLY, argument.VAR_KEYWORD)
    return by_position and (argument.default is argument.empty or named)


def _is_reserved(name: str) -> bool:
    """Whether the harness uses the name, so that an argument of it keeps its default."""
    return name != "threshold" and name in {_CUT, *dir(Plugin), *get_type_hints(Plugin)}


def _plain(value: object) -> Any:
    """Return the value as text, a number or a tuple of numbers; None for anything else."""
    value = value.tolist() if isinstance(value, np.ndarray | np.generic) else value
    if isinstance(value, tuple | list | range):
        items = tuple(map(_plain, value))
        return items if items and all(isinstance(item, int | float) for item in items) else None
    is_number = isinstance(value, int | float) and math.isfinite(value)
    return value if is_number or isinstance(value, str) else None


def _as_given(value: Any, default: Any) -> Any:
    """Convert a parameter's value to the type of the function's own default."""
    if value == _plain(default):
        return default
    if isinstance(default, np.ndarray):
        return np.array(value)
    return list(value) if isinstance(default, list) else value
