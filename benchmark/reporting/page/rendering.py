"""The page's content as HTML. Every name is escaped, and every picture is inside the file."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmark._version import __version__
from benchmark.reporting.figures import figure_bytes
from benchmark.reporting.tables import database_title, percent, protocol_sentence
from benchmark.storage.overlays import FALSE_ALARM, FOUND, MISSED

_FOLDER = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="vesselbench report">'
_LEGEND = {"vessel found": FOUND, "false alarm": FALSE_ALARM, "vessel missed": MISSED}


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(200)


def render(page: Mapping[str, object]) -> str:
    """Return the HTML of `page`, whose keys page.html names."""
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (database_title, figure_bytes, percent, protocol_sentence)
    environment.filters |= {function.__name__: function for function in filters} | {
        "base64": _base64
    }
    style, script = ((_FOLDER / name).read_text("utf-8") for name in ("page.css", "page.js"))
    return environment.get_template("page.html").render(
        page=page,
        signature=_SIGNATURE,
        style=style,
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
        legend=_LEGEND,
        version=__version__,
    )


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
