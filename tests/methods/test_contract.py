"""What holds for every registered method."""

import numpy as np
import pytest

import benchmark
from databases.catalog import BUILTIN
from databases.phantom import draw_phantom
from methods.registry import METHODS

every_method = pytest.mark.parametrize("method", METHODS)
every_preprocessing = pytest.mark.parametrize("preprocess", ["authors", "pad", "clahe"])


def assert_well_formed(result, shape):
    assert result.score.shape == result.mask.shape == result.fov.shape == shape
    assert (result.score.dtype, result.mask.dtype) == (np.float32, bool)
    assert np.isfinite(result.score).all()
    assert not result.mask[~result.fov].any()
    assert (result.score[~result.fov] == result.score.min()).all()


@pytest.fixture(scope="module")
def full_size():
    return draw_phantom(100)


@every_method
@every_preprocessing
def test_finds_the_vessels_of_the_phantom(method, preprocess, full_size):
    result = benchmark.segment(full_size.image, method, full_size.fov, preprocess=preprocess)
    assert_well_formed(result, full_size.fov.shape)
    scores = benchmark.evaluate(result, full_size.reference)
    assert scores.mcc > 50
    assert scores.auc > 85


@every_method
def test_is_deterministic_and_leaves_its_input_alone(method, eye):
    image, fov = eye.image.copy(), eye.fov.copy()
    first, second = (benchmark.segment(image, method, fov) for _ in range(2))
    np.testing.assert_array_equal(first.score, second.score)
    np.testing.assert_array_equal(image, eye.image)
    np.testing.assert_array_equal(fov, eye.fov)


@every_method
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_constant_picture_has_no_vessels(method, level):
    result = benchmark.segment(np.full((90, 70, 3), level, np.uint8), method)
    assert_well_formed(result, (90, 70))
    assert result.blank
    assert not result.mask.any()


@every_method
@every_preprocessing
@pytest.mark.parametrize("fov_given", [True, False])
def test_a_flat_disc_has_no_vessels_and_no_ring(method, preprocess, fov_given):
    disc = np.hypot(*np.ogrid[-150:150, -160:160]) < 140
    image = (disc[..., None] * [180, 90, 40]).astype(np.uint8)
    result = benchmark.segment(image, method, disc if fov_given else None, preprocess=preprocess)
    assert result.fov.sum() > 0.9 * disc.sum()
    assert not result.mask.any()


@every_method
@every_preprocessing
@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (11, 12), (13, 13), (17, 131), (129, 65)])
def test_takes_tiny_and_odd_sizes(method, preprocess, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    result = benchmark.segment(image, method, np.ones(shape, bool), preprocess=preprocess)
    assert_well_formed(result, shape)


@every_method
@pytest.mark.parametrize("divisor", [40, 256])
def test_takes_an_empty_green_channel(method, divisor, eye):
    image = (eye.image // np.array([1, divisor, 1])).astype(np.uint8)
    result = benchmark.segment(image, method, eye.fov)
    assert_well_formed(result, eye.fov.shape)
    assert result.mask.sum() <= (0.5 * eye.fov.sum() if image[..., 1].any() else 0)


@every_method
def test_every_parameter_refuses_nonsense_by_name(method, eye):
    for name in METHODS[method].parameters():
        for value in ["nonsense", float("nan"), -1e9, 1e12, True, []]:
            with pytest.raises(ValueError, match=f"^{name}="):
                benchmark.segment(eye.image, method, eye.fov, **{name: value})
    with pytest.raises(ValueError, match="Did you mean preprocess"):
        benchmark.segment(eye.image, method, eye.fov, preproces="pad")


@every_method
def test_has_a_setting_for_every_database_and_scales_to_any_size(method):
    assert set(METHODS[method].presets) == set(BUILTIN)
    default = METHODS[method]()
    assert default.scaled(2) != default
    assert default.scaled(0.001) != default.scaled(1000)
