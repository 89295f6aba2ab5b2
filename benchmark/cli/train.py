"""`benchmark train`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.options import DEFAULT_RESULTS, Options
from benchmark.cli import shared


def train(
    databases: shared.Databases,
    methods: Annotated[
        list[str],
        Option(
            "--method", metavar="METHOD", help="A supervised method or a network. Repeat, or all."
        ),
    ],
    params: shared.Params = "published",
    objective: shared.Objective = "acc",
    changes: shared.Changes = None,
    split: shared.Split = None,
    all_images: Annotated[
        bool, Option("--all-images", help="One model from every image, for use on other images.")
    ] = False,
    out: Annotated[Path | None, Option(metavar="FILE", help="Also save the model here.")] = None,
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    max_minutes: shared.MaxMinutes = None,
    device: shared.Device = "auto",
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Fit a supervised method on each fold's training images. `run` reuses the models.

    benchmark train --db drive --method soares

    benchmark train --db my-folder --method sofka --all-images --out clinic.npz
    """
    from benchmark.running import trainer

    options = Options(
        params=params,
        max_minutes=max_minutes,
        device=device,
        objective=objective,
        scheduler=scheduler,
        split=split,
        seed=seed,
        jobs=jobs,
        data=data,
        results=results,
    )
    with shared.explaining_compilation():
        given = shared.assignments(changes)
        print(*trainer.train(databases, methods, given, options, all_images, out), sep="\n")
