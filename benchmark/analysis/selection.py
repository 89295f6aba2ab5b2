"""Finding the rows that a user names, among stored records and those that ship."""

import re
from collections.abc import Sequence
from os import fspath
from pathlib import Path

from benchmark.analysis.baselines import on_study_images, refusal, study_beside
from benchmark.analysis.rows import (
    Row,
    as_row,
    group_of,
    in_table_order,
    merge_seeds,
    split_by_group,
    trained_elsewhere,
)
from benchmark.base.console import say
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import DEFAULT_RESULTS, Name
from benchmark.settings.plugins import plugin_name
from benchmark.storage import study_rows
from benchmark.storage.records import Record, read_records
from databases.catalog import builtin_name

# The words of --params, and the labels that they give by default.
_USUAL_LABELS = {
    **dict.fromkeys(["", "published", "default"], ("published", "default")),
    "tuned": ("tuned for acc",),
    "predicted": ("predicted for acc",),
}


def select(
    results: Sequence[Path],
    databases: Sequence[str] = (),
    methods: Sequence[str] = (),
    *,
    with_study: bool = False,
    split: Name | None = None,
    region: str | None = None,
    average: str | None = None,
    by: str | None = None,
) -> list[Row]:
    """Return the named rows in table order, by default all, with the second observer's.

    `methods` are METHOD, for all its settings, or METHOD@SETTING. `by` is "group" or "seed".
    """
    if by is not None:
        require_known("way to divide rows", by, ("group", "seed"))
    runs = _runs(results, databases, with_study, split=split, region=region, average=average)
    named = [named_runs(runs, name) for name in methods or ["all"]]
    wanted = {id(run) for own in named for run in own}
    for name, own in zip(methods, named, strict=False):
        _require_fair(own, name)
    _say_refused([run for run in runs if id(run) in wanted and refusal(run)])
    runs = [run for run in runs if not refusal(run)]
    tables = {run.protocol for run in runs if id(run) in wanted}
    runs = [
        run for run in runs if id(run) in wanted or (run.is_observer and run.protocol in tables)
    ]
    for name in databases:
        if not places_named(name, {protocol.place for protocol in tables}):
            say(f"None of these methods has a row on {name}.")
    if by == "seed":
        return [as_row([run]) for run in runs]
    rows = merge_seeds(runs)
    if by == "group":
        rows = in_table_order(part for whole in rows for part in split_by_group(whole))
        if not any(map(group_of, rows)):
            raise BenchmarkError(
                "These images have no groups. STARE, HRF, ARIA and FIVES have some; for your own "
                "database, add the column `group` to its manifest and score it again."
            )
    return rows


def _runs(
    results: Sequence[Path], databases: Sequence[str], with_study: bool, **protocol: Name | None
) -> list[Record]:
    """Return the runs of these databases in table order, with the study's that are refused."""
    stored: dict[tuple[object, ...], Record] = {}
    for folder in reversed(results):
        if with_study and folder == DEFAULT_RESULTS and not any(folder.rglob("images.csv")):
            continue  # the study can be read before anything is run
        records = sorted(read_records(folder), key=lambda record: record.provenance["created"])
        stored |= {_run_name(record): record for record in records}
    own = list(stored.values())
    study = study_rows.read_study(study_rows.SHIPPED_STUDY) if with_study else []
    present = {record.protocol.place for record in (*own, *study)}
    for name in databases:
        if not places_named(name, present):
            require_known("database of these records", name, sorted({name for name, _ in present}))
    places = {place for name in databases or ["all"] for place in places_named(name, present)}
    own, study = ([run for run in runs if run.protocol.place in places] for runs in (own, study))
    wanted = {field: fspath(value) for field, value in protocol.items() if value is not None}
    own = on_study_images(own, study)
    runs = [*own, *study_beside([run for run in own if _has(run, wanted)], study)]
    for field, value in wanted.items():
        known = dict.fromkeys(getattr(run.protocol, field) for run in runs)
        if not (runs := [run for run in runs if _has(run, {field: value})]):
            require_known(f"kind of {field} of these records", value, known)
    return in_table_order(runs)


def _run_name(record: Record) -> tuple[object, ...]:
    """Return what a later record replaces an earlier one by. A run without a seed is seed 0."""
    protocol, contender = record.protocol, record.contender
    table = *protocol.place, protocol.split, protocol.region, protocol.average
    return *table, record.method, contender.setting_label, contender.seed or 0


def _has(record: Record, protocol: dict[str, str]) -> bool:
    return all(record.has(field, value) for field, value in protocol.items())


def _require_fair(runs: Sequence[Record], name: str) -> None:
    if all(map(refusal, runs)):
        protocol = runs[0].protocol
        raise BenchmarkError(
            f"The study's {name} cannot join your rows on {protocol.database}, {protocol.split} "
            f"split: {refusal(runs[0])}. Run it yourself under your protocol, or score yours under "
            "the study's."
        )


def _say_refused(runs: Sequence[Record]) -> None:
    names: dict[tuple[str, str, str], dict[str, set[str]]] = {}
    for run in runs:
        case = run.protocol.database, run.protocol.split, refusal(run)
        names.setdefault(case, {}).setdefault(run.method, set()).add(run.contender.setting_label)
    for (database, split, reason), methods in names.items():
        rows = ", ".join(
            f"{method} ({min(labels) if len(labels) == 1 else f'{len(labels)} settings'})"
            for method, labels in methods.items()
        )
        say(f"Left out on {database}, {split} split: the study's {rows}. Reason: {reason}.")


def places_named(name: str, places: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Return the databases that `name` means, as tables print it or as `--db` gave it."""
    if name == "all":
        return places
    location = str(Path(name).expanduser().absolute())
    chosen = {place for place in places if place[1] == location and not builtin_name(name)}
    return chosen or {place for place in places if place[0] in (name, builtin_name(name))}


def named_runs(runs: Sequence[Record], name: str, usual: bool = False) -> list[Record]:
    """Return the runs that `all`, METHOD or METHOD@SETTING means.

    SETTING is a whole label, or else a part of one, and may end in "seed N". Without it, all of
    the method's settings are meant, or with `usual` the published one if there is one.
    """
    if name == "all" and not usual:
        return list(runs)
    recorded = dict.fromkeys(run.method for run in runs)
    method, setting = _method_and_setting(name, recorded)
    own = [run for run in runs if run.method == method]
    labels = dict.fromkeys(run.contender.setting_label for run in own)
    if ending := re.search(r"(?:^|[ ,(]+)(?:seed (\d+)|\d+ seeds)\)?$", setting):
        setting = setting[: ending.start()]
        if ending[1]:
            seeds = dict.fromkeys(str(run.contender.seed or 0) for run in own)
            require_known(f"seed of {method}", ending[1], seeds)
            own = [run for run in own if str(run.contender.seed or 0) == ending[1]]
    if not (setting or usual):
        return own
    text = setting.casefold()
    exact = _USUAL_LABELS.get(text, (text,))
    partly = [run for run in own if text in run.contender.setting_label.casefold()]
    found = (
        [run for run in own if run.contender.setting_label.casefold() in exact]
        or [run for run in partly if not (run.contender.is_variant or trained_elsewhere(run))]
        or partly
    )
    if not found:
        require_known(
            f"setting of {method}", setting, [label for label in labels if label != setting]
        )
    return found


def _method_and_setting(name: str, recorded: dict[str, None]) -> tuple[str, str]:
    # A user's name for a method, or a plug-in's path, may hold an @ itself.
    ends = [len(name), *reversed([sign.start() for sign in re.finditer("@", name)])]
    readings = [
        (method, name[end + 1 :].strip())
        for end in ends
        for method in (name[:end], plugin_name(name[:end]))
    ]
    method, setting = next((pair for pair in readings if pair[0] in recorded), readings[-1])
    require_known("method of these records", method, recorded)
    return method, setting


def rows_to_compare(
    names: Sequence[str],
    database: str,
    results: Sequence[Path],
    *,
    with_study: bool = False,
    split: Name | None = None,
    region: str | None = None,
    average: str | None = None,
) -> list[Row]:
    """Return one row for each `METHOD` or `METHOD@SETTING`, all of one protocol."""
    if len(set(names)) != len(names) or len(names) < 2:
        raise BenchmarkError("Name two or more different methods; the first meets each other one.")
    runs = _runs(results, [database], with_study, split=split, region=region, average=average)
    named = [named_runs(runs, name, usual=True) for name in names]
    shared = set.intersection(*({run.protocol for run in own} for own in named))
    if not shared:
        raise BenchmarkError(
            f"{' and '.join(names)} were not scored on the same images under one protocol. Score "
            "them again with the same --split, --region and --average."
        )
    if len(shared) > 1:
        kinds = sorted(
            f"{protocol.split}, {protocol.region}, {protocol.average} {protocol.location}".strip()
            for protocol in shared
        )
        raise BenchmarkError(
            f"They were scored under several protocols ({'; '.join(kinds)}). "
            "Choose one with --db, --split, --region or --average."
        )
    return [
        only_row([run for run in own if run.protocol in shared], name)
        for own, name in zip(named, names, strict=True)
    ]


def only_row(runs: Sequence[Record], name: str) -> Row:
    """Return the one row that these runs make, which the user called `name`."""
    _require_fair(runs, name)
    rows = merge_seeds(run for run in runs if not refusal(run))
    if len(rows) > 1:
        choices = "; ".join(f'"{row.method}@{row.label}"' for row in rows)
        raise BenchmarkError(f"{name} has several settings here. Name one: {choices}.")
    return rows[0]
