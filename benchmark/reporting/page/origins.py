"""Where the records come from."""

from collections.abc import Sequence

from benchmark.analysis.rows import runs_of
from benchmark.reporting.markup import Table
from benchmark.storage.records import Record


def origins(records: Sequence[Record]) -> Table:
    days: dict[tuple[str, str], list[str]] = {}
    for about in (run.provenance for record in records for run in runs_of(record)):
        key = about.get("versions", {}).get("vesselbench", ""), about.get("hardware", "")
        days.setdefault(key, []).append(about["created"][:10])
    rows = [
        [hardware, version, " to ".join(sorted({min(made), max(made)})), str(len(made))]
        for (version, hardware), made in sorted(days.items())
    ]
    return Table("Where the records were made", ["Machine", "vesselbench", "Date", "Runs"], rows, 3)
