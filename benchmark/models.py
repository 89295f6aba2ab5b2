"""A trained model as a file: plain arrays, and what they were trained on."""

import io
import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np

from benchmark.digests import array_digest, digest_list
from benchmark.errors import BenchmarkError
from benchmark.files import reading, require_format, write_file
from methods.contract import Model
from methods.supervised import Learner, Supervised

FORMAT = 1
SHIPPED = Path(__file__).with_name("shipped")
_REMEDY = "Delete it, and train again."


@dataclass(frozen=True)
class TrainedModel:
    arrays: Model
    method: str
    version: int | str
    parameters: Mapping[str, Any]  # for the training image of median FOV width
    fov_width: int  # of that image
    seed: int
    trained_on: str
    training: tuple[str, ...]  # digests of the training images' pixels

    @cached_property
    def digest(self) -> str:
        return array_digest(*(self.arrays[name] for name in sorted(self.arrays)))


def write_model(model: TrainedModel, path: Path) -> None:
    names = [name for name in TrainedModel.__dataclass_fields__ if name != "arrays"]
    about = {"digest": model.digest} | {name: getattr(model, name) for name in names}
    write_arrays(model.arrays, about, path)


def read_model(path: Path) -> TrainedModel:
    arrays, about = read_arrays(path, "model")
    with reading(path, "model", _REMEDY):
        digest = about.pop("digest")
        about["training"] = digest_list(about["training"])
        model = TrainedModel(arrays, **about)
        if model.digest != digest:
            raise ValueError("its arrays are not those that were trained")
        return model


def write_arrays(arrays: Model, about: Mapping[str, Any], path: Path) -> None:
    """As safetensors or .npz, by the suffix."""
    text = json.dumps({"format": FORMAT, **about})
    if path.suffix == ".safetensors":
        from safetensors.numpy import save

        write_file(path, save(dict(arrays), {"about": text}))
    else:
        content = io.BytesIO()
        entries: dict[str, Any] = {"about": np.array(text), **arrays}
        np.savez_compressed(content, **entries)
        write_file(path, content.getvalue())


def read_arrays(path: Path, kind: str) -> tuple[Model, dict[str, Any]]:
    with reading(path, kind, _REMEDY), path.open("rb") as file:
        if path.suffix == ".safetensors":
            arrays, text = _read_safetensors(path)
        elif zipfile.is_zipfile(file):
            with np.load(path) as stored:
                arrays = dict(stored)
            text = str(arrays.pop("about"))
        else:
            raise ValueError("it is no .npz archive")
        about = json.loads(text)
        require_format(path, about.pop("format"), FORMAT)
        return arrays, about


def _read_safetensors(path: Path) -> tuple[dict[str, Any], str]:
    try:
        from safetensors import SafetensorError, safe_open
    except ImportError:
        raise BenchmarkError(f"Reading {path} needs vesselbench's extra `nets`.") from None
    try:
        with safe_open(path, "numpy") as stored:
            names = stored.keys()
            return {name: stored.get_tensor(name) for name in names}, stored.metadata()["about"]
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


def own_setting(model: TrainedModel, method: type[Learner]) -> Learner:
    if model.version != method.version:
        raise BenchmarkError(
            f"The model is for version {model.version} of {method.name}, and this is version "
            f"{method.version}. Train it again, or use the vesselbench that made it."
        )
    return method(**model.parameters)


def describe_kind(setting: Supervised) -> str:
    return " and ".join(f"{name} = {value}" for name, value in setting.model_kind().items())


@cache
def _shipped_models(method: str) -> list[TrainedModel]:
    return [read_model(path) for path in sorted(SHIPPED.glob(f"{method}-*.npz"))]
