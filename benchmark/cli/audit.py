"""`benchmark audit`."""

from typing import Annotated

from typer import Option

from benchmark.cli import shared


def audit(
    database: Annotated[
        str,
        Option(
            "--db",
            metavar="DB",
            help="A name from `benchmark data list`, a folder or a CSV manifest.",
        ),
    ],
    acc: Annotated[str, Option(metavar="SCORE", help="Accuracy as printed: 0.9442 or 94.42.")],
    sn: Annotated[str, Option(metavar="SCORE", help="Sensitivity, in the same unit.")],
    sp: Annotated[str, Option(metavar="SCORE", help="Specificity, in the same unit.")],
    f1: Annotated[
        str | None, Option(metavar="SCORE", help="F1, as a hint. It never changes the verdict.")
    ] = None,
    tolerance: Annotated[
        str | None,
        Option(metavar="T", help="In the scores' unit. By default 1 in each score's last digit."),
    ] = None,
    split: shared.Split = None,
    images: Annotated[
        str, Option(metavar="test|all", help="The split's test images, or every image.")
    ] = "test",
    test_images: Annotated[
        int | None, Option(metavar="N", help="An unknown choice of N among all images.")
    ] = None,
    fov_margin: Annotated[
        float | None,
        Option(
            metavar="PERCENT",
            help="How far the FOV's area may be off. By default 2 where it is estimated, else 0.",
        ),
    ] = None,
    form: shared.FormatWithoutCsv = "text",
) -> None:
    """Say whether a paper's Acc, Sn and Sp are possible.

    They are checked inside the FOV and on the whole frame.
    Built-in databases need no download. Keep trailing zeros: they set the tolerance.

    benchmark audit --db drive --acc 0.9442 --sn 0.7655 --sp 0.9704

    benchmark audit --db chase --acc 97.54 --sn 81.10 --sp 98.81 --test-images 8
    """
    from benchmark.analysis.auditing import verdict
    from benchmark.reporting.audit import render_audit

    result = verdict.audit(
        database,
        acc,
        sn,
        sp,
        f1=f1,
        tolerance=tolerance,
        split=split,
        images=images,
        test_images=test_images,
        fov_margin=fov_margin,
        progress=True,
    )
    print(render_audit(result, form), end="")
