import numpy as np
import pytest
from scipy import ndimage
from skimage.morphology import disk

from methods.clahe import clahe
from methods.preprocessing import interior, pad, pad_and_equalise


def blobs(seed, shape=(40, 53)):
    rng = np.random.default_rng(seed)
    grey = rng.integers(0, 256, shape, dtype=np.uint8)
    return grey, ndimage.gaussian_filter(rng.normal(size=shape), 4) > 0.04


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("margin", [0, 7])
def test_padding_equals_rounds_of_neighbour_means(seed, margin):
    grey, known = blobs(seed)
    values, grown = np.pad(grey / 255 * known, margin), np.pad(known, margin)
    for _ in range(6):
        front = ndimage.binary_dilation(grown) & ~grown
        total, count = (
            ndimage.correlate(array.astype(float), np.ones((3, 3)), mode="constant")
            for array in (values, grown)
        )
        values[front] = total[front] / count[front]
        grown |= front
    values[~grown] = 0.25
    padded = pad(grey, known, 6, margin, unreached=0.25, keep_margin=True)
    np.testing.assert_allclose(padded, values, atol=1e-14)


def test_the_interior_is_an_erosion_that_counts_the_frame_as_outside():
    fov = ~blobs(0)[1]
    np.testing.assert_array_equal(interior(fov), ndimage.binary_erosion(fov, disk(5)))


def test_clahe_preprocessing_fills_the_frame_so_that_a_flat_disc_stays_flat():
    known = np.hypot(*np.ogrid[-20:220, -20:280]) < 15
    assert np.ptp(pad_and_equalise(np.full(known.shape, 90, np.uint8), known)) < 1e-3


def test_clahe_without_clipping_is_histogram_equalisation():
    tile = np.random.default_rng(0).permutation(np.repeat(np.arange(0, 256, 2), 8)).reshape(32, 32)
    picture = np.tile(tile, (4, 4))
    np.testing.assert_allclose(clahe(picture / 255, 4), 255 * (picture / 2 + 1) / 128, atol=1e-3)
