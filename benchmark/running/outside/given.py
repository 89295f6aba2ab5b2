"""The predictions that a user gives, as files or arrays, checked before anything is scored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike, NDArray

from benchmark.base.digests import array_digest, file_digest
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Name
from benchmark.running.outside.pairing import Ids, find_files
from databases.errors import DataError
from databases.predictions import as_prediction, read_prediction, read_prediction_size
from databases.sample import Database, Entry
from databases.survey import ambiguity, distinct

type Arrays = Mapping[str, ArrayLike]  # by id
type Given = Path | Arrays
type Prediction = PredictionFile | PredictionArray

CROPS = ("corner", "centre")  # where an image lies in its padded prediction
IN_MEMORY = "(arrays)"  # what a record has in place of the folder of its predictions
_LISTED = 5  # problems in one message


@dataclass(frozen=True)
class PredictionFile:
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    @property
    def name(self) -> str:
        return self.path.name

    def digest(self) -> str:
        return file_digest(self.path)

    def size(self) -> tuple[int, int]:
        return read_prediction_size(self.path)

    def read(self) -> NDArray[Any]:
        return read_prediction(self.path)


@dataclass(frozen=True)
class PredictionArray:
    name: str  # the image's id
    array: ArrayLike

    def __str__(self) -> str:
        return f"The prediction of {self.name}"

    def digest(self) -> str:
        values = self.read()
        return array_digest(values) + values.dtype.str

    def size(self) -> tuple[int, int]:
        height, width = self.read().shape
        return width, height

    def read(self) -> NDArray[Any]:
        return as_prediction(self.array, self)


def as_given(predictions: Name | Arrays) -> Given:
    if isinstance(predictions, str | PathLike):
        return Path(predictions).expanduser().absolute()
    if not isinstance(predictions, Mapping):
        raise BenchmarkError(
            f"The predictions are a {type(predictions).__name__}, which does not say whose they "
            "are. Give a folder, or a mapping such as {sample.id: array}."
        )
    return predictions


def place(given: Given) -> str:
    """Return what messages call the predictions as a whole."""
    return str(given) if isinstance(given, Path) else "The mapping"


def predicted_ids(given: Given, database: Database) -> set[str]:
    if isinstance(given, Path):
        return set(find_files(given, database, database.test_entries)[0])
    ids = database.entries
    if unknown := [key for key in given if key not in ids]:
        like = Ids(ids).in_name(str(unknown[0])) or list(ids)
        more = f" (nor are {len(unknown) - 1} more keys)" * (len(unknown) > 1)
        raise BenchmarkError(
            f"{unknown[0]!r} is no id of {database.name} in its {database.split} split{more}. "
            f"Use `sample.id` as the key: text such as {like[0]!r}. Nothing was scored."
        )
    return set(given)


def pair(
    given: Given, database: Database, wanted: Sequence[Entry], fit: str | None
) -> dict[str, Prediction]:
    """Return each wanted image's prediction. Raise whatever is missing, doubled or does not fit.

    `fit` is "resize", one of CROPS, or None if predictions must have their images' size.
    """
    paired: dict[str, Prediction] = {}
    ids = [entry.id for entry in wanted]
    if isinstance(given, Path):
        files, problems = find_files(given, database, ids)
        for name in filter(files.__contains__, ids):
            paths = distinct(files[name])
            paired[name] = PredictionFile(paths[0])
            problems += [ambiguity(name, paths)] if len(paths) > 1 else []
    else:
        present, problems = predicted_ids(given, database), []
        paired = {name: PredictionArray(name, given[name]) for name in ids if name in present}
    if missing := [name for name in ids if name not in paired]:
        more = f" and {len(missing) - 10} more" if len(missing) > 10 else ""
        problems.insert(0, f"{place(given)} has no prediction for {', '.join(missing[:10])}{more}.")
    for entry in wanted:
        problems += _misfit(paired[entry.id], entry, fit) if entry.id in paired else []
    if problems:
        rest = [f"And {len(problems) - _LISTED} more."] if len(problems) > _LISTED else []
        raise BenchmarkError(" ".join([*problems[:_LISTED], *rest, "Nothing was scored."]))
    return paired


def _misfit(prediction: Prediction, entry: Entry, fit: str | None) -> list[str]:
    try:
        size, wanted = prediction.size(), entry.size()
    except DataError as error:
        return [str(error)]
    is_larger = size[0] >= wanted[0] and size[1] >= wanted[1]
    if size != wanted and size == wanted[::-1]:
        advice = "It looks transposed or turned: save it as height x width."
    elif size == wanted or fit == "resize" or (fit and is_larger):
        return []
    elif is_larger:
        advice = "If it is padded, give --crop corner or --crop centre; if it is scaled, --resize."
    else:
        advice = "If it is padded or cropped, undo that; if it is only scaled, give --resize."
    return [
        f"{prediction} is {size[0]} x {size[1]}, but image {entry.id} is "
        f"{wanted[0]} x {wanted[1]}. {advice}"
    ]
