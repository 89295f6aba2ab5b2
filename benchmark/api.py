"""The Python API. Bad input raises ValueError, with a message that names the cause."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmark import runner, trainer, tuner
from benchmark.auditing.verdict import audit
from benchmark.batch.batching import run_batch
from benchmark.batch.segmenting import SegmentTask
from benchmark.errors import BenchmarkError, require_known
from benchmark.files import write_file
from benchmark.options import DEFAULT_RESULTS, PICTURES, Options, expand
from benchmark.outside.scoring import score_predictions
from benchmark.prediction import predicting
from benchmark.records import Record
from benchmark.reporting import comparison
from benchmark.reporting.page.api import report
from benchmark.reporting.rows import row
from benchmark.saved_settings import require_setting_name
from benchmark.scoring.counts import Scores, count, scores
from benchmark.scoring.maps import cut
from benchmark.scoring.ranking import Ranking
from benchmark.search.space import Request
from benchmark.segmenter import make_segmenter
from benchmark.selection import records_to_compare
from benchmark.settings import MethodName
from benchmark.spreadsheet import original_text
from benchmark.vessel_widths import LENGTH_LIMIT, require_length_limit, widths_at_scale
from databases import fov as fov_estimation
from databases.images import as_image, as_mask, is_surround, read_image, read_mask
from methods.arrays import Image, Mask, is_binary
from methods.pipeline import Segmentation
from methods.plugin import plugin
from methods.registry import DEFAULT
from methods.widths.measuring import Segment

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Scores",
    "Segmentation",
    "audit",
    "compare",
    "estimate_fov",
    "evaluate",
    "plugin",
    "predict",
    "read_image",
    "read_mask",
    "report",
    "run",
    "score",
    "segment",
    "segment_files",
    "train",
    "tune",
    "widths",
]

_FEW_PIXELS = 1000  # a patch smaller than this may well lie mostly on a vessel

Name = str | PathLike[str]


def estimate_fov(image: ArrayLike) -> Mask:
    """The field of view of a photograph: H x W, bool."""
    return fov_estimation.estimate_fov(as_image(image))


def segment(
    image: ArrayLike,
    method: MethodName = DEFAULT,
    fov: ArrayLike | None = None,
    *,
    params: Name = "published",
    objective: str = "acc",
    model: Name | None = None,
    **parameters: object,
) -> Segmentation:
    """Find the vessels of a photograph.

    `image` is H x W x 3 (RGB) or H x W, as uint8, uint16 or float in [0, 1]. `fov` is estimated if
    left out. Parameters are in pixels of this image; those left out take the published setting
    nearest in FOV width, or what `params` says: "predicted" (for `objective`), or a saved setting.
    A supervised method uses its shipped model, or the file `model`.
    """
    segmenter = make_segmenter(
        method, parameters, fspath(params), None if model is None else fspath(model), objective
    )
    return segmenter(*_with_fov(image, fov))


def widths(
    image: ArrayLike,
    fov: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    *,
    min_length: float = LENGTH_LIMIT,
) -> list[Segment]:
    """Measure the vessels of a photograph, or those that `mask` marks, by Bankhead's method.

    Segments no longer than `min_length`, in percent of the FOV width, are left out.
    """
    require_length_limit(min_length)
    pixels, inside = _with_fov(image, fov)
    vessels = None if mask is None else _mask_like(mask, "mask", pixels, "image")
    return widths_at_scale(pixels, inside, min_length, vessels)


def _with_fov(image: ArrayLike, fov: ArrayLike | None) -> tuple[Image, Mask]:
    pixels = as_image(image)
    if fov is None:
        return pixels, fov_estimation.estimate_fov(pixels)
    return pixels, _mask_like(fov, "fov", pixels, "image")


def segment_files(
    images: Name | Sequence[Name],
    out: Name,
    method: MethodName = DEFAULT,
    *,
    params: Name = "published",
    objective: str = "acc",
    model: Name | None = None,
    save: str | Sequence[str] = (),
    jobs: int | None = None,
    progress: bool = False,
    **parameters: object,
) -> "pd.DataFrame":
    """`benchmark segment`: the status rows. A picture that fails is a row, not an exception."""
    import pandas as pd

    segmenter = make_segmenter(
        method, parameters, fspath(params), None if model is None else fspath(model), objective
    )
    paths = [Path(name) for name in _names(images)]
    tally = run_batch(SegmentTask(segmenter, _names(save)), paths, Path(out), jobs, not progress)
    text = dict.fromkeys(["input", "name", "reason"], original_text)
    numbers = {str(name): [""] for name in pd.read_csv(tally.table, nrows=0) if name not in text}
    return pd.read_csv(tally.table, converters=text, keep_default_na=False, na_values=numbers)


def evaluate(
    prediction: Segmentation | ArrayLike,
    reference: ArrayLike,
    fov: ArrayLike | None = None,
    threshold: float | None = None,
) -> Scores:
    """Score a prediction against a reference, in percent, inside `fov`.

    `prediction` is a result of `segment`, a mask, or a score map. A map is cut at `threshold`, by
    default 0.5; uint8 and uint16 maps count as fractions of their full range. A mask has no AUC.
    `fov` may be left out for a result of `segment`, which carries its own.
    """
    if threshold is not None and not math.isfinite(threshold):
        raise BenchmarkError(f"threshold={threshold} is not valid: give a number.")
    if isinstance(prediction, Segmentation):
        values, fov = prediction.score, prediction.fov if fov is None else fov
    elif fov is None:
        raise BenchmarkError(
            "Scores are taken inside the FOV: give fov, from benchmark.estimate_fov(image) for "
            "example, or an array of True for the whole frame."
        )
    else:
        values = np.asarray(prediction)
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise BenchmarkError(
            f"The prediction is {values.dtype} of shape {values.shape}: give H x W numbers."
        )
    truth = _mask_like(reference, "reference", values, "prediction")
    region = _mask_like(fov, "fov", values, "prediction")
    if not region.any():
        raise BenchmarkError("The fov is empty, so there is nothing to score.")
    if 2 * np.count_nonzero(truth & region) > np.count_nonzero(region) > _FEW_PIXELS:
        raise BenchmarkError("The reference looks inverted: most of the FOV is marked as vessel.")
    if isinstance(prediction, Segmentation):
        mask = prediction.mask if threshold is None else (values > threshold) & prediction.fov
    else:
        mask = cut(values, region, threshold)
        if is_binary(values[region]):
            return scores(count(mask, truth, region), None)
    return scores(count(mask, truth, region), Ranking(values, truth, region).auc())


def _mask_like(given: ArrayLike, what: str, other: NDArray[Any], other_name: str) -> Mask:
    mask = as_mask(given, what)
    if what == "fov" and is_surround(mask):
        raise BenchmarkError("The fov looks inverted: it must be True inside the field of view.")
    if mask.shape != other.shape[:2]:
        raise BenchmarkError(
            f"The {what} has the shape {mask.shape}, but the {other_name} {other.shape[:2]}."
        )
    return mask


def run(
    db: Name | Sequence[Name], method: MethodName | Sequence[MethodName], **keywords: Any
) -> "pd.DataFrame":
    """`benchmark run`: a row per database and method, and one for each second observer.

    A keyword is an option of the command (`split="first-n"`), `progress=True`, or else a parameter
    of the methods (`threshold=0.2`).
    """
    options, given = _split_keywords(keywords)
    return _frame(runner.run(_names(db), _methods(method), given, options))


def tune(
    db: Name | Sequence[Name],
    method: MethodName | Sequence[MethodName],
    *,
    ranges: Mapping[str, object] | None = None,
    max_images: int | None = None,
    max_rounds: int | None = None,
    random_start: bool = False,
    **keywords: Any,
) -> "pd.DataFrame":
    """`benchmark tune`: the rows of the tuned settings on the test images.

    `ranges` gives a parameter's values, as in `{"window": range(10, 21)}`. Other keywords are as
    for `run`.
    """
    options, given = _split_keywords(keywords)
    request = Request(ranges or {}, max_images, max_rounds, random_start)
    return _frame(tuner.tune(_names(db), _methods(method), given, options, request)[1])


def score(
    predictions: Name,
    db: Name,
    name: str | None = None,
    *,
    threshold: float | None = None,
    train_predictions: Name | None = None,
    resize: bool = False,
    **keywords: Any,
) -> "pd.DataFrame":
    """`benchmark score`: the rows of a folder of predictions, and of the second observer."""
    options, unknown = _split_keywords(keywords)
    for key in unknown:
        require_known("keyword of score", key, [one.name for one in fields(Options)])
    training = None if train_predictions is None else Path(train_predictions)
    return _frame(
        score_predictions(Path(predictions), fspath(db), name, options, threshold, training, resize)
    )


def compare(
    a: str,
    b: str | Sequence[str],
    db: Name,
    *,
    scores: str | Sequence[str] = (),
    split: str | None = None,
    region: str | None = None,
    average: str | None = None,
    results: Name | Sequence[Name] = DEFAULT_RESULTS,
) -> "pd.DataFrame":
    """`benchmark compare`: a row for each of `b` and each score, from stored records."""
    import pandas as pd

    folders = [Path(name) for name in _names(results)]
    records = records_to_compare([a, *_names(b)], fspath(db), folders, split, region, average)
    return pd.DataFrame(map(comparison.difference_row, comparison.compare(records, _names(scores))))


def predict(
    db: Name,
    method: str,
    *,
    out: Name | None = None,
    angle: float | None = None,
    disc_diameter: float | None = None,
    vessel_percent: float | None = None,
    use_labels: bool = False,
    max_images: int = predicting.MOST_PICTURES,
    **keywords: Any,
) -> predicting.Predicted:
    """`benchmark predict`: `.parameters` for `segment`, `.predictors` and `.warnings`.

    `out` saves the setting. Other keywords are as for `run`.
    """
    options, given = _split_keywords(keywords)
    if out is not None:
        require_setting_name(Path(out))
    known = predicting.Known(angle, disc_diameter, vessel_percent)
    found = predicting.predict(fspath(db), method, given, options, known, use_labels, max_images)
    if out is not None:
        write_file(Path(out), found.file())
    return found


def train(
    db: Name | Sequence[Name],
    method: str | Sequence[str],
    *,
    all_images: bool = False,
    out: Name | None = None,
    **keywords: Any,
) -> list[Path]:
    """`benchmark train`: the files of the models. Keywords are as for `run`."""
    options, given = _split_keywords(keywords)
    path = None if out is None else Path(out)
    return trainer.train(_names(db), _names(method), given, options, all_images, path)


def _split_keywords(keywords: Mapping[str, Any]) -> tuple[Options, dict[str, Any]]:
    given = dict(keywords)
    names = [one.name for one in fields(Options) if one.name in given]
    chosen = {name: value for name in names if (value := given.pop(name)) is not None}
    conversions: dict[str, Callable[[Any], object]] = {
        **dict.fromkeys(["params", "model", "train_db"], fspath),
        **dict.fromkeys(["data", "results", "out"], Path),
        "save": lambda kinds: expand(_names(kinds), PICTURES),
    }
    chosen |= {name: conversions[name](chosen[name]) for name in conversions.keys() & chosen}
    return Options(**{"quiet": not given.pop("progress", False), **chosen}), given


def _frame(records: Sequence[Record]) -> "pd.DataFrame":
    import pandas as pd

    return pd.DataFrame([row(record) for record in records])


def _methods(given: MethodName | Sequence[MethodName]) -> list[MethodName]:
    return [given] if isinstance(given, str) or callable(given) else list(given)


def _names(given: Name | Sequence[Name]) -> list[str]:
    return [fspath(name) for name in ([given] if isinstance(given, str | PathLike) else given)]
