"""Turns files and callers' arrays into images and masks."""

import numpy as np

from databases.decoding import DEPTHS, File, Pixels, bits_in_use, decode
from databases.errors import DataError
from databases.masks import is_mostly_white, is_solid, looks_inverted, to_mask
from databases.sample import Image, Mask

_INVERTED = "looks inverted. Vessels, or the field of view, must be white on black."


def read_image(path: File) -> Image:
    """Read a fundus image as viewers show it.

    Parameters
    ----------
    path : path
        An image file. A grey image fills all three channels.

    Returns
    -------
    ndarray
        H x W x 3, RGB, uint8.
    """
    pixels = decode(path)
    pixels = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., 0]
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = _in_known_range(pixels)
    return _to_image(pixels, str(path))


def _in_known_range(pixels: Pixels) -> Pixels:
    """Return grey levels in a wider type, as ImageJ and NumPy save them, as uint16 or fractions."""
    low, high = pixels.min(), pixels.max()
    if low >= 0 and 1 < high < 2**16 and np.array_equal(whole := pixels.astype(np.uint16), pixels):
        return whole
    for white in (1, *(2**bits - 1 for bits in DEPTHS)):
        # Filters and resampling overshoot the range a little.
        if pixels.dtype.kind == "f" and -white / 4 < low and white / 4 < high <= 1.25 * white:
            return np.asarray(np.clip(pixels / white, 0, 1))
    return pixels


def read_mask(path: File) -> Mask:
    """Read a label or a FOV mask.

    Parameters
    ----------
    path : path
        An image file, white on black. Soft edges are cut at half.

    Returns
    -------
    ndarray
        H x W, bool.
    """
    mask = to_mask(decode(path), path)
    if looks_inverted(mask):
        raise DataError(f"{path} {_INVERTED}")
    return mask


def read_label(path: File) -> Mask:
    """Read a mask of vessels, which unlike a FOV never fill most of the frame."""
    mask = read_mask(path)
    if is_mostly_white(mask):
        raise DataError(f"{path} {_INVERTED}")
    return mask


def read_fov(path: File) -> Mask:
    """Read a mask of a field of view, which unlike vessels is solid."""
    fov = read_mask(path)
    if not fov.any():
        raise DataError(f"{path} is an empty FOV mask. The field of view must be white on black.")
    if not is_solid(fov):
        raise DataError(
            f"{path} is no field of view: its white is thin or scattered, as in a label. Give "
            "masks of the camera's whole disc, or none, to have them estimated."
        )
    return fov


def as_image(array: object) -> Image:
    """Convert an H x W or H x W x 3 array of uint8, uint16 or floats in [0, 1] to an image."""
    return _to_image(_as_array(array, "image"), "image")


def as_mask(array: object, what: str) -> Mask:
    """Convert an H x W array of bool, 0/1 or 0/255 to a mask. Errors call it `what`."""
    values = _as_array(array, what)
    expected = "expected H x W with the values False/True, 0/1 or 0/255"
    if values.ndim != 2 or not values.size:
        raise DataError(f"{what} has the shape {values.shape}; {expected}.")
    if values.dtype != np.bool_:
        white = values.max()
        if white not in (0, 1, 255) or not ((values == 0) | (values == white)).all():
            raise DataError(f"{what} is not binary; {expected}.")
    # Compared anew, because Pillow's arrays of bool hold the byte 255 for True.
    return np.ascontiguousarray(
        (values.view(np.uint8) if values.dtype == np.bool_ else values) != 0
    )


def _as_array(array: object, what: str) -> Pixels:
    values = np.asarray(array)
    if values.dtype.kind not in "buif":
        raise DataError(f"{what} is a {type(array).__name__}; expected an array of numbers.")
    return values


def _to_image(pixels: Pixels, what: str) -> Image:
    expected = "expected H x W or H x W x 3, as uint8, uint16 or floats in [0, 1]"
    if pixels.ndim < 2 or pixels.shape[2:] not in ((), (3,)) or not pixels.size:
        raise DataError(f"{what} has the shape {pixels.shape}; {expected}.")
    if pixels.dtype.kind == "f":
        low, high = pixels.min(), pixels.max()
        if not 0 <= low <= high <= 1:
            raise DataError(f"{what} has values from {low:g} to {high:g}; {expected}.")
        pixels = np.rint(pixels * np.float32(255)).astype(np.uint8)
    elif pixels.dtype.type is np.uint16:
        pixels = (pixels >> (bits_in_use(pixels) - 8)).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        raise DataError(f"{what} has the type {pixels.dtype}; {expected}.")
    if pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    # Writable, because numba compiles every kernel again for a read-only array.
    return np.require(pixels, requirements=["C", "W"])
