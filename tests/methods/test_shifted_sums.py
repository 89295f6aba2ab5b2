import numpy as np
import pytest
from scipy import ndimage

from methods import line_sums
from methods.arrays import Plane
from methods.lanes import WIDTH
from methods.line_sums import STEPS, best_line_means
from methods.nguyen import lines
from methods.shifted_sums import LOWEST, best_blurred_sum

SHAPES = [(1, 1), (3, 70), (37, 5), (30, 64), (41, 131), (12, 1100)]


def regions(shape, rng):
    disc = np.hypot(*np.ogrid[-1 : 1 : shape[0] * 1j, -1.2 : 1 : shape[1] * 1j]) < 0.8
    return np.ones(shape, bool), disc, rng.random(shape) < 0.01


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("row_step", [1, 3])
def test_line_means_are_scipys_correlations(shape, row_step):
    rng = np.random.default_rng(0)
    values, lengths = rng.random(shape, np.float32) * 255, [1, 3, 5, 9, 11, 35]
    expected = []
    for length in lengths:
        footprints = np.zeros((12, length, length))
        for footprint, line in zip(footprints, lines(length), strict=True):
            footprint[*(line + length // 2).T] = 1 / length
        means = [ndimage.correlate(255 - values, taps, mode="constant") for taps in footprints]
        expected.append(np.max(means, axis=0)[::row_step])
    for fov in regions(shape, rng):
        (means,) = best_line_means(Plane(values, fov, row_step=row_step), lines, lengths)
        inside = np.s_[:, fov[::row_step]]
        found = means[..., : shape[1]] / STEPS
        np.testing.assert_allclose(found[inside], np.array(expected)[inside], atol=1 / STEPS)


@pytest.mark.parametrize("group_bytes", [1, 3000, 10**9])  # 1, 2 or all 5 lengths at a time
def test_the_longest_lines_on_black_neither_overflow_nor_depend_on_grouping(
    group_bytes, monkeypatch
):
    monkeypatch.setattr(line_sums, "_GROUP_BYTES", group_bytes)
    values, lengths = np.zeros((2, 320), np.float32), [1, 101, 201, 299, 301]
    groups = best_line_means(Plane(values, values == 0), lines, lengths)
    found = np.array([mean[0, :320] / STEPS for group in groups for mean in group])
    # The horizontal line is the best, and what it has beyond the frame counts as 0.
    expected = [255 * np.convolve(np.ones(320), np.ones(n), "same") / n for n in lengths]
    np.testing.assert_allclose(found, expected, atol=1 / STEPS)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("row_step", [1, 3])
def test_best_blurred_sum_equals_scipy_dilations_rolled_round_the_frame(shape, row_step):
    rng = np.random.default_rng(0)
    values = rng.integers(30_000, 65_536, shape) * (rng.random(shape) < 0.6)
    blurs = [rng.integers(0, 9000, size, np.uint16) for size in (0, 3, 1)]
    layers = np.array([0, 1, 1, 2, 2])
    offsets = rng.integers(-4, 5, (6, 5, 2)) * layers[:, None]
    profiles = [-np.concatenate([blur[::-1], [0], blur]) for blur in blurs]
    logarithms = np.where(values, values, -np.inf)
    dilated = [
        ndimage.grey_dilation(
            logarithms, structure=np.add.outer(profile, profile), mode="constant", cval=-np.inf
        )
        for profile in profiles
    ]
    sums = [
        sum(
            np.roll(dilated[layer], -shift, (0, 1))
            for layer, shift in zip(layers, line, strict=True)
        )
        for line in offsets
    ]
    expected = np.maximum(np.max(sums, axis=0), LOWEST).astype(np.float32)[::row_step]
    spacious = np.pad(values.astype(np.uint16), [(0, 0), (0, WIDTH)], constant_values=65_535)
    for region in regions(shape, rng):
        result = best_blurred_sum(spacious, region, offsets, layers, blurs, row_step)
        inside = region[::row_step]
        np.testing.assert_array_equal(result[:, : shape[1]][inside], expected[inside])
