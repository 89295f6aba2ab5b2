"""Options that several commands take."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.errors import BenchmarkError

Databases = Annotated[
    list[str],
    Option(
        "--db",
        metavar="DB",
        help="A name from `benchmark data list`, a folder or a CSV manifest. Repeat, or all.",
    ),
]
OneDatabase = Annotated[
    str, Option("--db", metavar="DB", help="A built-in database, a folder or a CSV manifest.")
]
Methods = Annotated[
    list[str],
    Option(
        "--method",
        metavar="METHOD",
        help="See `benchmark methods`, or FILE.py:FUNCTION. Repeat, or all.",
    ),
]
OnlyDatabases = Annotated[
    list[str] | None, Option("--db", metavar="DB", help="Only these databases.")
]
OnlyMethods = Annotated[
    list[str] | None, Option("--method", metavar="METHOD", help="Only these methods.")
]
Params = Annotated[
    str, Option(metavar="SETTING", help="published, tuned, predicted, or a saved setting's file.")
]
TrainDb = Annotated[
    str | None, Option(metavar="DB", help="Train or tune on this database, and score on --db.")
]
Objective = Annotated[str, Option(metavar="acc|auc|mcc", help="What tuning maximises.")]
PredictedFor = Annotated[
    str, Option(metavar="acc|auc|mcc", help="What a predicted setting aims at.")
]
MaxMinutes = Annotated[
    float | None,
    Option(metavar="M", help="Stop training a network after this; the command resumes."),
]
Device = Annotated[
    str,
    Option(metavar="auto|cpu|cuda[:N]", help="Where a network trains. auto takes a GPU if it can."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Spread the work over a Dask scheduler's workers.")
]
Changes = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="Change a parameter; METHOD.NAME for one method."),
]
Split = Annotated[
    str | None,
    Option(
        metavar="NAME", help="standard, landmark, first-n or two-fold. By default the DB's own."
    ),
]
Region = Annotated[str, Option(metavar="fov|frame", help="Which pixels count.")]
Average = Annotated[
    str, Option(metavar="images|pooled", help="Mean over images, or all pixels together.")
]
Extras = Annotated[
    bool, Option("--extras", help="Add clDice, thin-vessel Sn, components, precision and AUPRC.")
]
Seed = Annotated[int, Option(help="Seeds training. It never changes a split.")]
Jobs = Annotated[int | None, Option(help="Images at a time. By default one per core, up to 8.")]
Data = Annotated[
    Path | None,
    Option(
        metavar="DIR", help="Where the databases are. By default BENCHMARK_DATA, or your cache."
    ),
]
Results = Annotated[Path, Option(metavar="DIR", help="Where records are kept.")]
ManyResults = Annotated[
    list[Path] | None,
    Option(metavar="DIR", help="Where records are kept: by default results/runs. Repeat to join."),
]
Format = Annotated[
    str, Option("--format", metavar="FORMAT", help="text, markdown, latex, csv or json.")
]
FormatWithoutCsv = Annotated[
    str, Option("--format", metavar="FORMAT", help="text, markdown, latex or json.")
]


def assignments(texts: Sequence[str] | None, option: str = "--set") -> dict[str, str]:
    pairs = [text.partition("=") for text in texts or ()]
    for name, sign, _ in pairs:
        if not sign:
            raise BenchmarkError(f"{option} {name} has no value: write {option} NAME=VALUE.")
    return {name.strip(): value.strip() for name, _, value in pairs}


def explaining_compilation() -> AbstractContextManager[None]:
    from benchmark.base.console import say
    from methods.compiled import on_first_compilation

    message = "Compiling the inner loops for this processor: some seconds, then they are cached."
    return on_first_compilation(lambda: say(message))
