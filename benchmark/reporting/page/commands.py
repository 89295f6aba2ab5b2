"""The command that makes a row again, derived from its record."""

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from benchmark.analysis.rows import runs_of
from benchmark.fitting.search.outcome import Outcome
from benchmark.reporting.references import builtin_method
from benchmark.reporting.repeating import is_outside
from benchmark.running.outside.given import IN_MEMORY
from benchmark.settings.params import PREDICTION_RIVALS
from benchmark.storage.records import Record
from databases.builtin import ALL
from databases.catalog import builtin_name
from methods.parameters import typed
from methods.registry import CLASSICAL, LONG_TRAINING

type Flags = Sequence[tuple[str, object]]  # with None for one that is left out, True for no value


def row_command(row: Record, searches: Sequence[Outcome]) -> str:
    """Return shell lines, with a comment on whatever the record does not hold."""
    if row.is_observer:
        return f"# Every run also scores the second observer.\n{run_command(row, CLASSICAL[0])}"
    lines = (line for run in runs_of(row) for line in _lines(run, searches))
    return "\n".join(dict.fromkeys(lines))


def run_command(record: Record, method: str) -> str:
    """Return the command that scores a method as this record was scored."""
    return _line("run", [("--method", method), *_protocol_flags(record), *_extras(record)])


def figure_command(record: Record, results: Sequence[Path]) -> str:
    """Return the start of a `figure` command for the rows of this record's protocol."""
    folders = [("--results", folder) for folder in results]
    return _line("figure", [*folders, *_protocol_flags(record), ("--out", "errors.png")])


def _protocol_flags(record: Record) -> Flags:
    protocol, about = record.protocol, record.provenance
    return [
        ("--db", protocol.location or protocol.database),
        ("--split", about.get("study") or about.get("split_file") or protocol.split),
        ("--region", protocol.region if protocol.region != "fov" else None),
        ("--average", protocol.average if protocol.average != "images" else None),
    ]


def _lines(run: Record, searches: Sequence[Outcome]) -> Iterator[str]:
    contender, params = run.contender, run.contender.params
    if run.provenance.get("study", run.protocol.split) != run.protocol.split:
        yield "# This is the study's run. The row holds only your test images of it."
    if params in PREDICTION_RIVALS:
        yield "# Only the whole study makes this row."
        yield _line("study", [("--out", "study-again")])
        return
    source: str | None = params.trained_on or None
    if source and source.endswith(")") and not builtin_name(source):
        yield f"# TRAINING_DB is the folder of {source!r}."
        source = "TRAINING_DB"
    shared = [*_protocol_flags(run), ("--train-db", source), *_extras(run)]
    objective = "--objective", params.objective or None
    if is_outside(run):
        yield from _score_lines(run, [*shared, objective])
        return
    if not builtin_method(run):
        yield f"# Run this in the folder of the plug-in {run.method!r}, or give it as FILE.py:NAME."
    kind = {"restricted": "tuned", "published": None}.get(params.kind, params.kind)
    # `run` itself tunes the threshold of a given network.
    if kind == "tuned" and not (params.model and run.method in LONG_TRAINING):
        yield from _tune_lines(run, searches, source)
    if kind == "saved":
        kind = params.file.rpartition(" (")[0] or params.file
        yield "# Run this in the folder of the setting's file."
    given = params.model or params.initial
    model = given if given in ("", "shipped") else "MODEL"
    if model == "MODEL":
        yield f"# MODEL is the file of the model {given}."
    setting = [
        ("--params", kind),
        objective,
        ("--model" if params.model else "--init", model or None),
    ]
    changes = _assignments("--set", contender.changes or {})
    seed = "--seed", contender.seed or None
    yield _line("run", [("--method", run.method), *shared, *setting, *changes, seed])


def _tune_lines(run: Record, searches: Sequence[Outcome], source: str | None) -> Iterator[str]:
    """Yield the search behind a tuned row, unless it ships: then `run` finds it."""
    params, protocol = run.contender.params, run.protocol
    database = params.trained_on.partition(" (")[0] or protocol.database
    requests = (
        search.request
        for search in searches
        if (search.method, search.database) == (run.method, database)
        and (source or (search.location, search.split) == (protocol.location, protocol.split))
        and search.objective == params.objective
        and search.params(run.contender.changes or {}).restriction == params.restriction
    )
    request = next(requests, {})
    is_standard = not protocol.location and protocol.split == "standard"
    is_studied = builtin_name(source or protocol.database) in ALL and (source or is_standard)
    if is_studied and builtin_method(run) and not (params.restriction or request.get("seed")):
        return
    if params.restriction and not request:
        yield f"# The search is not in these folders. Restrict it again: {params.restriction!r}."
    flags = [
        ("--method", run.method),
        *([("--db", source)] if source else _protocol_flags(run)),
        ("--objective", params.objective),
        *_assignments("--set", request.get("changes", {})),
        *_assignments("--range", request.get("ranges", {})),
        *(
            (f"--{name.replace('_', '-')}", request.get(name) or None)
            for name in ("max_images", "max_rounds", "random_start", "seed")
        ),
    ]
    yield _line("tune", flags)


def _score_lines(run: Record, shared: Flags) -> Iterator[str]:
    folder, contender = run.provenance["predictions"], run.contender
    if folder == IN_MEMORY:
        yield "# The predictions were arrays. PREDICTIONS is a folder of them as .npy files."
        folder = "PREDICTIONS"
    if is_thresholded := contender.params.kind == "thresholded":
        yield "# TRAINING_PREDICTIONS is the folder of the training images' maps."
    flags = [
        ("--name", run.method),
        *shared,
        ("--threshold", (contender.changes or {}).get("threshold")),
        ("--train-predictions", "TRAINING_PREDICTIONS" if is_thresholded else None),
        ("--crop", run.images[0].parameters.get("crop")),
        ("--resize", "resized where" in contender.note or None),
        ("--seed", contender.seed),
    ]
    yield _line(f"score {shlex.quote(folder)}", flags)


def _extras(run: Record) -> Flags:
    return [("--extras", bool(run.images[0].extras) or None)]


def _assignments(flag: str, values: Mapping[str, object]) -> Flags:
    return [(flag, f"{name}={_exact(value)}") for name, value in values.items()]


def _exact(value: object) -> str:
    """Format a value for --set. Labels round numbers to six digits, which a command must not."""
    if isinstance(value, tuple | list):
        return ",".join(map(_exact, value))
    text = typed(value)
    return repr(value) if isinstance(value, float) and float(text) != value else text


def _line(command: str, flags: Flags) -> str:
    words = [
        word
        for flag, value in flags
        if value is not None
        for word in ([flag] if value is True else [flag, str(value)])
    ]
    return f"benchmark {command} {shlex.join(words)}"
