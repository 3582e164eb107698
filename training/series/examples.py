"""Random training examples: augmented excerpts of real series, and simulations. All run forwards."""

import warnings
from functools import cache

import numpy as np
from scipy import signal

from arrowts._utils.arrays import count_valid
from arrowts.linear.dropouts import mask_dropouts
from training.series.folds import FOLD_COUNT
from training.series.simulators import FAMILIES, IDEALISED_FAMILIES
from training.series.simulators.parameters import apply_causal_filter, choose, draw_log_uniform
from training.series.sources import load_series_table

MIN_LENGTH, MAX_LENGTH = 150, 4000
SIMULATED_FRACTION, DISTORTED_FRACTION, MIXED_FRACTION = 0.3, 0.3, 0.15
CLEAN_FRACTION = 0.75  # of the examples of an idealised family
ECG_WEIGHT = 2.5  # at weight 1, some ECGs of the training data stay misclassified
MAX_DECIMATION = 8
MIN_VALID_SAMPLES = 30
ORIGINS = (*range(FOLD_COUNT), *FAMILIES)


@cache
def _load_sampling_table():
    """A collection counts less if its source has many, and more if it is a mixed archive of many groups."""
    table = load_series_table()
    collection_counts = table.groupby("source").collection.transform("nunique")
    group_counts = table.groupby("collection").group.transform("nunique")
    is_archive = table.groupby("collection").domain.transform("nunique") > 2
    weights = table.weight * collection_counts**-0.25 * np.where(is_archive, group_counts**0.5, 1)
    weights *= np.where(table.domain == "ecg", ECG_WEIGHT, 1)
    series = [mask_dropouts(x) for x in table["values"]]
    return series, np.array([np.cumsum(weights * (table.fold == fold)) for fold in range(FOLD_COUNT)])


def standardise(x):
    return (x - np.nanmean(x)) / np.nanstd(x)


def resample(x, step, rng):
    """Lower the rate by `step`: by taking samples, or means over intervals. Each is time-symmetric."""
    if rng.random() < 0.7:
        x = np.convolve(x, np.ones(round(step)) / round(step), "valid")
    if step == round(step):
        return x[:: int(step)]
    return np.interp(np.arange(0, len(x) - 1, step), np.arange(len(x)), x)


def draw_real_excerpt(length, rng, fold):
    series, cumulative_weights = _load_sampling_table()
    index = np.searchsorted(cumulative_weights[fold], rng.random() * cumulative_weights[fold, -1])
    x, step = series[index], 1
    if rng.random() < 0.5 and len(x) > 2 * MIN_LENGTH:
        step = draw_log_uniform(rng, 1, min(MAX_DECIMATION, len(x) / MIN_LENGTH))
        step = choose(rng, step, round(step))
    size = min(int(length * step), len(x))
    x = x[rng.integers(len(x) - size + 1) :][:size]
    return standardise(resample(x, step, rng) if step > 1 else x)


def compute_envelope(x, rng):
    """Return the root mean square of the increments in a symmetric window, or its logarithm."""
    width = rng.integers(2, max(3, min(12, len(x) // MIN_LENGTH + 2)))
    envelope = np.convolve(np.diff(x) ** 2, signal.windows.hann(2 * width + 1), "valid")[::width] ** 0.5
    return choose(rng, envelope, np.log(envelope + 0.02 * np.nanmean(envelope)))


def distort(x, rng):
    """Apply a random operation that a sensor or an analyst might, and that keeps the direction."""
    gain, factor = rng.uniform(-1, 1), rng.uniform(1.2, 3)
    operations = (
        lambda: choose(
            rng, np.exp(gain * np.clip(x, -5, 5)), np.arcsinh(3 * (x - gain)), np.clip(x, -2, 1 + gain)
        ),
        lambda: np.diff(x),
        lambda: compute_envelope(x, rng),
        lambda: np.nancumsum(x) + 0 * x,
        lambda: np.convolve(x, signal.windows.hann(rng.integers(4, 14)), "valid"),
        lambda: signal.resample_poly(x[: int(len(x) / factor) + 40], round(4 * factor), 4)[40:-40],
        lambda: (apply_causal_filter(np.nan_to_num(x), rng) + 0 * x)[20:],
    )
    return standardise(choose(rng, *operations)())


def degrade(x, rng):
    """Add noise, a trend, rounding and gaps, each at random."""
    n, roughness = len(x), np.nanstd(np.diff(x))
    if rng.random() < 0.35:
        noise = rng.normal(size=n)
        if rng.random() < 0.4:
            noise = standardise(apply_causal_filter(noise, rng))
        x = x + noise * choose(rng, 1, roughness) * draw_log_uniform(rng, 0.02, 0.7)
    if rng.random() < 0.1:
        x = x + standardise(np.cumsum(rng.normal(size=n))) * draw_log_uniform(rng, 0.3, 3)
    if rng.random() < 0.12:
        x = np.round(x / (roughness * draw_log_uniform(rng, 0.1, 1.5)) + rng.random())
    if rng.random() < 0.05:
        x = np.where(rng.random(n) < draw_log_uniform(rng, 0.001, 0.03), np.nan, x)
    return x


@cache
def _compute_origin_probabilities(excluded_origins, simulated_fraction):
    weights = np.r_[_load_sampling_table()[1][:, -1], [frequency for _, frequency in FAMILIES.values()]]
    weights *= [origin not in excluded_origins for origin in ORIGINS]
    real, simulated = np.split(weights, [FOLD_COUNT])
    return np.r_[
        (1 - simulated_fraction) * real / real.sum(), simulated_fraction * simulated / simulated.sum()
    ]


def draw_origin(rng, excluded_origins=(), simulated_fraction=SIMULATED_FRACTION):
    """Return a fold of real series, or the name of a family of simulators."""
    return ORIGINS[
        rng.choice(len(ORIGINS), p=_compute_origin_probabilities(excluded_origins, simulated_fraction))
    ]


def draw_example(rng, origin):
    """Return a series of a fold or a family, and draw again if it is constant or nearly all gaps."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        while True:
            x = _draw_candidate(rng, origin)
            if count_valid(x) >= MIN_VALID_SAMPLES and np.nanstd(x) > 0:
                return x


def _draw_candidate(rng, origin):
    length = int(draw_log_uniform(rng, MIN_LENGTH, MAX_LENGTH))
    is_simulated = origin in FAMILIES
    if is_simulated:
        x = standardise(FAMILIES[origin][0](length, rng).astype(float))
        if origin in IDEALISED_FAMILIES and rng.random() < CLEAN_FRACTION:
            return x
    else:
        x = draw_real_excerpt(length, rng, origin)
    if rng.random() < DISTORTED_FRACTION / (3 if is_simulated else 1):
        x = distort(x, rng)
    if not is_simulated and rng.random() < MIXED_FRACTION:
        other = draw_real_excerpt(length, rng, origin)
        size = min(len(x), len(other))
        x = standardise(x[:size] + other[:size] * choose(rng, -1, 1) * draw_log_uniform(rng, 0.2, 1))
    return degrade(x, rng) if count_valid(x) >= MIN_VALID_SAMPLES else x
