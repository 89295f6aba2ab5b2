"""The measures of a whole image, against closed forms."""

import math
from dataclasses import asdict

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy.special import ellipe

import benchmark
from databases.phantom import draw_phantom
from methods.widths.shape import fractal_dimension, tortuosity


def drawn(*curves, thickness=5):
    """A mask of curves, each given as complex numbers."""
    canvas = np.zeros((800, 800), np.uint8)
    lines = [np.rint(16 * np.c_[curve.real, curve.imag]).astype(np.int32) for curve in curves]
    return cv2.polylines(canvas, lines, False, 255, thickness, cv2.LINE_AA, shift=4) > 127


def arc(angle, radius=200):
    return 400 + 400j + radius * np.exp(1j * np.linspace(0.3, 0.3 + angle, 300))


@pytest.mark.parametrize("angle", [0.5, math.pi / 2, math.pi, 4])
def test_the_tortuosity_of_an_arc(angle):
    expected = angle / (2 * math.sin(angle / 2))
    assert tortuosity(drawn(arc(angle)), 20) == pytest.approx(expected, rel=0.01)


@pytest.mark.parametrize("turn", [0, 0.4, math.pi / 4])
@pytest.mark.parametrize(("amplitude", "period"), [(0, 100), (10, 100), (40, 150), (10, 60)])
def test_the_tortuosity_of_a_sine_at_any_angle(amplitude, period, turn):
    x = np.linspace(-300, 300, 1000)
    curve = (x + 1j * amplitude * np.sin(2 * np.pi * x / period)) * np.exp(1j * turn)
    expected = 2 / np.pi * ellipe(-((2 * np.pi * amplitude / period) ** 2))
    assert tortuosity(drawn(curve + 400 + 400j), 20) == pytest.approx(expected, rel=0.015)


def test_arcs_and_chords_add_up_but_for_short_lines():
    mask = drawn(arc(math.pi, 100), np.linspace(50, 750) + 50j)
    expected = (100 * math.pi + 700) / (200 + 700)
    assert tortuosity(mask, 20) == pytest.approx(expected, rel=0.01)
    assert tortuosity(mask, 400) == pytest.approx(1, abs=0.001)
    assert math.isnan(tortuosity(mask, 800))


def test_one_small_loop_does_not_outweigh_the_other_vessels():
    lines = [np.linspace(50, 750) + 1j * row for row in (50, 100, 150)]
    assert tortuosity(drawn(arc(6, 30), *lines), 20) == pytest.approx(1 + 170 / 2100, abs=0.02)


def test_a_large_mask_keeps_its_thinnest_vessels():
    fov, lines = np.ones((40, 4096), bool), np.zeros((40, 4096), bool)
    lines[21] = True
    measures = benchmark.measures(np.where(lines, 60, 140).astype(np.uint8), fov, lines)
    assert (measures.vessel_density, measures.fractal_dimension) == pytest.approx((2.5, 1))


@pytest.mark.parametrize("measure", [benchmark.measures, benchmark.widths])
def test_an_inverted_mask_or_the_fov_is_refused(measure, eye):
    for mask in (~eye.reference, eye.fov):
        with pytest.raises(ValueError, match="mask looks inverted"):
            measure(eye.image, mask=mask)


def test_the_dimensions_of_known_sets():
    rows, columns = np.indices((512, 512))
    triangle = np.pad(rows & columns == 0, ((37, 5), (11, 90)))
    assert fractal_dimension(triangle) == pytest.approx(math.log2(3))
    assert fractal_dimension(rows == columns) == pytest.approx(1)
    assert fractal_dimension(np.ones((100, 100), bool)) == pytest.approx(2)
    koch = np.array([30 + 100j, 759 + 100j])
    for _ in range(6):
        steps = np.diff(koch)[:, None] * [0, 1 / 3, 0.5 + 1j / 12**0.5, 2 / 3]
        koch = np.append(koch[:-1, None] + steps, koch[-1])
    curve = np.zeros((800, 800), bool)
    curve[koch.imag.astype(int), koch.real.astype(int)] = True
    # Its thirds do not line up with boxes that halve, so six sizes only come near the limit.
    assert fractal_dimension(curve) == pytest.approx(math.log(4, 3), abs=0.05)


def test_the_width_and_density_of_bars():
    fov, bars = np.zeros((2, 500, 600), bool)
    fov[50:450, 50:550] = True
    bars[150:158] = bars[300:308] = True
    image = cv2.GaussianBlur(np.where(bars, 60, 140).astype(np.uint8), (0, 0), 1)
    measures = benchmark.measures(image, fov, bars)
    assert measures.vessel_density == pytest.approx(100 * 16 / 400)
    assert measures.mean_width_percent == pytest.approx(100 * 8 / 500, rel=0.03)


def test_halving_a_large_image_changes_little():
    eye = draw_phantom(3, fov_width=800)
    results = []
    for factor in (4, 2):
        image, fov, mask = (
            cv2.resize(pixels, None, fx=factor, fy=factor, interpolation=cv2.INTER_CUBIC)
            for pixels in (eye.image, eye.fov * np.uint8(255), eye.reference * np.uint8(255))
        )
        results.append(asdict(benchmark.measures(image, fov > 127, mask > 127)))
    assert results[1] == pytest.approx(results[0], rel=0.03)


@pytest.mark.parametrize("method", ["compact", "bankhead"])
def test_the_table_holds_the_measures_and_no_number_for_no_vessel(cli, eye, method):
    Image.fromarray(eye.image).save("a.png")
    Image.fromarray(0 * eye.image).save("b.png")
    cli("widths", "a.png", "b.png", "--out", "out", "--method", method, "--jobs", 1)
    table = pd.read_csv("out/widths.csv")
    expected = asdict(benchmark.measures(eye.image, method=method))
    assert table.loc[0, list(expected)].to_dict() == pytest.approx(expected, abs=1e-4)
    share = 100 * table.mean_width[0] / table.fov_width[0]
    assert table.mean_width_percent[0] == pytest.approx(share, abs=0.001)
    assert table.loc[1, list(expected)].dropna().to_dict() == {"vessel_density": 0}
