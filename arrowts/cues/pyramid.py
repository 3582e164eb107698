"""The input of the series network: a pyramid of time scales, with the same normalised rows at each.

Every step commutes with time reversal and with a change of units. Each gap-free segment is decimated alone.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices, standardise
from arrowts._utils.jit import kernel

Floats32 = NDArray[np.float32]

LEVEL_COUNT = 8
RADIUS = 4  # of a window, in samples of its level
MIN_WINDOW_COUNT = 8
MAX_AR_ORDER, SAMPLES_PER_LAG = 8, 10
REFLECTION_SHRINKAGE = 2.0  # a reflection coefficient with this squared z-score is halved
NOISE_FLOOR = 1e-6  # as a fraction of a level's variance; keeps rounding errors from being whitened
SCALE_FLOOR = 1e-4  # in standard deviations of the level
ROW_COUNT = 8
VALUE, HIGHPASS, INCREMENT, FORWARD, BACKWARD, ENVELOPE, FINER_ENVELOPE, MEAN_ENVELOPE = range(ROW_COUNT)


class Level(NamedTuple):
    """One time scale.

    Attributes
    ----------
    rows : ndarray of shape (ROW_COUNT, n)
        Centred, scaled and compressed; zero where a value is undefined.
    times : ndarray of shape (n,)
        The position of each sample in the series, NaN in a gap.
    log_scales : ndarray of shape (ROW_COUNT,)
        The logarithm of the factor by which each row was divided.
    """

    rows: Floats32
    times: Floats
    log_scales: Floats


def iter_levels(values: Floats) -> Iterator[Level]:
    """Yield the levels of a series that is not constant, finest first. NaN marks a gap."""
    state = np.zeros((4, len(values)))
    state[0] = standardise(values)
    state[1] = np.arange(len(values)) + 0 * state[0]
    for index in range(LEVEL_COUNT):
        if np.count_nonzero(state[0] == state[0]) < 2 * RADIUS + MIN_WINDOW_COUNT:
            return
        rows, log_scales = _compute_rows(state, index)
        yield Level(rows, state[1], log_scales)
        state = _decimate_segments(state)


@kernel
def assign_bins(times: Floats, length: int, bin_count: int) -> Indices:
    """Return which of an odd number of equal bins of `length` samples holds each time; -1 for NaN."""
    indices = np.empty(len(times), np.intp)
    for t in range(len(times)):
        # Rounding from the centre keeps the bins symmetric under reversal.
        offset = (times[t] - (length - 1) / 2) * bin_count / length
        indices[t] = -1 if np.isnan(offset) else bin_count // 2 + int(np.rint(offset))
    return indices


@kernel
def _compute_rows(state: Floats, level_index: int) -> tuple[Floats32, Floats]:
    """Return a level's rows and their log scales, and add its envelope to `state`.

    The rows of `state` are the values, their times, the envelope of the previous level, and the sum of the
    envelopes of all previous levels.
    """
    x, n = state[0].copy(), state.shape[1]
    raw = np.full((ROW_COUNT, n), np.nan)
    mean, scale = _compute_mean_and_deviation(x)
    for t in range(n):
        raw[VALUE, t] = raw[FORWARD, t] = raw[BACKWARD, t] = x[t] = (x[t] - mean) / (scale + SCALE_FLOOR)
    for t in range(n - 1):
        raw[INCREMENT, t] = x[t + 1] - x[t]
    for t in range(n - 2 * RADIUS):
        total = 0.0
        for lag in range(2 * RADIUS + 1):
            total += x[t + lag]
        raw[HIGHPASS, t + RADIUS] = x[t + RADIUS] - total / (2 * RADIUS + 1)
    _run_burg_lattice(raw[FORWARD], raw[BACKWARD])

    rows, log_scales = np.empty((ROW_COUNT, n), np.float32), np.empty(ROW_COUNT)
    for row in range(ENVELOPE):
        mean, scale = _compute_mean_and_deviation(raw[row])
        if row in (FORWARD, BACKWARD):  # one scale for both, since their difference is evidence
            scale = (scale + _compute_mean_and_deviation(raw[FORWARD + BACKWARD - row])[1]) / 2
        log_scales[row] = _compress_row(raw[row], mean, scale, rows[row])
    for t in range(n):
        forward, backward = abs(rows[FORWARD, t]), abs(rows[BACKWARD, t])
        is_one_sided = np.isnan(raw[FORWARD, t]) or np.isnan(raw[BACKWARD, t])
        envelope = (forward + backward) * (1.0 if is_one_sided else 0.5) + 0 * x[t]
        raw[ENVELOPE, t], raw[FINER_ENVELOPE, t] = envelope, state[2, t]
        raw[MEAN_ENVELOPE, t] = state[3, t] / max(level_index, 1)
        state[2, t], state[3, t] = envelope, state[3, t] + envelope
    for row in range(ENVELOPE, ROW_COUNT):
        mean, scale = _compute_mean_and_deviation(raw[row])
        log_scales[row] = _compress_row(raw[row], mean, scale + 0.01, rows[row])
    return rows, log_scales


@kernel
def _compute_mean_and_deviation(x: Floats) -> tuple[float, float]:
    """Return the mean and the mean absolute deviation, ignoring NaN."""
    count, total, deviation = 0.0, 0.0, 0.0
    for t in range(len(x)):
        count += 0.0 if np.isnan(x[t]) else 1.0
        total += 0.0 if np.isnan(x[t]) else x[t]
    mean = total / max(count, 1.0)
    for t in range(len(x)):
        deviation += 0.0 if np.isnan(x[t]) else abs(x[t] - mean)
    return mean, deviation / max(count, 1.0)


@kernel
def _compress_row(x: Floats, mean: float, scale: float, out: Floats32) -> float:
    """Write ``u / (1 + u**2 / 2)**(3 / 8)`` for the standardised ``u``, and return the log scale."""
    gain = 1 / (scale + SCALE_FLOOR)
    for t in range(len(x)):
        u = np.float32(0.0 if np.isnan(x[t]) else (x[t] - mean) * gain)
        root = np.sqrt(np.sqrt(np.float32(1) + u * u * np.float32(0.5)))
        out[t] = u / (root * np.sqrt(root))
    return -np.log(gain)


@kernel
def _run_burg_lattice(forward: Floats, backward: Floats) -> None:
    """Replace two copies of a series by its forward and backward prediction errors, by Burg's method."""
    n, valid_count = len(forward), 0
    for value in forward:  # compiles faster than numpy.count_nonzero
        valid_count += not np.isnan(value)
    for order in range(1, min(MAX_AR_ORDER, valid_count // SAMPLES_PER_LAG) + 1):
        later, earlier = forward[order:], backward[: n - order]
        count, cross, energy = 0.0, 0.0, 0.0
        for t in range(n - order):
            product = later[t] * earlier[t]
            count += 0.0 if np.isnan(product) else 1.0
            cross += 0.0 if np.isnan(product) else product
            energy += 0.0 if np.isnan(product) else later[t] ** 2 + earlier[t] ** 2
        reflection = 2 * cross / (energy + NOISE_FLOOR * valid_count)
        squared_z = count * reflection**2 / (1 - reflection**2 + NOISE_FLOOR)
        reflection *= squared_z / (squared_z + REFLECTION_SHRINKAGE)
        for t in range(n - order):
            later[t], earlier[t] = later[t] - reflection * earlier[t], earlier[t] - reflection * later[t]
        forward[order - 1] = backward[n - order] = np.nan


@kernel
def _decimate_segments(state: Floats) -> Floats:
    """Halve the rate of each segment that is long enough for a window, and leave one NaN after each."""
    n = state.shape[1]
    out, size, start = np.full((len(state), n // 2 + n // (4 * RADIUS) + 1), np.nan), 0, 0
    for stop in range(n + 1):
        if stop < n and not np.isnan(state[0, stop]):
            continue
        count, is_odd = (stop - start) // 2, (stop - start) % 2
        if count > 2 * RADIUS:
            for row in range(len(state)):
                source, target = state[row, start:stop], out[row, size : size + count]
                for t in range(count):  # an odd length takes the taps (1, 2, 1) / 4, to stay symmetric
                    pair = source[2 * t] + source[2 * t + 1]
                    target[t] = (pair + source[2 * t + is_odd] + source[2 * t + 1 + is_odd]) / 4
            size += count + 1
        start = stop + 1
    return out[:, : max(size - 1, 0)].copy()
