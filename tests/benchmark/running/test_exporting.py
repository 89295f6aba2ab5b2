"""`benchmark data export` and `data list DB`."""

import csv
import io
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import benchmark

SCORES = ["images", "mcc", "acc", "sn", "sp", "auc", "f1", "data"]


def described(dataset):
    return [
        [(sample.id, sample.subject, sample.group) for sample in side]
        for fold in dataset.folds
        for side in (fold.train, fold.test)
    ]


@pytest.fixture
def awkward(folder_db):
    """A manifest without FOV masks, whose names need care."""
    names = {"01": "left/01", "1": "=é, (b)", "10": "right/01", "11": "a.b"}
    lines = [["image", "label", "label2", "subject", "group"]]
    for (old, new), subject in zip(names.items(), ["-1", "007", "-1", "'x"], strict=True):
        (path := Path("photos", f"{new}.jpg")).parent.mkdir(parents=True, exist_ok=True)
        Image.open(folder_db / f"images/{old}.png").save(path)
        labels = [f"clinic/{folder}/{old}.png" for folder in ("labels", "labels2")]
        lines.append([path, *labels, subject, "@risk" * (old == "1")])
    with Path("list.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(lines)
    return "list.csv"


@pytest.mark.parametrize(("split", "lines"), [("standard", 99), ("leave-one-out", 1)])
def test_a_plain_export_is_the_same_database(awkward, split, lines, cli, monkeypatch):
    monkeypatch.setattr("benchmark.running.exporting._MOST_LINES", lines)
    cli("data", "export", awkward, "--out", "out", "--split", split)
    assert described(benchmark.load("out")) == described(benchmark.load(awkward, split))
    assert described(benchmark.load(awkward, "out/split.csv")) == described(benchmark.load("out"))
    rows = benchmark.run([awkward, "out"], "nguyen", jobs=1)[SCORES].fillna(0).to_numpy()
    assert (rows[:2] == rows[2:]).all()


def test_an_export_keeps_the_published_settings_of_its_database(real, cli):
    data = real("DRIVE").parent
    Path("two.csv").write_text("id,split\n21,train\n01,test\n")
    cli("data", "export", "drive", "--out", "out", "--split", "two.csv", "--data", data)
    methods = ["bankhead", "azzopardi"]
    original = benchmark.run("drive", methods, split="two.csv", data=data)
    assert benchmark.run("out", methods)[SCORES].equals(original[SCORES])
    for path in Path("out").rglob("*.png"):
        Image.open(path).resize((400, 400), Image.Resampling.NEAREST).save(path)
    assert "nearest in FOV width" in benchmark.run("out", "bankhead").note[0]


def test_an_nnunet_dataset_holds_one_fold_and_its_predictions_are_found(awkward, cli):
    out = Path("Dataset501_Eyes")
    command = "data", "export", awkward, "--layout", "nnunet", "--out", out
    assert "--fold 1 to 2" in cli(*command, fails=True).err
    assert "counted from 1" in cli(*command, "--fold", 0, fails=True).err
    for fold in (1, 2):
        shutil.rmtree(out, ignore_errors=True)
        cli(*command, "--fold", fold)
        about = json.loads((out / "dataset.json").read_text())
        cases = sorted(path.stem for path in (out / "labelsTr").iterdir())
        assert about["numTraining"] == len(cases) == 2
        assert {path.name for path in (out / "imagesTr").iterdir()} == {
            f"{case}_0000{about['file_ending']}" for case in cases
        }
        label = np.asarray(Image.open(out / f"labelsTr/{cases[0]}.png"))
        assert label.ndim == 2 and set(np.unique(label)) == set(about["labels"].values())
        shutil.copytree(out / "labelsTs", "predicted", dirs_exist_ok=True)
        assert benchmark.score("predicted", out).mcc[0] == 100
    assert benchmark.score("predicted", awkward).mcc[0] == 100


def test_a_failed_export_leaves_nothing_and_replaces_nothing(folder_db, cli):
    def refused(out, *more):
        return cli("data", "export", folder_db, "--out", out, "--jobs", 1, *more, fails=True).err

    assert "not an empty folder" in refused(folder_db)
    assert "inside the database" in refused(folder_db / "images/new")
    assert "Did you mean nnunet" in refused("out", "--layout", "nnunet2")
    last = folder_db / "images/11.png"
    last.write_bytes(last.read_bytes()[:999])
    assert "11.png" in refused("out")
    for folder in folder_db.iterdir():
        (folder / "10.png").rename(folder / "(1).png")
    assert "too like another" in refused("out", "--layout", "nnunet", "--fold", 1)
    assert [path.name for path in Path().iterdir()] == ["clinic"]


def test_the_list_shows_each_images_group_and_folds(awkward, cli):
    rows = csv.DictReader(io.StringIO(cli("data", "list", awkward, "--format", "csv").out))
    by_id = {row["id"].removeprefix("'"): row for row in rows}
    assert by_id["=é, (b)"]["group"] == "'@risk"
    for split in ("two-fold", "leave-one-out"):
        for number, fold in enumerate(benchmark.load(awkward, split).folds, 1):
            assert {by_id[sample.id][split] for sample in fold.test} == {f"test in fold {number}"}
    assert "3 folds, 4 test" in cli("data", "list", awkward, "--split", "leave-one-out").out
