import numpy as np
import pytest
import statsmodels.api as sm

from histofit import HistofitError, Ols, histogram, least_squares


@pytest.mark.parametrize("weighted", [False, True])
def test_least_squares_agrees_with_statsmodels(rng, weighted):
    design = np.c_[np.ones(60), rng.normal(size=(60, 3)) * [1, 1e4, 1e-4]]
    y, weights = rng.normal(size=60), rng.uniform(0.1, 3, 60) if weighted else None
    ours, peer = (
        least_squares(design, y, weights),
        sm.WLS(y, design, 1.0 if weights is None else weights).fit(),
    )
    np.testing.assert_allclose(ours.coefficients, peer.params, rtol=1e-6)
    np.testing.assert_allclose(ours.standard_errors, peer.bse, rtol=1e-6)
    assert (ours.r_squared, ours.log_likelihood) == pytest.approx((peer.rsquared, peer.llf))
    assert ours.sigma == pytest.approx(np.sqrt(peer.ssr / 60))


def test_a_rank_deficient_design_gets_the_shortest_solution(rng):
    x, y = rng.normal(size=(2, 30))
    design = np.c_[x, 100 * x, np.ones(30), np.zeros(30)]
    fit = least_squares(design, y)
    assert fit.rank == 2
    np.testing.assert_allclose(fit.coefficients, np.linalg.pinv(design) @ y, atol=1e-12)


def test_an_ill_conditioned_polynomial_keeps_its_digits():
    design = np.vander(np.linspace(-9, -3, 80), 11, increasing=True)
    truth = np.poly(np.linspace(-8, -4, 10))[::-1]
    np.testing.assert_allclose(least_squares(design, design @ truth).coefficients, truth, rtol=1e-4)


@pytest.mark.parametrize(
    ("arguments", "named"),
    [(([[1], [2]], [1]), "y"), (([[np.nan]], [1]), "X"), (([[1]], [1], [-1]), "weights"), (([], []), "X")],
)
def test_bad_input_is_named(arguments, named):
    with pytest.raises(HistofitError, match=named):
        least_squares(*arguments)


@pytest.mark.parametrize("degree", [0, 1, 3])
def test_ols_is_in_units_of_intensity(rng, degree):
    hist = histogram(rng.normal(30, 4, (200, 200)))
    fit = Ols(degree).fit(hist)
    peer = sm.OLS(hist.counts, np.vander(hist.centers, degree + 1, increasing=True)).fit()
    np.testing.assert_allclose(fit.coefficients, peer.params, rtol=1e-7)
    np.testing.assert_allclose(fit.standard_errors, peer.bse, rtol=1e-7)
    assert (fit.r_squared, fit.log_likelihood) == pytest.approx((peer.rsquared, peer.llf), abs=1e-9)


def test_degree_20_is_stable_on_a_16_bit_axis(rng):
    hist = histogram(rng.normal(50000, 2000, (300, 300)).astype(np.uint16))
    expected = np.polynomial.Legendre.fit(hist.centers, hist.counts, 20)(hist.centers)
    np.testing.assert_allclose(Ols(20).fit(hist).values, expected, atol=1e-7)


@pytest.mark.parametrize("size", [1e-18, 1, 1e18])
def test_a_rank_deficient_design_keeps_its_minimum_beside_a_column_of_any_size(rng, size):
    group, time, y = rng.integers(0, 2, 60), rng.uniform(1, 2, 60), rng.normal(size=60)
    fit = least_squares(np.c_[np.ones(60), group, 1 - group, size * time], y)
    expected = np.linalg.lstsq(np.c_[np.ones(60), group, 1 - group, time], y)[0]
    np.testing.assert_allclose(fit.coefficients * [1, 1, 1, size], expected)
