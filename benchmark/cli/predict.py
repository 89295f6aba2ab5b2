"""`benchmark predict`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS, Options
from benchmark.cli import shared


def predict(
    source: Annotated[
        str, Option("--db", metavar="FOLDER", help="One camera's pictures, or a database.")
    ],
    method: Annotated[
        str, Option("--method", metavar="METHOD", help="A classical method, such as nguyen.")
    ],
    out: Annotated[
        Path | None,
        Option(metavar="FILE", help="Where to save the setting. By default in RESULTS/predicted."),
    ] = None,
    objective: shared.PredictedFor = "acc",
    changes: shared.Changes = None,
    angle: Annotated[
        float | None, Option(metavar="DEGREES", help="The camera's field of view.")
    ] = None,
    disc_diameter: Annotated[
        float | None, Option(metavar="PX", help="In place of the estimate.")
    ] = None,
    vessel_percent: Annotated[
        float | None, Option(metavar="P", help="The share of the FOV that labels would mark.")
    ] = None,
    use_labels: Annotated[
        bool, Option("--use-labels", help="Count that share on the database's training images.")
    ] = False,
    max_images: Annotated[int, Option(metavar="N", help="Measure so many pictures.")] = 30,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw the histogram of widths: .png, .svg, .pdf.")
    ] = None,
    form: shared.FormatWithoutCsv = "text",
    jobs: shared.Jobs = None,
    data: shared.Data = None,
    results: shared.Results = DEFAULT_RESULTS,
) -> None:
    """Predict a method's parameters for a new camera, without labels.

    benchmark predict --db photos --method nguyen --out camera.json
    """
    from benchmark.base.console import say
    from benchmark.reporting.markup import RENDERERS
    from benchmark.reporting.prediction import render_predicted
    from benchmark.running import predicting
    from benchmark.storage.files import write_file
    from benchmark.storage.saved_settings import default_path, require_setting_name

    require_known("format", form, [*RENDERERS, "json"])
    if out:
        require_setting_name(out)
    if plot:
        from benchmark.reporting import figures, prediction_plots

        figures.require_figure_name(plot)
    options = Options(objective=objective, jobs=jobs, data=data, results=results)
    known = predicting.Known(angle, disc_diameter, vessel_percent)
    with shared.explaining_compilation():
        given = shared.assignments(changes)
        found = predicting.predict(source, method, given, options, known, use_labels, max_images)
    path = out or default_path(results, source, found.method, found.file())
    write_file(path, found.file())
    if plot:
        figures.write_figure(prediction_plots.width_histograms({source: found.widths}), plot)
    print(render_predicted(found, path, form), end="")
    say(f"Saved. Use it with: --method {found.method} --params {path}")
