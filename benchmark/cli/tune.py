"""`benchmark tune`."""

from typing import Annotated

from typer import Option

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS, Options
from benchmark.cli import shared


def tune(
    databases: shared.Databases,
    methods: shared.Methods,
    objective: shared.Objective = "acc",
    ranges: Annotated[
        list[str] | None,
        Option("--range", metavar="NAME=VALUES", help="Your own range: FIRST:LAST:STEP, or A,B,C."),
    ] = None,
    changes: Annotated[
        list[str] | None, Option("--set", metavar="NAME=VALUE", help="Hold a parameter fixed.")
    ] = None,
    train_db: shared.TrainDb = None,
    split: shared.Split = None,
    max_images: Annotated[
        int | None, Option(metavar="N", help="Search on only so many training images per fold.")
    ] = None,
    max_rounds: Annotated[
        int | None, Option(metavar="N", help="Stop an axis-wise search after so many rounds.")
    ] = None,
    random_start: Annotated[
        bool, Option("--random-start", help="Start an axis-wise search at a point drawn by --seed.")
    ] = False,
    extras: shared.Extras = False,
    form: shared.Format = "text",
    seed: shared.Seed = 0,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Search parameters on training images. The result is scored on the test images.

    benchmark tune --db drive --method nguyen --objective mcc

    benchmark tune --db my-folder --method nguyen --range window=15:31:2 --set preprocess=pad
    """
    from benchmark.fitting.search.space import Request
    from benchmark.reporting.markup import RENDERERS
    from benchmark.reporting.searches import best_tables
    from benchmark.reporting.tables import FORMATS, render, render_tables
    from benchmark.running import tuner

    require_known("format", form, FORMATS)
    options = Options(
        objective=objective,
        train_db=train_db,
        split=split,
        extras=extras,
        seed=seed,
        jobs=jobs,
        scheduler=scheduler,
        data=data,
        results=results,
    )
    request = Request(shared.assignments(ranges, "--range"), max_images, max_rounds, random_start)
    with shared.explaining_compilation():
        given = shared.assignments(changes)
        outcomes, records = tuner.tune(databases, methods, given, options, request)
    if form in RENDERERS:
        print(render_tables(best_tables(outcomes), form))
    print(render(records, form), end="")
