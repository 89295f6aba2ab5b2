"""Score methods on databases, beside the second observer, and write the records."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmark.base.console import say
from benchmark.base.digests import value_digest
from benchmark.base.options import Options
from benchmark.base.provenance import provenance
from benchmark.execution.caching import Computed, Job, cached_map
from benchmark.execution.context import Context, open_context
from benchmark.execution.opening import open_databases, open_source
from benchmark.fitting.parameter_models.settings import predictable
from benchmark.running.measuring import (
    MethodTrial,
    SecondObserver,
    Trial,
    evidence,
    extras_key,
    measure,
)
from benchmark.running.planning import Plan, fold_models, make_plans, refuse_unused_options
from benchmark.scoring.counts import Counts
from benchmark.scoring.registry import of_masks_alone
from benchmark.settings.params import PUBLISHED_PARAMS
from benchmark.settings.setting import MethodNames, choose_methods, left_out_of_all
from benchmark.storage.files import folder_name
from benchmark.storage.records import (
    SECOND_OBSERVER,
    Contender,
    ImageResult,
    Protocol,
    Record,
    write_record,
)
from databases.sample import Database
from methods.registry import CLASSICAL


class Entrant(NamedTuple):
    contender: Contender
    trials: Sequence[Trial]  # one for each fold
    provenance: Mapping[str, str] = {}
    run: str = ""  # if its results serve one run only, the id of that run


def run(
    database_names: Sequence[str],
    method_names: MethodNames,
    given: Mapping[str, object],
    options: Options,
) -> list[Record]:
    """Score each method on each database, and return the records."""
    everything = predictable() if options.params == "predicted" else CLASSICAL
    methods = choose_methods(method_names, given, everything)
    refuse_unused_options(methods, options)
    databases = open_databases(database_names, options)
    source = open_source(options, databases)
    with open_context(options) as context:
        plans = make_plans(databases, methods, context, source)
        context.say(left_out_of_all(method_names, "benchmark run --db DB --method NAME"))
        records = []
        for group in batched(plans, len(methods), strict=True):
            runs = [run for plan in group for run in _runs(plan, options.seeds)]
            records += score(group[0].database, runs, context)
        return records


def score(database: Database, plans: Sequence[Plan], context: Context) -> list[Record]:
    """Write and return a record for each plan, and one for the second observer."""
    options = context.options
    entrants, folders = [], [_picture_folder(plan, database, options) for plan in plans]
    for plan, folder in zip(plans, folders, strict=True):
        models = fold_models(plan, database, context.with_seed(plan.contender.seed))
        pairs = zip(plan.settings, models, strict=True)
        method = plan.settings[0].method
        run = context.run_id(method, database.name)
        trials = [MethodTrial(*pair, options.save, folder, plan.with_extras) for pair in pairs]
        # A report cannot look up a plug-in's citation.
        entrants.append(Entrant(plan.contender, trials, {"citation": method.citation}, run))
    records = score_entrants(database, entrants, context)
    for folder in folders if options.save else ():
        context.say(f"Saved {', '.join(options.save)} in {folder}")
    return records


def _runs(plan: Plan, seeds: int) -> list[Plan]:
    """Return a plan for each seed. A method that does not train runs once."""
    if (first := plan.contender.seed) is None:
        return [plan]
    contenders = (replace(plan.contender, seed=seed) for seed in range(first, first + seeds))
    return [replace(plan, contender=contender) for contender in contenders]


def score_entrants(
    database: Database, entrants: Sequence[Entrant], context: Context
) -> list[Record]:
    options = context.options
    if len(database.observers) > 1:
        observer = Contender(SECOND_OBSERVER, note=f"observer {database.observers[1]}")
        entrants = [*entrants, Entrant(observer, [SecondObserver()] * len(database.folds))]
    measured = _measure_all(database, entrants, context)
    doubts = "; ".join(
        f"the label of {name} {measured[name].facts.doubt}"
        for name in database.test_entries
        if measured[name].facts.doubt
    )
    if doubts:
        say(f"warning: in {database.name}, {doubts}. These images stay in the mean.")
    protocol = Protocol(
        database=database.name,
        location=database.location,
        split=database.split,
        reference=database.observers[0],
        fov=database.fov_source,
        region=options.region,
        average=options.average,
        data=value_digest({name: outcome.facts.data for name, outcome in measured.items()}),
        synthetic=database.synthetic,
        note=database.note,
    )
    records = [
        _record(protocol, entrant, position, database, measured, doubts)
        for position, entrant in enumerate(entrants)
    ]
    for record in records:
        write_record(record, options.results)
    return records


def _measure_all(
    database: Database, entrants: Sequence[Entrant], context: Context
) -> dict[str, Computed]:
    jobs = []
    for number, fold in enumerate(database.folds):
        trials = [(entrant.trials[number], entrant.run) for entrant in entrants]
        for entry in fold.test:
            jobs.append(Job(entry.id, partial(measure, entry, trials, context.options)))
    results = cached_map(context, database.name, database.name, jobs, evidence)
    computed = sum(result.facts.computed for result in results)
    context.say(f"{database.name}: {computed} images computed, {len(jobs) - computed} reused.")
    return {job.image_id: result for job, result in zip(jobs, results, strict=True)}


def _picture_folder(plan: Plan, database: Database, options: Options) -> Path:
    """Return the folder for --save. Each setting and database gets its own."""
    contender = plan.contender
    label = contender.params.label
    variant = [label, contender.changes, contender.seed, plan.trains and options.split]
    plain = contender.params == PUBLISHED_PARAMS and not any(variant[1:])
    values = [method.values() for setting in plan.settings for _, method in setting.anchors]
    method = folder_name(contender.method) + (
        "" if plain else f"-{value_digest(variant, values)[:8]}"
    )
    place = "" if database.builtin else f"-{value_digest(database.location)[:8]}"
    root = options.out or options.results / "pictures"
    return root.absolute() / (folder_name(database.name) + place) / method


def _record(
    protocol: Protocol,
    entrant: Entrant,
    position: int,
    database: Database,
    measured: Mapping[str, Computed],
    doubts: str,
) -> Record:
    keys = {name: measured[name].facts.keys[position] for name in database.test_entries}
    values = {name: measured[name].values[key] for name, key in keys.items()}
    extras = {name: measured[name].values[extras_key(key)] for name, key in keys.items()}
    # One empty map among score maps still counts; only masks throughout have no ranking.
    ranked = any("curve" in value and not value.get("binary") for value in values.values())
    unranked = {} if ranked else of_masks_alone()
    has_extras = all(extras.values())
    images = tuple(
        ImageResult(
            id=name,
            subject=entry.subject,
            group=entry.group,
            pixels=measured[name].facts.pixels,
            key=keys[name],
            parameters=value.get("parameters", {}),
            model=value.get("model"),
            counts=Counts(*value["counts"]),
            auc=value["auc"] if ranked else None,
            seconds=value.get("seconds"),
            extras=extras[name] | unranked if has_extras else {},
        )
        for (name, entry), value in zip(database.test_entries.items(), values.values(), strict=True)
    )
    curves = tuple(np.array(value["curve"]) for value in values.values()) if ranked else ()
    notes = [entrant.contender.note]
    if blank := [name for name, value in values.items() if value.get("blank")]:
        notes.append(f"nothing marked in blank images, which stay in the mean: {', '.join(blank)}")
    contender = replace(entrant.contender, note="; ".join(filter(None, [*notes, doubts])))
    about = provenance() | dict(entrant.provenance)
    about |= {"split_file": database.split_file} if database.split_file else {}
    return Record(protocol, contender, images, curves, about)
