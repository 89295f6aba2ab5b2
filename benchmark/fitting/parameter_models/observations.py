"""What the study has measured on each database, as a file."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmark.fitting.parameter_models.predictors import MEANINGS, NOT_FROM_PICTURES, Predictors
from benchmark.storage.files import json_bytes, write_file
from benchmark.storage.reading import as_declared, read_json, reading

FORMAT = 1
FILE_NAME = "predictors.json"


@dataclass(frozen=True)
class Observation:
    database: str
    location: str
    predictors: Predictors  # of the training images of all its folds
    widths: Sequence[float]  # evenly spaced quantiles, for the histogram


def write_observations(path: Path, observations: Sequence[Observation]) -> None:
    write_file(path, json_bytes({"format": FORMAT, "databases": list(map(asdict, observations))}))


def stored_observations(folder: Path) -> list[Observation]:
    if not (path := folder / FILE_NAME).exists():
        return []
    with reading(path, "table of predictors", "Delete it, and repeat the study."):
        stored = as_declared(list, read_json(path, FORMAT)["databases"], "databases")
        return [_checked(as_declared(Observation, one, "databases")) for one in stored]


def _checked(observation: Observation) -> Observation:
    predictors = observation.predictors
    for name in MEANINGS.keys() - {"dod", *NOT_FROM_PICTURES} | predictors.keys():
        if name not in MEANINGS or predictors[name] < 0 or (not predictors[name] and name != "dn"):
            raise ValueError(f"`{name}` of {observation.database} cannot be {predictors[name]}")
    return observation
