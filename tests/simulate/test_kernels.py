"""The Numba kernels of `arrowts.simulate`, against slow reference implementations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import cumulative_trapezoid, solve_ivp
from scipy.optimize import brentq

from arrowts.simulate import dynamics, nonlinear, processes, thermodynamic
from tests.support.twins import twin_of


@twin_of(processes._run_var_recursion)
def test_var_recursion(rng):
    coef, innovations = rng.uniform(-0.3, 0.3, (2, 3, 3)), rng.normal(size=(30, 3))
    x = np.vstack([np.zeros((2, 3)), processes._run_var_recursion(coef, innovations)])
    assert_allclose(x[2:], x[1:-1] @ coef[0].T + x[:-2] @ coef[1].T + innovations)


@twin_of(processes._sample_copula_chain)
def test_copula_chain(rng):
    uniform = rng.random(30)
    ranks = processes._sample_copula_chain(uniform, 0.9)
    for u, v, target in zip(ranks, ranks[1:], uniform[1:], strict=False):
        assert v == pytest.approx(
            brentq(lambda w, u=u, t=target: w + 0.9 * (2 * u - 1) * (w * w - w) - t, 0, 1)
        )


@twin_of(nonlinear.run_random_coefficient_ar)
def test_random_coefficient_recursion(rng):
    coefs, innovations = rng.normal(size=(2, 30))
    x = nonlinear.run_random_coefficient_ar(coefs, innovations)
    assert_allclose(x, coefs * np.r_[0, x[:-1]] + innovations)


@twin_of(nonlinear._run_threshold_recursion)
def test_threshold_recursion(rng):
    x = nonlinear._run_threshold_recursion(innovations := rng.normal(size=30), 0.7, -0.2, 0.5)
    assert_allclose(x[1:], np.where(x[:-1] <= 0.5, 0.7, -0.2) * x[:-1] + innovations[1:])


@twin_of(nonlinear._draw_counts)
def test_counts_have_the_conditional_mean_and_variance(rng):
    counts, means = nonlinear._draw_counts(rng, 20_000, 1.0, 0.5, 0.3), [5.0]
    for count in counts[:-1]:
        means.append(1 + 0.5 * count + 0.3 * means[-1])
    residuals = (counts - means) / np.sqrt(means)
    assert_allclose(
        [residuals.mean(), residuals.var(), residuals[1:] @ residuals[:-1] / 2e4], [0, 1, 0], atol=0.03
    )


@twin_of(dynamics._iterate_map)
@twin_of(dynamics._evaluate_polynomials)
def test_henon_map():
    x, y = dynamics.iterate_map([{"": 1, "xx": -1.4, "y": 1}, {"x": 0.3}], np.zeros(2), 50).T
    assert_allclose([x[1:], y[1:]], [1 - 1.4 * x[:-1] ** 2 + y[:-1], 0.3 * x[:-1]])


@twin_of(dynamics._run_runge_kutta)
def test_lorenz_flow_matches_scipy():
    def compute_derivative(_, state):
        x, y, z = state
        return 10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z

    states, times = dynamics.lorenz(20), 0.05 * np.arange(20)
    expected = solve_ivp(compute_derivative, (0, 1), states[0], t_eval=times, rtol=1e-10, atol=1e-10)
    assert_allclose(states, expected.y.T, atol=0.01)


@twin_of(dynamics._integrate_delay_equation)
def test_mackey_glass_satisfies_its_integral_equation():
    x = dynamics.mackey_glass(2000, 17, 0.1)
    delayed, current = x[:-170], x[170:]
    change = cumulative_trapezoid(0.2 * delayed / (1 + delayed**10) - 0.1 * current, dx=0.1, initial=0)
    assert_allclose(current - current[0], change, atol=1e-8)


@twin_of(thermodynamic._sample_chain)
def test_markov_chain_sampling(rng):
    cumulative, uniform = rng.dirichlet(np.ones(4), 5).cumsum(axis=1), rng.random((3, 30))
    for path, draws in zip(thermodynamic._sample_chain(cumulative, uniform), uniform, strict=True):
        rows = cumulative[[4, *path[:-1]]]
        assert path.tolist() == list(map(np.searchsorted, rows, draws, strict=True))


@twin_of(thermodynamic._integrate_langevin)
def test_langevin_integration():
    paths, expected = np.ones((1, 20)), [1.0]
    thermodynamic._integrate_langevin(paths, 2.0, 3.0, 0.05, 2, np.random.default_rng(0))
    for noise in np.random.default_rng(0).normal(0, 0.1**0.5, 38):
        drift = 2 + 3 * np.sin(x := expected[-1])
        expected.append(x + 0.05 * (drift + 2 + 3 * np.sin(x + 0.05 * drift + noise)) / 2 + noise)
    assert_allclose(paths[0], np.array(expected[::2]) % (2 * np.pi))
