"""Finding stored records by the names that a user gives."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.analysis.rows import in_table_order
from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import expand
from benchmark.settings.plugins import plugin_name
from benchmark.storage.records import SECOND_OBSERVER, Record, read_records
from databases.catalog import builtin_name


def select(
    results: Sequence[Path], databases: Sequence[str] = (), methods: Sequence[str] = ()
) -> list[Record]:
    """Return the named records in table order, by default all, with the second observer's."""
    stored = (record for folder in reversed(results) for record in read_records(folder))
    records = in_table_order(list({record.request: record for record in stored}.values()))
    present = {record.protocol.place for record in records}
    places = {place for name in databases or ["all"] for place in _places(name, present)}
    records = [record for record in records if record.protocol.place in places]
    recorded = dict.fromkeys(record.method for record in records)
    wanted = [_recorded_name(name, recorded) for name in expand(methods or ["all"], recorded)]
    return [record for record in records if record.method in (*wanted, SECOND_OBSERVER)]


def _places(name: str, places: set[tuple[str, str]]) -> set[tuple[str, str]]:
    """Return the databases that `name` means, as tables print it or as `--db` gave it."""
    if name == "all":
        return places
    location = str(Path(name).expanduser().absolute())
    chosen = {place for place in places if place[1] == location and not builtin_name(name)}
    chosen = chosen or {place for place in places if place[0] in (name, builtin_name(name))}
    if not chosen:
        require_known("database of these records", name, sorted({place[0] for place in places}))
    return chosen


def _recorded_name(name: str, recorded: dict[str, None]) -> str:
    name = name if name in recorded else plugin_name(name)
    require_known("method of these records", name, recorded)
    return name


def records_to_compare(
    names: Sequence[str],
    database: str,
    results: Sequence[Path],
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
) -> list[Record]:
    """Return one record for each `METHOD` or `METHOD@SETTING`, all of one protocol."""
    if len(set(names)) != len(names) or len(names) < 2:
        raise BenchmarkError("Name two or more different methods; the first meets each other one.")
    records = select(results, [database])
    for field, value in {"split": split, "region": region, "average": average}.items():
        if value is not None:
            present = dict.fromkeys(getattr(record.protocol, field) for record in records)
            require_known(f"kind of {field} of these records", value, present)
            records = [record for record in records if getattr(record.protocol, field) == value]
    groups = [_named(records, name) for name in names]
    shared = set.intersection(*({record.protocol for record in group} for group in groups))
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
        _only([record for record in group if record.protocol in shared], name)
        for group, name in zip(groups, names, strict=True)
    ]


def _named(records: Sequence[Record], name: str) -> list[Record]:
    recorded = dict.fromkeys(record.method for record in records)
    method, _, setting = (name, "", "") if name in recorded else name.partition("@")
    method = _recorded_name(method, recorded)
    own = [record for record in records if record.method == method]
    usual = ("published", "default")  # --params has one word for both
    wanted = usual if setting.casefold() in ("", *usual) else [setting.casefold()]
    exact = [record for record in own if record.label.casefold() in wanted]
    partly = [record for record in own if setting.casefold() in record.label.casefold()]
    if not (exact or partly):
        require_known(f"setting of {method}", setting, [record.label for record in own])
    return exact or partly


def _only(records: Sequence[Record], name: str) -> Record:
    if len(records) > 1:
        choices = "; ".join(f'"{record.method}@{record.label}"' for record in records)
        raise BenchmarkError(f"{name} has several settings here. Name one: {choices}.")
    return records[0]
