"""The commands that judge results: `table`, `compare`, `report` and `audit`."""

from __future__ import annotations

from collections.abc import Sequence
from os import fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

from benchmark.api.signatures import public, unchanged
from benchmark.base.errors import BenchmarkError
from benchmark.base.options import DEFAULT_RESULTS, Name, listed, resolve_options

if TYPE_CHECKING:
    import pandas as pd

    from benchmark.analysis.auditing.verdict import Audit
    from benchmark.analysis.comparing import Difference


@public(unchanged)
def table(
    db: Name | Sequence[Name] = (),
    method: str | Sequence[str] = (),
    *,
    per_image: bool = False,
    by: str | None = None,
    with_study: bool = False,
    split: Name | None = None,
    region: str | None = None,
    average: str | None = None,
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
) -> pd.DataFrame:
    """Return the scores of the stored records, computing nothing.

    Parameters
    ----------
    db : str, path or list of them
        Only these databases.
    method : str or list of str
        Only these rows, as METHOD or METHOD@SETTING. The second observer always stays.
    per_image : bool
        Give the scores and counts of each image in each run.
    by : str, optional
        group for a row per group of images, or seed for a row per run.
    with_study : bool
        Add the study's rows, which come with the package.
    split : str or path, optional
        Only the records of this split.
    region : str, optional
        Only those of this region: fov or frame.
    average : str, optional
        Only those of this average: images or pooled.
    results : path or list of paths
        The folders of the records. By default results/runs.

    Returns
    -------
    pandas.DataFrame
        A row per database, method and setting, with means over its `runs`, and their standard
        deviations as `mcc_sd` and so on if there are several. With `per_image`, a row per `id` and
        `seed` of each.
    """
    import pandas as pd

    from benchmark.analysis.rows import image_rows, row
    from benchmark.analysis.selection import select

    protocol: dict[str, Any] = {"split": split, "region": region, "average": average}
    rows = select(
        _folders(results), listed(db), listed(method), with_study=with_study, by=by, **protocol
    )
    if per_image:
        return pd.DataFrame(cells for shown in rows for cells in image_rows(shown))
    return pd.DataFrame(map(row, rows))


def _folders(results: Name | Sequence[Name]) -> list[Path]:
    if not (names := listed(results)):
        raise BenchmarkError("No results folder is named. Give one, such as results/runs.")
    return [Path(name) for name in names]


def _difference_rows(differences: Sequence[Difference]) -> pd.DataFrame:
    import pandas as pd

    from benchmark.reporting.comparison import difference_row

    return pd.DataFrame(map(difference_row, differences))


@public(_difference_rows)
def compare(
    a: str,
    b: str | Sequence[str],
    db: Name,
    *,
    scores: str | Sequence[str] = (),
    with_study: bool = False,
    split: Name | None = None,
    region: str | None = None,
    average: str | None = None,
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
) -> Sequence[Difference]:
    """Compare A with each B, image by image. It gives differences, intervals and corrected tests.

    Parameters
    ----------
    a : str
        The method of a stored record, as METHOD or METHOD@SETTING.
    b : str or list of str
        The methods to compare it with.
    db : str or path
        The database of the records.
    scores : str or list of str
        Test only these scores, such as mcc. By default all.
    with_study : bool
        Also find A and B among the study's rows, which come with the package.
    split : str or path, optional
        Needed if the records differ in their split.
    region : str, optional
        fov or frame, if the records differ in it.
    average : str, optional
        images or pooled, if the records differ in it.
    results : path or list of paths
        The folders of the records. By default results/runs.

    Returns
    -------
    pandas.DataFrame
        A row for each B and each score.
    """
    from benchmark.analysis.selection import rows_to_compare
    from benchmark.reporting import comparison

    protocol: dict[str, Any] = {"split": split, "region": region, "average": average}
    names = [a, *listed(b)]
    rows = rows_to_compare(names, fspath(db), _folders(results), with_study=with_study, **protocol)
    return comparison.compare(rows, listed(scores))


@public(unchanged)
def report(
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
    *,
    db: Name | Sequence[Name] = (),
    method: str | Sequence[str] = (),
    with_study: bool = False,
    out: Name | None = None,
    figures: Name | None = None,
    figure_format: str | None = None,
    data: Name | None = None,
    jobs: int | None = None,
    progress: bool = False,
) -> Path:
    """Write one HTML page of tables, curves and errors side by side. It works offline.

    Parameters
    ----------
    results : path or list of paths
        The folders of the records. By default results/runs.
    db : str, path or list of them
        Only these databases.
    method : str or list of str
        Only these methods. FILE.py:FUNCTION also runs that plug-in for its overlays.
    with_study : bool
        Add the study's rows, which come with the package.
    out : path, optional
        The page's file. By default report.html in the first results folder.
    figures : path, optional
        Also write each plot into this folder.
    figure_format : str, optional
        The format of those files: pdf (the default), svg or png.

    Returns
    -------
    Path
        The page's file.
    """
    from benchmark.reporting.page.writing import write_report

    options = resolve_options(locals(), own=["results", "out"])
    folders = _folders(results)
    if figure_format is not None and figures is None:
        raise BenchmarkError("--figure-format is for separate files: add --figures DIR.")
    page = folders[0] / "report.html" if out is None else Path(out)
    export = None if figures is None else (Path(figures), figure_format or "pdf")
    write_report(folders, listed(db), listed(method), page, export, options, with_study)
    return page


@public(unchanged)
def audit(
    db: Name,
    acc: str | float,
    sn: str | float,
    sp: str | float,
    *,
    f1: str | float | None = None,
    tolerance: str | float | None = None,
    split: str | None = None,
    images: str = "test",
    test_images: int | None = None,
    fov_margin: float | None = None,
    progress: bool = False,
) -> Audit:
    """Say whether a paper's Acc, Sn and Sp are possible.

    They are checked inside the FOV and on the whole frame. A failure rules a protocol out; a pass
    proves little. Built-in databases need no download.

    Parameters
    ----------
    db : str or path
        A name from `benchmark data list`, a folder or a CSV manifest.
    acc : str or float
        Accuracy as printed: 0.9442 or 94.42. Keep trailing zeros, in Python with a string.
    sn : str or float
        Sensitivity, in the same unit.
    sp : str or float
        Specificity, in the same unit.
    f1 : str or float, optional
        F1, as a hint. It never changes the verdict.
    tolerance : str or float, optional
        In the scores' unit. By default 1 in each score's last digit.
    images : str
        test for the split's test images, or all for every image.
    test_images : int, optional
        The scores are of an unknown choice of so many images.
    fov_margin : float, optional
        How far the FOV's area may be off, in percent. By default 2 where it is estimated, else 0.

    Returns
    -------
    Audit
        Has `verdict` (fov, frame, both or neither) and the `cases` behind it.
    """
    arguments = locals()
    from benchmark.analysis.auditing import verdict

    return verdict.audit(**arguments)
