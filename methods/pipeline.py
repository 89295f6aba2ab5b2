"""A method's steps in order, with the guarantees that hold for all methods."""

from dataclasses import dataclass

import numpy as np

from methods.arrays import Image, Mask, Plane, Score
from methods.contract import Method, Model


@dataclass(frozen=True, eq=False)
class Segmentation:
    """The arrays are H x W."""

    score: Score  # float32, higher is more vessel; outside the FOV, the lowest score inside it
    mask: Mask  # the vessels; none lies outside the FOV
    fov: Mask
    blank: bool = False  # the photograph showed nothing inside its FOV
    quality: float | None = None  # of a network's mask: its expected F1, from 0 to 1
    doubt: str = ""  # why a network's mask should not be trusted


def segment(method: Method, image: Image, fov: Mask, model: Model) -> Segmentation:
    return segment_plane(method, method.prepare(image, fov), fov, model)


def segment_plane(method: Method, plane: Plane, fov: Mask, model: Model) -> Segmentation:
    score = score_of(method, plane, fov, model)
    mask = mask_of(method, score, plane, fov, model)
    lowest = score.min(where=fov, initial=np.inf) if fov.any() else 0
    return Segmentation(np.where(fov, score, np.float32(lowest)), mask, fov, plane.blank)


def score_of(method: Method, plane: Plane, fov: Mask, model: Model) -> Score:
    # Methods stretch their response, so on a blank picture they would mark rounding noise.
    return np.zeros(fov.shape, np.float32) if plane.blank else method.respond(plane, model)


def mask_of(method: Method, score: Score, plane: Plane, fov: Mask, model: Model) -> Mask:
    return np.zeros_like(fov) if plane.blank else method.decide(score, plane, model) & fov
