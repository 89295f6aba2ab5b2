"""From a command's options to plans: each fold's setting and model, free of its test images."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from benchmark.base.digests import value_digest
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import LANDMARKS, Options
from benchmark.execution.context import Context
from benchmark.fitting.given_models import (
    model_name,
    require_extra,
    typical,
    with_initial_model,
    with_model,
)
from benchmark.fitting.leaks import refuse_leaks
from benchmark.fitting.parameter_models.measuring import predictors_of
from benchmark.fitting.parameter_models.settings import predicted_setting, shipped_models
from benchmark.fitting.search.lookup import find_search
from benchmark.fitting.threshold import with_best_threshold
from benchmark.fitting.training import Training
from benchmark.fitting.transfer import transferred
from benchmark.settings.params import PUBLISHED_PARAMS, Params
from benchmark.settings.setting import Chosen, Setting, published
from benchmark.storage.models import TrainedModel
from benchmark.storage.records import Contender
from benchmark.storage.saved_settings import saved_setting
from databases.sample import Database
from methods.contract import PREPROCESS, Method
from methods.supervised import HasLandmarks, LongTrained, Supervised


@dataclass(frozen=True)
class Plan:
    """The settings and the model with which one method is scored on one database."""

    database: Database
    contender: Contender
    settings: tuple[Setting, ...]  # one per fold
    model: TrainedModel | None = None  # given by the user, in place of training
    source: Database | None = None  # another database, on which it is trained
    initial: TrainedModel | None = None  # given by the user, to be trained on
    with_extras: bool = True  # False leaves out the extra scores although the options ask for them

    @property
    def trains(self) -> bool:
        return self.model is None and issubclass(self.settings[0].method, Supervised)


def refuse_unused_options(methods: Collection[type[Method]], options: Options) -> None:
    """Refuse an option that would change nothing for these methods."""
    if options.objective != "acc" and options.params not in ("tuned", "predicted"):
        raise BenchmarkError(
            f"--objective {options.objective} changes nothing without --params tuned or predicted."
        )
    has_supervised = any(issubclass(method, Supervised) for method in methods)
    if options.model and not has_supervised:
        raise BenchmarkError("--model is for supervised methods, and this run has none.")
    if options.seeds > 1 and (options.model or not has_supervised):
        raise BenchmarkError("--seeds repeats a method's training, and this run has none.")
    has_network = any(issubclass(method, LongTrained) for method in methods)
    if options.init and not has_network:
        raise BenchmarkError("--init is for the built-in networks, and this run has none.")
    if options.device.startswith("cuda") and not has_network:
        raise BenchmarkError("--device is for the built-in networks, and this run has none.")
    if options.max_minutes is not None and (options.model or not has_network):
        raise BenchmarkError("--max-minutes stops a network's training, and this run has none.")
    if LANDMARKS in options.save and not all(issubclass(kind, HasLandmarks) for kind in methods):
        raise BenchmarkError("--save landmarks is for methods that find landmarks.")


def make_plans(
    databases: Sequence[Database],
    methods: Mapping[type[Method], Mapping[str, Any]],
    context: Context,
    source: Database | None = None,
) -> list[Plan]:
    """Plan each method on each database, so that nothing is refused after work has begun."""
    return [
        make_plan(method, database, changes, context, source=source)
        for database in databases
        for method, changes in methods.items()
    ]


def make_plan(
    method: type[Method],
    database: Database,
    changes: Mapping[str, Any],
    context: Context,
    chosen: Chosen | None = None,
    source: Database | None = None,
) -> Plan:
    """Choose each fold's setting and model, and refuse any that has seen its test images."""
    options = context.options
    if chosen is None:
        chosen, changes = _choose_settings(method, database, changes, context, source)
    params, settings = chosen
    model, initial, seed, notes = None, None, None, [method.caveat]
    if source:
        params = replace(params, trained_on=source_name(source))
    if issubclass(method, Supervised) and options.model:
        pairs = [with_model(setting, options.model) for setting in settings]
        settings, model = [setting for setting, _ in pairs], pairs[0][1]
        params = replace(params, model=model_name(options.model, model))
        if _tunes_threshold(method, options):
            settings = [
                with_best_threshold(setting, model.arrays, fold.train, context)
                for setting, fold in zip(settings, database.folds, strict=True)
            ]
        notes.append(f"trained on {model.trained_on}")
    elif issubclass(method, Supervised):
        require_extra(method, training=True)
        require_training_images(source or database, f"train {method.name}")
        seed = options.seed
        whose = f" of {source.name}" if source else " of each fold" * (len(settings) > 1)
        notes.append(f"trained on the training images{whose}")
        if options.init and issubclass(method, LongTrained):
            pairs = [with_initial_model(setting, options.init) for setting in settings]
            settings, initial = [setting for setting, _ in pairs], pairs[0][1]
            params = replace(params, initial=model_name(options.init, initial))
            notes.append(f"before that on {initial.trained_on}")
    notes.append(typical(settings[0]).remark() if options.model != "shipped" else "")
    note = "; ".join(filter(None, [*dict.fromkeys(setting.origin for setting in settings), *notes]))
    contender = Contender(method.name, method.version, params, changes, note, seed, method.caveat)
    plan = Plan(database, contender, tuple(settings), model, source, initial)
    given = model or initial
    seen = [{*setting.training, *(given.training if given else ())} for setting in settings]
    for known, fold in zip(seen, database.folds, strict=True) if plan.trains else ():
        known.update(context.stored_fingerprints(source.training_entries if source else fold.train))
    refuse_leaks(database, method.name, context, seen, source)
    return plan


def source_name(source: Database) -> str:
    """Return a database as `trained_on` stores it. A digest tells users' folders apart."""
    return source.name + (f" ({value_digest(source.location)[:6]})" if source.location else "")


def _choose_settings(
    method: type[Method],
    database: Database,
    changes: Mapping[str, Any],
    context: Context,
    source: Database | None,
) -> tuple[Chosen, Mapping[str, Any]]:
    """Return what --params asks for, and the changes that the row is to name."""
    options = context.options
    if options.params == "predicted":
        return _predicted(method, database, changes, context), changes
    if _tunes_threshold(method, options):
        require_training_images(database, "tune the threshold")
        settings = [published(method, None, changes)] * len(database.folds)
        return (Params("tuned", options.objective), settings), changes
    if options.params == "tuned":
        search = find_search(method, source or database, changes, context)
        changes = search.row_changes(changes)
        if source:
            return transferred(method, search, database, changes), changes
        return search.settings(method, database, changes), changes
    if source and not issubclass(method, Supervised):
        raise BenchmarkError(
            f"{method.name} is not trained, so --train-db would change nothing. Add --params tuned."
        )
    params = PUBLISHED_PARAMS
    # A database's own preset may not suit the model that another one gives.
    setting = published(method, None if source else database.original, changes)
    if options.params != "published":
        params, setting = saved_setting(options.params, setting)
    return (params, [setting] * len(database.folds)), changes


def _tunes_threshold(method: type[Method], options: Options) -> bool:
    return options.params == "tuned" and bool(options.model) and issubclass(method, LongTrained)


def _predicted(
    method: type[Method], database: Database, changes: Mapping[str, Any], context: Context
) -> Chosen:
    objective = context.options.objective
    models = shipped_models(method, objective, changes.get(PREPROCESS)).without(database)
    require_training_images(database, "measure the predictors")
    return Params("predicted", objective), [
        predicted_setting(models, predictors_of(fold.train, database, context), changes)
        for fold in database.folds
    ]


def require_training_images(database: Database, purpose: str) -> None:
    if not all(fold.train for fold in database.folds):
        raise BenchmarkError(
            f"The {database.split} split of {database.name} leaves no image to {purpose} on. "
            "Add labelled images of another subject, or use what is trained already."
        )


def fold_models(plan: Plan, database: Database, context: Context) -> list[TrainedModel | None]:
    """Return each fold's model, training those that are not stored yet."""
    if not plan.trains:
        return [plan.model] * len(database.folds)
    if plan.source:
        entries, name = plan.source.training_entries, plan.source.name
        training = Training(plan.settings[0], entries, name, context, initial=plan.initial)
        return [training.model()] * len(database.folds)
    return [training.model() for training in trainings(plan, context)]


def trainings(plan: Plan, context: Context) -> list[Training]:
    database, last = plan.database, len(plan.settings) - 1
    return [
        Training(
            setting, fold.train, database.fold_name(number), context, last - number, plan.initial
        )
        for number, (fold, setting) in enumerate(zip(database.folds, plan.settings, strict=True))
    ]
