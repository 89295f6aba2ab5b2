"""Pictures as users bring them, through one `segment` command."""

import csv
import gzip
import os
import struct
import subprocess
import sys
import zlib
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from PIL import Image, ImageOps

import benchmark
from benchmark.storage.spreadsheet import original_text
from databases.phantom import draw_phantom

FORMATS = ["lzw.tif", "p.ppm", "z.ppm.gz", "b.bmp", "rgba.png", "wrong.jpg", "upper.PNG", "c.jfif"]
DEEP = ["16.png", "16t.tif", "12.png"]
NAMES = ["01", "1", "10", "11", "a b.c [1]", "öko 眼", "100%_x", "=1+1", "-x", "'q", "a,b;c"]
NAMES += ["<b>", 'say "x"', "two\nlines"] if os.name == "posix" else []
NAMESAKES = ["train/1_A.png", "test/1_A.png", "a.jpg", "a.png"]
LITTER = [".DS_Store", "._x.jpg", "Thumbs.db", "__MACOSX/x.jpg"]
BAD = {
    "half.jpg": "cut short",
    "empty.png": "is empty",
    "lfs.png": "Git LFS",
    "huge.png": "100 megapixels",
}
FRAMES = ["off-centre", "cut", "edges", "notch", "text"]


def write_encodings(root, image):
    picture = Image.fromarray(image)
    for name in ["plain.png", "p.ppm", "b.bmp", "upper.PNG", "palette.gif"]:
        picture.save(root / name)
    picture.save(root / "j.JPG", quality=95)
    picture.save(root / "lzw.tif", compression="tiff_lzw")
    picture.save(root / "wrong.jpg", "PNG")
    picture.save(root / "c.jfif", "PNG")
    picture.convert("RGBA").save(root / "rgba.png")
    (root / "z.ppm.gz").write_bytes(gzip.compress((root / "p.ppm").read_bytes()))
    for name, factor in zip(DEEP, [257, 256, 16], strict=True):
        cv2.imwrite(str(root / name), image[..., ::-1].astype(np.uint16) * factor)
    Image.fromarray(image[..., 1]).save(root / "grey.png")
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(image)).save(root / "turned.jpg", exif=exif, quality=95)


def write_bad_files(root):
    jpeg, png = (root / "j.JPG").read_bytes(), (root / "plain.png").read_bytes()
    header = b"IHDR" + struct.pack(">II", 11_000, 10_000) + png[24:29]
    huge = png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]
    pointer = b"version https://git-lfs.github.com/spec/v1\n"
    for name, content in zip(BAD, [jpeg[: len(jpeg) // 2], b"", pointer, huge], strict=True):
        (root / name).write_bytes(content)


def framed(eye):
    """By name, a picture and its true FOV."""
    height, width = eye.fov.shape
    margins = ((20, 200), (260, 10))
    band = eye.fov.copy()
    band[:30] = band[-30:] = False
    notched, lettered = eye.image.copy(), eye.image.copy()
    cv2.circle(notched, (width // 2 + 72, height // 2 - 72), 6, (180, 90, 40), cv2.FILLED)
    cv2.putText(lettered, "OD", (1, 14), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (255, 255, 255))
    cases = [
        (np.pad(eye.image, (*margins, (0, 0))), np.pad(eye.fov, margins)),
        (eye.image[30:-30], eye.fov[30:-30]),
        (eye.image * band[..., None], band),
        (notched, eye.fov),
        (lettered, eye.fov),
    ]
    return dict(zip(FRAMES, cases, strict=True))


def write_scenes(root, eye):
    large = draw_phantom(2).image
    scenes = {name: image for name, (image, _) in framed(eye).items()} | {
        "crop": eye.image[50:-50, 50:-50],
        "black": np.zeros_like(eye.image),
        "white": np.full_like(eye.image, 255),
        "constant": np.full_like(eye.image, 90),
        "dark": eye.image // 10,
        "disc": eye.fov[..., None] * np.uint8([180, 90, 40]),
        "pixel": eye.image[100:101, 100:101],
        "once": large,
        "thrice": cv2.resize(large, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC),
    }
    for name, image in scenes.items():
        Image.fromarray(image).save(root / f"{name}.png", compress_level=1)


@pytest.fixture(scope="module")
def batch(tmp_path_factory, eye):
    root, out = tmp_path_factory.mktemp("photos"), tmp_path_factory.mktemp("out")
    write_encodings(root, eye.image)
    write_bad_files(root)
    write_scenes(root, eye)
    for shift, name in enumerate([*(f"{name}.png" for name in NAMES), *NAMESAKES, *LITTER]):
        (root / name).parent.mkdir(exist_ok=True)
        Image.fromarray(np.pad(eye.image, ((shift, 0), (0, 0), (0, 0)))).save(root / name, "PNG")
    arguments = ["segment", root, "--out", out, "--save", "all"]
    done = subprocess.run(
        [sys.executable, "-m", "benchmark", *arguments, "--jobs", "2"],
        capture_output=True,
        encoding="utf-8",
        check=False,
    )
    with (out / "status.csv").open(encoding="utf-8", newline="") as file:
        rows = {
            os.path.relpath(row["input"], root).replace(os.sep, "/"): row
            for row in csv.DictReader(file)
        }

    def output(name, kind="masks"):
        stem = out / kind / original_text(rows[name]["name"])
        if kind == "scores":
            return np.load(f"{stem}.npy")
        pixels = np.asarray(Image.open(f"{stem}.png"))
        return pixels if kind == "overlays" else pixels == 255

    return SimpleNamespace(root=root, out=out, done=done, rows=rows, output=output)


def dice(one, other):
    return 2 * np.sum(one & other) / (one.sum() + other.sum())


def alone(image):
    return benchmark.segment(np.asarray(image))


def test_a_picture_in_a_batch_gets_what_it_gets_alone(batch, eye):
    result, row = alone(eye.image), batch.rows["plain.png"]
    for kind, expected in [("masks", result.mask), ("scores", result.score), ("fov", result.fov)]:
        assert np.array_equal(batch.output("plain.png", kind), expected)
    painted = (batch.output("plain.png", "overlays") != eye.image).any(axis=2)
    assert np.array_equal(painted, result.mask)
    assert (row["status"], row["reason"], row["method"]) == ("done", "", "compact")
    assert (int(row["height"]), int(row["width"])) == eye.fov.shape
    assert int(row["fov_width"]) == pytest.approx(200, abs=2)
    assert int(row["fov_pixels"]) == result.fov.sum()
    share = 100 * result.mask.sum() / result.fov.sum()
    assert float(row["vessel_percent"]) == pytest.approx(share, abs=0.001)
    assert float(row["seconds"]) > 0


@pytest.mark.parametrize("name", FORMATS + DEEP)
def test_the_encoding_changes_nothing(batch, name):
    assert np.array_equal(batch.output(name, "scores"), batch.output("plain.png", "scores"))


@pytest.mark.parametrize("name", ["j.JPG", "palette.gif", "turned.jpg"])
def test_lossy_and_turned_files_are_segmented_as_viewers_show_them(batch, name):
    shown = ImageOps.exif_transpose(Image.open(batch.root / name)).convert("RGB")
    assert np.array_equal(batch.output(name), alone(shown).mask)
    assert dice(batch.output(name), batch.output("plain.png")) > 0.7


def test_a_grey_photograph_is_the_green_channel(batch, eye):
    assert np.array_equal(batch.output("grey.png"), alone(eye.image[..., [1, 1, 1]]).mask)
    assert dice(batch.output("grey.png"), batch.output("plain.png")) > 0.9
    assert dice(alone(eye.image * np.uint8([0, 1, 0])).mask, batch.output("grey.png")) > 0.95


@pytest.mark.parametrize(("name", "cause"), BAD.items())
def test_a_bad_file_fails_with_its_name_and_cause(batch, name, cause):
    row = batch.rows[name]
    assert row["status"] == "failed"
    assert name in row["reason"]
    assert cause in row["reason"]
    assert not list(batch.out.glob(f"*/{row['name']}.*"))


def test_failures_end_in_one_line_and_a_status(batch):
    assert batch.done.returncode == 1
    assert batch.done.stderr.splitlines()[-1].startswith(f"error: {len(BAD)} of {len(batch.rows)} ")
    assert "Traceback" not in batch.done.stderr


def test_every_picture_has_a_row_and_litter_has_none(batch):
    files = (one for one in batch.root.rglob("*") if one.is_file())
    assert {one.relative_to(batch.root).as_posix() for one in files} - set(LITTER) == {*batch.rows}


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_and_with_its_picture(batch, eye, name):
    escape = "'" if name[0] in "=-'" else ""
    assert batch.rows[f"{name}.png"]["name"] == escape + name
    assert len(batch.output(f"{name}.png")) == len(eye.image) + NAMES.index(name)


def test_a_number_as_a_name_is_quoted(batch):
    assert ',"01",' in (batch.out / "status.csv").read_text(encoding="utf-8")


def test_namesakes_get_their_own_outputs(batch):
    names = [batch.rows[name]["name"] for name in NAMESAKES]
    assert names == ["train/1_A", "test/1_A", "a.jpg", "a.png"]
    for name in NAMESAKES:
        assert len(batch.output(name)) == Image.open(batch.root / name).height


@pytest.mark.parametrize("name", FRAMES)
def test_the_fov_alone_is_segmented(batch, eye, name):
    fov, truth = batch.output(f"{name}.png", "fov"), framed(eye)[name][1]
    assert dice(fov, truth) > 0.99
    assert not (fov & ~cv2.dilate(truth.view(np.uint8), np.ones((5, 5))).view(bool)).any()
    assert not (batch.output(f"{name}.png") & ~fov).any()
    assert batch.rows[f"{name}.png"]["status"] == "done"


def test_a_crop_is_all_fov(batch):
    assert batch.output("crop.png", "fov").all()
    assert batch.output("crop.png").any()
    assert batch.rows["crop.png"]["reason"].startswith("no FOV found")


@pytest.mark.parametrize("name", ["black", "white", "constant", "disc", "pixel"])
def test_a_blank_picture_is_flagged_with_no_vessels_and_no_nan(batch, name):
    row = batch.rows[f"{name}.png"]
    assert (row["status"], float(row["vessel_percent"])) == ("flagged", 0)
    assert not batch.output(f"{name}.png").any()
    assert np.isfinite(batch.output(f"{name}.png", "scores")).all()


def test_a_nearly_black_picture_is_flagged(batch):
    assert batch.rows["dark.png"]["status"] == "flagged"
    assert "nearly black" in batch.rows["dark.png"]["reason"]


def test_one_eye_at_three_times_the_size_gets_nearly_the_same_mask(batch):
    assert dice(batch.output("once.png"), batch.output("thrice.png")[1::3, 1::3]) > 0.9


@pytest.mark.parametrize("command", ["segment", "widths"])
def test_an_empty_or_wrong_folder_is_an_error_with_its_path(cli, tmp_path, command):
    (tmp_path / "scans").mkdir()
    (tmp_path / "scans" / "a.e2e").touch()
    printed = cli(command, "scans", "--out", "out", fails=True).err
    assert all(part in printed for part in (str(tmp_path / "scans"), "Expected JPEG", ".e2e (1)"))
    assert "typo does not exist" in cli(command, "typo", "--out", "out", fails=True).err
    assert not (tmp_path / "out").exists()


def test_arrays_of_any_depth_and_strides_get_the_mask_of_the_file(batch, eye):
    image = eye.image
    for array in (image.astype(np.uint16) * 257, image / 255, np.asfortranarray(image)):
        assert np.array_equal(alone(array).mask, batch.output("plain.png"))
    with pytest.raises(ValueError, match="expected H x W"):
        alone(image.astype(np.int64))
