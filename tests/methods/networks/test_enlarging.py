import cv2
import numpy as np
import pytest
from skimage.measure import label

from methods.networks.enlarging import smoothly_enlarged


def distances(side, degrees):
    """From a straight line through the centre, in pixels of a map 64 wide."""
    y, x = (np.indices((side, side)) + 0.5) * 64 / side - 32.2
    return np.abs(x * np.sin(np.radians(degrees)) - y * np.cos(np.radians(degrees)))


def probabilities(degrees, half_width, steepness, noise=0):
    logits = steepness * (half_width - distances(64, degrees) ** 2 / half_width).clip(-3, 3)
    logits += np.random.default_rng(0).normal(0, noise, logits.shape)
    return (1 / (1 + np.exp(-logits))).astype(np.float32)


@pytest.mark.parametrize("degrees", [12, 33, 58])
def test_a_faint_slanting_vessel_is_not_cut_into_dashes(degrees):
    small = probabilities(degrees, 0.9, 0.9, noise=0.5)
    near = distances(400, degrees) < 2
    linear, smooth = (
        label((large > 0.5) & near).max()
        for large in (cv2.resize(small, (400, 400)), smoothly_enlarged(small, (400, 400)))
    )
    assert (linear > 3, smooth) == (True, 1)


@pytest.mark.parametrize("degrees", [8, 27, 70])
def test_the_edges_of_a_straight_vessel_stay_straight(degrees):
    small, inner = probabilities(degrees, 2, 4), np.s_[30:-30, 30:-30]
    truth = distances(400, degrees) < 2
    linear, smooth = (
        ((large > 0.5) != truth)[inner].sum()
        for large in (cv2.resize(small, (400, 400)), smoothly_enlarged(small, (400, 400)))
    )
    assert smooth < linear / 2
