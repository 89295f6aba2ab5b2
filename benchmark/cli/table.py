"""`benchmark table`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.cli import shared
from benchmark.errors import require_known
from benchmark.options import DEFAULT_RESULTS, expand


def table(
    databases: Annotated[
        list[str] | None, Option("--db", metavar="DB", help="Only these databases.")
    ] = None,
    methods: Annotated[
        list[str] | None, Option("--method", metavar="METHOD", help="Only these methods.")
    ] = None,
    form: shared.Format = "markdown",
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Print the tables of the stored records, computing nothing.

    benchmark table --db drive --format latex > drive.tex
    """
    from benchmark.records import SECOND_OBSERVER, read_records
    from benchmark.reporting.tables import FORMATS, in_table_order, render

    require_known("format", form, FORMATS)
    records = in_table_order(read_records(results))
    if databases:
        names = {one.protocol.location: one.protocol.database for one in records}
        given = [names.get(str(Path(name).resolve()), name) for name in databases]
        wanted = _chosen("database", given, [one.protocol.database for one in records])
        records = [one for one in records if one.protocol.database in wanted]
    if methods:
        wanted = _chosen("method", methods, [one.contender.method for one in records])
        records = [one for one in records if one.contender.method in (*wanted, SECOND_OBSERVER)]
    print(render(records, form), end="")


def _chosen(kind: str, given: list[str], recorded: list[str]) -> tuple[str, ...]:
    chosen = expand(given, recorded)
    for name in chosen:
        require_known(f"{kind} of these records", name, dict.fromkeys(recorded))
    return chosen
