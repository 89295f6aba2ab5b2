"""Data augmentation that spoils a photograph as clinics' cameras do, before any normalisation."""

import cv2
import numpy as np
from numpy.random import Generator

from methods.arrays import Floats, Image, Mask

_GAMMA = 2.2  # between a file's values and light
_WIDTH = 640  # px; the lengths below are for a picture of this width


def degraded(image: Image, fov: Mask, rng: Generator) -> Image:
    """Return the photograph with a random half of the faults, each of random strength."""
    light = np.asarray((image / np.float32(255)) ** _GAMMA, np.float32)
    for fault in (_unevenly_lit, _hazy, _blurred, _underexposed):
        if rng.random() < 0.5:
            light = fault(light, fov, rng)
    values = 255 * light.clip(0, 1) ** (1 / _GAMMA)
    if rng.random() < 0.25:
        values += rng.uniform(0, 1.5) * (values - _gaussian(values, rng.uniform(0.7, 2)))
    photograph = values.round().clip(0, 255).astype(np.uint8)
    return _compressed(photograph, int(rng.integers(30, 96))) if rng.random() < 0.5 else photograph


def _unevenly_lit(light: Floats, fov: Mask, rng: Generator) -> Floats:
    gain = np.exp(rng.uniform(0, 0.9) * _smooth_field(fov, rng) + rng.normal(0, 0.25, 3))
    return np.asarray(light * gain, np.float32)


def _hazy(light: Floats, fov: Mask, rng: Generator) -> Floats:
    """A cataract scatters part of the light into a pale veil."""
    share = (rng.uniform(0.1, 0.65) + 0.1 * _smooth_field(fov, rng)).clip(0, 0.8)
    colour = light[fov].mean(axis=0)
    veil = colour * ((colour.max() + 1e-4) / (colour + 1e-4)) ** rng.uniform(0, 0.3)
    return np.asarray(light + share * (veil - light) * fov[..., None], np.float32)


def _blurred(light: Floats, fov: Mask, rng: Generator) -> Floats:
    """Out of focus, and more so in some parts than in others."""
    share = (0.8 + 0.4 * _smooth_field(fov, rng)).clip(0, 1)
    return np.asarray(light + share * (_gaussian(light, rng.uniform(0.4, 2)) - light), np.float32)


def _underexposed(light: Floats, fov: Mask, rng: Generator) -> Floats:
    """Less light, with the sensor's shot noise, which demosaicing spreads over neighbours."""
    light = light * rng.uniform(0.35, 1) ** _GAMMA
    noise = _gaussian(rng.standard_normal(light.shape, np.float32), rng.uniform(0.2, 0.9))
    spread = rng.uniform(0.001, 0.008) * np.sqrt(light + 0.001) / noise.std()
    return np.asarray(light + spread * noise, np.float32)


def _compressed(photograph: Image, quality: int) -> Image:
    _, content = cv2.imencode(".jpg", photograph[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, quality])
    return np.asarray(cv2.imdecode(content, cv2.IMREAD_COLOR_RGB), np.uint8)


def _smooth_field(fov: Mask, rng: Generator) -> Floats:
    """Return H x W x 1 random values of about unit spread that change slowly."""
    coarse = rng.standard_normal((4, 4), np.float32)
    field = cv2.resize(coarse, fov.shape[::-1], interpolation=cv2.INTER_CUBIC)
    return np.asarray(field[..., None], np.float32)


def _gaussian(values: Floats, sigma: float) -> Floats:
    sigma *= max(values.shape) / _WIDTH
    return np.asarray(cv2.GaussianBlur(values, (0, 0), sigma), np.float32)
