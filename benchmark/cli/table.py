"""`benchmark table`."""

from typing import Annotated

from typer import Option

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import DEFAULT_RESULTS
from benchmark.cli import shared


def table(
    databases: shared.OnlyDatabases = None,
    methods: shared.OnlyMethods = None,
    show: Annotated[
        str,
        Option(
            metavar="TABLE",
            help="scores, intervals, summary, published, parameters, preprocessing, transfer, "
            "prediction, models, subsets or networks.",
        ),
    ] = "scores",
    form: shared.Format = "markdown",
    results: shared.ManyResults = None,
) -> None:
    """Print the tables of the stored records, computing nothing.

    benchmark table --db drive --format latex > drive.tex

    benchmark table --results results/study --show summary
    """
    from benchmark.reporting.views import render_view

    folders = results or [DEFAULT_RESULTS]
    text = render_view(show, folders, form, databases or (), methods or ())
    if not text:
        raise BenchmarkError(f"{folders[0]} holds nothing for the table of {show}.")
    print(text, end="")
