from dataclasses import asdict

import numpy as np
import pytest
from sklearn import metrics

import benchmark
from benchmark.scoring.counts import Counts, scores
from benchmark.scoring.ranking import Ranking, curve_auc, pooled_curve


def case(seed, levels=None, shape=(90, 110)):
    rng = np.random.default_rng(seed)
    reference, fov = rng.random(shape) < 0.15, rng.random(shape) < 0.8
    score = np.clip(0.3 + 0.3 * reference + rng.normal(0, 0.25, shape), 0, 1)
    return (np.round(score * levels) / levels if levels else score), reference, fov


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("levels", [None, 5])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_scores_agree_with_scikit_learn(seed, levels, dtype):
    score, reference, fov = case(seed, levels)
    score = score.astype(dtype)
    truth, mask = reference[fov], score[fov] > 0.5
    expected = {
        "mcc": metrics.matthews_corrcoef(truth, mask),
        "acc": metrics.accuracy_score(truth, mask),
        "sn": metrics.recall_score(truth, mask),
        "sp": metrics.recall_score(~truth, ~mask),
        "auc": metrics.roc_auc_score(truth, score[fov]),
        "f1": metrics.f1_score(truth, mask),
    }
    result = asdict(benchmark.evaluate(score, reference, fov))
    assert result == pytest.approx({k: 100 * v for k, v in expected.items()}, abs=1e-9)


def test_huge_counts_are_exact():
    assert scores(Counts(*(n * 10**12 for n in (3, 1, 1, 3))), None).mcc == pytest.approx(50)


def test_an_empty_prediction_scores_zero_and_a_mask_has_no_auc():
    _, reference, fov = case(0)
    result = benchmark.evaluate(np.zeros_like(fov), reference, fov)
    assert (result.mcc, result.f1, result.sn, result.sp, result.auc) == (0, 0, 0, 100, None)


def test_nothing_outside_the_fov_moves_a_score():
    score, reference, fov = case(0)
    for prediction, junk in [(score, np.nan), (score, 9), (score > 0.5, 0.3)]:
        expected = benchmark.evaluate(prediction, reference, fov)
        assert benchmark.evaluate(np.where(fov, prediction, junk), reference, fov) == expected


def test_every_encoding_of_a_prediction_scores_the_same():
    score, reference, fov = case(0, levels=255)
    eight = np.round(score * 255).astype(np.uint8)
    mask = score > 0.5
    for forms in [
        (score, eight, eight.astype(np.uint16) * 257),
        (mask, mask.astype(np.uint8), mask * 255, mask.astype(float)),
    ]:
        assert len({benchmark.evaluate(form, reference, fov) for form in forms}) == 1


def test_bad_predictions_are_refused():
    score, reference, fov = case(0)
    for arguments, message in [
        ((score * np.nan, reference, fov), "NaN"),
        ((score[1:], reference, fov), r"\(90, 110\).*\(89, 110\)"),
        ((score, reference), "give fov"),
        ((score * 255, reference, fov), "give a threshold"),
        (((score * 255).astype(np.uint16), reference, fov), "give a threshold"),
        ((score, reference, fov, np.nan), "threshold=nan"),
        ((score, ~reference, fov), "looks inverted"),
        ((score, score, fov), "reference is not binary"),
        ((score, reference, fov & False), "empty"),
    ]:
        with pytest.raises(ValueError, match=message):
            benchmark.evaluate(*arguments)


def test_counts_at_many_thresholds_equal_thresholding():
    score, reference, fov = case(1, levels=10)
    score, cuts = score.astype(np.float32), [-1, 0, 0.1, 0.3, 0.55, 1]
    expected = [
        [((score > t) & side & fov).sum() for side in (reference, ~reference)] for t in cuts
    ]
    assert Ranking(score, reference, fov).above(cuts).tolist() == expected


@pytest.mark.parametrize("levels", [None, 6])
def test_pooled_auc_from_thinned_curves_is_within_a_hundredth_of_a_point(levels):
    cases = [case(seed, levels, (300, 300)) for seed in range(4)]
    cases = [(score ** (n + 1), truth, fov) for n, (score, truth, fov) in enumerate(cases)]
    score, truth = (np.concatenate([case[n][case[2]] for case in cases]) for n in (0, 1))
    pooled = curve_auc(pooled_curve([Ranking(*case).curve() for case in cases]))
    assert pooled == pytest.approx(100 * metrics.roc_auc_score(truth, score), abs=0.01)
