import tracemalloc

import numpy as np
import pytest
from scipy.special import erf

import benchmark
from databases.phantom import draw_phantom
from methods.likelihood_ratio import fit_tables, log_ratio
from methods.ridges import Ridges, best_match, measure_ridges
from methods.sofka import Sofka, widened

X = np.arange(161.0) - 80


def strongest(profile, zoom=1):
    """The strongest ridge pixel of the middle row, in a picture with this profile along x."""
    picture = np.tile(profile, (161, 1)).astype(np.float32)
    ridges = measure_ridges(picture, picture > 0, Sofka().scaled(zoom).scales, zoom)
    best = np.where(ridges.positions[:, 0] == 80, ridges.measurements[:, 0], -1).argmax()
    return ridges.positions[best, 1], ridges.scales[best], ridges.measurements[best]


@pytest.mark.parametrize(
    ("width", "response", "wall", "confidence"),
    [(1, 14.06, 11.01, 0.912), (2, 9.77, 9.59, 0.976), (4, 6.82, 5.70, 0.956)],
)
def test_check_values_of_a_valley(width, response, wall, confidence):
    column, scale, measured = strongest(150 - 40 * np.exp(-(X**2) / (2 * width**2)))
    assert (column, scale) == (80, width)
    assert measured[0::2] == pytest.approx([response, wall, wall], abs=0.006)
    assert measured[1::2] == pytest.approx([1, confidence, confidence], abs=0.0006)


def test_check_values_of_a_step():
    column, scale, measured = strongest(130 + 20 * erf(X / np.sqrt(2)))
    assert (column, scale) == (78, pytest.approx(1.59))
    assert measured == pytest.approx([5.41, 0.44, 10.26, 0.96, -0.61, -0.54], abs=0.006)


def test_measurements_hardly_change_with_the_size_of_the_picture():
    small, large = (strongest(150 - 40 * np.exp(-((X / zoom) ** 2) / 8), zoom) for zoom in (1, 3))
    assert large[1] == 3 * small[1]
    assert large[2] == pytest.approx(small[2], rel=0.05)


def test_the_tables_approach_the_ratio_of_two_gaussians():
    rng = np.random.default_rng(0)
    vessel, background = (
        rng.normal(mean, 1, (200_000, 6)).astype(np.float32) for mean in (0.3, -0.3)
    )
    points = rng.uniform(-1, 1, (200, 6)).astype(np.float32)
    learnt = log_ratio(points, fit_tables(vessel, background))
    np.testing.assert_allclose(learnt, 0.6 * points.sum(axis=1), atol=0.25)


def test_a_centre_line_pixel_spreads_over_a_disc_with_a_skirt():
    ridges = Ridges(np.array([[1, 7]]), np.float32([2]), np.zeros((1, 6), np.float32), 1.0)
    score = widened(ridges, np.float32([10]), (9, 15))
    distance = np.hypot(*np.ogrid[-1:8, -7:8])
    expected = np.where(distance <= 3.6, 10 - 8 * np.maximum(distance - 1.6, 0), -30)
    np.testing.assert_allclose(score, expected, atol=1e-5)


@pytest.mark.parametrize("change", [{"max_side": 600}, {"colour": "luminance"}])
def test_options_still_find_the_vessels_at_full_size(change):
    eye = draw_phantom(4, 917)
    default, changed = (
        benchmark.segment(eye.image, "sofka", eye.fov, **setting) for setting in ({}, change)
    )
    assert (changed.mask != default.mask).any()
    assert benchmark.evaluate(changed, eye.reference).mcc > 60


def test_shrinking_never_takes_a_scale_below_a_pixels_reach(eye):
    result = benchmark.segment(eye.image, "sofka", eye.fov, scales=0.5, zoom=4, max_side=48)
    assert np.isfinite(result.score).all()


def test_a_camera_whose_fovs_differ_in_width_does_not_fill_the_memory():
    values = np.zeros((100, 100), np.float32)
    best_match(values, [1], 1)  # compiles
    held = []
    tracemalloc.start()
    try:
        for step in range(1, 9):
            best_match(values, [1 + step / 1000], 1)
            held.append(tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    assert held[-1] < 5 * held[0]
