"""`benchmark study`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.cli import shared
from benchmark.options import DEFAULT_RESULTS, Options


def study(
    databases: shared.OnlyDatabases = None,
    methods: shared.OnlyMethods = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where the study's records, tables and plots go.")
    ] = Path("results/study"),
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Run every method, published and tuned, on every database that is here.

    It downloads nothing. If it is stopped, the same command resumes.
    """
    from benchmark import studying
    from benchmark.reporting.views import render_view

    options = Options(seed=seed, jobs=jobs, scheduler=scheduler, data=data, results=results)
    with shared.explaining_compilation():
        studying.study(databases or ["all"], methods or ["all"], options, out)
    print(render_view("summary", out, "text"), end="")
