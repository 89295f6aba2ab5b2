"""Seeds, groups, other training data, the study's rows, and the table and references of a paper."""

import csv
import io
import json
import lzma
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import benchmark
from benchmark.analysis.rows import cut_to
from benchmark.base.options import DEFAULT_RESULTS
from benchmark.scoring.counts import Counts
from benchmark.settings.params import Params
from benchmark.storage.models import read_model
from benchmark.storage.records import Contender, read_records, write_record
from benchmark.storage.study_rows import SHIPPED_STUDY, read_study, study_json
from benchmark.study.collect_scores import collect

STUDY = Path(__file__).parents[3] / "results" / "study"
FRANGI = ("frangi", "default")
AWKWARD = "=a_b@c <b>50% [x] é 眼 & #1 $|{}~^*q*"
LAST_EIGHT = [f"Image_{child}{side}" for child in range(11, 15) for side in "LR"]
needs_latex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")


@pytest.fixture(scope="module")
def store():
    """Stores a user's run on a built-in database, which finds `share` of Frangi's missed pixels."""
    study = [run for run in read_study(SHIPPED_STUDY) if (run.method, run.label) == FRANGI]

    def stored(database, share=0.0, name="mine", seed=None, ids=None, trained_on="", **protocol):
        (run,) = (run for run in study if run.protocol.database == database)
        run = cut_to(run, ids) if ids else run
        images = []
        for image in run.images:
            tp, fp, fn, tn = image.counts
            found = round(share * fn)
            images.append(replace(image, counts=Counts(tp + found, fp, fn - found, tn), extras={}))
        contender = Contender(name, 0, Params("outside", trained_on=trained_on), {}, "", seed)
        made = {"created": pd.Timestamp.now("UTC").isoformat()}
        run = replace(run, contender=contender, images=tuple(images), provenance=made)
        write_record(replace(run, protocol=replace(run.protocol, **protocol)), DEFAULT_RESULTS)
        return np.array([200 * tp / (2 * tp + fp + fn) for tp, fp, fn, _ in counts(run)])

    return stored


def counts(run):
    return [image.counts for image in run.images]


def options(flag, *values):
    return [part for value in values for part in (flag, value)]


def line_of(text, word):
    return next(line for line in text.splitlines() if word in line)


def compiled(body, preamble="", passes=1):
    Path("t.tex").write_text(
        rf"\documentclass{{article}}{preamble}\begin{{document}}{body}\end{{document}}"
    )
    latex = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "t.tex"]
    for command in [latex, ["bibtex", "t"], latex][: 2 * passes - 1]:
        done = subprocess.run(command, capture_output=True, check=False)
        assert done.returncode == 0, done.stdout
    return Path("t.log").read_text(errors="replace")


def test_per_image_scores_are_scikit_learns(folder_db, cli):
    samples = {path.stem: benchmark.read_mask(path) for path in (folder_db / "labels2").iterdir()}
    for seed in (1, 2):
        shifted = {name: np.roll(mask, seed - 1, 0) for name, mask in samples.items()}
        benchmark.score(shifted, folder_db, "mine", seed=seed)
    frame = benchmark.table(folder_db, per_image=True)
    assert frame["method"].value_counts().to_dict() == {"mine": 8, "second-observer": 4}
    for image in frame[frame["seed"] == 2].itertuples():
        fov, label = (
            benchmark.read_mask(folder_db / kind / f"{image.id}.png") for kind in ("fov", "labels")
        )
        assert image.f1 == pytest.approx(100 * f1_score(label[fov], shifted[image.id][fov]))
    printed = list(csv.DictReader(io.StringIO(cli("table", "--per-image").out)))
    assert [row["id"] for row in printed] == frame["id"].tolist()


def test_seeds_are_one_row_with_their_mean_deviation_and_count(store, cli):
    means = [store("drive", 0.1 * seed, seed=seed).mean() for seed in (0, 1, 2)]
    store("stare", trained_on="drive")
    cell = f"{np.mean(means):.2f} ± {np.std(means, ddof=1):.2f}"
    for view in ("scores", "intervals", "summary", "transfer"):
        line = line_of(cli("table", "--show", view, "--score", "f1").out, cell)
        assert re.search("3 seeds|n = 3", line), view
    (row,) = benchmark.table("drive").itertuples()
    assert (row.runs, row.f1, row.f1_sd) == pytest.approx(
        (3, np.mean(means), np.std(means, ddof=1))
    )
    assert benchmark.table("drive", by="seed")["f1"].tolist() == pytest.approx(means)
    assert benchmark.table("drive", "mine@seed 1")["f1"].tolist() == pytest.approx(means[1:2])
    apart = cli("table", "--show", "summary", "--by", "seed", "--score", "f1").out
    assert f"{means[2]:.2f}" in line_of(apart, "seed 2")
    store("stare")
    assert "3 on DRIVE and 1 on STARE" in cli("table", "--show", "summary").out


def test_a_run_without_a_seed_and_seed_0_count_once(store):
    store("drive")
    newer = store("drive", 0.5, seed=0).mean()
    assert benchmark.table()[["runs", "f1"]].values.tolist() == [[1, pytest.approx(newer)]]


def test_runs_of_two_versions_of_a_method_are_not_averaged(store):
    store("drive", seed=1)
    (run,) = read_records(DEFAULT_RESULTS)
    write_record(replace(run, contender=replace(run.contender, version=1, seed=2)), DEFAULT_RESULTS)
    assert benchmark.table()["runs"].tolist() == [1, 1]


@pytest.mark.parametrize(("worst", "overlap"), [(0.2, False), (0.0, True)])
def test_compare_averages_each_image_over_seeds_and_says_so(worst, overlap, store, cli):
    ours = np.mean([store("drive", share, seed=n) for n, share in enumerate([worst, 0.5])], axis=0)
    theirs = store("drive", 0.1, "other")
    (row,) = benchmark.compare("mine", "other", "drive", scores="f1").itertuples()
    assert row.difference == pytest.approx((ours - theirs).mean())
    assert row.p == pytest.approx(stats.wilcoxon(ours, theirs).pvalue)
    assert (row.a_runs, row.b_runs, row.runs_overlap) == (2, 1, overlap)
    text = cli("compare", "mine", "other", "--db", "drive", "--score", "f1").out
    assert "not the randomness of training" in text
    assert ("not with every seed" in text) == overlap
    assert ("†" in line_of(cli("table", "--score", "f1").out, "| other")) == overlap


def test_a_pooled_interval_over_seeds_holds_the_mean_of_the_pooled_scores(store):
    for seed in (0, 1):
        store("drive", 0.9 * seed, seed=seed, average="pooled")
    store("drive", 0, "other", average="pooled")
    (row,) = benchmark.compare("mine", "other", "drive", scores="sn").itertuples()
    assert 5 < row.low < row.difference < row.high


@pytest.mark.parametrize("source", ["drive", "none"])
@pytest.mark.parametrize("view", ["scores", "summary"])
def test_a_row_that_was_trained_elsewhere_is_never_ranked(source, view, store, cli):
    store("stare", 0.1, "weak")
    best = store("stare", 0.3, "own").mean()
    foreign = store("stare", 0.9, "foreign", trained_on=source).mean()
    text = cli("table", "--show", view, "--score", "f1").out
    assert f"**{best:.2f}**" in text
    assert f" {foreign:.2f} " in text
    assert text.index("| foreign") > text.index("| weak")
    assert "no ranking" in cli("compare", "own", "foreign", "--db", "stare").out


def test_the_shipped_network_is_not_ranked_and_a_model_of_this_database_is(folder_db):
    (model, _) = benchmark.train(folder_db, "soares", samples=2000)
    assert benchmark.table(method="compact@shipped", with_study=True)["trained_elsewhere"][0]
    run = read_study(SHIPPED_STUDY)[0]
    note = f"trained on {read_model(model).trained_on}"
    for database in ("clinic", "other"):
        contender = Contender("soares", 1, Params("published", model="0a"), {}, note)
        protocol = replace(run.protocol, database=database, location="/" + database)
        write_record(replace(run, protocol=protocol, contender=contender), DEFAULT_RESULTS)
    assert benchmark.table()["trained_elsewhere"].map(bool).tolist() == [False, True]


def test_trained_on_against_scored_on(store, cli):
    scores = {
        (source, scored): store(scored, share, trained_on=source * (source != scored)).mean()
        for share, (source, scored) in zip(
            (0.1, 0.2, 0.3),
            [("drive", "drive"), ("drive", "stare"), ("none", "stare")],
            strict=True,
        )
    }
    text = cli("table", "--show", "transfer", "--score", "f1", "--format", "csv").out
    rows = {row["Trained on"]: row for row in csv.DictReader(io.StringIO(text))}
    for (source, scored), value in scores.items():
        assert rows[source][scored] == ("({:.2f})" if source == scored else "{:.2f}").format(value)


def test_groups_of_records_that_store_none(cli):
    sizes = benchmark.table(["hrf", "stare"], "frangi@default", by="group", results=STUDY)
    sizes = sizes[sizes["method"] == "frangi"]
    assert sizes["images"].tolist() == [10] * 5
    images = benchmark.table("hrf", "frangi@default", per_image=True, results=STUDY)
    glaucoma = images[images["id"].str.endswith("_g")]["mcc"].mean()
    assert sizes[sizes["group"] == "glaucoma"]["mcc"].item() == pytest.approx(glaucoma)
    rows = ("table", "--with-study", *options("--method", "frangi@default", "nguyen@tuned"))
    for view in ("scores", "intervals", "summary"):
        assert f"{glaucoma:.2f}" in cli(*rows, "--db", "hrf", "--by", "group", "--show", view).out
    assert "no groups" in cli(*rows, "--db", "drive", "--by", "group", fails=True).err


def test_every_table_says_that_a_split_parts_a_subject(store, cli):
    warning = "s.csv has eyes of one subject in both train and test"
    for name in ("a", "b"):
        store("chase", name=name, ids=LAST_EIGHT[1:], split="s.csv (abcdef)", note=warning)
    for view in ("scores", "intervals", "summary"):
        assert warning in cli("table", "--show", view, "--format", "latex").out
    for form in ("text", "json"):
        assert warning in cli("compare", "a", "b", "--db", "chase", "--format", form).out


def test_a_split_file_names_the_studys_rows_that_join_it(store):
    store("chase", name="whole")
    store("chase", name="part", ids=LAST_EIGHT, split="s.csv (abcdef)")
    (run,) = (run for run in read_records(DEFAULT_RESULTS) if run.method == "part")
    provenance = {**run.provenance, "split_file": str(Path("s.csv").absolute())}
    write_record(replace(run, provenance=provenance), DEFAULT_RESULTS)
    rows = benchmark.table(
        "chase", ["part", "nguyen@published"], split=Path("s.csv"), with_study=True
    )
    assert rows["images"].tolist() == [8, 8, 8]


@pytest.mark.parametrize(("ids", "is_hopeless"), [(LAST_EIGHT, True), (None, False)])
def test_ties_that_only_the_lack_of_subjects_makes_are_explained(ids, is_hopeless, store, cli):
    store("chase", 0.9, "good", ids=ids)
    store("chase", 0.0, "poor", ids=ids)
    for view in ("scores", "summary"):
        text = cli("table", "--show", view, "--score", "f1").out
        assert ("†" in line_of(text, "| poor")) == ("too few subjects" in text) == is_hopeless


def test_the_shipped_scores_are_the_studys_and_small():
    is_current = lzma.decompress(SHIPPED_STUDY.read_bytes()) == study_json(collect(STUDY))
    assert is_current, "Run python -m benchmark.study.collect_scores"
    assert SHIPPED_STUDY.stat().st_size <= 2e6
    shipped, stored = benchmark.table(with_study=True), benchmark.table(results=STUDY)
    pd.testing.assert_frame_equal(shipped.drop(columns="seconds"), stored.drop(columns="seconds"))


def test_tuned_azzopardi_needs_neither_a_clone_nor_a_run(store):
    ours = store("drive", 0.5)
    theirs = benchmark.table("drive", "azzopardi@tuned", per_image=True, results=STUDY)
    theirs = theirs[theirs["method"] == "azzopardi"]["f1"]
    (row,) = benchmark.compare(
        "mine", "azzopardi@tuned", "drive", scores="f1", with_study=True
    ).itertuples()
    assert (row.b_params, row.b_value) == ("tuned for Acc", pytest.approx(theirs.mean()))
    assert row.p == pytest.approx(stats.wilcoxon(ours, theirs).pvalue)


def test_shipped_rows_are_cut_down_unless_they_were_fitted_on_test_images(store, cli):
    store("chase", ids=LAST_EIGHT, split="first-20")
    whole = benchmark.table("chase", "nguyen@published", per_image=True, results=STUDY)
    expected = whole[whole["id"].isin(LAST_EIGHT)].groupby("method")["mcc"].mean()
    printed = cli("table", "--db", "chase", "--with-study", "--format", "json")
    rows = {(row["method"], row["params"]): row for row in json.loads(printed.out)}
    assert {(row["images"], row["split"]) for row in rows.values()} == {(8, "first-20")}
    assert rows["nguyen", "published"]["mcc"] == pytest.approx(expected["nguyen"])
    assert rows["second-observer", ""]["mcc"] == pytest.approx(expected["second-observer"])
    assert ("soares", "tuned for Acc, from drive") in rows
    assert not {("soares", "published"), ("nguyen", "tuned for Acc")} & rows.keys()
    assert "fitted on your test images (Image_1" in printed.err
    for name in ("nguyen@tuned", "soares@published"):
        for command in (("compare", "mine", name), ("table", "--method", name)):
            assert "fitted on" in cli(*command, "--db", "chase", "--with-study", fails=True).err


@pytest.mark.parametrize(
    ("split", "ids"),
    [("two-fold", None), ("leave-one-out", None), ("one-fold.csv (abcdef)", LAST_EIGHT[4:])],
)
def test_a_fitted_row_joins_where_no_model_saw_a_test_image_of_the_same_fold(split, ids, store):
    store("chase", ids=ids, split=split)
    assert len(benchmark.compare("mine", "soares@tuned", "chase", with_study=True)) == 6


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda image: replace(image, pixels="other"), "other pixels"),
        (lambda image: replace(image, counts=Counts(1, 2, 3, 4)), "other pixels, labels"),
        (lambda image: replace(image, id="new"), "not scored on your test images .new"),
    ],
)
def test_shipped_rows_are_refused_for_another_copy_of_the_database(change, reason, store):
    store("drive")
    (run,) = read_records(DEFAULT_RESULTS)
    write_record(replace(run, images=(change(run.images[0]), *run.images[1:])), Path("other"))
    with pytest.raises(ValueError, match=reason):
        benchmark.compare("mine", "nguyen", "drive", with_study=True, results="other")


@pytest.mark.parametrize("is_same_copy", [True, False])
def test_a_complete_aria_is_cut_to_the_studys_images_if_rows_then_join(is_same_copy, store, cli):
    ours = store("aria", 0.5)
    (run,) = read_records(DEFAULT_RESULTS)
    first = run.images[0] if is_same_copy else replace(run.images[0], pixels="other")
    further = replace(first, id="aria_a_10_10", subject="aria_a_10_10", counts=Counts(1, 9, 9, 1))
    whole = replace(run.protocol, data="complete", note="")
    images = further, first, *run.images[1:]
    write_record(replace(run, protocol=whole, images=images), Path("all"))
    rows = benchmark.table("aria", with_study=True, results="all").set_index("method")
    assert set(rows["images"]) == {112 if is_same_copy else 113}
    assert ("nguyen" in rows.index) == is_same_copy
    assert benchmark.table("aria", results="all")["images"].tolist() == [113]
    if is_same_copy:
        assert rows["f1"]["mine"] == pytest.approx(ours.mean())
        for command in (("compare", "mine", "nguyen@tuned"), ("table", "--show", "summary")):
            text = cli(*command, "--db", "aria", "--with-study", "--results", "all").out
            assert "aria_a_10_10 is left out" in text.replace("\\", "")


def test_one_model_under_two_seeds_is_pointed_out(store, cli):
    store("drive", 0.1)
    store("drive", 0.2, seed=2)
    assert "identical" not in cli("table").out
    store("drive", 0.1, seed=1)
    for view in ("scores", "summary"):
        assert "seeds 0 and 1 gave identical results" in cli("table", "--show", view).out


def test_the_summary_shows_the_shipped_network_and_each_caution_once(store, cli):
    store("chase", ids=LAST_EIGHT, split="first-20")
    text = cli("table", "--with-study", "--show", "summary", "--score", "f1").out
    assert not re.search("[*†]", line_of(text, "shipped model"))
    assert text.count("cut to these images") == text.count("started from the authors'") == 1


def test_the_whole_frame_is_never_set_beside_the_studys_fov(store):
    store("drive", region="frame")
    assert benchmark.table("drive", with_study=True)["method"].tolist() == ["mine"]
    assert set(benchmark.table("drive", with_study=True, region="fov")["region"]) == {"fov"}


def test_a_users_own_run_replaces_the_studys(real):
    benchmark.run("stare", "bankhead", data=real("STARE").parent, jobs=1)
    rows = benchmark.table("stare", ["bankhead@published", "nguyen@published"], with_study=True)
    assert rows["note"].str.contains("from the study").tolist() == [False, True, False]
    assert rows["data"].nunique() == 1


def test_the_summary_has_the_named_rows_and_columns_in_their_order(store, cli):
    mine = store("stare", 0.9).mean()
    methods = options("--method", "nguyen@tuned for MCC", "nguyen@tuned for Acc, from hrf", "mine")
    columns = (*options("--db", "stare", "drive"), *options("--score", "f1", "MCC"))
    text = cli("table", "--with-study", "--show", "summary", *methods, *columns).out
    header, _, *rows = (
        [cell.strip() for cell in line.split("|")[1:-1]]
        for line in text.splitlines()
        if "|" in line
    )
    assert header[2:] == ["STARE F1", "STARE MCC", "DRIVE F1", "DRIVE MCC"]
    assert [row[:2] for row in rows] == [
        ["Nguyen", "tuned for MCC"],
        ["mine", ""],
        ["Nguyen", "tuned for Acc, from HRF"],
        ["Second observer", ""],
    ]
    assert (rows[1][2], rows[1][4]) == (f"**{mine:.2f}**", "")


@needs_latex
@pytest.mark.parametrize("preamble", ["", r"\usepackage{graphicx}"])
def test_the_summary_is_one_float_that_fits_the_page(preamble, store, cli):
    for database in ("drive", "hrf"):
        for seed in (0, 1):
            store(database, 0.8 + seed / 10, AWKWARD, seed)
    methods = options("--method", AWKWARD, "azzopardi@published", "sofka@tuned")
    text = cli("table", "--with-study", "--show", "summary", *methods, "--format", "latex").out
    assert text.count(r"\begin{table}") == 1
    assert text.count(r"\multicolumn{3}") == 5
    for words in ("inside the FOV", "official 20 training", "two-fold"):
        assert words in line_of(text, r"\caption")
    for words in (r"\textbf", r"\dag", "Sofka-style", "on images that are scored here"):
        assert words in text
    log = compiled(text.replace(r"\makebox", r"\typeout{width \the\wd0}\makebox"), preamble)
    assert not re.search("Overfull|too large", log)
    assert float(re.search(r"width ([\d.]+)pt", log)[1]) < (345.1 if preamble else 540)


@needs_latex
def test_citations_are_those_of_the_chosen_rows_and_compile(cli):
    chosen = ("--db", "drive", "--method", "azzopardi@tuned", "--score", "mcc")
    text = cli("table", "--with-study", "--show", "citations", *chosen).out
    keys = re.findall(r"^@\w+\{(.+),", text, re.M)
    assert keys == ["azzopardi2015", "staal2004", "matthews1975", "vesselbench"]
    assert "doi = {10.1016/j.media.2014.08.002}" in text
    Path("t.bib").write_text(everything := cli("table", "--with-study", "--show", "citations").out)
    compiled(r"\nocite{*}\bibliographystyle{plain}\bibliography{t}", passes=2)
    assert Path("t.bbl").read_text().count(r"\bibitem") == everything.count("\n@")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--method mine@tuned", "not a setting of mine"),
        ("--method mien@tuned", "Did you mean mine"),
        ("--score dice", "not a score"),
        ("--score cldice", "--extras"),
        ("--by disease", "group, seed"),
        ("--by group --show networks", "--by goes with"),
        ("--per-image --format latex", "csv or json"),
        ("--show published --score f1", "Leave out --score"),
        ("--split landmark", "not a kind of split"),
        ("--with-study --results typo", "typo holds no records"),
    ],
)
def test_bad_requests_name_their_cause(arguments, words, store, cli):
    store("drive")
    assert words in cli("table", *arguments.split(), fails=True).err
