import pickle

import cv2
import numpy as np
import pytest
from scipy.ndimage import map_coordinates
from scipy.spatial import KDTree
from sklearn.metrics import roc_auc_score

from databases.fov import estimate_fov
from databases.phantom import draw_phantom, phantom_entries


@pytest.fixture(scope="module")
def samples():
    return [entry.load() for entry in phantom_entries()]


@pytest.fixture(scope="module")
def eye():
    return draw_phantom(1)


def test_there_are_eight_different_eyes_of_drives_size(samples):
    assert [sample.id for sample in samples] == [f"0{n}" for n in range(1, 9)]
    assert len({entry.subject for entry in phantom_entries()}) == 8
    assert len({sample.reference.tobytes() for sample in samples}) == 8
    for sample in samples:
        assert (sample.image.shape, sample.image.dtype) == ((584, 565, 3), np.uint8)
        assert sample.image.flags.c_contiguous
        for mask in (sample.fov, sample.reference, sample.second):
            assert (mask.shape, mask.dtype, mask.flags.c_contiguous) == ((584, 565), bool, True)
            assert not mask[~sample.fov].any()


def test_an_entry_is_small_and_loads_the_same_after_pickling(samples):
    pickled = pickle.dumps(phantom_entries()[2])
    assert len(pickled) < 200
    again = pickle.loads(pickled).load()
    np.testing.assert_array_equal(again.image, samples[2].image)
    np.testing.assert_array_equal(again.second, samples[2].second)


def test_vessel_share_and_second_observer_are_like_real_ones(samples):
    for sample in samples:
        first, second = sample.reference[sample.fov], sample.second[sample.fov]
        assert 0.10 < first.mean() < 0.13
        assert 0.75 < np.corrcoef(first, second)[0, 1] < 0.85  # the MCC


def test_a_plain_filter_finds_the_vessels_but_not_perfectly(eye):
    green = cv2.GaussianBlur(eye.image[..., 1].astype(np.float32), (0, 0), 0.7)
    score = cv2.morphologyEx(green, cv2.MORPH_BLACKHAT, np.ones((11, 11), np.uint8))
    assert 0.9 < roc_auc_score(eye.reference[eye.fov], score[eye.fov]) < 0.98


def test_the_true_fov_is_the_one_in_the_picture(eye):
    assert np.count_nonzero(estimate_fov(eye.image) ^ eye.fov) < 0.01 * eye.fov.sum()


def test_the_reference_is_the_centre_lines_at_their_widths(eye):
    points = np.concatenate([line.points for line in eye.centre_lines])
    radii = np.concatenate([line.widths for line in eye.centre_lines]) / 2
    pixels = KDTree(np.argwhere(eye.fov)[:, ::-1])
    covered = np.zeros(pixels.n, bool)
    covered[np.concatenate(pixels.query_ball_point(points, radii)).astype(int)] = True
    assert np.count_nonzero(covered ^ eye.reference[eye.fov]) < 0.03 * covered.sum()


def test_a_vessels_profile_is_its_stated_width_at_half_depth():
    eye = draw_phantom(2, 1078)
    vein, green = eye.centre_lines[0], eye.image[..., 1].astype(float)
    across, ratios = np.arange(-20, 20, 0.1), []
    for at in range(300, len(vein.points) // 2, 15):
        dx, dy = vein.points[at + 1] - vein.points[at - 1]
        x, y = vein.points[at, :, None] + np.outer([-dy, dx], across) / np.hypot(dx, dy)
        profile = map_coordinates(green, [y, x], order=1)
        half = (profile[190:210].mean() + profile[[0, -1]].mean()) / 2
        ratios.append(0.1 * np.count_nonzero(profile < half) / vein.widths[at])
    assert np.median(ratios) == pytest.approx(1, abs=0.08)


def test_the_disc_is_the_bright_spot_of_the_stated_size(eye):
    green = cv2.medianBlur(eye.image[..., 1], 21)
    y, x = np.indices(green.shape)
    away = np.hypot(x - eye.disc_centre[0], y - eye.disc_centre[1]) / (eye.disc_diameter / 2)
    inside, outside = (np.median(green[np.abs(away - ring) < 0.05]) for ring in (0.8, 1.3))
    assert inside > 1.25 * outside


@pytest.mark.parametrize("fov_width", [64, 101, 300, 3263])
def test_any_size_has_its_fov_width_and_share_of_vessels(fov_width):
    eye = draw_phantom(3, fov_width)
    assert eye.fov.any(axis=0).sum() == pytest.approx(fov_width, abs=1)
    assert 0.10 < eye.reference[eye.fov].mean() < 0.13


def test_a_seed_is_the_same_eye_at_a_larger_size(eye):
    large = draw_phantom(1, 3 * 539).reference[1::3, 1::3]
    assert np.count_nonzero(large ^ eye.reference) < 0.02 * large.sum()


def test_too_small_a_size_is_refused():
    with pytest.raises(ValueError, match="fov_width must be at least 32"):
        draw_phantom(1, 0)
