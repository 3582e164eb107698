"""Each estimator against exact rates and independent formulas."""

from collections import Counter
from itertools import pairwise

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, stats

from arrowts import entropy_production, simulate
from arrowts.reversibility.dissipation import variational
from arrowts.reversibility.dissipation.estimate import Estimate


def integrate_var_spectrum(coef, low=0.0, high=0.5):
    """The rate of a VAR with unit noise, between two frequencies, from its spectral matrix."""
    frequencies = low + (high - low) * (np.arange(2000) + 0.5) / 2000
    phases = np.exp(-2j * np.pi * np.outer(frequencies, np.arange(1, len(coef) + 1)))
    transfer = np.linalg.inv(np.eye(len(coef[0])) - np.tensordot(phases, coef, 1))
    spectra = transfer @ transfer.conj().mT
    traces = np.trace(np.linalg.solve(spectra, spectra.mT), axis1=1, axis2=2).real
    return (high - low) * np.mean(traces - len(coef[0]))


@pytest.mark.parametrize("temperatures", [[10, 1], [10, 7, 5, 2, 0.5]], ids=["2", "5"])
def test_beads_have_their_exact_rate_under_any_monotonic_map(temperatures):
    beads = simulate.bead_spring(temperatures, 100_000, dt=0.2)
    result, mapped = entropy_production(beads), entropy_production(np.exp(beads.data), rate=5)
    assert (result.method, mapped.method, result.units, result.is_lower_bound) == (
        *["gaussian"] * 2,
        "nats/s",
        False,
    )
    assert result.value == pytest.approx(beads.entropy_production, rel=0.06)
    assert mapped.value == pytest.approx(result.value, rel=0.005)


def test_gaussian_rate_of_a_second_order_process_equals_its_spectral_integral():
    coef = np.array([[[0.5, 0.2], [0.0, 0.3]], [[-0.3, 0.3], [-0.3, 0.2]]])
    x = simulate.var(coef, 50_000)
    result = entropy_production(x)
    assert (result.method, result.memory, result.is_lower_bound) == ("gaussian", 2, True)
    assert result.value == pytest.approx(integrate_var_spectrum(coef), rel=0.04)
    edges = list(pairwise([0, 0.1, 0.25, 0.5]))
    bands = entropy_production(x, band=[*edges, (0.05, 0.06)])
    assert_allclose(
        [part.value for part in bands.parts[:3]], [integrate_var_spectrum(coef, *e) for e in edges], rtol=0.1
    )
    assert bands.value == pytest.approx(sum(part.value for part in bands.parts[:3]))


def test_jackknife_removes_the_bias_of_many_channels():
    """The plug-in estimate is 45% too high here."""
    beads = simulate.bead_spring(np.linspace(10, 0.1, 32), 25_000, dt=0.1)
    assert entropy_production(beads, "gaussian").value == pytest.approx(beads.entropy_production, rel=0.2)


@pytest.mark.parametrize("method", ["gaussian", "variational"])
def test_contributions_locate_the_driven_pair(method, rng):
    beads = simulate.bead_spring([10, 1], 20_000, dt=0.2)
    x = np.c_[beads.data[:, 0], rng.normal(size=20_000), beads.data[:, 1]]
    result = entropy_production(x, method, rate=5)
    assert_allclose(result.pairs / beads.entropy_production, [[0, 0, 0.5], [0, 0, 0], [0.5, 0, 0]], atol=0.06)
    assert sum(result.contributions.values()) == pytest.approx(result.value)
    assert result.currents.channels == ("0", "2")


def test_entropy_along_time_is_the_log_ratio_of_path_probabilities():
    x = simulate.var([[0.6, 0.3], [-0.3, 0.6]], 20_000)
    pairs = np.c_[x[:-1], x[1:]]
    density = stats.multivariate_normal(pairs.mean(axis=0), np.cov(pairs.T))
    result = entropy_production(x, rate=10)
    assert_allclose(
        np.diff(result.entropy), density.logpdf(pairs) - density.logpdf(np.roll(pairs, 2, 1)), atol=0.01
    )
    assert result.entropy[-1] == pytest.approx(result.value * result.times[-1])
    field = result.currents
    radial = np.stack(np.meshgrid(field.x, field.y, indexing="ij"), axis=-1)
    angular_momentum = np.sum(radial[..., 0] * field.current[..., 1] - radial[..., 1] * field.current[..., 0])
    expected = 10 * np.mean(x[:-1, 0] * x[1:, 1] - x[:-1, 1] * x[1:, 0])
    assert angular_momentum / field.density.sum() == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize("state_count", [3, 12, 30, 100])
def test_rings_keep_every_state(state_count):
    result = entropy_production(simulate.driven_ring(state_count, 100_000, forward=0.6, backward=0.3))
    assert (result.states, result.memory, result.is_lower_bound) == (tuple(range(state_count)), 1, False)
    assert result.value == pytest.approx(0.3 * np.log(2), rel=0.06)
    assert_allclose(np.diag(result.flux, 1), 0.3 / state_count, rtol=0.05)
    assert result.pairs.sum() == pytest.approx(result.value)


def test_words_of_given_memory_equal_plain_counting():
    sites = simulate.flashing_ratchet(3, 100_000, hide_switch=True).data.tolist()

    def compute_divergence(length):
        counts = Counter(zip(*(sites[lag:] for lag in range(length)), strict=False))
        return sum(count * np.log(count / counts[word[::-1]]) for word, count in counts.items()) / len(sites)

    result = entropy_production(sites, memory=3)
    assert result.value == pytest.approx(compute_divergence(4) - compute_divergence(3), abs=5e-4)
    assert (result.is_lower_bound, result.value > 0.05) == (True, True)


def test_hidden_ratchet_reaches_the_rate_of_its_sites():
    """The sites alone have the rate 0.0419; words of 12 steps hold only 0.026."""
    ratchet = simulate.flashing_ratchet(1.5, 60_000, hide_switch=True)
    result = entropy_production(ratchet)
    assert (result.memory, result.is_lower_bound) == (None, True)
    assert result.value == pytest.approx(0.0419, rel=0.2)
    assert entropy_production(2 - ratchet.data[::-1]).value == result.value
    assert entropy_production(simulate.flashing_ratchet(1.5, 60_000)).value == pytest.approx(0.1306, rel=0.08)


def test_one_way_transitions_give_a_finite_lower_bound():
    result = entropy_production(list("abc" * 100))
    assert (result.is_lower_bound, np.isfinite(result.value)) == (True, True)
    assert "3 transitions never occurred in reverse" in result.notes[0]


def test_joint_states_attribute_entropy_to_the_channel_that_moves(rng):
    ring = simulate.driven_ring(3, 30_000)
    result = entropy_production(np.c_[ring.data, np.cumsum(rng.random(30_000) < 0.02) % 2])
    assert result.states[:3] == ((0, 0), (0, 1), (1, 0))
    assert_allclose(list(result.contributions.values()), [ring.entropy_production, 0], atol=0.015)


def test_angles_are_detected_or_given():
    particle = simulate.tilted_potential(3, 30_000, amplitude=3, dt=0.05)
    wrapped, distance = entropy_production(particle), np.unwrap(particle.data)
    assert (wrapped.method, wrapped.is_lower_bound) == ("variational", True)
    assert wrapped.value == pytest.approx(particle.entropy_production, rel=0.1)
    assert entropy_production(distance, rate=20, period=2 * np.pi).value == pytest.approx(
        wrapped.value, rel=0.01
    )


def test_auto_finds_a_nonlinear_current_behind_gaussian_steps(rng):
    """A bead is pulled by the square of another, which no covariance shows."""
    driver, noise = simulate.ar(0.95, 60_000) * 0.312, rng.normal(size=60_000) * 0.312
    x = np.c_[driver, signal.lfilter([1], [1, -0.95], 0.05 * np.r_[0, driver[:-1] ** 2] + noise)]
    result = entropy_production(x)
    assert result.method == "variational"
    assert result.interval[0] > 10 * entropy_production(x, "gaussian").interval[1]


def test_variational_bound_is_the_same_without_its_cache(monkeypatch):
    x = simulate.ar(0.6, 1000, noise="gamma")
    expected = entropy_production(x).value
    monkeypatch.setattr(variational, "MAX_CACHED_FACTORS", 0)
    assert entropy_production(x).value == expected > 0.05


def test_variational_bound_does_not_overfit_many_channels(rng):
    """Fitted and evaluated on the same steps, these 1,056 features would give about 0.5."""
    result = entropy_production(rng.standard_t(4, (2000, 32)), "variational")
    assert result.interval[0] == 0
    assert result.value < 0.005


@pytest.mark.parametrize(
    "draw",
    [
        lambda seed: simulate.bead_spring([1] * 6, 1000, dt=0.2, rng=seed),
        lambda seed: simulate.bead_spring([10, 1], 2000, dt=0.1, rng=seed),
        lambda seed: simulate.driven_ring(8, 1000, forward=0.3, backward=0.3, rng=seed),
        lambda seed: simulate.flashing_ratchet(1.5, 3000, rng=seed),
    ],
    ids=["beads at equilibrium", "beads", "ring at equilibrium", "ratchet"],
)
def test_intervals_hold_the_exact_rate(draw):
    intervals = np.array([entropy_production(draw(seed)).interval for seed in range(40)])
    exact = draw(0).entropy_production
    assert np.count_nonzero((intervals[:, 0] <= exact) & (exact <= intervals[:, 1])) >= 35


@pytest.mark.parametrize("value", [30.0, 3e6])
def test_interval_inverts_the_noncentral_chi_square(value):
    estimate = Estimate(value, 10.0, 1.0, 10**9, np.empty(0), np.empty(0), 1, False, "")
    assert_allclose(stats.ncx2.cdf(value + 10, 10, estimate.compute_interval()), [0.975, 0.025], atol=1e-3)
