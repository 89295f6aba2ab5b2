"""`study --networks`: the landmark paper's ablations and the compact network, as time allows."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path

from benchmark import runner
from benchmark.context import open_context
from benchmark.errors import BenchmarkError, OutOfTimeError
from benchmark.options import Options, expand
from benchmark.planning import make_plan
from benchmark.settings import changes_for, find_method
from benchmark.study.classical import present_databases, write_tables
from benchmark.study.keeping import keep
from methods.registry import LONG_TRAINING

DATABASES = ("drive", "chase", "stare")  # those of the paper, the most used first
SPLITS = {"chase": "landmark"}  # STARE keeps two folds: leaving one out costs ten times as much


def study_networks(
    database_names: Sequence[str],
    method_names: Sequence[str],
    options: Options,
    out: Path,
    seeds: int,
    reduced: bool,
) -> None:
    """All of one seed comes before any of the next, so a stop leaves the most useful part done."""
    if others := set(expand(method_names, LONG_TRAINING)) - set(LONG_TRAINING):
        find_method(other := others.pop())
        raise BenchmarkError(f"{other} is no network. These are: {', '.join(LONG_TRAINING)}.")
    methods = [LONG_TRAINING[name] for name in expand(method_names, LONG_TRAINING)]
    databases, left_out = present_databases(
        expand(database_names, DATABASES), database_names, options, SPLITS
    )
    work = [
        (seed, database, method, changes_for(method, changes))
        for seed, database, method in product(
            range(options.seed, options.seed + seeds), databases, methods
        )
        for changes in ([{**method.studied[0], **method.reduced}] if reduced else method.studied)
    ]
    with open_context(options) as context:
        context.say(left_out)
        for number, (seed, database, method, changes) in enumerate(work, 1):
            if context.is_overdue():
                raise OutOfTimeError(f"before run {number} of {len(work)}")
            context.options = replace(options, seed=seed, extras=True)
            plan = make_plan(method, database, changes, context)
            context.say(f"Run {number} of {len(work)}: {method.name} on {database.name}.")
            for record in runner.score(database, [plan], context):
                keep(record, out, with_curves=seed == options.seed)
            write_tables(out)
