"""The Python API. Bad input raises ValueError, with a message that names the cause."""

from collections.abc import Sequence
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmark import runner
from benchmark.errors import BenchmarkError
from benchmark.options import DEFAULT_RESULTS, PICTURES, Options, expand
from benchmark.reporting.rows import row
from benchmark.scoring.counts import Scores, count, scores
from benchmark.scoring.ranking import Ranking
from benchmark.settings import changes_for, find_method, published
from databases import fov as fov_estimation
from databases.images import as_image, as_mask, read_image, read_mask
from methods import pipeline
from methods.arrays import Mask
from methods.pipeline import Segmentation

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "Scores",
    "Segmentation",
    "estimate_fov",
    "evaluate",
    "read_image",
    "read_mask",
    "run",
    "segment",
]

Name = str | PathLike[str]


def estimate_fov(image: ArrayLike) -> Mask:
    """The field of view of a photograph: H x W, bool."""
    return fov_estimation.estimate_fov(as_image(image))


def segment(
    image: ArrayLike, method: str, fov: ArrayLike | None = None, **parameters: object
) -> Segmentation:
    """Find the vessels of a photograph.

    `image` is H x W x 3 (RGB) or H x W, as uint8, uint16 or float in [0, 1]. `fov` is estimated if
    left out. Parameters are in pixels of this image; those left out take the published setting
    nearest in FOV width.
    """
    kind = find_method(method)
    setting = published(kind, None, changes_for(kind, parameters))
    pixels = as_image(image)
    if fov is None:
        inside = fov_estimation.estimate_fov(pixels)
    else:
        inside = _mask_like(fov, "fov", pixels, "image")
    return pipeline.segment(setting.for_fov(inside), pixels, inside, {})


def evaluate(
    prediction: Segmentation | ArrayLike,
    reference: ArrayLike,
    fov: ArrayLike | None = None,
    threshold: float = 0.5,
) -> Scores:
    """Score a prediction against a reference, in percent, inside `fov`.

    `prediction` is a result of `segment`, a mask, or a score map that is cut at `threshold`;
    8- and 16-bit maps count as fractions of their full range. A mask has no AUC. `fov` may be
    left out for a result of `segment`, which carries its own.
    """
    if isinstance(prediction, Segmentation):
        score, mask = prediction.score, prediction.mask
        fov = prediction.fov if fov is None else fov
    elif fov is None:
        raise BenchmarkError(
            "Scores are taken inside the FOV: give fov, from benchmark.estimate_fov(image) for "
            "example, or an array of True for the whole frame."
        )
    else:
        score = mask = np.asarray(prediction)
    truth = _mask_like(reference, "reference", mask, "prediction")
    region = _mask_like(fov, "fov", mask, "prediction")
    if not region.any():
        raise BenchmarkError("The fov is empty, so there is nothing to score.")
    if not isinstance(prediction, Segmentation):
        return _evaluate_array(score, truth, region, threshold)
    return scores(count(mask, truth, region), Ranking(score, truth, region).auc())


def _evaluate_array(values: NDArray[Any], truth: Mask, region: Mask, threshold: float) -> Scores:
    if values.ndim != 2 or values.dtype.kind not in "biuf":
        raise BenchmarkError(
            f"The prediction is {values.dtype} of shape {values.shape}: give H x W numbers."
        )
    inside = values[region]
    if not np.isfinite(inside).all():
        raise BenchmarkError("The prediction holds NaN or infinite values inside the FOV.")
    full = np.iinfo(values.dtype).max if values.dtype in (np.uint8, np.uint16) else 1
    top = inside.max()
    if top in (0, 1, 255, full) and ((inside == 0) | (inside == top)).all():
        return scores(count(values != 0, truth, region), None)
    mask = values > threshold * full
    return scores(count(mask, truth, region), Ranking(values, truth, region).auc())


def _mask_like(given: ArrayLike, what: str, other: NDArray[Any], other_name: str) -> Mask:
    mask = as_mask(given, what)
    if mask.shape != other.shape[:2]:
        raise BenchmarkError(
            f"The {what} has the shape {mask.shape}, but the {other_name} {other.shape[:2]}."
        )
    return mask


def run(
    db: Name | Sequence[Name],
    method: str | Sequence[str],
    *,
    params: Name = "published",
    split: str | None = None,
    region: str = "fov",
    average: str = "images",
    seed: int = 0,
    jobs: int | None = None,
    data: Name | None = None,
    results: Name = DEFAULT_RESULTS,
    save: str | Sequence[str] = (),
    out: Name | None = None,
    progress: bool = False,
    **parameters: object,
) -> "pd.DataFrame":
    """`benchmark run`: a row per database and method, and one for each second observer.

    The keywords are the command's options; any other is a parameter of the methods.
    """
    import pandas as pd

    options = Options(
        params=fspath(params),
        split=split,
        region=region,
        average=average,
        seed=seed,
        jobs=jobs,
        data=None if data is None else Path(data),
        results=Path(results),
        save=expand(_names(save), PICTURES),
        out=None if out is None else Path(out),
        quiet=not progress,
    )
    records = runner.run(_names(db), _names(method), parameters, options)
    return pd.DataFrame([row(record) for record in records])


def _names(given: Name | Sequence[Name]) -> list[str]:
    return [fspath(name) for name in ([given] if isinstance(given, str | PathLike) else given)]
