"""Score methods on databases, beside the second observer, and write the records."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from benchmark.cache import Cache, open_cache
from benchmark.console import progress, say
from benchmark.digests import value_digest
from benchmark.errors import require_known
from benchmark.files import folder_name
from benchmark.measuring import Job, Measured, Trial, measure
from benchmark.options import Options, expand
from benchmark.parallel import parallel_map
from benchmark.provenance import provenance
from benchmark.records import (
    SECOND_OBSERVER,
    Contender,
    ImageResult,
    Protocol,
    Record,
    write_record,
)
from benchmark.scoring.counts import Counts
from benchmark.settings import Setting, changes_for, find_method, published
from benchmark.sources import open_databases
from databases.sample import Database
from methods.contract import Method
from methods.registry import METHODS


@dataclass(frozen=True)
class Plan:
    """How one method meets one database."""

    contender: Contender
    settings: tuple[Setting, ...]  # one per fold


def run(
    database_names: Sequence[str],
    method_names: Sequence[str],
    given: Mapping[str, object],
    options: Options,
) -> list[Record]:
    """Everything that can be refused is refused before the first image is segmented."""
    methods = [find_method(name) for name in expand(method_names, METHODS)]
    changes = {method: changes_for(method, given, methods) for method in methods}
    require_known("kind of --params", options.params, ["published"])
    work = [
        (database, [_plan(method, database, changes[method], options) for method in methods])
        for database in open_databases(database_names, options)
    ]
    with open_cache(options.results) as cache:
        return [
            record for database, plans in work for record in score(database, plans, options, cache)
        ]


def _plan(
    method: type[Method], database: Database, changes: Mapping[str, Any], options: Options
) -> Plan:
    setting = published(method, database.name if database.builtin else None, changes)
    note = "; ".join(filter(None, [setting.origin, method.caveat]))
    contender = Contender(method.name, method.version, options.params, changes, note)
    return Plan(contender, (setting,) * len(database.folds))


def score(
    database: Database, plans: Sequence[Plan], options: Options, cache: Cache
) -> list[Record]:
    """One record per plan, and one for the second observer."""
    contenders = [plan.contender for plan in plans]
    if len(database.observers) > 1:
        contenders.append(Contender(SECOND_OBSERVER, note=f"observer {database.observers[1]}"))
    measured = _measure_all(database, plans, options, cache)
    protocol = Protocol(
        database=database.name,
        location=database.location,
        split=database.split,
        reference=database.observers[0],
        fov=database.fov_source,
        region=options.region,
        average=options.average,
        data=value_digest({name: outcome.data for name, outcome in measured.items()}),
        synthetic=database.synthetic,
        note=database.note,
    )
    records = [_record(protocol, one, database, measured, cache) for one in contenders]
    for record in records:
        write_record(record, options.results)
    return records


def _measure_all(
    database: Database, plans: Sequence[Plan], options: Options, cache: Cache
) -> dict[str, Measured]:
    jobs = []
    for number, fold in enumerate(database.folds):
        trials = tuple(_trial(plan, number, database, options) for plan in plans)
        for entry in fold.test:
            known = cache.keys(database.name, entry.id)
            has_second = len(database.observers) > 1
            jobs.append(Job(entry, trials, has_second, options.region, options.save, known))
    measured = {}
    computed = 0
    with progress(database.name, len(jobs), options.quiet) as show:
        for position, outcome in parallel_map(measure, jobs, options.jobs):
            image_id = jobs[position].entry.id
            cache.put(database.name, image_id, outcome.fresh)
            computed += bool(outcome.fresh)
            measured[image_id] = Measured(outcome.pixels, outcome.data, outcome.keys, {})
            show(len(measured))
    if not options.quiet:
        say(f"{database.name}: {computed} images computed, {len(jobs) - computed} reused.")
        for trial in jobs[0].trials if options.save else ():
            say(f"Saved {', '.join(options.save)} in {trial.pictures}")
    return measured


def _trial(plan: Plan, fold: int, database: Database, options: Options) -> Trial:
    contender = plan.contender
    # Other settings and namesake databases get folders of their own, so none overwrites another.
    variant = [contender.params, contender.changes, contender.seed and [contender.seed]]
    plain = variant[0] == "published" and not any(variant[1:])
    method = contender.method + ("" if plain else f"-{value_digest(variant)[:8]}")
    place = "" if database.builtin else f"-{value_digest(database.location)[:8]}"
    root = options.out or options.results / "pictures"
    return Trial(plan.settings[fold], root / (folder_name(database.name) + place) / method)


def _record(
    protocol: Protocol,
    contender: Contender,
    database: Database,
    measured: Mapping[str, Measured],
    cache: Cache,
) -> Record:
    images, curves = [], []
    for entry in database.test_entries.values():
        key = measured[entry.id].keys[contender.method]
        value = cache.get(database.name, entry.id, key)
        images.append(
            ImageResult(
                id=entry.id,
                subject=entry.subject,
                pixels=measured[entry.id].pixels,
                key=key,
                parameters=value.get("parameters", {}),
                counts=Counts(*value["counts"]),
                auc=value.get("auc"),
                seconds=value.get("seconds"),
            )
        )
        if "curve" in value:
            curves.append(np.array(value["curve"]))
    return Record(protocol, contender, tuple(images), tuple(curves), provenance())
