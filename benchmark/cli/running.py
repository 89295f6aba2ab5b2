"""Prints what `run`, `tune`, `train`, `score` and `predict` return."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from benchmark.base.errors import require_known
from benchmark.base.options import DEFAULT_RESULTS, Name
from benchmark.cli.compilation import explaining_compilation

if TYPE_CHECKING:
    from benchmark.fitting.search.outcome import Outcome
    from benchmark.running.predicting import Predicted
    from benchmark.storage.records import Record


def run(call: Callable[[], list[Record]], format: str = "text") -> None:
    """benchmark run --db stare --method azzopardi

    benchmark run --db my-folder --method azzopardi --set threshold=0.16 --save overlays
    """
    with explaining_compilation():
        score(call, format)


def score(call: Callable[[], list[Record]], format: str = "text") -> None:
    """benchmark score my-maps --db drive --name mine

    benchmark score seed-2-maps --db stare --name mine --seed 2 --train-db drive

    benchmark score test-maps --db drive --name mine --train-predictions training-maps
    """
    from benchmark.reporting.tables import FORMATS, render

    require_known("format", format, FORMATS)
    print(render(call(), format), end="")


def tune(call: Callable[[], tuple[list[Outcome], list[Record]]], format: str = "text") -> None:
    """benchmark tune --db drive --method nguyen --objective mcc

    benchmark tune --db my-folder --method nguyen --range window=15:31:2 --set preprocess=pad

    benchmark tune --db my-folder --method compact --model shipped
    """
    from benchmark.reporting.markup import RENDERERS
    from benchmark.reporting.searches import best_tables
    from benchmark.reporting.tables import FORMATS, render, render_tables

    require_known("format", format, FORMATS)
    with explaining_compilation():
        outcomes, records = call()
    if format in RENDERERS and outcomes:
        print(render_tables(best_tables(outcomes), format))
    print(render(records, format), end="")


def train(call: Callable[[], list[Path]]) -> None:
    """benchmark train --db drive --method soares

    benchmark train --db my-folder --method sofka --all-images --out clinic.npz

    benchmark train --db five --method compact --all-images --init shipped --out mine.safetensors
    """
    with explaining_compilation():
        print(*call(), sep="\n")


def predict(
    call: Callable[[], Predicted],
    db: str,
    out: str | None = None,
    plot: str | None = None,
    format: str = "text",
    results: Name = DEFAULT_RESULTS,
) -> None:
    """benchmark predict --db photos --method nguyen --out camera.json

    Parameters
    ----------
    out
        The setting's file. By default in RESULTS/predicted.
    plot
        Draw the histogram of widths into this .png, .svg or .pdf file.
    format
        text, markdown, latex or json.
    """
    from benchmark.base.console import say
    from benchmark.reporting.markup import RENDERERS
    from benchmark.reporting.prediction import render_predicted
    from benchmark.storage.files import write_file
    from benchmark.storage.saved_settings import default_path

    require_known("format", format, [*RENDERERS, "json"])
    if plot:
        from benchmark.reporting import figures, prediction_plots

        figures.require_figure_name(Path(plot))
    with explaining_compilation():
        predicted = call()
    folder = Path(results, "predicted")
    path = Path(out or default_path(folder, db, predicted.method, predicted.file()))
    if not out:
        write_file(path, predicted.file())
    if plot:
        figures.write_figure(prediction_plots.width_histograms({db: predicted.widths}), Path(plot))
    print(render_predicted(predicted, path, format), end="")
    say(f"Saved. Use it with: --method {predicted.method} --params {path}")
