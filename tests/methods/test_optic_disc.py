"""The optic disc, against drawn discs, phantoms, CHASE_DB1 and annotations of HRF and DRIVE."""

import csv
import math
from statistics import median

import cv2
import numpy as np
import pytest

from databases.catalog import open_database
from databases.phantom import draw_phantom
from methods.optic_disc import find_disc

pytestmark = pytest.mark.filterwarnings("error")

ROWS, COLUMNS = np.ogrid[:520, :560]
FOV_WIDTH = 500
FOV = np.hypot(COLUMNS - 290, ROWS - 260) < FOV_WIDTH / 2
X, Y = 410, 240


def grey_photograph(levels):
    return np.dstack([(levels * FOV).astype(np.uint8)] * 3)


def drawn_eye(diameter, cup=0.0):
    """A disc, a cup of that share of its diameter with a stronger edge, and a vessel across."""
    distance = np.hypot(COLUMNS - X, ROWS - Y)
    levels = 110.0 + 35 * (distance < diameter / 2) + 90 * (distance < cup * diameter / 2)
    levels[:, X + 3 : X + 9] *= 0.7
    levels = cv2.GaussianBlur(levels, (0, 0), 1.5)
    return grey_photograph(levels + np.random.default_rng(0).normal(0, 2, FOV.shape))


@pytest.mark.parametrize("diameter", [45, 60, 80, 100, 130])
@pytest.mark.parametrize("cup", [0, 0.4, 0.6])
def test_measures_a_drawn_disc_and_not_its_cup(diameter, cup):
    disc = find_disc(drawn_eye(diameter, cup), FOV)
    assert disc.diameter == pytest.approx(diameter, rel=0.05)
    assert math.dist((disc.x, disc.y), (X, Y)) < 3


@pytest.mark.parametrize(("seed", "fov_width"), [(1, 128), (2, 200), (3, 539), (4, 1000)])
def test_finds_the_disc_of_a_phantom_of_any_size(seed, fov_width):
    phantom = draw_phantom(seed, fov_width)
    disc = find_disc(phantom.image, phantom.fov)
    assert disc.diameter == pytest.approx(phantom.disc_diameter, rel=0.1)
    assert math.dist((disc.x, disc.y), phantom.disc_centre) < 0.1 * phantom.disc_diameter


def test_measures_the_disc_in_green_where_red_is_saturated():
    image = drawn_eye(80)
    image[np.hypot(COLUMNS - X + 15, ROWS - Y) < 70, 0] = 255
    disc = find_disc(image, FOV)
    assert disc.diameter == pytest.approx(80, rel=0.05)
    assert math.dist((disc.x, disc.y), (X, Y)) < 3


def test_measures_the_whole_of_a_disc_that_the_fov_cuts():
    fov = FOV & (COLUMNS < X + 10)
    disc = find_disc(drawn_eye(80) * fov[..., None], fov)
    assert disc.diameter == pytest.approx(80, rel=0.05)
    assert math.dist((disc.x, disc.y), (X, Y)) < 3


def test_a_mirrored_view_gives_the_mirrored_disc():
    disc = find_disc(drawn_eye(80)[:, ::-1], FOV[:, ::-1])
    assert math.dist((disc.x, disc.y), (FOV.shape[1] - 1 - X, Y)) < 3


@pytest.mark.parametrize("fov", [FOV, np.ones_like(FOV)], ids=["round", "whole frame"])
@pytest.mark.parametrize("level", [0, 128, 255])
def test_a_blank_picture_has_no_disc(level, fov):
    assert find_disc(np.dstack([fov * np.uint8(level)] * 3), fov) is None


@pytest.mark.parametrize(
    "levels",
    [
        np.random.default_rng(0).integers(0, 256, FOV.shape),
        200 - 120 * (np.hypot(COLUMNS - 290, ROWS - 260) / 250) ** 2,
        drawn_eye(0)[..., 0],
    ],
    ids=["noise", "vignetting", "a vessel"],
)
def test_other_things_are_no_disc(levels):
    assert find_disc(grey_photograph(levels), FOV) is None


@pytest.mark.parametrize(
    "fov",
    [np.zeros_like(FOV), np.hypot(COLUMNS - X, ROWS - Y) < 20, ROWS == COLUMNS],
    ids=["empty", "tiny", "a line"],
)
def test_an_fov_without_room_has_no_disc(fov):
    assert find_disc(drawn_eye(80), fov) is None


def discs_of(entries):
    samples = (entry.load() for entry in entries)
    return {sample.id: find_disc(sample.image, sample.fov) for sample in samples}


def test_agrees_with_an_expert_on_hrf(real, shared):
    with shared("data", "hrf-optic-disc.csv").open() as file:
        rows = {row["image"]: row for row in csv.DictReader(file)}
    ratios = []
    entries = open_database("hrf", real("HRF").parent).folds[0].train[::3]
    for image, disc in discs_of(entries).items():
        x, y, diameter = (float(rows[image][f"B_{field}"]) for field in disc._fields)
        assert math.dist((disc.x, disc.y), (x, y)) < 0.2 * diameter
        ratios.append(disc.diameter / diameter)
    assert median(ratios) == pytest.approx(1, abs=0.1)


def test_the_median_on_drive_is_near_that_of_the_annotations(real):
    discs = discs_of(open_database("drive", real("DRIVE").parent).folds[0].train)
    diameters = [disc.diameter for disc in discs.values() if disc]
    assert len(diameters) >= 17
    assert median(diameters) == pytest.approx(86, rel=0.1)


def test_finds_the_discs_of_chase_db1_on_which_its_photographs_are_centred(real):
    diameters = []
    for entry in open_database("chase", real("CHASE_DB1").parent).folds[0].train:
        sample = entry.load()
        disc = find_disc(sample.image, sample.fov)
        assert math.dist((disc.y, disc.x), np.argwhere(sample.fov).mean(axis=0)) < 90
        diameters.append(disc.diameter)
    # Without annotations, the range comes from overlays that a model judged; cups are under 140.
    assert 170 < median(diameters) < 220
