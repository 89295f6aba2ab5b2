"""Whom to cite, and where the records come from."""

from collections.abc import Mapping, Sequence

from benchmark.reporting.markup import Table
from benchmark.reporting.page.groups import builtin_method
from benchmark.storage.records import Record
from databases.catalog import BUILTIN


def citations(records: Sequence[Record]) -> Mapping[str, Mapping[str, str]]:
    """Return the citations of the methods and built-in databases, by heading and name."""
    methods = {record.method: cited for record in records if (cited := _citation(record))}
    names = {record.protocol.database for record in records if not record.protocol.location}
    databases = {
        database.title: f"{database.citation.rstrip('.')}. Terms: {database.terms.rstrip('.')}."
        for name, database in BUILTIN.items()
        if name in names
    }
    found = {"Methods": methods, "Databases": databases}
    return {heading: dict(sorted(cited.items())) for heading, cited in found.items() if cited}


def _citation(record: Record) -> str:
    if method := builtin_method(record):
        return f"{method.citation}." + f" This is {method.caveat}." * bool(method.caveat)
    return str(record.provenance.get("citation", ""))


def origins(records: Sequence[Record]) -> Table:
    days: dict[tuple[str, str], list[str]] = {}
    for about in (record.provenance for record in records):
        key = about.get("versions", {}).get("vesselbench", ""), about.get("hardware", "")
        days.setdefault(key, []).append(about["created"][:10])
    rows = [
        [hardware, version, " to ".join(sorted({min(made), max(made)})), str(len(made))]
        for (version, hardware), made in sorted(days.items())
    ]
    return Table("Where the records were made", ["Machine", "vesselbench", "Date", "Rows"], rows, 3)
