"""`--train-db`."""

import json
import shutil
from pathlib import Path

import pytest

import benchmark
from benchmark.base.fingerprints import pixel_digest
from benchmark.storage.models import read_model
from benchmark.storage.records import read_records
from methods.azzopardi import Azzopardi
from methods.nguyen import Nguyen

SMALL = {"samples": 4000, "vessel_components": 2, "background_components": 2}


def record_of(database, params):
    records = read_records(Path("results"))
    return next(
        record
        for record in records
        if record.protocol.database == database and record.contender.params.label.startswith(params)
    )


def test_a_model_is_trained_on_the_other_database_alone(folder_db, make_db):
    other = make_db("other", 200, 20)
    row = benchmark.run(folder_db, "soares", train_db=other, **SMALL).iloc[0]
    assert row["params"].startswith("published, from other")
    assert (row["images"], row["mcc"] > 30) == (4, True)
    (path,) = Path("results").rglob("soares-*.npz")
    benchmark.run(other, "nguyen")
    trained_on = set(map(pixel_digest, read_model(path).training))
    assert trained_on == {image.pixels for image in record_of("other", "pub").images}


def test_a_tuned_setting_moves_to_the_other_scale(folder_db, make_db, cli):
    other = make_db("other", 320, 20)
    chosen = ("--db", other, "--train-db", folder_db, "--method", "nguyen", "--format", "json")
    assert "has not been tuned" in cli("run", *chosen, "--params", "tuned", fails=True).err
    tuned = json.loads(cli("tune", *chosen, "--range", "window=5,7").out)[0]
    assert json.loads(cli("run", *chosen, "--params", "tuned").out)[0]["mcc"] == tuned["mcc"]
    own = json.loads(next(Path("results").rglob("setting-1.json")).read_text())["parameters"]
    assert record_of("other", "tuned").images[0].parameters == own | {"window": 2 * own["window"]}
    assert f"{tuned['mcc']:.2f}" in cli("table", "--show", "transfer").out


def test_an_image_that_both_databases_hold_is_not_scored(folder_db, make_db):
    copy = shutil.copytree(folder_db, "copy")
    with pytest.raises(ValueError, match="among the images that train or tune"):
        benchmark.run(folder_db, "soares", train_db=copy, **SMALL)
    with pytest.raises(ValueError, match="among the images that train or tune"):
        benchmark.tune(folder_db, "nguyen", train_db=copy, ranges={"window": [5]})
    with pytest.raises(ValueError, match="another database"):
        benchmark.run(folder_db, "soares", train_db=folder_db)
    with pytest.raises(ValueError, match="would change nothing"):
        benchmark.run(folder_db, "nguyen", train_db=copy)


def test_a_scaled_setting_stays_whole():
    assert list(range(1, 16, Nguyen(window=45, step=22).scaled(1 / 3).step)) == [1, 15]
    grown = Azzopardi(end_radius=12, end_blur=1.5, end_blur_growth=-0.1).scaled(3)
    assert grown.filters[1].blur_at(grown.end_radius) > 0
