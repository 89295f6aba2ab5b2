import numpy as np

from databases.phantom import draw_phantom
from methods.networks.framing import with_degraded_copies
from methods.networks.settings import Compact
from methods.supervised import Example


def copies(seed):
    eye, setting = draw_phantom(0, 256), Compact(size=200)
    plane, rng = setting.prepare(eye.image, eye.fov), np.random.default_rng(seed)
    return with_degraded_copies(Example(setting, eye.image, plane, eye.fov, eye.reference, rng), 12)


def test_degraded_copies_differ_but_keep_the_vessels_under_the_label():
    clean, *spoilt = copies(0)
    label, fov = clean[3], clean[4] > 0
    likeness = [np.corrcoef(copy[1][fov], clean[1][fov])[0, 1] for copy in spoilt]
    assert min(likeness) < 0.9 < max(likeness)
    for copy in spoilt:
        np.testing.assert_array_equal(copy[3:], clean[3:])
        assert not copy[:3, ~fov].any()
        assert copy[1][label > 0.5].mean() < copy[1][fov & (label == 0)].mean() - 0.2


def test_degraded_copies_follow_the_seed():
    assert np.array_equal(copies(1), copies(1))
    assert not np.array_equal(copies(1), copies(2))
