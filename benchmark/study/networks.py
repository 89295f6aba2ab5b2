"""`study --networks`: the landmark paper's ablations and the compact network, as time allows."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

from benchmark.base.errors import BenchmarkError, OutOfTimeError
from benchmark.base.options import Options, expand
from benchmark.execution.context import Context, open_context
from benchmark.fitting.given_models import require_extra
from benchmark.running import runner
from benchmark.running.planning import make_plan
from benchmark.settings.setting import changes_for, find_method
from benchmark.study.claims import write_claims
from benchmark.study.classical import present_databases, write_tables
from benchmark.study.keeping import keep
from benchmark.study.landmarks import study_landmarks
from databases.sample import Database
from methods.registry import LONG_TRAINING
from methods.supervised import HasLandmarks, LongTrained


def study_networks(
    database_names: Sequence[str], method_names: Sequence[str], options: Options, out: Path
) -> None:
    """Train and score the networks, seed by seed, so that a stop leaves the most rows filled."""
    if others := set(expand(method_names, LONG_TRAINING)) - set(LONG_TRAINING):
        find_method(other := others.pop())
        raise BenchmarkError(f"{other} is no network. These are: {', '.join(LONG_TRAINING)}.")
    with open_context(options) as context:
        rows = [
            row
            for name in expand(method_names, LONG_TRAINING)
            for row in _rows(LONG_TRAINING[name], database_names, context)
        ]
        rows.sort(key=lambda row: row[1].name != "drive")  # the claims are tested there first
        work = list(product(range(options.seed, options.seed + options.seeds), rows))
        for number, (seed, (method, database, changes)) in enumerate(work, 1):
            if context.is_overdue():
                raise OutOfTimeError(f"before run {number} of {len(work)}")
            context.say(f"Run {number} of {len(work)}: {method.name} on {database.name}.")
            context.options = replace(options, seed=seed, extras=True)
            study_row(method, database, changes, context, out, is_first=seed == options.seed)
            write_tables(out)
            write_claims(out)


def _rows(
    method: type[LongTrained], database_names: Sequence[str], context: Context
) -> list[tuple[type[LongTrained], Database, Mapping[str, Any]]]:
    require_extra(method, training=True)
    from methods.networks.inference import chosen_device

    names = expand(database_names, method.studied_splits)
    databases, left_out = present_databases(
        names, database_names, context.options, method.studied_splits
    )
    context.say(left_out)
    shorter = method.studied_without_gpu if chosen_device().type == "cpu" else {}
    return [
        (method, database, changes_for(method, {**shorter, **changes}))
        for database in databases
        for changes in method.studied
    ]


def study_row(
    method: type[LongTrained],
    database: Database,
    changes: Mapping[str, Any],
    context: Context,
    out: Path,
    is_first: bool,
) -> None:
    """Train and score one setting with the context's seed, and keep its record in `out`."""
    plan = make_plan(method, database, changes, context)
    record, *observers = runner.score(database, [plan], context)
    for kept in (record, *observers):
        keep(kept, out, with_curves=is_first)
    if issubclass(method, HasLandmarks):
        study_landmarks(plan, record, database, context, out)
