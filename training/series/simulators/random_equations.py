"""Systems whose equations are drawn at random, so that the network learns more than named examples."""

import numpy as np

from arrowts import simulate
from arrowts._utils.jit import kernel
from training.series.simulators.parameters import (
    BURN_IN,
    choose,
    draw_log_uniform,
    draw_noise_distribution,
)

NONLINEARITY_COUNT = 6
MAX_STATE = 1e3  # a run that exceeds it has diverged


@kernel
def _apply_nonlinearity(u, kind):
    if kind == 0:
        return np.tanh(u)
    if kind == 1:
        return min(abs(u), 4.0) - 1
    if kind == 2:
        return np.sin(u)
    if kind == 3:
        return 2 * np.exp(-u * u) - 1
    if kind == 4:
        return np.sign(u)
    return min(max(u, -3.0), 3.0) / 2


@kernel
def _run_nonlinear_ar(noise, coefs, projections, biases, kinds):
    """Unit 0 is added, unit 1 changes the AR coefficients, and unit 2 scales the noise."""
    order = projections.shape[1]
    x, units = noise.copy(), np.empty(3)
    for t in range(order, len(x)):
        for unit in range(3):
            total = biases[unit]
            for lag in range(order):
                total += projections[unit, lag] * x[t - 1 - lag]
            units[unit] = _apply_nonlinearity(total, kinds[unit])
        x[t] = noise[t] * np.exp(coefs[2, 1] * units[2]) + coefs[2, 0] * units[0]
        for lag in range(order):
            x[t] += (coefs[0, lag] + coefs[1, lag] * units[1]) * x[t - 1 - lag]
        if abs(x[t]) > MAX_STATE:
            return np.full(len(x), np.nan)
    return x


def simulate_nonlinear_ar(n, rng):
    """Threshold, exponential, absolute-value, sine and heteroscedastic autoregressions, and mixtures."""
    is_active = np.arange(4) < choose(rng, 1, 1, 1, 2, 2, 2, 3, 4)
    coefs, projections = np.zeros((3, 4)), rng.normal(0, 0.7, (3, 4)) * is_active * (rng.random((3, 4)) < 0.3)
    projections[np.arange(3), rng.integers(is_active.sum(), size=3)] = rng.uniform(0.6, 2, 3)
    coefs[0] = rng.normal([0.3, 0, 0, 0], [0.35, 0.25, 0.15, 0.1]) * is_active
    has_term = choose(rng, (1, 0, 0), (1, 0, 0), (0, 1, 0), (0, 1, 0), (1, 1, 0), (1, 0, 1), (0, 1, 1))
    sizes = rng.choice([-1, 1], 3) * rng.uniform([0.5, 0.25, 0.1], [2.5, 0.8, 0.6]) * has_term
    coefs[2, 0], coefs[1, rng.integers(is_active.sum())], coefs[2, 1] = sizes
    noise = simulate.noise(draw_noise_distribution(rng, 0.8), n + BURN_IN, rng=rng)
    noise *= choose(rng, 1, draw_log_uniform(rng, 0.1, 1.5))
    biases, kinds = rng.normal(0, 0.6, 3) * rng.integers(2), rng.integers(NONLINEARITY_COUNT, size=3)
    return _run_nonlinear_ar(noise, coefs, projections, biases, kinds)[BURN_IN:]


@kernel
def _run_folding_map(noise, start, height, skew, power, memory):
    x = np.full(len(noise), start)
    for t in range(2, len(x)):
        value = height * (1 - abs(2 * x[t - 1] ** skew - 1) ** power)
        x[t] = min(abs((1 - abs(memory)) * value + memory * x[t - 2] + noise[t]), 1.0)
    return x


@kernel
def _run_population_map(growth_rates, start, competition, delay_weight):
    x = np.full(len(growth_rates), start)
    for t in range(2, len(x)):
        density = (1 - delay_weight) * x[t - 1] + delay_weight * x[t - 2]
        x[t] = max(x[t - 1] * np.exp(growth_rates[t] * (1 - density**competition)), 1e-9)
    return x


def simulate_random_map(n, rng):
    """A map with one hump of any shape, or density-dependent growth. Either may have dynamical noise."""
    noise = rng.normal(size=n + BURN_IN) * choose(rng, 1e-6, draw_log_uniform(rng, 0.002, 0.08))
    if rng.random() < 0.3:
        delay_weight = choose(rng, 0.0, 0.0, rng.random())
        rates = (1 - delay_weight / 2) * rng.uniform(2.3, 3.6) + 3 * noise
        x = _run_population_map(rates, rng.uniform(0.3, 0.9), rng.uniform(0.8, 1.2), delay_weight)[BURN_IN:]
        return choose(rng, x, x, np.log(x))
    shape = rng.uniform(0.9, 1), choose(rng, 1.0, rng.uniform(0.4, 2)), choose(rng, 1.0, rng.uniform(1, 3))
    memory = choose(rng, 0.0, rng.uniform(-0.1, 0.2))
    return _run_folding_map(noise, rng.uniform(0.2, 0.8), *shape, memory)[BURN_IN:]


@kernel
def _run_rate_network(noise, coupling, biases, rates, substep_count):
    state, activity = noise[0].copy(), np.empty(len(biases))
    x = np.empty(len(noise))
    for t in range(len(x)):
        for _ in range(substep_count):
            for i in range(len(state)):
                activity[i] = state[i] / (1 + state[i] ** 2) ** 0.5
            for i in range(len(state)):
                drive = biases[i] - state[i]
                for j in range(len(state)):
                    drive += coupling[i, j] * activity[j]
                state[i] += rates[i] * drive + noise[t, i] / substep_count
        x[t] = state[0]
    return x


def simulate_random_flow(n, rng):
    """One unit of a noisy recurrent network with unequal time constants: excitable, bistable or rhythmic."""
    size, substep_count = choose(rng, 2, 2, 3, 4, 6), choose(rng, 1, 2, 4, 8)
    coupling = rng.normal(0, rng.uniform(2, 6) / size**0.5, (size, size))
    coupling[:2, :2] = rng.uniform([[0.5, -5], [1.5, -1]], [[4, -1.5], [5, 1]])  # activator and inhibitor
    rates = np.exp(rng.uniform(-3, 0, size)) * rng.uniform(0.1, 0.4)
    rates[:2] = np.sort(rates[:2])[::-1]
    noise = rng.normal(size=(n + BURN_IN, size)) * (rates * substep_count) ** 0.5
    noise *= np.exp(rng.uniform(-5, -0.3)) * rng.random(size)
    order = np.roll(np.arange(size), -choose(rng, 0, 0, 1))
    biases = rng.normal(0, 0.7, size)
    arguments = noise[:, order].copy(), coupling[np.ix_(order, order)], biases[order], rates[order]
    return _run_rate_network(*arguments, substep_count)[BURN_IN:]
