import json
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import benchmark
from benchmark.analysis.comparing import differences, score_interval, standings
from benchmark.base.options import DEFAULT_RESULTS
from benchmark.reporting.comparison import render_differences
from benchmark.reporting.tables import render
from benchmark.scoring.counts import Counts
from benchmark.scoring.inference import holm, interval, wilcoxon_p
from benchmark.storage.records import Contender, ImageResult, Protocol, Record, read_records

PROTOCOL = Protocol("made-up", "", "standard", "a", "database", "fov", "images", "", True, "")
EYES = [str(number // 2) for number in range(28)]  # two to a child


def record(aucs, name="a", subjects=None):
    images = (
        ImageResult(
            str(n), subjects[n] if subjects else str(n), "", "", {}, None, counts, auc, None
        )
        for n, auc in enumerate(aucs)
        for counts in [Counts(round(10 * auc), 100, 1000 - round(10 * auc), 9000)]
    )
    return Record(PROTOCOL, Contender(name), tuple(images), (), {})


def mean_of(values):
    return lambda weights: weights @ values / weights.sum(axis=1)


def twins(rng):
    """Mean 0; a child's eyes are nearly alike."""
    return rng.normal(size=14).repeat(2) + 0.2 * rng.normal(size=28)


def test_holms_correction_on_a_worked_example():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.6, 0.9]) == [1, 1]


def test_the_test_holds_its_error_rate_over_children_and_would_not_over_eyes():
    rng = np.random.default_rng(0)
    draws = [twins(rng) for _ in range(1000)]
    assert 0.025 < np.mean([wilcoxon_p(one, EYES) <= 0.05 for one in draws]) < 0.065
    assert np.mean([wilcoxon_p(one, list(map(str, range(28)))) <= 0.05 for one in draws]) > 0.1


@pytest.mark.parametrize("paired", [False, True])
def test_intervals_cover_the_true_mean_95_times_in_100(paired):
    rng = np.random.default_rng(1)
    subjects = EYES if paired else list(map(str, range(20)))
    draws = (twins(rng) if paired else rng.normal(size=20) for _ in range(1000))
    bounds = np.array([interval(mean_of(one), subjects) for one in draws])
    assert 0.93 < np.mean((bounds[:, 0] < 0) & (bounds[:, 1] > 0)) < 0.97


def test_among_equal_methods_false_findings_stay_rare():
    rng = np.random.default_rng(2)
    false, excluded = [], []
    for _ in range(300):
        images = rng.normal(90, 2, 20)
        first, *others = (record(images + rng.normal(size=20)) for _ in range(5))
        false.append(any(one.holm_p <= 0.05 for one in differences(first, others, ["auc"])))
        excluded.append(not standings([first, *others], "auc")[0])
    assert np.mean(false) < 0.07
    assert np.mean(excluded) < 0.07


def test_tables_mark_the_best_and_those_level_with_it():
    rng = np.random.default_rng(3)
    base = rng.normal(90, 2, 20)
    near = base + np.tile([0.5, -0.52], 10)
    names = {"a": base, "b": near, "c": base - 1, "second-observer": base + 1}
    records = [record(values, name) for name, values in names.items()]
    assert standings(records, "auc") == ["best", "level", "", ""]
    best, level = f"{base.mean():.2f}", f"{near.mean():.2f}"
    marks = {
        "text": (f"{best}*", f"{level}†"),
        "markdown": (f"**{best}**", f"{level}†"),
        "latex": (rf"\textbf{{{best}}}", rf"{level}\rlap{{\dag}}"),
    }
    for form, (first, second) in marks.items():
        assert first in render(records, form)
        assert second in render(records, form)
    assert "*" not in render(records, "csv") + render(records[:1], "text")


def test_a_pooled_interval_is_of_the_pooled_score_and_one_image_has_none():
    plain = record([60, 90, 95, 80, 85])
    large = replace(plain.images[0], counts=Counts(60_000, 100, 40_000, 9000))
    pooled = replace(plain, protocol=replace(PROTOCOL, average="pooled"))
    pooled = replace(pooled, images=(large, *plain.images[1:]))
    assert score_interval(pooled, "sn")[0] < 61 < score_interval(plain, "sn")[0]
    assert score_interval(record([90]), "sn") is None


def test_compare_gives_scipys_test_on_the_stored_images(cli):
    cli("run", "--db", "phantom", "--method", "nguyen", "--method", "bankhead")
    command = ("compare", "nguyen", "bankhead", "--db", "phantom")
    found = json.loads(cli(*command, "--score", "mcc", "--format", "json").out)
    stored = {one.contender.method: one for one in read_records(DEFAULT_RESULTS)}
    a, b = ([one.scores.mcc for one in stored[name].images] for name in command[1:3])
    (row,) = found
    assert row["p"] == row["holm_p"] == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert row["low"] < row["difference"] == pytest.approx(np.mean(a) - np.mean(b))
    frame = benchmark.compare("nguyen", ["bankhead", "second-observer"], "phantom")
    assert len(frame) == 6 + 5
    assert "[" in cli("table", "--show", "intervals").out

    for window in (9, 11):
        cli("run", "--db", "phantom", "--method", "nguyen", "--set", f"window={window}")
    assert "window=9" in cli("compare", "nguyen", "nguyen@window=9", "--db", "phantom").out
    assert (
        "Name one" in cli("compare", "nguyen", "nguyen@window", "--db", "phantom", fails=True).err
    )
    cli("run", "--db", "phantom", "--method", "azzopardi", "--region", "frame")
    assert "one protocol" in cli("compare", "nguyen", "azzopardi", *command[3:], fails=True).err
    assert "--extras" in cli(*command, "--score", "cldice", fails=True).err


def test_one_failure_that_turns_the_mean_does_not_turn_the_verdict():
    base = np.linspace(90, 95, 20)
    pair = [record([20, *(base[1:] + 1)]), record(base, "b")]
    text = render_differences(differences(pair[0], pair[1:], ["auc"]), "text")
    assert "mostly higher, but not on average" in text
    assert standings(pair, "auc") == ["level", "best"]


@pytest.mark.parametrize(("count", "hopeless"), [(5, True), (6, False)])
def test_a_comparison_says_when_it_has_too_few_images_to_show_anything(count, hopeless):
    found = differences(record(90.0 + np.arange(count)), [record([80] * count, "b")], ["auc"])
    assert (found[0].p > 0.05) == hopeless
    assert ("no difference can be shown" in render_differences(found, "text")) == hopeless


def test_an_earlier_runs_extras_leave_no_empty_columns(folder_db, cli):
    cli("run", "--db", folder_db, "--method", "nguyen", "--extras")
    assert "clDice" not in cli("run", "--db", folder_db, "--method", "bankhead").out
