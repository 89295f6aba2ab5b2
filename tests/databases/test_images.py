import gzip
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import PIL.Image
import pytest
import tifffile
from numpy.testing import assert_array_equal

from databases.errors import DataError
from databases.images import as_image, as_mask, read_image, read_label, read_mask, read_size

PHOTO = np.random.default_rng(0).integers(0, 256, (48, 64, 3), dtype=np.uint8)
Y, X = np.mgrid[:96, :128]
DISC = np.hypot(Y - 48, X - 64) < 46
VESSELS = DISC & (((X + Y // 2) % 24 < 2) | (abs(Y - 40) < 2))


def save(pixels, name, **options):
    picture = pixels if isinstance(pixels, PIL.Image.Image) else PIL.Image.fromarray(pixels)
    picture.save(name, **options)
    return name


def grey(mask, white=255):
    return mask.astype(np.uint8) * np.uint8(white)


def paletted(indices, palette):
    picture = PIL.Image.fromarray(indices.astype(np.uint8))
    picture.putpalette(palette)
    return picture


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.png", {}),
        ("a.TIF", {"compression": "tiff_lzw"}),
        ("a.ppm", {}),
        ("a.bmp", {}),
        ("a.webp", {"lossless": True}),
        ("really-png.jpg", {"format": "PNG"}),
    ],
)
def test_every_format_gives_the_same_pixels(name, options):
    image = read_image(save(PHOTO, name, **options))
    assert_array_equal(image, PHOTO, strict=True)
    assert image.flags.c_contiguous and image.flags.writeable
    assert read_size(name) == (64, 48)


def test_zipped_ppm_gif_and_rgba_give_the_same_pixels(tmp_path):
    (tmp_path / "a.ppm.gz").write_bytes(gzip.compress(b"P6 64 48 255\n" + PHOTO.tobytes()))
    assert_array_equal(read_image("a.ppm.gz"), PHOTO)
    assert_array_equal(read_image(save(PHOTO // 64 * 64, "a.gif")), PHOTO // 64 * 64)
    assert_array_equal(read_image(save(np.dstack([PHOTO, PHOTO[..., 0]]), "a.png")), PHOTO)


def test_a_grey_photograph_is_the_green_channel():
    assert_array_equal(read_image(save(PHOTO[..., 0], "a.png"))[..., 1], PHOTO[..., 0])


@pytest.mark.parametrize("suffix", ["png", "tif", "pnm"])
@pytest.mark.parametrize("factor", [257, 256, 16, 4095 / 255, 1])
@pytest.mark.parametrize("brightest", [255, 60])
def test_deep_files_give_the_pixels_of_their_8_bit_version(suffix, factor, brightest):
    photo = np.minimum(PHOTO, brightest)
    deep = np.rint(photo * float(factor)).astype(np.uint16)
    cv2.imwrite(f"colour.{suffix}", deep[..., ::-1])
    cv2.imwrite(f"grey.{suffix}", deep[..., 1])
    assert_array_equal(read_image(f"colour.{suffix}"), photo, strict=True)
    assert_array_equal(read_image(f"grey.{suffix}")[..., 1], photo[..., 1])


@pytest.mark.parametrize("factor", [257, 256, 16, 4095 / 255])
def test_a_very_dark_deep_picture_is_not_brightened(factor):
    dark = PHOTO // 20
    assert_array_equal(as_image(np.rint(dark * float(factor)).astype(np.uint16)), dark)


def test_a_deep_tiff_in_separate_planes_is_refused_not_misread():
    planes = PHOTO.transpose(2, 0, 1).astype(np.uint16)
    tifffile.imwrite("a.tif", planes, photometric="rgb", planarconfig="separate")
    with pytest.raises(DataError, match="separate planes"):
        read_image("a.tif")


@pytest.mark.parametrize("name", ["a.jpg", "a.png", "a.tif"])
def test_exif_rotation_is_applied_as_viewers_do(name):
    exif = PIL.Image.Exif()
    exif[274] = 6
    stored = read_image(save(PHOTO, f"plain-{name}"))
    assert_array_equal(read_image(save(PHOTO, name, exif=exif)), np.rot90(stored, -1))
    assert read_size(name) == (48, 64)


@pytest.mark.parametrize("kind", ["jpg", "png", "tif", "ppm", "gif", "16.png", "zip.tif", "gz"])
def test_half_a_file_is_an_error_and_libraries_stay_silent(kind, tmp_path, capfd, recwarn):
    path = tmp_path / f"a.{kind}"
    if kind == "16.png":
        cv2.imwrite(str(path), PHOTO.astype(np.uint16) * 257)
    elif kind == "zip.tif":
        tifffile.imwrite(path, PHOTO, compression="zlib")
    elif kind == "gz":
        path.write_bytes(gzip.compress(b"P6 64 48 255\n" + PHOTO.tobytes()))
    else:
        save(PHOTO, path, compression="tiff_lzw")
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(DataError, match=f"a.{kind} is damaged"):
        read_image(path)
    assert capfd.readouterr().err == "" and not recwarn


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "is empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\n", "Git LFS"),
        (b"<html>", "not a picture"),
        (None, "No such file"),
    ],
)
def test_a_file_that_is_no_picture_is_named_with_the_cause(content, cause, tmp_path):
    if content is not None:
        (tmp_path / "a.jpg").write_bytes(content)
    with pytest.raises(DataError, match=f"a.jpg .*{cause}"):
        read_image("a.jpg")


@pytest.mark.parametrize("side", [10_001, 30_000])
def test_over_100_megapixels_is_refused_from_the_header(side, tmp_path, recwarn):
    content = bytearray((tmp_path / save(PHOTO, "a.png")).read_bytes())
    content[16:24] = struct.pack(">II", side, side)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(DataError, match="over 100 megapixels"):
        read_image("a.png")
    assert not recwarn


def test_reading_in_threads_leaves_the_warning_filters_alone():
    before = list(warnings.filters)
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(read_image, [save(PHOTO, "a.png")] * 100))
    assert warnings.filters == before
    assert all(np.array_equal(image, PHOTO) for image in images)


ON, FULL = grey(VESSELS), grey(np.ones_like(VESSELS))
LABELS = {
    "255.png": ON,
    "1.png": grey(VESSELS, 1),
    "bit.png": VESSELS,
    "bit.tif": VESSELS,
    "deep.png": VESSELS.astype(np.uint16) * 65535,
    "float.tif": VESSELS.astype(np.float32),
    "rgb.png": np.dstack([ON] * 3),
    "red.png": np.dstack([ON, 0 * ON, 0 * ON]),
    "opaque.png": np.dstack([ON, ON, ON, FULL]),
    "white-on-nothing.png": np.dstack([FULL, FULL, FULL, ON]),
    "black-on-nothing.png": np.dstack([0 * ON, 0 * ON, 0 * ON, ON]),
    "palette.gif": paletted(VESSELS, [4, 2, 4, 252, 254, 252]),
    "reversed.png": paletted(~VESSELS, [255, 255, 255, 0, 0, 0]),
    "soft.png": np.where(VESSELS, 128 + 127 * (X % 2), 127 * (X % 9 == 0)).astype(np.uint8),
    "lossy.jpg": ON,
}


@pytest.mark.parametrize("name", LABELS)
def test_every_encoding_of_a_label_gives_the_same_mask(name):
    assert_array_equal(read_label(save(LABELS[name], name)), VESSELS, strict=True)


@pytest.mark.parametrize(
    "mask",
    [DISC, X >= 0, X < 0, X > 20, np.hypot(Y - 48, X - 64) < 75, np.hypot(Y, X - 30) < 100],
    ids=["disc", "frame", "empty", "cut", "corners-off", "off-centre"],
)
def test_solid_masks_are_not_taken_for_inverted(mask):
    assert_array_equal(read_mask(save(grey(mask), "a.png")), mask)


@pytest.mark.parametrize("mask", [~VESSELS, DISC & ~VESSELS, ~DISC, np.hypot(Y - 48, X - 64) > 70])
def test_black_on_white_looks_inverted(mask):
    with pytest.raises(DataError, match=r"a\.png looks inverted"):
        read_mask(save(grey(mask), "a.png"))


def test_a_label_cannot_be_mostly_vessel():
    with pytest.raises(DataError, match="looks inverted"):
        read_label(save(FULL, "a.png"))


@pytest.mark.parametrize("pixels", [PHOTO, (VESSELS * (1 + X % 3)).astype(np.uint8)])
def test_a_photograph_or_a_class_map_is_no_mask(pixels):
    with pytest.raises(DataError, match="not a binary picture"):
        read_mask(save(pixels, "a.png"))


@pytest.mark.parametrize(
    "array",
    [
        PHOTO / 255,
        (PHOTO / 255).astype(np.float32),
        (PHOTO.astype(np.uint16) * 257).astype(">u2"),
        np.asfortranarray(PHOTO),
        PHOTO[::-1, :, ::-1].copy()[::-1, :, ::-1],
    ],
)
def test_arrays_of_any_depth_and_strides_give_the_same_image(array):
    assert_array_equal(as_image(array), PHOTO, strict=True)
    assert as_image(array).flags.c_contiguous and as_image(array[..., 1]).flags.c_contiguous


@pytest.mark.parametrize(
    "array",
    [PHOTO * 1.0, PHOTO * np.nan, PHOTO.astype(int), PHOTO[..., :2], PHOTO[:0], PHOTO[0, 0], "a"],
)
def test_other_arrays_are_refused_with_what_is_expected(array):
    with pytest.raises(ValueError, match=r"^image .*; expected"):
        as_image(array)


@pytest.mark.parametrize("array", [VESSELS, ON, VESSELS * 1, VESSELS * 1.0, ON.T.copy().T])
def test_binary_arrays_are_masks(array):
    assert_array_equal(as_mask(array, "fov"), VESSELS, strict=True)


@pytest.mark.parametrize("array", [VESSELS * 0.5, X, VESSELS * np.nan, PHOTO, None])
def test_other_arrays_are_no_masks(array):
    with pytest.raises(ValueError, match=r"^fov .*; expected"):
        as_mask(array, "fov")
