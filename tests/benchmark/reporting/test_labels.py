"""A row's label, and the words round its table, say what was scored."""

from dataclasses import replace
from pathlib import Path

import pytest
from PIL import Image, ImageOps

import benchmark
from benchmark.reporting.tables import render
from benchmark.storage.records import read_records
from methods.soares import Soares

RESTRICTIONS = {
    "threshold=3": {"threshold": 3},
    "window in 5,7": {"ranges": {"window": [5, 7]}},
    "threshold in 9 values from 1 to 9": {"ranges": {"threshold": range(1, 10)}},
    "max-images 1": {"max_images": 1},
}


def first_row(frame):
    return frame["params"][0], frame["mcc"][0]


@pytest.mark.parametrize("words", RESTRICTIONS)
def test_a_restricted_search_is_named_and_leaves_the_full_one(words, folder_db, cli):
    full = first_row(benchmark.tune(folder_db, "nguyen"))
    parameters = cli("table", "--show", "parameters").out
    label, _ = first_row(benchmark.tune(folder_db, "nguyen", **RESTRICTIONS[words]))
    assert (full[0], label) == ("tuned for Acc", f"tuned for Acc (restricted: {words})")
    labels = {record.contender.params.label for record in read_records(Path("results"))}
    assert labels == {full[0], label, ""}
    assert first_row(benchmark.run(folder_db, "nguyen", params="tuned")) == full
    assert cli("table", "--show", "parameters").out == parameters


def test_without_a_full_search_a_restricted_one_serves_under_its_own_name(folder_db, cli):
    restricted = first_row(benchmark.tune(folder_db, "nguyen", threshold=3))
    assert first_row(benchmark.run(folder_db, "nguyen", params="tuned")) == restricted
    assert "restricted to threshold=3" in cli("table", "--show", "parameters").out


@pytest.mark.parametrize("held", [{"preprocess": "pad"}, {"threshold": 3}])
def test_one_search_gives_one_row_however_it_is_asked_for(held, folder_db):
    benchmark.tune(folder_db, "nguyen", **held)
    benchmark.run(folder_db, "nguyen", params="tuned")
    benchmark.run(folder_db, "nguyen", params="tuned", **held)
    assert [record.contender.method for record in read_records(Path("results"))].count(
        "nguyen"
    ) == 1


def test_a_search_that_its_cap_stops_says_so(folder_db):
    label, _ = first_row(benchmark.tune(folder_db, "azzopardi", max_rounds=1, random_start=True))
    assert label == "tuned for Acc (restricted: random start 0; max-rounds 1)"


def test_only_methods_with_a_published_setting_are_labelled_so(folder_db, cli):
    def bankhead(image, fov):
        return fov

    frame = benchmark.run(folder_db, ["nguyen", "frangi", "compact", bankhead], model="shipped")
    assert frame["params"].tolist()[:4] == [
        *("published", "default", "default, shipped model", "default")
    ]
    assert "published" not in "".join(frame["note"][1:])
    benchmark.run(folder_db, "frangi", threshold=0.2)
    for name in ("frangi", "frangi@default", "frangi@published"):
        assert benchmark.compare(name, "nguyen", folder_db)["a_params"][0] == "default"


@pytest.mark.parametrize("form", ["text", "markdown", "latex", "csv", "json"])
def test_a_table_says_what_the_standard_split_is(form, folder_db):
    benchmark.run(folder_db, "nguyen")
    record = read_records(Path("results"))[0]

    def words(**protocol):
        changed = replace(record, protocol=replace(record.protocol, **protocol))
        return " ".join(render([changed], form).split())

    assert "official 20 training" in words(database="drive", location="", split="standard")
    assert "by child" in words(database="chase", location="", split="standard")
    assert "by child" not in words(database="chase", location="", split="first-n")
    assert "that the database states" in words(database="chase", split="standard")


@pytest.mark.parametrize(
    ("command", "keyword"),
    [
        *(("train", name) for name in ("train_db", "model", "save", "region", "extras")),
        *(("score", name) for name in ("save", "model", "params", "out")),
        ("tune", "params"),
        *(("predict", name) for name in ("train_db", "params", "extras", "save")),
    ],
)
def test_a_keyword_that_a_command_does_not_use_is_an_error(command, keyword, folder_db):
    arguments = (folder_db / "labels2", folder_db) if command == "score" else (folder_db, "soares")
    with pytest.raises(ValueError, match=f"benchmark.{command} does not use {keyword}"):
        getattr(benchmark, command)(*arguments, **{keyword: "overlays"})


def test_a_new_version_computes_again_but_reads_saved_models(folder_db, make_db, cli, monkeypatch):
    benchmark.train(make_db("other", 160, 20), "soares", all_images=True, out="m.npz", samples=4000)
    command = ("run", "--db", folder_db, "--method", "soares", "--model")
    cli(*command, "m.npz")
    monkeypatch.setattr(Soares, "version", Soares.version + 1)
    assert "4 images computed" in cli(*command, "m.npz").err
    cli(*command, "shipped")
    monkeypatch.setattr(Soares, "model_version", Soares.model_version + 1)
    assert "Train it again" in cli(*command, "m.npz", fails=True).err


def test_score_crops_padded_predictions(folder_db):
    Path("padded").mkdir()
    for path in (folder_db / "labels").iterdir():
        ImageOps.expand(Image.open(path), (0, 0, 9, 5)).save(Path("padded", path.name))
    assert benchmark.score("padded", folder_db, crop="corner")["mcc"][0] == pytest.approx(100)


@pytest.mark.parametrize("elsewhere", [False, True])
def test_a_search_under_one_preprocessing_gives_one_row(elsewhere, folder_db, make_db):
    options = {"train_db": make_db("other", 160, 20)} if elsewhere else {}
    tuned = benchmark.tune(folder_db, "nguyen", preprocess="pad", **options)
    assert first_row(benchmark.run(folder_db, "nguyen", params="tuned", **options)) == first_row(
        tuned
    )
    assert len(read_records(Path("results"))) == 2  # with the second observer
    assert "restricted" not in tuned["params"][0]
