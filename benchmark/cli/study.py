"""`benchmark study`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import DEFAULT_RESULTS, Options
from benchmark.cli import shared


def study(
    databases: shared.OnlyDatabases = None,
    methods: shared.OnlyMethods = None,
    out: Annotated[
        Path, Option(metavar="DIR", help="Where the study's records, tables and plots go.")
    ] = Path("results/study"),
    networks: Annotated[
        bool, Option("--networks", help="Train and score the networks instead; best on a GPU.")
    ] = False,
    seeds: Annotated[int, Option(min=1, metavar="N", help="Networks: repeat with N seeds.")] = 1,
    max_minutes: shared.MaxMinutes = None,
    device: shared.Device = "auto",
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Run every classical method, published and tuned.

    It uses the databases that are here, and downloads nothing. If it is stopped, the same command
    resumes.

    benchmark study --db stare --method nguyen --out again
    """
    from benchmark.reporting.views import render_view
    from benchmark.study import classical
    from benchmark.study.networks import study_networks

    if not networks and (seeds > 1 or device != "auto" or max_minutes is not None):
        raise BenchmarkError("--seeds, --device and --max-minutes go with --networks.")
    options = Options(
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        max_minutes=max_minutes,
        device=device,
        data=data,
        results=results,
    )
    chosen = databases or ["all"], methods or ["all"], options, out
    with shared.explaining_compilation():
        if networks:
            study_networks(*chosen, seeds)
        else:
            classical.study(*chosen)
    print(render_view("networks" if networks else "summary", [out], "text"), end="")
