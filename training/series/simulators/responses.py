"""The responses of physical and living systems to events, with random parameters."""

import numpy as np
from scipy import signal

from arrowts.simulate.nonlinear import run_random_coefficient_ar
from training.series.simulators.parameters import (
    BURN_IN,
    apply_causal_filter,
    choose,
    draw_log_uniform,
)


def simulate_pulses(n, rng):
    """Events that rise faster than they decay. They may ring, recur regularly, or modulate noise."""
    decay = draw_log_uniform(rng, 1.5, n / 15)
    time = np.arange(int(6 * decay))
    shape = np.exp(-time / decay) * (1 - np.exp(-(time + 1) / (decay * rng.uniform(0.01, 0.6) ** 1.5)))
    interval = min(decay * draw_log_uniform(rng, 0.7, 20), n / 4)
    regularity = choose(rng, 1, 1, draw_log_uniform(rng, 2, 500))
    times = np.cumsum(rng.gamma(regularity, interval / regularity, int(2 * n / interval) + 10)).astype(int)
    sizes = rng.gamma(choose(rng, 0.5, 1, 5, 50), size=len(times))
    signs = choose(rng, 1, 1, 1, rng.choice([-1, 1], len(times)))
    events = np.bincount(times, sizes * signs, n + len(time))[: n + len(time)]
    if rng.random() < 0.25:
        envelope = np.abs(signal.fftconvolve(events, shape, "valid")[:n])
        carrier = apply_causal_filter(rng.normal(size=n), rng)
        return (envelope + envelope.mean() * draw_log_uniform(rng, 0.02, 1)) * carrier
    shape *= np.cos(time / decay * choose(rng, 0, 0, draw_log_uniform(rng, 1, 15)))
    return signal.fftconvolve(events, shape, "valid")[:n]


def simulate_relaxation(n, rng):
    """The lagged response to a switched input, as of a thermostat or a capacitor."""
    dwell_time, level_count = draw_log_uniform(rng, 4, n / 6), choose(rng, 2, 2, 3, 50)
    regularity = choose(rng, 1, 3, 50)
    durations = 1 + rng.gamma(regularity, dwell_time / regularity, int(3 * n / dwell_time) + 30).astype(int)
    levels = np.cumsum(rng.integers(1, level_count, len(durations))) % level_count
    target = np.repeat(levels, durations)[-n - int(dwell_time) :]
    gains = 1 - np.exp(-1 / (dwell_time * np.exp(rng.uniform(-3, 0.3, 2))))
    gain = np.where(target > level_count / 2 - 0.5, gains[0], choose(rng, *gains))
    return run_random_coefficient_ar(1 - gain, gain * target)[-n:]


def simulate_shot_noise(n, rng):
    """Jumps that decay, under observation noise. They resemble reversed bubbles."""
    decay = draw_log_uniform(rng, 1.5, min(60, n / 10))
    rate = max(draw_log_uniform(rng, 0.03, 1) / decay, 3 / n)
    sizes = rng.gamma(choose(rng, 0.5, 1, 1, 1, 4), size=n + BURN_IN) * (rng.random(n + BURN_IN) < rate)
    signs = choose(rng, 1, 1, 1, rng.choice([-1, 1], len(sizes)))
    x = signal.lfilter([1], [1, -np.exp(-1 / decay)], sizes * signs)[BURN_IN:]
    return x + rng.normal(size=n) * x.std() * draw_log_uniform(rng, 0.02, 1)


def simulate_heartbeats(n, rng):
    """P, Q, R, S and T waves, with the random signs and sizes of an arbitrary lead."""
    period = draw_log_uniform(rng, 25, min(900, n / 2.5))
    intervals = np.exp(rng.normal(0, draw_log_uniform(rng, 0.01, 0.2), int(2 * n / period) + 6))
    beats, scale = (np.cumsum(intervals) - 2 - rng.random()) * period, period * rng.uniform(0.75, 1.4)
    time, qrs_width = np.arange(-int(period), int(period) + 1), draw_log_uniform(rng, 0.008, 0.025)
    centres = rng.uniform([-0.22, -3 * qrs_width, 0, qrs_width, 0.22], [-0.13, 0, 0, 3.5 * qrs_width, 0.34])
    widths = np.array([0.025, qrs_width, qrs_width, 1.2 * qrs_width, 0.05]) * rng.uniform(0.7, 1.3, 5)
    sizes = rng.normal([0.08, -0.06, 1, -0.3, 0.2], [0.06, 0.08, 0.3, 0.35, 0.2])
    u = (time[:, None] / scale - centres) / widths
    u[:, -1] *= np.where(u[:, -1] < 0, rng.uniform(0.55, 1), 1)  # a T wave rises more slowly than it falls
    indices = np.round(beats + period).astype(int)
    indices = indices[indices >= 0]
    events = np.bincount(indices, rng.normal(1, 0.08, len(indices)), n + len(time))[: n + len(time)]
    x = signal.fftconvolve(events, np.exp(-(u**2) / 2) @ sizes, "valid")[:n]
    return x + np.cumsum(rng.normal(size=n)) * draw_log_uniform(rng, 0.01, 0.3) / period**0.5


def simulate_earthquake(n, rng):
    """Two arrivals with decaying codas, in coloured noise."""
    onset, envelope = rng.uniform(0.05, 0.6) * n, np.zeros(n)
    decay = draw_log_uniform(rng, 0.01, 0.25) * n
    for delay, size in ((0, rng.uniform(0.1, 1)), (decay * rng.uniform(0.3, 2.5), rng.uniform(0, 1.5))):
        age = np.maximum(np.arange(n) - onset - delay, 0) / decay
        envelope += size * np.exp(-age) * (1 - np.exp(-age / draw_log_uniform(rng, 0.005, 0.4)))
    waves, noise = (apply_causal_filter(rng.normal(size=n + BURN_IN), rng)[BURN_IN:] for _ in range(2))
    return envelope * waves / waves.std() + noise / noise.std() * draw_log_uniform(rng, 0.005, 0.3)


def simulate_daily_cycle(n, rng):
    """The lagged response to sunshine under passing clouds, as of a temperature."""
    period = choose(rng, 24, 48, 96, 144, draw_log_uniform(rng, 8, 300))
    size = n + int(3 * period)

    def smooth(x, time_constant):
        return signal.lfilter([1], [1, -np.exp(-1 / time_constant)], x) / (time_constant + 0.5) ** 0.5

    elevation = np.sin(2 * np.pi * (np.arange(size) / period + rng.random())) + rng.normal(0, 0.2)
    clouds = smooth(rng.normal(size=size), period * rng.uniform(0.05, 1)) * rng.uniform(0, 3)
    sunshine = np.maximum(elevation, 0) / (1 + np.exp(clouds))
    x = smooth(sunshine, period * draw_log_uniform(rng, 0.02, 0.5))[-n:]
    weather = smooth(rng.normal(size=size), period * rng.uniform(0.5, 3))[-n:]
    return x + weather * x.std() * draw_log_uniform(rng, 0.1, 1.5)
