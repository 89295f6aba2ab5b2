"""Files of format 1, which every later release has to open, and files of a later format.

Version 0.1.0 (commit 6b9fddf) made all of `format1/`; never write it anew. Its results are on the
phantom. Its setting and models come from four other phantoms, so that the phantom may be scored.
`rows.json` is what that version's `benchmark table --format json` printed.
"""

import json
import shutil
import sqlite3
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from benchmark.fitting.search.outcome import read_outcomes, write_outcomes
from benchmark.storage.models import read_arrays, read_model, write_arrays
from benchmark.storage.records import read_record, write_record

KEPT = Path(__file__).parents[1] / "format1"
ROWS = json.loads((KEPT / "rows.json").read_text())
ROWS[0]["params"] = "default, model aa30419e"  # `compact` has no published setting
SEARCH = next(KEPT.rglob("search.json"))
SCORES = ("mcc", "acc", "sn", "sp", "auc", "f1")


def needs_nets(name):
    if name.endswith(".safetensors"):
        pytest.importorskip("safetensors", reason="the extra `nets` is not installed")


def test_table_gives_the_rows_of_the_first_release(cli):
    rows = json.loads(cli("table", "--results", KEPT / "results", "--format", "json").out)
    assert len(rows) == len(ROWS) == 5
    for row, recorded in zip(rows, ROWS, strict=True):
        assert {name: row[name] for name in recorded} == pytest.approx(recorded)
    assert "95.90" in cli("table", "--results", KEPT / "results", "--show", "parameters").out


@pytest.mark.parametrize("run", sorted(KEPT.rglob("run.json")), ids=lambda run: run.parent.name)
def test_a_record_opens_whole(run):
    record = read_record(run.parent)
    write_record(record, Path("again"))
    again = Path("again", "phantom", run.parent.name)
    migrated = json.loads(run.read_text()) | {"format": 2}
    assert json.loads((again / "run.json").read_text()) == migrated
    assert read_record(again).images == record.images
    with np.load(again / "curves.npz") as new, np.load(run.with_name("curves.npz")) as old:
        np.testing.assert_equal(dict(new), dict(old))


def test_a_search_opens_whole():
    write_outcomes(Path("again.json"), read_outcomes(SEARCH))
    again, stored = (json.loads(path.read_text()) for path in (Path("again.json"), SEARCH))
    assert again["searches"] == stored["searches"]
    assert read_outcomes(Path("again.json")) == read_outcomes(SEARCH)


@pytest.mark.parametrize("name", ["soares.npz", "compact.safetensors"])
def test_a_model_opens_whole(name):
    needs_nets(name)
    model, about = read_model(KEPT / name), read_arrays(KEPT / name, "model")[1]
    assert json.loads(json.dumps({key: getattr(model, key) for key in about})) == about
    assert len(model.training) == 4


@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("nguyen", ("--params", KEPT / "setting.json")),
        ("nguyen", ("--params", "tuned", "--set", "preprocess=authors")),
        ("soares", ("--model", KEPT / "soares.npz")),
        ("compact", ("--model", KEPT / "compact.safetensors")),
    ],
    ids=["setting", "search", "npz", "safetensors"],
)
def test_it_gives_the_recorded_scores_again(method, options, cli):
    needs_nets(str(options[-1]))
    shutil.copytree(KEPT / "results" / "searches", "results/runs/searches")
    printed = cli("run", "--db", "phantom", "--method", method, *options, "--format", "json").out
    row = json.loads(printed)[0]
    # A new row names the restriction of the search, which the first release left out.
    label = row["params"].replace(
        " (restricted: threshold in 0.6,0.9,1.2; window in 9,15; max-images 2)", ""
    )
    (recorded,) = (row for row in ROWS if (row["method"], row["params"]) == (method, label))
    # Another processor moves a few pixels.
    assert [row[n] for n in SCORES] == pytest.approx([recorded[n] for n in SCORES], abs=0.02)


def make_newer(path):
    path.write_text(json.dumps({"format": 99, "laid out": "otherwise"}))


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("run.json", "table --results results"),
        ("search.json", "table --results results --show parameters"),
        ("search.json", "run --db phantom --method nguyen --params tuned --results results"),
        ("setting.json", "run --db phantom --method nguyen --params setting.json"),
        ("predictors.json", "table --results results --show models"),
    ],
)
def test_a_newer_file_is_refused_by_name(name, command, cli):
    shutil.copytree(KEPT, ".", dirs_exist_ok=True)
    make_newer(next(Path().rglob(name), Path("results", name)))
    assert f"{name} has format 99, of a newer" in cli(*command.split(), fails=True).err


@pytest.mark.parametrize("name", ["soares.npz", "compact.safetensors"])
def test_a_newer_model_is_refused_by_name(name, cli):
    needs_nets(name)
    write_arrays({"other": np.zeros(1)}, {"format": 99}, Path(name))
    run = ("run", "--db", "phantom", "--method", Path(name).stem, "--model", name)
    assert f"{name} has format 99, of a newer" in cli(*run, fails=True).err


@pytest.mark.parametrize("name", ["cache.sqlite", ".segment.sqlite"])
def test_a_newer_cache_or_ledger_is_refused_by_name(name, folder_db, cli):
    Path("out").mkdir()
    with closing(sqlite3.connect(Path("out", name))) as connection:
        connection.execute("PRAGMA user_version = 99")
    run = ("run", "--db", folder_db, "--method", "nguyen", "--results", "out")
    segment = ("segment", folder_db / "images", "--method", "nguyen", "--out", "out")
    error = cli(*(run if name == "cache.sqlite" else segment), fails=True).err
    assert f"{name} has format 99, of a newer" in error


@pytest.mark.parametrize("name", ["run.json", "search.json"])
def test_a_newer_result_is_not_overwritten(name, folder_db, cli):
    tune = ("tune", "--db", folder_db, "--method", "nguyen", "--range", "window=9")
    cli(*tune, "--set", "preprocess=authors")
    make_newer(path := next(Path("results").rglob(name)))
    assert "newer" in cli(*tune, "--set", "preprocess=authors", fails=True).err
    assert "otherwise" in path.read_text()


def test_records_without_groups_get_those_of_a_builtin_database():
    study = Path(__file__).parents[3] / "results/study"
    for database, sizes in {"stare": [10, 10], "hrf": [10, 10, 10]}.items():
        folder = next(path.parent for path in study.rglob(f"{database}/nguyen-*/run.json"))
        assert [*Counter(image.group for image in read_record(folder).images).values()] == sizes
