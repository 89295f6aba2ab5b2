import csv
import itertools
import json
import subprocess
import sys
from dataclasses import replace
from itertools import batched
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.optimize import linprog

from benchmark.analysis.auditing import bounds
from benchmark.analysis.auditing.census import SHIPPED_COUNTS, take_census
from benchmark.analysis.auditing.verdict import FOV_MARGIN, audit
from benchmark.reporting.published import published_figures, published_tables
from benchmark.scoring.counts import mean_scores
from benchmark.storage.records import read_records
from benchmark.study.count_pixels import collect
from databases.catalog import BUILTIN
from databases.splits import make_folds

ROOT = Path(__file__).parents[3]
STUDY = ROOT / "results" / "study"
AZZOPARDI = ("--acc", "0.9442", "--sn", "0.7655", "--sp", "0.9704")


def passes(result):
    """FOV pooled, FOV mean, frame pooled, frame mean."""
    return [int(case.possible) for case in result.cases]


def test_drive_counts_are_those_of_kovacs_and_fazekas():
    census = take_census("drive", "standard")
    fov, frame = census.pixels("fov"), census.pixels("frame")
    assert fov.sum(axis=0).tolist() == [577649, 3960494]
    assert frame.sum(axis=0).tolist() == [577945, 6021255]
    assert fov[[0, 1, 19]].tolist() == [[29412, 194965], [33723, 191364], [24264, 203259]]
    assert frame[[0, 1, 19], 0].tolist() == [29440, 33790, 24265]


@pytest.mark.parametrize(
    ("db", "fov", "frame", "fov_error", "frame_error"),
    [
        ("stare", [644045, 5606347], [644053, 7825947], FOV_MARGIN / 200, 0),
        ("chase", [1857926, 16627984], [1861974, 24991146], FOV_MARGIN / 200, 0),
        # Three labels have 1819 dark grey pixels, which the published counts take for vessel.
        ("hrf", [28395044, 282712163], [28399210, 339941270], 1e-4, 1e-4),
    ],
)
def test_other_counts_agree_with_published_ones(db, fov, frame, fov_error, frame_error):
    census = take_census(db, None)
    assert census.pixels("fov").sum(axis=0) == pytest.approx(fov, rel=fov_error)
    assert census.pixels("frame").sum(axis=0) == pytest.approx(frame, rel=frame_error)


@pytest.mark.parametrize("db", ["drive", "stare", "chase"])
def test_shipped_counts_are_those_of_the_real_images(db, real):
    data = real(BUILTIN[db].title).parent
    assert collect(db, data) == json.loads(SHIPPED_COUNTS.read_bytes())[db]


@pytest.mark.parametrize("db", json.loads(SHIPPED_COUNTS.read_bytes()))
def test_shipped_splits_are_todays(db):
    entries = [SimpleNamespace(id=one) for one in BUILTIN[db].ids]
    for name, split in BUILTIN[db].splits.items():
        tested = {entry.id for fold in make_folds(split, entries) for entry in fold.test}
        assert take_census(db, name).images.keys() == tested


def test_shipped_counts_add_up_to_those_of_the_study():
    for record in {one.protocol: one for one in read_records(STUDY)}.values():
        shipped = take_census(record.protocol.database, record.protocol.split).images
        for image in record.images:
            tp, fp, fn, tn = image.counts
            assert shipped[image.id][:2] == [tp + fn, tn + fp]


@pytest.mark.parametrize(
    ("db", "scores", "options", "expected", "verdict"),
    [
        ("drive", "0.9442 0.7655 0.9704", {}, [1, 1, 0, 0], "fov"),
        ("drive", "0.9371 0.7027 0.9717", {}, [0, 1, 0, 0], "fov"),
        ("drive", "0.9698 0.8364 0.9828", {}, [0, 0, 1, 1], "frame"),
        ("drive", "0.9577 0.8147 0.9862", {}, [0, 0, 0, 0], "neither"),
        ("drive", "0.9688 0.8188 0.9869", {}, [0, 1, 0, 0], "fov"),
        ("stare", "0.9635 0.8518 0.9829", {}, [0, 0, 0, 0], "neither"),
        ("stare", "0.9641 0.8188 0.9888", {}, [0, 0, 0, 0], "neither"),
        ("chase", "0.9754 0.8110 0.9881", {"test_images": 8}, [0, 1, 1, 1], "both"),
        ("chase", "0.9685 0.8155 0.9889", {"test_images": 8}, [0, 1, 0, 0], "fov"),
    ],
)
def test_papers_get_their_known_verdicts(db, scores, options, expected, verdict):
    assert passes(audit(db, *scores.split(), fov_margin=0, **options)) == expected
    assert audit(db, *scores.split(), **options).verdict == verdict


def test_ranges_are_the_known_ones():
    drive = audit("drive", "0.9577", "0.8147", "0.9862", f1="0.8329")
    assert drive.cases[1].acc == pytest.approx((96.0684, 96.7951), abs=1e-4)
    assert drive.implied_shares == pytest.approx({"acc": 16.6, "f1": 8.9}, abs=0.05)
    chase = audit("chase", "0.9754", "0.8110", "0.9881", test_images=8, fov_margin=0)
    known = [[96.77, 97.37], [96.61, 97.58], [97.39, 97.82], [97.28, 97.96]]
    np.testing.assert_allclose([case.acc for case in chase.cases], known, atol=0.01)


def test_a_slightly_different_mask_is_not_called_impossible():
    low = audit("stare", "96.00", "85.18", "98.29", fov_margin=0).cases[1].acc[0]
    scores = f"{low - 0.03:.2f}", "85.18", "98.29"
    assert audit("stare", *scores, fov_margin=0).verdict == "neither"
    assert audit("stare", *scores).verdict == "fov"


def random_case(seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(0, 1000, (random.integers(1, 9), 2)) + np.array([0, 1])
    sn, sp = (tuple(np.sort(random.random(2))) for _ in range(2))
    return pixels, sn, sp


@pytest.mark.parametrize("seed", range(20))
def test_closed_form_equals_the_linear_programme(seed):
    pixels, sn, sp = random_case(seed)
    size, shares = len(pixels), pixels[:, 0] / pixels.sum(axis=1)
    acc = np.concatenate([shares, 1 - shares]) / size
    means = np.kron(np.eye(2), np.ones(size) / size)
    limits = np.vstack([means, -means]), [sn[1], sp[1], -sn[0], -sp[0]]
    solved = [sign * linprog(sign * acc, *limits, bounds=(0, 1)).fun for sign in (1, -1)]
    assert bounds.mean_acc(pixels, size, sn, sp) == pytest.approx(solved, abs=1e-9)


@pytest.mark.parametrize("seed", range(20))
def test_an_unknown_choice_has_the_extremes_of_all_choices(seed):
    pixels, sn, sp = random_case(seed)
    for size in range(1, len(pixels) + 1):
        choices = np.array(list(itertools.combinations(pixels, size)))
        shares = choices[..., 0].sum(axis=1) / choices.sum(axis=(1, 2))
        means = np.array([bounds.mean_acc(one, size, sn, sp) for one in choices])
        assert bounds.pooled_shares(pixels, size) == pytest.approx((shares.min(), shares.max()))
        assert bounds.mean_acc(pixels, size, sn, sp) == pytest.approx((means.min(), means.max()))


@pytest.mark.parametrize("db", json.loads(SHIPPED_COUNTS.read_bytes()))
def test_scores_of_real_counts_always_pass(db):
    random = np.random.default_rng(0)
    for _, (place, region) in itertools.product(range(10), enumerate(["fov", "frame"])):
        pixels = take_census(db, None).pixels(region)
        size = random.choice([1, 8, len(pixels)])
        pixels = random.permutation(pixels)[:size]
        right = (pixels * random.beta(*random.uniform(0.05, 5, 2), pixels.shape)).round()
        counts = np.column_stack([right[:, 0], (pixels - right)[:, ::-1], right[:, 1]])
        for mean, images in enumerate([[counts.sum(axis=0)], counts]):
            scores = mean_scores([images], [])[0]
            for form in ("{}%", "{:.2f}%"):
                acc, sn, sp, f1 = map(form.format, (scores.acc, scores.sn, scores.sp, scores.f1))
                result = audit(db, acc, sn, sp, f1=f1, test_images=size, fov_margin=0)
                case = result.cases[2 * place + mean]
                assert case.possible
                assert mean or case.f1_possible


@pytest.mark.parametrize("form", ["{}", "{:.2f}"])
def test_every_row_of_the_study_passes(form):
    with (STUDY / "scores.csv").open(encoding="utf-8-sig", newline="") as table:
        rows = list(csv.DictReader(table))
    assert rows
    for row in rows:
        scores = (form.format(float(row[name])) for name in ("acc", "sn", "sp"))
        result = audit(row["database"], *scores, split=row["split"], fov_margin=0)
        possible = [(case.region, case.average) for case in result.cases if case.possible]
        assert (row["region"], row["average"]) in possible, row
        assert result.images == int(row["images"])


def test_units_and_last_digits_set_the_tolerance():
    expected = audit("drive", "0.9473", "0.7760", "0.973")
    assert expected.tolerances == {"acc": 0.01, "sn": 0.01, "sp": 0.1}
    assert audit("DRIVE", "94.73", "77.60%", 97.3) == expected
    assert audit("drive", "87.3", "0", "100").reported == {"acc": 87.3, "sn": 0, "sp": 100}
    for scores, tolerance in [("0.9 0.7 1", "0.005"), ("0.9 0.7 1", "0.5%"), ("90 70 99", 0.5)]:
        result = audit("drive", *scores.split(), tolerance=tolerance)
        assert set(result.tolerances.values()) == {0.5}


@pytest.mark.parametrize("region", ["fov", "frame"])
def test_a_users_own_pooled_rows_pass(folder_db, cli, region):
    protocol = "--region", region, "--average", "pooled", "--format", "json"
    for row in json.loads(cli("run", "--db", folder_db, "--method", "bankhead", *protocol).out):
        scores = (f"--{name}={row[name]}" for name in ("acc", "sn", "sp", "f1"))
        result = json.loads(cli("audit", "--db", folder_db, *scores, "--format", "json").out)
        pooled = [case for case in result["cases"] if case["f1_possible"] and case["possible"]]
        assert [case["region"] for case in pooled] == [region]


def test_the_command_says_what_its_counts_rest_on(cli):
    assert "Verdict: FOV." in cli("audit", "--db", "drive", *AZZOPARDI).out
    assert "all 40 images" in cli("audit", "--db", "drive", *AZZOPARDI, "--images", "all").out
    text = cli("audit", "--db", "aria", "--acc=10", "--sn=90", "--sp=90", "--format=markdown").out
    for words in ("Verdict: neither.", "2 % larger or smaller", "142 of 143", "| FOV "):
        assert words in text


def test_the_command_loads_no_compiler():
    code = "import sys; from benchmark.cli.main import app; app(standalone_mode=False); "
    code += "sys.exit('numba' in sys.modules)"
    command = [sys.executable, "-c", code, "audit", "--db", "hrf", *AZZOPARDI]
    subprocess.run(command, check=True, cwd=ROOT, capture_output=True)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--acc 94.42", "reads as a fraction"),
        ("--sp 0.97%", "reads as a fraction"),
        ("--sp 1", "has no decimals"),
        *((f"--sn={bad}", "no number from 0") for bad in ("0,76", "nan", "inf", "-0.1", "101", "")),
        ("--tolerance=-1", "--tolerance '-1'"),
        ("--test-images 0", "whole number from 1"),
        ("--test-images 41", "at most 40"),
        ("--test-images 8 --split landmark", "one of them"),
        ("--images all --split landmark", "one of them"),
        ("--images some", "test, all"),
        ("--fov-margin nan", "0 to 50"),
        ("--db hrf --split landmark", "not a split of hrf"),
        ("--db driv", "Did you mean 'drive'"),
        ("--format csv", "not a format"),
    ],
)
def test_bad_input_gets_one_line(cli, arguments, words):
    usual = {"--db": "drive"} | dict(batched(AZZOPARDI, 2, strict=True))
    given = arguments.replace("=", " ").split()
    kept = [f"{flag}={value}" for flag, value in usual.items() if flag not in given]
    assert words in cli("audit", *kept, *arguments.split(), fails=True).err


def test_published_figures_stand_apart_by_region_and_unranked():
    records = read_records(STUDY)
    tables = published_tables(records)
    theirs = {one.title: one for one in tables if "Source" in one.header}
    assert sum(len(one.rows) for one in theirs.values()) == len(published_figures())
    for table in theirs.values():
        names = [row[0] for row in table.rows]
        assert names == sorted(names, key=str.casefold)
    assert theirs["drive: published, inside the FOV"].rows[0] == [
        *("Azzopardi 2015", "official", "(1)", "FOV"),
        *("74.75", "94.42", "76.55", "97.04", "96.14", ""),
    ]
    assert theirs["stare: published, region UNKNOWN"].rows[0][3] == "neither"
    settings = {row[1] for one in tables if one.title not in theirs for row in one.rows}
    assert {"", "published", "tuned for Acc"} <= settings
    assert not any("preprocess" in one or "AUC" in one for one in settings)
    namesake = replace(records[0], protocol=replace(records[0].protocol, location="/mine"))
    assert published_tables([namesake]) == []
