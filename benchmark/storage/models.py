"""A trained model as a file: plain arrays, and what they were trained on."""

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Annotated, Any

import msgspec
import numpy as np

from benchmark.base.digests import array_digest, value_digest
from benchmark.base.errors import BenchmarkError, is_out_of_memory
from benchmark.base.fingerprints import checked_fingerprints
from benchmark.storage.files import write_file
from benchmark.storage.formats import npz_bytes, require_format
from benchmark.storage.reading import MAX_TEXT_BYTES, read_npz, reading
from methods.contract import Method, Model
from methods.pipeline import segment
from methods.registry import METHODS
from methods.supervised import Supervised

FORMAT = 2  # 1 has only the digests of the training images
SHIPPED = Path(__file__).parents[1] / "shipped"
_REMEDY = "Delete it, and train again."
_proven: set[str] = set()  # the models that have segmented a picture in this process


@dataclass(frozen=True)
class TrainedModel:
    arrays: Mapping[str, Any]
    method: str
    version: int | str  # the method's `model_version`
    parameters: Mapping[str, Any]  # for the training image of median FOV width
    fov_width: Annotated[int, msgspec.Meta(ge=1)]  # of that image
    seed: int
    trained_on: str
    training: tuple[str, ...]  # fingerprints of the images that trained or tuned it

    @cached_property
    def digest(self) -> str:
        return array_digest(*(self.arrays[name] for name in sorted(self.arrays)))


def write_model(model: TrainedModel, path: Path) -> None:
    names = [name for name in TrainedModel.__dataclass_fields__ if name != "arrays"]
    about = {"digest": model.digest} | {name: getattr(model, name) for name in names}
    write_arrays(model.arrays, about, path)


def read_model(path: Path) -> TrainedModel:
    """Read a user's model, and check on a small image that its method can use the arrays."""
    model = read_own_model(path)
    method = METHODS.get(model.method)
    layout = {name: array.dtype.str for name, array in model.arrays.items()}
    identity = value_digest(model.digest, layout, model.method, model.parameters)
    usable = method and issubclass(method, Supervised) and not method.lacks(training=False)
    if method and usable and model.version == method.model_version and identity not in _proven:
        with reading(path, "model", _REMEDY):
            _try_out(method(**model.parameters), model.arrays)
        _proven.add(identity)
    return model


def _try_out(setting: Method, arrays: Model) -> None:
    noise = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    try:
        with np.errstate(all="ignore"):
            score = segment(setting, noise, np.ones((64, 64), bool), arrays).score
    except Exception as error:  # numpy, numba, torch and ONNX Runtime each have their own
        if is_out_of_memory(error):
            raise
        cause = f"{type(error).__name__}: {error}".splitlines()[0]
        raise ValueError(f"{setting.name} cannot use its arrays; {cause:.100}") from error
    if not np.isfinite(score).all():
        raise ValueError(f"its arrays give {setting.name} scores that are no numbers")


def read_own_model(path: Path) -> TrainedModel:
    """Read a model that is shipped, or that a command has put among its results."""
    arrays, about = read_arrays(path, "model")
    with reading(path, "model", _REMEDY):
        digest = about.pop("digest")
        checked_fingerprints(about["training"])
        model = replace(msgspec.convert(about | {"arrays": {}}, TrainedModel), arrays=arrays)
        if model.digest != digest:
            raise ValueError("its arrays are not those that were trained")
        return model


def write_arrays(arrays: Model, about: Mapping[str, Any], path: Path) -> None:
    """Write arrays and their description as safetensors or .npz, by the suffix."""
    text = json.dumps({"format": FORMAT, **about})
    if path.suffix == ".safetensors":
        from safetensors.numpy import save

        write_file(path, save(dict(arrays), {"about": text}))
    else:
        write_file(path, npz_bytes({"about": np.array(text), **arrays}))


def read_arrays(path: Path, kind: str) -> tuple[Model, dict[str, Any]]:
    with reading(path, kind, _REMEDY):
        if path.suffix == ".safetensors":
            arrays, text = _read_safetensors(path)
        else:
            arrays = read_npz(path)
            text = str(arrays.pop("about"))
        about = json.loads(text)
        require_format(path, about.pop("format"), FORMAT)
        return arrays, about


def _read_safetensors(path: Path) -> tuple[dict[str, Any], str]:
    """Return the arrays and their description. There is no size limit, but for the header."""
    with path.open("rb") as file:
        length = int.from_bytes(file.read(8), "little")
        if length > MAX_TEXT_BYTES:
            raise ValueError("it has no safetensors header")
        header = json.loads(file.read(length))
        ends = (
            entry["data_offsets"][1] for name, entry in header.items() if name != "__metadata__"
        )
        if 8 + length + max(ends, default=0) != file.seek(0, io.SEEK_END):
            raise ValueError("its size is not the one that its header states")
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError:
        raise BenchmarkError(f"Reading {path} needs vesselbench's extra `nets`.") from None
    try:
        with safe_open(path, "numpy") as stored:
            names, about = stored.keys(), (stored.metadata() or {})["about"]
            return {name: stored.get_tensor(name) for name in names}, about
    except SafetensorError as error:
        raise ValueError(error) from error


def shipped_model(setting: Supervised) -> TrainedModel:
    for model in _shipped_models(setting.name):
        if own_setting(model, type(setting)).model_kind() == setting.model_kind():
            return model
    raise BenchmarkError(
        f"No shipped model of {setting.name} has {describe_kind(setting)}. Make one with "
        "`benchmark train --all-images --out FILE`, and give that file as the model."
    )


def own_setting[Learner: Method](model: TrainedModel, method: type[Learner]) -> Learner:
    if model.version != method.model_version:
        raise BenchmarkError(
            f"The model has version {model.version}, and {method.name} now reads models of version "
            f"{method.model_version}. Train it again, or use the vesselbench that made it."
        )
    return method(**model.parameters)


def describe_kind(setting: Supervised) -> str:
    return " and ".join(f"{name} = {value}" for name, value in setting.model_kind().items())


@cache
def _shipped_models(method: str) -> list[TrainedModel]:
    return [read_own_model(path) for path in sorted(SHIPPED.glob(f"{method}-*.npz"))]
