import numpy as np
import pytest
from scipy import ndimage

import benchmark
from benchmark.settings.setting import published
from methods.bankhead import Bankhead, highest_fraction, without_small


@pytest.mark.parametrize(
    ("case", "working_mask", "stored"),
    [
        ("stare_im0001", "fov", "fov"),
        ("drive_test01", "fov", "fov"),
        ("drive_test01", "green", "auto"),
    ],
)
def test_matches_the_authors_program(case, working_mask, stored, shared, photograph, drive_fov):
    authors = np.load(shared("reference", "bankhead", f"{case}_segmentation.npz"))
    fov = authors["fov"] if "fov" in authors else drive_fov()
    for name, sizes in [("binary", {}), ("raw", {"min_object": 0, "min_hole": 0})]:
        result = benchmark.segment(
            photograph(case), "bankhead", fov, working_mask=working_mask, **sizes
        )
        expected = authors[f"{name}_{stored}"]
        assert (result.mask != expected).sum() <= 0.0005 * expected.sum()
    np.testing.assert_allclose(result.score[fov], -authors["response"][fov], atol=1e-4)


def test_the_green_mask_belongs_to_the_drive_database_alone():
    assert published(Bankhead, "drive", {}).for_width(539).working_mask == "green"
    for database in [None, "phantom", "stare", "chase", "hrf", "aria"]:
        assert published(Bankhead, database, {}).for_width(539).working_mask == "fov"


def test_levels_with_gaps_add_up(eye):
    scores = [
        benchmark.segment(eye.image, "bankhead", eye.fov, levels=levels).score
        for levels in (1, 4, "1,4")
    ]
    np.testing.assert_allclose((scores[0] + scores[1])[eye.fov], scores[2][eye.fov], atol=1e-4)


@pytest.mark.parametrize("least", [2, 5, 30])
def test_only_smaller_8_connected_objects_go(least):
    mask = np.random.default_rng(least).random((60, 70)) < 0.3
    labels, _ = ndimage.label(mask, np.ones((3, 3)))
    expected = mask & (np.bincount(labels.ravel())[labels] >= least)
    np.testing.assert_array_equal(without_small(mask, least), expected)


def test_the_fraction_takes_all_ties_but_no_flat_pixel():
    score = np.array([[5, 3, 3, 0, 0, 0, 0, -1]], np.float32)
    marked = [highest_fraction(score, score < 9, n / 8).sum() for n in (0, 1, 2, 5, 8)]
    assert marked == [0, 1, 3, 3, 3]


def test_levels_grow_with_the_logarithm_and_areas_with_the_square():
    grown = Bankhead().scaled(4)
    assert (grown.levels, grown.min_object, grown.fraction) == ((4, 5), 1200, 0.15)
