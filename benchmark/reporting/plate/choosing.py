"""The records that a plate draws. A method that has none is scored first."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from benchmark.analysis.selection import named_runs, only_row, places_named, select
from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import OBJECTIVES, Options, expand
from benchmark.reporting.repeating import is_outside
from benchmark.running import runner
from benchmark.settings.params import PUBLISHED_PARAMS, Params
from benchmark.settings.plugins import plugin_name
from benchmark.storage.records import SECOND_OBSERVER, Protocol, Record
from methods.registry import CLASSICAL, LONG_TRAINING, METHODS

# The settings that `run` knows by name. METHOD@SETTING means the first whose label holds SETTING.
_RUNNABLE = (
    PUBLISHED_PARAMS,
    *(Params(kind, objective) for kind in ("tuned", "predicted") for objective in OBJECTIVES),
    replace(PUBLISHED_PARAMS, model="shipped"),
)


def plate_records(
    names: Sequence[str],
    database: str,
    wanted: Mapping[str, str | None],
    results: Sequence[Path],
    options: Options,
) -> list[Record]:
    """Return a record for each name, all of one protocol. Of several seeds it is the first."""
    if database == "all":
        raise BenchmarkError("A figure shows one database, not all.")
    # The first folder is where records go, so it alone may be empty.
    folders = results if any(results[0].rglob("run.json")) else results[1:]
    every = select(folders, by="seed") if folders else []
    names, stored = expand(names, CLASSICAL), _chosen(every, database, wanted)
    found = {name: _matching(stored, name) for name in names}
    missing = [name for name in names if not found[name] and name != SECOND_OBSERVER]
    requests: dict[Options, dict[str, str]] = {}  # for each run, its methods by the user's names
    for name in missing:
        _refuse_if_scored_elsewhere(name, every)
        method, asked = _request(name, stored, options)
        requests.setdefault(asked, {})[name] = method
    shared = [{record.protocol for record in own} for own in found.values() if own]
    protocols = set.intersection(*shared) if shared else set()
    if shared and len(protocols) != 1:
        kinds = {*map(_kind, protocols or set.union(*shared))}
        raise BenchmarkError(
            f"These rows were not scored under one protocol ({'; '.join(sorted(kinds))}). Choose "
            "one with --split, --region or --average, or score them again on the same images."
        )
    if missing and not options.quiet:
        say(f"No record of {', '.join(missing)} yet: scoring first, into {options.results}.")
    for asked, methods in requests.items():
        place = database
        if like := next((record for record in stored if record.protocol in protocols), None):
            known, split = like.protocol, like.provenance.get("split_file", like.protocol.split)
            asked = replace(asked, split=split, region=known.region, average=known.average)
            place = known.location or known.database
        made = runner.run([place], [*methods.values()], {}, asked)
        if protocols - {made[0].protocol}:
            raise BenchmarkError(f"{database} has changed since the other rows were scored.")
        protocols = {made[0].protocol}
        for name, method in {**methods, SECOND_OBSERVER: SECOND_OBSERVER}.items():
            found[name] = [record for record in made if record.method == plugin_name(method)]
    if not all(found[name] for name in names):
        raise BenchmarkError(f"{database} has no record of a second observer. Name a method.")
    return [
        _first_seed([row for row in found[name] if row.protocol in protocols], name)
        for name in names
    ]


def _chosen(
    records: Sequence[Record], database: str, wanted: Mapping[str, str | None]
) -> list[Record]:
    places = places_named(database, {record.protocol.place for record in records})
    return [
        record
        for record in records
        if record.protocol.place in places
        and all(value is None or record.has(field, value) for field, value in wanted.items())
    ]


def _matching(records: Sequence[Record], name: str) -> list[Record]:
    with suppress(BenchmarkError):
        return named_runs(records, name, usual=True)
    return []


def _refuse_if_scored_elsewhere(name: str, every: Sequence[Record]) -> None:
    """Say where outside predictions were scored, if not as asked. They cannot be run here."""
    if others := [record for record in _matching(every, name) if is_outside(record)]:
        places = {f"{record.protocol.database} ({_kind(record.protocol)})" for record in others}
        raise BenchmarkError(
            f"{name} was scored only on {'; '.join(sorted(places))}. Check --db, --split, --region "
            "and --average, or score it as the figure asks."
        )


def _kind(protocol: Protocol) -> str:
    return f"{protocol.split}, {protocol.region}, {protocol.average} {protocol.location}".strip()


def _first_seed(records: Sequence[Record], name: str) -> Record:
    by_seed = sorted(records, key=lambda record: record.contender.seed or 0, reverse=True)
    return only_row(
        [*{record.contender.setting_label: record for record in by_seed}.values()], name
    )


def _request(name: str, stored: Sequence[Record], options: Options) -> tuple[str, Options]:
    """Return the method and the options of the run that makes a missing row."""
    method, _, setting = name.partition("@")
    labels = [record.label for record in stored if record.method == method]
    if ":" not in method:  # no plug-in
        require_known("method here", method, dict.fromkeys([*METHODS, *(r.method for r in stored)]))
    words = setting.casefold().replace("default", "published")
    params = next((params for params in _RUNNABLE if words in params.label.casefold()), None)
    if params is None or not (method in METHODS or ":" in method):
        known = labels or [params.label for params in _RUNNABLE]
        raise BenchmarkError(
            f"{method} has no setting {setting!r}. Choose from: {'; '.join(known)}."
        )
    if method in LONG_TRAINING and not params.model:
        raise BenchmarkError(
            f"{name} has no record here, and takes long to train. Make one with `benchmark run`, "
            "or name a shipped model as METHOD@shipped."
        )
    objective = params.objective or "acc"
    model = params.model or None
    return method, replace(options, params=params.kind, objective=objective, model=model)
