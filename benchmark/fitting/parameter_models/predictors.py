"""Measure the eight predictors of a set of images."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import NamedTuple

import numpy as np

from benchmark.settings.setting import fov_width
from benchmark.settings.vessel_widths import widths_at_scale
from methods.arrays import Doubles, Image, Mask
from methods.optic_disc import find_disc

type Predictors = Mapping[str, float]  # by symbol; those that cannot be had are left out

MEANINGS = {
    "dr": "pixels per degree",
    "dn": "vessels, % of the FOV",
    "dod": "optic disc diameter, px",
    "ddf": "FOV diameter, px",
    "dnf": "pixels in the FOV",
    "dv1": "thin vessels' width, px",
    "dv2": "middling vessels' width, px",
    "dv3": "thick vessels' width, px",
}
NOT_FROM_PICTURES = ("dr", "dn")  # they need the camera's angle, and labels
WIDTHS = ("dv1", "dv2", "dv3")

_WIDTHS_KEPT = 1000  # of each picture, as quantiles; so all pictures weigh alike
_FEWEST_WIDTHS = 100  # with fewer, a picture shows no vessels to speak of


class PictureFacts(NamedTuple):
    fov_width: int
    fov_pixels: int
    disc_diameter: float | None
    widths: Sequence[float]
    vessel_percent: float | None = None


def measure_picture(image: Image, fov: Mask, reference: Mask | None = None) -> PictureFacts:
    pixels, disc = int(np.count_nonzero(fov)), find_disc(image, fov)
    widths = np.concatenate([[], *(segment.widths for segment in widths_at_scale(image, fov))])
    widths = widths[~np.isnan(widths)]
    shares = (np.arange(_WIDTHS_KEPT) + 0.5) / _WIDTHS_KEPT
    return PictureFacts(
        fov_width(fov),
        pixels,
        disc and disc.diameter,
        np.quantile(widths, shares).round(3).tolist() if len(widths) >= _FEWEST_WIDTHS else [],
        None if reference is None else 100 * int(np.count_nonzero(reference & fov)) / pixels,
    )


def summarise(pictures: Sequence[PictureFacts], angle: float | None = None) -> dict[str, float]:
    """Return the predictors of the images that show vessels; empty if none does."""
    pictures = [image for image in pictures if image.widths]
    if not pictures:
        return {}
    diameter = median(image.fov_width for image in pictures)
    discs = [image.disc_diameter for image in pictures if image.disc_diameter]
    percents = [image.vessel_percent for image in pictures if image.vessel_percent is not None]
    values = {
        "dr": angle and diameter / angle,
        "dn": fmean(percents) if percents else None,
        "dod": median(discs) if discs else None,
        "ddf": diameter,
        "dnf": median(image.fov_pixels for image in pictures),
        **dict(zip(WIDTHS, width_mixture(pooled_widths(pictures))[0], strict=True)),
    }
    return {name: round(float(value), 2) for name, value in values.items() if value is not None}


def rescaled(predictors: Predictors, ratio: float) -> Predictors:
    """Return the predictors that the same images would have if `ratio` times as wide."""
    powers = {"dn": 0, "dnf": 2}
    return {name: value * ratio ** powers.get(name, 1) for name, value in predictors.items()}


def pooled_widths(pictures: Sequence[PictureFacts]) -> Doubles:
    widths = np.concatenate([image.widths for image in pictures])
    return np.sort(widths)[len(pictures) // 2 :: len(pictures)]  # as many as one picture has


def width_mixture(widths: Doubles) -> Doubles:
    """Fit three Gaussians. Return rows of their means, deviations and weights, by rising mean."""
    from sklearn.mixture import GaussianMixture

    # Started from quantiles and run to the end, or the means would depend on the seed.
    start = np.quantile(widths, [1 / 6, 1 / 2, 5 / 6])[:, None]
    mixture = GaussianMixture(
        3, covariance_type="diag", tol=1e-6, max_iter=10_000, means_init=start, random_state=0
    ).fit(widths[:, None])
    rows = np.array([mixture.means_[:, 0], np.sqrt(mixture.covariances_[:, 0]), mixture.weights_])
    return np.asarray(rows[:, rows[0].argsort()], np.float64)
