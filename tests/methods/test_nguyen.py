import numpy as np
import pytest

import benchmark
from methods.arrays import Plane
from methods.line_sums import STEPS
from methods.nguyen import Nguyen, lines, window_mean


@pytest.mark.parametrize("case", ["stare_im0001", "chase_01L", "drive_01"])
def test_matches_the_authors_program(case, shared, photograph, drive_fov):
    authors = np.load(shared("reference", "nguyen", f"{case}.npz"))
    fov = authors["mask"] if "mask" in authors else drive_fov()
    result = benchmark.segment(photograph(case), "nguyen", fov, window=15)
    assert (result.mask != authors["segmentation"]).sum() <= 0.0005 * authors["segmentation"].sum()
    # The authors' response comes from an input rounded to 16 bits.
    np.testing.assert_allclose(result.score[fov], authors["response"][fov], atol=1e-3)


@pytest.mark.parametrize(
    "rows",
    [
        [1, 0, -1],
        [1, 1, 0, 0, -1],
        [2, 2, 1, 1, 1, 1, 0, 0, 0, -1, -1, -1, -1, -2, -2],
        [4, 3, 3, 2, 2, 1, 1, 0, -1, -1, -2, -2, -3, -3, -4],
    ],
)
def test_digital_lines_are_the_programs(rows):
    half = len(rows) // 2
    assert [[dy, dx] for dx, dy in enumerate(rows, -half)] in lines(len(rows)).tolist()


def test_an_even_window_reaches_further_down_and_right():
    values = np.random.default_rng(0).random((12, 12), np.float32) * 255
    mean = window_mean(Plane(values, values > -1), 4) / STEPS
    assert mean[5, 6] == pytest.approx(255 - values[4:8, 5:9].mean(), abs=1e-3)


def test_an_odd_step_is_refused():
    with pytest.raises(ValueError, match="step=3 is not valid: give an even number"):
        Nguyen(step=3)
