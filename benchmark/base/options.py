"""The choices that the command line and the Python API share."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path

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
    params: str = "published"
    objective: str = "acc"
    model: str | None = None
    train_db: str | None = None
    split: str | None = None
    region: str = "fov"
    average: str = "images"
    extras: bool = False
    seed: int = 0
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
        if not re.fullmatch(r"auto|cpu|cuda(:(0|[1-9]\d?))?", str(self.device)):
            raise BenchmarkError(f"--device {self.device} is not valid: give cpu, cuda or cuda:N.")
        require_count("--jobs", self.jobs, 1)
        require_count("--seed", self.seed, 0)
        if self.max_minutes is not None and not self.max_minutes > 0:
            raise BenchmarkError(
                f"--max-minutes {self.max_minutes} is not valid: give more than 0."
            )


def listed(given: Name | Sequence[Name]) -> list[str]:
    """The Python API takes one name wherever it takes several."""
    return [fspath(name) for name in ([given] if isinstance(given, str | PathLike) else given)]


def expand[Item](names: Iterable[Item], everything: Iterable[str]) -> tuple[Item | str, ...]:
    """The names once each, with `all` replaced by `everything`."""
    groups: Iterable[Iterable[Item | str]] = (
        everything if name == "all" else [name] for name in names
    )
    return tuple(dict.fromkeys(name for group in groups for name in group))
