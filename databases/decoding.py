"""Decodes picture files to pixels, as viewers show them. Decoders are imported on first use."""

import gzip
import io
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.ImageFile import ImageFile

from databases.dicom import SIGNATURE_BYTES, WARNING_FILTERS, dicom_header, starts_as_dicom
from databases.errors import DataError

if TYPE_CHECKING:
    from tifffile import TiffFile, TiffPageSeries

MAX_MEGAPIXELS = 100
MAX_BYTES = 8 * MAX_MEGAPIXELS * 10**6  # unpacked; 16-bit RGBA
DEPTHS = (8, 10, 12, 14, 16)  # bits that cameras use of a 16-bit file
_FORMATS = ("PPM", "JPEG", "PNG", "GIF", "BMP", "WEBP")
_PILLOW_MODES = {"SEPARATED": "CMYK", "YCBCR": "YCbCr", "CIELAB": "LAB"}  # by TIFF's names
_ORIENTATION = 274  # the tag's number, in TIFF and EXIF

# They log harmless tags, and damage that gets an error of ours.
for _library in ("tifffile", "imagecodecs"):
    logging.getLogger(_library).addHandler(logging.NullHandler())

type File = str | PathLike[str]
type Pixels = NDArray[Any]
type _Header = tuple[tuple[int, int], object, Callable[[], Pixels]]  # size, orientation, decoder


def read_size(path: File, classes: bool = False) -> tuple[int, int]:
    """Return the width and height from the header alone. `classes` is as for `decode`."""
    with _opened(path, classes) as (size, orientation, _):
        return size[::-1] if orientation in (5, 6, 7, 8) else size


def decode(path: File, classes: bool = False) -> Pixels:
    """Return H x W x channels at the file's own depth: grey or RGB, then any alpha.

    With `classes`, the two pages of a TIFF are two channels, and no error.
    """
    with _opened(path, classes) as (_, orientation, decoder):
        pixels = np.atleast_3d(decoder())
    if pixels.shape[2] > 4:
        raise DataError(f"{path} has {pixels.shape[2]} channels. Save it as RGB or grey.")
    pixels = pixels.swapaxes(0, 1) if orientation in (5, 6, 7, 8) else pixels
    pixels = pixels[::-1] if orientation in (3, 4, 7, 8) else pixels
    return pixels[:, ::-1] if orientation in (2, 3, 6, 7) else pixels


def bits_in_use(pixels: Pixels) -> int:
    """Return the least depth that holds 16-bit values, or a greater one that their steps show."""
    peak = int(pixels.max())
    least, *greater = (bits for bits in DEPTHS if peak < 2**bits)
    values = pixels[:: 1 + len(pixels) // 64]
    for bits in reversed(greater):  # a dark 8-bit picture, shifted or stretched to that depth
        levels = values >> (bits - 8)
        steps = 2.0 ** (bits - 8), (2**bits - 1) / 255
        if any((abs(values - levels * step) < 1).all() for step in steps):
            return bits
    return least


def too_large(path: File) -> DataError:
    return DataError(f"{path} has over {MAX_MEGAPIXELS} megapixels. Scale it down.")


@contextmanager
def _opened(path: File, classes: bool) -> Iterator[_Header]:
    """Read the header. Whatever fails then, or while decoding, becomes a DataError."""
    start = b""
    try:
        with Path(path).open("rb") as file:
            start = file.peek(32)
            stream = _unzipped(file, path) if start.startswith(b"\x1f\x8b") else file
            signature = stream.read(SIGNATURE_BYTES)
            stream.seek(0)
            header: _Header
            if starts_as_dicom(signature):
                header = dicom_header(stream, path, MAX_BYTES)
            elif signature.startswith((b"II", b"MM")):
                header = _tiff_header(stream, path, classes)
            else:
                header = _header(stream, path)
            if header[0][0] * header[0][1] > MAX_MEGAPIXELS * 1e6:
                raise too_large(path)
            yield header
    except DataError, MemoryError:
        raise
    except PIL.Image.DecompressionBombError:
        raise too_large(path) from None
    except PIL.UnidentifiedImageError:
        cause = f"is damaged or not a picture. Use one of DICOM, TIFF, {', '.join(_FORMATS)}"
        if start.startswith(b"version https://git-lfs"):
            cause = "is a Git LFS pointer, not a picture. Run `git lfs pull`"
        raise DataError(f"{path} {cause if start else 'is empty. Get a new copy'}.") from None
    except Exception as error:  # the decoders raise a dozen kinds on a damaged file
        if not start and isinstance(error, OSError):
            raise DataError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
        raise DataError(f"{path} is damaged or cut short ({error}). Get a new copy.") from error


def _unzipped(file: IO[bytes], path: File) -> IO[bytes]:
    # In memory, since Pillow 13.1 stops reading a GzipFile at its packed length.
    with gzip.GzipFile(fileobj=file) as zipped:
        if zipped.seek(MAX_BYTES + 1) > MAX_BYTES:  # unpacks, but keeps nothing
            raise DataError(f"{path} is refused: it unpacks to over {MAX_BYTES / 1e6:g} MB.")
        zipped.seek(0)
        return io.BytesIO(zipped.read())


def _header(stream: IO[bytes], path: File) -> _Header:
    # Pillow warns of large or damaged headers, which get an error of their own here.
    with WARNING_FILTERS, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module=r"PIL\.")
        picture = PIL.Image.open(stream, formats=_FORMATS)
        # The base method, unlike PNG's own, decodes nothing.
        orientation = PIL.Image.Image.getexif(picture).get(_ORIENTATION)
    # The further frames of a camera's JPEG, which Pillow calls MPO, are previews.
    if picture.format != "MPO" and (frames := getattr(picture, "n_frames", 1)) > 1:
        raise DataError(f"{path} has {frames} frames. Save each picture as its own file.")
    return picture.size, orientation, lambda: _pixels(picture, stream)


def _pixels(picture: ImageFile, stream: IO[bytes]) -> Pixels:
    """Decode with Pillow, except formats with 16-bit colour, of which it keeps the high byte."""
    stream.seek(0)
    if picture.format == "PNG":
        from imagecodecs import png_decode

        return png_decode(stream.read())
    if picture.format == "PPM" and (white := _ppm_white(picture)) > 255:
        import cv2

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


def _tiff_header(stream: IO[bytes], path: File, classes: bool) -> _Header:
    """Find the one picture among a TIFF's series of pages. Masks and thumbnails do not count."""
    from tifffile import TiffFile

    tiff = TiffFile(stream)
    stored = [level for series in tiff.series for level in series.levels]
    stored = [s for s in stored if not (s.keyframe.is_reduced or s.keyframe.is_mask)] or stored
    series = max(stored, key=lambda series: series.keyframe.imagewidth)
    page = series.keyframe
    size = page.imagewidth, page.imagelength
    planes = series.size // page.size * page.imagedepth
    others = [other for other in stored if not _is_thumbnail(other, size) and other is not series]
    count = planes + sum(other.size // other.keyframe.size for other in others)
    if _is_cut(tiff, series):
        raise EOFError("the file ends early")
    are_channels = (count == 3 and series.axes == "CYX") or (count == 2 and classes)
    if others or (count > 1 and not are_channels):
        raise DataError(f"{path} has {count} pages. Save each picture as its own file.")
    if page.nbytes > MAX_BYTES:
        raise too_large(path)
    return size, page.tags.valueof(_ORIENTATION), lambda: _tiff_pixels(series, path)


def _is_cut(tiff: TiffFile, series: TiffPageSeries) -> bool:
    """Whether pixels, the depth or further channels lie past the end, which tifffile allows."""
    page, file = series.keyframe, tiff.filehandle
    if max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))) > file.size:
        return True
    if page.samplesperpixel > 1:
        return "BitsPerSample" not in page.tags
    file.seek(tiff.pages.next_page_offset or 0)
    return any(file.read(4)) or (tiff.is_imagej and series.kind == "generic")


def _is_thumbnail(series: TiffPageSeries, size: tuple[int, int]) -> bool:
    """Whether it has the picture's proportions, and at most a third of its size."""
    across, down = series.keyframe.imagewidth / size[0], series.keyframe.imagelength / size[1]
    return across < 0.34 and abs(across / down - 1) < 0.1


def _tiff_pixels(series: TiffPageSeries, path: File) -> Pixels:
    """Return H x W x channels: grey or RGB, then any alpha, with black as zero."""
    page = series.keyframe
    space = getattr(page.photometric, "name", str(page.photometric))
    if space == "YCBCR" and page.compression in (6, 7) and page.planarconfig == 1:
        space = "RGB"  # as the JPEG decoder returns it
    elif page.is_subsampled:
        space += " with subsampling"
    if space not in ("RGB", "MINISBLACK", "MINISWHITE", "PALETTE", *_PILLOW_MODES):
        raise DataError(f"{path} is in the colour space {space}. Save it as RGB or grey.")
    pixels = np.dstack(list(series.asarray().reshape(-1, *page.shaped[2:])))
    if space == "PALETTE" and page.colormap is not None and series.size == page.size:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return np.asarray(palette.astype(np.uint8).take(pixels[..., 0], axis=0))
    if space in _PILLOW_MODES:
        samples = pixels[..., : 4 if space == "SEPARATED" else 3] >> (page.bitspersample - 8)
        content, size = samples.astype(np.uint8).tobytes(), pixels.shape[1::-1]
        return np.asarray(PIL.Image.frombytes(_PILLOW_MODES[space], size, content).convert("RGB"))
    white = 1 if pixels.dtype.kind == "f" else 2**page.bitspersample - 1
    # Some programs put the brightest pixel's value in this tag, so only a depth's white counts.
    stated = np.max(page.tags.valueof("MaxSampleValue", 0))
    if stated in (1023, 4095, 16383) and pixels.max() <= stated < white:
        white = int(stated)
    if pixels.dtype.kind in "bu" and page.bitspersample < 8:
        pixels, white = pixels.astype(np.uint8) * np.uint8(255 // white), 255
    elif pixels.dtype.kind == "u" and white.bit_length() % 8:
        pixels, white = pixels / np.float32(white), 1
    if space == "MINISWHITE":
        grey = pixels[..., : series.size // page.size]
        grey[:] = (2 ** bits_in_use(grey) - 1 if white == 65535 else white) - grey
    has_padding = space == "RGB" and page.extrasamples[:1] == (0,)  # a sample that is no alpha
    return pixels[..., :3] if has_padding else pixels
