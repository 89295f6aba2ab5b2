"""The extra scores, on cases that can be worked out by hand."""

import json
from pathlib import Path

import numpy as np
import pytest
from skimage.morphology import skeletonize
from sklearn.metrics import average_precision_score

import benchmark
from benchmark.scoring.extras import narrower_than
from benchmark.scoring.ranking import Ranking
from benchmark.scoring.registry import EXTRA_SCORES, Score, extra_scores
from benchmark.storage.records import read_records

EVERYWHERE = np.ones((40, 120), bool)


def bars(*boxes):
    mask = np.zeros_like(EVERYWHERE)
    for box in boxes:
        mask[box] = True
    return mask


def extras(mask, reference, region=EVERYWHERE):
    return extra_scores(mask, reference, region, 3, None)


def test_a_gap_and_a_speck():
    line = bars(np.s_[10, 10:110])
    found = extras(bars(np.s_[10, 10:50], np.s_[10, 70:110], np.s_[30, 10:30]), line)
    assert found == {
        "cldice": pytest.approx(80),
        "thin_sn": 80,
        "components": 2,
        "precision": 80,
        "auprc": None,
    }


def test_cldice_forgives_a_wrong_width_but_not_a_lost_thin_vessel():
    thick, thin = np.s_[10:19, :], np.s_[30, :]
    assert extras(bars(np.s_[12:17, 2:-2]), bars(thick))["cldice"] == 100
    found = extras(bars(thick), bars(thick, thin))
    # All of the mask's skeleton is on the reference, and of the reference's only the thick bar's.
    kept, whole = (skeletonize(mask).sum() for mask in (bars(thick), bars(thick, thin)))
    assert whole == kept + 120
    assert found["cldice"] == pytest.approx(100 * 2 * kept / (kept + whole))
    assert (found["thin_sn"], found["components"], found["precision"]) == (0, -1, 100)


@pytest.mark.parametrize(("limit", "width"), [(3, 1), (3, 2), (3, 3), (3, 8), (9, 8), (9, 9)])
def test_a_bar_is_thin_below_the_limit(limit, width):
    bar = bars(np.s_[10 : 10 + width, :])
    assert narrower_than(bar, limit).sum() == (bar.sum() if width < limit else 0)


def test_nothing_outside_the_region_counts_and_an_empty_mask_scores_zero():
    line, region = bars(np.s_[10, 10:50]), bars(np.s_[:, :60])
    assert extras(line | bars(np.s_[5:9, 80:]), line, region) == extras(line, line)
    assert list(extras(bars(), line).values()) == [0, 0, -1, 0, None]


@pytest.mark.parametrize("levels", [3, 50, 10**6])
def test_the_area_under_the_precision_recall_curve_is_scikit_learns(levels):
    rng = np.random.default_rng(levels)
    truth = rng.random(5000) < 0.1
    score = np.rint(levels * (rng.random(5000) + 0.4 * truth))
    ours = Ranking(score, truth, np.ones(5000, bool)).average_precision()
    assert ours == pytest.approx(100 * average_precision_score(truth, score))


def test_they_come_on_request_and_stay_in_the_record(folder_db, cli):
    command = ("run", "--db", folder_db, "--method", "nguyen", "--format", "json")
    assert "cldice" not in json.loads(cli(*command).out)[0]
    method, observer = json.loads(cli(*command, "--extras").out)
    assert 0 < method["auprc"] < 100
    assert (observer["auprc"], observer["cldice"] > 50) == (None, True)
    assert json.loads(cli("table", "--format", "json").out) == [method, observer]


@pytest.mark.parametrize(
    ("folder", "expected"), [("DRIVE", 76.33), ("CHASE_DB1", 83.49), ("STARE", 71.46)]
)
def test_the_second_observers_cldice_is_that_of_its_authors_code(folder, expected, real):
    name = folder.lower().removesuffix("_db1")
    rows = benchmark.run(name, "bankhead", extras=True, region="frame", data=real(folder).parent)
    assert rows["cldice"].iloc[-1] == pytest.approx(expected, abs=0.005)


def test_the_cldice_of_format_1_is_kept_but_never_ranked_with_todays(folder_db, cli):
    benchmark.run(folder_db, ["bankhead", "nguyen"], extras=True)
    before = json.loads(cli("table", "--format", "json").out)
    (old,) = Path("results").rglob("nguyen-*/run.json")
    old.write_text(json.dumps(json.loads(old.read_text()) | {"format": 1}))
    bankhead, nguyen, _ = json.loads(cli("table", "--format", "json").out)
    assert (bankhead["cldice"], "cldice" in nguyen) == (before[0]["cldice"], False)
    assert nguyen["cldice_format1"] == before[1]["cldice"]
    assert "clDice (0.2.0)" in cli("table").out
    compare = ("compare", "bankhead", "nguyen", "--db", folder_db)
    assert "clDice" not in cli(*compare).out
    assert "0.2.0" in cli(*compare, "--score", "cldice", fails=True).err


def jaccard(prediction):
    mask, reference = prediction.mask, prediction.reference
    return 100 * (mask & reference).sum() / (mask | reference).sum()


def test_a_new_score_is_a_function_and_a_line_in_the_registry(folder_db, cli, monkeypatch):
    run = ("run", "--db", folder_db, "--method", "nguyen", "--method", "bankhead", "--extras")
    cli(*run)  # what is cached lacks the new score
    monkeypatch.setitem(EXTRA_SCORES, "iou", Score("IoU", jaccard, ranked=True))
    rows = {row["method"]: row["iou"] for row in json.loads(cli(*run, "--format", "json").out)}
    for record in read_records(Path("results")):
        expected = [
            100 * tp / (tp + fp + fn) for tp, fp, fn, _ in (i.counts for i in record.images)
        ]
        assert [image.extras["iou"] for image in record.images] == pytest.approx(expected)
        assert rows[record.method] == pytest.approx(np.mean(expected))
    table = cli("table", "--format", "markdown").out
    assert "IoU" in table and f"**{max(rows['nguyen'], rows['bankhead']):.2f}**" in table
    assert "IoU" in cli("table", "--show", "intervals").out
    compared = benchmark.compare("nguyen", "bankhead", folder_db).set_index("score")
    assert compared["difference"]["iou"] == pytest.approx(rows["nguyen"] - rows["bankhead"])
