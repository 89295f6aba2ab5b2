"""Finding stored records by the names that a user gives."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.analysis.rows import full_label, in_table_order
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import expand
from benchmark.settings.plugins import plugin_name
from benchmark.storage.records import SECOND_OBSERVER, Record, read_records
from databases.catalog import builtin_name


def select(
    results: Sequence[Path], databases: Sequence[str] = (), methods: Sequence[str] = ()
) -> list[Record]:
    """In table order; by default all. The second observer stays beside any method."""
    found = {one.request: one for folder in reversed(results) for one in read_records(folder)}
    records = in_table_order(list(found.values()))
    places = {
        place for name in expand(databases or ["all"], ["all"]) for place in _places(name, records)
    }
    records = [one for one in records if (one.protocol.database, one.protocol.location) in places]
    recorded = dict.fromkeys(one.contender.method for one in records)
    wanted = [_recorded_name(name, recorded) for name in expand(methods or ["all"], recorded)]
    return [one for one in records if one.contender.method in (*wanted, SECOND_OBSERVER)]


def _places(name: str, records: Sequence[Record]) -> set[tuple[str, str]]:
    """A database is named as in the tables, or as `--db` named it."""
    places = {(one.protocol.database, one.protocol.location) for one in records}
    location = str(Path(name).expanduser().absolute())
    chosen = {one for one in places if one[1] == location and not builtin_name(name)}
    chosen = chosen or {
        one for one in places if name == "all" or one[0] in (name, builtin_name(name))
    }
    if not chosen:
        require_known("database of these records", name, sorted({one[0] for one in places}))
    return chosen


def _recorded_name(name: str, recorded: dict[str, None]) -> str:
    name = name if name in recorded else plugin_name(name)
    require_known("method of these records", name, recorded)
    return name


def comparable(records: Sequence[Record], names: Sequence[str]) -> list[Record]:
    """One record for each `METHOD` or `METHOD@SETTING`, all of one protocol."""
    groups = [_named(records, name) for name in names]
    shared = set.intersection(*({one.protocol for one in group} for group in groups))
    if not shared:
        raise BenchmarkError(
            f"{' and '.join(names)} were not scored on the same images under one protocol. Score "
            "them again with the same --split, --region and --average."
        )
    if len(shared) > 1:
        kinds = sorted(f"{one.split}, {one.region}, {one.average} {one.location}" for one in shared)
        raise BenchmarkError(
            f"They were scored under several protocols ({'; '.join(map(str.strip, kinds))}). "
            "Choose one with --db, --split, --region or --average."
        )
    return [
        _only([one for one in group if one.protocol in shared], name)
        for group, name in zip(groups, names, strict=True)
    ]


def _named(records: Sequence[Record], name: str) -> list[Record]:
    recorded = dict.fromkeys(one.contender.method for one in records)
    method, _, setting = (name, "", "") if name in recorded else name.partition("@")
    method = _recorded_name(method, recorded)
    own = [one for one in records if one.contender.method == method]
    labels = [full_label(one.contender).casefold() for one in own]
    usual = ("published", "default")  # --params has one word for both
    wanted = usual if setting.casefold() in ("", *usual) else [setting.casefold()]
    exact = [one for one, label in zip(own, labels, strict=True) if label in wanted]
    partly = [one for one, label in zip(own, labels, strict=True) if setting.casefold() in label]
    if not (exact or partly):
        require_known(f"setting of {method}", setting, [full_label(one.contender) for one in own])
    return exact or partly


def _only(records: Sequence[Record], name: str) -> Record:
    if len(records) > 1:
        choices = "; ".join(
            f'"{one.contender.method}@{full_label(one.contender)}"' for one in records
        )
        raise BenchmarkError(f"{name} has several settings here. Name one: {choices}.")
    return records[0]


def records_to_compare(
    names: Sequence[str],
    database: str,
    results: Sequence[Path],
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
) -> list[Record]:
    if len(set(names)) != len(names) or len(names) < 2:
        raise BenchmarkError("Name two or more different methods; the first meets each other one.")
    wanted = {"split": split, "region": region, "average": average}
    records = select(results, [database])
    for name, value in wanted.items():
        if value is not None:
            present = dict.fromkeys(getattr(one.protocol, name) for one in records)
            require_known(f"kind of {name} of these records", value, present)
            records = [one for one in records if getattr(one.protocol, name) == value]
    return comparable(records, names)
