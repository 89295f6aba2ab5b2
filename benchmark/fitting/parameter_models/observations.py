"""The file of the predictors that the study has measured on each database."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from benchmark.fitting.parameter_models.predictors import MEANINGS, NOT_FROM_PICTURES
from benchmark.storage.formats import Finite, JsonFormat

FILE_NAME = "predictors.json"


@dataclass(frozen=True)
class Observation:
    database: str
    location: str
    predictors: Mapping[str, Finite]  # of the training images of all its folds
    widths: Sequence[Finite]  # evenly spaced quantiles, for the histogram


@dataclass(frozen=True)
class _Observations:
    databases: Sequence[Observation]

    def __post_init__(self) -> None:
        for observation in self.databases:
            predictors = observation.predictors
            for name in MEANINGS.keys() - {"dod", *NOT_FROM_PICTURES} | predictors.keys():
                value = predictors[name]
                if name not in MEANINGS or value < 0 or (not value and name != "dn"):
                    raise ValueError(f"`{name}` of {observation.database} cannot be {value}")


_FILE = JsonFormat(_Observations, 1, "table of predictors", "Delete it, and repeat the study.")


def write_observations(path: Path, observations: Sequence[Observation]) -> None:
    _FILE.write(path, _Observations(observations))


def stored_observations(folder: Path) -> list[Observation]:
    path = folder / FILE_NAME
    return list(_FILE.read(path).databases) if path.exists() else []
