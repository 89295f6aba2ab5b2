"""The page's content as HTML. Every name is escaped, and every picture is inside the file."""

import base64
import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from benchmark._version import __version__
from benchmark.analysis.rows import full_label
from benchmark.reporting.figures import figure_bytes
from benchmark.reporting.markup import Table
from benchmark.reporting.page.cases import Gallery
from benchmark.reporting.page.charts import Chart
from benchmark.reporting.page.groups import Group
from benchmark.reporting.page.tables import GroupTables
from benchmark.reporting.tables import database_title, percent, protocol_sentence
from benchmark.storage.overlays import FALSE_ALARM, FOUND, MISSED

_FOLDER = Path(__file__).parent
_SIGNATURE = '<meta name="generator" content="vesselbench report">'
_LEGEND = {"vessel found": FOUND, "false alarm": FALSE_ALARM, "vessel missed": MISSED}


@dataclass(frozen=True)
class Section:
    group: Group
    tables: GroupTables
    charts: Sequence[Chart]
    gallery: Gallery


@dataclass(frozen=True)
class Page:
    sections: Sequence[Section]
    searches: Sequence[Chart]
    further: Mapping[str, Sequence[Table]]
    origins: Table
    citations: Mapping[str, Mapping[str, str]]


def is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return _SIGNATURE.encode() in file.read(200)


def render(page: Page) -> str:
    environment = Environment(
        loader=FileSystemLoader(_FOLDER),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    filters = (database_title, figure_bytes, full_label, percent, protocol_sentence)
    environment.filters |= {one.__name__: one for one in filters} | {"base64": _base64}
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
