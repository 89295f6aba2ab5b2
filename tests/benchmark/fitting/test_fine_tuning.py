import json
import re
import shlex
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.metrics import matthews_corrcoef

import benchmark
from benchmark.storage.models import SHIPPED, read_model
from benchmark.storage.records import read_records

QUICK = ("--method=compact", "--set=steps=3", "--set=batch=2", "--set=size=96", "--jobs=1")


@pytest.fixture
def torch():
    return pytest.importorskip("torch", reason="the extra `nets` is not installed")


def test_fine_tuning_starts_from_the_shipped_weights_and_keeps_their_fingerprints(
    folder_db, cli, torch
):
    train = ("train", "--db", folder_db, "--all-images", *QUICK, "--set=learning_rate=1e-6")
    cli(*train, "--init", "shipped", "--out", "mine.safetensors")
    shipped, mine = read_model(SHIPPED / "compact-0.npz"), read_model(Path("mine.safetensors"))
    scratch = read_model(Path(cli(*train).out.strip()))
    weight = "down.2.0.weight"
    assert mine.arrays[weight] == pytest.approx(shipped.arrays[weight], abs=1e-4)
    assert scratch.arrays[weight] != pytest.approx(shipped.arrays[weight], abs=1e-2)
    assert set(mine.training) == {*shipped.training, *scratch.training}
    assert mine.trained_on == f"{shipped.trained_on}; then all of {folder_db.name}"
    again = read_model(Path(cli(*train, "--init", "mine.safetensors").out.strip()))
    assert set(again.training) == set(mine.training)
    cli("segment", folder_db / "images", "--out", "masks", "--model", "mine.safetensors")


def test_a_fine_tuned_row_is_named_and_guarded(folder_db, cli, torch):
    run = ("run", "--db", folder_db, *QUICK)
    cli(*run, "--init", "shipped")
    cli(*run)
    rows = [record.contender for record in read_records(Path("results"))]
    assert sorted(row.params.initial for row in rows if row.method == "compact") == ["", "shipped"]
    assert "fine-tuned from shipped" in cli("table", "--format", "csv").out
    cli("train", "--db", folder_db, "--all-images", *QUICK, "--out", "all.safetensors")
    assert "among the images" in cli(*run, "--init", "all.safetensors", fails=True).err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--method=compact", "--set=width=8"), "has width = 16"),
        (("--method=compact", "--model=shipped"), "Give only one"),
        (("--method=soares",), "--init is for the built-in networks"),
        (("--method=unet",), "No shipped model of unet"),
    ],
)
def test_init_refuses_what_it_cannot_do(arguments, message, folder_db, cli, torch):
    assert message in cli("run", "--db", folder_db, "--init=shipped", *arguments, fails=True).err


@pytest.mark.skipif(not find_spec("triton"), reason="this PyTorch comes without Triton")
def test_a_command_ends_in_silence_after_the_imports_of_a_training():
    code = "import triton; from benchmark.cli.main import main; main()"
    done = subprocess.run([sys.executable, "-c", code, "--help"], capture_output=True, check=True)
    assert not done.stderr


def test_the_tuned_threshold_is_the_best_on_the_training_images(folder_db, cli):
    label = folder_db / "labels" / "01.png"
    lines = [f"images/{n}.png,labels/{n}.png,{s}" for n, s in [("01", "train"), ("10", "test")]]
    (folder_db / "m.csv").write_text("\n".join(["image,label,split", *lines]))
    common = ("--db", folder_db / "m.csv", "--method=compact", "--model=shipped", "--objective=mcc")
    printed = cli("tune", *common)
    threshold = float(re.search(r"threshold ([\d.]+), tuned", printed.err)[1])
    photograph = folder_db / "images" / "01.png"
    result = benchmark.segment(benchmark.read_image(photograph))
    truth, score = benchmark.read_mask(label)[result.fov], result.score[result.fov]
    others = [matthews_corrcoef(truth, score > cut) for cut in np.arange(0.05, 1, 0.1)]
    assert matthews_corrcoef(truth, score > threshold) >= max(others) - 1e-9
    assert cli("run", *common, "--params=tuned").out == printed.out
    use = shlex.split(" ".join(printed.err.partition("Use: ")[2].split()))
    cli("segment", photograph, "--out", "out", *use)
    mask = np.array(Image.open(next(Path("out").rglob("01.png")))) > 0
    assert (mask == (result.score > threshold) & result.fov).all()
    assert "does not change the AUC" in cli("tune", *common[:-1], "--objective=auc", fails=True).err


def test_folds_give_one_threshold_for_new_images_from_all_images(folder_db, cli):
    printed = cli("tune", "--db", folder_db, "--method=compact", "--model=shipped", "--jobs=1")
    (path,) = Path("results").rglob("thresholds/**/*.json")
    assert printed.err.count("Use: ") == 1
    fold = benchmark.load(folder_db).folds[0]
    pairs = [
        (benchmark.segment(sample.image, fov=sample.fov), sample.reference)
        for sample in (*fold.train, *fold.test)
    ]

    def accuracy(cut):
        return np.mean([((got.score > cut) == truth)[got.fov].mean() for got, truth in pairs])

    saved = json.loads(path.read_text())
    best = max(map(accuracy, np.arange(1, 100) / 100))
    assert accuracy(saved["parameters"]["threshold"]) == pytest.approx(best, abs=1e-5)
    assert len(saved["training"]) == len(pairs)
