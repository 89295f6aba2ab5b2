import numpy as np
import pytest
from scipy import ndimage

from methods.shifted_sums import best_blurred_sum, best_sum

SHAPES = [(1, 1), (3, 70), (37, 5), (30, 64), (41, 131)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("points", [1, 4, 7])
def test_best_sum_equals_scipy_shifts(shape, points):
    rng = np.random.default_rng(points)
    values = rng.normal(size=shape).astype(np.float32)
    offsets = rng.integers(-6, 7, (5, points, 2))
    sums = [sum(ndimage.shift(values, -one, order=0) for one in line) for line in offsets]
    np.testing.assert_allclose(best_sum(values, offsets), np.max(sums, axis=0), atol=1e-5)


@pytest.mark.parametrize("shape", SHAPES)
def test_best_blurred_sum_equals_scipy_dilations_rolled_round_the_frame(shape):
    rng = np.random.default_rng(0)
    values = rng.normal(size=shape).astype(np.float32)
    blurs = [-rng.random(size, np.float32) for size in (0, 3, 1)]
    layers = np.array([0, 1, 1, 2, 2])
    offsets = rng.integers(-4, 5, (6, 5, 2)) * layers[:, None]
    profiles = [np.concatenate([blur[::-1], [0], blur]) for blur in blurs]
    dilated = [
        ndimage.grey_dilation(values, structure=np.add.outer(one, one), mode="constant", cval=-99)
        for one in profiles
    ]
    sums = [
        sum(np.roll(dilated[layer], -one, (0, 1)) for layer, one in zip(layers, line, strict=True))
        for line in offsets
    ]
    result = best_blurred_sum(values, offsets, layers, blurs)
    np.testing.assert_allclose(result, np.max(sums, axis=0), atol=1e-5)
