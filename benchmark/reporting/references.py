"""The display name and the full reference of each method, database and score.

Each declares a short `citation` in its own file. One that holds the DOI or the title of a work in
`shipped/references.json` stands for that work; any other is cited as it is written.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from importlib.resources import files

import msgspec

from benchmark._version import __version__
from benchmark.base.digests import value_digest
from benchmark.reporting.markup import latex_text
from benchmark.scoring.registry import score_citation, score_titles
from benchmark.storage.records import Protocol, Record
from databases.catalog import BUILTIN
from methods.contract import Method
from methods.registry import METHODS


@dataclass(frozen=True)
class Reference:
    key: str  # for \cite
    text: str  # plain, and without the DOI unless that is part of a user's citation
    doi: str  # empty if there is none
    bibtex: str


@dataclass(frozen=True)
class Credit:
    """A method, database or score, and what to cite for it."""

    kind: str  # "Method", "Database", "Score" or "Software"
    name: str  # for display
    references: tuple[Reference, ...]
    remark: str = ""  # a method's caveat, or a database's terms


def builtin_method(record: Record) -> type[Method] | None:
    """Return the record's built-in method; None for predictions or a plug-in of that name."""
    is_outside = record.contender.params.kind in ("outside", "thresholded")
    borrowed = is_outside or isinstance(record.contender.version, str)
    return None if borrowed else METHODS.get(record.method)


def method_name(record: Record) -> str:
    """Return the method's name for display. A user's own name stays as it was given."""
    if record.is_observer:
        return "Second observer"
    method = builtin_method(record)
    return (method.display_name or method.name.capitalize()) if method else record.method


def database_name(database: Protocol | str) -> str:
    """Return the name for display of a protocol's database, or of a `trained_on`."""
    if isinstance(database, str):
        return BUILTIN[database].title if database in BUILTIN else database
    return database.database if database.location else database_name(database.database)


def score_name(score: str) -> str:
    return score_titles()[score]


def method_references(record: Record) -> tuple[Reference, ...]:
    method = builtin_method(record)
    return _cited(method.citation if method else str(record.provenance.get("citation", "")))


def database_references(protocol: Protocol) -> tuple[Reference, ...]:
    database = None if protocol.location else BUILTIN.get(protocol.database)
    return _cited(database.citation) if database else ()


def score_references(score: str) -> tuple[Reference, ...]:
    return _cited(score_citation(score))


def credits_for(records: Sequence[Record], scores: Iterable[str] = ()) -> list[Credit]:
    """Return what to cite for the records' methods and databases, the scores and this software."""
    found = []
    for record in records:
        method = builtin_method(record)
        caveat = method.caveat if method else ""
        found.append(Credit("Method", method_name(record), method_references(record), caveat))
    for protocol in dict.fromkeys(record.protocol for record in records):
        if references := database_references(protocol):
            terms = f"Terms: {BUILTIN[protocol.database].terms}"
            found.append(Credit("Database", database_name(protocol), references, terms))
    found += [Credit("Score", score_name(score), score_references(score)) for score in scores]
    found.append(Credit("Software", _SOFTWARE.key, (_SOFTWARE,)))
    return [credit for credit in dict.fromkeys(found) if credit.references]


def bibtex(credits: Iterable[Credit]) -> str:
    """Return a .bib file with each work once, below a comment that says what it is cited for."""
    names: dict[Reference, list[str]] = {}
    for credit in credits:
        for reference in credit.references:
            # BibTeX has no comments: it skips text up to the next @.
            names.setdefault(reference, []).append(latex_text(credit.name).replace("@", " at "))
    return "\n".join(f"% {', '.join(own)}\n{work.bibtex}\n" for work, own in names.items())


@dataclass(frozen=True)
class _Work:
    author: Sequence[str]
    title: str
    year: str
    doi: str
    journal: str = ""
    booktitle: str = ""
    volume: str = ""
    number: str = ""
    pages: str = ""

    def reference(self, key: str) -> Reference:
        issue = self.volume + f"({self.number})" * bool(self.number)
        place = [f"{self.journal or self.booktitle} {issue}".strip(), self.pages, self.year]
        text = f"{', '.join(self.author)}. {self.title}. {', '.join(filter(None, place))}."
        fields = vars(self) | {"author": " and ".join(self.author)}
        kind = "article" if self.journal else "inproceedings"
        return Reference(key, text, self.doi, _entry(kind, key, fields))


@cache
def _works() -> dict[str, _Work]:
    content = (files("benchmark.shipped") / "references.json").read_bytes()
    return msgspec.json.decode(content, type=dict[str, _Work])


def _cited(citation: str) -> tuple[Reference, ...]:
    if citation in ("", _SOFTWARE.key):
        return (_SOFTWARE,) if citation else ()
    found = []
    for part in re.split(r"(?<=\d); ", citation) if citation.count("doi:") > 1 else [citation]:
        doi = match[0].rstrip(".,;") if (match := re.search(r"10\.\d{4,9}/\S+", part)) else ""
        known = [
            work.reference(key)
            for key, work in _works().items()
            if work.doi.casefold() == doi.casefold() or work.title.casefold() in part.casefold()
        ]
        found += known or [_as_written(part, doi)]
    return tuple(found)


def _as_written(citation: str, doi: str) -> Reference:
    word = re.search("[a-z]+", citation.lower())
    key = f"{word[0] if word else 'work'}-{value_digest(citation)[:6]}"
    fields = {"key": key, "note": citation, "doi": doi * bool(re.fullmatch(r"[\w./()-]+", doi))}
    return Reference(key, citation, fields["doi"], _entry("misc", key, fields))


def _entry(kind: str, key: str, fields: dict[str, str]) -> str:
    # BibTeX counts braces even where they are escaped.
    escaped = {
        name: latex_text(text)
        .replace(r"\{", r"\textbraceleft{}")
        .replace(r"\}", r"\textbraceright{}")
        for name, text in fields.items()
    }
    escaped |= {"doi": fields.get("doi", ""), "pages": fields.get("pages", "").replace("-", "--")}
    for name in {"title", *["author"] * (kind == "misc")} & fields.keys():
        escaped[name] = f"{{{escaped[name]}}}"  # keeps capitals, and a group's name in one piece
    lines = [f"  {name} = {{{text}}},\n" for name, text in escaped.items() if text]
    return f"@{kind}{{{key},\n{''.join(lines)}}}"


def _software() -> Reference:
    fields = {
        "author": "The vesselbench contributors",
        "title": "vesselbench: the benchmark suite for retinal vessel segmentation",
        "note": f"Version {__version__}",
    }
    text = ". ".join(fields.values()) + "."
    return Reference("vesselbench", text, "", _entry("misc", "vesselbench", fields))


_SOFTWARE = _software()
