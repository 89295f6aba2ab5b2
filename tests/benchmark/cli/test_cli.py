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


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("run --db a --method nguyen --params tuned --params published", "takes one --params"),
        ("run --db a --method soares --model=a --model b", "takes one --model"),
        ("score maps --db a --threshold 1 --threshold 2", "takes one --threshold"),
        ("tune --db a --method nguyen --split a --split b", "takes one --split"),
        ("data check a --data b --data c", "takes one --data"),
        ("run --db a --method nguyen --set threshold=3 --set threshold=1", "threshold two values"),
        ("tune --db a --method nguyen --range step=1,2 --range step=3", "step two values"),
        ("run --db a --method nguyen --objective mcc", "without --params tuned"),
        ("train --db a --method sofka --objective mcc", "without --params tuned"),
        ("score maps --db a --objective mcc", "without --train-predictions"),
        ("segment a --out b --objective mcc", "without --params predicted"),
        ("run --db a --method nguyen --device cuda", "--device is for"),
        ("train --db a --method soares --max-minutes 1", "--max-minutes stops"),
        ("train --db a --method soares --all-images --split first-n", "leave out --split"),
        ("predict --db a --method nguyen --split first-n", "--split is for a database"),
    ],
)
def test_an_option_that_would_be_dropped_is_an_error(command, message, cli):
    assert message in cli(*command.split(), fails=True).err


def test_set_reaches_a_parameter_that_is_named_as_an_option(folder_db, cli):
    Path("own.py").write_text("def f(image, fov, seed=0):\n    return fov * seed\n")
    command = ("run", "--db", folder_db, "--method", "own.py:f", "--format", "json")
    rows = [json.loads(cli(*command, "--set", f"seed={seed}").out)[0] for seed in (0, 1)]
    assert [row["sn"] for row in rows] == [0, 100]
