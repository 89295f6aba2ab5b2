import gzip
import re
import struct
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_array_equal

from databases.decoding import decode, read_size
from databases.errors import DataError
from databases.images import as_image, as_mask, read_image, read_label, read_mask
from databases.masks import to_mask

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
@pytest.mark.parametrize("factor", [257, 256, 64, 16, 4095 / 255, 4, 1023 / 255, 1])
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


PLANES, DEEP, GREEN = PHOTO.transpose(2, 0, 1), PHOTO.astype(np.uint16) * 257, PHOTO[..., 1]
RGB, INVERSE = {"photometric": "rgb"}, {"photometric": "miniswhite"}
COLOUR_TIFFS = {
    "planes": (PLANES.astype(np.uint16) * 257, RGB | {"planarconfig": "separate"}),
    "imagej": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}}),
    "imagej-one-page": (PLANES, {"imagej": True, "metadata": {"axes": "CYX"}, "truncate": True}),
    "fractions": (PHOTO + np.float32(0.25), RGB),
    "overshoot": (np.where(PHOTO == 255, 1.05, np.where(PHOTO, PHOTO / 255, -0.03)), RGB),
    "ome": (PLANES, {"ome": True, "photometric": "minisblack", "metadata": {"axes": "CYX"}}),
    "float32": (PHOTO / np.float32(255), RGB),
    "float64": (PHOTO / 255, RGB | {"compression": "zlib", "predictor": True}),
    "whole-floats": (PHOTO.astype(np.float32), RGB),
    "int64": (PHOTO.astype(np.int64), RGB),
    "10-bit": (np.rint(PHOTO / 255 * 1023).astype(np.uint16), RGB | {"bitspersample": 10}),
    "big-endian-tiles": (DEEP, RGB | {"byteorder": ">", "tile": (16, 16), "bigtiff": True}),
    "zstd": (PHOTO, RGB | {"compression": "zstd"}),
    "cmyk": (np.dstack([255 - PHOTO, 0 * GREEN]), {"photometric": "separated"}),
}
GREY_TIFFS = {
    "white-is-zero": (255 - GREEN, INVERSE),
    "deep-white-is-zero": (65535 - DEEP[..., 1], INVERSE),
    "12-bit-white-is-zero": (4095 - GREEN.astype(np.uint16) * 16, INVERSE),
    "float-white-is-zero": (1 - GREEN / 255, INVERSE),
    "palette": (255 - GREEN, {"colormap": np.uint16([np.arange(255, -1, -1) * 257] * 3)}),
    "alpha": (np.dstack([GREEN, 0 * GREEN + 255]), {"extrasamples": ["unassalpha"]}),
}


@pytest.mark.parametrize("kind", [*COLOUR_TIFFS, *GREY_TIFFS])
def test_every_kind_of_tiff_gives_the_same_pixels(kind):
    stored, options = (COLOUR_TIFFS | GREY_TIFFS)[kind]
    tifffile.imwrite("a.tif", stored, **options)
    wanted = PHOTO if kind in COLOUR_TIFFS else np.dstack([GREEN] * 3)
    assert_array_equal(read_image("a.tif"), wanted, strict=True)
    assert read_size("a.tif") == (64, 48)


def test_a_jpeg_inside_a_tiff_keeps_its_colours():
    tifffile.imwrite("a.tif", np.full_like(PHOTO, (180, 90, 40)), compression="jpeg", **RGB)
    assert abs(read_image("a.tif") - [180, 90, 40]).max() <= 2


@pytest.mark.parametrize("place", ["first", "last", "above"])
def test_a_thumbnail_is_not_the_picture(place):
    pages = [(PHOTO[::4, ::4], {"subfiletype": 1, "subifds": int(place == "above")}), (PHOTO, {})]
    with tifffile.TiffWriter("a.tif") as tiff:
        for pixels, options in pages[:: -1 if place == "last" else 1]:
            tiff.write(pixels, **RGB, **options)
    assert_array_equal(read_image("a.tif"), PHOTO)
    assert read_size("a.tif") == (64, 48)


@pytest.mark.parametrize(
    ("stored", "options", "cause"),
    [
        (np.stack([PHOTO] * 2), RGB, "2 pages"),
        (PLANES, {"photometric": "minisblack"}, "3 pages"),
        (PLANES, {"imagej": True, "metadata": {"axes": "TYX"}}, "3 pages"),
        (PLANES[:2], {"imagej": True, "metadata": {"axes": "CYX"}}, "2 pages"),
        (np.stack([GREEN] * 5), {"imagej": True, "truncate": True}, "5 pages"),
        (PHOTO, {"photometric": "itulab"}, "colour space ITULAB"),
        (PHOTO / 7, RGB, "values from 0 to 36"),
    ],
)
def test_a_tiff_without_one_meaning_is_refused_with_the_cause(stored, options, cause):
    tifffile.imwrite("a.tif", stored, **options)
    with pytest.raises(DataError, match=cause):
        read_image("a.tif")


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_is_refused(name):
    save(PHOTO, name, save_all=True, append_images=[PIL.Image.fromarray(255 - PHOTO)])
    with pytest.raises(DataError, match="2 frames"):
        read_image(name)


@pytest.mark.parametrize("white", [1000, 1023, 4095, 16383])
@pytest.mark.parametrize("magic", [b"P2", b"P3", b"P5", b"P6"])
def test_a_ppm_files_own_maximum_is_white(white, magic, tmp_path):
    photo = PHOTO // 2 if magic in b"P3 P6" else PHOTO[..., :1] // 2
    values = np.rint(photo / 255 * white).astype(">u2")
    text = " ".join(map(str, values.flat)).encode() + b"\n"
    body = text if magic in b"P2 P3" else values.tobytes()
    (tmp_path / "a.ppm").write_bytes(b"%s\n# camera\n64 48 %d\n" % (magic, white) + body)
    assert_array_equal(read_image("a.ppm"), np.broadcast_to(photo, PHOTO.shape))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_every_orientation_is_applied_as_pillow_does(orientation):
    exif = PIL.Image.Exif()
    exif[274] = orientation
    with PIL.Image.open(save(PHOTO, "a.png", exif=exif)) as picture:
        wanted = PIL.ImageOps.exif_transpose(picture)
    for name in ("a.png", save(PHOTO, "a.tif", exif=exif)):
        assert_array_equal(read_image(name), wanted)
        assert read_size(name) == wanted.size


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
    "two-whites.png": ON - grey(VESSELS & (X < 64), 1),
    "stray.png": ON + grey(X + Y == 0, 1) + grey(X + Y == 1, 90),
    "arteries-and-veins.png": paletted(
        VESSELS * (1 + Y // 32), [0, 0, 0, 255, 0, 0, 0, 0, 255, 255, 255, 255]
    ),
    "one-and-two.png": grey(VESSELS, 1) + 1,
    "two-colours.png": paletted(VESSELS, [68, 1, 84, 253, 231, 37]),
    "red-on-white.png": paletted(VESSELS, [255, 255, 255, 255, 0, 0]),
    "palette.tif": paletted(~VESSELS, [255, 255, 255, 0, 0, 0]),
}


@pytest.mark.parametrize("name", LABELS)
def test_every_encoding_of_a_label_gives_the_same_mask(name):
    assert_array_equal(read_label(save(LABELS[name], name)), VESSELS, strict=True)


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
@pytest.mark.parametrize(
    ("palette", "clear"),
    [
        ([0, 0, 0, 0, 0, 0], 0),
        ([255, 255, 255, 0, 0, 0], 0),
        ([255, 255, 255, 0, 0, 90], 0),
        ([0, 0, 0, 255, 255, 255], 0),
        ([0, 0, 0, 255, 255, 255], 1),
    ],
)
def test_a_palette_with_a_transparent_colour_gives_the_same_mask(name, palette, clear):
    save(paletted(VESSELS, palette), name, transparency=clear, optimize=False)
    assert_array_equal(read_label(name), VESSELS)


def test_a_one_bit_tiff_whose_zero_is_white_gives_the_same_mask():
    tifffile.imwrite("a.tif", ~VESSELS, photometric="miniswhite")
    assert_array_equal(read_label("a.tif"), VESSELS)


@pytest.mark.parametrize("quality", [30, 75, 100])
def test_a_jpeg_label_opens_at_any_quality(quality, eye):
    mask = read_label(save(grey(eye.reference), "a.jpg", quality=quality))
    assert np.mean(mask == eye.reference) > 0.998


@pytest.mark.parametrize("scale", [1 / 2, 1 / 3, 0.77, 3])
@pytest.mark.parametrize("method", ["BOX", "BILINEAR", "LANCZOS"])
def test_a_resampled_label_is_cut_at_half(scale, method, eye):
    picture = PIL.Image.fromarray(grey(eye.reference[:204, :204]))
    soft = picture.resize([round(204 * scale)] * 2, PIL.Image.Resampling[method])
    assert_array_equal(read_label(save(soft, "a.png")), np.asarray(soft) > 127)


RIM = cv2.dilate(ON, np.ones((3, 3))) > ON
THIRDS = VESSELS * (1 + Y // 32)


@pytest.mark.parametrize(
    ("pixels", "values"),
    [
        (grey(VESSELS, 1) + grey(RIM), "0, 1, 255"),
        (grey(VESSELS, 1) + grey(X + Y == 0), "0, 1, 255"),
        (ON + grey(RIM, 128), "0, 128, 255"),
        (ON + grey(~DISC, 128), "0, 128, 255"),
        (np.uint8([0, 100, 200, 200])[THIRDS], "0, 100, 200"),
        (np.uint8([0, 1, 2, 255])[THIRDS], "0, 1, 2, 255"),
        (np.uint8([0, 85, 170, 255])[THIRDS], "0, 85, 170, 255"),
        (np.uint16([0, 1, 1, 65535])[THIRDS], "0, 1, 65535"),
        (np.float32([0, 1, 1, -1])[THIRDS], "-1.0, 0.0, 1.0"),
        (np.float32([0, 1, 1, np.nan])[THIRDS], "0.0, 1.0, nan"),
        (
            paletted(np.where(DISC, VESSELS, 2), [0, 0, 0, 255, 0, 0, 255, 255, 255]),
            "(0, 0, 0), (255, 0, 0), (255, 255, 255)",
        ),
    ],
)
def test_a_label_of_several_classes_is_refused_with_its_values(pixels, values):
    with pytest.raises(DataError, match=re.escape(f"holds the values {values}. ")):
        read_label(save(pixels, "a.tif"))


def test_classes_are_refused_also_in_a_jpeg():
    wide = (VESSELS | RIM) * np.where(Y < 48, 100, 200)
    with pytest.raises(DataError, match="not a binary picture"):
        read_label(save(wide.astype(np.uint8), "a.jpg", quality=90))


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


@pytest.mark.parametrize("writer", ["libtiff", "tifffile"])
def test_a_tiff_without_its_last_bytes_is_an_error(writer, tmp_path):
    path = tmp_path / "a.tif"
    if writer == "libtiff":
        save(PHOTO, path, compression="tiff_lzw")
    else:
        tifffile.imwrite(path, PHOTO, compression="jpeg")
    path.write_bytes(path.read_bytes()[:-4])
    with pytest.raises(DataError, match="cut short"):
        read_image(path)


@pytest.mark.parametrize("mode", ["YCbCr", "LAB", "CMYK"])
def test_a_tiff_in_another_colour_space_keeps_its_colours(mode, eye):
    save(PIL.Image.fromarray(eye.image).convert(mode), "a.tif")
    assert np.abs(read_image("a.tif").astype(int) - eye.image).mean() < 1


def test_the_largest_sample_value_that_a_tiff_states_is_white():
    dark = np.arange(240, dtype=np.uint16).reshape(15, 16)
    tifffile.imwrite("a.tif", dark, extratags=[(281, "H", 1, 1023)])
    assert_array_equal(read_image("a.tif")[..., 1], np.rint(dark / 1023 * 255))


def test_a_small_page_without_a_flag_is_a_thumbnail_only_in_the_pictures_proportions():
    save(PHOTO, "a.tif", save_all=True, append_images=[PIL.Image.fromarray(PHOTO[::6, ::6])])
    assert_array_equal(read_image("a.tif"), PHOTO)
    save(PHOTO, "b.tif", save_all=True, append_images=[PIL.Image.fromarray(PHOTO[:, ::6])])
    with pytest.raises(DataError, match="2 pages"):
        read_image("b.tif")


@pytest.mark.parametrize("options", [{"imagej": True}, {"ome": True, "photometric": "minisblack"}])
def test_a_tiff_cut_after_its_first_channel_is_an_error(options, tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PLANES, metadata={"axes": "CYX"}, **options)
    path.write_bytes(path.read_bytes()[: 2 * GREEN.size])
    with pytest.raises(DataError, match="cut short"):
        read_image(path)


def as_tiff(**options):
    return lambda name, pixels: tifffile.imwrite(name, pixels, **RGB, **options)


def with_opencv(name, pixels):
    cv2.imwrite(name, pixels[..., ::-1])


WRITERS = [
    *((f"a.{kind}", with_opencv) for kind in ("png", "ppm", "tif")),
    *(("a.tif", as_tiff(compression=kind)) for kind in (None, "lzw", "zlib", "zstd")),
    ("a.tif", as_tiff(byteorder=">", tile=(16, 16), bigtiff=True)),
]
SIDES = st.integers(1, 24)
quick = settings(max_examples=150, derandomize=True, database=None, deadline=None)


@quick
@given(
    photo=arrays(np.uint8, st.tuples(SIDES, SIDES, st.just(3))),
    writer=st.sampled_from(WRITERS),
    depth=st.sampled_from([np.uint8(1), np.uint16(256), np.uint16(257), np.float32(1 / 255)]),
)
def test_any_image_reads_back_the_same_however_it_is_saved(photo, writer, depth):
    name, write = writer
    assume(depth.dtype.kind == "u" or write is not with_opencv)
    write(name, photo * depth)
    assert_array_equal(read_image(name), photo, strict=True)
    assert read_size(name) == photo.shape[1::-1]


@quick
@given(
    mask=arrays(bool, st.tuples(SIDES, SIDES)),
    white=st.sampled_from([np.True_, np.uint8(1), np.uint8(255), np.uint16(65535)]),
    name=st.sampled_from(["a.png", "a.tif", "a.pnm"]),
)
def test_any_mask_reads_back_the_same_however_it_is_saved(mask, white, name):
    assert_array_equal(to_mask(decode(save(mask * white, name)), name), mask, strict=True)
