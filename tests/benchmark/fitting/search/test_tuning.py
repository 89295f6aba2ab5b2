import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import pandas as pd
import pytest
from PIL import Image

import benchmark
from benchmark.fitting.search import evaluation, searching
from benchmark.fitting.search.outcome import stored_outcomes
from benchmark.storage.records import read_records
from databases.phantom import draw_phantom
from methods.nguyen import Nguyen

SCORES = ["mcc", "acc", "sn", "sp", "auc", "f1"]
QUICK = {
    "azzopardi": {"max_rounds": 2},
    "bankhead": {},
    "nguyen": {},
    "soares": {
        "samples": 20_000,
        "vessel_components": 3,
        "background_components": 3,
        "ranges": {"scales": "1:4"},
    },
    "sofka": {},
}
TRAINING = ["01", "1"]


@pytest.fixture
def manifest(folder_db):
    lines = [
        f"images/{name}.png,labels/{name}.png,fov/{name}.png,{split}"
        for split, names in [("train", TRAINING), ("test", ["10", "11"])]
        for name in names
    ]
    (folder_db / "list.csv").write_text("\n".join(["image,label,fov,split", *lines]))
    return folder_db / "list.csv"


def candidates(results="results"):
    (path,) = Path(results).rglob("candidates.csv")
    return pd.read_csv(path, dtype={"levels": str, "scales": str})


def folds(results="results"):
    return stored_outcomes(Path(results))[0].folds


@pytest.mark.parametrize(
    ("method", "fixed"),
    [
        ("azzopardi", {}),
        ("bankhead", {}),
        ("bankhead", {"min_hole": 9, "levels": 2}),
        ("nguyen", {}),
    ],
)
def test_swept_scores_equal_those_of_each_candidate_alone(method, fixed, manifest):
    benchmark.tune(manifest, method, **QUICK[method], **fixed)
    for row in candidates().sample(25, random_state=0).to_dict("records"):
        parameters = {
            name: value for name, value in row.items() if name not in ["fold", "row_step", *SCORES]
        }
        alone = []
        for name in TRAINING:
            image, label, fov = (
                manifest.parent / kind / f"{name}.png" for kind in ("images", "labels", "fov")
            )
            result = benchmark.segment(
                benchmark.read_image(image), method, benchmark.read_mask(fov), **parameters
            )
            alone.append(benchmark.evaluate(result, benchmark.read_mask(label)))
        assert {name: row[name] for name in SCORES} == pytest.approx(
            dict(pd.DataFrame(alone).mean()), abs=1e-12
        )


def test_a_trained_methods_swept_scores_equal_those_alone(manifest):
    benchmark.tune(manifest, "sofka", preprocess="clahe")
    (model,) = Path("results/runs/models").iterdir()
    row = candidates().iloc[100]
    alone = []
    for name in TRAINING:
        image, label, fov = (
            manifest.parent / kind / f"{name}.png" for kind in ("images", "labels", "fov")
        )
        result = benchmark.segment(
            benchmark.read_image(image),
            "sofka",
            benchmark.read_mask(fov),
            model=model,
            threshold=row["threshold"],
        )
        alone.append(benchmark.evaluate(result, benchmark.read_mask(label)))
    assert dict(row[SCORES]) == pytest.approx(dict(pd.DataFrame(alone).mean()), abs=1e-12)


@pytest.mark.parametrize("method", QUICK)
def test_neither_test_labels_nor_jobs_change_what_is_chosen(method, manifest):
    before = benchmark.tune(manifest, method, results="before", jobs=1, **QUICK[method])
    for name in ("10", "11"):
        path = manifest.parent / "labels" / f"{name}.png"
        Image.open(path).transpose(Image.Transpose.FLIP_LEFT_RIGHT).save(path)
    after = benchmark.tune(manifest, method, results="after", jobs=2, **QUICK[method])
    assert after["mcc"][0] < before["mcc"][0] - 20
    assert folds("after") == folds("before")
    pd.testing.assert_frame_equal(candidates("after"), candidates("before"), check_exact=True)
    shutil.copy(manifest.parent / "labels" / "10.png", manifest.parent / "labels" / "1.png")
    benchmark.tune(manifest, method, results="after", **QUICK[method])
    assert folds("after")[0].best[0].scores != folds("before")[0].best[0].scores


@pytest.mark.parametrize("objective", ["acc", "auc", "mcc"])
def test_the_best_candidate_wins_and_acc_decides_what_auc_cannot(objective, manifest):
    benchmark.tune(manifest, "bankhead", objective=objective)
    table, best = candidates(), folds()[0].best
    assert len(table) == folds()[0].candidates
    assert best[0].scores[objective] == pytest.approx(table[objective].max(), abs=1e-12)
    assert best[0].scores["acc"] == pytest.approx(
        table[table[objective] == table[objective].max()]["acc"].max(), abs=1e-12
    )
    for winner in best:
        own = table[table["preprocess"] == winner.parameters["preprocess"]]
        assert winner.scores[objective] == pytest.approx(own[objective].max(), abs=1e-12)


def test_objectives_and_splits_share_their_evaluations(folder_db, manifest, monkeypatch):
    benchmark.tune(folder_db, "nguyen")
    monkeypatch.setattr(evaluation, "sweep_image", lambda *_: pytest.fail("computed again"))
    assert benchmark.tune(folder_db, "nguyen", objective="mcc")["params"][0] == "tuned for MCC"


def test_tuned_runs_use_each_folds_own_setting(folder_db, cli):
    common = ("--db", folder_db, "--method", "nguyen", "--objective", "mcc", "--format", "json")
    assert "benchmark tune" in cli("run", *common, "--params", "tuned", fails=True).err
    assert cli("tune", *common).out == cli("run", *common, "--params", "tuned").out
    record = next(record for record in read_records(Path("results")) if record.curves)
    for image in record.images:
        (fold,) = (fold for fold in folds() if image.id not in fold.training)
        assert image.parameters == fold.best[0].parameters


def test_a_saved_setting_serves_other_images_and_refuses_its_own(manifest, eye, cli):
    tuned = benchmark.tune(manifest, "nguyen")
    (path,) = Path("results").rglob("setting-1.json")
    assert benchmark.run(manifest, "nguyen", params=path)["mcc"][0] == tuned["mcc"][0]
    given = benchmark.segment(eye.image, "nguyen", **json.loads(path.read_text())["parameters"])
    assert (benchmark.segment(eye.image, "nguyen", params=path).mask == given.mask).all()
    run = ("run", "--db", manifest.parent, "--params", path, "--method")
    assert "train or tune nguyen" in cli(*run, "nguyen", fails=True).err
    assert "a setting of 'nguyen'" in cli(*run, "bankhead", fails=True).err
    path.write_text(path.read_text()[:40])
    assert "is damaged" in cli(*run, "nguyen", fails=True).err


def test_an_optimum_on_an_edge_is_reported_unless_nothing_lies_beyond(manifest, cli):
    tune = ("tune", "--db", manifest, "--method", "nguyen", "--set", "window=9", "--range")
    assert "best threshold on the edge" in cli(*tune, "threshold=3:4:0.5").out
    assert "best threshold on the edge" not in cli(*tune, "threshold=0,1,3").out
    cli("tune", "--db", manifest, "--method", "bankhead", "--range", "min_object=0,99999")
    assert folds()[0].best[0].parameters["min_object"] == 0
    assert "min_object" not in folds()[0].best[0].edges


def test_limits_are_kept_and_stated(manifest):
    note = benchmark.tune(manifest, "azzopardi", max_images=1, max_rounds=1, random_start=True)[
        "note"
    ][0]
    assert "searched on 1 of 2 training images, stopped at its cap" in note
    table = candidates()
    assert (table["end_blur"] + table["end_blur_growth"] * (table["end_radius"] // 2 * 2) > 0).all()


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (("--objective", "f1"), "acc, auc, mcc"),
        (("--range", "windows=3:9"), "Did you mean window"),
        (("--range", "threshold=0.1:0.2"), "FIRST:LAST:STEP"),
        (("--range", "step=2:6"), "step=3"),
        (("--range", "window=3:9", "--set", "window=5"), "both"),
        (("--range", "window=3:301", "--range", "threshold=0:9:0.01"), "Narrow a --range"),
        (("--max-images", "0"), "--max-images 0"),
        (("--random-start",), "axis-wise"),
        (("--scheduler", "nonsense://"), "no Dask scheduler"),
    ],
)
def test_bad_requests_get_one_line_before_any_work(extra, message, cli):
    printed = cli("tune", "--db", "phantom", "--method", "nguyen", *extra, fails=True)
    assert message in printed.err
    assert len(printed.err.splitlines()) == 1


def test_a_killed_search_resumes_with_the_same_outcome(manifest, monkeypatch):
    dies_midway = f"""
import os, benchmark, benchmark.fitting.search.evaluation as e
sweep, calls = e.sweep_image, []
def dying(*job):
    calls.append(1)
    return sweep(*job) if len(calls) < 6 else os.kill(os.getpid(), 9)
e.sweep_image = dying
benchmark.tune({str(manifest)!r}, "azzopardi", jobs=1, max_rounds=2)
"""
    assert (
        subprocess.run([sys.executable, "-c", dies_midway], check=False).returncode
        == -signal.SIGKILL
    )
    calls, sweep = [], evaluation.sweep_image
    monkeypatch.setattr(evaluation, "sweep_image", lambda *job: calls.append(1) or sweep(*job))
    benchmark.tune(manifest, "azzopardi", max_rounds=2)
    resumed = len(calls)
    benchmark.tune(manifest, "azzopardi", max_rounds=2, results="fresh")
    assert len(calls) - resumed == resumed + 5
    assert folds() == folds("fresh")
    pd.testing.assert_frame_equal(candidates(), candidates("fresh"), check_exact=True)


def test_dask_gives_the_local_results_although_a_worker_is_killed(folder_db, monkeypatch):
    distributed = pytest.importorskip("distributed")
    for seed in range(20, 28):
        eye = draw_phantom(seed, 160)
        for kind, pixels in [
            ("images", eye.image),
            ("labels", eye.reference),
            ("labels2", eye.second),
            ("fov", eye.fov),
        ]:
            Image.fromarray(pixels).save(folder_db / kind / f"{seed}.png")
    request = {"soares.scales": (1, 2), "soares.samples": 5000, "max_rounds": 1}
    methods = ["azzopardi", "soares", "sofka"]
    local = benchmark.tune(folder_db.name, methods, results="local", **request)
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address="127.0.0.1:0",
        scheduler_kwargs={"dashboard": False},
    ) as cluster:
        victims, busy = [cluster.workers[0]], []

        class Killer(distributed.SchedulerPlugin):
            def transition(self, key, start, finish, *args, **kwargs):
                on = finish == "processing" and cluster.scheduler.tasks[key].processing_on
                if victims and on and on.address == victims[0].worker_address:
                    busy.append(key)
                    if len(busy) == 10:  # past the reading of the images, inside the search
                        os.kill(victims.pop().pid, signal.SIGKILL)

        cluster.scheduler.add_plugin(Killer())
        remote = benchmark.tune(
            folder_db.name,
            methods,
            results="remote",
            scheduler=cluster.scheduler_address,
            **request,
        )
    assert not victims
    pd.testing.assert_frame_equal(remote[SCORES], local[SCORES], check_exact=True)
    found = [
        [search.folds for search in stored_outcomes(Path(name))] for name in ("local", "remote")
    ]
    assert found[0] == found[1]


def test_a_preprocessing_gets_the_setting_that_was_tuned_under_it(manifest):
    pad = benchmark.tune(manifest, "nguyen", preprocess="pad")
    benchmark.tune(manifest, "nguyen", preprocess="clahe")
    assert benchmark.run(manifest, "nguyen", params="tuned", preprocess="pad").equals(pad)
    with pytest.raises(ValueError, match="under preprocess=authors"):
        benchmark.run(manifest, "nguyen", params="tuned", preprocess="authors")


def test_an_axis_wise_search_stays_inside_a_users_range(manifest):
    benchmark.tune(manifest, "azzopardi", ranges={"bar_sigma": "3:5"}, max_rounds=1)
    assert set(candidates()["bar_sigma"]) == {3, 4, 5}


def test_a_partial_setting_file_changes_the_published_setting(manifest):
    Path("part.json").write_text(
        '{"format": 1, "method": "nguyen", "parameters": {"threshold": 1}}'
    )
    saved, given = (
        benchmark.run(manifest, "nguyen", **keywords)
        for keywords in ({"params": "part.json"}, {"threshold": 1})
    )
    assert saved[SCORES].equals(given[SCORES])


@pytest.mark.parametrize("method", ["azzopardi", "nguyen"])
def test_a_search_on_sampled_rows_reports_exact_scores(method, manifest, monkeypatch):
    monkeypatch.setattr(searching, "row_step", lambda *_: 2)
    monkeypatch.setattr(searching, "FINALISTS", 2)
    shelves, keep = set(), evaluation.Shelf.keep

    def note_and_keep(shelf, *arguments):
        shelves.add(id(shelf))
        keep(shelf, *arguments)

    monkeypatch.setattr(evaluation.Shelf, "keep", note_and_keep)
    benchmark.tune(manifest, method, preprocess="pad", **QUICK[method])
    assert len(shelves) == 1  # a second would double the search's memory
    tried, (best,) = candidates(), folds()[0].best
    exact = tried[tried["row_step"] == 1]
    assert len(exact) == searching.FINALISTS * tried["threshold"].nunique() < len(tried)
    assert best.scores["acc"] == pytest.approx(exact["acc"].max())
    assert best.scores["acc"] == pytest.approx(tried[tried["row_step"] == 2]["acc"].max(), abs=0.3)
    samples = benchmark.load(manifest).folds[0].train
    results = [
        benchmark.segment(sample.image, method, sample.fov, **best.parameters) for sample in samples
    ]
    scores = [
        benchmark.evaluate(*pair)
        for pair in zip(results, (sample.reference for sample in samples), strict=True)
    ]
    for name in SCORES:
        assert best.scores[name] == pytest.approx(
            fmean(getattr(image, name) for image in scores), abs=2e-3
        )


def test_a_search_outlives_only_a_version_that_differs_by_rounding(manifest, monkeypatch):
    tuned = benchmark.tune(manifest, "nguyen", ranges={"window": [5]}).iloc[0]
    searched = Nguyen.version
    monkeypatch.setattr(Nguyen, "version", searched + 1)
    with pytest.raises(ValueError, match="has not been tuned"):
        benchmark.run(manifest, "nguyen", params="tuned")
    monkeypatch.setattr(Nguyen, "like_versions", (searched,))
    assert benchmark.run(manifest, "nguyen", params="tuned").iloc[0]["mcc"] == tuned["mcc"]
