"""Noncausal autoregression, against its defining equations and SciPy's Student-t density."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, stats

from arrowts import InputError, simulate
from arrowts.linear import fit_noncausal_ar


def compute_residuals(x, lag, lead):
    filtered = x[1:] - lag * x[:-1]
    return filtered[:-1] - lead * filtered[1:]


def test_simulated_series_has_the_given_innovations():
    x = simulate.noncausal_ar(0.3, 0.8, 200, noise=lambda rng, n: rng.choice([-1.0, 1.0], n))
    assert_allclose(np.abs(compute_residuals(x, 0.3, 0.8)), 1)


@pytest.mark.parametrize(
    ("lags", "leads", "kind"),
    [
        ([], [], "white noise"),
        ([0.6], [], "causal"),
        ([], [0.5, -0.4], "noncausal"),
        ([0.8], [0.3], "mixed"),
        ([0.5, -0.3], [0.6], "mixed"),
    ],
)
def test_orders_are_recovered_and_reversal_swaps_them(lags, leads, kind):
    x = simulate.noncausal_ar(lags, leads, 1000)
    fit, reversed_fit = fit_noncausal_ar(x), fit_noncausal_ar(5 - 1e6 * x[::-1])
    assert (fit.order, fit.kind, reversed_fit.order) == ((len(lags), len(leads)), kind, fit.order[::-1])
    errors = np.r_[fit.lag_standard_error, fit.lead_standard_error]
    assert np.all(
        (np.abs(np.r_[fit.lag_coef, fit.lead_coef] - [*lags, *leads]) < 3 * errors) & (errors < 0.04)
    )
    assert_allclose(reversed_fit.lead_coef, fit.lag_coef, atol=1e-4)


def test_fit_is_the_maximum_of_scipy_likelihood():
    x = 10 + 3 * simulate.noncausal_ar(0.3, 0.8, 500)

    def compute_loss(parameters):
        lag, lead, intercept, scale, df = parameters
        return -stats.t.logpdf(compute_residuals(x, lag, lead)[1:-1], df, intercept, scale).sum()

    fit, expected = fit_noncausal_ar(x, (1, 1)), optimize.minimize(compute_loss, [0.3, 0.8, 1.4, 2, 3])
    parameters = [*fit.lag_coef, *fit.lead_coef, fit.intercept, fit.scale, fit.degrees_of_freedom]
    assert_allclose(parameters, expected.x, rtol=1e-3)
    assert fit.log_likelihood == pytest.approx(-expected.fun)
    assert_allclose(fit.residuals, compute_residuals(x, *parameters[:2]) - fit.intercept, atol=1e-9)


def test_no_term_spans_a_gap():
    x = simulate.noncausal_ar(0.3, 0.8, 600)
    x[300] = np.nan
    fit = fit_noncausal_ar(x)
    assert (fit.order, np.flatnonzero(np.isnan(fit.residuals)).tolist()) == ((1, 1), [298, 299, 300])


def test_gaussian_noise_identifies_no_direction():
    assert fit_noncausal_ar(simulate.ar(0.6, 1000)).kind == "unidentified"


@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (np.ones(50), {}, "x is constant"),
        (np.sin(np.arange(100) / 3), {}, "x is deterministic"),
        (np.arange(5), {}, "at least 20 samples"),
        (np.arange(30), {"order": 2}, "order must be a pair"),
        (np.arange(30), {"order": (3, 3)}, "needs 45 samples"),
        (np.arange(30), {"max_order": 99}, "max_order must be"),
    ],
)
def test_invalid_input_is_named(x, options, message):
    with pytest.raises(InputError, match=message):
        fit_noncausal_ar(x, **options)
