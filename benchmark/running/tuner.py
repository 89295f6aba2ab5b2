"""`tune`: search on the training images, then score the result on the test images."""

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Options
from benchmark.execution.context import Context, open_context
from benchmark.execution.opening import open_databases, open_source
from benchmark.fitting.given_models import typical
from benchmark.fitting.search.outcome import Outcome
from benchmark.fitting.search.searching import Search, search_folder
from benchmark.fitting.search.space import Request, parse_range
from benchmark.fitting.threshold import with_best_threshold
from benchmark.fitting.transfer import transferred
from benchmark.running import runner
from benchmark.running.planning import Plan, make_plan, make_plans, require_training_images
from benchmark.settings.setting import MethodNames, choose_methods, share_of
from benchmark.storage.files import write_file
from benchmark.storage.records import Record
from benchmark.storage.saved_settings import default_path, setting_file
from databases.sample import Database
from methods.contract import Method
from methods.supervised import LongTrained

_ANY_WIDTH = 600  # for trying out a request before the images are read


def tune(
    database_names: Sequence[str],
    method_names: MethodNames,
    given: Mapping[str, object],
    options: Options,
    request: Request,
) -> tuple[list[Outcome], list[Record]]:
    """Return the outcome of each search, and the records of the tuned settings."""
    methods = choose_methods(method_names, given)
    if options.model:
        return [], _tune_thresholds(database_names, methods, options, request)
    ranges = {method: _own_ranges(method, request, methods) for method in methods}
    databases = open_databases(database_names, options)
    source = open_source(options, databases)
    work = [
        [
            Search(method, database, options.objective, methods[method], ranges[method], request)
            for method in methods
        ]
        for database in ([source] if source else databases)
    ]
    for search in (search for searches in work for search in searches):
        require_training_images(search.database, f"tune {search.method.name}")
        space = search.space(_ANY_WIDTH, options.seed)
        if (
            space.strategy != "axes"
            and len(methods) == 1
            and (request.random_start or request.max_rounds)
        ):
            raise BenchmarkError(
                "--random-start and --max-rounds are for axis-wise searches; "
                f"{search.method.name} has a {space.strategy} search."
            )
    outcomes, records = [], []
    with open_context(options) as context:
        for searches in work:
            found = [search.run(context) for search in searches]
            for database in databases if source else [searches[0].database]:
                pairs = zip(searches, found, strict=True)
                plans = [tuned_plan(*pair, context, scored=database) for pair in pairs]
                records += runner.score(database, plans, context)
            outcomes += found
        for outcome in outcomes:
            context.say(f"Candidates and saved settings: {search_folder(outcome, options.results)}")
    return outcomes, records


def _tune_thresholds(
    database_names: Sequence[str],
    methods: Mapping[type[Method], Mapping[str, Any]],
    options: Options,
    request: Request,
) -> list[Record]:
    """Score a trained network under the best threshold of each fold's training images."""
    if request != Request() or not all(issubclass(method, LongTrained) for method in methods):
        raise BenchmarkError(
            "tune --model tries every threshold of a network, and takes no other method or limit."
        )
    databases, records = open_databases(database_names, options), []
    with open_context(replace(options, params="tuned")) as context:
        for plan in make_plans(databases, methods, context):
            records += runner.score(plan.database, [plan], context)
            _save_threshold(plan, context)
    return records


def _save_threshold(plan: Plan, context: Context) -> None:
    """Save the threshold for new images: that of all folds' training images together."""
    setting, database, options = plan.settings[0], plan.database, context.options
    entries = database.training_entries
    if len(database.folds) > 1:
        assert plan.model
        untuned = replace(setting, changes=plan.contender.changes or {})
        setting = with_best_threshold(untuned, plan.model.arrays, entries, context)
    best = typical(setting)
    assert isinstance(best, LongTrained)
    content = setting_file(best.name, {**best.model_kind(), **setting.changes}, setting.training)
    path = default_path(options.results / "thresholds", database.name, best.name, content)
    write_file(path, content)
    use = shlex.join(["--model", str(options.model), "--params", str(path)])
    context.say(f"{database.name}: {setting.origin} ({len(entries)}). Use: {use}")


def tuned_plan(
    search: Search,
    outcome: Outcome,
    context: Context,
    changes: Mapping[str, Any] = {},
    scored: Database | None = None,
) -> Plan:
    """Plan a search's result, on the database that was searched or else on `scored`."""
    method, searched = search.method, search.database
    changes = outcome.row_changes(changes)
    if scored is None or scored is searched:
        chosen = outcome.settings(method, searched, changes)
        return make_plan(method, searched, changes, context, chosen)
    chosen = transferred(method, outcome, scored, changes)
    return make_plan(method, scored, changes, context, chosen, searched)


def _own_ranges(
    method: type[Method], request: Request, methods: Mapping[type[Method], Mapping[str, Any]]
) -> dict[str, tuple[Any, ...]]:
    share = share_of(method, request.ranges, methods)
    if both := sorted(share.keys() & methods[method]):
        raise BenchmarkError(f"{both[0]} has both a --set value and a --range. Give one of them.")
    return {
        name: parse_range(name, method.parameters()[name], values) for name, values in share.items()
    }
