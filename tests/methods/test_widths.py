import math

import numpy as np
import pytest
from scipy import interpolate, ndimage, special
from skimage import morphology

from methods.widths.centre_lines import centre_line
from methods.widths.measuring import measure_widths, vessel_widths, working_mask
from methods.widths.skeleton import thin, vessel_paths

CASES = ["drive_test01", "stare_im0001"]


@pytest.fixture
def authors(case, shared):
    return dict(np.load(shared("reference", "bankhead", f"{case}_widths.npz")))


def bar(width, degrees, size=120):
    """A dark, slightly blurred bar through the middle, its mask, and the offset from its axis."""
    angle = math.radians(degrees)

    def aside(row, column):
        down, right = row - size / 2 + 0.3, column - size / 2 + 0.2
        return down * math.cos(angle) - right * math.sin(angle)

    distance = np.abs(aside(*np.indices((size, size))))
    shadow = special.ndtr(width / 2 - distance) - special.ndtr(-width / 2 - distance)
    return np.rint(200 - 120 * shadow).astype(np.uint8), distance <= width / 2, aside


def blobs(seed):
    random = np.random.default_rng(seed)
    noise = random.standard_normal(random.integers(1, 90, 2))
    smooth = ndimage.gaussian_filter(noise, seed % 4)
    return smooth > np.quantile(smooth, random.uniform(0.05, 0.8))


def everywhere(picture):
    return np.ones(picture.shape[:2], bool)


@pytest.mark.parametrize("case", CASES)
def test_centre_lines_match_the_authors_program(authors):
    np.testing.assert_array_equal(thin(authors["binary"]), authors["thinned"])
    paths, depth = vessel_paths(authors["binary"])
    assert [len(path) for path in paths] == authors["segment_pixel_counts"].tolist()
    np.testing.assert_array_equal(np.concatenate(paths), authors["segment_pixels"])
    assert math.ceil(4 * depth) | 1 == authors["profile_length"]
    centres, normals = zip(*map(centre_line, paths), strict=True)
    np.testing.assert_allclose(np.concatenate(centres), authors["centre"], rtol=0, atol=1e-8)
    np.testing.assert_allclose(np.concatenate(normals), authors["normal"], rtol=0, atol=1e-8)


@pytest.mark.parametrize(
    ("case", "least_red", "counts"), [(CASES[0], 10, (150, 6634)), (CASES[1], 50, (178, 7281))]
)
def test_widths_match_the_authors_program(case, least_red, counts, authors, photograph):
    image = photograph(case)
    labels, _ = ndimage.label(image[..., 0] >= least_red, np.ones((3, 3)))
    fov = labels == 1 + np.bincount(labels.ravel())[1:].argmax()
    np.testing.assert_array_equal(working_mask(fov), authors["mask"])

    segments = vessel_widths(image, fov, (2, 3), 0)
    # The authors' arrays precede the trimming.
    rows = np.split(np.arange(len(authors["width"])), authors["profile_counts"].cumsum()[:-1])
    measured = [some[np.isfinite(authors["width"][some])] for some in rows]
    kept = np.concatenate([np.arange(some[0], some[-1] + 1) for some in measured if len(some) > 1])
    assert (len(segments), len(kept)) == counts
    names = {"centres": "centre", "left": "edge_left", "right": "edge_right", "widths": "width"}
    for ours, theirs in names.items():
        found = np.concatenate([getattr(segment, ours) for segment in segments])
        np.testing.assert_allclose(found, authors[theirs][kept], rtol=0, atol=0.003)


def test_thinning_equals_scikit_image():
    for mask in [*map(blobs, range(60)), np.ones((9, 14), bool), np.zeros((3, 3), bool)]:
        before = mask.copy()
        np.testing.assert_array_equal(thin(mask), morphology.thin(mask.copy()))
        np.testing.assert_array_equal(thin(mask.T), morphology.thin(mask.T.copy()))
        np.testing.assert_array_equal(mask, before)


@pytest.mark.parametrize("count", [33, 47, 400])
def test_centre_lines_equal_scipys_least_squares_spline(count):
    rises = np.random.default_rng(count).integers(0, 2, count)
    path = np.column_stack([rises.cumsum(), np.arange(count)])
    steps = np.hypot(*np.diff(path, axis=0).T)
    times, pieces = np.append(0, np.sqrt(steps).cumsum()), round(steps.sum() / 10)
    knots = np.r_[[0] * 4, np.arange(2, pieces - 1) * times[-1] / pieces, [times[-1]] * 4]
    spline = interpolate.make_lsq_spline(times, path, knots)
    centres, normals = centre_line(path)
    at = np.arange(int(times[-1]) + 1)
    np.testing.assert_allclose(centres, spline(at), atol=1e-9)
    np.testing.assert_allclose((normals * spline(at, 1)).sum(1), 0, atol=1e-9)


@pytest.mark.parametrize("degrees", [0, 20, 45, 90, 125])
@pytest.mark.parametrize("width", [6, 9.5, 24])
def test_a_bar_has_its_width_at_any_angle(width, degrees):
    grey, vessels, aside = bar(width, degrees, size=200)
    segment = max(measure_widths(grey, vessels, everywhere(grey)), key=lambda one: one.length)
    middle = np.hypot(*(segment.centres - 100).T) < 40
    np.testing.assert_allclose(segment.widths[middle], width, atol=0.15)
    for edge in (segment.left, segment.right):
        np.testing.assert_allclose(np.abs(aside(*edge[middle].T)), width / 2, atol=0.1)
    assert segment.length == pytest.approx(math.dist(*segment.centres[[0, -1]]), rel=0.02)


@pytest.mark.parametrize("drawn", [5, 12])
def test_the_width_comes_from_the_picture_not_the_mask(drawn):
    grey = bar(8, 0)[0]
    (segment,) = measure_widths(grey, bar(drawn, 0)[1], everywhere(grey))
    np.testing.assert_allclose(segment.widths, 8, atol=0.1)


def test_outside_the_region_is_a_gap_or_is_trimmed():
    grey, vessels, _ = bar(8, 0)
    region = everywhere(grey)
    region[:, :20] = region[:60, 50:60] = False
    (segment,) = measure_widths(grey, vessels, region)
    columns = np.rint(segment.centres[:, 1])
    assert columns[0] == 20
    assert columns[np.isnan(segment.widths)].tolist() == list(range(50, 60))


def test_a_segment_must_exceed_the_length_limit():
    grey, vessels, _ = bar(8, 30)
    count = len(measure_widths(grey, vessels, everywhere(grey))[0].centres)
    assert len(measure_widths(grey, vessels, everywhere(grey), count - 1)) == 1
    assert measure_widths(grey, vessels, everywhere(grey), count) == []


def test_rings_discs_and_full_masks_have_no_paths():
    radius = np.hypot(*(np.indices((80, 80)) - 40))
    for mask in [abs(radius - 25) < 3, radius < 25, radius[:20] >= 0]:
        assert vessel_paths(mask) == ([], 0)


def test_segments_of_random_pictures_are_consistent():
    segments = []
    for seed in range(80):
        vessels = blobs(seed)
        grey = np.random.default_rng(seed).integers(100, 200, vessels.shape) - 80 * vessels
        segments += measure_widths(grey.astype(np.uint8), vessels, everywhere(grey))
    assert len(segments) > 50
    for segment in segments:
        assert len(segment.widths) > 1
        assert np.isfinite(segment.widths[[0, -1]]).all()
        np.testing.assert_allclose(np.hypot(*(segment.right - segment.left).T), segment.widths)
        np.testing.assert_array_equal(np.isnan(segment.left), np.isnan(segment.right))


def test_a_given_mask_is_measured_instead(eye):
    upper = eye.reference & (np.arange(len(eye.fov)) < 100)[:, None]
    segments = vessel_widths(eye.image, eye.fov, (2, 3), 8, upper)
    assert segments
    assert max(segment.centres[:, 0].max() for segment in segments) < 101


def test_nothing_to_measure_gives_no_segments(eye):
    for vessels in [None, eye.reference]:
        assert vessel_widths(np.full_like(eye.image, 90), eye.fov, (2, 3), 0, vessels) == []
        assert vessel_widths(eye.image, np.zeros_like(eye.fov), (2, 3), 0, vessels) == []
    assert vessel_widths(eye.image, eye.fov, (2, 3), 0, np.zeros_like(eye.fov)) == []


@pytest.mark.parametrize("shape", [(1, 1), (1, 40), (40, 1), (2, 2), (7, 9)])
def test_tiny_pictures_have_no_segments(shape):
    image = np.random.default_rng(0).integers(0, 256, (*shape, 3), np.uint8)
    assert vessel_widths(image, everywhere(image), (4, 5), 0) == []


def test_masks_of_another_shape_are_refused(eye):
    with pytest.raises(ValueError, match="one shape"):
        vessel_widths(eye.image, eye.fov, (2, 3), 0, eye.reference[1:])
