import json
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.base.options import Options
from benchmark.running import measuring
from benchmark.settings.setting import fixed
from benchmark.storage.models import shipped_model
from benchmark.storage.overlays import FALSE_ALARM, MISSED
from benchmark.storage.records import read_records
from databases.catalog import open_database
from methods.azzopardi import Azzopardi
from methods.registry import METHODS

SCORES = ["mcc", "acc", "sn", "sp", "auc", "f1"]


@pytest.fixture
def segmented(monkeypatch):
    """Call it for the number of images segmented since the last call."""
    calls, segment = [], measuring.segment_plane
    monkeypatch.setattr(
        measuring, "segment_plane", lambda *given: calls.append(1) or segment(*given)
    )
    return lambda: sum(calls.pop() for _ in list(calls))


def test_a_row_is_the_mean_of_segmenting_and_evaluating_each_image(folder_db):
    per_image = []
    for path in (folder_db / "images").iterdir():
        fov, label = (
            benchmark.read_mask(folder_db / kind / path.name) for kind in ("fov", "labels")
        )
        result = benchmark.segment(benchmark.read_image(path), "azzopardi", fov)
        per_image.append(benchmark.evaluate(result, label, fov))
    frame = benchmark.run(folder_db, "azzopardi")
    assert list(frame["method"]) == ["azzopardi", "second-observer"]
    assert dict(frame.loc[0, SCORES]) == pytest.approx(dict(pd.DataFrame(per_image).mean()))


def test_results_do_not_depend_on_jobs(folder_db):
    one, two = (benchmark.run(folder_db, "all", jobs=n, results=f"r{n}")[SCORES] for n in (1, 2))
    pd.testing.assert_frame_equal(one, two, check_exact=True)


def test_only_what_changed_is_recomputed(folder_db, segmented, monkeypatch):
    def computed(**options):
        benchmark.run(folder_db, "azzopardi", **options)
        return segmented()

    assert [computed(), computed(), computed(average="pooled"), computed(seed=3)] == [4, 0, 0, 0]
    for kind in ("images", "labels", "fov"):
        path = folder_db / kind / "10.png"
        pixels = np.array(Image.open(path))
        Image.fromarray(pixels).save(path, compress_level=0)
        assert computed() == 0
        pixels[80, 80] = ~pixels[80, 80]
        Image.fromarray(pixels).save(path)
        assert computed() == 1
    assert [computed(threshold=0.2), computed()] == [4, 0]
    monkeypatch.setattr(Azzopardi, "version", Azzopardi.version + 1)
    assert computed() == 4


def test_tables_follow_the_latest_run_and_no_record_is_lost(folder_db):
    path = folder_db / "labels" / "01.png"
    original = path.read_bytes()
    for content in [original, (folder_db / "labels2" / "01.png").read_bytes(), original]:
        path.write_bytes(content)
        frame = benchmark.run(folder_db, "azzopardi")
        assert {record.protocol.data for record in read_records(Path("results"))} == {
            frame["data"][0]
        }
    assert len(list(Path("results").rglob("run.json"))) == 4


def test_a_killed_run_leaves_no_record_and_resumes(folder_db, segmented):
    dies_on_the_third_image = f"""
import os, benchmark, benchmark.running.measuring as m
segment, calls = m.segment_plane, []
def dying(*given):
    calls.append(1)
    return segment(*given) if len(calls) < 3 else os.kill(os.getpid(), 9)
m.segment_plane = dying
benchmark.run({str(folder_db)!r}, "azzopardi", jobs=1)
"""
    killed = subprocess.run([sys.executable, "-c", dies_on_the_third_image], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert not list(Path("results").rglob("run.json"))
    resumed = benchmark.run(folder_db, "azzopardi")
    assert segmented() == 2
    fresh = benchmark.run(folder_db, "azzopardi", results="fresh")
    pd.testing.assert_frame_equal(resumed[SCORES], fresh[SCORES], check_exact=True)


def test_saved_pictures_show_what_was_scored(folder_db):
    benchmark.run(folder_db, "azzopardi")
    benchmark.run(folder_db, "azzopardi", save="all", out="out")
    (folder,) = Path("out").glob("clinic-*/azzopardi")
    record = next(record for record in read_records(Path("results")) if record.curves)
    for image in record.images:
        mask = benchmark.read_mask(folder / "masks" / f"{image.id}.png")
        score = np.load(folder / "scores" / f"{image.id}.npy")
        overlay = benchmark.read_image(folder / "overlays" / f"{image.id}.png")
        assert mask.sum() == image.counts.tp + image.counts.fp
        np.testing.assert_array_equal(score > image.parameters["threshold"], mask)
        assert (overlay == FALSE_ALARM).all(axis=2).sum() == image.counts.fp
        assert (overlay == MISSED).all(axis=2).sum() == image.counts.fn


def test_damaged_and_newer_records_are_named_and_a_rerun_mends_them(folder_db, cli):
    run = ("run", "--db", folder_db, "--method", "azzopardi")
    cli(*run)
    expected = cli("table").out
    (folder,) = Path("results/runs/clinic").glob("azzopardi-*")
    for name in ("run.json", "images.csv", "curves.npz"):
        content = (folder / name).read_bytes()
        (folder / name).write_bytes(content[: len(content) // 2])
        assert f"{folder} is damaged" in cli("table", fails=True).err
        cli(*run)
        assert cli("table").out == expected
    (folder / "run.json").write_text(json.dumps({"format": 99}))
    assert "newer" in cli("table", fails=True).err


def test_a_damaged_cache_is_named(folder_db, cli):
    run = ("run", "--db", folder_db, "--method", "azzopardi")
    cli(*run)
    with closing(sqlite3.connect("results/runs/cache.sqlite")) as cache:
        assert cache.execute("SELECT count(*) FROM results").fetchone() == (8,)
    Path("results/runs/cache.sqlite").write_text("not a database" * 100)
    assert "cache.sqlite is damaged" in cli(*run, fails=True).err


def test_a_blank_image_stays_in_the_mean_and_is_named(folder_db):
    path = folder_db / "images" / "10.png"
    Image.new("RGB", Image.open(path).size, "white").save(path)
    row = benchmark.run(folder_db, "nguyen").iloc[0]
    assert row["images"] == 4
    assert row["note"].endswith("stay in the mean: 10")


@pytest.mark.parametrize("name", ["soares", "sofka"])
def test_settings_that_share_a_plane_score_as_they_do_alone(name, folder_db):
    entry, method = open_database(str(folder_db), Path()).folds[0].test[0], METHODS[name]
    changes = [
        ("pad", 0.4, 1),
        ("clahe", 0.4, 1),
        ("authors", 0.4, 1),
        ("pad", 0.6, 1),
        ("pad", 0.4, 1.5),
    ]
    settings = [
        method(preprocess=kind, threshold=cut).scaled(ratio) for kind, cut, ratio in changes
    ]
    trials = [
        (measuring.MethodTrial(fixed(setting), shipped_model(setting), (), Path()), "")
        for setting in settings
    ]

    def scored(trials):
        values = measuring.measure(entry, trials, Options(extras=True), frozenset()).values
        return {key: value | {"seconds": None} for key, value in values.items()}

    assert scored(trials) == {
        key: value for trial in trials for key, value in scored([trial]).items()
    }
