"""The one place that reads pixels: files and callers' arrays become images and masks."""

import gzip
import io
import math
import threading
import warnings
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any, cast

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL import ExifTags, ImageOps, UnidentifiedImageError
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import (
    BITSPERSAMPLE,
    PLANAR_CONFIGURATION,
    STRIPBYTECOUNTS,
    STRIPOFFSETS,
    TiffImageFile,
)

from databases.errors import DataError
from databases.sample import Image, Mask

MAX_MEGAPIXELS = 100
MAX_UNZIPPED_BYTES = 8 * MAX_MEGAPIXELS * 10**6  # 16-bit RGBA
_NPY_HEADER_BYTES = 1 << 14
_FORMATS = ("PPM", "JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP")
_HEADER_LOCK = threading.Lock()
_INVERTED = "looks inverted. Vessels, or the field of view, must be white on black."

type File = str | PathLike[str]
type Pixels = NDArray[Any]  # H x W or H x W x channels, as decoded


def read_image(path: File) -> Image:
    """A photograph as viewers show it: H x W x 3, RGB, uint8. Grey fills all three channels."""
    pixels = _decode(path)
    return _to_image(pixels[..., :3] if pixels.ndim == 3 else pixels, str(path))


def read_mask(path: File) -> Mask:
    """A label or a FOV mask, white on black: H x W, bool. Soft edges are cut at half."""
    mask = _cut_at_half(_brightness(_decode(path)), path)
    if _looks_inverted(mask):
        raise DataError(f"{path} {_INVERTED}")
    return mask


def read_label(path: File) -> Mask:
    """A mask that is known to show vessels, which unlike a FOV never fill most of the frame."""
    mask = read_mask(path)
    if _mostly_white(mask):
        raise DataError(f"{path} {_INVERTED}")
    return mask


def read_size(path: File) -> tuple[int, int]:
    """Width and height as viewers show the picture, from its header alone."""
    with _opened(path) as (picture, _):
        width, height = picture.size
        # Pillow turns a TIFF by itself. The base method, unlike PNG's own, decodes nothing.
        orientation = PIL.Image.Image.getexif(picture).get(ExifTags.Base.Orientation)
        turned = orientation in (5, 6, 7, 8) and picture.format != "TIFF"
    return (height, width) if turned else (width, height)


def read_prediction(path: Path) -> Pixels:
    """A mask or a score map, from a picture or an .npy file: H x W, in the file's own type."""
    if path.suffix.lower() == ".npy":
        shape = _array_shape(path)
        with _reading_array(path):
            stored = np.load(path).reshape(shape)
        return np.ascontiguousarray(stored, stored.dtype.newbyteorder("="))
    pixels = _decode(path)
    level = _brightness(pixels)
    coloured = pixels.ndim == 3 and (pixels[..., :3] != pixels[..., :1]).any()
    if coloured and not ((level == 0) | (level == level.max())).all():
        raise DataError(f"{path} is in colour, so its scores are lost. Save it as a grey picture.")
    return level


def read_prediction_size(path: Path) -> tuple[int, int]:
    if path.suffix.lower() != ".npy":
        return read_size(path)
    height, width = _array_shape(path)
    return width, height


def _array_shape(path: Path) -> tuple[int, ...]:
    """From the header alone; without the axes of length 1 that networks add."""
    with _reading_array(path), path.open("rb") as file:
        header = io.BytesIO(file.read(_NPY_HEADER_BYTES))  # numpy would read any stated length
        first = np.lib.format.read_magic(header) == (1, 0)
        read = np.lib.format.read_array_header_1_0 if first else np.lib.format.read_array_header_2_0
        stated, _, dtype = read(header)
        held = file.seek(0, io.SEEK_END) - header.tell()
    shape = tuple(length for length in stated if length != 1)
    if len(shape) != 2 or min(shape) < 1 or dtype.kind not in "biuf":
        raise DataError(
            f"{path} holds {dtype} of shape {shape}: save H x W numbers, "
            "those of the vessel class alone."
        )
    if math.prod(shape) > MAX_MEGAPIXELS * 1e6:
        raise DataError(f"{path} has over {MAX_MEGAPIXELS} megapixels. Scale it down.")
    if math.prod(shape) * dtype.itemsize > held:
        raise DataError(f"{path} is damaged or cut short. Get a new copy.")
    return shape


@contextmanager
def _reading_array(path: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, TypeError, SyntaxError, TokenError) as error:
        raise DataError(f"{path} is damaged or no array of numbers ({error}).") from error


def as_image(array: object) -> Image:
    """A caller's H x W or H x W x 3 array of uint8, uint16 or floats in [0, 1], as an image."""
    return _to_image(_as_array(array, "image"), "image")


def as_mask(array: object, what: str) -> Mask:
    """A caller's H x W array of bool, 0/1 or 0/255, as a mask. Errors call it `what`."""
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


@contextmanager
def _opened(path: File) -> Iterator[tuple[ImageFile, IO[bytes]]]:
    """The picture with its header read. Whatever fails meanwhile becomes a DataError."""
    too_large = f"{path} has over {MAX_MEGAPIXELS} megapixels. Scale it down."
    start = b""
    try:
        with Path(path).open("rb") as file:
            start = file.peek(32)
            stream = _unzipped(file, path) if start.startswith(b"\x1f\x8b") else file
            # Pillow warns of large or damaged headers, which get an error of their own here.
            # Filters belong to the whole process, hence the lock; decoding runs outside it.
            with _HEADER_LOCK, warnings.catch_warnings():
                warnings.filterwarnings("ignore", module=r"PIL\.")
                picture = PIL.Image.open(stream, formats=_FORMATS)
                PIL.Image.Image.getexif(picture)
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise DataError(too_large)
            if isinstance(picture, TiffImageFile) and _tiff_end(picture) > stream.seek(0, 2):
                raise EOFError("the file ends early")  # libtiff would say so on standard error
            yield picture, stream
    except DataError:
        raise
    except PIL.Image.DecompressionBombError:
        raise DataError(too_large) from None
    except UnidentifiedImageError:
        raise DataError(f"{path} {_why_no_picture(start)}") from None
    except (OSError, EOFError, SyntaxError, ValueError, zlib.error) as error:
        if not start and isinstance(error, OSError):
            raise DataError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        raise DataError(f"{path} is damaged or cut short ({error}). Get a new copy.") from error


def _unzipped(file: IO[bytes], path: File) -> IO[bytes]:
    """In memory, since Pillow 13.1 stops reading a GzipFile at its packed length."""
    with gzip.GzipFile(fileobj=file) as zipped:
        if zipped.seek(MAX_UNZIPPED_BYTES + 1) > MAX_UNZIPPED_BYTES:  # unpacks, but keeps nothing
            raise DataError(
                f"{path} is refused: it unpacks to over {MAX_UNZIPPED_BYTES / 1e6:g} MB."
            )
        zipped.seek(0)
        return io.BytesIO(zipped.read())


def _tiff_end(picture: TiffImageFile) -> int:
    starts, lengths = (picture.tag_v2.get(tag, ()) for tag in (STRIPOFFSETS, STRIPBYTECOUNTS))
    return max(map(sum, zip(starts, lengths, strict=False)), default=0)


def _why_no_picture(start: bytes) -> str:
    if not start:
        return "is empty. Get a new copy."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not a picture. Run `git lfs pull`."
    return f"is damaged or not a picture. Use one of {', '.join(_FORMATS)}."


def _decode(path: File) -> Pixels:
    """Grey, RGB or RGBA at the file's own depth, turned as its EXIF tag says."""
    with _opened(path) as (picture, stream):
        if _is_deep(picture):
            planar = getattr(picture, "tag_v2", {}).get(PLANAR_CONFIGURATION) == 2
            if planar and len(picture.getbands()) > 1:
                # Neither Pillow nor OpenCV returns these pixels intact.
                raise DataError(f"{path} is a 16-bit TIFF in separate planes. Save it interleaved.")
            picture.verify()  # libpng would report a damaged file on standard error
            stream.seek(0)
            return _decode_deep(stream.read())
        # Pillow, because OpenCV fills in the missing half of a JPEG.
        picture.load()
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.mode in ("L", "RGB", "RGBA"):
            return np.asarray(picture)
        picture.info.pop("transparency", None)  # a palette counts by its colours alone
        return np.asarray(picture.convert({"1": "L", "LA": "RGBA"}.get(picture.mode, "RGB")))


def _is_deep(picture: ImageFile) -> bool:
    """Whether a channel has more than 8 bits, which Pillow's mode does not tell for colour."""
    if isinstance(picture, TiffImageFile):
        return bool(max(picture.tag_v2.get(BITSPERSAMPLE, (1,))) > 8)
    if picture.format == "PNG":
        return ";16" in str(picture.tile[0][3])
    if picture.format == "PPM":
        decoder, _, _, arguments = picture.tile[0]
        has_maximum = decoder != "raw" and isinstance(arguments, tuple)
        return picture.mode in ("I", "F") or (has_maximum and cast(Any, arguments)[-1] > 255)
    return False


def _decode_deep(content: bytes) -> Pixels:
    """OpenCV, because Pillow keeps only the high byte of 16-bit colour."""
    import cv2

    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR
    pixels: Pixels | None = cv2.imdecode(np.frombuffer(content, np.uint8), flags)
    if pixels is None:
        raise ValueError("its pixels cannot be decoded")
    return pixels[..., ::-1] if pixels.ndim == 3 else pixels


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
        pixels = (pixels >> (_bits_in_use(pixels) - 8)).astype(np.uint8)
    elif pixels.dtype != np.uint8:
        raise DataError(f"{what} has the type {pixels.dtype}; {expected}.")
    if pixels.ndim == 2:
        pixels = np.dstack([pixels] * 3)
    # Writable, because numba compiles every kernel again for a read-only array.
    return np.require(pixels, requirements=["C", "W"])


def _bits_in_use(pixels: Pixels) -> int:
    """16, 12 or 8: the least that holds the values, unless their steps show a dark picture."""
    peak = pixels.max()
    if peak >= 1 << 12:
        return 16
    low = pixels & 255
    if not low.any() or np.array_equal(low, pixels >> 8):  # steps of 256 or 257
        return 16
    return 12 if peak >= 1 << 8 or (low & 15).max() <= 1 else 8


def _brightness(pixels: Pixels) -> Pixels:
    """The brightest channel, so that a label may be drawn in any colour, on black or on nothing."""
    if pixels.ndim == 2:
        return pixels
    level: Pixels = np.maximum(np.maximum(pixels[..., 0], pixels[..., 1]), pixels[..., 2])
    if pixels.shape[2] == 3 or np.ptp(alpha := pixels[..., 3]) == 0:
        return level
    shown: Pixels = np.minimum(level, alpha)
    return shown if shown.any() else alpha


def _cut_at_half(level: Pixels, path: File) -> Mask:
    peak = level.max()
    white = 255 if 127 < peak <= 255 else max(peak, 1)
    sparse = level[::4, ::4]
    if 1 < peak <= 127:
        # Either one dim colour on black, or class numbers, of which a cut would drop some.
        black = level.min()
        binary = ((level == black) | (level == peak)).all()
        mask = level > black
    else:
        greys = np.count_nonzero((sparse > white / 8) & (sparse < white * 0.875))
        binary = np.isfinite(peak) and greys <= sparse.size / 3
        mask = level > (white / 2 if level.dtype.kind == "f" else white // 2)
    if not binary:
        raise DataError(f"{path} is not a binary picture. Save the mask as white on black.")
    return np.ascontiguousarray(mask)


def is_surround(mask: Mask) -> bool:
    """Whether a mask is white in all corners and black all over the middle of the frame."""
    height, width = mask.shape
    middle = mask[height * 2 // 5 : height * 3 // 5 + 1, width * 2 // 5 : width * 3 // 5 + 1]
    return bool(
        min(mask.shape) > 32 and mask[[0, 0, -1, -1], [0, -1, 0, -1]].all() and not middle.any()
    )


def _mostly_white(mask: Mask) -> bool:
    return bool(np.count_nonzero(mask) > 0.6 * mask.size)


def _looks_inverted(mask: Mask) -> bool:
    """Whether the white is neither a label (sparse) nor a FOV (one solid, convex blob)."""
    height, width = mask.shape
    middle = mask[height // 4 : height - height // 4, width // 4 : width - width // 4]
    if mask[[0, 0, -1, -1], [0, -1, 0, -1]].all():
        # A FOV that reaches all four corners is the whole frame.
        whole = np.count_nonzero(mask) > 0.99 * mask.size
        return not whole and (_mostly_white(mask) or not mask[height // 2, width // 2])
    return _mostly_white(middle) and (_most_rows_broken(middle) or _most_rows_broken(middle.T))


def _most_rows_broken(mask: Mask) -> bool:
    rows = mask[:: max(1, len(mask) // 32)]
    white_runs = rows[:, 0] + np.count_nonzero(rows[:, 1:] > rows[:, :-1], axis=1)
    return bool(np.mean(white_runs > 1) > 0.5)
