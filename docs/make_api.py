"""Writes the reference in docs/api.md from the docstrings: `python docs/make_api.py`."""

import inspect
import textwrap
from collections.abc import Callable
from pathlib import Path

import benchmark
from benchmark.api.signatures import SHARED_ENTRIES
from benchmark.base.docstrings import description, parameter_entries, sections

PAGE = Path(__file__).with_name("api.md")
MARK = "<!-- `python docs/make_api.py` writes what follows from the docstrings. -->\n"


def page() -> str:
    """Return the page: its introduction as it stands, and the reference made anew."""
    introduction = PAGE.read_text("utf-8").partition(MARK)[0]
    members = [getattr(benchmark, name) for name in sorted(dir(benchmark))]
    functions = [_function(member) for member in members if inspect.isfunction(member)]
    shared = ["## Shared keywords", _table(SHARED_ENTRIES)]
    return introduction + MARK + "\n\n".join(["\n## Functions", *functions, *shared]) + "\n"


def _function(function: Callable[..., object]) -> str:
    parts = sections(function.__doc__)
    entries = parameter_entries(function.__doc__)
    own = {name: entry for name, entry in entries.items() if entry != SHARED_ENTRIES.get(name)}
    returned = parts["Returns"].partition("\n")[0]
    return "\n\n".join(
        [
            f"### {function.__name__}",
            textwrap.indent(_signature(function), "    "),
            parts[""],
            _table(own),
            f"Returns `{returned}`. {description(parts['Returns'])}",
        ]
    )


def _signature(function: Callable[..., object]) -> str:
    """Return a function's signature without its annotations, wrapped."""
    parameters = [
        parameter.replace(
            annotation=parameter.empty,
            default=parameter.default.as_posix()
            if isinstance(parameter.default, Path)
            else parameter.default,
        )
        for parameter in inspect.signature(function).parameters.values()
    ]
    text = f"{function.__name__}{inspect.Signature(parameters)}".replace("'", '"')
    return textwrap.fill(text, 96, subsequent_indent="    ")


def _table(entries: dict[str, str]) -> str:
    rows = ["| Parameter | Type | Meaning |", "|---|---|---|"]
    for entry in entries.values():
        name, _, kind = entry.partition("\n")[0].partition(" : ")
        rows.append(f"| `{name}` | {kind} | {description(entry)} |")
    return "\n".join(rows)


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")
