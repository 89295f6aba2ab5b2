"""Fingerprints by which a photograph is recognised, also in a resized or recompressed copy.

A fingerprint is the text `DIGEST:PATTERN`. The digest is that of the exact pixels. The pattern, in
base 64, says where the retina is brighter than its surroundings: in 32 x 32 cells, for the
luminance and for the green channel. Format 1 files, and pictures without detail, have the digest
alone. Models and settings store fingerprints, so their definition must not change.
"""

import re
from base64 import b64decode, b64encode
from collections.abc import Collection, Sequence

import cv2
import numpy as np

from benchmark.base.digests import array_digest
from databases.margins import remove_margin
from methods.arrays import Floats, Grey, Image, Mask

COPY_SIMILARITY = 0.5  # `python -m perf.fingerprints` shows the margins on both sides
_CELLS = 32
_SIDE = 128  # px; the retina is filtered at this size
_LEAST_DETAIL = 1e-3  # relative contrast; below it, a pattern would be one of rounding errors
_CROP = 1.2  # cells; each side of a copy is also tried this far inwards and outwards
_STORED = re.compile(r"[0-9a-f]{32}(:[A-Za-z0-9+/]{342}==)?")


def image_fingerprint(image: Image) -> str:
    """Return the fingerprint of an H x W x 3 photograph."""
    # The retina is told by its brightness, so a light margin is blacked out first.
    page = remove_margin(image)
    photograph = page[0][page[1]] if page else image
    small = cv2.resize(photograph, (2 * _SIDE, 2 * _SIDE), interpolation=cv2.INTER_AREA)
    # A grey copy is usually one of these two planes.
    planes = np.array([cv2.cvtColor(small, cv2.COLOR_RGB2GRAY), small[..., 1]], np.uint8)
    details = np.array([_detail(plane) for plane in planes])
    inside = details[:, _disc(_CELLS, 0.43)]
    if inside.std(axis=1).min() < _LEAST_DETAIL:
        return array_digest(image)
    bits = details > np.median(inside, axis=1)[:, None, None]
    return f"{array_digest(image)}:{b64encode(np.packbits(bits).tobytes()).decode()}"


def pixel_digest(fingerprint: str) -> str:
    """Return the part of a fingerprint that only the very same pixels share."""
    return fingerprint.partition(":")[0]


def checked_fingerprints(stored: object) -> tuple[str, ...]:
    """Return a file's list of fingerprints. Anything else in its place is a ValueError."""
    if not isinstance(stored, list) or not all(_STORED.fullmatch(str(item)) for item in stored):
        raise ValueError("`training` is no list of fingerprints")
    return tuple(stored)


def similarities(fingerprints: Sequence[str], known: Collection[str]) -> Floats:
    """Return, for each fingerprint, its greatest similarity to a known one.

    That is 1 for the same pixels, and otherwise the correlation of the patterns, under the flip,
    quarter turn and small crop that suit them best.
    """
    digests = set(map(pixel_digest, known))
    patterns = [_pattern(item) for item in known if ":" in item]
    vectors = _standardised(np.array(patterns, np.float32).reshape(-1, 2, _CELLS, _CELLS))
    found = np.zeros(len(fingerprints), np.float32)
    for position, fingerprint in enumerate(fingerprints):
        if pixel_digest(fingerprint) in digests:
            found[position] = 1
        elif patterns and ":" in fingerprint:
            variants = _standardised(_variants(_pattern(fingerprint)))
            found[position] = max((variants[:, n] @ vectors[:, n].T).max() for n in range(2))
    return found


def _detail(plane: Grey) -> Floats:
    """Band-pass the box round the retina, so that margins, shape and brightness do not count."""
    centre = plane[_SIDE // 2 : -_SIDE // 2, _SIDE // 2 : -_SIDE // 2]
    lit = plane > 0.35 * np.median(centre)
    # Text in the margin lights too little of a row or column to count.
    box = np.outer(lit.mean(axis=1) > 0.1, lit.mean(axis=0) > 0.1)
    left, top, width, height = cv2.boundingRect(box.astype(np.uint8))
    retina = plane[top : top + height, left : left + width] if box.any() else plane
    values = cv2.resize(retina.astype(np.float32), (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    weights = _disc(_SIDE, 0.475).astype(np.float32)
    fine, coarse = (
        cv2.GaussianBlur(np.log1p(values) * weights, (0, 0), sigma)
        / (cv2.GaussianBlur(weights, (0, 0), sigma) + 1e-6)
        for sigma in (1.5, 3)
    )
    band = cv2.resize(fine - coarse, (_CELLS, _CELLS), interpolation=cv2.INTER_AREA)
    return np.asarray(band, np.float32)


def _disc(side: int, radius: float) -> Mask:
    """Return the centred disc whose radius is that share of the side."""
    offsets = np.arange(side) - (side - 1) / 2
    return np.asarray(np.hypot(offsets[:, None], offsets) < radius * side)


def _pattern(fingerprint: str) -> Floats:
    packed = np.frombuffer(b64decode(fingerprint.partition(":")[2]), np.uint8)
    return np.unpackbits(packed).reshape(2, _CELLS, _CELLS).astype(np.float32)


def _variants(pattern: Floats) -> Floats:
    """Return N x 2 x 32 x 32: the pattern in its 8 orientations, each under 81 crops."""
    cells, moves = np.arange(_CELLS), (-_CROP, 0, _CROP)
    places = [np.linspace(start, cells[-1] + end, _CELLS) for start in moves for end in moves]
    # Matrices that interpolate linearly along one axis.
    crops = np.maximum(0, 1 - abs(np.array(places)[..., None] - cells)).astype(np.float32)
    crops = np.concatenate([crops, crops[:, ::-1]])[:, None]
    cropped = (crops[:, None] @ pattern @ crops.swapaxes(-1, -2)).reshape(-1, *pattern.shape)
    return np.concatenate([cropped, cropped.swapaxes(-1, -2)])


def _standardised(patterns: Floats) -> Floats:
    """Return the inner cells as vectors whose dot product is their correlation."""
    vectors = np.ascontiguousarray(patterns[..., _disc(_CELLS, 0.43)])
    vectors -= vectors.mean(axis=-1, keepdims=True)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 1e-6))
