"""`benchmark report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.options import DEFAULT_RESULTS
from benchmark.cli import shared


def report(
    databases: shared.OnlyDatabases = None,
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="METHOD",
            help="Only these methods. FILE.py:FUNCTION also runs that plug-in for its overlays.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="By default report.html in the first results folder."),
    ] = None,
    figures: Annotated[
        Path | None, Option(metavar="DIR", help="Also write each figure into this folder.")
    ] = None,
    figure_format: Annotated[
        str | None, Option(metavar="pdf|svg|png", help="Of those files. By default pdf.")
    ] = None,
    results: shared.ManyResults = None,
    data: shared.Data = None,
    jobs: shared.Jobs = None,
) -> None:
    """Write one HTML page of tables, curves and error overlays. It works offline.

    benchmark report

    benchmark report --results results/runs --results results/study --db drive --figures paper
    """
    from benchmark.api import page as api

    with shared.explaining_compilation():
        path = api.report(
            results or [DEFAULT_RESULTS],
            db=databases or (),
            method=methods or (),
            out=out,
            figures=figures,
            figure_format=figure_format,
            data=data,
            jobs=jobs,
            progress=True,
        )
    print(path)
