"""Reads the pixels of a DICOM file, and nothing about the patient.

pydicom's errors, warnings and log records quote the file, so none of them is passed on.
"""

import gzip
import io
import logging
import re
import warnings
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Lock
from typing import IO, TYPE_CHECKING, Any, BinaryIO, cast

import numpy as np
import PIL.Image
from numpy.typing import NDArray

from databases.errors import DataError

if TYPE_CHECKING:
    from pydicom import Dataset

SIGNATURE_BYTES = 132
WARNING_FILTERS = Lock()  # they belong to the whole process, so one thread changes them at a time
# A preamble and DICM; or, as old archives store it, one of the usual first elements.
_SIGNATURE = re.compile(rb".{128}DICM|\x02\0[\0-\2]\0[A-Z]{2}|\x08\0[\0\1\5\x08\x12\x16]\0", re.S)
# The standard's classes for an index, waveforms, presentation states, raw data, measurements of the
# eye, visual fields, structured reports and PDF, as the header or the data set states them.
_DOCUMENT = re.compile(
    rb"(\x02\0\x02|\x08\0\x16)\0.{4}1\.2\.840\.10008\."
    rb"(1\.3\.10|5\.1\.4\.1\.1\.(9|11|66|78|79|80|88|104))(?!\d)",
    re.S,
)
_COLOUR_SPACES = {
    1: ("MONOCHROME1", "MONOCHROME2", "PALETTE COLOR"),
    3: ("RGB", "YBR_FULL", "YBR_FULL_422", "YBR_ICT", "YBR_RCT"),
}
_EXPORT = "Export it as uncompressed or JPEG DICOM, in RGB or grey."


def starts_as_dicom(start: bytes) -> bool:
    return bool(_SIGNATURE.match(start))


def is_dicom(path: Path) -> bool:
    return starts_as_dicom(_start(path))


def is_dicom_document(path: Path) -> bool:
    """Whether a file is DICOM of a class that holds no photograph, such as an index or a report."""
    start = _start(path)
    is_index = path.name.upper() == "DICOMDIR"
    return starts_as_dicom(start) and (is_index or bool(_DOCUMENT.search(start)))


def _start(path: Path) -> bytes:
    """Return a file's first bytes, unzipped as for decoding; none if it cannot be read."""
    try:
        if not path.is_file():
            return b""
        with path.open("rb") as file:
            return (gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file).read(512)
    except OSError, EOFError, zlib.error:
        return b""


def dicom_header(
    stream: IO[bytes], path: object, max_bytes: int
) -> tuple[tuple[int, int], None, Callable[[], NDArray[Any]]]:
    """Return the width and height, no orientation, and a function that decodes the pixels."""
    try:
        from pydicom import dcmread
    except ImportError:
        raise DataError(
            f"{path} is a DICOM file, which needs the extra `dicom`: "
            "pip install 'vesselbench[dicom]'."
        ) from None
    with _discreetly(path):
        if _inflates_past(cast(BinaryIO, stream), max_bytes):
            raise DataError(f"{path} is refused: it unpacks to over {max_bytes / 1e6:g} MB.")
        header = dcmread(stream, stop_before_pixels=True, force=True)
        if "Rows" not in header:
            raise DataError(
                f"{path} is a DICOM file without a picture, such as a report, or is cut short. "
                "Leave it out, or get a new copy."
            )
        if (frames := int(header.get("NumberOfFrames") or 1)) > 1:
            raise DataError(f"{path} has {frames} frames. Save each picture as its own file.")
        if header.PhotometricInterpretation not in _COLOUR_SPACES.get(header.SamplesPerPixel, ()):
            raise DataError(f"{path} is in a colour space that cannot be read. {_EXPORT}")
        return (int(header.Columns), int(header.Rows)), None, lambda: _pixels(stream, path)


@contextmanager
def _discreetly(path: object) -> Iterator[None]:
    """Silence pydicom, and replace its errors with one that quotes nothing."""
    log = logging.getLogger("pydicom")
    with WARNING_FILTERS, warnings.catch_warnings(action="ignore"):
        level = log.level
        log.setLevel(logging.CRITICAL + 1)  # unlike `disabled`, this holds for its decoders' logs
        try:
            yield
        except DataError, MemoryError:
            raise
        except Exception:
            raise DataError(f"{path} is damaged or cut short. Get a new copy.") from None
        finally:
            log.setLevel(level)


def _inflates_past(stream: BinaryIO, max_bytes: int) -> bool:
    """Whether the file is deflated and too large for pydicom, which unpacks it at once."""
    from pydicom.filereader import read_dataset, read_preamble
    from pydicom.uid import DeflatedExplicitVRLittleEndian

    read_preamble(stream, force=True)
    meta = read_dataset(stream, False, True, stop_when=lambda tag, *_: tag.group != 2)
    if meta.get("TransferSyntaxUID") == DeflatedExplicitVRLittleEndian:
        inflater = zlib.decompressobj(-zlib.MAX_WBITS)
        while max_bytes >= 0 and (packed := stream.read(2**14)):
            max_bytes -= len(inflater.decompress(packed))
    stream.seek(0)
    return max_bytes < 0


def _pixels(stream: IO[bytes], path: object) -> NDArray[Any]:
    """Return grey or RGB with black as zero. A window for display is not applied."""
    from pydicom import dcmread, uid
    from pydicom.pixels.processing import apply_color_lut

    with _discreetly(path):
        stream.seek(0)
        dataset = dcmread(stream, force=True)
        if "TransferSyntaxUID" not in dataset.file_meta:
            dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian
        syntax = dataset.file_meta.TransferSyntaxUID
        if syntax in (*uid.UncompressedTransferSyntaxes, uid.RLELossless):
            pixels = dataset.pixel_array
        else:
            pixels = _decompressed(dataset, path)
        if pixels.shape[:2] != (dataset.Rows, dataset.Columns):
            raise ValueError
        pixels = pixels.astype(pixels.dtype.newbyteorder("="), copy=False)
        if dataset.PhotometricInterpretation == "PALETTE COLOR":
            return apply_color_lut(pixels, dataset)
        if pixels.dtype.kind == "i" and pixels.min() < 0:
            pixels = pixels.astype(np.int64) + 2 ** (dataset.BitsStored - 1)
        if dataset.PhotometricInterpretation == "MONOCHROME1":
            return np.asarray(2**dataset.BitsStored - 1 - pixels.astype(np.int64))
        return pixels


def _decompressed(dataset: Dataset, path: object) -> NDArray[Any]:
    """Decode the JPEG family, most of which pydicom reads only with further packages."""
    import imagecodecs
    from pydicom import uid
    from pydicom.encaps import get_frame
    from pydicom.pixels.processing import convert_color_space

    syntax, space = dataset.file_meta.TransferSyntaxUID, dataset.PhotometricInterpretation
    family = *uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes, *uid.JPEG2000TransferSyntaxes
    if syntax not in family:
        raise DataError(f"{path} has a compression that cannot be read. {_EXPORT}")
    frame = get_frame(dataset.PixelData, 0, number_of_frames=1)
    if syntax in (uid.JPEGBaseline8Bit, uid.JPEGExtended12Bit) and dataset.BitsStored == 8:
        return _baseline_jpeg(frame, dataset)
    if b"\xff\xd9" not in frame[-16:]:  # these decoders fill in what is missing
        raise EOFError
    # Given its output, a decoder refuses a picture of another size than the header's.
    kind = "i" if dataset.PixelRepresentation and syntax in uid.JPEG2000TransferSyntaxes else "u"
    shape = dataset.Rows, dataset.Columns, dataset.SamplesPerPixel
    pixels = np.empty(shape, f"{kind}{1 if dataset.BitsStored <= 8 else 2}").squeeze()
    if syntax in uid.JPEG2000TransferSyntaxes:
        imagecodecs.jpeg2k_decode(frame, out=pixels)
    elif syntax in uid.JPEGLSTransferSyntaxes:
        imagecodecs.jpegls_decode(frame, out=pixels)
    else:
        stored = "RGB" if dataset.SamplesPerPixel == 3 else None  # so, left as they are stored
        imagecodecs.jpeg8_decode(frame, colorspace=stored, outcolorspace=stored, out=pixels)
    return convert_color_space(pixels, space, "RGB") if space.startswith("YBR_FULL") else pixels


def _baseline_jpeg(frame: bytes, dataset: Dataset) -> NDArray[Any]:
    """Decode as a JPEG file is decoded, so that both give the same pixels."""
    picture: Any = PIL.Image.open(io.BytesIO(frame), formats=["JPEG"])
    if picture.size != (dataset.Columns, dataset.Rows):
        raise ValueError
    # A stream that does not state its colour space would be taken for YCbCr. Subsampled, it is.
    is_stated = picture.info.keys() & {"jfif", "adobe"} or picture.layer[0][0] == ord("R")
    is_subsampled = len({layer[1:3] for layer in picture.layer}) > 1
    if dataset.PhotometricInterpretation == "RGB" and not (is_stated or is_subsampled):
        picture.draft("YCbCr", picture.size)  # leaves the samples as they are
    return np.asarray(picture)
