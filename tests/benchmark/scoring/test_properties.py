"""The scores against scikit-learn, on small maps that Hypothesis draws."""

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from sklearn import metrics

from benchmark.scoring.counts import count, scores
from benchmark.scoring.ranking import Ranking
from benchmark.scoring.registry import extra_scores

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=50)
SHAPE = (4, 5)
MASKS = arrays(bool, SHAPE, fill=st.nothing())
MAPS = arrays(np.float32, SHAPE, elements=st.floats(-4, 4, width=32) | st.sampled_from([0, 1]))


@SEEDED
@given(MASKS, MASKS, MASKS)
@pytest.mark.filterwarnings("ignore:A single label was found")
def test_the_scores_of_any_mask(mask, reference, region):
    assume(region.any())
    truth, marked = reference[region], mask[region]
    expected = {
        "mcc": metrics.matthews_corrcoef(truth, marked),
        "acc": metrics.accuracy_score(truth, marked),
        "sn": metrics.recall_score(truth, marked, zero_division=0),
        "sp": metrics.recall_score(~truth, ~marked, zero_division=0),
        "f1": metrics.f1_score(truth, marked, zero_division=0),
        "precision": metrics.precision_score(truth, marked, zero_division=0),
    }
    if truth.all() or not truth.any():
        expected["mcc"] = 0  # undefined, which our protocol counts as 0
    found = vars(scores(count(mask, reference, region), None))
    found = found | extra_scores(mask, reference, region, 3, None)
    assert {name: found[name] / 100 for name in expected} == pytest.approx(expected)


@SEEDED
@given(MAPS, MASKS, MASKS)
def test_the_areas_and_the_curve_of_any_score_map(score, reference, region):
    truth, values = reference[region], score[region]
    assume(truth.any() and not truth.all())
    ranking = Ranking(score, reference, region)
    assert ranking.auc() == pytest.approx(100 * metrics.roc_auc_score(truth, values))
    precision = metrics.average_precision_score(truth, values)
    assert ranking.average_precision() == pytest.approx(100 * precision)
    for threshold, *positives in ranking.curve():
        assert positives == [(values[side] > threshold).sum() for side in (truth, ~truth)]
