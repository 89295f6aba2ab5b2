"""Picture files to pixels, as viewers show them. The decoders are imported on first use."""

import gzip
import io
import logging
import struct
import threading
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile

from databases.errors import DataError

MAX_MEGAPIXELS = 100
MAX_BYTES = 8 * MAX_MEGAPIXELS * 10**6  # unpacked; 16-bit RGBA
_FORMATS = ("PPM", "JPEG", "PNG", "GIF", "BMP", "WEBP")
_ORIENTATION = 274  # the tag's number, in TIFF and EXIF
_HEADER_LOCK = threading.Lock()
_DAMAGE = (OSError, EOFError, SyntaxError, ValueError, TypeError, LookupError, ArithmeticError)
_DECODER_ERRORS = (RuntimeError, zlib.error, struct.error)

# They log harmless tags, and damage that gets an error of ours.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

type File = str | PathLike[str]
type Pixels = NDArray[Any]


class _Header(NamedTuple):
    size: tuple[int, int]  # width and height as stored
    orientation: object
    decode: Callable[[], Pixels]


def read_size(path: File, classes: bool = False) -> tuple[int, int]:
    """Return the width and height from the header alone. `classes` is as for `decode`."""
    with _opened(path, classes) as ((width, height), orientation, _):
        return (height, width) if orientation in (5, 6, 7, 8) else (width, height)


def decode(path: File, classes: bool = False) -> Pixels:
    """Return H x W x channels at the file's own depth: grey or RGB, then any alpha.

    With `classes`, the two pages of a TIFF are two channels, and no error.
    """
    with _opened(path, classes) as header:
        pixels = np.atleast_3d(header.decode())
    if pixels.shape[2] > 4:
        raise DataError(f"{path} has {pixels.shape[2]} channels. Save it as RGB or grey.")
    if header.orientation in (5, 6, 7, 8):
        pixels = pixels.swapaxes(0, 1)
    down = -1 if header.orientation in (3, 4, 7, 8) else 1
    across = -1 if header.orientation in (2, 3, 6, 7) else 1
    return pixels[::down, ::across]


def too_large(path: File) -> DataError:
    return DataError(f"{path} has over {MAX_MEGAPIXELS} megapixels. Scale it down.")


@contextmanager
def _opened(path: File, classes: bool) -> Iterator[_Header]:
    """Read the header. Whatever fails then, or while decoding, becomes a DataError."""
    start = b""
    try:
        with Path(path).open("rb") as file:
            start = file.peek(32)
            stream: IO[bytes] = file
            if start.startswith(b"\x1f\x8b"):
                # In memory, since Pillow 13.1 stops reading a GzipFile at its packed length.
                with gzip.GzipFile(fileobj=file) as zipped:
                    if zipped.seek(MAX_BYTES + 1) > MAX_BYTES:  # unpacks, but keeps nothing
                        raise DataError(f"{path} unpacks to over {MAX_BYTES / 1e6:g} MB.")
                    zipped.seek(0)
                    stream = io.BytesIO(zipped.read())
            is_tiff = stream.read(2) in (b"II", b"MM")
            stream.seek(0)
            header = _tiff_header(stream, path, classes) if is_tiff else _header(stream, path)
            if header.size[0] * header.size[1] > MAX_MEGAPIXELS * 1e6:
                raise too_large(path)
            yield header
    except DataError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large(path) from None
    except PIL.UnidentifiedImageError:
        raise DataError(f"{path} {_why_no_picture(start)}") from None
    except (*_DAMAGE, *_DECODER_ERRORS) as error:
        if not start and isinstance(error, OSError):
            raise DataError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        raise DataError(f"{path} is damaged or cut short ({error}). Get a new copy.") from error


def _why_no_picture(start: bytes) -> str:
    if not start:
        return "is empty. Get a new copy."
    if start.startswith(b"version https://git-lfs"):
        return "is a Git LFS pointer, not a picture. Run `git lfs pull`."
    return f"is damaged or not a picture. Use one of TIFF, {', '.join(_FORMATS)}."


def _tiff_header(stream: IO[bytes], path: File, classes: bool) -> _Header:
    from tifffile import TiffFile

    from databases.tiff import picture_pages, tiff_pixels

    pages = picture_pages(TiffFile(stream), str(path), classes)
    if pages[0].nbytes > MAX_BYTES:
        raise too_large(path)
    size = pages[0].imagewidth, pages[0].imagelength
    return _Header(size, pages[0].tags.valueof(_ORIENTATION), lambda: tiff_pixels(pages, str(path)))


def _header(stream: IO[bytes], path: File) -> _Header:
    # Pillow warns of large or damaged headers, which get an error of their own here.
    # Filters belong to the whole process, hence the lock; decoding runs outside it.
    with _HEADER_LOCK, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        picture = PIL.Image.open(stream, formats=_FORMATS)
        # The base method, unlike PNG's own, decodes nothing.
        orientation = PIL.Image.Image.getexif(picture).get(_ORIENTATION)
    # The further frames of a camera's JPEG, which Pillow calls MPO, are previews.
    if picture.format != "MPO" and (frames := getattr(picture, "n_frames", 1)) > 1:
        raise DataError(f"{path} has {frames} frames. Save each picture as its own file.")
    return _Header(picture.size, orientation, lambda: _pixels(picture, stream))


def _pixels(picture: ImageFile, stream: IO[bytes]) -> Pixels:
    """Decode with Pillow, but for formats of 16-bit colour, of which it keeps the high byte."""
    if picture.format == "PNG":
        from imagecodecs import png_decode

        stream.seek(0)
        return png_decode(stream.read())
    if picture.format == "PPM" and (white := _ppm_white(picture)) > 255:
        import cv2

        stream.seek(0)
        pixels = cv2.imdecode(np.frombuffer(stream.read(), np.uint8), cv2.IMREAD_UNCHANGED)
        if pixels is None:
            raise ValueError("its pixels cannot be decoded")
        pixels = np.atleast_3d(pixels)[..., ::-1]
        return pixels if white == 65535 else np.minimum(pixels / np.float32(white), 1)
    if picture.mode in ("L", "F", "RGB", "RGBA") and "transparency" not in picture.info:
        return np.asarray(picture)
    return np.asarray(picture.convert("RGBA" if picture.has_transparency_data else "RGB"))


def _ppm_white(picture: ImageFile) -> int:
    """Return the header's maximum, which Pillow keeps only as its decoder's argument."""
    match picture.tile[0].args:
        case (_, int(white)):
            return white
    return 65535 if picture.mode == "I" else 255
