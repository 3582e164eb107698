"""Summed products of Gaussian features of scalars, from a few moments in each short interval of values.

The kernel is a sum over a grid of nodes of ``exp(-(a - node)**2) * exp(-(b - node)**2)``. Within an interval
each such feature is a polynomial, so the cost per sample is constant, however heavy the tails are.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, polynomial
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.stats.kernel_features import scale_by_bandwidth
from arrowts.stats.row_sums import make_row_adder

INTERVAL_WIDTH = 1.5  # bandwidths
TERM_COUNT = 10  # polynomial terms that approximate the kernel to 1e-7 within an interval
NODES_PER_INTERVAL, NODE_COUNT = 3, 18  # the second counts all nodes in the support of an interval
MAX_INTERVALS = 128  # so that an interval's index fits in a byte
ISOLATION_RADIUS = 6.0  # bandwidths
BLOCK_LENGTH = 64  # samples whose powers are held at once
PADDED_TERM_COUNT, PADDED_NODE_COUNT = 12, 20  # multiples of four, which fill SIMD registers
_add_powers = make_row_adder(1, PADDED_TERM_COUNT)
_add_features = make_row_adder(TERM_COUNT, PADDED_NODE_COUNT)

Bytes = NDArray[np.uint8]


class IntervalEncoding(NamedTuple):
    """Each sample's interval and its offset there, from -1 to 1, and each interval's first feature.

    Only the most populated intervals are kept. The last index marks all other samples, which are treated as
    isolated: their kernel with every other sample is zero.
    """

    indices: Bytes
    offsets: Floats
    feature_starts: Indices

    @classmethod
    def from_values(cls, x: Floats, bandwidth: float | None) -> IntervalEncoding:
        """Encode a column of values."""
        points, ordered = scale_by_bandwidth(x, bandwidth)
        centres, counts = _find_occupied_intervals(ordered[:, 0])
        if len(centres) > MAX_INTERVALS:  # drop all ties at the limit, so that -x is treated alike
            centres = centres[counts > np.sort(counts)[-MAX_INTERVALS - 1]]
        return cls(*_assign_intervals(points[:, 0], centres))

    def permute(self, order: Indices) -> IntervalEncoding:
        """Return the encoding with its samples permuted by `order`."""
        return IntervalEncoding(self.indices[order], self.offsets[order], self.feature_starts)


def sum_feature_products(f: IntervalEncoding, g: IntervalEncoding) -> Floats:
    """Return the products of two sides' rows, summed over the samples.

    The rows are ones; an indicator of isolated samples; and the features.
    """
    if f is g:
        moments, slots = _sum_powers(f.indices, f.offsets, len(f.feature_starts))
    else:
        moments, slots = _sum_cross_powers(
            f.indices, f.offsets, len(f.feature_starts), g.indices, g.offsets, len(g.feature_starts)
        )
    return _convert_moments(moments, slots, _fit_feature_polynomials(), f.feature_starts, g.feature_starts)


@cache
def _fit_feature_polynomials() -> Floats:
    """Return powers x PADDED_NODE_COUNT: the polynomial of each feature of an interval, then zeros."""
    chebyshev_points, spacing = chebyshev.chebpts1(TERM_COUNT), INTERVAL_WIDTH / NODES_PER_INTERVAL
    nodes = (np.arange(NODE_COUNT) - (NODE_COUNT - 1) / 2) * spacing
    gaussians = np.exp(-((chebyshev_points[:, None] * INTERVAL_WIDTH / 2 - nodes) ** 2)) * np.sqrt(
        spacing * np.sqrt(2 / np.pi)
    )
    coefficients = np.zeros((TERM_COUNT, PADDED_NODE_COUNT))
    coefficients[:, :NODE_COUNT] = polynomial.polyfit(chebyshev_points, gaussians, TERM_COUNT - 1)
    return coefficients


@kernel
def _find_occupied_intervals(ordered: Floats) -> tuple[Floats, Indices]:
    """Return the centres, in interval widths, and counts of the occupied intervals.

    `ordered` is sorted, with median 0. A value with no other within ISOLATION_RADIUS needs no interval.
    """
    centres, counts, interval_count = np.empty(len(ordered)), np.empty(len(ordered), np.intp), 0
    start = 0
    while start < len(ordered):
        centre, last, step = np.rint(ordered[start] / INTERVAL_WIDTH), start, 1
        while step:  # exponential search for the interval's last value
            if last + step < len(ordered) and np.rint(ordered[last + step] / INTERVAL_WIDTH) == centre:
                last, step = last + step, 2 * step
            else:
                step //= 2
        is_isolated = last == start
        for other in (start - 1, start + 1):
            is_isolated &= (
                not 0 <= other < len(ordered) or abs(ordered[other] - ordered[start]) > ISOLATION_RADIUS
            )
        if not is_isolated:
            centres[interval_count], counts[interval_count], interval_count = (
                centre,
                last + 1 - start,
                interval_count + 1,
            )
        start = last + 1
    return centres[:interval_count], counts[:interval_count]


@kernel
def _assign_intervals(x: Floats, centres: Floats) -> tuple[Bytes, Floats, Indices]:
    """Return the fields of IntervalEncoding. Nodes in the gaps between distant intervals are omitted.

    The offsets overwrite `x`: on a long series, a new allocation would cost more than this loop.
    """
    interval_count, central_index = len(centres), 0
    feature_starts = np.full(interval_count + 1, 2)
    for k in range(interval_count):
        distance = centres[k + 1] - centres[k] if k + 1 < interval_count else np.inf
        feature_starts[k + 1] = feature_starts[k] + int(min(NODES_PER_INTERVAL * distance, NODE_COUNT))
        central_index += centres[k] < 0
    indices = np.full(len(x), interval_count, np.uint8)
    for t in range(len(x) if interval_count else 0):
        position = x[t] / INTERVAL_WIDTH
        centre = np.rint(position)
        k = int(min(max(central_index + centre, 0), interval_count - 1))  # exact if no interval is empty
        while k and centres[k] > centre:
            k -= 1
        while k + 1 < interval_count and centres[k] < centre:
            k += 1
        if centres[k] == centre:
            indices[t], x[t] = k, 2 * (position - centre)
    for t in range(len(x)):
        x[t] = x[t] if indices[t] < interval_count else 0.0
    return indices, x, feature_starts


@kernel
def _sum_powers(indices: Bytes, offsets: Floats, interval_count: int) -> tuple[Floats, Indices]:
    """Like `_sum_cross_powers` of a sample with itself, where a product of powers is one power."""
    sums = np.zeros((interval_count, 2 * TERM_COUNT))
    for t in range(len(indices)):
        interval, value, power = np.uintp(indices[t]), offsets[t], 1.0
        for p in range(TERM_COUNT):
            sums[interval, 2 * p] += power
            sums[interval, 2 * p + 1] += power * value
            power *= value * value
    moments = np.zeros((interval_count, TERM_COUNT, PADDED_TERM_COUNT))
    slots = np.full((interval_count, interval_count), -1)
    for i in range(interval_count):
        slots[i, i] = i
        for p in range(TERM_COUNT):
            for q in range(TERM_COUNT):
                moments[i, p, q] = sums[i, p + q]
    return moments, slots


@kernel
def _sum_cross_powers(
    f_indices: Bytes,
    f_offsets: Floats,
    f_interval_count: int,
    g_indices: Bytes,
    g_offsets: Floats,
    g_interval_count: int,
) -> tuple[Floats, Indices]:
    """Return the summed products of powers in each occupied pair of intervals, and each pair's index."""
    slots, pair_count = np.full((f_interval_count, g_interval_count), -1), 0
    for t in range(len(f_indices)):
        if slots[f_indices[t], g_indices[t]] < 0:
            slots[f_indices[t], g_indices[t]] = pair_count
            pair_count += 1
    moments = np.zeros((pair_count, TERM_COUNT, PADDED_TERM_COUNT))
    f_powers, g_powers = np.zeros((BLOCK_LENGTH, TERM_COUNT)), np.zeros((BLOCK_LENGTH, PADDED_TERM_COUNT))
    for start in range(0, len(f_indices), BLOCK_LENGTH):
        length = min(BLOCK_LENGTH, len(f_indices) - start)
        for k in range(length):  # a separate loop, since a vector load after scalar stores would stall
            f_offset, g_offset, f_power, g_power = f_offsets[start + k], g_offsets[start + k], 1.0, 1.0
            for p in range(TERM_COUNT):
                f_powers[k, p], g_powers[k, p] = f_power, g_power
                f_power, g_power = f_power * f_offset, g_power * g_offset
        for k in range(length):
            slot = slots[f_indices[start + k], g_indices[start + k]]
            for p in range(TERM_COUNT):
                row_start = (slot * TERM_COUNT + p) * PADDED_TERM_COUNT
                _add_powers(
                    moments, row_start, g_powers, k * PADDED_TERM_COUNT, f_powers, k * TERM_COUNT + p, 1
                )
    return moments, slots


@kernel
def _convert_moments(
    moments: Floats, slots: Indices, polynomials: Floats, f_starts: Indices, g_starts: Indices
) -> Floats:
    """Convert products of powers to products of rows: first on the side of f, then on that of g."""
    height, width, f_last, g_last = f_starts[-1], g_starts[-1], len(f_starts) - 1, len(g_starts) - 1
    # Each buffer has a spare row, since the padding of `polynomials` adds zeros past the end of a row.
    total = np.zeros((height + 1, width))
    partial = np.zeros((TERM_COUNT + 1, height))  # for one interval of g: its powers x the rows of f
    for j in range(len(g_starts)):
        for i in range(len(f_starts)):
            slot = slots[i, j]
            for q in range(TERM_COUNT if slot >= 0 else 0):
                partial[q, 0] += moments[slot, 0, q]
                if i == f_last:
                    partial[q, 1] += moments[slot, 0, q]
                else:
                    column, start = slot * TERM_COUNT * PADDED_TERM_COUNT + q, q * height + f_starts[i]
                    _add_features(partial, start, polynomials, 0, moments, column, PADDED_TERM_COUNT)
        for row in range(height):
            if partial[0, row] == 0:  # this feature is zero on every sample of the interval
                continue
            total[row, 0] += partial[0, row]
            if j == g_last:
                total[row, 1] += partial[0, row]
            else:
                _add_features(total, row * width + g_starts[j], polynomials, 0, partial, row, height)
            for q in range(TERM_COUNT):
                partial[q, row] = 0.0
    return total[:height]
