"""Ordinal patterns of short windows, against those of the reversed series."""

from collections.abc import Sequence
from functools import cache
from itertools import product

import numpy as np

from arrowts._utils.arrays import Floats, Indices, as_sample
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.jit import kernel
from arrowts.reversibility.measures.asymmetry import MeasureOutput
from arrowts.reversibility.measures.divergences import KolmogorovSmirnov, PatternCounts, make_jensen_shannon
from arrowts.reversibility.measures.embedding import get_window_span
from arrowts.stats.binning import Codes

MAX_LENGTH = 6
BATCH_SIZE = 1024  # windows that stay in the L1 cache
SYMMETRY_TOLERANCE = 1e-5


def ordinal(z: Floats, *, length: int = 3, lag: int = 1) -> MeasureOutput:
    """The Jensen-Shannon divergence, in bits, between the ordinal patterns of each direction.

    Equal values share a rank, so a tie is neither a rise nor a fall.

    Martinez, Herrera-Diestra and Chavez (2018), Detection of time reversibility in time series by ordinal
    patterns analysis, Chaos 28; ties as in Bian and others (2012), Phys. Rev. E 85.
    """
    span = get_window_span(z.T, check_count("length", length, 2, MAX_LENGTH), lag)
    pattern_indices, reversed_codes = _build_pattern_tables(length)
    codes = _encode_ordinal_patterns(z.reshape(-1, z.shape[-1]), length, lag, pattern_indices)
    counts = PatternCounts(codes if z.ndim > 1 else codes[0], None, len(reversed_codes), reversed_codes)
    return make_jensen_shannon(counts, span)


def continuous_ordinal(z: Floats, *, pattern: Sequence[float] = (-1, 1, 0), lag: int = 1) -> MeasureOutput:
    """The Kolmogorov-Smirnov distance between each direction's distances of the windows from `pattern`.

    Windows and pattern are scaled to run from -1 to 1, and their distance is half the mean absolute
    difference. A flat window is all zeros. The default pattern is a jump that decays.

    Zanin (2023), Continuous ordinal patterns: creating a bridge between ordinal analysis and deep learning,
    Chaos 33.
    """
    template = as_sample(pattern, "pattern", min_length=2)
    low, high = template.min(), template.max()
    template = (2 * template - (low + high)) / (high - low or 1.0)
    if np.abs(template - template[::-1]).max() < SYMMETRY_TOLERANCE:
        raise InputError(f"pattern must differ from its reverse; got {pattern!r}")
    span = get_window_span(z, len(template), lag)
    return KolmogorovSmirnov(*_compute_template_distances(z, template, lag), span)


@cache
def _build_pattern_tables(length: int) -> tuple[Indices, Indices]:
    """Return the pattern index of each rank code, and the index of each pattern's reverse."""
    windows = np.array(list(product(range(length), repeat=length)))
    ranks = np.unique((windows[:, :, None] > windows[:, None]).sum(axis=2), axis=0)
    pattern_indices, radix_powers = np.full(length**length, -1), length ** np.arange(length)[::-1]
    pattern_indices[ranks @ radix_powers] = np.arange(len(ranks))
    return pattern_indices, pattern_indices[ranks[:, ::-1] @ radix_powers]


@kernel
def _encode_ordinal_patterns(rows: Floats, length: int, lag: int, pattern_indices: Indices) -> Codes:
    """Look up each window's ranks, the counts of smaller values, as digits. A window with a gap is -1."""
    span, radix_powers = (length - 1) * lag, np.ones(length, np.int32)
    for i in range(length - 1, 0, -1):
        radix_powers[i - 1] = radix_powers[i] * length
    all_codes = np.zeros((len(rows), rows.shape[1] - span), np.int32)
    for row in range(len(rows)):
        z, codes = rows[row], all_codes[row]
        for start in range(0, len(codes), BATCH_SIZE):
            batch = codes[start : start + BATCH_SIZE]
            for i in range(length):
                for j in range(i):
                    a, b = z[start + i * lag :], z[start + j * lag :]
                    above, below = radix_powers[i], radix_powers[j]
                    for t in range(len(batch)):
                        batch[t] += above * (b[t] < a[t]) + below * (a[t] < b[t])
            for t in range(len(batch)):
                batch[t] = pattern_indices[np.uintp(batch[t])]
        gap_count = 0
        for t in range(len(z)):
            gap_count += np.isnan(z[t])
        for t in range(len(z) if gap_count else 0):
            for window in range(max(t - span, 0), min(t + 1, len(codes)) if np.isnan(z[t]) else 0):
                codes[window] = -1
    return all_codes


@kernel
def _compute_template_distances(z: Floats, template: Floats, lag: int) -> tuple[Floats, Floats]:
    """Return each scaled window's distance from `template` and from its reverse, or NaN across a gap."""
    span = (len(template) - 1) * lag
    forward, backward, last_gap = np.empty(len(z) - span), np.empty(len(z) - span), -1
    for t in range(len(z)):
        last_gap = t if np.isnan(z[t]) else last_gap
        if t < span:
            continue
        low, high, forward_sum, backward_sum = z[t], z[t], 0.0, 0.0
        for k in range(len(template)):
            low, high = min(low, z[np.uintp(t - k * lag)]), max(high, z[np.uintp(t - k * lag)])
        gain = 1 / (high - low) if high > low else 0.0
        for k in range(len(template)):
            value = (2 * z[np.uintp(t - span + k * lag)] - (low + high)) * gain
            forward_sum, backward_sum = (
                forward_sum + abs(value - template[k]),
                backward_sum + abs(value - template[len(template) - 1 - k]),
            )
        scale = np.nan if last_gap >= t - span else 0.5 / len(template)
        forward[t - span], backward[t - span] = forward_sum * scale, backward_sum * scale
    return forward, backward
