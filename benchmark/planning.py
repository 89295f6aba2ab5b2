"""What a method brings to each fold: a setting and a model, neither fitted on the test images."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from benchmark.context import Context
from benchmark.digests import value_digest
from benchmark.errors import BenchmarkError
from benchmark.prediction.measuring import predictors_of
from benchmark.prediction.settings import predicted_label, predicted_setting, shipped_models
from benchmark.search.outcome import find_search
from benchmark.search.space import PREPROCESS
from benchmark.settings import Chosen, Setting, published
from benchmark.storage.models import (
    TrainedModel,
    describe_kind,
    own_setting,
    read_model,
    shipped_model,
)
from benchmark.storage.records import Contender
from benchmark.storage.saved_settings import saved_setting
from benchmark.training import Training
from benchmark.transfer import transfer_label, transferred
from databases.sample import Database, Entry
from methods.contract import Method
from methods.parameters import Step
from methods.supervised import Supervised


@dataclass(frozen=True)
class Plan:
    """How one method meets one database."""

    contender: Contender
    settings: tuple[Setting, ...]  # one per fold
    model: TrainedModel | None = None  # given by the user, in place of training
    source: Database | None = None  # another database, on which it is trained

    @property
    def trains(self) -> bool:
        return self.model is None and issubclass(self.settings[0].method, Supervised)


def make_plan(
    method: type[Method],
    database: Database,
    changes: Mapping[str, Any],
    context: Context,
    chosen: Chosen | None = None,
    source: Database | None = None,
) -> Plan:
    """Reads no image unless a setting is predicted, so that a wrong request fails at once."""
    options = context.options
    label, settings = chosen or choose_settings(method, database, changes, context, source)
    model, seed, notes = None, None, [method.caveat]
    if source:
        place = f" ({value_digest(source.location)[:6]})" if source.location else ""
        label = transfer_label(label, source.name + place)
    if issubclass(method, Supervised) and options.model:
        pairs = [with_model(one, options.model) for one in settings]
        settings, model = [setting for setting, _ in pairs], pairs[0][1]
        label += ", shipped model" if options.model == "shipped" else f", model {model.digest[:8]}"
        notes.append(f"trained on {model.trained_on}")
    elif issubclass(method, Supervised):
        _require_extra(method, training=True)
        require_training_images(source or database, f"train {method.name}")
        seed = options.seed
        whose = f" of {source.name}" if source else " of each fold" * (len(settings) > 1)
        notes.append(f"trained on the training images{whose}")
    notes.append(_typical(settings[0]).remark() if options.model != "shipped" else "")
    note = "; ".join(filter(None, [*dict.fromkeys(one.origin for one in settings), *notes]))
    contender = Contender(method.name, method.version, label, changes, note, seed, method.caveat)
    return Plan(contender, tuple(settings), model, source)


def choose_settings(
    method: type[Method],
    database: Database,
    changes: Mapping[str, Any],
    context: Context,
    source: Database | None,
) -> Chosen:
    options = context.options
    if options.params == "predicted":
        return _predicted(method, database, changes, context)
    if options.params == "tuned":
        search = find_search(method, source or database, changes, options)
        if source:
            return transferred(method, search, database, changes)
        return search.settings(method, database, changes)
    if source and not issubclass(method, Supervised):
        raise BenchmarkError(
            f"{method.name} is not trained, so --train-db would change nothing. Add --params tuned."
        )
    label = options.params
    # A database's own preset may not suit the model that another one gives.
    setting = published(method, database.name if database.builtin and not source else None, changes)
    if options.params != "published":
        label, setting = saved_setting(options.params, setting)
    return label, [setting] * len(database.folds)


def _predicted(
    method: type[Method], database: Database, changes: Mapping[str, Any], context: Context
) -> Chosen:
    objective = context.options.objective
    models = shipped_models(method, objective, changes.get(PREPROCESS)).without(database)
    require_training_images(database, "measure the predictors")
    return predicted_label(objective), [
        predicted_setting(models, predictors_of(fold.train, database, context), changes)
        for fold in database.folds
    ]


def with_model(setting: Setting, source: str) -> tuple[Setting, TrainedModel]:
    """Pair a setting with `shipped`, or a model file whose parameters replace published ones."""
    method = setting.method
    _require_extra(method, training=False)
    for name in setting.changes if setting.is_published else ():
        if method.parameters()[name].step == Step.FIT:
            raise BenchmarkError(
                f"{name} matters only in training, and this model is trained already. Leave it "
                "out, or train a model with `benchmark train`."
            )
    if source == "shipped":
        return _with_shipped_model(setting)
    model = read_model(Path(source))
    if model.method != method.name:
        raise BenchmarkError(f"{source} is a model of {model.method}, not of {method.name}.")
    own = own_setting(model, method)
    if setting.is_published:
        origin = "the model's setting, scaled to each image"
        setting = Setting(method, origin, ((model.fov_width, own),), setting.changes)
    wanted = _supervised(setting)
    if isinstance(own, Supervised) and own.model_kind() != wanted.model_kind():
        raise BenchmarkError(f"{source} has {describe_kind(own)}, not {describe_kind(wanted)}.")
    return setting, model


def _with_shipped_model(setting: Setting) -> tuple[Setting, TrainedModel]:
    if not setting.is_published:
        return setting, shipped_model(_supervised(setting))
    # Without what a database's own preset asks of training, and with any threshold of the model's.
    method = setting.method
    setting = published(method, None, setting.changes)
    model = shipped_model(_supervised(setting))
    own = {k: v for k, v in model.parameters.items() if method.parameters()[k].step == Step.DECIDE}
    anchors = tuple((width, replace(one, **own)) for width, one in setting.anchors)
    return replace(setting, anchors=anchors), model


def _require_extra(method: type[Method], training: bool) -> None:
    if issubclass(method, Supervised) and (extra := method.lacks(training)):
        raise BenchmarkError(
            f"{'Training' if training else 'Running'} {method.name} needs vesselbench's "
            f'extra `{extra}`, which brings PyTorch: pip install ".[{extra}]".'
        )


def _typical(setting: Setting) -> Method:
    return setting.for_width(setting.anchors[0][0])


def _supervised(setting: Setting) -> Supervised:
    method = _typical(setting)
    assert isinstance(method, Supervised)
    return method


def require_training_images(database: Database, purpose: str) -> None:
    if not all(fold.train for fold in database.folds):
        raise BenchmarkError(
            f"The {database.split} split of {database.name} leaves no image to {purpose} on. "
            "Add labelled images of another subject, or use what is trained already."
        )


def refuse_overlap(plan: Plan, database: Database, context: Context) -> None:
    """Judged by decoded pixels, so a renamed or converted copy of an image counts as that image."""
    for fold, setting in zip(database.folds, plan.settings, strict=True):
        seen = set(setting.training) | set(plan.model.training if plan.model else ())
        if plan.trains:
            entries = plan.source.training_entries if plan.source else fold.train
            seen |= {one.pixels for one in context.fingerprints(entries)}
        _refuse_seen(seen, fold.test, plan.contender.method, database, context)


def refuse_duplicates(database: Database, method: str, context: Context) -> None:
    for fold in database.folds:
        seen = {one.pixels for one in context.fingerprints(fold.train)}
        _refuse_seen(seen, fold.test, method, database, context)


def _refuse_seen(
    seen: Collection[str], test: Sequence[Entry], method: str, database: Database, context: Context
) -> None:
    for entry, image in zip(test, context.fingerprints(test), strict=True) if seen else ():
        if image.pixels in seen:
            raise BenchmarkError(
                f"Image {entry.id} of {database.name} is among the images that train or tune "
                f"{method}, so it cannot be scored. Use another split, model or setting, or "
                "remove the duplicate."
            )


def fold_models(plan: Plan, database: Database, context: Context) -> list[TrainedModel | None]:
    if not plan.trains:
        return [plan.model] * len(database.folds)
    if plan.source:
        training = Training(
            plan.settings[0], plan.source.training_entries, plan.source.name, context
        )
        return [training.model()] * len(database.folds)
    return [training.model() for training in trainings(plan.settings, database, context)]


def trainings(settings: Sequence[Setting], database: Database, context: Context) -> list[Training]:
    return [
        Training(
            setting, fold.train, fold_name(database, number), context, len(settings) - number - 1
        )
        for number, (fold, setting) in enumerate(zip(database.folds, settings, strict=True))
    ]


def fold_name(database: Database, number: int) -> str:
    count = len(database.folds)
    return database.name + (f", fold {number + 1} of {count}" if count > 1 else "")
