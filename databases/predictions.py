"""Reads predicted masks and score maps from pictures and from NumPy's files."""

import zipfile
import zlib
from errno import ENOMEM
from pathlib import Path
from tokenize import TokenError

import numpy as np

from databases.decoding import MAX_BYTES, MAX_MEGAPIXELS, Pixels, decode, read_size, too_large
from databases.errors import DataError
from databases.masks import brightness, flattened, is_coloured, two_colour_mask

ARRAY_SUFFIXES = (".npy", ".npz")
_KEYS = ("probabilities", "softmax")  # nnU-Net's, since and before its version 2
_DAMAGE = (OSError, EOFError, ValueError, TypeError, OverflowError, SyntaxError, TokenError)
_REMEDY = "save H x W numbers, those of the vessel class alone"


def read_prediction(path: Path) -> Pixels:
    """Return a mask or a score map: H x W, in the file's own type."""
    if path.suffix.lower() in ARRAY_SUFFIXES:
        return np.array(as_prediction(_stored_array(path), path))  # a copy lets go of the file
    pixels = decode(path, classes=True)
    # Floats have no alpha; among integers, only the sum tells classes from grey and alpha.
    if pixels.shape[2] == 2 and (pixels.dtype.kind == "f" or _sums_to_one(pixels)):
        return np.ascontiguousarray(_vessel_class(pixels, path))
    colours = flattened(pixels)
    if colours.dtype.kind != "f" and (mask := two_colour_mask(colours)) is not None:
        return np.ascontiguousarray(mask, np.uint8)
    level = brightness(colours)
    if is_coloured(np.nan_to_num(colours)) and not ((level == 0) | (level == level.max())).all():
        raise DataError(f"{path} is in colour, so its scores are lost. Save it as a grey picture.")
    return np.ascontiguousarray(level)


def as_prediction(array: object, what: object) -> Pixels:
    """Return a caller's mask or score map as H x W, in its own type. Errors call it `what`."""
    try:
        given = np.asarray(array)
    except (TypeError, ValueError, RuntimeError) as error:  # as for a tensor with a gradient
        raise DataError(f"{what} does not convert to a NumPy array: {error}") from error
    if given.dtype == object:
        raise DataError(f"{what} is a {type(array).__name__}, not an array: {_REMEDY}.")
    values = _vessel_class(_classes_last(given, what), what)
    return np.require(values, values.dtype.newbyteorder("="), ["C", "W"])


def read_prediction_size(path: Path) -> tuple[int, int]:
    """Return the width and height."""
    if path.suffix.lower() not in ARRAY_SUFFIXES:
        return read_size(path, classes=True)
    height, width, _ = _stored_array(path).shape
    return width, height


def _stored_array(path: Path) -> Pixels:
    try:
        stored = _mapped(path)
        if not isinstance(stored, np.ndarray):
            with stored:
                stored = _from_archive(stored, path)
    except DataError:
        raise
    except (*_DAMAGE, zipfile.BadZipFile, zlib.error) as error:
        raise DataError(f"{path} is damaged or holds no numbers ({error}): {_REMEDY}.") from error
    return _classes_last(stored, path)


def _classes_last(stored: Pixels, what: object) -> Pixels:
    """Return H x W x classes, without the axes of length 1 that networks add."""
    values = stored.squeeze()
    values = np.moveaxis(values, 0, 2) if values.ndim == 3 and len(values) == 2 else values
    is_map = values.ndim == 2 or values.shape[2:] == (2,)
    if not (is_map and values.size and values.dtype.kind in "biuf"):
        raise DataError(f"{what} holds {stored.dtype} of shape {stored.shape}: {_REMEDY}.")
    if values.shape[0] * values.shape[1] > MAX_MEGAPIXELS * 1e6:
        raise too_large(str(what))
    return np.atleast_3d(np.asarray(values))


def _mapped(path: Path) -> Pixels | np.lib.npyio.NpzFile:
    """Open a file without reading its numbers. A memory limit can stop even that."""
    try:
        stored: Pixels | np.lib.npyio.NpzFile = np.load(path, mmap_mode="r")
    except MemoryError:
        raise ValueError("its header is too long") from None
    except OSError as error:
        if error.errno == ENOMEM and path.stat().st_size > MAX_BYTES:
            raise too_large(path) from None
        raise
    return stored


def _from_archive(archive: np.lib.npyio.NpzFile, path: Path) -> Pixels:
    keys = [key for key in _KEYS if key in archive] or archive.files
    if len(keys) != 1:
        raise DataError(
            f"{path} holds the arrays {', '.join(keys) or 'none'}. Name the map `probabilities`."
        )
    if archive.zip and sum(member.file_size for member in archive.zip.infolist()) > MAX_BYTES:
        raise too_large(path)
    return np.asarray(archive[keys[0]])


def _vessel_class(values: Pixels, what: object) -> Pixels:
    if values.shape[2] == 2 and not _sums_to_one(values):
        raise DataError(
            f"{what} holds two maps that do not sum to 1, as the probabilities of background and "
            f"vessel would. Apply the softmax, or {_REMEDY}."
        )
    return values[..., -1]


def _sums_to_one(classes: Pixels) -> bool:
    """Whether two classes sum to 1, or to their integer type's maximum. NaN is ignored."""
    total = classes[..., 0].astype(np.float32) + classes[..., 1]
    wholes = [1, np.iinfo(classes.dtype).max] if classes.dtype.kind == "u" else [1]
    varies = (classes[..., 1] != classes[0, 0, 1]).any() or not classes[..., 1].any()
    return bool(varies) and any(not (abs(total / whole - 1) > 0.02).any() for whole in wholes)
