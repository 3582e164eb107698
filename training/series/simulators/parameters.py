"""Random parameters, noise distributions and filters, which the simulators share."""

import numpy as np
from scipy import signal

from arrowts import simulate

BURN_IN = 200
NOISE_NAMES = ("uniform", "laplace", "exponential", "gamma", "t3", "t5", "bimodal", "contaminated")


def draw_log_uniform(rng, low, high):
    return np.exp(rng.uniform(np.log(low), np.log(high)))


def choose(rng, *options):
    return options[rng.integers(len(options))]


def draw_noise_distribution(rng, gaussian_probability=0.0):
    if rng.random() < gaussian_probability:
        return "gaussian"
    a, b, density = draw_log_uniform(rng, 0.3, 5), draw_log_uniform(rng, 0.3, 5), rng.uniform(0.02, 0.5)
    return choose(
        rng,
        *NOISE_NAMES,
        "uniform",
        simulate.signed_power(choose(rng, rng.uniform(0.3, 0.8), rng.uniform(1.2, 2.5))),
        lambda g, size: (g.beta(a, b, size) - a / (a + b)) * 3,
        lambda g, size: g.poisson(a, size) - a,
        lambda g, size: g.normal(size=size) * (g.random(size) < density),
    )


def draw_ar_coefs(rng):
    """One to three real roots or conjugate pairs inside the unit circle."""
    roots = []
    for _ in range(choose(rng, 1, 1, 1, 2, 2, 3)):
        modulus, angle = 1 - draw_log_uniform(rng, 0.02, 0.8), draw_log_uniform(rng, 0.1, 3)
        pair = modulus * np.exp([1j * angle, -1j * angle])
        roots.extend(choose(rng, [modulus], [modulus], [modulus], [-modulus], pair, pair))
    return -np.poly(roots).real[1:]


def apply_causal_filter(x, rng):
    return signal.lfilter([1], np.r_[1, -draw_ar_coefs(rng)], x)
