"""Reading the parameters of numpydoc docstrings, which are also the command line's help."""

import inspect
import re

# An entry is a line with a name, and the indented lines below it.
_ENTRY = re.compile(r"^\*{0,2}(\w+)(?: : .*)?(?:\n {4}.*)+", re.MULTILINE)
_HEADING = re.compile(r"^([A-Z][\w ]+)\n-+\n", re.MULTILINE)


def sections(docstring: str | None) -> dict[str, str]:
    """Return each section's text by its heading. What precedes the first has the heading ""."""
    parts = ["", *_HEADING.split(inspect.cleandoc(docstring or ""))]
    return dict(zip(parts[::2], map(str.strip, parts[1::2]), strict=True))


def parameter_entries(docstring: str | None) -> dict[str, str]:
    """Return each parameter's entry by its name, as it stands in the docstring."""
    texts = (text for title, text in sections(docstring).items() if title.endswith("Parameters"))
    return {entry[1]: entry[0] for entry in _ENTRY.finditer("\n".join(texts))}


def description(entry: str) -> str:
    """Return the text below an entry's first line, as one line."""
    return " ".join(entry.partition("\n")[2].split())
