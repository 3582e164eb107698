"""Processes that have no direction for a model that is invariant to polarity."""

import numpy as np
from scipy import interpolate, signal

from arrowts import simulate
from training.series.simulators.parameters import (
    BURN_IN,
    apply_causal_filter,
    choose,
    draw_log_uniform,
    draw_noise_distribution,
)


def simulate_driven_ring(n, rng):
    """Its reversal is also its inversion, so a polarity-invariant model must learn to score it zero."""
    probabilities = rng.dirichlet([1, 1, 1])
    return np.cumsum(rng.choice([-1, 0, 1], n, p=probabilities)) % choose(
        rng, 3, 3, 4, 5, rng.integers(6, 30)
    )


def simulate_reversible_process(n, rng):
    """The loss on these is least at a score of zero."""
    x, time = apply_causal_filter(rng.normal(size=n + BURN_IN), rng)[BURN_IN:], np.arange(n)
    x, kind = x / x.std(), rng.integers(7)
    noise = simulate.noise(draw_noise_distribution(rng), n, rng=rng)
    if kind == 0:
        return choose(rng, np.exp(x), x**3, x**2, np.tanh(x), np.maximum(x, 0), np.round(x))
    if kind == 1:
        period = choose(rng, rng.integers(3, 50), draw_log_uniform(rng, 3, 200))
        return choose(rng, x, noise) + rng.uniform(1, 5) * np.sin(2 * np.pi * (time / period + rng.random()))
    if kind == 2:
        return x * np.exp(simulate.ar(0.95, n, rng=rng) * rng.uniform(0.05, 0.3))
    if kind == 3:
        return signal.convolve(noise, signal.windows.hann(rng.integers(4, 40)), "valid")
    return (x + noise * rng.uniform(0.1, 1), choose(rng, noise, np.cumsum(noise)), x)[kind - 4]


def simulate_interpolation(n, rng):
    """A Gaussian process, upsampled by holding, or by linear or cubic interpolation."""
    factor = choose(rng, rng.integers(2, 17), rng.integers(2, 17), rng.uniform(1.5, 16))
    positions = (np.arange(n) + rng.integers(16)) / factor
    noise = rng.normal(size=BURN_IN + int(positions[-1]) + 4)
    knots = choose(
        rng, noise, apply_causal_filter(noise, rng), signal.lfilter([1], [1, -rng.random()], noise)
    )
    spline = interpolate.make_interp_spline(
        np.arange(-BURN_IN, len(knots) - BURN_IN), knots, choose(rng, 0, 1, 1, 1, 3)
    )
    return spline(positions)


def simulate_trend(n, rng):
    """Reversible noise on a smooth trend, which is as likely as its reversal."""
    time = np.linspace(0, 1, n)[:: choose(rng, -1, 1)]
    polynomial = np.polyval(rng.normal(size=rng.integers(2, 5)), 2 * time - 1)
    trend = choose(rng, polynomial, polynomial, time ** rng.uniform(1, 4), np.exp(time * rng.uniform(1, 4)))
    coloured = apply_causal_filter(rng.normal(size=n + BURN_IN), rng)[BURN_IN:]
    noise = choose(rng, coloured, simulate.noise(draw_noise_distribution(rng, 0.2), n, rng=rng))
    return noise / noise.std() + trend / trend.std() * draw_log_uniform(rng, 0.5, 30)


def simulate_reversible_bursts(n, rng):
    """Heavy-tailed reversible processes, whose few large events are asymmetric only by chance."""
    x = apply_causal_filter(rng.normal(size=n + BURN_IN), rng)[BURN_IN:]
    x, centre = x / x.std(), draw_log_uniform(rng, 0.03, 0.3)
    if rng.random() < 0.7:
        return choose(rng, np.exp(x * rng.uniform(0.7, 1.5)), x**3, x**2, np.maximum(x - rng.random(), 0))
    taps = signal.firwin(101, [centre, centre * rng.uniform(1.2, 1.6)], pass_zero=False, fs=1)
    return np.convolve(rng.laplace(size=n + 100), taps, "valid")
