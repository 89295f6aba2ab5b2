"""The functions on arrays."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from benchmark.base.errors import BenchmarkError
from benchmark.base.options import Name
from benchmark.running.segmenter import make_locator, make_segmenter
from benchmark.scoring.counts import Scores, count, scores
from benchmark.scoring.maps import cut
from benchmark.scoring.ranking import Ranking
from benchmark.settings.setting import MethodName
from benchmark.settings.vessel_widths import (
    LENGTH_LIMIT,
    Measures,
    measures_at_scale,
    require_length_limit,
    widths_at_scale,
)
from databases.fov import estimate_fov
from databases.images import as_image, as_mask
from databases.masks import is_surround
from methods.arrays import Image, Mask, is_binary
from methods.pipeline import Segmentation as Segmentation
from methods.registry import DEFAULT
from methods.widths.measuring import Segment

_FEW_PIXELS = 1000  # a patch smaller than this may well lie mostly on a vessel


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
    """Segment the vessels of a fundus image.

    Parameters
    ----------
    image : array_like
        H x W x 3 (RGB) or H x W, as uint8, uint16 or float in [0, 1]. It is reduced to 8 bits.
    method : str or function
        A name from `benchmark methods`, FILE.py:FUNCTION or a function.
    fov : array_like, optional
        H x W, True inside the field of view. By default it is estimated.
    params : str or path
        published (the setting nearest in FOV width, scaled), predicted, or a saved setting's file.
    objective : str
        The score that a predicted setting aims at: acc, auc or mcc.
    model : path, optional
        A supervised method's model. By default the shipped one.
    **parameters
        Parameters of the method, in pixels of this image.

    Returns
    -------
    Segmentation
        Has `score`, `mask` and `fov`, each H x W, and `blank`. A network's also has `quality`,
        the F1 to expect from 0 to 1, and `doubt`, which is empty or says why not to trust it.
    """
    segmenter = make_segmenter(method, parameters, params, model, objective)
    return segmenter(*_with_fov(image, fov))


def widths(
    image: ArrayLike,
    fov: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    *,
    min_length: float = LENGTH_LIMIT,
    method: MethodName | None = None,
    model: Name | None = None,
) -> list[Segment]:
    """Measure the widths of an image's vessels by Bankhead's method.

    Parameters
    ----------
    image : array_like
        As for `segment`.
    fov : array_like, optional
        By default it is estimated.
    mask : array_like, optional
        The vessels to measure, in place of `method`.
    min_length : float
        Drop segments up to this percentage of the FOV width.
    method : str or function, optional
        The method that locates the vessels. By default compact.
    model : path, optional
        That method's model. By default the shipped one.

    Returns
    -------
    list of Segment
        Each has `widths` (NaN in gaps), `length`, and `centres`, `left` and `right` as row and
        column.
    """
    require_length_limit(min_length)
    pixels, inside = _with_fov(image, fov)
    vessels = _located(pixels, inside, mask, method, model)
    return widths_at_scale(pixels, inside, min_length, vessels)


def measures(
    image: ArrayLike,
    fov: ArrayLike | None = None,
    mask: ArrayLike | None = None,
    *,
    min_length: float = LENGTH_LIMIT,
    method: MethodName | None = None,
    model: Name | None = None,
) -> Measures:
    """Measure an image's vessels as a whole. Arteries and veins are not told apart.

    Parameters
    ----------
    image : array_like
        As for `segment`.
    fov : array_like, optional
        By default it is estimated.
    mask : array_like, optional
        The vessels to measure, in place of `method`.
    min_length : float
        Widths and tortuosity leave out segments up to this percentage of the FOV width.
    method : str or function, optional
        The method that locates the vessels. By default compact.
    model : path, optional
        That method's model. By default the shipped one.

    Returns
    -------
    Measures
        Has `mean_width_percent` and `median_width_percent` (of the FOV width), `vessel_density`
        (percent of the FOV), `tortuosity` and `fractal_dimension`. NaN where there is no vessel.
    """
    require_length_limit(min_length)
    pixels, inside = _with_fov(image, fov)
    vessels = _located(pixels, inside, mask, method, model)
    return measures_at_scale(pixels, inside, min_length, vessels)


def _located(
    image: Image, fov: Mask, mask: ArrayLike | None, method: MethodName | None, model: Name | None
) -> Mask | None:
    if mask is None:
        locator = make_locator(method, model)
        return locator(image, fov).mask if locator else None
    if method or model:
        raise BenchmarkError("`mask` locates the vessels already: leave out `method` and `model`.")
    vessels = _mask_like(mask, "mask", image, "image")
    _refuse_inverted(vessels, "mask", fov)
    return vessels


def _refuse_inverted(vessels: Mask, what: str, fov: Mask) -> None:
    if 2 * np.count_nonzero(vessels & fov) > np.count_nonzero(fov) > _FEW_PIXELS:
        raise BenchmarkError(f"The {what} looks inverted: most of the FOV is marked as vessel.")


def _with_fov(image: ArrayLike, fov: ArrayLike | None) -> tuple[Image, Mask]:
    pixels = as_image(image)
    if fov is None:
        return pixels, estimate_fov(pixels)
    return pixels, _mask_like(fov, "fov", pixels, "image")


def evaluate(
    prediction: Segmentation | ArrayLike,
    reference: ArrayLike,
    fov: ArrayLike | None = None,
    threshold: float | None = None,
) -> Scores:
    """Score a prediction against a reference label.

    Parameters
    ----------
    prediction : Segmentation or array_like
        A result of `segment`, a mask or a score map. uint8 and uint16 maps count as fractions of
        their range.
    reference : array_like
        H x W, True on vessels.
    fov : array_like, optional
        The pixels that count. Only a result of `segment` has its own.
    threshold : float, optional
        Where a score map is cut: by default 0.5. A map outside [0, 1] needs it.

    Returns
    -------
    Scores
        Has `mcc`, `acc`, `sn`, `sp`, `auc` and `f1`, in percent. A mask has no AUC.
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
    _refuse_inverted(truth, "reference", region)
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
