import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import benchmark
from benchmark.base.digests import array_digest
from benchmark.base.fingerprints import image_fingerprint
from benchmark.fitting.training import Training
from benchmark.storage.models import SHIPPED, read_model
from benchmark.storage.records import read_records
from databases.catalog import open_database

learners = pytest.mark.parametrize("method", ["soares", "sofka"])


def fingerprints(entries):
    return {image_fingerprint(entry.load().image) for entry in entries}


@learners
def test_each_fold_is_scored_by_a_model_of_the_other_fold_and_run_reuses_it(
    method, folder_db, monkeypatch
):
    models = [read_model(path) for path in benchmark.train(folder_db, method)]
    monkeypatch.delattr(Training, "_fit")
    benchmark.run(folder_db, method)
    record = next(one for one in read_records(Path("results")) if one.curves)
    used = {image.id: image.model for image in record.images}
    for fold, model in zip(open_database(str(folder_db), Path()).folds, models, strict=True):
        assert set(model.training) == fingerprints(fold.train)
        assert not set(model.training) & fingerprints(fold.test)
        assert {used[entry.id] for entry in fold.test} == {model.digest}


def test_the_seed_and_the_labels_decide_the_model_but_a_threshold_does_not(folder_db):
    def models(**options):
        paths = benchmark.train(folder_db, "soares", samples=5000, **options)
        return [read_model(path).digest for path in paths]

    first = models()
    assert models(results="elsewhere", jobs=1) == models(threshold=0.4) == first
    assert not set(models(seed=1)) & set(first)
    shutil.copy(folder_db / "labels2" / "01.png", folder_db / "labels" / "01.png")
    assert len(set(models()) & set(first)) == 1


@learners
def test_a_saved_model_serves_other_images_and_refuses_its_own(method, folder_db, eye, cli):
    cli("train", "--db", folder_db, "--method", method, "--all-images", "--out", "mine.npz")
    result = benchmark.segment(eye.image, method, eye.fov, model="mine.npz")
    assert benchmark.evaluate(result, eye.reference).mcc > 50
    assert (result.score != benchmark.segment(eye.image, method, eye.fov).score).any()
    printed = cli("run", "--db", folder_db, "--method", method, "--model", "mine.npz", fails=True)
    assert "among the images that train or tune" in printed.err


def test_a_converted_copy_of_a_training_image_is_refused(folder_db):
    (train, _), (test, _) = (fold.train for fold in open_database(str(folder_db), Path()).folds)
    Image.open(folder_db / "images" / f"{train.id}.png").save(
        folder_db / "images" / f"{test.id}.bmp"
    )
    (folder_db / "images" / f"{test.id}.png").unlink()
    with pytest.raises(ValueError, match="among the images that train or tune sofka"):
        benchmark.run(folder_db, "sofka")


def test_shipped_models_refuse_the_images_they_were_fitted_on(real):
    with pytest.raises(ValueError, match="of chase is among the images"):
        benchmark.run("chase", "soares", model="shipped", data=real("CHASE_DB1").parent)


def test_shipped_models_saw_training_images_of_the_open_databases_only(real):
    folds = [
        open_database(name, real(folder).parent, split).folds[0]
        for name, folder, split in [("chase", "CHASE_DB1", "first-n"), ("hrf", "HRF", "standard")]
    ]
    expected = fingerprints(entry for fold in folds for entry in fold.train)
    seen = [set(read_model(path).training) for path in SHIPPED.glob("so*.npz")]
    assert seen == [expected] * 12


def test_requests_that_a_model_cannot_serve_are_refused(eye):
    sofka = next(SHIPPED.glob("sofka-pad-*"))
    Path("cut.npz").write_bytes(sofka.read_bytes()[:999])
    np.savez("newer.npz", about=json.dumps({"format": 3}))
    for method, arguments, message in [
        ("soares", {"scales": (2, 3)}, "No shipped model .* number of scales = 2"),
        ("soares", {"samples": 5000}, "only in training"),
        ("soares", {"model": sofka}, "a model of sofka"),
        ("sofka", {"model": sofka, "preprocess": "clahe"}, "has preprocess = pad"),
        ("sofka", {"model": "cut.npz"}, "cut.npz is damaged"),
        ("sofka", {"model": "newer.npz"}, "newer vesselbench"),
        ("sofka", {"model": "absent.npz"}, "absent.npz: No such file"),
        ("nguyen", {"model": sofka}, "takes no model"),
    ]:
        with pytest.raises(ValueError, match=message):
            benchmark.segment(eye.image, method, eye.fov, **arguments)


@learners
def test_training_without_vessels_or_images_says_so(method, folder_db):
    for path in (folder_db / "labels").iterdir():
        Image.new("L", Image.open(path).size).save(path)
    with pytest.raises(ValueError, match=f"Cannot train {method} on clinic, fold 1 of 2"):
        benchmark.run(folder_db, method)
    for path in folder_db.glob("*/1*.png"):
        path.unlink()
    with pytest.raises(ValueError, match="leaves no image to train"):
        benchmark.run(folder_db, method)


def test_train_refuses_a_method_that_learns_nothing(cli):
    assert "soares, sofka" in cli("train", "--db", "phantom", "--method", "nguyen", fails=True).err


def test_a_model_file_keeps_its_threshold_and_the_images_that_tuned_it(folder_db, eye):
    tuned_on = array_digest(eye.image)
    setting = {
        "format": 1,
        "method": "sofka",
        "parameters": {"threshold": 99},
        "training": [tuned_on],
    }
    Path("setting.json").write_text(json.dumps(setting))
    benchmark.train(folder_db, "sofka", params="setting.json", all_images=True, out="m.npz")
    assert tuned_on in read_model(Path("m.npz")).training
    assert not benchmark.segment(eye.image, "sofka", eye.fov, model="m.npz").mask.any()
    for fault in [{"training": tuned_on}, {"trainig": [tuned_on]}, {"format": "1"}]:
        Path("setting.json").write_text(json.dumps(setting | fault))
        with pytest.raises(ValueError, match=r"setting\.json"):
            benchmark.run(folder_db, "sofka", params="setting.json")
