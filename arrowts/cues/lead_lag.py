"""The fixed features of the series network: whether one band, or its amplitude, leads another.

A feature is the sum of ``u(t) * (future - past)``, where those are exponentially weighted means of another
row ``v``. It reaches further in time than a window of the trunk.
"""

from itertools import combinations

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.cues import pyramid
from arrowts.cues.pyramid import Floats32, Level

SHORT_DECAY, LONG_DECAY = 0.4, 0.8
# The first two rows keep their sign, and so change it with the polarity. The next two are rectified.
SOURCE_ROWS = (pyramid.VALUE, pyramid.HIGHPASS) * 2 + tuple(range(pyramid.ENVELOPE, pyramid.ROW_COUNT))
PAIRS = np.array(list(combinations(range(len(SOURCE_ROWS)), 2)))
POLARITY_SIGNS = np.repeat(np.where(PAIRS < 2, -1, 1).prod(axis=1), 2)
VARIANCE_FLOOR = 1e-3


def sum_lead_lag_features(level: Level, bin_indices: Indices, bin_count: int) -> Floats:
    """Return bins x features. `bin_indices` has the bin of each sample of `level`, and -1 in a gap."""
    return _sum_lead_lag_products(level.rows, bin_indices, bin_count)


@kernel
def _sum_lead_lag_products(rows: Floats32, bin_indices: Indices, bin_count: int) -> Floats:
    n = len(bin_indices)
    sources, changes = (
        np.empty((len(SOURCE_ROWS), n), np.float32),
        np.empty((len(SOURCE_ROWS), 2, n), np.float32),
    )
    mask, means = (bin_indices >= 0).astype(np.float32), np.empty((4, n), np.float32)
    for index, row in enumerate(SOURCE_ROWS):
        source, count, total, square = sources[index], 0.0, 0.0, 0.0
        for t in range(n):
            source[t] = abs(rows[row, t]) if 2 <= index < 4 else rows[row, t]
            count, total, square = count + mask[t], total + source[t], square + np.float64(source[t]) ** 2
        mean = total / count
        gain = 1 / np.sqrt(square / count - mean**2 + VARIANCE_FLOOR)
        for t in range(n):
            source[t] = (source[t] - mean) * gain * mask[t]
        _compute_exponential_means(source, mask, means)
        for decay_index in range(2):
            for t in range(n):
                changes[index, decay_index, t] = means[2 + decay_index, t] - means[decay_index, t]

    sums, start = np.zeros((bin_count, 2 * len(PAIRS))), 0
    for stop in range(1, n + 1):
        if stop < n and bin_indices[stop] == bin_indices[start]:
            continue
        for pair in range(len(PAIRS) if bin_indices[start] >= 0 else 0):
            first, second, short_total, long_total = PAIRS[pair, 0], PAIRS[pair, 1], 0.0, 0.0
            for t in range(np.uintp(start), np.uintp(stop)):
                short_total += np.float64(sources[first, t]) * changes[second, 0, t]
                long_total += np.float64(sources[first, t]) * changes[second, 1, t]
            sums[bin_indices[start], 2 * pair] += short_total
            sums[bin_indices[start], 2 * pair + 1] += long_total
        start = stop
    return sums


@kernel
def _compute_exponential_means(x: Floats32, mask: Floats32, out: Floats32) -> None:
    """Write the means of the past at both decays, and then those of the future. A gap resets them."""
    short_past = long_past = short_future = long_future = 0.0
    for t in range(len(x)):  # four independent recursions in one loop hide each other's latency
        mirror = len(x) - 1 - t
        out[0, t], out[1, t], out[2, mirror], out[3, mirror] = (
            short_past,
            long_past,
            short_future,
            long_future,
        )
        short_past = SHORT_DECAY * mask[t] * short_past + (1 - SHORT_DECAY) * x[t]
        long_past = LONG_DECAY * mask[t] * long_past + (1 - LONG_DECAY) * x[t]
        short_future = SHORT_DECAY * mask[mirror] * short_future + (1 - SHORT_DECAY) * x[mirror]
        long_future = LONG_DECAY * mask[mirror] * long_future + (1 - LONG_DECAY) * x[mirror]
