"""Textbook stochastic processes with random parameters."""

import numpy as np

from arrowts import simulate
from arrowts.simulate.nonlinear import run_random_coefficient_ar
from training.series.simulators.parameters import (
    BURN_IN,
    apply_causal_filter,
    choose,
    draw_ar_coefs,
    draw_log_uniform,
    draw_noise_distribution,
)


def simulate_linear_process(n, rng):
    ma = rng.uniform(-0.8, 0.8, choose(rng, 0, 0, 1))
    coef = choose(rng, draw_ar_coefs(rng), draw_ar_coefs(rng), rng.uniform(0.2, 0.9))
    return simulate.arma(coef, ma, n, noise=draw_noise_distribution(rng), rng=rng)


def simulate_threshold_process(n, rng):
    noise = draw_noise_distribution(rng, 0.8)
    if rng.random() < 0.3:
        radius, angle = rng.uniform(0.3, 0.95), rng.uniform(0, np.pi)
        return simulate.bilinear(n, radius * np.cos(angle), radius * np.sin(angle), noise=noise, rng=rng)
    threshold = choose(rng, 0, rng.normal(0, 0.7))
    return simulate.threshold_ar(n, *rng.uniform(-0.95, 0.95, 2), threshold=threshold, noise=noise, rng=rng)


def simulate_volatility(n, rng):
    alpha, gamma = draw_log_uniform(rng, 0.03, 0.6), choose(rng, 0, rng.uniform(0, 0.3))
    beta = (0.995 - alpha - gamma / 2) * (1 - draw_log_uniform(rng, 0.005, 1))
    x = simulate.garch(n, alpha, beta, gamma=gamma, noise=choose(rng, "gaussian", "t5"), rng=rng)
    return choose(rng, x, x, np.cumsum(x), np.abs(x), apply_causal_filter(x, rng))


def simulate_counts(n, rng):
    """Self-exciting counts, or a queue whose arrivals come in batches."""
    if rng.random() < 0.75:
        alpha = rng.uniform(0.2, 0.97)
        beta = choose(rng, 0, 0, rng.uniform(0, 0.98 - alpha))
        return simulate.inarch(n, draw_log_uniform(rng, 0.1, 5), alpha, beta=beta, rng=rng)
    rate, batch_size = draw_log_uniform(rng, 0.03, 0.5), rng.uniform(1.5, 8)
    arrivals = np.repeat(np.arange(n), (rng.random(n) < rate) * rng.geometric(1 / batch_size, n))
    departures = np.minimum(arrivals + rng.geometric(rng.uniform(0.05, 0.6), len(arrivals)), n)
    return np.cumsum(np.bincount(arrivals, minlength=n) - np.bincount(departures, minlength=n + 1)[:n])


def simulate_ramps(n, rng):
    """Accumulation with resets: at random times, or at a threshold as in an integrate-and-fire neuron."""
    period, jitter = draw_log_uniform(rng, 5, n / 8), draw_log_uniform(rng, 0.05, 2)
    steps = choose(rng, rng.normal(1, jitter, n + BURN_IN), rng.exponential(size=n + BURN_IN))
    if rng.random() < 0.4:
        return (np.cumsum(steps) % period)[-n:]
    retention = choose(rng, 0, 0, rng.uniform(0, 0.6))
    return run_random_coefficient_ar(np.where(rng.random(len(steps)) < 1 / period, retention, 1.0), steps)[
        -n:
    ]


def simulate_bubbles(n, rng):
    hazard = draw_log_uniform(rng, 0.015, 0.3)
    growth = choose(rng, rng.uniform(0.99, 1.06) / (1 - hazard), 1 + hazard * rng.uniform(0.3, 1.5))
    mean = choose(rng, 0, 0, 0, draw_log_uniform(rng, 0.2, 5))
    noise = choose(rng, lambda g, size: g.normal(mean, 1, size), lambda g, size: np.abs(g.normal(size=size)))
    return simulate.bubble(n, growth, 1 - hazard, noise=choose(rng, noise, noise, "gaussian"), rng=rng)
