"""Turns functions into commands: signatures give the options, and docstrings their help."""

import inspect
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from inspect import Parameter
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from benchmark.api.signatures import SHARED_ENTRIES
from benchmark.base.docstrings import description, parameter_entries, sections
from benchmark.base.errors import BenchmarkError

_FLAGS = {"parameters": "--set", "ranges": "--range", "scores": "--score", "sources": "--from"}
_METAVARS = {
    **dict.fromkeys(["data", "results", "figures", "masks", "train_predictions"], "DIR"),
    **dict.fromkeys(["model", "plot"], "FILE"),
    **dict.fromkeys(["parameters", "ranges"], "NAME=VALUE"),
}
_FORMAT = {"format": "format : str\n    text, markdown, latex, csv or json."}


class _Command(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Refuse a second value for an option that takes one: the parser keeps only the last."""
        _, _, given = self.make_parser(ctx).parse_args(list(args))
        for option in given:
            if given.count(option) > 1 and not (
                option.multiple or getattr(option, "is_flag", False)
            ):
                raise BenchmarkError(
                    f"`{self.name}` takes one {option.opts[0]}. Run it once for each."
                )
        return super().parse_args(ctx, args)


def add_command(
    app: typer.Typer,
    command: Callable[..., None],
    function: Callable[..., object] | None = None,
    arguments: Collection[str] = (),
) -> None:
    """Add a command whose options are the parameters of `command` and of the public `function`.

    If there is a `function`, `command` gets it as its first argument, with those options bound.
    `arguments` names the parameters that are given without a flag.
    """
    function = function and inspect.unwrap(function)
    bound = dict(inspect.signature(function).parameters) if function else {}
    own = dict(list(inspect.signature(command).parameters.items())[bool(function) :])
    parameters = {name: value for name, value in (bound | own).items() if name != "progress"}
    docstrings = [function.__doc__, command.__doc__] if function else [command.__doc__]
    entries = SHARED_ENTRIES | _FORMAT
    for docstring in docstrings:
        entries |= parameter_entries(docstring)

    def call(**parsed: Any) -> None:
        # A list that is left out takes the function's default.
        values = {name: value for name, value in parsed.items() if value is not None}
        for name in filter(lambda name: _takes_assignments(parameters[name]), values):
            values[name] = _assignments(values[name], _flag(name))
        if function is None:
            return command(**values)
        keywords = {name: values[name] for name in values.keys() & bound}
        if "progress" in bound:
            keywords["progress"] = True
        # A plug-in's parameter may be named as an option is. ".NAME" is that of every method.
        assigned = keywords.pop("parameters", {})
        keywords |= {"." * (name in bound) + name: value for name, value in assigned.items()}
        own_values = {name: values[name] for name in values.keys() & own}
        return command(partial(function, **keywords), **own_values)

    vars(call)["__signature__"] = inspect.Signature(
        [
            _typer_parameter(parameter, _help(entries.get(name, ""), parameters), name in arguments)
            for name, parameter in parameters.items()
        ]
    )
    text = "\n\n".join(sections(docstring)[""] for docstring in docstrings)
    app.command(command.__name__.rstrip("_"), cls=_Command, help=text)(call)


def _typer_parameter(parameter: Parameter, text: str, is_argument: bool) -> Parameter:
    name, annotation, default = parameter.name, str(parameter.annotation), parameter.default
    kind: Any = {"bool": bool, "int": int, "float": float}.get(annotation.split()[0], str)
    if _takes_assignments(parameter):
        kind, default = list[str], None
    elif "Sequence" in annotation:
        kind, default = list[str], default if default is Parameter.empty else None
    metavar = _METAVARS.get(name, "N" if kind in (int, float) else name.rpartition("_")[2].upper())
    if is_argument:
        declaration = typer.Argument(metavar=metavar, help=text)
    else:
        declaration = typer.Option(
            _flag(name), metavar=None if kind is bool else metavar, help=text
        )
    return Parameter(
        name, Parameter.KEYWORD_ONLY, default=default, annotation=Annotated[kind, declaration]
    )


def _flag(name: str) -> str:
    return _FLAGS.get(name, f"--{name.replace('_', '-')}")


def _help(entry: str, parameters: Mapping[str, Parameter]) -> str:
    """Return an entry's description, with the options that it mentions written as flags."""
    text = description(entry)
    return re.sub(
        r"`(\w+)`", lambda word: _flag(word[1]) if word[1] in parameters else word[0], text
    )


def _takes_assignments(parameter: Parameter) -> bool:
    return parameter.kind is Parameter.VAR_KEYWORD or "Mapping" in str(parameter.annotation)


def _assignments(texts: Sequence[str], flag: str) -> dict[str, str]:
    """Parse NAME=VALUE texts, refusing two values for one name."""
    values: dict[str, str] = {}
    for text in texts:
        name, sign, value = map(str.strip, text.partition("="))
        if not sign:
            raise BenchmarkError(f"{flag} {name} has no value: write {flag} NAME=VALUE.")
        if values.setdefault(name, value) != value:
            raise BenchmarkError(f"{flag} gives {name} two values. Run it once for each.")
    return values
