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


@dataclass(frozen=True)
class TrainedModel:
    arrays: Model
    method: str
    version: int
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
    about = {"format": FORMAT, "digest": model.digest} | {
        name: getattr(model, name) for name in names
    }
    content = io.BytesIO()
    arrays: dict[str, Any] = {"about": np.array(json.dumps(about)), **model.arrays}
    np.savez_compressed(content, **arrays)
    write_file(path, content.getvalue())


def read_model(path: Path) -> TrainedModel:
    with reading(path, "model", "Delete it, and make one with `benchmark train`."):
        if not zipfile.is_zipfile(io.BytesIO(path.read_bytes())):
            raise ValueError("it is no .npz archive")
        with np.load(path) as stored:
            arrays = dict(stored)
        about = json.loads(str(arrays.pop("about")))
        require_format(path, about.pop("format"), FORMAT)
        digest = about.pop("digest")
        model = TrainedModel(arrays, **about | {"training": digest_list(about["training"])})
        if model.digest != digest:
            raise ValueError("its arrays are not those that were trained")
        return model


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
