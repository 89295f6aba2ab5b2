"""A method with its setting and model, for images outside a database."""

import json
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from functools import cache, cached_property
from os import fspath

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Name
from benchmark.fitting.given_models import with_model
from benchmark.fitting.parameter_models.models import Models
from benchmark.fitting.parameter_models.predictors import measure_picture, summarise
from benchmark.fitting.parameter_models.settings import predicted_setting, shipped_models
from benchmark.settings.setting import (
    MethodName,
    Setting,
    changes_for,
    find_method,
    fov_width,
    published,
)
from benchmark.storage.models import SHIPPED, TrainedModel
from benchmark.storage.saved_settings import saved_setting
from methods import pipeline
from methods.arrays import Image, Mask
from methods.bankhead import Bankhead
from methods.contract import PREPROCESS
from methods.networks.quality import QualityModel
from methods.networks.settings import Network
from methods.pipeline import Segmentation
from methods.registry import DEFAULT
from methods.supervised import Supervised

SHIPPED_QUALITY = SHIPPED / "quality.json"


@dataclass(frozen=True)
class Segmenter:
    setting: Setting
    model: TrainedModel | None
    source: str  # of the model
    models: Models | None  # if each picture gets a setting that is predicted from it

    def __call__(self, image: Image, fov: Mask) -> Segmentation:
        setting, model = self.setting, self.model
        # A picture without measurable vessels keeps the published setting.
        if self.models and (predictors := summarise([measure_picture(image, fov)])):
            setting = predicted_setting(self.models, predictors, setting.changes)
            if model:
                setting, model = with_model(setting, self.source)
        method = setting.for_width(fov_width(fov))
        result = pipeline.segment(method, image, fov, model.arrays if model else {})
        return self.grader.graded(image, result) if self.grader else result

    @property
    def grader(self) -> QualityModel | None:
        return _shipped_grader() if issubclass(self.setting.method, Network) else None

    @cached_property
    def identity(self) -> str:
        setting, method = self.setting, self.setting.method
        anchors = [(width, anchor.values()) for width, anchor in setting.anchors]
        predicted = self.models and [(p.predictors, asdict(p.search)) for p in self.models.points]
        model = self.model and self.model.digest
        parts = method.name, method.version, anchors, setting.changes, model, predicted
        return value_digest(*parts, *([asdict(self.grader)] if self.grader else []))


@cache
def _shipped_grader() -> QualityModel:
    return QualityModel(**json.loads(SHIPPED_QUALITY.read_bytes()))


def make_segmenter(
    method_name: MethodName | None,
    given: Mapping[str, object],
    params: Name = "published",
    model: Name | None = None,
    objective: str = "acc",
) -> Segmenter:
    """Return a method, by default the shipped network, with its setting and model."""
    method, params = find_method(DEFAULT if method_name is None else method_name), fspath(params)
    if objective != "acc" and params != "predicted":
        raise BenchmarkError(f"--objective {objective} changes nothing without --params predicted.")
    setting = published(method, None, changes_for(method, given))
    if params == "tuned":
        raise BenchmarkError("Tuned settings belong to a database: give a search's saved setting.")
    models = None
    if params == "predicted":
        models = shipped_models(method, objective, setting.changes.get(PREPROCESS))
    elif params != "published":
        _, setting = saved_setting(params, setting)
    trained, source = None, fspath(model or "shipped")
    if issubclass(method, Supervised):
        setting, trained = with_model(setting, source)
    elif model is not None:
        raise BenchmarkError(f"{method.name} is not trained, so it takes no model.")
    return Segmenter(setting, trained, source, models)


def make_locator(method: MethodName | None, model: Name | None) -> Segmenter | None:
    """Return the segmenter that locates vessels for `widths`.

    Bankhead's method gives None: it has a setting for measuring, which `widths_at_scale` applies.
    """
    segmenter = make_segmenter(method, {}, model=model)
    return None if segmenter.setting.method is Bankhead else segmenter
