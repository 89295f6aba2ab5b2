"""`benchmark segment` and `benchmark widths`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.base.errors import BenchmarkError

if TYPE_CHECKING:
    from benchmark.batch.batching import Tally


def segment(call: Callable[[], Tally]) -> None:
    """benchmark segment photos --out vessels

    benchmark segment photos --out vessels --method nguyen --params camera.json --save overlays
    """
    _print_tally(call())


def widths(
    images: Sequence[str],
    out: str,
    method: str | None = None,
    model: str | None = None,
    masks: str | None = None,
    min_length: float | None = None,
    profiles: bool = False,
    jobs: int | None = None,
) -> None:
    """Measure vessel widths, density, tortuosity and fractal dimension, of all vessels together.

    benchmark widths photos --out measured

    benchmark widths photos --out measured --masks corrected

    Parameters
    ----------
    images
        Image files, or folders of them.
    out
        The folder for the tables, the overlays and the status rows.
    method
        The method that locates the vessels. By default compact.
    model
        Use this model instead of the shipped one.
    masks
        Locate the vessels by this folder's masks, named as the images.
    min_length
        Drop segments up to this percentage of the FOV width. By default 4.
    profiles
        Also write every single width, with its edges.
    """
    from benchmark.batch.batching import find_inputs, run_on_inputs
    from benchmark.batch.masks import find_masks, pair_masks
    from benchmark.batch.widths import WidthsTask
    from benchmark.running.segmenter import make_locator
    from benchmark.settings.vessel_widths import LENGTH_LIMIT

    if masks and (method or model):
        raise BenchmarkError("--masks locates the vessels already: leave out --method and --model.")
    paths = [Path(name) for name in images]
    mask_files = find_masks(Path(masks), paths) if masks else {}
    inputs = find_inputs(paths, mask_files)
    locator = pair_masks(inputs, mask_files) if masks else make_locator(method, model)
    limit = LENGTH_LIMIT if min_length is None else min_length
    _print_tally(run_on_inputs(WidthsTask(locator, limit, profiles), inputs, Path(out), jobs))


def _print_tally(tally: Tally) -> None:
    counts = ", ".join(f"{tally.statuses[name]} {name}" for name in ("done", "flagged", "failed"))
    print(f"{counts}; {tally.reused} unchanged since an earlier run. See {tally.table}.")
    if tally.worst:
        print("Lowest quality (the F1 to expect, from 0 to 1):")
    for quality, picture, reason in tally.worst:
        print(f"  {quality:.2f}  {picture}" + f"  ({reason})" * bool(reason))
    if failed := tally.statuses["failed"]:
        raise BenchmarkError(
            f"{failed} of {tally.statuses.total()} failed. The first: {tally.first_failure}"
        )
