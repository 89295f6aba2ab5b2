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
    format: str = "markdown",
    results: Sequence[Name] = (DEFAULT_RESULTS,),
) -> None:
    """Print the tables of the stored records, computing nothing.

    benchmark table --db drive --format latex > drive.tex

    benchmark table --results results/study --show summary

    Parameters
    ----------
    db
        Only these databases.
    method
        Only these methods.
    show
        scores, intervals, summary, published, parameters, preprocessing, transfer, prediction,
        models, subsets or networks.
    results
        The folders of the records. By default results/runs.
    """
    from benchmark.reporting.views import render_view

    text = render_view(show, [Path(name) for name in results], format, db, method)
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
