"""The rows of each protocol: which the page opens on, which it draws, and under what names."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median

from benchmark.reporting.references import builtin_method, database_name
from benchmark.reporting.tables import by_protocol
from benchmark.settings.params import TUNED_FOR_ACC
from benchmark.storage.files import folder_name
from benchmark.storage.records import Protocol, Record

_FEW_ROWS = 9  # so many are all shown and drawn


@dataclass(frozen=True)
class Group:
    name: str  # tells it from the page's other protocols
    slug: str  # for links and file names
    rows: Sequence[Record]
    main: Sequence[Record]
    drawn: Sequence[Record]

    @property
    def protocol(self) -> Protocol:
        return self.rows[0].protocol


def make_groups(records: Sequence[Record]) -> list[Group]:
    """Group the records by protocol, with the user's own rows first in each."""
    found = [sorted(rows, key=lambda row: not is_own(row)) for rows in by_protocol(records)]
    protocols = [rows[0].protocol for rows in found]
    names = numbered((_protocol_name(protocol, protocols) for protocol in protocols), "{} [{}]")
    slugs = numbered(folder_name(name).strip("_").lower() or "database" for name in names)
    return [
        Group(name, slug, rows, main := _main(rows), _drawn(main))
        for name, slug, rows in zip(names, slugs, found, strict=True)
    ]


def numbered(names: Iterable[str], pattern: str = "{}-{}") -> list[str]:
    """Return the names, with a number added to each repeated one."""
    found: list[str] = []
    for name in names:
        choices = (pattern.format(name, number) for number in range(2, len(found) + 2))
        found.append(next(choice for choice in (name, *choices) if choice not in found))
    return found


def is_own(record: Record) -> bool:
    """Whether the row is the user's own: outside predictions or a plug-in."""
    return not (record.is_observer or builtin_method(record))


def median_seconds(record: Record) -> float | None:
    """Return the median time per image. A mean could include the first one's compiling."""
    times = [image.seconds for image in record.images if image.seconds is not None]
    return median(times) if times else None


def _protocol_name(protocol: Protocol, protocols: Sequence[Protocol]) -> str:
    namesakes = [other for other in protocols if other.database == protocol.database]
    differing = [
        getattr(protocol, field)
        for field in ("split", "region", "average")
        if len({getattr(other, field) for other in namesakes}) > 1
    ]
    return " ".join([database_name(protocol), *differing])


def _main(rows: Sequence[Record]) -> Sequence[Record]:
    """Return the rows that the page opens on. A method that has only minor rows keeps them."""
    if len(rows) <= _FEW_ROWS:
        return rows
    major = {row.method for row in rows if not _is_minor(row)}
    return [row for row in rows if not _is_minor(row) or row.method not in major]


def _is_minor(record: Record) -> bool:
    """Whether it is a built-in method's variant, prediction or other objective."""
    contender, params = record.contender, record.contender.params
    other = params.kind == "predicted" or params.objective not in ("", "acc")
    return not is_own(record) and (contender.is_variant or other)


def _drawn(main: Sequence[Record]) -> Sequence[Record]:
    """Return the rows to plot. Among many, a tuned built-in method has that setting alone."""
    if len(main) <= _FEW_ROWS:
        return main
    tuned = {row.method: row for row in main[::-1] if row.contender.params == TUNED_FOR_ACC}
    return [row for row in main if is_own(row) or tuned.get(row.method, row) is row]
