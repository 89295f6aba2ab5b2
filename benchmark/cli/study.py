"""`benchmark study`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import DEFAULT_RESULTS, Name, resolve_options
from benchmark.cli.compilation import explaining_compilation


def study(
    db: Sequence[str] = ("all",),
    method: Sequence[str] = ("all",),
    out: str = "results/study",
    networks: bool = False,
    seeds: int = 1,
    max_minutes: float | None = None,
    device: str = "auto",
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    progress: bool = True,
) -> None:
    """Run every classical method, published and tuned.

    It uses the databases that are here, and downloads nothing. If it is stopped, the same command
    resumes.

    benchmark study --db stare --method nguyen --out again

    Parameters
    ----------
    db
        Only these databases.
    method
        Only these methods.
    out
        The folder for the study's records, tables and plots.
    networks
        Train and score the networks instead; best on a GPU.
    seeds
        Repeat each network with so many seeds.
    """
    from benchmark.reporting.views import render_view
    from benchmark.study import classical
    from benchmark.study.networks import study_networks

    if not networks and (seeds > 1 or device != "auto" or max_minutes is not None):
        raise BenchmarkError("--seeds, --device and --max-minutes go with --networks.")
    options = resolve_options(locals(), own=["out"])
    with explaining_compilation():
        (study_networks if networks else classical.study)(db, method, options, Path(out))
    print(render_view("networks" if networks else "summary", [Path(out)], "text"), end="")
