"""`benchmark score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS, Options
from benchmark.cli import shared


def score(
    predictions: Annotated[
        Path, Argument(metavar="PREDICTIONS", help="A folder of masks or score maps.")
    ],
    database: shared.OneDatabase,
    name: Annotated[
        str | None,
        Option("--name", metavar="NAME", help="Of the row. By default that of the folder."),
    ] = None,
    threshold: Annotated[
        float | None, Option(metavar="T", help="Where score maps are cut. By default 0.5.")
    ] = None,
    train_predictions: Annotated[
        Path | None,
        Option(metavar="DIR", help="Choose the threshold on these maps of the training images."),
    ] = None,
    objective: Annotated[
        str, Option(metavar="acc|mcc", help="What that choice maximises.")
    ] = "acc",
    resize: Annotated[
        bool, Option("--resize", help="Stretch predictions to the size of their images.")
    ] = False,
    crop: Annotated[
        str | None,
        Option(metavar="corner|centre", help="Where the image lies in a padded prediction."),
    ] = None,
    extras: shared.Extras = False,
    split: shared.Split = None,
    region: shared.Region = "fov",
    average: shared.Average = "images",
    form: shared.Format = "text",
    jobs: shared.Jobs = None,
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Score your own masks or score maps, beside the second observer.

    benchmark score my-maps --db drive --name mine

    benchmark score test-maps --db drive --name mine --train-predictions training-maps
    """
    from benchmark.reporting.tables import FORMATS, render
    from benchmark.running.outside.scoring import score_predictions

    require_known("format", form, FORMATS)
    options = Options(
        objective=objective,
        extras=extras,
        split=split,
        region=region,
        average=average,
        jobs=jobs,
        data=data,
        results=results,
    )
    records = score_predictions(
        predictions, database, name, options, threshold, train_predictions, resize, crop
    )
    print(render(records, form), end="")
