import inspect
import subprocess
import sys

import cv2
import numpy as np
import pytest

import benchmark
from benchmark.base.docstrings import parameter_entries
from benchmark.base.options import Options
from benchmark.settings.setting import published
from databases.phantom import draw_phantom
from methods.azzopardi import Azzopardi


def test_every_form_of_an_array_gives_the_same_result(eye):
    expected = benchmark.segment(eye.image, "azzopardi", eye.fov).score
    for image in [
        eye.image / 255,
        eye.image.astype(np.uint16) * 257,
        eye.image.astype(np.uint16) * 16,
        eye.image[..., 1],
        np.asfortranarray(eye.image),
        eye.image[::-1].copy()[::-1],
    ]:
        result = benchmark.segment(image, "azzopardi", np.asfortranarray(eye.fov * 255))
        np.testing.assert_array_equal(result.score, expected)


def test_the_fov_is_estimated_when_left_out(eye):
    result = benchmark.segment(eye.image, "azzopardi")
    np.testing.assert_array_equal(result.fov, benchmark.estimate_fov(eye.image))
    assert (result.fov == eye.fov).mean() > 0.98


def test_bad_arguments_are_value_errors(eye):
    for arguments, message in [
        ((eye.image * 1.0, "azzopardi"), r"\[0, 1\]"),
        ((eye.image.astype(int), "azzopardi"), "uint8"),
        ((eye.image, ["nguyen"]), "is not a method"),
        ((eye.image, "nguyen", ~eye.fov), "looks inverted"),
        (("eye.png", "azzopardi"), "array"),
        ((eye.image, "azopardi"), "Did you mean azzopardi"),
        ((eye.image, "azzopardi", eye.fov[1:]), "fov has the shape"),
    ]:
        with pytest.raises(ValueError, match=message):
            benchmark.segment(*arguments)


def test_other_pictures_get_the_nearest_preset_scaled_by_what_remains():
    assert published(Azzopardi, None, {}).for_width(533) == Azzopardi()
    larger_than_chase = published(Azzopardi, None, {}).for_width(round(917 * 1.5))
    assert (larger_than_chase.bar_sigma, larger_than_chase.bar_radius) == (7.2, 27)
    assert larger_than_chase.threshold == 38 / 255


def test_a_threshold_given_to_evaluate_cuts_a_results_score(eye):
    usual, strict = (benchmark.segment(eye.image, "nguyen", eye.fov, threshold=t) for t in (0.5, 2))
    expected = benchmark.evaluate(strict, eye.reference)
    assert benchmark.evaluate(usual, eye.reference, threshold=2) == expected


def test_help_imports_nothing_heavy():
    code = "import sys, benchmark.cli.main; print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_default_method_gives_nearly_the_same_mask_at_three_times_the_size():
    image = draw_phantom(5).image
    small = benchmark.segment(image).mask
    large = benchmark.segment(
        cv2.resize(image, None, fx=3, fy=3, interpolation=cv2.INTER_CUBIC)
    ).mask[1::3, 1::3]
    assert 2 * (small & large).sum() / (small.sum() + large.sum()) > 0.95


@pytest.mark.parametrize("name", [name for name in benchmark.__all__ if name[0].islower()])
def test_each_keyword_of_a_public_function_is_typed_and_described(name):
    function = getattr(benchmark, name)
    parameters = inspect.signature(function).parameters
    assert parameter_entries(function.__doc__).keys() == parameters.keys()
    for parameter in parameters.values():
        assert parameter.annotation is not parameter.empty
        assert parameter.kind is not parameter.VAR_KEYWORD or parameter.name == "parameters"


@pytest.mark.parametrize("name", ["run", "tune", "train", "score", "predict"])
def test_commands_agree_on_the_defaults_of_shared_options(name):
    parameters, defaults = inspect.signature(getattr(benchmark, name)).parameters, vars(Options())
    shared = parameters.keys() & defaults
    assert shared
    # Predictions have a seed only if the user states one.
    shared = [key for key in shared if (name, key) != ("score", "seed")]
    assert {key: parameters[key].default for key in shared} == {
        key: defaults[key] for key in shared
    }


def test_a_misspelt_keyword_is_a_value_error():
    with pytest.raises(ValueError, match="Did you mean threshold"):
        benchmark.score("maps", "phantom", treshold=0.4)
