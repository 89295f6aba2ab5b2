import functools
import json
import os
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from methods.registry import METHODS

PHANTOM = ("run", "--db", "phantom", "--method", "azzopardi")


def test_the_phantom_runs_and_says_that_it_is_synthetic(cli):
    printed = cli(*PHANTOM)
    assert "8 synthetic images" in printed.out
    assert "8/8" in printed.err
    method, observer = json.loads(cli(*PHANTOM, "--format", "json").out)
    assert (method["database"], method["images"], method["synthetic"]) == ("phantom", 8, True)
    assert (observer["method"], observer["auc"]) == ("second-observer", None)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--method", "azopardi"), "Did you mean azzopardi"),
        (("--db", "stair"), "Did you mean 'stare'"),
        (("--db", "no/such/folder"), "no/such/folder"),
        (("--split", "twofold"), "Did you mean 'two-fold'"),
        (("--set", "treshold=0.1"), "Did you mean threshold"),
        (("--set", "threshold"), "NAME=VALUE"),
        (("--set", "bar_blur=0"), "bar_blur=0 is not valid"),
        (("--set", "azopardi.threshold=0.1"), "Did you mean azzopardi"),
        (("--format", "jsn"), "Did you mean json"),
        (("--params", "publised"), "Did you mean published"),
        (("--region", "all"), "fov, frame"),
        (("--save", "mask"), "Did you mean masks"),
        (("--jobs", "0"), "--jobs 0"),
        (("--jobs", "two"), "--jobs"),
        (("--metod", "azzopardi"), "--method"),
        (("--db", "drive"), "benchmark data get drive"),
        (("--db", "stare"), "labels-ah.tar"),
    ],
)
def test_bad_input_gets_one_line_before_any_work(cli, extra, message):
    printed = cli(*PHANTOM, *extra, fails=True)
    assert message in printed.err
    assert len(printed.err.splitlines()) == 1
    assert not printed.out
    assert not Path("results").exists()


def test_a_damaged_image_is_named(folder_db, cli):
    path = folder_db / "images" / "10.png"
    path.write_bytes(path.read_bytes()[:9000])
    assert str(path) in cli("run", "--db", folder_db, "--method", "azzopardi", fails=True).err
    assert str(path) in cli("data", "check", folder_db, fails=True).out


def test_methods_lists_every_parameter(cli):
    listing = cli("methods").out
    assert all(name in listing for method in METHODS.values() for name in method.parameters())


def test_run_downloads_what_is_missing_and_all_names_what_it_leaves_out(shared, cli, monkeypatch):
    Path("mirror").mkdir()
    for archive in shared("data", "archives").glob("*.tar"):
        Path("mirror", archive.name).symlink_to(archive)
    handler = functools.partial(SimpleHTTPRequestHandler, directory="mirror")
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("BENCHMARK_MIRROR", f"http://127.0.0.1:{server.server_port}")
        printed = cli("run", "--db", "all", "--method", "azzopardi", "--format", "json")
        server.shutdown()
    assert {(row["database"], row["images"]) for row in json.loads(printed.out)} == {("stare", 20)}
    for expected in ["Terms:", "Hoover", "stare-images.tar", "Left out drive", "Left out hrf"]:
        assert expected in printed.err


def test_archives_import_with_one_from(shared, cli):
    assert "present" not in cli("data", "list").out
    cli("data", "get", "stare", "--from", *shared("data", "archives").glob("*.tar"))
    assert Path(os.environ["BENCHMARK_DATA"], "STARE").is_dir()
    assert "present" in cli("data", "list").out
    assert "20 of 20 images; observers: ah, vk" in cli("data", "check", "stare").out
