"""The picture in a TIFF file, which tifffile reads as pages of raw samples."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC, PLANARCONFIG, TiffFile, TiffPage

from databases.errors import DataError


def picture_pages(tiff: TiffFile, name: str, classes: bool) -> list[TiffPage]:
    """Return the picture's page, or a page per channel. Thumbnails do not count.

    With `classes`, two pages of one array count as channels too.
    """
    stored = [page.aspage() for page in tiff.pages]
    stored += [child.aspage() for page in stored for child in page.pages or ()]
    pages = [page for page in stored if not (page.is_reduced or page.is_mask)] or stored
    if not pages or any(_is_cut(page, tiff.filehandle.size) for page in pages):
        raise EOFError("the file ends early")
    if len(pages) > 1:
        series = next((series for series in tiff.series if len(series) == len(pages)), None)
        colours = series is not None and series.axes == "CYX" and len(pages) == 3
        if not (colours or (classes and series is not None and len(pages) == 2)):
            raise DataError(f"{name} has {len(pages)} pages. Save each picture as its own file.")
    return pages


def _is_cut(page: TiffPage, size: int) -> bool:
    """Whether its pixels or its depth lie past the end. tifffile would fill in both."""
    end = max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True)))
    return end > size or (page.samplesperpixel > 1 and "BitsPerSample" not in page.tags)


def tiff_pixels(pages: list[TiffPage], name: str) -> NDArray[Any]:
    """Return H x W x channels: grey or RGB, then any alpha, with black as zero."""
    page = pages[0]
    if page.imagedepth > 1:
        raise DataError(f"{name} has {page.imagedepth} slices. Save each picture as its own file.")
    # Unsqueezed, the axes are: separate samples, depth, height, width, interleaved samples.
    pixels = np.dstack([plane[0] for part in pages for plane in part.asarray(squeeze=False)])
    if page.photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and len(pages) == 1:
        palette = page.colormap.T >> (8 if page.colormap.max() > 255 else 0)
        return np.asarray(palette.astype(np.uint8).take(pixels[..., 0], axis=0))
    white = 1 if pixels.dtype.kind == "f" else 2**page.bitspersample - 1
    if pixels.dtype.kind in "bu" and page.bitspersample < 8:
        pixels, white = pixels.astype(np.uint8) * np.uint8(255 // white), 255
    elif pixels.dtype.kind == "u" and page.bitspersample % 8:
        pixels, white = pixels / np.float32(white), 1
    if page.photometric == PHOTOMETRIC.MINISWHITE:
        pixels[..., : len(pages)] = white - pixels[..., : len(pages)]
    elif page.photometric == PHOTOMETRIC.SEPARATED and pixels.shape[2] == 4:
        paper = (white - pixels[..., :3]) * (1 - pixels[..., 3:] / np.float32(white))
        return np.asarray(paper if white == 1 else paper.round(), pixels.dtype)
    elif not _is_grey_or_rgb(page):
        space = getattr(page.photometric, "name", page.photometric)
        raise DataError(f"{name} is in the colour space {space}. Save it as RGB or grey.")
    has_padding = page.photometric == PHOTOMETRIC.RGB and (
        page.extrasamples[:1] == (EXTRASAMPLE.UNSPECIFIED,)
    )
    return pixels[..., :3] if has_padding else pixels


def _is_grey_or_rgb(page: TiffPage) -> bool:
    """Whether the decoded samples are. The JPEG decoder turns interleaved YCbCr into RGB."""
    if page.photometric == PHOTOMETRIC.YCBCR:
        is_jpeg = page.compression in (COMPRESSION.JPEG, COMPRESSION.OJPEG)
        return is_jpeg and page.planarconfig == PLANARCONFIG.CONTIG
    return page.photometric in (PHOTOMETRIC.MINISBLACK, PHOTOMETRIC.RGB)
