"""Pair a setting with a model that is trained already: a shipped one, or a user's file."""

from dataclasses import replace
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.settings.setting import Setting, fixed, published
from benchmark.storage.models import (
    TrainedModel,
    describe_kind,
    own_setting,
    read_model,
    shipped_model,
)
from methods.contract import Method
from methods.parameters import Step
from methods.supervised import LongTrained, Supervised


def with_model(setting: Setting, source: str) -> tuple[Setting, TrainedModel]:
    """Pair a setting with `shipped`, or a model file whose parameters replace published ones."""
    method = setting.method
    require_extra(method, training=False)
    for name in setting.changes if setting.is_published else ():
        if method.parameters()[name].step == Step.FIT:
            raise BenchmarkError(
                f"{name} matters only in training, and this model is trained already. Leave it "
                "out, or train a model with `benchmark train`."
            )
    if source == "shipped":
        return _with_shipped_model(setting)
    model = _model_file(source, method)
    own = own_setting(model, method)
    if setting.is_published:
        origin = "the model's setting, scaled to each image"
        setting = Setting(method, origin, ((model.fov_width, own),), setting.changes)
    wanted = _supervised(setting)
    if isinstance(own, Supervised) and own.model_kind() != wanted.model_kind():
        raise BenchmarkError(f"{source} has {describe_kind(own)}, not {describe_kind(wanted)}.")
    return setting, model


def with_initial_model(setting: Setting, source: str) -> tuple[Setting, TrainedModel]:
    """Return the setting that trains on from `shipped` or a model file, and that model."""
    method = setting.method
    assert issubclass(method, LongTrained)
    model = shipped_model(method()) if source == "shipped" else _model_file(source, method)
    own = own_setting(model, method)
    kept = {name: getattr(own, name) for name in method.architecture}
    for name, value in kept.items():
        if setting.changes.get(name, value) != value:
            raise BenchmarkError(f"--init {source} has {name} = {value}, which cannot be changed.")
    usual = method(**{**method.fine_tuning, **own.model_kind(), **kept})
    return fixed(usual, "the setting for fine-tuning", setting.changes, setting.training), model


def model_name(source: str, model: TrainedModel) -> str:
    """Return what a row's label calls a given model."""
    return source if source == "shipped" else model.digest[:8]


def _model_file(source: str, method: type[Method]) -> TrainedModel:
    model = read_model(Path(source))
    if model.method != method.name:
        raise BenchmarkError(f"{source} is a model of {model.method}, not of {method.name}.")
    return model


def _with_shipped_model(setting: Setting) -> tuple[Setting, TrainedModel]:
    if not setting.is_published:
        return setting, shipped_model(_supervised(setting))
    # Without what a database's own preset asks of training, and with any threshold of the model's.
    method = setting.method
    setting = published(method, None, setting.changes)
    model = shipped_model(_supervised(setting))
    own = {k: v for k, v in model.parameters.items() if method.parameters()[k].step == Step.DECIDE}
    anchors = tuple((width, replace(anchor, **own)) for width, anchor in setting.anchors)
    return replace(setting, anchors=anchors), model


def require_extra(method: type[Method], training: bool) -> None:
    if issubclass(method, Supervised) and (extra := method.lacks(training)):
        raise BenchmarkError(
            f"{'Training' if training else 'Running'} {method.name} needs vesselbench's "
            f"extra `{extra}`, which brings PyTorch. In a clone: "
            f'python3.14 -m pip install ".[{extra}]".'
        )


def typical(setting: Setting) -> Method:
    """Return the setting's parameters at its first FOV width."""
    return setting.for_width(setting.anchors[0][0])


def _supervised(setting: Setting) -> Supervised:
    method = typical(setting)
    assert isinstance(method, Supervised)
    return method
