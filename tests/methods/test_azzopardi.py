import numpy as np
import pytest
from scipy import ndimage

import benchmark
from databases.phantom import draw_phantom
from methods.arrays import Plane
from methods.azzopardi import Azzopardi, cosfire, log_dog
from methods.pipeline import segment

CASES = ["stare_im0001", "chase_01L", "drive_01", "drive_01_2015"]


def setting(case):
    offsets = "truncate" if case.endswith("2015") else "round"
    return Azzopardi(**Azzopardi.presets[case[:5]].values, offsets=offsets, border="zero")


@pytest.mark.parametrize("case", CASES)
def test_masks_match_the_authors_program(case, shared, photograph, drive_fov):
    authors = np.load(shared("reference", "azzopardi", f"{case}.npz"))
    fov = np.ascontiguousarray(authors["mask"]) if "mask" in authors else drive_fov()
    mask = segment(setting(case), photograph(case), fov, {}).mask
    assert (mask != authors["segmentation"]).sum() <= 0.0005 * authors["segmentation"].sum()


@pytest.mark.parametrize("case", CASES[:2])
def test_preprocessing_matches_the_authors_program(case, shared, photograph):
    authors = np.load(shared("reference", "azzopardi", f"{case}.npz"))
    plane = setting(case).prepare(photograph(case), np.ascontiguousarray(authors["mask"]))
    np.testing.assert_allclose(1 - plane.values / 255, authors["input"] / 65535, atol=1e-5)


@pytest.mark.parametrize("case", CASES[:2])
def test_filters_match_the_authors_program(case, shared):
    authors = np.load(shared("reference", "azzopardi", f"{case}.npz"))
    values = np.ascontiguousarray(255 - authors["input"] / 257, np.float32)
    plane = Plane(values, authors["mask"])
    response = sum(cosfire(plane, shape, "round", "zero") for shape in setting(case).filters) / 255
    response = response[:, : values.shape[1]]
    expected = authors["response"] * authors["response_scale"]
    error = np.abs(response - expected)[authors["mask"] & ~authors["unstable"]] / expected.max()
    assert np.percentile(error, 99) < 1e-4


def test_the_bar_filter_peaks_on_a_line_and_ignores_a_dot():
    values = np.full((101, 101), 200, np.float32)
    values[:, 29:32] = values[49:52, 69:72] = 150
    response = cosfire(
        Plane(values, np.ones((101, 101), bool)), Azzopardi().filters[0], "round", "zero"
    )
    assert response[50, 15:85].argmax() + 15 == 30
    assert response[50, 70] < 0.05 * response[50, 30]


@pytest.mark.parametrize(
    "change",
    [{"bar_blur": 0}, {"end_blur": -1}, {"end_blur_growth": -0.1}, {"bar_blur_growth": -0.375}],
)
def test_a_blur_of_zero_or_less_is_refused(change, eye):
    with pytest.raises(ValueError, match=next(iter(change))):
        Azzopardi(**change)


def test_a_shrinking_blur_that_stays_positive_works(eye):
    assert benchmark.segment(eye.image, "azzopardi", bar_blur_growth=-0.2).mask.any()


def test_the_frame_is_no_vessel_where_it_cuts_the_fov():
    eye = draw_phantom(3)
    image, fov, reference = (array[100:-100] for array in (eye.image, eye.fov, eye.reference))
    rim = fov[:3] & ~reference[:3]
    assert benchmark.segment(image, "azzopardi", fov).mask[:3][rim].mean() < 0.2
    assert benchmark.segment(image, "azzopardi", fov, border="zero").mask[:3][rim].mean() > 0.8


@pytest.mark.parametrize("shape", [(1, 1), (5, 130), (70, 64)])
@pytest.mark.parametrize(("border", "mode"), [("repeat", "nearest"), ("zero", "constant")])
def test_the_difference_of_gaussians_is_scipys(shape, border, mode):
    values = np.random.default_rng(0).random(shape, np.float32) * 255
    narrow, wide = (
        ndimage.gaussian_filter(255.0 - values, sigma, mode=mode, radius=9) for sigma in (1.5, 3)
    )
    steps = log_dog(Plane(values, values > -1), 3, border)[:, : shape[1]]
    found = np.exp(steps / 1024 - 58.4)
    np.testing.assert_allclose(found, np.maximum(narrow - wide, 0), rtol=6e-4, atol=2e-4)


def test_a_picture_without_any_ridge_has_no_vessel():
    values = np.full((80, 80), 100, np.float32)
    assert not Azzopardi().respond(Plane(values, np.pad(values[9:-9, 9:-9] > 0, 9)), {}).any()
