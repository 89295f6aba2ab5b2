"""`benchmark run`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS, PICTURES, Options, expand
from benchmark.cli import shared


def run(
    databases: shared.Databases,
    methods: shared.Methods,
    params: shared.Params = "published",
    objective: shared.Objective = "acc",
    changes: shared.Changes = None,
    model: Annotated[
        str | None, Option(metavar="shipped|FILE", help="Use this model instead of training.")
    ] = None,
    train_db: shared.TrainDb = None,
    split: shared.Split = None,
    region: shared.Region = "fov",
    average: shared.Average = "images",
    extras: shared.Extras = False,
    save: Annotated[
        list[str] | None,
        Option(metavar="KIND", help="masks, scores, overlays (or all three), landmarks."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Where to save. By default RESULTS/pictures.")
    ] = None,
    form: shared.Format = "text",
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    max_minutes: shared.MaxMinutes = None,
    device: shared.Device = "auto",
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Score methods on databases, beside the second observer.

    benchmark run --db stare --method azzopardi

    benchmark run --db my-folder --method azzopardi --set threshold=0.16 --save overlays
    """
    from benchmark.reporting.tables import FORMATS, render
    from benchmark.running import runner

    require_known("format", form, FORMATS)
    options = Options(
        params=params,
        max_minutes=max_minutes,
        device=device,
        objective=objective,
        scheduler=scheduler,
        model=model,
        train_db=train_db,
        split=split,
        region=region,
        average=average,
        extras=extras,
        seed=seed,
        jobs=jobs,
        data=data,
        results=results,
        save=expand(save or (), PICTURES),
        out=out,
    )
    with shared.explaining_compilation():
        records = runner.run(databases, methods, shared.assignments(changes), options)
    print(render(records, form), end="")
