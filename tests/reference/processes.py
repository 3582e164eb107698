"""Families of simulated series, shared by the benchmarks and the tests."""

import bisect
import itertools

import numpy as np
from scipy import interpolate, signal, stats

from arrowts import simulate

SLIDES_NOISE = {f"r = {r}": simulate.signed_power(r) for r in (0.5, 0.75, 1.2, 1.3, 1.5, 2)}
OTHER_NOISE = {
    name: name
    for name in ("uniform", "laplace", "exponential", "gamma", "t3", "t5", "bimodal", "contaminated")
}
# None of these is among the likelihood rule's noise families, or was used to set its prior.
FOREIGN_NOISE = {
    "Weibull": stats.weibull_min(1.6),
    "hyperbolic secant": stats.hypsecant(),
    "semicircle": stats.semicircular(),
    "ramp": stats.triang(0.9),
    "Moyal": stats.moyal(),
    "Poisson": stats.poisson(2),
}

GAUSSIAN = {
    "white noise": lambda n, rng: rng.normal(size=n),
    "AR(1) 0.6": lambda n, rng: simulate.ar(0.6, n, rng=rng),
    "AR(1) 0.95": lambda n, rng: simulate.ar(0.95, n, rng=rng),
    "AR(1) -0.8": lambda n, rng: simulate.ar(-0.8, n, rng=rng),
    "narrow-band AR(2)": lambda n, rng: simulate.ar([1.6, -0.95], n, rng=rng),
    "ARMA(1, 1)": lambda n, rng: simulate.arma(0.5, 0.7, n, rng=rng),
}
REVERSIBLE = GAUSSIAN | {
    "t3 white noise": lambda n, rng: rng.standard_t(3, n),
    "exp of an AR": lambda n, rng: np.exp(simulate.ar(0.6, n, rng=rng)),
    "cube of an AR": lambda n, rng: simulate.ar(0.6, n, rng=rng) ** 3,
    "tanh of an AR": lambda n, rng: np.tanh(simulate.ar(0.8, n, rng=rng)),
    "AR in five levels": lambda n, rng: np.clip(np.round(simulate.ar(0.6, n, rng=rng)), -2, 2),
    "AR clipped at zero": lambda n, rng: np.maximum(simulate.ar(0.7, n, rng=rng), 0),
    "AR with outliers": lambda n, rng: simulate.ar(0.8, n, rng=rng) + rng.standard_t(2, n) / 2,
    "symmetric Markov chain": lambda n, rng: simulate.symmetric_markov(n, marginal=stats.expon(), rng=rng),
    "symmetric MA(2)": lambda n, rng: simulate.arma([], [2.5, 1], n, noise="uniform", rng=rng),
    "stochastic volatility": lambda n, rng: (
        simulate.ar(0.6, n, rng=rng) * np.exp(simulate.ar(0.95, n, rng=rng) / 6)
    ),
    "sine in Laplace noise": lambda n, rng: 2 * np.sin(0.31 * np.arange(n)) + rng.laplace(size=n),
    "random walk": lambda n, rng: np.cumsum(rng.laplace(size=n)),
}


def _simulate_pink_noise(n, rng):
    spectrum = np.fft.rfft(rng.normal(size=4 * n))
    return np.fft.irfft(spectrum / np.sqrt(np.maximum(np.arange(len(spectrum)), 1)))[:n]


def _simulate_filtered_noise(n, rng, band, noise="gaussian"):
    sections = signal.butter(4, band, "lowpass" if np.isscalar(band) else "bandpass", fs=1, output="sos")
    return signal.sosfiltfilt(sections, simulate.noise(noise, n + 1000, rng=rng))[500:-500]


def _iterate_states(step, start, shocks, burn_in=200):
    """Return the first entry of each state."""
    states = itertools.accumulate(shocks.tolist(), step, initial=start)
    return np.array([state[0] for state in states][burn_in + 1 :])


def _make_stochastic_process(step, start=(0.0, 0.0)):
    return lambda n, rng: _iterate_states(lambda state, e: step(*state, e), start, rng.normal(size=n + 200))


def _add_observation_noise(process, deviation):
    return lambda n, rng: process(n, rng) + rng.normal(0, deviation, n)


def make_garch_process(omega, alpha, gamma, beta):
    def step(x, variance, e):
        variance = omega + (alpha + gamma * (x < 0)) * x * x + beta * variance
        return e * variance**0.5, variance

    return _make_stochastic_process(step, (0.0, 1.0))


def _make_map_process(step):
    return lambda n, rng: _iterate_states(
        lambda s, _: step(*s), (rng.uniform(0.05, 0.4), 0.0), np.empty(n + 200)
    )


def _make_ode_process(derivative, start, interval, substeps):
    def process(n, rng):
        def step(state, _):
            for _ in range(substeps):
                state = [s + interval / substeps * d for s, d in zip(state, derivative(*state), strict=True)]
            return state

        return _iterate_states(step, (start + rng.normal(0, 0.3, len(start))).tolist(), np.empty(n + 200))

    return process


def _make_markov_chain(transitions):
    cumulative_probabilities = np.cumsum(transitions, axis=1).tolist()
    return lambda n, rng: _iterate_states(
        lambda s, u: (bisect.bisect(cumulative_probabilities[s[0]], u),), (0,), rng.random(n + 200)
    )


def _make_flashing_ratchet(height):
    """Roldan and Parrondo's flashing ratchet: three sites, under a potential that is on or off."""
    energy, rates = np.r_[0, height, 2 * height, 0, 0, 0], np.zeros((6, 6))
    for a, b in itertools.permutations(range(6), 2):
        if a // 3 == b // 3:
            rates[a, b] = min(1, np.exp(energy[a] - energy[b])) / 3
        elif a % 3 == b % 3:
            rates[a, b] = 1 / 3
    chain = _make_markov_chain(rates + np.diag(1 - rates.sum(axis=1)))
    return lambda n, rng: chain(n, rng) % 3.0


def _simulate_sawtooth(n, rng):
    return signal.sawtooth(np.cumsum(rng.normal(0.3, 0.08, n)), 0.85)


def _simulate_shot_noise(n, rng):
    return signal.lfilter([1], [1, -0.85], (rng.random(n + 100) < 0.04) * rng.exponential(3, n + 100))[100:]


_logistic = _make_map_process(lambda x, _: (4 * x * (1 - x), 0))
_henon = _make_map_process(lambda x, y: (1 - 1.4 * x * x + y, 0.3 * x))
_lorenz = _make_ode_process(
    lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 / 3 * z), np.r_[1, 1, 20], 0.1, 10
)


def simulate_chaos(n, rng):
    """A logistic or Henon map, or a Lorenz or Roessler flow, with random constants and sampling."""
    r, a, rho, c = rng.uniform([3.87, 1.34, 26, 4.5], [4, 1.4, 45, 9])
    time_scale = np.exp(rng.uniform(-2, 0))
    processes = (
        _make_map_process(lambda x, _: (r * x * (1 - x), 0)),
        _make_map_process(lambda x, y: (1 - a * x * x + y, 0.3 * x)),
        _make_ode_process(
            lambda x, y, z: (10 * (y - x), x * (rho - z) - y, x * y - 8 / 3 * z),
            np.r_[1, 1, 20],
            0.15 * time_scale,
            25,
        ),
        _make_ode_process(
            lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - c)), np.r_[3, 3, 1], 0.8 * time_scale, 50
        ),
    )
    return processes[rng.integers(len(processes))](n, rng)


# The reversible processes on which the tests of irreversibility must control the type I error rate.
NULLS = {
    "white noise": REVERSIBLE["white noise"],
    "t3 white noise": REVERSIBLE["t3 white noise"],
    "exponential white noise": lambda n, rng: rng.exponential(size=n),
    **{name: REVERSIBLE[name] for name in ("AR(1) 0.6", "AR(1) 0.95", "AR(1) -0.8", "narrow-band AR(2)")},
    "1/f noise": _simulate_pink_noise,
    **{name: REVERSIBLE[name] for name in ("exp of an AR", "cube of an AR", "AR in five levels")},
    "symmetric Markov chain": REVERSIBLE["symmetric Markov chain"],
    "sine in noise": lambda n, rng: (
        np.sin(rng.uniform(0.1, 1) * np.arange(n) + rng.uniform(0, 7)) + rng.normal(0, 0.5, n)
    ),
    "Gaussian random walk": lambda n, rng: np.cumsum(rng.normal(size=n)),
    "reversible VAR": lambda n, rng: simulate.var([[0.6, 0.25], [0.25, 0.3]], n, rng=rng),
}
OTHER_NULLS = {
    **{name: REVERSIBLE[name] for name in ("AR clipped at zero", "AR with outliers", "symmetric MA(2)")},
    "stochastic volatility": REVERSIBLE["stochastic volatility"],
    "Cauchy white noise": lambda n, rng: rng.standard_cauchy(n),
    "three symbols": lambda n, rng: rng.integers(3, size=n),
    "sticky chain": _make_markov_chain([[0.95, 0.05, 0], [0.05, 0.9, 0.05], [0, 0.05, 0.95]]),
    "low-pass noise": lambda n, rng: _simulate_filtered_noise(n, rng, 0.05),
    "band-pass Laplace noise": lambda n, rng: _simulate_filtered_noise(n, rng, (0.05, 0.08), "laplace"),
    "square of a narrow band": lambda n, rng: simulate.ar([1.6, -0.95], n, rng=rng) ** 2,
    "AR on a trend": lambda n, rng: simulate.ar(0.6, n, rng=rng) + np.linspace(0, 30, n),
    "two narrow bands": lambda n, rng: simulate.var([1.6 * np.eye(2), -0.95 * np.eye(2)], n, rng=rng),
}


def add_sinusoid(period, amplitude=3):
    return lambda n, rng: (
        simulate.ar(0.6, n, rng=rng) + amplitude * np.sin(2 * np.pi * (np.arange(n) / period + rng.random()))
    )


def upsample(factor, degree=1):
    def process(n, rng):
        knots = simulate.ar(0.6, n // factor + 4, rng=rng)
        spline = interpolate.make_interp_spline(np.arange(len(knots)), knots, degree)
        return spline((np.arange(n) + rng.integers(factor)) / factor)

    return process


def add_mains(rate, frequency, amplitudes=(3, 1), drift=0.0):
    """Each harmonic has a random phase, and the frequency drifts by `drift` Hz."""

    def process(n, rng):
        wander = drift * np.sin(2 * np.pi * np.arange(n) / rate / 17)
        phase = 2 * np.pi * np.cumsum(frequency + wander) / rate
        lines = (a * np.sin(k * phase + rng.uniform(0, 2 * np.pi)) for k, a in enumerate(amplitudes, 1))
        return simulate.ar(0.6, n, rng=rng) + sum(lines)

    return process


def stack_channels(process, channel_count):
    return lambda n, rng: np.column_stack([process(n, rng) for _ in range(channel_count)])


# Reversible processes with a pattern that is locked to the sampling grid.
PERIODIC_NULLS = {
    **{f"sinusoid of period {period}": add_sinusoid(period) for period in (3, 4, 5, 7, 12, 48)},
    **{f"upsampled linearly by {factor}": upsample(factor) for factor in (4, 10)},
    "upsampled cubically by 8": upsample(8, 3),
}
# These were used to select the omnibus features.
IRREVERSIBLE = {
    "AR(1) 0.6, uniform": lambda n, rng: simulate.ar(0.6, n, noise="uniform", rng=rng),
    "AR(1) 0.6, exponential": lambda n, rng: simulate.ar(0.6, n, noise="exponential", rng=rng),
    "AR(1) 0.6, Laplace": lambda n, rng: simulate.ar(0.6, n, noise="laplace", rng=rng),
    "AR(1) 0.95, gamma": lambda n, rng: simulate.ar(0.95, n, noise=stats.gamma(16), rng=rng),
    "AR(2), t5": lambda n, rng: simulate.ar([1.2, -0.6], n, noise="t5", rng=rng),
    "MA(1), uniform": lambda n, rng: simulate.arma([], 0.5, n, noise="uniform", rng=rng),
    "threshold AR": _make_stochastic_process(lambda x, _, e: ((0.5 if x < 0 else -0.1) * x + e, 0)),
    "bilinear": _make_stochastic_process(lambda x, last, e: (0.3 * x + 0.15 * x * last + e, e)),
    "GJR-GARCH": make_garch_process(0.05, 0.03, 0.15, 0.85),
    "logistic map, noise 0.2": _add_observation_noise(_logistic, 0.2),
    "logistic map, noise 0.35": _add_observation_noise(_logistic, 0.35),
    "Henon map, noise 0.7": _add_observation_noise(_henon, 0.7),
    "Lorenz, noise 2": _add_observation_noise(_lorenz, 2),
    "flashing ratchet": _make_flashing_ratchet(4.0),
    "sawtooth, noise 0.4": _add_observation_noise(_simulate_sawtooth, 0.4),
    "shot noise, noise 1": _add_observation_noise(_simulate_shot_noise, 1),
}
# The holdout set of that selection.
OTHER_IRREVERSIBLE = {
    "AR(1) -0.7, bimodal": lambda n, rng: simulate.ar(-0.7, n, noise="bimodal", rng=rng),
    "ARMA(1, 1), Weibull": lambda n, rng: simulate.arma(0.4, 0.3, n, noise=stats.weibull_min(2.2), rng=rng),
    "AR at lag 3, contaminated": lambda n, rng: simulate.ar([0, 0, 0.6], n, noise="contaminated", rng=rng),
    "threshold AR at lag 2": _make_stochastic_process(lambda x, y, e: ((0.7 if y < 0 else -0.2) * x + e, x)),
    "exponential AR": _make_stochastic_process(
        lambda x, _, e: ((0.4 - 1.6 * np.exp(-x * x)) * x + 0.6 * e, 0)
    ),
    "bilinear at lag 2": _make_stochastic_process(
        lambda x, y, e: (0.2 * x + 0.3 * y * e + 0.25 * x * y / (1 + y * y) + e, x)
    ),
    "GJR-GARCH, strong": make_garch_process(0.05, 0, 0.45, 0.7),
    "Ricker map, noise 0.6": _add_observation_noise(
        _make_map_process(lambda x, _: (x * np.exp(2.9 * (1 - x)), 0)), 0.6
    ),
    "Lozi map, noise 0.6": _add_observation_noise(
        _make_map_process(lambda x, y: (1 - 1.7 * abs(x) + y, 0.5 * x)), 0.6
    ),
    "Roessler, noise 1": _add_observation_noise(
        _make_ode_process(
            lambda x, y, z: (-y - z, x + 0.2 * y, 0.2 + z * (x - 5.7)), np.r_[3, 3, 1], 0.5, 50
        ),
        1,
    ),
    "driven ring of four": _make_markov_chain([np.roll([0.5, 0.3, 0.02, 0.18], k) for k in range(4)]),
    "counts that thin out": lambda n, rng: _iterate_states(
        lambda s, u: (rng.binomial(s[0], 0.7) + 3 * (u < 0.25),), (0,), rng.random(n + 200)
    ),
}


def _simulate_driven_ring(n, rng):
    return np.cumsum(rng.choice([-1, 0, 1], n, p=[0.1, 0.3, 0.6])) % 3.0


# The family of simulators that `auto` was trained on, and one textbook member of it.
TEXTBOOK = {
    "Mackey-Glass": (
        "delay equations",
        lambda n, rng: simulate.mackey_glass(n, interval=rng.choice([1, 2, 6]), rng=rng),
    ),
    "van der Pol": (
        "limit cycles",
        lambda n, rng: simulate.van_der_pol(n, 5, rng.choice([0.05, 0.1, 0.25]), rng=rng),
    ),
    "Lorenz": ("flows", lambda n, rng: simulate.lorenz(n, rng.choice([0.02, 0.05, 0.1]), rng=rng)[:, 0]),
    "logistic map": ("maps", lambda n, rng: simulate.logistic_map(n, rng.choice([3.8, 3.9, 4]), rng=rng)),
    "INARCH(1)": ("counts", lambda n, rng: simulate.inarch(n, *rng.uniform([0.5, 0.5], [3, 0.85]), rng=rng)),
    "threshold AR": (
        "threshold",
        lambda n, rng: simulate.threshold_ar(n, *rng.uniform([0.4, -0.7], [0.9, 0]), rng=rng),
    ),
    "bubble": (
        "bubbles",
        lambda n, rng: simulate.bubble(n, *rng.uniform([1.03, 0.88], [1.12, 0.97]), rng=rng),
    ),
    "driven ring": ("rings", _simulate_driven_ring),
}
# No simulator of the training data is written for these, although its random equations include some.
UNSEEN = {
    "flashing ratchet": IRREVERSIBLE["flashing ratchet"],
    **{
        name: OTHER_IRREVERSIBLE[name]
        for name in (
            "threshold AR at lag 2",
            "exponential AR",
            "bilinear at lag 2",
            "Ricker map, noise 0.6",
            "Lozi map, noise 0.6",
        )
    },
    "Ricker map": _make_map_process(lambda x, _: (x * np.exp(2.9 * (1 - x)), 0)),
    "tent map": _make_map_process(lambda x, _: (1.99 * min(x, 1 - x), 0)),
    "Chua circuit": _make_ode_process(
        lambda x, y, z: (15.6 * (y - 2 * x / 7 + 3 * (abs(x + 1) - abs(x - 1)) / 14), x - y + z, -28 * y),
        np.r_[0.1, 0, 0],
        0.1,
        50,
    ),
}
