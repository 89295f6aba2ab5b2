"""`report`, for the command line and the Python API."""

from collections.abc import Sequence
from pathlib import Path

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import DEFAULT_RESULTS, Name, Options, listed


def report(
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
    *,
    db: Name | Sequence[Name] = (),
    method: str | Sequence[str] = (),
    out: Name | None = None,
    figures: Name | None = None,
    figure_format: str | None = None,
    data: Name | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """`benchmark report`: writes the page of the stored records, and returns its path.

    `figures` is a folder that also gets each figure, as `figure_format`: pdf, svg or png.
    """
    from benchmark.reporting.page.writing import write_report  # Matplotlib is slow to import

    folders = [Path(one) for one in listed(results)]
    if not folders:
        raise BenchmarkError("No results folder is named. Give one, such as results/runs.")
    if figure_format is not None and figures is None:
        raise BenchmarkError("--figure-format is for separate files: add --figures DIR.")
    page = folders[0] / "report.html" if out is None else Path(out)
    export = None if figures is None else (Path(figures), figure_format or "pdf")
    options = Options(data=None if data is None else Path(data), jobs=jobs, quiet=not progress)
    write_report(folders, listed(db), listed(method), page, export, options)
    return page
