"""What holds for every registered method."""

import numpy as np
import pytest
from PIL import Image

import benchmark
from databases.catalog import BUILTIN
from databases.phantom import draw_phantom
from methods.contract import DATABASES, PREPROCESSINGS
from methods.registry import METHODS, QUICK

VARIANTS = [
    (name, {"preprocess": choice}) if name in QUICK else (name, {})
    for name in METHODS
    for choice in (PREPROCESSINGS if name in QUICK else [None])
]
every_method = pytest.mark.parametrize("method", METHODS)
every_variant = pytest.mark.parametrize(("method", "variant"), VARIANTS)


@pytest.fixture
def segment(method, request):
    """A network that ships no weights gets tiny ones, trained on the phantom."""
    ships = getattr(METHODS[method], "shipped_variants", True)
    model = None if ships else request.getfixturevalue("tiny_model")(method)
    return lambda image, fov=None, **given: benchmark.segment(
        image, method, fov, model=model, **given
    )


def assert_well_formed(result, shape):
    assert result.score.shape == result.mask.shape == result.fov.shape == shape
    assert (result.score.dtype, result.mask.dtype) == (np.float32, bool)
    assert np.isfinite(result.score).all()
    assert not result.mask[~result.fov].any()
    assert (result.score[~result.fov] == result.score.min()).all()


@pytest.fixture(scope="module")
def full_size():
    return draw_phantom(100)


@every_variant
def test_finds_the_vessels_of_the_phantom(segment, variant, full_size):
    result = segment(full_size.image, full_size.fov, **variant)
    assert_well_formed(result, full_size.fov.shape)
    scores = benchmark.evaluate(result, full_size.reference)
    assert scores.mcc > 50
    assert scores.auc > 85


@every_method
def test_is_deterministic_and_leaves_its_input_alone(segment, eye):
    image, fov = eye.image.copy(), eye.fov.copy()
    first, second = (segment(image, fov) for _ in range(2))
    np.testing.assert_array_equal(first.score, second.score)
    np.testing.assert_array_equal(image, eye.image)
    np.testing.assert_array_equal(fov, eye.fov)


@every_method
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_constant_picture_has_no_vessels(segment, level):
    result = segment(np.full((90, 70, 3), level, np.uint8))
    assert_well_formed(result, (90, 70))
    assert result.blank
    assert not result.mask.any()


@every_variant
@pytest.mark.parametrize("fov_given", [True, False])
def test_a_flat_disc_has_no_vessels_and_no_ring(segment, variant, fov_given):
    disc = np.hypot(*np.ogrid[-150:150, -160:160]) < 140
    image = (disc[..., None] * [180, 90, 40]).astype(np.uint8)
    result = segment(image, disc if fov_given else None, **variant)
    assert result.fov.sum() > 0.9 * disc.sum()
    assert not result.mask.any()


@every_method
@pytest.mark.parametrize("quality", [50, 95])
def test_nor_has_one_that_was_saved_as_jpeg(segment, quality):
    disc = np.hypot(*np.ogrid[-150:150, -160:160]) < 140
    Image.fromarray((disc[..., None] * [180, 90, 40]).astype(np.uint8)).save(
        "a.jpg", quality=quality
    )
    assert not segment(benchmark.read_image("a.jpg")).mask.any()


@every_variant
@pytest.mark.parametrize("shape", [(1, 1), (2, 40), (11, 12), (13, 13), (17, 131), (129, 65)])
def test_takes_tiny_and_odd_sizes(segment, variant, shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), dtype=np.uint8)
    result = segment(image, np.ones(shape, bool), **variant)
    assert_well_formed(result, shape)


@every_method
@pytest.mark.parametrize("divisor", [40, 256])
def test_takes_an_empty_green_channel(segment, divisor, eye):
    image = (eye.image // np.array([1, divisor, 1])).astype(np.uint8)
    result = segment(image, eye.fov)
    assert_well_formed(result, eye.fov.shape)
    assert result.mask.sum() <= (0.5 * eye.fov.sum() if image[..., 1].any() else 0)


@every_method
def test_every_parameter_refuses_nonsense_by_name(method, segment, eye):
    for name in METHODS[method].parameters():
        for value in ["nonsense", float("nan"), -1e9, 1e12, []]:
            with pytest.raises(ValueError, match=f"^{name}="):
                segment(eye.image, eye.fov, **{name: value})
    with pytest.raises(ValueError, match="is not a parameter"):
        segment(eye.image, eye.fov, preproces="pad")


@every_method
def test_has_a_setting_for_every_database_and_scales_to_any_size(method):
    assert set(METHODS[method].presets) == set(DATABASES) <= set(BUILTIN)
    default = METHODS[method]()
    if method not in QUICK:  # a network resizes the picture instead
        assert default.scaled(2) == default
        return
    assert default.scaled(2) != default
    assert default.scaled(0.001) != default.scaled(1000)
