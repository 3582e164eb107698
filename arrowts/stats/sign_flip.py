"""The sign-flip (block-reversal) randomisation test of time reversibility.

The series is divided into B blocks. The vector ``d[b]`` holds block b's sums of time-antisymmetric terms, so
reversing that block negates it; no samples are rearranged, and no artificial discontinuity enters a term. The
null hypothesis is that the process is reversible. If the blocks are also independent, ``(d[1], ..., d[B])``
then has the same distribution as ``(s[1] d[1], ..., s[B] d[B])`` for all signs s in {-1, +1}**B. With::

    D(s) = sum_b s[b] d[b]
    T(s) = g(D(s)) / v(s)
    p = (1 + #{r : T(s_r) >= T(1, ..., 1)}) / (1 + R)

for R uniform random sign vectors s_r, the test is exact for independent blocks and approximate for weakly
dependent ones. Here g is the measure's squared norm, and v(s), from `estimate_variance_inflation`,
studentises it. (A measure that pools features combines their z-scores, each divided by ``sqrt(v(s))``.)
Since ``T(-s) = T(s)``, the smallest attainable p-value is about ``2**(1 - B)``.

This module selects B. `block_sums` forms the blocks, `signed_sums` draws the signs and computes D and v, and
`arrowts.reversibility.sign_flip_test` computes T and p. G is the Gram matrix ``G[a, b] = d[a] @ d[b]``.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts._utils.row_batches import stack_rows
from arrowts.stats.binning import BIN_COUNT

MIN_BLOCKS, MAX_BLOCKS = 7, 63
# The lower bound on B is one block per SAMPLES_PER_REQUIRED_BLOCK samples, up to MAX_REQUIRED_BLOCKS.
SAMPLES_PER_REQUIRED_BLOCK, MAX_REQUIRED_BLOCKS = 25, 15
SPANS_PER_BLOCK, CORRELATION_TIMES_PER_BLOCK = 2, 2
MIN_OSCILLATION_COUNT = 3
# exp(SHARPNESS * z**2) is proportional to the Bayes factor for effects of 1.5 standard errors.
SHARPNESS = 0.35
RELATIVE_TOLERANCE = 1e-9  # relative to trace(G)


def estimate_correlation_time(x: Floats, *, of_increments: bool = False) -> Any:
    """Return the correlation time in samples, along the last axis: the sum of squared autocorrelations."""
    length = fft.next_fast_len(x.shape[-1] - of_increments, real=True)
    rows = _centre_rows(stack_rows(x.reshape(-1, x.shape[-1])), of_increments, length)
    times = _sum_squared_autocorrelations(np.fft.rfft(rows))
    return times if x.ndim == 2 else times.reshape(x.shape[:-1])[()]


@kernel
def _centre_rows(rows: Floats, of_increments: bool, length: int) -> Floats:
    """Return centred rows of `length` samples, with zeros for gaps, in units whose powers cannot overflow."""
    out, size = np.empty((len(rows), length)), rows.shape[1] - of_increments
    for row in range(len(rows)):
        x, centred, count, total, magnitude = rows[row], out[row], 0.0, 0.0, 0.0
        for t in range(size):
            centred[t] = x[t + 1] - x[t] if of_increments else x[t]
        for t in range(size):
            value = 0.0 if np.isnan(centred[t]) else centred[t]
            count += 0.0 if np.isnan(centred[t]) else 1.0
            total, magnitude = total + value, magnitude + abs(value)
        mean, gain = total / max(count, 1.0), 1 / magnitude if magnitude else 0.0
        for t in range(size):
            centred[t] = 0.0 if np.isnan(centred[t]) else (centred[t] - mean) * gain
        for t in range(size, length):
            centred[t] = 0.0
    return out


@kernel
def _sum_squared_autocorrelations(spectra: NDArray[np.complex128]) -> Floats:
    out = np.empty(len(spectra))
    for row in range(len(spectra)):
        total = square = 0.0
        for k in range(spectra.shape[1]):
            power = spectra[row, k].real ** 2 + spectra[row, k].imag ** 2
            total, square = total + power, square + power * power
        # The sampling noise of a periodogram doubles its mean square.
        out[row] = spectra.shape[1] * square / (2 * total * total) if total else 1.0
    return out


def get_min_block_count(sample_count: int) -> int:
    """Return the odd lower bound on the block count.

    It overrides the correlation time, because the autocorrelation of a periodic series does not decay.
    """
    return min(max(sample_count // SAMPLES_PER_REQUIRED_BLOCK, MIN_BLOCKS), MAX_REQUIRED_BLOCKS) | 1


def get_max_block_count(sample_count: int, span: int, correlation_time: float) -> int:
    """Return the odd block count for blocks of ``2 * max(span, correlation_time)`` samples.

    `span` is the number of samples that one term covers. The count is clipped to its bounds.
    """
    return _fit_blocks(sample_count, span, correlation_time, get_min_block_count(sample_count))


def choose_block_counts(z: Floats, span: int, correlation_times: Floats) -> Indices:
    """Return `get_max_block_count` for each item of series x channels x time, bounded by its oscillations.

    A block must contain a full oscillation of some channel. Each series has one or more `correlation_times`.
    """
    return _choose_block_counts(
        z, span, correlation_times.reshape(len(z), -1), get_min_block_count(z.shape[2])
    )


@kernel
def _fit_blocks(sample_count: int, span: int, correlation_time: float, min_count: int) -> int:
    block_length = max(SPANS_PER_BLOCK * span, CORRELATION_TIMES_PER_BLOCK * correlation_time)
    return int(min(max(sample_count / block_length, min_count), MAX_BLOCKS)) | 1


@kernel
def _choose_block_counts(z: Floats, span: int, correlation_times: Floats, min_count: int) -> Indices:
    counts = np.empty(len(z), np.intp)
    for series in range(len(z)):
        mean_time, oscillation_count = 0.0, MIN_OSCILLATION_COUNT
        for index in range(correlation_times.shape[1]):
            mean_time += correlation_times[series, index] / correlation_times.shape[1]
        for channel in range(z.shape[1]):
            x, change_count, step_count = (
                z[series, channel],
                0,
                0,
            )  # of the increments' sign; nonzero increments
            for t in range(len(x) - 2):
                change_count += (x[t + 1] > x[t]) != (x[t + 2] > x[t + 1])
            for t in range(len(x) - 1):
                step_count += abs(x[t + 1] - x[t]) > 0
            if step_count < len(x) - 1:  # Ties and gaps have no sign, so the last sign is carried over them.
                change_count = last_sign = 0
                for t in range(len(x) - 1):
                    sign = int(x[t + 1] > x[t]) - int(x[t + 1] < x[t])
                    change_count += sign * last_sign < 0
                    last_sign = sign if sign else last_sign
            oscillation_count = max(oscillation_count, change_count // 2)
        counts[series] = min(_fit_blocks(z.shape[2], span, mean_time, min_count), oscillation_count | 1)
    return counts


def count_blocks_of_length(sample_count: int, block_length: int) -> int:
    """Return the odd number of blocks of about `block_length` samples, up to the number of bins."""
    return min(sample_count // block_length | 1, BIN_COUNT)
