"""The choices that the command line and the Python API share."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from benchmark.base.errors import BenchmarkError, require_count, require_known

type Name = str | PathLike[str]  # of a file, a folder or a database

DEFAULT_RESULTS = Path("results/runs")
REGIONS = ("fov", "frame")
AVERAGES = ("images", "pooled")
OBJECTIVES = ("acc", "auc", "mcc")
PICTURES = ("masks", "scores", "overlays")
LANDMARKS = "landmarks"  # a picture too, for the methods that have them


@dataclass(frozen=True, kw_only=True)
class Options:
    """The options that several commands take. Their functions and `--help` quote these lines.

    Parameters
    ----------
    params : str or path
        The setting: published, tuned, predicted, or a saved setting's file.
    objective : str
        The score that a setting is tuned or predicted for: acc, auc or mcc.
    model : str or path, optional
        Use this model instead of training one: shipped, or a model's file.
    init : str or path, optional
        Fine-tune a network, starting from these weights: shipped, or a model's file.
    train_db : str or path, optional
        Train or tune on this database, and score on `db`.
    split : str or path, optional
        standard (the default), landmark, first-n, first-20, two-fold, leave-one-out or a CSV file.
    region : str
        The pixels that count: fov or frame.
    average : str
        images for the mean over images, or pooled for all pixels together.
    extras : bool
        Add clDice, thin-vessel Sn, components, precision and AUPRC.
    seed : int
        Seeds training. It never changes a split.
    seeds : int
        Train so many times, with the seeds from `seed` upwards. The runs make one row.
    jobs : int, optional
        Images at a time. By default one per core, up to 8.
    scheduler : str, optional
        The address of a Dask scheduler, whose workers then do the work.
    max_minutes : float, optional
        Stop training a network after so many minutes. The same command resumes.
    device : str
        Where a network trains: cpu, cuda or cuda:N. auto takes a GPU if there is one.
    data : path, optional
        The folder of the databases. By default BENCHMARK_DATA, or your cache.
    results : path
        The folder of records, models and the cache.
    save : str or list of str
        Pictures to save: masks, scores, overlays (or all three), landmarks.
    out : path, optional
        The folder for those pictures. By default RESULTS/pictures.
    """

    params: str = "published"
    objective: str = "acc"
    model: str | None = None
    init: str | None = None
    train_db: str | None = None
    split: str | None = None
    region: str = "fov"
    average: str = "images"
    extras: bool = False
    seed: int = 0
    seeds: int = 1
    jobs: int | None = None
    scheduler: str | None = None
    max_minutes: float | None = None
    device: str = "auto"
    data: Path | None = None
    results: Path = DEFAULT_RESULTS
    save: tuple[str, ...] = ()
    out: Path | None = None
    quiet: bool = False

    def __post_init__(self) -> None:
        require_known("kind of objective", self.objective, OBJECTIVES)
        require_known("region", self.region, REGIONS)
        require_known("kind of average", self.average, AVERAGES)
        for kind in self.save:
            require_known("kind of picture to save", kind, (*PICTURES, LANDMARKS))
        if self.out is not None and not self.save:
            raise BenchmarkError(
                "--out names a folder for pictures: add --save masks, for example."
            )
        if self.train_db and (self.model or self.params == "predicted"):
            raise BenchmarkError("--train-db goes with neither --model nor --params predicted.")
        if self.init and self.model:
            raise BenchmarkError("--init trains weights on, and --model uses them. Give only one.")
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", str(self.device)):
            raise BenchmarkError(f"--device {self.device} is not valid: give cpu, cuda or cuda:N.")
        require_count("--jobs", self.jobs, 1)
        require_count("--seed", self.seed, 0)
        require_count("--seeds", self.seeds, 1)
        if self.max_minutes is not None and not self.max_minutes > 0:
            raise BenchmarkError(
                f"--max-minutes {self.max_minutes} is not valid: give more than 0."
            )


def resolve_options(arguments: Mapping[str, Any], own: Iterable[str] = ()) -> Options:
    """Return the options among a command's arguments, where None stands for the default.

    `own` names the arguments that share an option's name, but mean something else here.
    """
    conversions: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(["params", "model", "init", "train_db", "split"], fspath),
        **dict.fromkeys(["data", "results", "out"], Path),
        "save": lambda kinds: expand(listed(kinds), PICTURES),
    }
    names = {field.name for field in fields(Options)}.difference(own)
    given = {name: arguments[name] for name in names if arguments.get(name) is not None}
    given |= {name: convert(given[name]) for name, convert in conversions.items() if name in given}
    return Options(**given, quiet=not arguments["progress"])


def listed(given: Name | Sequence[Name]) -> list[str]:
    """Return one name or several as a list of strings."""
    return [fspath(name) for name in ([given] if isinstance(given, str | PathLike) else given)]


def expand[Item](names: Iterable[Item], everything: Iterable[str]) -> tuple[Item | str, ...]:
    """Return the names once each, with `all` replaced by `everything`."""
    groups: Iterable[Iterable[Item | str]] = (
        everything if name == "all" else [name] for name in names
    )
    return tuple(dict.fromkeys(name for group in groups for name in group))
