"""`benchmark segment` and `benchmark widths`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from benchmark.base.errors import BenchmarkError
from benchmark.cli import shared

if TYPE_CHECKING:
    from benchmark.batch.batching import Tally

Images = Annotated[
    list[Path],
    Argument(metavar="IMAGES...", help="Pictures, or folders of them.", readable=False),
]
Out = Annotated[Path, Option(metavar="DIR", help="Where the outputs and the status rows go.")]
Model = Annotated[
    str | None, Option(metavar="FILE", help="Use this model instead of the shipped one.")
]


def segment(
    images: Images,
    out: Out,
    method: Annotated[
        str | None,
        Option("--method", metavar="METHOD", help="By default the shipped network, compact."),
    ] = None,
    params: Annotated[
        str, Option(metavar="SETTING", help="published, predicted, or a saved setting's file.")
    ] = "published",
    objective: shared.PredictedFor = "acc",
    changes: shared.Changes = None,
    model: Model = None,
    save: Annotated[
        list[str] | None, Option(metavar="KIND", help="Also scores, fov, overlays, or all.")
    ] = None,
    jobs: shared.Jobs = None,
) -> None:
    """Segment unlabelled pictures. The same command resumes, and redoes only what changed.

    benchmark segment photos --out vessels

    benchmark segment photos --out vessels --method nguyen --params camera.json --save overlays
    """
    from benchmark.batch.batching import run_batch
    from benchmark.batch.segmenting import SegmentTask
    from benchmark.running.segmenter import make_segmenter
    from methods.registry import DEFAULT

    given = shared.assignments(changes)
    segmenter = make_segmenter(method or DEFAULT, given, params, model, objective)
    _report(run_batch(SegmentTask(segmenter, save or ()), images, out, jobs))


def widths(
    images: Images,
    out: Out,
    method: Annotated[
        str | None,
        Option("--method", metavar="METHOD", help="What locates the vessels; by default compact."),
    ] = None,
    model: Model = None,
    masks: Annotated[
        Path | None,
        Option(metavar="DIR", help="Locate them by these masks, named as the pictures."),
    ] = None,
    min_length: Annotated[
        float | None,
        Option(metavar="PERCENT", help="Drop segments up to this share of the FOV width (4)."),
    ] = None,
    profiles: Annotated[
        bool, Option("--profiles", help="Also write every single width, with its edges.")
    ] = False,
    jobs: shared.Jobs = None,
) -> None:
    """Measure vessel widths in pixels. Each picture gets a table of segments and an overlay.

    benchmark widths photos --out measured

    benchmark widths photos --out measured --masks corrected
    """
    from benchmark.batch.batching import find_inputs, run_on_inputs
    from benchmark.batch.masks import find_masks, pair_masks
    from benchmark.batch.widths import WidthsTask
    from benchmark.running.vessel_locator import make_locator
    from benchmark.settings.vessel_widths import LENGTH_LIMIT

    if masks and (method or model):
        raise BenchmarkError("--masks locates the vessels already: leave out --method and --model.")
    mask_files = find_masks(masks, images) if masks else {}
    inputs = find_inputs(images, mask_files)
    locator = pair_masks(inputs, mask_files) if masks else make_locator(method, model)
    limit = LENGTH_LIMIT if min_length is None else min_length
    _report(run_on_inputs(WidthsTask(locator, limit, profiles), inputs, out, jobs))


def _report(tally: Tally) -> None:
    counts = ", ".join(f"{tally.statuses[one]} {one}" for one in ("done", "flagged", "failed"))
    print(f"{counts}; {tally.reused} unchanged since an earlier run. See {tally.table}.")
    if failed := tally.statuses["failed"]:
        raise BenchmarkError(
            f"{failed} of {tally.statuses.total()} failed. The first: {tally.first_failure}"
        )
