"""The Numba kernels of `arrowts.linear`, against slow reference implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import approx_fprime
from scipy.signal import lfilter

from arrowts.linear import arma, lags, trends, whitening
from tests.reference import kernels as reference
from tests.support.twins import twin_of


@twin_of(lags._compute_lagged_gram, lags._compute_ar_residuals)
@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize("order", [0, 1, 5])
def test_lagged_sums_and_residuals(rng, channels, order):
    x = rng.normal(size=(60, channels))
    x[[0, 20, 23, 30], -1] = np.nan
    rows = reference.build_lag_matrix(x, order)
    complete_rows = rows[~np.isnan(rows).any(axis=1)]
    assert_allclose(
        lags.compute_lagged_gram(x, lags.find_contiguous_segments(x), order),
        complete_rows.T @ complete_rows,
        atol=1e-10,
    )
    coef, intercept = rng.normal(size=(order, channels, channels)), rng.normal(size=channels)
    weights = np.vstack([intercept, *coef.transpose(0, 2, 1)])
    assert_allclose(
        lags.compute_ar_residuals(x, coef, intercept), rows[:, -channels:] - rows[:, :-channels] @ weights
    )


@twin_of(arma._compute_residuals_and_gram)
@pytest.mark.parametrize(("p", "q"), [(0, 0), (2, 0), (0, 2), (2, 3)])
def test_arma_recursion(rng, p, q):
    x, parameters = rng.normal(size=50), rng.uniform(-0.3, 0.3, 1 + p + q)
    x[25] = np.nan
    errors, gram = arma._compute_residuals_and_gram(
        x, lags.find_contiguous_segments(x[:, None]), parameters, p
    )
    expected = reference.compute_arma_residuals(x, parameters, p)
    assert_allclose(errors, expected)
    jacobian = approx_fprime(
        parameters, lambda values: -np.nan_to_num(reference.compute_arma_residuals(x, values, p))
    )
    rows = np.c_[jacobian, np.nan_to_num(expected)]
    assert_allclose(gram, rows.T @ rows, atol=1e-4)


@twin_of(lags.count_complete_windows, lags._compute_min_variance)
def test_complete_window_count_and_min_variance(rng):
    x = np.where(rng.random((80, 2)) < 0.05, np.nan, rng.normal(5, [2, 1], (80, 2)))
    for order in (0, 3, 40):
        is_complete = [not np.isnan(x[t - order : t + 1]).any() for t in range(order, 80)]
        assert lags.count_complete_windows(lags.find_contiguous_segments(x), order) == sum(is_complete)
    assert_allclose(lags.compute_min_variance(x), np.nanvar(x, axis=0).min())


@twin_of(whitening._fit_symmetric_filters, whitening._compute_prediction_errors)
def test_whitening_in_both_directions(rng):
    rows = np.array([lfilter([1], ar, rng.normal(size=300)) for ar in ([1, -0.5], [1, -0.3, 0, 0.6])])
    rows[:, 100] = np.nan
    fit = whitening.whiten_bidirectionally(rows, 5, 2)
    for z, values, lag_count, shift in zip(rows, *fit, strict=True):
        windows = np.lib.stride_tricks.sliding_window_view(z, 6)
        windows = windows[~np.isnan(windows).any(axis=1)]
        covariance = np.cov(windows.T, bias=True)
        covariance = (covariance + covariance[::-1, ::-1]) / 2 + whitening.NOISE_FLOOR * np.eye(6)
        fits = [np.linalg.solve(covariance[1:p, 1:p], covariance[0, 1:p]) for p in range(2, 7)]
        variances = [1 / np.linalg.inv(covariance[:p, :p])[-1, -1] for p in range(2, 7)]
        coef = fits[np.argmin(len(windows) * np.log(variances) + np.arange(5) * np.log(len(windows)))]
        assert lag_count == max(len(coef), 2)
        taps = np.r_[1, -coef, np.zeros(lag_count - len(coef))]
        residuals = [np.r_[np.full(lag_count, np.nan), np.convolve(y, taps, "valid")] for y in (z, z[::-1])]
        expected = np.array([residuals[0], residuals[1][::-1]])
        expected = (expected - np.nanmean(expected)) / np.nanstd(expected)
        assert_allclose(values, expected, atol=1e-10)
        products = [np.nansum(expected[0, k:] * expected[1, : 300 - k]) for k in range(len(coef) + 1)]
        assert shift == np.abs(products).argmax()


def test_batched_bic_equals_that_of_each_series(rng):
    rows = lfilter([1], [1, -0.6, 0.3], rng.exponential(size=(3, 120)))
    rows[:, 40] = np.nan
    expected = [trends.compute_bidirectional_bic(z[:, None], trends.MAX_AR_ORDER).min() for z in rows]
    assert_allclose(trends._BicScorer(rows[0]).compute_bics(rows), expected)
