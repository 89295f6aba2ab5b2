import json
import subprocess
import sys
from dataclasses import astuple
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.execution.context import Context
from benchmark.storage.models import SHIPPED, read_model
from methods.registry import LONG_TRAINING

TINY = {
    "compact": {"size": 96, "width": 4, "patch": 32, "batch": 2, "steps": 12},
    "transunet-landmark": {"size": 64, "width": 4, "steps": 12},
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the extra `nets` is not installed")


def options(method, jobs=1):
    # One job: on a busy machine, two threads spend a tiny training waiting for each other.
    changes = [f"--set={name}={value}" for name, value in TINY[method].items()]
    return ["--method", method, *changes, f"--jobs={jobs}"]


@pytest.mark.parametrize("method", TINY)
def test_a_stopped_training_resumes_exactly(method, folder_db, cli, monkeypatch, torch):
    train = ("train", "--db", folder_db, "--all-images", *options(method))
    whole = Path(cli(*train, "--results", "whole").out.strip())
    checks = iter(range(99))
    with monkeypatch.context() as patch:
        patch.setattr(Context, "is_overdue", lambda _: next(checks) >= 6)
        printed = cli(*train, "--max-minutes", 9)
    assert "12 steps on" in printed.err
    assert "Stopped by --max-minutes at step 7" in printed.err
    assert len(list(Path("results").rglob("*.checkpoint.safetensors"))) == 1
    resumed = Path(cli(*train).out.strip())
    assert read_model(resumed).digest == read_model(whole).digest
    assert not list(Path("results").rglob("*.checkpoint.*"))
    logs = [pd.read_csv(one.with_suffix(".losses.csv")) for one in (whole, resumed)]
    assert logs[0].equals(logs[1])
    assert list(logs[0]["step"]) == list(range(1, 13))
    other = Path(cli(*train, "--seed", 1).out.strip())
    assert read_model(other).digest != read_model(whole).digest


def test_weights_carry_their_architecture_and_training_images(folder_db, cli, torch):
    from safetensors import safe_open

    method = "transunet-landmark"
    state = torch.get_rng_state()
    cli("train", "--db", folder_db, "--all-images", "--out", "w.safetensors", *options(method))
    assert torch.equal(state, torch.get_rng_state())
    with safe_open("w.safetensors", "pt") as weights:
        about = json.loads(weights.metadata()["about"])
    assert (about["method"], about["parameters"]["width"], len(about["training"])) == (method, 4, 4)
    run = ("run", "--method", method, "--model", "w.safetensors", "--db")
    assert "among the images" in cli(*run, folder_db, fails=True).err
    cli(*run, "phantom", "--save", "landmarks", "--out", "o")
    assert len(list(Path("o").rglob("landmarks/*.png"))) == 8
    Path("w.safetensors").write_bytes(Path("w.safetensors").read_bytes()[:-99])
    assert "is damaged" in cli(*run, "phantom", fails=True).err


@pytest.mark.parametrize("method", TINY)
def test_prediction_never_sees_a_label(method, folder_db, torch):
    lines = [f"images/{n}.png,labels/{n}.png,{s}" for n, s in [("01", "train"), ("10", "test")]]
    (folder_db / "m.csv").write_text("\n".join(["image,label,split", *lines]))
    maps = []
    for folder in ("first", "second"):
        benchmark.run(
            folder_db / "m.csv", method, results=folder, save="scores", jobs=1, **TINY[method]
        )
        maps.append(next(Path(folder).rglob("10.npy")).read_bytes())
        label = folder_db / "labels" / "10.png"
        Image.open(label).rotate(90).save(label)
    assert maps[0] == maps[1]


def test_a_tiny_compact_network_learns_the_phantom(torch):
    setting = {"width": 4, "patch": 64, "batch": 4, "steps": 200, "learning_rate": 0.02}
    row = benchmark.run("phantom", "compact", size=539, jobs=1, **setting).iloc[0]
    assert (row["images"], row["f1"] > 70) == (8, True)


def test_all_starts_no_long_training_and_says_how_to(folder_db, cli):
    printed = cli("run", "--db", folder_db, "--method", "all", "--set", "preprocess=pad")
    assert ", ".join(LONG_TRAINING) in printed.err
    assert "--method NAME" in printed.err
    assert "unet" not in printed.out
    assert (
        "no parameter search" in cli("tune", "--db", folder_db, "--method", "unet", fails=True).err
    )


def test_the_network_study_leaves_what_it_did_not_measure_empty(folder_db, cli, monkeypatch, torch):
    monkeypatch.setattr(LONG_TRAINING["compact"], "studied", [TINY["compact"]])
    study = ("study", "--networks", "--db", folder_db, "--method", "compact", "--jobs", 1)
    assert "Stopped by --max-minutes" in cli(*study, "--max-minutes", 1e-9).err
    cli(*study, "--seeds", 2)
    lines = Path("results/study/networks.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    assert ["unet", "published", *[""] * 12, "0"] in rows
    assert "±" in rows[-1][rows[0].index("clDice")]
    assert ("±" in rows[-1][2], rows[-1][-2:]) == (True, ["12", "2"])


def test_without_torch_the_shipped_network_runs_and_the_others_name_the_extra():
    code = """
import sys
sys.modules.update(torch=None, safetensors=None, onnx=None)
import benchmark
print(benchmark.run("phantom", "compact", model="shipped")["mcc"][0] > 70)
for method in ("compact", "transunet"):
    try:
        benchmark.run("phantom", method)
    except ValueError as error:
        print("extra `nets`" in str(error))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["True"] * 3


def test_the_shipped_network_is_small_and_refuses_its_training_images(real):
    (path,) = SHIPPED.glob("compact-*")
    assert path.stat().st_size < 3e6
    assert len(read_model(path).training) == 28 + 45 + 8
    with pytest.raises(ValueError, match="among the images"):
        benchmark.run("chase", "compact", model="shipped", data=real("CHASE_DB1").parent)


def test_the_claims_page_gives_paired_differences_and_the_landmarks(
    folder_db, cli, monkeypatch, torch
):
    from benchmark.study import claims

    tiny = {"size": 64, "width": 4, "steps": 3}
    for name in ("unet", "transunet", "transunet-landmark"):
        monkeypatch.setattr(LONG_TRAINING[name], "studied", [tiny])
    pair = [claims.Side(LONG_TRAINING[name], tiny) for name in ("transunet", "unet")]
    monkeypatch.setattr(claims, "CLAIMS", {"Better?": pair} | claims.CLAIMS)
    methods = [f"--method={name}" for name in LONG_TRAINING if name != "compact"]
    cli("study", "--networks", "--db", folder_db, *methods, "--device", "cpu", "--jobs", 1)
    lines = Path("results/study/claims.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    (found,) = [row for row in rows if (row[0], row[2]) == ("Better?", "AUC")]
    compare = ("compare", "transunet", "unet", "--db", folder_db, "--score", "auc")
    (pair,) = json.loads(cli(*compare, "--format", "json").out)
    assert found[7] == r"{difference:+.2f} \[{low:+.2f}, {high:+.2f}\]".format(**pair)
    assert (found[3], found[8]) == ("3", "unknown, unknown")
    assert rows[-1][1:3] == ["published size=64 steps=3 width=4", "1"]


def test_landmarks_that_follow_a_warp_have_no_error():
    from benchmark.study.landmarks import landmark_figures

    points, matrix = np.array([[0.4, 0], [-0.4, 0]]), np.array([[1.25, 0], [0.5, 1]])
    figures = landmark_figures(points, points @ np.linalg.inv(matrix).T, matrix)
    assert astuple(figures) == pytest.approx((20, 0, 0, 50 * np.hypot(0.1, 0.2)))


def test_training_goes_on_where_compiling_fails_and_says_why(folder_db, cli, monkeypatch, torch):
    from methods.networks import loop, trainer

    def tries_capturing(*arguments):
        loop._capture(made := trainer.Trainer(*arguments), journal)
        return made

    train, journal = ("train", "--db", folder_db, "--all-images", *options("compact")), Mock()
    expected = cli(*train, "--results", "plain")
    failure = RuntimeError("backend='inductor' raised:\nNo C compiler\n\nSet TORCH_LOGS for more")
    monkeypatch.setattr(torch, "compile", lambda *_, **__: Mock(side_effect=failure))
    monkeypatch.setattr(trainer, "captured", lambda step, _: step())
    monkeypatch.setattr(loop, "Trainer", tries_capturing)
    digests = [read_model(Path(printed.out.strip())).digest for printed in (cli(*train), expected)]
    assert digests[0] == digests[1]
    assert journal.say.call_args[0][0].endswith("backend='inductor' raised: No C compiler")


def test_a_gpu_with_too_old_a_driver_is_left_alone(folder_db, cli, monkeypatch, torch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "get_rng_state", Mock(side_effect=RuntimeError("too old")))
    train = ("train", "--db", folder_db, *options("compact"))
    printed = cli(*train).err
    assert ("steps on the CPU" in printed, "The folds that follow take" in printed) == (True, True)
    assert "no device cuda:" in cli(*train, "--seed", 1, "--device", "cuda", fails=True).err
    assert "give cpu, cuda or cuda:N" in cli(*train, "--device", "gpu", fails=True).err


def test_device_cpu_also_keeps_prediction_off_the_gpu(folder_db, cli, monkeypatch, torch):
    from methods.networks import inference

    pretended = Mock(wraps=torch, OutOfMemoryError=torch.OutOfMemoryError)
    pretended.channels_last = torch.channels_last
    pretended.cuda.is_available.return_value = True
    monkeypatch.setattr(inference, "torch", pretended)
    run = ("run", "--db", folder_db, *options("transunet-landmark", jobs=2))
    assert "steps on the CPU" in cli(*run, "--device", "cpu").err
    assert {asked[0][0] for asked in pretended.device.call_args_list} == {"cpu", "meta"}


def test_one_job_trains_on_one_thread(folder_db, cli, monkeypatch, torch):
    from methods.networks.trainer import Trainer

    threads, advance = set(), Trainer.advance
    monkeypatch.setattr(
        Trainer, "advance", lambda self: (threads.add(torch.get_num_threads()), advance(self))
    )
    cli("train", "--db", folder_db, *options("compact", jobs=1))
    assert threads == {1}
