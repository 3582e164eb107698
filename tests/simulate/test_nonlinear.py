"""The nonlinear simulators, against their known moments and periods."""

import numpy as np
import pytest

from arrowts import InputError, simulate


def test_bilinear_mean():
    assert simulate.bilinear(200_000, 0.4, 0.3).mean() == pytest.approx(0.3 / (1 - 0.4), abs=0.02)


def test_garch_variance_and_kurtosis():
    x = simulate.garch(400_000, 0.1, 0.8)
    assert (x.var(), np.mean(x**4)) == pytest.approx((1, 3 * 0.19 / (0.19 - 0.02)), rel=0.04)


def test_garch_leverage_follows_a_fall():
    x = simulate.garch(100_000, 0.0, 0.6, gamma=0.4)
    assert np.mean(x[1:][x[:-1] < 0] ** 2) / np.mean(x[1:][x[:-1] > 0] ** 2) == pytest.approx(1.5, abs=0.1)


def test_bubble_variance():
    assert simulate.bubble(400_000, 1.05, 0.7).var() == pytest.approx(1 / (1 - 0.7 * 1.05**2), rel=0.03)


def test_van_der_pol_period():
    crossings = np.flatnonzero(np.diff(np.sign(simulate.van_der_pol(20_000, 5, 0.01))) > 0)
    assert np.diff(crossings).mean() * 0.01 == pytest.approx(11.612, abs=0.005)


@pytest.mark.parametrize(
    ("name", "parameters"),
    [
        ("threshold_ar", {"below": -2, "above": -0.6}),
        ("bilinear", {"beta": 1}),
        ("garch", {"beta": 0.95}),
        ("inarch", {"alpha": 1}),
        ("bubble", {"survival": 1}),
        ("logistic_map", {"r": 4.1}),
        ("lorenz", {"interval": 0}),
        ("mackey_glass", {"delay": 0}),
    ],
)
def test_an_invalid_parameter_is_named(name, parameters):
    with pytest.raises(InputError, match=next(iter(parameters))):
        getattr(simulate, name)(100, **parameters)
