import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.context import Context
from benchmark.storage.models import SHIPPED, read_model
from methods.registry import LONG_TRAINING

TINY = {
    "compact": {"size": 96, "width": 4, "patch": 32, "batch": 2, "steps": 12},
    "transunet-landmark": {"size": 64, "width": 4, "steps": 12},
}


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the extra `nets` is not installed")


def options(method):
    return ["--method", method, *(f"--set={name}={value}" for name, value in TINY[method].items())]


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
    assert "reduced configuration" in cli(*run, "phantom", "--save", "landmarks", "--out", "o").out
    assert len(list(Path("o").rglob("landmarks/*.png"))) == 8
    Path("w.safetensors").write_bytes(Path("w.safetensors").read_bytes()[:-99])
    assert "is damaged" in cli(*run, "phantom", fails=True).err


@pytest.mark.parametrize("method", TINY)
def test_prediction_never_sees_a_label(method, folder_db, torch):
    lines = [f"images/{n}.png,labels/{n}.png,{s}" for n, s in [("01", "train"), ("10", "test")]]
    (folder_db / "m.csv").write_text("\n".join(["image,label,split", *lines]))
    maps = []
    for folder in ("first", "second"):
        benchmark.run(folder_db / "m.csv", method, results=folder, save="scores", **TINY[method])
        maps.append(next(Path(folder).rglob("10.npy")).read_bytes())
        label = folder_db / "labels" / "10.png"
        Image.open(label).rotate(90).save(label)
    assert maps[0] == maps[1]


def test_a_tiny_compact_network_learns_the_phantom(torch):
    setting = {"width": 4, "patch": 64, "batch": 4, "steps": 200, "learning_rate": 0.02}
    row = benchmark.run("phantom", "compact", size=539, **setting).iloc[0]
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
    monkeypatch.setattr(LONG_TRAINING["compact"], "reduced", TINY["compact"])
    study = ("study", "--networks", "--reduced", "--db", folder_db, "--method", "compact")
    assert "Stopped by --max-minutes" in cli(*study, "--max-minutes", 1e-9).err
    cli(*study, "--seeds", 2)
    lines = Path("results/study/networks.md").read_text().splitlines()
    rows = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines if line[:1] == "|"]
    assert ["unet", "published", *[""] * 11, "0"] in rows
    assert "±" in rows[-1][rows[0].index("clDice")]
    assert ("±" in rows[-1][2], rows[-1][-1]) == (True, "2")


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


def test_training_goes_on_where_compiling_fails(folder_db, cli, monkeypatch, torch):
    from methods.networks.trainer import Trainer

    def fail():
        raise RuntimeError("no compiler")

    def compiled(trainer, *arguments):
        start(trainer, *arguments)
        trainer.forward = fail

    train, start = ("train", "--db", folder_db, *options("compact")), Trainer.__init__
    expected = cli(*train, "--results", "plain")
    assert "The folds that follow take" in expected.err
    monkeypatch.setattr(Trainer, "__init__", compiled)
    printed = cli(*train)
    assert "Compiling failed" in printed.err
    digests = [read_model(Path(one.out.split()[0])).digest for one in (printed, expected)]
    assert digests[0] == digests[1]
