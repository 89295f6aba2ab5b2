import numpy as np
import pytest
from scipy import signal, stats

from methods.arrays import Plane
from methods.filter_bank import Bank, largest_modulus, largest_part
from methods.mixture import Mixture, densities, fit_mixture, monomial_blocks, share_of_first
from methods.soares import Soares, morlet


@pytest.mark.parametrize("case", ["stare_im0001", "drive_test01"])
def test_features_and_posterior_match_the_authors_program(case, shared, photograph, drive_fov):
    authors = np.load(shared("reference", "soares", f"{case}.npz"))
    model = dict(np.load(shared("reference", "soares", "model.npz")))
    fov = np.ascontiguousarray(authors["fov"]) if "fov" in authors else drive_fov()
    plane = Soares().prepare(photograph(case), fov)
    features = np.array(Soares().features(plane))
    morlets = authors["morlet_u16"] * authors["morlet_scale"].reshape(-1, 1, 1)
    np.testing.assert_allclose(features[1:, fov], morlets[:, fov], rtol=0, atol=1e-4)
    if "features_grid" in authors:  # also outside the FOV, where the transform wraps round
        grid = np.moveaxis(features[:, ::12, ::12], 0, -1)
        np.testing.assert_allclose(grid, authors["features_grid"], rtol=0, atol=1e-5)
    posterior = Soares().respond(plane, model)
    np.testing.assert_allclose(posterior, authors["posterior_u16"] / 65535, rtol=0, atol=1e-4)


@pytest.mark.parametrize("case", ["k5", "synthetic_drops_components", "synthetic_stops_early"])
def test_em_matches_the_authors_program_from_the_same_start(case, shared):
    authors = np.load(shared("reference", "soares", f"em_{case}.npz"))
    samples = authors["samples"].astype(float)
    mixture = fit_mixture(samples.T, samples[authors["initial_rows"]])
    for name, fitted in mixture._asdict().items():
        np.testing.assert_allclose(fitted, authors[name], rtol=0, atol=1e-6)


def test_densities_are_scipys():
    rng = np.random.default_rng(0)
    roots, samples = rng.normal(size=(3, 4, 4)), rng.normal(size=(4, 50))
    mixture = Mixture(
        np.array([0.2, 0.3, 0.5]), rng.normal(size=(3, 4)), roots @ roots.mT + np.eye(4)
    )
    expected = [
        w * stats.multivariate_normal(m, c).pdf(samples.T) for w, m, c in zip(*mixture, strict=True)
    ]
    np.testing.assert_allclose(
        densities(mixture.coefficients(), next(monomial_blocks(samples))), expected
    )
    first, second = (Mixture(*(part[cut] for part in mixture)) for cut in (np.s_[:1], np.s_[1:]))
    shares = share_of_first(first, second, samples.astype(np.float32))
    np.testing.assert_allclose(shares, expected[0] / np.sum(expected, axis=0), atol=1e-5)


@pytest.mark.parametrize("scale", [1, 2, 5])
def test_a_flat_picture_gives_the_wavelets_mean(scale):
    plane = Plane(np.zeros((130, 141), np.float32), np.ones((30, 41), bool))
    mean = 4 * np.pi * scale * np.exp(-4.5)
    # At scale 1 the wave is near the Nyquist frequency, and its first alias adds to the mean.
    alias = 4 * np.pi * scale * np.exp(-((2 * np.pi * scale - 3) ** 2) / 2)
    np.testing.assert_allclose(morlet(plane, scale), mean + alias, rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "side"), [((9, 9), 9), ((60, 1700), 21), ((900, 41), 1), ((333, 350), 101)]
)
def test_tiled_correlation_is_scipys(shape, side):
    rng = np.random.default_rng(side)
    picture = rng.normal(size=shape).astype(np.float32)
    kernels = list(
        (rng.normal(size=(2, side, side)) + 1j * rng.normal(size=(2, side, side))) / side
    )
    expected = np.array(
        [signal.correlate(picture.astype(float), taps.conj(), "valid") for taps in kernels]
    )
    bank = Bank(lambda: kernels, ())
    modulus = largest_modulus(picture, expected.shape[1:], bank)
    np.testing.assert_allclose(modulus, abs(expected).max(axis=0), atol=1e-4)
    parts = np.array([part for response in expected for part in (response.real, response.imag)])
    best, numbers = largest_part(picture, expected.shape[1:], bank)
    np.testing.assert_allclose(best, parts.max(axis=0), atol=1e-4)
    np.testing.assert_allclose(best, np.choose(numbers, parts), atol=1e-4)
