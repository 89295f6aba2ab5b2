"""`benchmark compare`."""

from typing import Annotated

from typer import Argument, Option

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS
from benchmark.cli import shared


def compare(
    names: Annotated[
        list[str],
        Argument(metavar="A B...", help="Methods of stored records, as METHOD or METHOD@SETTING."),
    ],
    database: shared.OneDatabase,
    scores: Annotated[
        list[str] | None,
        Option("--score", metavar="SCORE", help="Test only these, such as mcc. By default all."),
    ] = None,
    split: Annotated[str | None, Option(metavar="NAME", help="If records differ in it.")] = None,
    region: Annotated[str | None, Option(metavar="fov|frame", help="Likewise.")] = None,
    average: Annotated[str | None, Option(metavar="images|pooled", help="Likewise.")] = None,
    form: shared.Format = "text",
    results: shared.ManyResults = None,
) -> None:
    """Compare A with each B, image by image. It gives differences, intervals and corrected tests.

    benchmark compare mine azzopardi --db drive

    benchmark compare mine "nguyen@tuned for Acc" second-observer --db drive --score mcc
    """
    from benchmark.analysis.selection import records_to_compare
    from benchmark.reporting import comparison
    from benchmark.reporting.tables import FORMATS

    require_known("format", form, FORMATS)
    folders = results or [DEFAULT_RESULTS]
    records = records_to_compare(names, database, folders, split, region, average)
    print(comparison.render_differences(comparison.compare(records, scores or ()), form), end="")
