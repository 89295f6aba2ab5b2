"""What `segment` and `widths` guarantee about their output folder."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.batch import batching
from benchmark.batch.ledger import ledger_path, open_ledger
from benchmark.settings.vessel_widths import widths_at_scale
from benchmark.storage.models import SHIPPED, read_model
from databases.phantom import draw_phantom
from methods.registry import METHODS

QUICK = ("--method", "nguyen")
SEGMENT = ("segment", "photos", "--out", "out", *QUICK)


@pytest.fixture(scope="module")
def eyes():
    return [draw_phantom(seed, fov_width=200).image for seed in range(4)]


@pytest.fixture(autouse=True)
def photos(private_folders, eyes):
    for name, image in zip("abc", eyes, strict=False):
        save(f"photos/{name}.png", image)


@pytest.fixture
def worked(monkeypatch):
    """Work in this process, which saves starting others. Lists the pictures that were worked on."""
    names = []

    def in_process(work, pictures, jobs):
        for picture in pictures:
            names.append(Path(picture).name)
            yield picture, work(picture)

    monkeypatch.setattr(batching, "isolated_map", in_process)
    return names


def save(name, image):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(image).save(name)


def contents(folder):
    files = (one for one in Path(folder).rglob("*") if one.is_file())
    return {one.relative_to(folder).as_posix(): one.read_bytes() for one in files}


def statuses(table="out/status.csv"):
    return pd.read_csv(table, dtype=str).set_index("name").status.to_dict()


def is_mask_of(name, image, method="nguyen", **keywords):
    expected = benchmark.segment(image, method, **keywords).mask
    return np.array_equal(np.asarray(Image.open(name)), expected * 255)


def test_only_what_changed_is_redone(cli, worked, eyes):
    def redone(*more):
        worked.clear()
        cli(*SEGMENT, *more)
        return "".join(name[0] for name in worked)

    assert redone() == "abc"
    table = Path("out/status.csv").read_bytes()
    os.utime("photos/a.png", (0, 0))
    assert redone() == ""
    assert Path("out/status.csv").read_bytes() == table
    save("photos/a.png", eyes[3])
    save("photos/d.png", eyes[0])
    assert redone() == "ad"
    Path("out/masks/b.png").unlink()
    Path("out/masks/c.png").write_bytes(b"damaged")
    assert redone() == "bc"
    assert [one.read_bytes() for one in Path("out/edited/masks").glob("c-*.png")] == [b"damaged"]
    for name, number in zip("abcd", [3, 1, 2, 0], strict=True):
        assert is_mask_of(f"out/masks/{name}.png", eyes[number])
    assert redone("--save", "scores") == "abcd"
    assert redone() == ""
    assert len(contents("out/scores")) == 4
    assert redone("--set", "threshold=9") == "abcd"
    assert not contents("out/scores")
    assert set(statuses().values()) == {"flagged"}
    assert "implausible vessel share" in Path("out/status.csv").read_text()


def test_a_picture_that_turns_bad_loses_its_mask(cli, worked):
    cli(*SEGMENT)
    Path("photos/b.png").write_bytes(b"")
    for _ in range(2):
        cli(*SEGMENT, fails=True)
        assert statuses() == {"a": "done", "b": "failed", "c": "done"}
        assert set(contents("out/masks")) == {"a.png", "c.png"}


def test_a_picture_that_is_out_of_reach_keeps_its_mask(cli, worked):
    command = ("segment", "photos/a.png", "photos/b.png", "--out", "out", *QUICK)
    cli(*command)
    masks = contents("out/masks")
    Path("photos/b.png").rename("away.png")
    for _ in range(2):
        assert "b.png is missing" in cli(*command, fails=True).err
        assert contents("out/masks") == masks
    Path("away.png").rename("photos/b.png")
    cli(*command)
    assert statuses() == {"a": "done", "b": "done"}


@pytest.mark.parametrize("transfer", [shutil.move, shutil.copytree])
def test_moved_and_copied_folders_are_not_redone(cli, worked, transfer):
    cli(*SEGMENT)
    transfer("photos", "new/photos")
    transfer("out", "new/out")
    assert "3 unchanged" in cli("segment", "new/photos", "--out", "new/out", *QUICK).out
    assert list(statuses("new/out/status.csv")) == ["a", "b", "c"]


def test_namesakes_from_two_commands_keep_their_masks_and_rows(cli, worked, eyes):
    Path("photos/c.png").write_bytes(b"")
    save("others/a.png", eyes[3])
    cli(*SEGMENT, fails=True)
    cli("segment", "others", "--out", "out", *QUICK)
    assert statuses() == {"a": "done", "a.png": "done", "b": "done", "c": "failed"}
    assert is_mask_of("out/masks/a.png", eyes[0])
    assert is_mask_of("out/masks/a.png.png", eyes[3])


def test_a_name_that_cannot_be_written_costs_one_picture(cli, worked, eyes):
    save("photos/x.jpg", eyes[0])
    save("photos/x.png/y.png", eyes[1])
    for _ in range(2):
        assert "1 of 5 failed" in cli(*SEGMENT, fails=True).err


@pytest.mark.parametrize("out", ["photos", "photos/out", "."])
def test_outputs_among_the_inputs_are_never_taken_for_pictures(cli, worked, out):
    before = contents("photos")
    for _ in range(2):
        cli("segment", "photos", "--out", out, *QUICK, "--save", "all")
        cli("widths", "photos", "--out", out)
    assert worked == ["a.png", "b.png", "c.png"] * 2
    assert before.items() <= contents("photos").items()


@pytest.mark.parametrize(
    ("own", "out"),
    [
        ("out/masks/b.png", "out"),
        ("out/status.csv", "out"),
        ("photos/masks/a.png", "photos"),
        ("photos/fov/z.png", "photos"),
    ],
)
def test_a_users_own_file_is_refused_before_any_work(cli, worked, own, out):
    Path(own).parent.mkdir(parents=True)
    Path(own).write_bytes(b"mine")
    for _ in range(2):
        printed = cli("segment", "photos", "--out", out, *QUICK, fails=True)
        assert str(Path(own)) in printed.err
    assert Path(own).read_bytes() == b"mine"
    assert not worked


def test_a_second_command_on_one_folder_is_refused(cli, worked):
    with open_ledger(ledger_path(Path("out"), "segment")):
        assert "Another command is writing into out" in cli(*SEGMENT, fails=True).err
    assert not worked


def test_a_full_disk_is_one_clear_error_and_resumes(cli, worked, monkeypatch):
    write = Path.write_bytes

    def filling(path, content):
        if len(worked) < 2:
            return write(path, content)
        write(path, content[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling)
        assert "b.png: No space left on device" in cli(*SEGMENT, fails=True).err
    assert list(contents("out/masks")) == ["a.png"]
    assert "3 done, 0 flagged, 0 failed; 1 unchanged" in cli(*SEGMENT).out


def test_a_dead_worker_fails_its_picture_until_the_next_command(cli, worked, monkeypatch):
    def dying(work, pictures, jobs):
        return ((one, None if one.endswith("b.png") else work(one)) for one in pictures)

    with monkeypatch.context() as patch:
        patch.setattr(batching, "isolated_map", dying)
        assert "b.png: Its worker died" in cli(*SEGMENT, fails=True).err
    assert statuses() == {"a": "done", "b": "failed", "c": "done"}
    cli(*SEGMENT)
    assert worked == ["b.png"]


@pytest.mark.skipif(os.name != "posix", reason="sends signals")
@pytest.mark.parametrize(("sent", "status"), [(9, -9), (2, 130)])
def test_an_interrupted_command_resumes_to_the_result_of_one_job(cli, eyes, sent, status):
    for number in range(100):
        save(f"photos/{number}.bmp", np.roll(eyes[0], number % 3, axis=0))
    command = [sys.executable, "-m", "benchmark", *SEGMENT, "--jobs", "2"]
    # A test run in the background hands down that Ctrl-C is ignored.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, process_group=0, preexec_fn=heed
    ) as process:
        while len(list(Path("out/masks").glob("*.png"))) < 3 and process.poll() is None:
            time.sleep(0.002)
        os.killpg(process.pid, sent)
        # Workers share this pipe, so it closes only when none is left.
        assert b"Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == status
    assert not Path("out/status.csv").exists()
    early = {name: one for name, one in contents("out/masks").items() if name.endswith(".png")}
    Path("out/masks", f".{'0' * 32}.part").write_bytes(b"half")
    assert "; 0 unchanged" not in cli(*SEGMENT, "--jobs", 1).out
    masks = contents("out/masks")
    assert len(masks) == 103
    assert early.items() <= masks.items()
    assert all(masks[f"{number}.png"] == masks[f"{number % 3}.png"] for number in range(100))
    assert is_mask_of("out/masks/0.png", eyes[0])


@pytest.mark.parametrize("method", ["azzopardi", "bankhead", "compact", "soares", "sofka"])
def test_every_method_segments_mixed_cameras(cli, worked, eyes, method):
    larger = draw_phantom(5, fov_width=300).image
    save("larger.png", larger)
    cli("segment", "photos/a.png", "larger.png", "--out", "out", "--method", method)
    assert is_mask_of("out/masks/photos/a.png", eyes[0], method)
    assert is_mask_of("out/masks/larger.png", larger, method)


def test_predicted_and_saved_settings_are_used_and_told_apart(cli, worked, eyes):
    cli(*SEGMENT, "--params", "predicted")
    assert is_mask_of("out/masks/a.png", eyes[0], params="predicted")
    for threshold in (0.5, 1.0):
        setting = {"format": 1, "method": "nguyen", "parameters": {"threshold": threshold}}
        Path("camera.json").write_text(json.dumps(setting))
        cli(*SEGMENT, "--params", "camera.json")
        assert is_mask_of("out/masks/a.png", eyes[0], threshold=threshold)


def test_a_script_needs_no_main_guard():
    script = "import benchmark\nprint(*benchmark.segment_files('photos', 'out', jobs=2).name)"
    Path("script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, text=True, check=True)
    assert (done.stdout, done.stderr) == ("a b c\n", "")


def test_widths_writes_the_segments_of_the_api(cli, eyes):
    save("photos/black.png", np.zeros_like(eyes[0]))
    cli("widths", "photos", "--out", "out", "--profiles", "--jobs", 1)
    assert statuses("out/widths.csv") == {"a": "done", "b": "done", "black": "flagged", "c": "done"}
    segments = benchmark.widths(eyes[0])
    table, profiles = (pd.read_csv(f"out/{kind}/a.csv") for kind in ("segments", "profiles"))
    means = [np.nanmean(one.widths) for one in segments]
    assert list(table.mean_width) == pytest.approx(means, abs=0.001)
    assert list(table.start_x) == pytest.approx([one.centres[0, 1] for one in segments], abs=0.001)
    assert list(table.profiles) == list(profiles.groupby("segment").size())
    across = np.hypot(profiles.left_x - profiles.right_x, profiles.left_y - profiles.right_y)
    assert np.allclose(across, profiles.width, atol=0.003)
    assert list(pd.read_csv("out/segments/black.csv")) == list(table)
    assert len(contents("out/edges")) == 4


def test_widths_follow_the_length_limit_and_the_method(cli, worked):
    def lengths(*more):
        cli("widths", "photos/a.png", "--out", "out", *more)
        return pd.read_csv("out/segments/a.csv").length

    usual = lengths()
    assert usual.min() < 0.15 * 200 < lengths("--min-length", 15).min() + 1
    assert list(lengths(*QUICK)) != list(usual)


def first_row(table):
    return pd.read_csv(table, dtype=str, keep_default_na=False).iloc[0].to_dict()


def mean_width(segments):
    return pytest.approx(np.nanmean(np.concatenate([s.widths for s in segments])), abs=0.001)


def test_a_page_margin_changes_nothing_and_a_stereo_pair_is_flagged(cli, worked, eyes):
    save("photos/b.png", np.pad(eyes[0], ((40, 40), (40, 40), (0, 0)), constant_values=255))
    save("photos/c.png", np.hstack(eyes[:2]))
    for command, table in (("segment", "out/status.csv"), ("widths", "out/widths.csv")):
        cli(command, "photos", "--out", "out", *QUICK)
        rows = pd.read_csv(table)
        assert list(rows.status) == ["done", "done", "flagged"]
        assert rows.fov_pixels[0] == rows.fov_pixels[1]
        assert "more than one eye" in rows.reason[2]


@pytest.mark.parametrize(("command", "table"), [("segment", "status"), ("widths", "widths")])
def test_each_row_says_what_made_it(cli, worked, command, table):
    model = shutil.copy(next(SHIPPED.glob("compact-*.npz")), "mine.npz")
    for name, options in zip("abc", [(), ("--model", model), QUICK], strict=True):
        cli(command, f"photos/{name}.png", "--out", "out", *options)
    rows = pd.read_csv(f"out/{table}.csv", dtype=str, keep_default_na=False)
    assert list(rows.method) == ["compact", "compact", "nguyen"]
    assert list(rows.method_version) == [str(METHODS[name].version) for name in rows.method]
    assert list(rows.model) == ["shipped", "mine.npz", ""]
    assert list(rows.model_digest) == [read_model(Path(model)).digest] * 2 + [""]
    assert set(rows.version) == {benchmark.__version__}


def test_a_folder_of_0_2_0_resumes_but_for_what_that_misread(cli, worked, eyes):
    save("photos/b.png", np.pad(eyes[0], ((40, 40), (40, 40), (0, 0)), constant_values=255))
    save("photos/c.png", np.hstack(eyes[:2]))
    save("photos/d.tif", eyes[0])
    cli(*SEGMENT)
    with open_ledger(ledger_path(Path("out"), "segment")) as ledger:
        for item in list(ledger):
            row = {k: v for k, v in item.row.items() if k not in ("version", "method_version")}
            row["fov_pixels"] += 9000 * (item.name == "b")
            ledger.put([replace(item, row=row | {"status": "done"})])
    worked.clear()
    for _ in range(2):
        cli(*SEGMENT)
        assert worked == ["b.png", "c.png", "d.tif"]
    assert statuses() == {"a": "done", "b": "done", "c": "flagged", "d": "done"}
    assert first_row("out/status.csv")["version"] == "0.2.0"


def test_widths_are_located_by_the_shipped_network_unless_bankhead_is_named(cli, worked, eyes):
    image, fov = eyes[0], benchmark.estimate_fov(eyes[0])
    by_network = mean_width(benchmark.widths(image, mask=benchmark.segment(image, "compact").mask))
    by_bankhead = mean_width(widths_at_scale(image, fov))
    assert by_network != by_bankhead.expected
    for method, expected in ((None, by_network), ("bankhead", by_bankhead)):
        cli("widths", "photos/a.png", "--out", "out", *(["--method", method] if method else []))
        assert float(first_row("out/widths.csv")["mean_width"]) == expected
        assert mean_width(benchmark.widths(image, method=method)).expected == expected


@pytest.mark.parametrize("name", ["{}.png", "{}_mask.GIF", "{}_1stHO.tif", "photos/{}.png"])
def test_widths_follow_the_users_masks(cli, worked, eyes, name):
    labels = [draw_phantom(seed, fov_width=200).reference for seed in range(3)]
    for stem, label in zip("abc", labels, strict=True):
        save(f"photos/drawn/{name.format(stem)}", label)
    command = ("widths", "photos", "--out", "out", "--masks", "photos/drawn")
    cli(*command)
    labels[1][:100] = False
    save(f"photos/drawn/{name.format('b')}", labels[1])
    cli(*command)
    assert worked == ["a.png", "b.png", "c.png", "b.png"]
    rows = pd.read_csv("out/widths.csv")
    for row, image, label in zip(rows.itertuples(), eyes, labels, strict=False):
        assert row.mean_width == mean_width(benchmark.widths(image, mask=label))
        assert (row.method, Path(row.model).name) == ("masks", Path(name.format(row.name)).name)


def test_the_output_of_segment_serves_as_masks(cli, worked, eyes):
    save("photos/a.jpg", eyes[3])
    save("photos/left/b.png", eyes[2])
    cli(*SEGMENT, "--save", "all")
    cli("widths", "photos", "--out", "given", "--masks", "out")
    cli("widths", "photos", "--out", "direct", *QUICK)
    assert len(contents("given/segments")) == 5
    assert contents("given/segments") == contents("direct/segments")


def test_a_file_that_segment_could_not_read_needs_no_mask(cli, worked):
    Path("photos/0.png").write_bytes(Path("photos/a.png").read_bytes()[:5000])
    cli(*SEGMENT, fails=True)
    command = ("widths", "photos", "--out", "given", "--masks", "out")
    assert "1 of 4 failed" in cli(*command, fails=True).err
    assert len(contents("given/segments")) == 3
    Path("out/masks/b.png").unlink()
    assert f"no mask for {Path('photos/b.png').absolute()}." in cli(*command, fails=True).err


def test_masks_that_do_not_fit_are_refused(cli, worked, eyes):
    def refusal(*more, masks="drawn"):
        return cli("widths", "photos", "--out", "out", "--masks", masks, *more, fails=True).err

    phantom = draw_phantom(0, fov_width=200)
    assert "is no folder" in refusal()
    assert "holds the pictures too" in refusal(masks="photos")
    for name in ("a", "b_one", "b_two", "c_2"):
        save(f"drawn/{name}.png", phantom.reference)
    assert "leave out --method" in refusal(*QUICK)
    assert f"no mask for {Path('photos/c.png').absolute()}." in refusal()
    save("drawn/c.png", phantom.reference[:-5])
    assert "b_two.png both fit" in refusal()
    assert not worked
    save("drawn/b.png", phantom.fov)
    assert "2 of 3 failed" in refusal()
    height, width = phantom.fov.shape
    assert f"is {width} x {height - 5}, but its picture" in Path("out/widths.csv").read_text()
    with pytest.raises(ValueError, match="leave out `method`"):
        benchmark.widths(eyes[0], mask=phantom.reference, method="nguyen")
