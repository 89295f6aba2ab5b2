"""`benchmark score`."""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image
from sklearn.metrics import accuracy_score, matthews_corrcoef, roc_auc_score

import benchmark
from benchmark.running.outside.pairing import Ids
from benchmark.storage.records import read_records
from databases.catalog import BUILTIN, open_database

SCORES = ["mcc", "acc", "sn", "sp", "auc", "f1"]


@pytest.fixture
def samples(folder_db):
    return [entry.load() for entry in open_database(str(folder_db), Path()).test_entries.values()]


@pytest.fixture
def maps(samples):
    """By id, 8-bit maps that are right but for some noise."""
    rng = np.random.default_rng(0)
    return {
        sample.id: np.clip(rng.normal(70 + 110 * sample.reference, 35), 0, 255).astype(np.uint8)
        for sample in samples
    }


def write(maps, pattern="{}.png", convert=lambda values: values, folder="maps"):
    for name, values in maps.items():
        path = Path(folder, pattern.format(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".npy":
            np.save(path, convert(values))
        elif path.suffix == ".tiff":
            tifffile.imwrite(path, convert(values))
        else:
            Image.fromarray(convert(values)).save(path)
    return folder


def scored(folder, db, **keywords):
    return benchmark.score(folder, db, "mine", **keywords).iloc[0]


def test_scores_agree_with_scikit_learn_and_make_an_ordinary_record(folder_db, samples, maps, cli):
    command = ("score", write(maps), "--db", folder_db, "--name", "=<b>1", "--format", "json")
    ours, observer = json.loads(cli(*command).out)
    pairs = [(sample.reference[sample.fov], maps[sample.id][sample.fov]) for sample in samples]
    mcc = np.mean([matthews_corrcoef(truth, values > 127) for truth, values in pairs])
    assert ours["mcc"] == pytest.approx(100 * mcc)
    assert ours["auc"] == pytest.approx(100 * np.mean([roc_auc_score(*pair) for pair in pairs]))
    assert (ours["method"], observer["method"]) == ("=<b>1", "second-observer")
    cli("run", "--db", folder_db, "--method", "nguyen")
    table = cli("table").out
    assert table.count("| Method") == 1
    assert "=&lt;b&gt;1" in table
    assert "nguyen" in table


@pytest.mark.parametrize(
    ("pattern", "convert"),
    [
        ("{}_test.PNG", lambda values: values.astype(np.uint16) * 257),
        ("pred{}.tif", lambda values: (values / 255).astype(np.float32)),
        ("{}.npy", lambda values: values / 255),
        ("{}.tiff", lambda values: values / 255),
        ("{}.tiff", lambda values: np.stack([1 - values / 255, values / 255])),
        ("{}.npy", lambda values: np.stack([1 - values / 255, values / 255])[None]),
        ("{}.npy", lambda values: np.dstack([255 - values, values])),
        ("run/{}_epoch_10.npy", lambda values: (values / 255).astype(">f4")[None, None]),
        ("{}/vessels.png", lambda values: np.dstack([values] * 3 + [np.full_like(values, 255)])),
    ],
)
def test_every_format_and_name_gives_the_same_scores(pattern, convert, folder_db, maps):
    plain = scored(write(maps), folder_db)[SCORES]
    other = scored(write(maps, pattern, convert, "other"), folder_db)[SCORES]
    assert list(other) == pytest.approx(list(plain))


@pytest.mark.parametrize("white", [True, 1, 255])
def test_a_mask_scores_as_its_map_but_has_no_auc(white, folder_db, maps):
    plain = scored(write(maps), folder_db)
    kind = bool if white is True else np.uint8
    folder = write(
        maps, convert=lambda values: ((values > 127) * white).astype(kind), folder="masks"
    )
    row = scored(folder, folder_db, extras=True)
    assert row["mcc"] == plain["mcc"]
    assert (row["auc"], row["auprc"]) == (None, None)


def test_an_empty_map_stays_in_the_mean_and_the_surround_never_counts(folder_db, samples, maps):
    floats = {sample.id: np.where(sample.fov, maps[sample.id] / 255, np.nan) for sample in samples}
    plain = scored(write(maps), folder_db)
    assert scored(write(floats, "{}.npy", folder="nan"), folder_db)["auc"] == plain["auc"]
    scored(write({"01": 0 * maps["01"]}), folder_db)
    (record,) = (
        record for record in read_records(Path("results")) if record.contender.method == "mine"
    )
    empty = record.images[0].scores
    assert (empty.mcc, empty.f1, empty.auc) == (0, 0, 50)


def test_missing_doubled_and_misfit_files_are_named_before_any_scoring(folder_db, maps, cli):
    write({"01": maps["01"], "1": maps["1"][:-2], "10": maps["10"]})
    write({"10": maps["11"]}, "{}_pred.png")
    error = cli("score", "maps", "--db", folder_db, fails=True).err
    for part in ("no prediction for 11.", "both candidates for 10", "168 x 171, but", "168 x 173"):
        assert part in error
    assert not Path("results").exists()
    assert "holds no predictions" in cli("score", "nowhere", "--db", folder_db, fails=True).err


@pytest.mark.parametrize(
    ("pattern", "convert", "message"),
    [
        ("{}.npy", lambda values: np.where(values > 200, np.nan, values / 255), "NaN"),
        ("{}.npy", lambda values: values / 25 - 5, "give a threshold"),
        ("{}.npy", lambda values: np.stack([values, values]), "vessel class alone"),
        ("{}.npy", lambda values: values.astype(object), "save H x W numbers"),
        ("{}.npy", lambda values: np.stack([values / 765] * 3), r"shape (3, 173, 168)"),
        ("{}.png", lambda values: values // 100, "values 0, 1, 2, which look like classes"),
        ("{}.npy", lambda values: values.T / 255, "transposed"),
        ("{}.png", lambda values: values < 128, "looks inverted"),
        ("{}.png", lambda values: cv2.applyColorMap(values, cv2.COLORMAP_VIRIDIS), "in colour"),
    ],
)
def test_a_map_without_one_meaning_is_refused(pattern, convert, message, folder_db, maps, cli):
    folder = write(maps, pattern, convert)
    assert message in cli("score", folder, "--db", folder_db, fails=True).err


def test_predictions_are_resized_only_on_request(folder_db, maps):
    plain = scored(write(maps), folder_db)
    folder = write(maps, convert=lambda values: values.repeat(2, 0).repeat(2, 1), folder="large")
    with pytest.raises(ValueError, match="--resize"):
        scored(folder, folder_db)
    assert scored(folder, folder_db, resize=True)["mcc"] == pytest.approx(plain["mcc"])


@pytest.mark.parametrize(
    ("dtype", "options", "message"),
    [(np.uint8, {"threshold": 128}, "such as 0.502"), (np.uint16, {}, "range is unknown")],
)
def test_resizing_hides_no_mistaken_range(dtype, options, message, folder_db, maps):
    folder = write(maps, convert=lambda values: values[::2, ::2].astype(dtype))
    with pytest.raises(ValueError, match=message):
        scored(folder, folder_db, resize=True, **options)


def test_a_folds_threshold_is_the_best_on_its_training_predictions(folder_db, samples, maps):
    by_id = {sample.id: sample for sample in samples}
    fold = open_database(str(folder_db), Path()).folds[0]
    # Test maps whose own best threshold lies far away must not move it.
    maps |= {entry.id: maps[entry.id] // 4 for entry in fold.test}
    scored(write(maps), folder_db, train_predictions="maps")
    (record,) = (
        record for record in read_records(Path("results")) if record.contender.method == "mine"
    )
    (chosen,) = {
        image.parameters["threshold"] for image in record.images if image.id == fold.test[0].id
    }

    def accuracy(level):
        own = [by_id[entry.id] for entry in fold.train]
        return np.mean([accuracy_score(s.reference[s.fov], maps[s.id][s.fov] > level) for s in own])

    assert accuracy(round(255 * chosen)) > max(map(accuracy, range(100, 200, 2))) - 5e-4


@pytest.mark.parametrize(
    ("database", "name", "wanted"),
    [
        ("drive", "01_test", "01"),
        ("drive", "21_training_prob", "21"),
        ("drive", "unet2_07", "07"),
        ("drive", "fold_10/7", "07"),
        ("stare", "im0001_pred", "im0001"),
        ("stare", "IM0163.ah", "im0163"),
        ("stare", "0044", "im0044"),
        ("chase", "Image_01L_1stHO", "Image_01L"),
        ("chase", "pred_11r", "Image_11R"),
        ("hrf", "07_dr_seg", "07_dr"),
        ("hrf", "07_H", "07_h"),
        ("aria", "aria_a_10_13_pred", "aria_a_10_13"),
    ],
)
def test_ids_are_found_under_the_names_that_people_give(database, name, wanted):
    assert Ids([*BUILTIN[database].ids, wanted]).in_name(name) == [wanted]


def test_an_id_is_never_taken_for_a_part_of_another():
    ids = Ids(["1", "10", "01", "1_A", "eye 1"])
    names = ["1_pred", "10_pred", "01_pred", "1_A_pred", "eye_1", "100"]
    assert [ids.in_name(name) for name in names] == [["1"], ["10"], ["01"], ["1_A"], ["eye 1"], []]


def test_files_that_are_counted_from_zero_are_not_taken_for_ids(folder_db, maps, cli):
    write(maps | {"0": maps["1"]}, "pred_{}.png")
    assert "pred_0.png is numbered 0" in cli("score", "maps", "--db", folder_db, fails=True).err


@pytest.mark.parametrize("fault", ["flipped", "in percent"])
def test_a_prediction_that_hardly_matches_its_label_is_named(fault, folder_db, maps, cli):
    assert "warning" not in cli("score", write(maps), "--db", folder_db).err
    write({"10": maps["10"][::-1] if fault == "flipped" else maps["10"] // 3})
    assert "(MCC under 30): 10.png." in cli("score", "maps", "--db", folder_db).err


def test_masks_cannot_choose_the_threshold_of_maps(folder_db, maps):
    masks = write(maps, convert=lambda values: values > 127, folder="masks")
    with pytest.raises(ValueError, match="are masks"):
        scored(write(maps), folder_db, train_predictions=masks)


def test_an_ids_folder_may_be_left_out_where_that_confuses_none():
    assert Ids(["train/a1", "test/b2"]).in_name("b2_pred") == ["test/b2"]
    assert Ids(["train/a1", "test/a1"]).in_name("a1_pred") == []
    assert Ids(["train/a1", "test/a1"]).in_name("test/a1_pred") == ["test/a1"]


def test_nnunets_probabilities_are_scored_and_not_its_masks(folder_db, maps):
    plain = scored(write(maps), folder_db)[SCORES]
    folder = write(maps, convert=lambda values: np.uint8(values > 127), folder="nnunet")
    for name, values in maps.items():
        softmax = np.stack([1 - values / 255, values / 255])[:, None]
        np.savez_compressed(f"{folder}/{name}.npz", probabilities=softmax)
    assert list(scored(folder, folder_db)[SCORES]) == pytest.approx(list(plain))
    np.savez(f"{folder}/01.npz", first=maps["01"], second=maps["01"])
    with pytest.raises(ValueError, match=r"01\.npz holds the arrays first, second"):
        scored(folder, folder_db)


@pytest.mark.parametrize(
    "colours",
    [
        [(120, 120, 120), (6, 230, 230)],
        [(68, 1, 84), (253, 231, 37)],
        [(255, 255, 255), (200, 0, 0)],
        [(1, 1, 1), (2, 2, 2)],
    ],
)
def test_a_mask_in_two_colours_scores_as_one_in_black_and_white(colours, folder_db, maps):
    plain = scored(write(maps), folder_db)
    palette = np.uint8(colours)
    folder = write(maps, convert=lambda values: palette[values // 128], folder="masks")
    assert scored(folder, folder_db)["mcc"] == plain["mcc"]


@pytest.mark.parametrize(
    ("crop", "margins"), [("corner", ((0, 19), (0, 24))), ("centre", ((9, 10), (12, 12)))]
)
def test_padding_is_named_first_and_cropped_on_request(crop, margins, folder_db, maps, cli):
    options = ("--db", folder_db, "--format", "json", "--train-predictions")
    plain = json.loads(cli("score", write(maps), *options, "maps").out)[0]
    folder = write(maps, convert=lambda values: np.pad(values, margins), folder="padded")
    error = cli("score", folder, *options, folder, fails=True).err
    assert error.index("--crop") < error.index("--resize")
    row = json.loads(cli("score", folder, "--crop", crop, *options, folder).out)[0]
    assert [row[name] for name in SCORES] == [plain[name] for name in SCORES]
    write({"01": maps["01"][1:]}, folder=folder)
    assert "168 x 172" in cli("score", folder, "--crop", crop, *options, folder, fails=True).err


@pytest.mark.parametrize(
    "command",
    [
        ("score", "maps"),
        ("compare", "a", "b"),
        ("predict", "--method", "nguyen"),
        ("audit", "--acc", "95", "--sn", "70", "--sp", "97"),
    ],
)
def test_a_second_database_is_never_dropped(command, cli):
    assert "takes one --db" in cli(*command, "--db", "one", "--db=two", fails=True).err


@pytest.fixture
def predict_hrf(tmp_path):
    """Lays out a tiny HRF. predict_hrf(ids) writes the labels of those ids as predictions."""
    label = np.eye(12, 16, 2, dtype=bool)
    for name in BUILTIN["hrf"].ids:
        files = {"images/{}.png": label, "manual1/{}.png": label, "mask/{}_mask.png": label | True}
        for pattern, pixels in files.items():
            write({name: pixels}, pattern, folder=tmp_path / "default-data/HRF")
    return lambda ids: write(dict.fromkeys(ids, label))


def test_the_split_is_the_one_that_tests_the_predicted_images(predict_hrf):
    folder = predict_hrf(name for name in BUILTIN["hrf"].ids if int(name[:2]) > 5)
    row = scored(folder, "hrf")
    assert (row["split"], row["images"], row["mcc"]) == ("first-n", 30, 100)
    Path(folder, "15_h.png").unlink()
    with pytest.raises(ValueError, match=r"--split .* first-n tests 30 \(no prediction for 15_h"):
        scored(folder, "hrf")


def test_predictions_that_include_training_images_need_a_split(predict_hrf):
    folder = predict_hrf(BUILTIN["hrf"].ids)
    with pytest.raises(ValueError, match="Give the --split that you trained under"):
        scored(folder, "hrf")
    assert scored(folder, "hrf", split="standard")["images"] == 30


@pytest.mark.parametrize(
    ("name", "patterns"),
    [
        ("chase", ["CHASE_DB1/{}.png", "CHASE_DB1/{}_1stHO.png", "CHASE_DB1/{}_2ndHO.png"]),
        (
            "stare",
            ["STARE/stare-images/{}.png", "STARE/labels-ah/{}.ah.png", "STARE/labels-vk/{}.vk.png"],
        ),
    ],
)
def test_predictions_of_every_image_do_not_pass_for_cross_validation(name, patterns, eye, tmp_path):
    ids = BUILTIN[name].ids
    for pattern, pixels in zip(patterns, [eye.image, eye.reference, eye.second], strict=True):
        write(dict.fromkeys(ids, pixels), pattern, folder=tmp_path / "default-data")
    folder = write(dict.fromkeys(ids, eye.reference))
    with pytest.raises(ValueError, match=f"--split .* standard tests {len(ids)} in 2 folds"):
        scored(folder, name)
    assert scored(folder, name, split="standard")["images"] == len(ids)


def test_a_row_says_when_all_of_a_users_images_count_by_default(folder_db, maps, cli):
    command = ("score", write(maps), "--db", folder_db)
    assert "some may have trained" in " ".join(cli(*command).out.split())
    assert "some may have" not in " ".join(cli(*command, "--split", "two-fold").out.split())


def test_doubtful_labels_are_named_on_standard_error_and_in_the_row(folder_db, samples, cli):
    write(
        {"01": samples[0].reference & False, "10": samples[3].reference},
        folder=folder_db / "labels",
    )
    for _ in ("computed", "reused"):
        done = cli("run", "--db", folder_db, "--method", "nguyen")
        for text in (done.err, " ".join(done.out.split())):
            assert "the label of 01 marks no vessel; the label of 10 does not follow" in text


def test_the_api_crops_too(folder_db, maps):
    padded = write(maps, convert=lambda values: np.pad(values, 4), folder="padded")
    assert scored(padded, folder_db, crop="centre")["auc"] == scored(write(maps), folder_db)["auc"]
