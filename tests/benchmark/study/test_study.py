import io
import json
import shutil
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.analysis.rows import row
from benchmark.fitting.parameter_models.observations import stored_observations
from benchmark.fitting.parameter_models.settings import predictable
from benchmark.fitting.search import evaluation
from benchmark.fitting.search.outcome import SHIPPED_SEARCHES, read_outcomes
from benchmark.reporting.views import STUDY_FILES
from benchmark.running import measuring
from benchmark.storage.records import read_records
from benchmark.study.collect_settings import collect, collect_observations
from databases.catalog import ALL
from methods.registry import CLASSICAL, METHODS, QUICK

STUDY = Path(__file__).parents[3] / "results" / "study"


def test_a_study_writes_everything_and_a_repeat_computes_nothing(folder_db, cli, monkeypatch):
    command = ("study", "--db", folder_db, "--method", "bankhead", "--method", "nguyen")
    assert "tuned for AUC" in cli(*command).out
    out = Path("results/study")
    needs_more = {"networks.md", "published.md", "prediction.md", "transfer.md", "subsets.csv"}
    tables = {name: (out / name).read_bytes() for name in STUDY_FILES.keys() - needs_more}
    assert len(read_records(out)) == 2 * 6 + 1
    assert all(record.images[0].extras["cldice"] > 0 for record in read_records(out))
    for name in ("roc", "sensitivity-bankhead", "sensitivity-nguyen"):
        assert Image.open(out / f"{name}.png").width >= 700
    curve = json.loads(next(out.rglob("cleaned-roc.json")).read_text())
    assert curve["sn"] == sorted(curve["sn"])
    assert curve["sn"][-1] > 80
    monkeypatch.setattr(evaluation, "sweep_image", lambda *_: pytest.fail("computed again"))
    monkeypatch.delattr(measuring, "segment_plane")
    cli(*command)
    assert {name: (out / name).read_bytes() for name in tables} == tables
    assert "another --seed" in cli(*command, "--seed", 1, fails=True).err
    sheet = pd.read_csv(
        io.StringIO(cli("table", "--results", out, "--show", "parameters", "--format", "csv").out)
    )
    assert (len(sheet), sheet["window"].count(), sheet["levels"].count()) == (12, 6, 6)


def test_a_study_names_the_databases_that_are_not_there(real, cli):
    assert "holds no database" in cli("study", fails=True).err
    printed = cli("study", "--data", real("STARE"), "--method", "nguyen")
    assert "left out: drive, chase, hrf, aria" in printed.err
    assert "STARE: 20 test images" in printed.out


@pytest.mark.parametrize("name", STUDY_FILES)
def test_the_committed_tables_are_rebuilt_byte_for_byte(name, cli):
    view, form = STUDY_FILES[name]
    printed = cli("table", "--results", STUDY, "--show", view, "--format", form)
    assert printed.out.encode() == (STUDY / name).read_bytes()


def test_a_database_that_two_folders_hold_counts_once_in_the_models(cli):
    shutil.copytree(STUDY / "records" / "stare", "again/records")
    shutil.copy(STUDY / "predictors.json", "again")
    show = ("table", "--show", "models", "--format", "markdown")
    printed = cli(*show, "--results", "again", "--results", STUDY)
    assert printed.out.encode() == (STUDY / "models.md").read_bytes()


def test_the_committed_study_is_whole_current_and_small():
    records = [record for record in read_records(STUDY) if record.contender.method in QUICK]
    others = len(ALL) - 1
    predicted = len(predictable()) * (2 * len(ALL) + 2 * others)
    assert len(records) == len(ALL) * (len(QUICK) * 6 + len(CLASSICAL) * others) + predicted
    assert all(
        record.contender.version == METHODS[record.contender.method].version for record in records
    )
    assert sum(path.stat().st_size for path in STUDY.rglob("*") if path.is_file()) < 10e6


def test_the_shipped_settings_are_the_studys():
    assert read_outcomes(SHIPPED_SEARCHES) == collect(STUDY)
    assert stored_observations(SHIPPED_SEARCHES.parent) == collect_observations(STUDY)


@pytest.mark.parametrize("method", ["azzopardi", "bankhead", "nguyen", "sofka"])
def test_shipped_settings_give_the_studys_scores(method, real):
    fresh = benchmark.run("stare", method, params="tuned", data=real("STARE").parent).iloc[0]
    keys = ("database", "method", "params")
    (stored,) = (
        stored
        for stored in map(row, read_records(STUDY))
        if all(stored[k] == fresh[k] for k in keys)
    )
    assert fresh["mcc"] == pytest.approx(stored["mcc"], abs=0.02)
