"""The page's content as HTML. Every name is escaped, and every picture is inside the file."""

import base64
import hashlib
from collections.abc import Mapping
from pathlib import Path

import msgspec
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmark._version import __version__
from benchmark.reporting.page.downloads import downloads
from benchmark.reporting.page.tables import image_count
from benchmark.reporting.tables import protocol_sentence
from benchmark.storage.files import folder_name
from benchmark.storage.overlays import ERROR_COLOURS

_FOLDER = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="vesselbench report">'
_SCRIPTS = ("page.js", "tables.js", "plots.js", "viewer.js")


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
    filters = (downloads, folder_name, image_count, protocol_sentence, script_data)
    environment.filters |= {function.__name__: function for function in filters}
    script = "\n".join((_FOLDER / name).read_text("utf-8") for name in _SCRIPTS)
    return environment.get_template("page.html").render(
        page=page,
        signature=_SIGNATURE,
        style=(_FOLDER / "page.css").read_text("utf-8"),
        script=script,
        script_digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        legend=ERROR_COLOURS,
        version=__version__,
    )


def script_data(value: object) -> str:
    """Return an element that holds a value as JSON, with bytes in base64. No text can close it."""
    text = msgspec.json.encode(value, enc_hook=_plain).decode().replace("<", "\\u003c")
    return f'<script type="application/json">{text}</script>'


def _plain(value: str | float) -> str | float:
    """Return a subclass's value, such as NumPy's float, as the type itself."""
    return "".join(value) if isinstance(value, str) else float(value)
