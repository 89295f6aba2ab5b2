from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from databases.fov import estimate_fov, shows_several_eyes
from databases.images import read_image, read_mask
from databases.phantom import draw_phantom

Y, X = np.mgrid[:480, :640]


def disc(x, y, radius):
    return np.hypot(X - x, Y - y) < radius


def photograph(fov, surround=(0, 0, 0)):
    """A noisy, vignetted retina with a dark vessel and a bright optic disc, seen through `fov`."""
    retina = np.array([200, 100, 50]) * (1 - ((X - 300) ** 2 + (Y - 220) ** 2) / 4e5)[..., None]
    retina[np.abs(Y - 200 - 60 * np.sin(X / 90)) < 4] *= 0.6
    retina[disc(400, 240, 30)] = 255, 240, 170
    noise = np.random.default_rng(0).normal(0, 2, retina.shape)
    return (np.where(fov[..., None], retina, surround) + noise).clip(0, 255).astype(np.uint8)


def dice(a, b):
    return 2 * np.count_nonzero(a & b) / (np.count_nonzero(a) + np.count_nonzero(b))


CENTRED = disc(320, 240, 220)
SHAPES = {
    "centred": CENTRED,
    "off-centre": disc(440, 200, 170),
    "small in its frame": disc(110, 380, 45),
    "elliptical": np.hypot((X - 320) / 290, (Y - 240) / 200) < 1,
    "tilted ellipse": np.hypot((X + Y - 560) / 340, (X - Y - 80) / 260) < 1,
    "cut by the frame": disc(320, 240, 300),
    "only corners dark": disc(320, 240, 360),
    "half outside the frame": disc(30, 240, 220),
    "a crop with part of the rim": disc(500, 400, 480),
    "cut at top and bottom": CENTRED & (np.abs(Y - 240) < 190),
    "cut on four sides": CENTRED & (np.abs(Y - 240) < 195) & (np.abs(X - 320) < 200),
    "cut at a slant": CENTRED & (X + 2 * Y < 1150),
    "a crop between black bars": np.abs(Y - 240) < 180,
    "a crop in a black frame": (np.abs(Y - 240) < 180) & (np.abs(X - 300) < 250),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_finds_the_fov_that_was_drawn(shape):
    assert dice(estimate_fov(photograph(SHAPES[shape])), SHAPES[shape]) > 0.99


@pytest.mark.parametrize("surround", [(15, 35, 20), (58, 58, 58), (255, 255, 255)])
def test_the_surround_need_not_be_black(surround):
    assert dice(estimate_fov(photograph(CENTRED, surround)), CENTRED) > 0.995


def test_a_notch_and_burnt_in_text_are_left_out():
    notch = disc(480, 80, 18)
    image = photograph(CENTRED | notch)
    cv2.putText(image, "OD 45", (4, 30), cv2.FONT_HERSHEY_SIMPLEX, 1, (255, 255, 255), 3)
    image[440:, :110] = 255
    fov = estimate_fov(image)
    assert dice(fov, CENTRED) > 0.995
    assert not fov[~disc(320, 240, 222)].any()


def test_a_side_that_fades_to_black_stays_in_the_fov():
    faded = photograph(CENTRED) * np.clip((480 - X) / 200, 0, 1)[..., None]
    assert dice(estimate_fov(faded.astype(np.uint8)), CENTRED) > 0.99


def test_a_grey_photograph_has_the_same_fov():
    assert dice(estimate_fov(photograph(CENTRED)[..., [1, 1, 1]]), CENTRED) > 0.995


def test_a_flat_disc_on_black_is_found_with_no_ring_of_black():
    fov = estimate_fov(CENTRED[..., None] * np.array([180, 90, 40], np.uint8))
    assert dice(fov, CENTRED) > 0.997
    assert not fov[~disc(320, 240, 221)].any()


@pytest.mark.parametrize("channels", [[0, 1, 2], [1, 1, 1]])
def test_a_crop_with_no_surround_is_all_fov(channels):
    eye = draw_phantom(1)
    x, y = map(round, eye.disc_centre)
    assert estimate_fov(eye.image[110:470, 100:460, channels]).all()
    assert estimate_fov(eye.image[y - 55 : y + 55, x - 55 : x + 55, channels]).all()


@pytest.mark.parametrize("size", [(1, 1), (1, 9), (9, 1), (2, 2), (5, 3), (31, 33), (3, 40000)])
def test_any_size_works_and_only_black_has_no_fov(size):
    assert not estimate_fov(np.zeros((*size, 3), np.uint8)).any()
    for level in (30, 128, 255):
        assert estimate_fov(np.full((*size, 3), level, np.uint8)).all()
    fov = estimate_fov(np.random.default_rng(0).integers(0, 256, (*size, 3), np.uint8))
    assert (fov.shape, fov.dtype, fov.flags.c_contiguous) == (size, bool, True)


def test_strides_and_threads_change_nothing():
    image = photograph(SHAPES["cut at a slant"])
    expected = estimate_fov(image)
    with ThreadPoolExecutor(4) as pool:
        for fov in pool.map(estimate_fov, [image, np.asfortranarray(image)] * 4):
            np.testing.assert_array_equal(fov, expected)


def on_page(image, sides, colour):
    """With a margin of so many pixels at the top, bottom, left and right."""
    return cv2.copyMakeBorder(image, *sides, cv2.BORDER_CONSTANT, value=colour)


def placed(fov, sides):
    return np.pad(fov, (sides[:2], sides[2:]))


WHITE, CREAM = (255, 255, 255), (245, 235, 210)


@pytest.mark.parametrize("colour", [WHITE, CREAM, (128, 128, 128), (170, 210, 250)])
@pytest.mark.parametrize("sides", [(40, 40, 40, 40), (0, 90, 0, 0), (0, 0, 700, 30), (2, 2, 2, 2)])
@pytest.mark.parametrize("shape", ["centred", "cut by the frame"])
def test_a_page_margin_is_left_out(shape, sides, colour):
    page, drawn = on_page(photograph(SHAPES[shape]), sides, colour), placed(SHAPES[shape], sides)
    grain = np.random.default_rng(0).normal(0, 3, page.shape)
    scan = cv2.imencode(".jpg", (page + grain).clip(0, 255).astype(np.uint8), [1, 75])[1]
    for image in (page, cv2.imdecode(scan, cv2.IMREAD_COLOR)):
        assert dice(estimate_fov(image), drawn) > 0.99
        assert not shows_several_eyes(image)


def test_a_clean_margin_changes_no_pixel_of_the_fov():
    image, sides = draw_phantom(1).image, (40, 10, 0, 25)
    expected = placed(estimate_fov(image), sides)
    np.testing.assert_array_equal(estimate_fov(on_page(image, sides, CREAM)), expected)


def test_a_page_may_have_a_caption_two_colours_and_a_line_round_it():
    page = on_page(photograph(CENTRED), (30, 70, 30, 30), WHITE)
    cv2.putText(page, "Figure 1. Left eye", (30, 555), cv2.FONT_HERSHEY_SIMPLEX, 1, (0, 0, 0), 2)
    drawn = placed(CENTRED, (30, 70, 30, 30))
    assert dice(estimate_fov(page), drawn) > 0.995
    for width, colour in ((50, (150, 150, 160)), (3, (0, 0, 0))):
        sides = (width,) * 4
        assert dice(estimate_fov(on_page(page, sides, colour)), placed(drawn, sides)) > 0.995


def test_a_photograph_may_lie_askew_on_its_page():
    sides, turn = (60,) * 4, cv2.getRotationMatrix2D((380, 300), 5, 1)
    page = on_page(photograph(CENTRED), sides, CREAM)
    askew = cv2.warpAffine(page, turn, (760, 600), borderValue=CREAM)
    assert dice(estimate_fov(askew), placed(CENTRED, sides)) > 0.995


def test_an_eye_may_lie_on_the_page_without_a_black_frame():
    assert dice(estimate_fov(photograph(CENTRED, CREAM)), CENTRED) > 0.99


def test_an_evenly_lit_retina_that_fills_a_side_is_no_margin():
    fov = SHAPES["a crop with part of the rim"]
    assert dice(estimate_fov(fov[..., None] * np.uint8([180, 90, 40])), fov) > 0.99


def test_the_retina_round_an_optic_disc_is_no_margin():
    grey = 100 + 12 * np.sin(Y / 40) * np.sin(X / 50) * np.sin(np.pi * Y / 479)
    grey[disc(320, 240, 80)] = (250 - np.hypot(X - 320, Y - 240))[disc(320, 240, 80)]
    assert estimate_fov(np.dstack([grey.astype(np.uint8)] * 3)).all()


ARRANGEMENTS = {
    "side by side": lambda eye: np.hstack([eye, eye]),
    "one above the other": lambda eye: np.vstack([eye, eye]),
    "nine": lambda eye: np.tile(eye, (3, 3, 1)),
    "touching": lambda eye: np.tile(eye[20:460, 100:540], (2, 2, 1)),
    "joined at a cut": lambda eye: np.tile(eye[70:410], (2, 1, 1)),
    "on a page": lambda eye: np.tile(on_page(eye, (20,) * 4, CREAM), (1, 2, 1)),
    "with a gutter": lambda eye: np.hstack([on_page(eye, (0, 0, 0, 30), WHITE), eye]),
    "on white": lambda eye: np.tile(np.where(CENTRED[..., None], eye, 255), (1, 2, 1)),
    "one smaller": lambda eye: np.hstack([eye, np.pad(eye[::2, ::2], ((0, 240), (0, 0), (0, 0)))]),
    "one darker": lambda eye: np.hstack([eye, eye // 8]),
}


@pytest.mark.parametrize("arrangement", ARRANGEMENTS)
def test_several_eyes_are_noticed(arrangement):
    assert shows_several_eyes(ARRANGEMENTS[arrangement](photograph(CENTRED)))


@pytest.mark.parametrize("shape", SHAPES)
def test_a_single_eye_of_any_shape_is_not_taken_for_several(shape):
    assert not shows_several_eyes(photograph(SHAPES[shape]))


def assert_agreement(pairs, count):
    scores = [dice(estimate_fov(read_image(image)), read_mask(mask)) for image, mask in pairs]
    assert len(scores) == count
    assert np.mean(scores) >= 0.995
    assert min(scores) >= 0.985


@pytest.mark.parametrize(
    ("name", "images", "suffix", "count"),
    [("DRIVE", "*/images/*.tif", "gif", 40), ("HRF", "images/*", "tif", 45)],
)
def test_agrees_with_the_official_masks(real, name, images, suffix, count):
    paths = real(name).glob(images)
    pairs = [(path, path.parents[1] / "mask" / f"{path.stem}_mask.{suffix}") for path in paths]
    assert_agreement(pairs, count)


@pytest.mark.parametrize(
    ("name", "images", "count"), [("STARE", "stare-images/*", 20), ("CHASE_DB1", "*.jpg", 28)]
)
def test_agrees_with_the_idiap_masks(real, shared, name, images, count):
    masks = shared("data", "fov-masks", name)
    assert_agreement([(p, masks / f"{p.stem}.png") for p in real(name).glob(images)], count)


@pytest.mark.parametrize(
    ("name", "images", "labels", "expected"),
    [
        (
            "STARE",
            "stare-images/*",
            ("labels-ah/{}.ah.ppm", "labels-vk/{}.vk.ppm"),
            (93.52, 89.51, 93.87, 72.25),
        ),
        ("CHASE_DB1", "*.jpg", ("{}_1stHO.png", "{}_2ndHO.png"), (95.60, 76.92, 97.78, 75.65)),
    ],
)
def test_the_second_observer_scores_as_published(real, name, images, labels, expected):
    rows = []
    for path in real(name).glob(images):
        fov = estimate_fov(read_image(path))
        first, second = (read_mask(real(name, label.format(path.stem)))[fov] for label in labels)
        mcc = np.corrcoef(first, second)[0, 1]
        rows.append(
            [np.mean(first == second), second[first].mean(), 1 - second[~first].mean(), mcc]
        )
    assert 100 * np.mean(rows, axis=0) == pytest.approx(expected, abs=0.1)


def test_every_aria_fov_has_the_size_of_the_cameras_aperture(real):
    for path in real("ARIA").glob("*_markups/*.tif"):
        assert 0.81 < estimate_fov(read_image(path)).mean() < 0.88, path.name


@pytest.mark.parametrize(
    ("name", "images"),
    [("STARE", "stare-images/*"), ("CHASE_DB1", "*.jpg"), ("ARIA", "*_markups/*.tif")],
)
def test_real_crops_are_all_fov(real, name, images):
    for path in real(name).glob(images):
        image = read_image(path)
        height, width = image.shape[:2]
        crop = image[height // 5 : -height // 5, width // 5 : -width // 5]
        assert estimate_fov(crop).all(), path.name
