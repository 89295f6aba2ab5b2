"""The quality of a network's mask, on eyes and faults that it was not fitted on."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import expit
from scipy.stats import spearmanr

import benchmark
from benchmark.running import segmenter
from benchmark.study.fit_quality import fit
from databases.phantom import draw_phantom
from methods.networks.quality import Cues, QualityModel, cues_of
from perf.spoiling import FAULTS, as_disc, other_pictures, spoilt


@pytest.fixture(scope="module")
def sharp():
    return draw_phantom(7)


def blurred(eye, sigma):
    return np.where(eye.fov[..., None], cv2.GaussianBlur(eye.image, (0, 0), sigma), eye.image)


def test_it_ranks_masks_as_their_f1_does(sharp):
    rng = np.random.default_rng(0)
    images = [sharp.image, *(spoilt(sharp.image, sharp.fov, name, rng) for name in FAULTS)]
    results = [benchmark.segment(image, fov=sharp.fov) for image in images]
    f1 = [benchmark.evaluate(result, sharp.reference).f1 for result in results]
    assert spearmanr([result.quality for result in results], f1).statistic > 0.7
    assert results[0].quality == pytest.approx(f1[0] / 100, abs=0.1)
    assert not results[0].doubt


def test_it_does_not_depend_on_size_or_colour(sharp):
    large = cv2.resize(sharp.image, None, fx=4, fy=4, interpolation=cv2.INTER_CUBIC)
    expected = benchmark.segment(sharp.image).quality
    for image in (large, sharp.image[..., 1]):
        result = benchmark.segment(image)
        assert (result.quality, result.doubt) == (pytest.approx(expected, abs=0.04), "")


@pytest.mark.parametrize("name", ["astronaut", "brick", "coffee", "text"])
@pytest.mark.parametrize("tinted", [False, True])
def test_other_things_are_doubted_even_as_a_disc_on_black(name, tinted):
    result = benchmark.segment(as_disc(dict(other_pictures())[name], tinted))
    assert result.doubt
    assert result.quality < 0.6


@pytest.mark.parametrize("shape", [(1, 1), (2, 700), (700, 3), (40, 40)])
def test_any_picture_gets_a_number(shape):
    noise = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    assert 0 <= benchmark.segment(noise, fov=np.ones(shape, bool)).quality < 0.5


def test_the_cues_of_a_bar():
    image, mask = np.full((480, 480, 3), 100, np.uint8), np.zeros((480, 480), bool)
    mask[100:340, 240] = True
    image[mask] = 50
    result = benchmark.Segmentation(np.float32(0.6) * mask, mask, np.ones_like(mask))
    cues = cues_of(image, result)
    assert cues.certainty == pytest.approx(2 * 0.6 / 1.6, abs=0.01)
    assert cues.reach == pytest.approx(0.5, abs=0.01)
    # A blurred line's depth falls as 1 / sigma.
    assert cues.sharpness == pytest.approx(np.log((1 - 1 / 2) / (1 / 2 - 1 / 4)), abs=0.03)


def test_the_fit_recovers_a_known_curve():
    cues = np.random.default_rng(0).normal(size=(200, 6))
    weights = [0.5, 0, -0.2, 0.1, 0, 0.3, 2]
    model = fit([Cues(*row) for row in cues], expit(cues @ weights[:-1] + weights[-1]))
    assert model.weights == pytest.approx(weights, abs=1e-3)
    assert model.distance(Cues(0, 3, 0, 0, 4, 0)) == pytest.approx(5, abs=0.7)


@pytest.mark.parametrize(("command", "table"), [("segment", "status"), ("widths", "widths")])
def test_the_table_and_the_summary_name_the_worst_files(cli, sharp, command, table):
    Path("photos").mkdir()
    for name, image in {"a": sharp.image, "b": blurred(sharp, 4), "c": 0 * sharp.image}.items():
        Image.fromarray(image).save(f"photos/{name}.png")
    for _ in range(2):  # also when nothing is redone
        said = cli(command, "photos", "--out", "out", "--jobs", 1).out
        assert said.index("c.png") < said.index("b.png") < said.index("a.png")
    rows = pd.read_csv(f"out/{table}.csv")
    assert list(rows.status) == ["done", "flagged", "flagged"]
    assert "too blurred" in rows.reason[1]
    assert rows.quality[0] == pytest.approx(benchmark.segment(sharp.image).quality, abs=0.001)
    assert rows.quality[2] == 0


def test_other_methods_have_none_and_a_new_fit_redoes_only_networks(eye, monkeypatch):
    def identities():
        return [segmenter.make_segmenter(name, {}).identity for name in ("nguyen", "compact")]

    assert benchmark.segment(eye.image, "nguyen").quality is None
    before = identities()
    monkeypatch.setattr(segmenter, "_shipped_grader", lambda: QualityModel([], [], []))
    assert [old == new for old, new in zip(before, identities(), strict=True)] == [True, False]
