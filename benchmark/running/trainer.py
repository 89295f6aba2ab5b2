"""`train`: fit models ahead of a run, or one model for later use."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.context import open_context
from benchmark.execution.opening import open_databases
from benchmark.running.planning import make_plans, refuse_unused_options, trainings
from benchmark.settings.setting import choose_methods, left_out_of_all
from benchmark.storage.models import write_model
from databases.sample import Fold
from methods.registry import CLASSICAL, METHODS
from methods.supervised import Supervised


def train(
    database_names: Sequence[str],
    method_names: Sequence[str],
    given: Mapping[str, object],
    options: Options,
    all_images: bool = False,
    out: Path | None = None,
) -> list[Path]:
    """Train a model per database, method and fold, and return their files."""
    learners = [name for name, method in METHODS.items() if issubclass(method, Supervised)]
    methods = choose_methods(method_names, given, [name for name in CLASSICAL if name in learners])
    for method in methods:
        if method.name not in learners:
            raise BenchmarkError(
                f"{method.name} needs no training. These do: {', '.join(learners)}."
            )
    refuse_unused_options(methods, options)
    if all_images and options.split:
        raise BenchmarkError("--all-images trains on every image, so leave out --split.")
    databases = open_databases(database_names, options)
    if all_images:
        databases = [
            replace(database, folds=(Fold(tuple(database.entries.values()), ()),))
            for database in databases
        ]
    count = len(methods) * sum(len(database.folds) for database in databases)
    if out and count > 1:
        raise BenchmarkError(
            f"--out takes one model, but this makes {count}. Give one method and one database, "
            "and add --all-images if it has folds."
        )
    suffix = next(method.model_suffix for method in methods if issubclass(method, Supervised))
    if out and (out.suffix != suffix or out.is_dir()):
        raise BenchmarkError(f"--out {out} is no name for this model: end it in {suffix}.")
    paths = []
    with open_context(options) as context:
        plans = make_plans(databases, methods, context)
        context.say(left_out_of_all(method_names, "benchmark train --db DB --method NAME"))
        for plan in plans:
            for training in trainings(plan, context):
                if all_images:
                    training = replace(training, source=f"all of {plan.database.name}")
                model = training.model()
                if out:
                    whole = training.setting.for_width(model.fov_width).values()  # with thresholds
                    write_model(replace(model, parameters=whole), out)
                paths.append(out or training.path())
    return paths
