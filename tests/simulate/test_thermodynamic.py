"""The exact rates of the thermodynamic systems, against formulas and against their own samples."""

import numpy as np
import pytest
from scipy import integrate

from arrowts import InputError, simulate


@pytest.mark.parametrize("temperatures", [[10, 1], [3, 9, 1, 4]])
def test_sampled_bead_rate_is_the_divergence_of_the_sample_covariance(temperatures):
    beads = simulate.bead_spring(temperatures, 100, dt=0.3, trajectories=4000)
    covariance = np.cov(np.dstack([beads.data[:, :-1], beads.data[:, 1:]]).reshape(4000 * 99, -1).T)
    assert np.var(beads.data[:, 0], axis=0) == pytest.approx(np.var(beads.data, axis=(0, 1)), rel=0.08)
    swapped = np.roll(covariance, len(temperatures), axis=(0, 1))
    divergence = (np.trace(np.linalg.solve(swapped, covariance)) - len(covariance)) / 2
    assert divergence / 0.3 == pytest.approx(beads.entropy_production, rel=0.03)
    limit = simulate.bead_spring(temperatures, 1, dt=1e-5).entropy_production
    assert limit == pytest.approx(beads.continuous_entropy_production, rel=1e-3)


def test_published_rates():
    assert simulate.bead_spring([10, 1], 1).continuous_entropy_production == pytest.approx(81 / 40)
    assert simulate.driven_ring(7, 1, forward=0.6, backward=0.1).entropy_production == pytest.approx(
        0.5 * np.log(6)
    )
    assert [round(simulate.flashing_ratchet(v, 1).entropy_production, 4) for v in (0, 1.5, 3)] == [
        0,
        0.1306,
        0.3982,
    ]


def test_tilted_potential_follows_stratonovich_formula():
    force, amplitude = 2.5, 2.0
    integral = integrate.dblquad(
        lambda y, x: np.exp(amplitude * (np.cos(x + y) - np.cos(x)) - force * y), 0, 2 * np.pi, 0, 2 * np.pi
    )[0]
    velocity = 2 * np.pi * -np.expm1(-2 * np.pi * force) / integral
    particle = simulate.tilted_potential(force, 50_000, amplitude=amplitude, dt=0.05)
    assert particle.continuous_entropy_production == pytest.approx(force * velocity, rel=1e-3)
    assert particle.entropy_production == pytest.approx(force * velocity, rel=1e-3)
    assert np.diff(np.unwrap(particle.data)).mean() * 20 == pytest.approx(velocity, rel=0.05)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: simulate.bead_spring([1, 0], 10), "temperatures must be"),
        (lambda: simulate.bead_spring([1, 2], 10**12), "over the limit"),
        (lambda: simulate.driven_ring(2, 10), "states must be"),
        (lambda: simulate.driven_ring(3, 10, forward=0.9), "at most 1"),
        (lambda: simulate.flashing_ratchet(np.nan, 10), "potential must be"),
        (lambda: simulate.tilted_potential(1, 10, dt=1e9), "dt must be"),
        (lambda: simulate.noncausal_ar(0.5, 1.2, 10), "lead_coef is not stationary"),
    ],
)
def test_invalid_parameters_are_named(call, message):
    with pytest.raises(InputError, match=message):
        call()
