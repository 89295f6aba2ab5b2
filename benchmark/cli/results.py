"""`table`, and the printing of what `compare`, `report` and `audit` return."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.base.errors import BenchmarkError, require_known
from benchmark.base.options import DEFAULT_RESULTS, Name
from benchmark.cli.compilation import explaining_compilation

if TYPE_CHECKING:
    from benchmark.analysis.auditing.verdict import Audit
    from benchmark.analysis.comparing import Difference


def table(
    db: Sequence[str] = (),
    method: Sequence[str] = (),
    show: str = "scores",
    scores: Sequence[str] = (),
    by: str | None = None,
    per_image: bool = False,
    with_study: bool = False,
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
    format: str | None = None,
    results: Sequence[Name] = (DEFAULT_RESULTS,),
) -> None:
    """Print the tables of the stored records, computing nothing.

    benchmark table --db hrf --by group

    benchmark table --with-study --show summary --method mine --method azzopardi@tuned --score f1

    benchmark table --show citations > references.bib

    Parameters
    ----------
    db
        Only these databases.
    method
        Only these rows, as METHOD or METHOD@SETTING.
    show
        scores, intervals, summary, citations, transfer, published, parameters, preprocessing,
        prediction, models, subsets or networks.
    scores
        Only these scores, such as mcc.
    by
        group for a row per group of images, or seed for a row per run.
    per_image
        Give the scores and counts of each image, as csv or json.
    with_study
        Add the study's rows, which come with the package.
    split
        Only the records of this split.
    region
        Only those of this region: fov or frame.
    average
        Only those of this average: images or pooled.
    format
        markdown (the default), text, latex, csv or json.
    results
        The folders of the records. By default results/runs.
    """
    from benchmark.reporting.views import render_view

    text = render_view(
        show,
        [Path(name) for name in results],
        format or ("csv" if per_image else "markdown"),
        db,
        method,
        scores=scores,
        per_image=per_image,
        by=by,
        with_study=with_study,
        split=split,
        region=region,
        average=average,
    )
    if not text:
        raise BenchmarkError(f"{results[0]} holds nothing for the table of {show}.")
    print(text, end="")


def compare(call: Callable[[], Sequence[Difference]], format: str = "text") -> None:
    """benchmark compare mine azzopardi --db drive

    benchmark compare mine "nguyen@tuned for Acc" second-observer --db drive --score mcc
    """
    from benchmark.reporting.comparison import render_differences
    from benchmark.reporting.tables import FORMATS

    require_known("format", format, FORMATS)
    print(render_differences(call(), format), end="")


def report(call: Callable[[], Path]) -> None:
    """benchmark report

    benchmark report --results results/runs --results results/study --db drive --figures paper
    """
    with explaining_compilation():
        print(call())


def audit(call: Callable[[], Audit], format: str = "text") -> None:
    """benchmark audit --db drive --acc 0.9442 --sn 0.7655 --sp 0.9704

    benchmark audit --db chase --acc 97.54 --sn 81.10 --sp 98.81 --test-images 8

    Parameters
    ----------
    format
        text, markdown, latex or json.
    """
    from benchmark.reporting.audit import render_audit

    print(render_audit(call(), format), end="")
