"""What the study has measured on each database, as a file."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from benchmark.files import json_bytes, reading, require_format, write_file
from benchmark.prediction.predictors import Predictors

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
        content = json.loads(path.read_bytes())
        require_format(path, content["format"], FORMAT)
        return [Observation(**one) for one in content["databases"]]
