"""Tiny stand-ins for pictures and for the built-in databases."""

import gzip
import io

import numpy as np
import PIL.Image
import pytest

from databases.catalog import BUILTIN

# The official layouts, as patterns of paths for an id.
LAYOUTS = {
    "stare": ("stare-images/{}.ppm", "labels-ah/{}.ah.ppm", "labels-vk/{}.vk.ppm"),
    "chase": ("{}.jpg", "{}_1stHO.png", "{}_2ndHO.png"),
    "hrf": ("images/{}.JPG", "manual1/{}.tif", "mask/{}_mask.tif"),
    "aria": ("markups/{}.tif", "vessel/{}_BDP.tif", "vessel/{}_BSS.tif"),
}


@pytest.fixture
def picture():
    """picture(path, row) writes a file that reads as an image or a mask, white on that row."""

    def write(path, row=1, size=(16, 12)):
        pixels = np.zeros(size[::-1], np.uint8)
        pixels[row] = 255
        content = io.BytesIO()
        PIL.Image.fromarray(pixels).save(content, "PPM")
        path.parent.mkdir(parents=True, exist_ok=True)
        packed = path.suffix == ".gz"
        path.write_bytes(gzip.compress(content.getvalue()) if packed else content.getvalue())
        return path

    return write


@pytest.fixture
def lay_out(picture):
    """lay_out(name, folder) writes a whole database; the nth pattern's files mark row n."""

    def write(name, folder, patterns=None, ids=None):
        for image_id in ids or BUILTIN[name].ids:
            for row, pattern in enumerate(patterns or LAYOUTS[name]):
                picture(folder / pattern.format(image_id), row)
        return folder

    return write


@pytest.fixture
def lay_out_drive(lay_out):
    def write(folder, part, test_labels=True):
        ids = BUILTIN["drive"].ids[20:] if part == "training" else BUILTIN["drive"].ids[:20]
        patterns = [f"images/{{}}_{part}.tif", f"mask/{{}}_{part}_mask.gif"]
        if part == "training" or test_labels:
            patterns.append("1st_manual/{}_manual1.gif")
        if part == "test" and test_labels:
            patterns.append("2nd_manual/{}_manual2.gif")
        return lay_out("drive", folder / part, patterns, ids)

    return write
