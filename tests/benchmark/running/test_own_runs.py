"""Scoring arrays, several seeds, and what a model was trained on."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import matthews_corrcoef

import benchmark
from benchmark.storage.records import read_records

SCORES = ["mcc", "acc", "sn", "sp", "auc", "f1"]


def samples_of(db):
    return [sample for fold in benchmark.load(db).folds for sample in fold.test]


def noisy(db, seed=0):
    rng = np.random.default_rng(seed)
    return {
        sample.id: 0.3 * sample.reference + 0.7 * rng.random(sample.fov.shape, np.float32)
        for sample in samples_of(db)
    }


def stored():
    return [record for record in read_records(Path("results/runs")) if not record.is_observer]


def test_arrays_score_as_their_files_do(folder_db):
    maps = noisy(folder_db)
    Path("maps").mkdir()
    for name, values in maps.items():
        np.save(f"maps/{name}.npy", values)
    expected = benchmark.score("maps", folder_db)[SCORES]
    mccs = [
        matthews_corrcoef(sample.reference[sample.fov], maps[sample.id][sample.fov] > 0.5)
        for sample in samples_of(folder_db)
    ]
    assert expected.mcc[0] == pytest.approx(100 * np.mean(mccs))
    for form in (np.asfortranarray, np.ndarray.tolist, lambda p: np.stack([1 - p, p])[None]):
        given = {name: form(values) for name, values in maps.items()}
        assert benchmark.score(given, folder_db, "mine")[SCORES].equals(expected)
    maps["10"][:80] = 0  # in place, so that only the content tells
    assert benchmark.score(maps, folder_db, "mine").sn[0] < expected.sn[0]
    assert "were arrays" in benchmark.report().read_text("utf-8")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda good: {"10": good, "12": good}, "'12' is no id of clinic"),
        (lambda good: {10: good}, "10 is no id of clinic.*such as '10'"),
        (lambda good: {}, "no prediction for 10"),
        (lambda good: {"10": good[1:]}, "prediction of 10 is 168 x 172"),
        (lambda good: {"10": good.T}, "of 10 .*transposed"),
        (lambda good: {"10": np.dstack([good] * 3)}, "of 10 holds float.* of shape"),
        (lambda good: {"10": good * 1j}, "of 10 holds complex"),
        (lambda good: {"10": None}, "of 10 is a NoneType"),
        (lambda good: {"10": "10.png"}, "of 10 holds <U6"),
        (lambda good: {"10": [[0], [0, 1]]}, "of 10 does not convert"),
    ],
)
def test_a_wrong_array_is_named_and_nothing_is_stored(folder_db, change, message):
    maps = noisy(folder_db)
    maps |= change(maps.pop("10"))
    with pytest.raises(ValueError, match=message):
        benchmark.score(maps, folder_db, "mine")
    assert not Path("results").exists()


def test_wrong_values_and_requests_make_no_record(folder_db):
    maps = noisy(folder_db)
    for given, keywords, message in [
        (maps | {"11": maps["11"] * np.nan}, {}, "of 11 holds NaN"),
        (maps | {"11": maps["11"] * 9 - 4}, {}, "of 11 .*give a threshold"),
        (list(maps.values()), {}, "are a list"),
        (maps, {"name": None}, "need a name"),
        (maps, {"seed": -1}, "--seed -1"),
        (maps, {"train_db": "driv"}, "did you mean drive"),
        (maps, {"train_db": "no/folder"}, "no built-in database, folder"),
        (maps, {"train_db": "none", "train_predictions": maps}, "nothing may be fitted"),
    ]:
        with pytest.raises(ValueError, match=message):
            benchmark.score(given, folder_db, **{"name": "mine"} | keywords)
    assert not list(Path().rglob("run.json"))


def test_a_name_that_both_sides_use_means_the_test_image(folder_db):
    for folder in folder_db.iterdir():
        for old, new in {
            "01": "train/1_A",
            "1": "train/2_A",
            "10": "test/1_A",
            "11": "test/2_A",
        }.items():
            (folder / new).parent.mkdir(exist_ok=True)
            (folder / f"{old}.png").rename(folder / f"{new}.png")
    lines = [f"{side}/{number}_A,{side}" for side in ("train", "test") for number in (1, 2)]
    (folder_db / "split.csv").write_text("\n".join(["id,split", *lines]))
    for predictions in ("labels/test", "labels"):
        assert benchmark.score(folder_db / predictions, folder_db).mcc[0] == 100


def test_a_splits_file_names_its_records(folder_db):
    Path("mine.csv").write_text("id,split\n01,train\n1,train\n10,test\n11,test")
    for split in (Path("mine.csv"), None):
        benchmark.score(noisy(folder_db), folder_db, "mine", split=split)
    assert list(benchmark.table(split="mine.csv").images) == [2, 2]


def test_a_seed_adds_a_run_and_the_same_seed_replaces_it(folder_db):
    for seed, noise in [(0, 0), (np.int64(1), 1), (0, 2)]:
        last = benchmark.score(noisy(folder_db, noise), folder_db, "mine", seed=seed)
    records = sorted(stored(), key=lambda record: record.contender.seed)
    assert [record.contender.seed for record in records] == [0, 1]
    assert len({record.contender.setting_label for record in records}) == 1
    assert np.mean([image.auc for image in records[0].images]) == pytest.approx(last.auc[0])


def test_several_seeds_are_the_runs_of_each_seed(folder_db, cli):
    small = {"soares.samples": 2000, "soares.vessel_components": 2, "jobs": 1}
    small["soares.background_components"] = 2
    rows = benchmark.run(folder_db, ["soares", "nguyen"], seed=3, seeds=2, **small)
    assert list(rows.method) == ["soares", "soares", "nguyen", "second-observer"]
    assert list(rows.seed[:2]) == [3, 4] and rows.auc[0] != rows.auc[1]
    assert benchmark.run(folder_db, "soares", seed=4, results="new", **small).auc[0] == rows.auc[1]
    command = "run", "--db", folder_db, "--method", "nguyen", "--seeds"
    assert "this run has none" in cli(*command, 2, fails=True).err
    assert "from 1" in cli(*command, 0, fails=True).err


def test_what_a_model_was_trained_on_makes_a_row_of_its_own(folder_db):
    maps = noisy(folder_db)
    for name in (None, "CHASE_DB1", "None", "UK Biobank", folder_db, "clinic"):
        benchmark.score(maps, folder_db, "mine", train_db=name)
    found = {record.contender.params.trained_on for record in stored()}
    assert found == {"", "chase", "none", "UK Biobank"} and len(stored()) == 4


def test_a_training_database_chooses_the_threshold_and_may_hold_no_test_image(folder_db, make_db):
    other, maps = make_db("other", 160, 10), noisy(folder_db)
    training = {name: values / 2 for name, values in noisy(other).items()}
    benchmark.score(maps, folder_db, "mine", train_db=other, train_predictions=training)
    (record,) = stored()
    assert record.contender.params.trained_on.startswith("other (")
    assert record.images[0].parameters["threshold"] == pytest.approx(0.35, abs=0.01)
    shutil.copy(folder_db / "images/10.png", other / "images/1.png")
    with pytest.raises(ValueError, match="Image 10 of clinic is among"):
        benchmark.score(maps, folder_db, "mine", train_db=other)


@pytest.mark.parametrize("source", ["drive+phantom", "Phantom, HRF", "phantom_all"])
def test_training_data_that_includes_the_scored_database_is_not_elsewhere(source):
    with pytest.raises(ValueError, match="includes phantom, which is scored here"):
        benchmark.score({}, "phantom", "mine", train_db=source)


def test_a_model_from_elsewhere_needs_no_split(real):
    data = real("STARE").parent
    folds = benchmark.load("stare", data=data).folds
    maps = {sample.id: sample.second for fold in folds for sample in fold.test}
    with pytest.raises(ValueError, match="Give the --split"):
        benchmark.score(maps, "stare", "mine", data=data)
    rows = benchmark.score(maps, "stare", "mine", train_db="drive", data=data)
    assert rows.sn[0] == pytest.approx(89.5, abs=0.1)
