import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import LeaveOneGroupOut

import benchmark
from benchmark.fitting.parameter_models.linear import Rows, adjusted_r2, choose, fit, subsets
from benchmark.fitting.parameter_models.predictors import MEANINGS, rescaled, width_mixture
from benchmark.fitting.parameter_models.responses import groups
from benchmark.fitting.parameter_models.settings import predictable, shipped_models
from benchmark.storage.records import read_records
from databases.phantom import draw_phantom
from methods.registry import METHODS


def random_rows(rng, count=15):
    predictors = [
        dict(zip("abcd", rng.random(4) * [1, 10, 1e6, 1], strict=True)) for _ in range(count)
    ]
    responses = rng.random((count, 2))
    return Rows(predictors, responses, rng.uniform(0.5, 2, count), [n % 5 for n in range(count)])


@pytest.mark.parametrize("seed", range(3))
def test_fits_and_their_errors_are_scikit_learns(seed):
    rows = random_rows(np.random.default_rng(seed))
    x, y, weights = rows.design("ac")[:, 1:] / [1, 1e6], rows.responses, rows.weights
    ours, theirs = fit(rows, ("a", "c")), LinearRegression().fit(x, y, weights**2)
    assert ours.predict(rows.predictors[0]) == pytest.approx(theirs.predict(x[:1])[0])
    errors = np.empty_like(y)
    for kept, out in LeaveOneGroupOut().split(x, groups=rows.databases):
        model = LinearRegression().fit(x[kept], y[kept], weights[kept] ** 2)
        errors[out] = model.predict(x[out]) - y[out]
    shares = weights**2 @ errors**2 / (weights**2 @ y**2)
    assert ours.left_out_error == pytest.approx(np.sqrt(shares.mean()))
    r2 = LinearRegression().fit(x, y).score(x, y)
    assert adjusted_r2(rows, "ac") == pytest.approx(1 - (1 - r2) * 14 / 12)


def test_the_choice_finds_a_real_relation_and_none_in_noise():
    rows = random_rows(np.random.default_rng(5))
    real = Rows(rows.predictors, 3 + rows.design("b")[:, 1:], rows.weights, rows.databases)
    for case, wanted in ((real, ("b",)), (rows, ())):
        assert (
            choose([fit(case, subset) for subset in subsets("abcd", 5)], [()]).predictors == wanted
        )
    assert len(subsets(list(MEANINGS), 5)) == 1 + 8 + 28 + 56


def test_the_mixture_finds_three_known_widths():
    rng = np.random.default_rng(0)
    widths = rng.normal(rng.choice([8, 3, 5], 3000), 0.5)
    assert width_mixture(widths)[0] == pytest.approx([3, 5, 8], abs=0.1)


def test_the_groups_are_those_of_table_3_3():
    sizes = {name: set(groups(METHODS[name])[0]) for name in predictable()}
    assert sizes == {
        "azzopardi": {"bar_sigma", "end_sigma", "bar_radius", "end_radius"},
        "bankhead": {"levels", "min_object"},
        "nguyen": {"window"},
        "soares": {"scales"},
    }
    assert groups(METHODS["nguyen"])[1:] == [("step",), ("threshold",)]


@pytest.mark.parametrize("objective", ["acc", "auc", "mcc"])
@pytest.mark.parametrize("method", predictable())
def test_any_camera_gets_a_valid_setting_and_a_strange_one_a_flag(method, objective):
    models, rng = shipped_models(METHODS[method], objective, None), np.random.default_rng(0)
    typical = models.points[0].predictors
    assert not models.predict(typical).outside
    assert models.predict(rescaled(typical, 0.3)).outside
    for ratio in np.geomspace(0.05, 20, 15):
        wild = {k: v * rng.uniform(0.5, 2) for k, v in rescaled(typical, ratio).items()}
        predicted = models.predict(wild).method
        assert predicted.name == method
        assert len(getattr(predicted, "scales", "123")) == 3  # as the shipped classifier needs
        assert getattr(predicted, "step", 0) < getattr(predicted, "window", 1)


@pytest.fixture
def camera():
    Path("photos").mkdir()
    eyes = [draw_phantom(seed, 700) for seed in (1, 2)]
    for number, eye in enumerate(eyes):
        Image.fromarray(eye.image).save(f"photos/{number}.png")
    return eyes


def test_a_folder_without_labels_gets_a_setting_that_others_read(camera, cli):
    Path("photos/empty.jpg").touch()
    command = ("predict", "--db", "photos", "--method", "nguyen", "--format", "json")
    found = json.loads(cli(*command, "--plot", "widths.svg").out)
    predictors = found["predictors"]
    assert predictors.keys() == MEANINGS.keys() - {"dr", "dn"}
    assert predictors["ddf"] == pytest.approx(700, abs=3)
    assert predictors["dnf"] == pytest.approx(np.pi * 350**2, rel=0.01)
    assert predictors["dod"] == pytest.approx(np.mean([e.disc_diameter for e in camera]), rel=0.1)
    assert "empty.jpg is empty" in found["warnings"][0]
    assert "<svg" in Path("widths.svg").read_text()
    eye = camera[0]
    from_file = benchmark.segment(eye.image, "nguyen", params=found["file"])
    direct = benchmark.segment(eye.image, "nguyen", **found["parameters"])
    np.testing.assert_array_equal(from_file.mask, direct.mask)
    assert benchmark.evaluate(from_file, eye.reference).mcc > 65
    known = benchmark.predict("photos", "nguyen", angle=35, disc_diameter=99, vessel_percent=11)
    assert [known.predictors[name] for name in ("dr", "dod", "dn")] == [
        round(predictors["ddf"] / 35, 2),
        99,
        11,
    ]


def test_what_cannot_be_predicted_is_refused(camera, cli):
    def error(*more):
        return cli("predict", "--db", "photos", *more, fails=True).err

    assert "These have models" in error("--method", "sofka")
    assert "end it in .json" in error("--method", "nguyen", "--out", "photos/0.png")
    assert "--angle 0" in error("--method", "nguyen", "--angle", 0)
    Image.fromarray(draw_phantom(3, 300).image).save("photos/other.png")
    assert "one camera's pictures" in error("--method", "nguyen")
    shutil.rmtree("photos")
    Path("photos").mkdir()
    Image.new("RGB", (99, 99)).save("photos/black.png")
    assert "shows no vessels" in error("--method", "nguyen")


def test_labels_that_a_setting_rests_on_are_not_scored(make_db):
    clinic = make_db("clinic", 300, 0)
    benchmark.predict(clinic, "nguyen", out="plain.json")
    assert len(benchmark.run(clinic, "nguyen", params="plain.json")) == 2
    assert "dn" in benchmark.predict(clinic, "nguyen", out="a.json", use_labels=True).predictors
    with pytest.raises(ValueError, match="among the images that train or tune"):
        benchmark.run(clinic, "nguyen", params="a.json")


def test_a_built_in_database_is_left_out_of_its_own_models(real):
    data = real("STARE").parent
    row = benchmark.run("stare", "nguyen", params="predicted", data=data).iloc[0]
    assert "stare" not in row["note"]
    study = read_records(Path(__file__).parents[3] / "results" / "study" / "records" / "stare")
    (stored,) = (
        record
        for record in study
        if (record.contender.method, record.contender.params.label) == ("nguyen", row.params)
    )
    assert row["acc"] == pytest.approx(
        np.mean([image.scores.acc for image in stored.images]), abs=0.02
    )
    benchmark.predict("phantom", "nguyen", out="all.json", max_images=1)
    with pytest.raises(ValueError, match="among the images that train or tune"):
        benchmark.run("stare", "nguyen", params="all.json", data=data)


def test_a_study_of_four_databases_predicts_each_from_the_others(make_db, cli):
    folders = [make_db(f"camera{n}", width, 10 * n) for n, width in enumerate([200, 230, 260, 300])]
    cli("study", "--method", "nguyen", *(part for folder in folders for part in ("--db", folder)))
    out = Path("results/study")
    notes = {
        record.protocol.database: record.contender.note
        for record in read_records(out)
        if record.contender.params.label == "predicted for Acc"
    }
    assert len(notes) == 4
    assert all(name not in note and note.count("camera") == 3 for name, note in notes.items())
    assert "predicted for Acc, without labels" in (out / "prediction.md").read_text()
    assert "window = " in (out / "models.md").read_text()
    assert (out / "transfer.md").read_text().count("| nguyen") == 2 * 4
    assert all(Image.open(out / f"{name}.png").width >= 700 for name in ("widths", "prediction"))


def test_labels_beside_the_photographs_are_not_measured(folder_db):
    alone = benchmark.predict(folder_db / "images", "nguyen")
    for label in (folder_db / "labels").iterdir():
        label.rename(folder_db / "images" / f"label_{label.name}")
    mixed = benchmark.predict(folder_db / "images", "nguyen")
    assert mixed.predictors == alone.predictors
    assert "is a mask" in mixed.warnings[0]
