"""Gaussian kernel matrices and their sums, with an exponential function that vectorises."""

import math

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel

RESIDUAL_TOLERANCE = 1e-7
MAX_EXP_ARGUMENT = 60.0  # clamping avoids slow subnormal numbers in products
LOG_TWO = math.log(2)
MIN_EXPONENT = -MAX_EXP_ARGUMENT / LOG_TWO
EXP2_COEFFICIENTS = tuple(
    Chebyshev.interpolate(np.exp2, 9, (-0.5, 0.5)).convert(kind=Polynomial).coef[::-1].tolist()
)
PIVOT_TIE_RATIO = 0.99
FLOAT64_EXPONENT_BIAS, FLOAT64_MANTISSA_BITS = 1023, 52
GRID_SPACING, TAP_COUNT = 0.44, 24  # the quadrature of `compute_kernel_means`


@kernel
def _exp_negative(x: float) -> float:
    """Return exp(-x) to 13 digits, as a power of 2, by range reduction and a polynomial."""
    clamped = max(x * (-1 / LOG_TWO), MIN_EXPONENT)
    exponent, total = np.rint(clamped), EXP2_COEFFICIENTS[0]
    for coefficient in EXP2_COEFFICIENTS[1:]:
        total = total * (clamped - exponent) + coefficient
    # Added to 2**52, an integer becomes the low bits of the mantissa.
    bits = np.float64(exponent + (2.0**FLOAT64_MANTISSA_BITS + FLOAT64_EXPONENT_BIAS)).view(np.int64)
    return total * np.int64(bits << FLOAT64_MANTISSA_BITS).view(np.float64)


@kernel
def compute_gaussian_kernel_matrix(centres: Floats, columns: Floats) -> Floats:
    """Return ``exp(-|centre - column|**2 / 2)`` for each row of `centres` and each column."""
    out = np.zeros((len(centres), columns.shape[1]))
    for i in range(len(centres)):
        row = out[i]
        for axis in range(len(columns)):
            values, origin = columns[axis], centres[i, axis]
            for j in range(len(row)):
                row[j] += (values[j] - origin) ** 2
        for j in range(len(row)):
            row[j] = _exp_negative(row[j] / 2)
    return out


def select_landmarks(points: Floats, max_rank: int) -> tuple[Indices, Floats]:
    """Run a pivoted Cholesky factorisation of the kernel; return the pivots and their inverse factor.

    The pivot maximises the residual diagonal times the kernel's row sum. Without that density weighting,
    outliers would exhaust `max_rank`.
    """
    size, max_rank = len(points), min(max_rank, len(points))
    kernel_matrix = compute_gaussian_kernel_matrix(points, points.T.copy())
    pivots, inverse = np.empty(max_rank, np.intp), np.zeros((max_rank, max_rank))
    rank = _factorise_kernel(
        kernel_matrix, kernel_matrix.sum(axis=0), np.ones(size), np.empty((max_rank, size)), pivots, inverse
    )
    return pivots[:rank], inverse[:rank, :rank].copy()


@kernel
def _factorise_kernel(
    kernel_matrix: Floats,
    kernel_row_sums: Floats,
    residual_diagonal: Floats,
    factor: Floats,
    pivots: Indices,
    inverse: Floats,
) -> int:
    """Fill the last three arrays, and return the rank. The caller allocates, which compiles faster."""
    max_rank, size = factor.shape
    for rank in range(max_rank):
        largest = 0.0
        for j in range(size):
            largest = max(
                largest,
                residual_diagonal[j] * kernel_row_sums[j]
                if residual_diagonal[j] >= RESIDUAL_TOLERANCE
                else 0.0,
            )
        if largest == 0:
            return rank
        pivot = 0  # Near ties go to the first row, so that rounding cannot change the landmarks.
        while (
            residual_diagonal[pivot] < RESIDUAL_TOLERANCE
            or residual_diagonal[pivot] * kernel_row_sums[pivot] < PIVOT_TIE_RATIO * largest
        ):
            pivot += 1
        column, inverse_row, root = factor[rank], inverse[rank], np.sqrt(residual_diagonal[pivot])
        for j in range(size):
            column[j] = kernel_matrix[pivot, j] / root
        inverse_row[rank] = 1 / root
        for k in range(rank):
            weight, earlier, earlier_inverse_row = factor[k, pivot] / root, factor[k], inverse[k]
            for j in range(size):
                column[j] -= weight * earlier[j]
            for j in range(k + 1):
                inverse_row[j] -= weight * earlier_inverse_row[j]
        for j in range(size):
            residual_diagonal[j] -= column[j] ** 2
        pivots[rank] = pivot
    return max_rank


@kernel
def compute_mirror_contrasts(vectors: Floats, edges: Indices) -> Floats:
    """Return the lower triangle of bins x bins of the summed ``k(u, v) - k(u, reversed v)``.

    A vector is a column, and the kernel is ``exp(-|u - v|**2)``.
    """
    length, count = vectors.shape
    sums = np.zeros((len(edges) - 1, len(edges) - 1))
    # Each exponent, to base 2, is the dot product of the vectors' even parts, plus or minus that of their odd
    # parts, plus both `offsets`. The loop with the exponentials adds only the outermost and middle parts.
    pair_count, gain = length // 2, math.sqrt(1 / LOG_TWO)
    parts, offsets, totals = np.zeros((2 * pair_count + 3, count)), np.zeros(count), np.empty(count)
    middle, inner_even, inner_odd = parts[-3], parts[-2], parts[-1]
    for j in range(count):
        for k in range(pair_count):
            parts[2 * k, j] = gain * (vectors[k, j] + vectors[length - 1 - k, j])
            parts[2 * k + 1, j] = gain * (vectors[k, j] - vectors[length - 1 - k, j])
        middle[j] = gain * math.sqrt(2) * vectors[pair_count, j] * (length % 2)
        for k in range(length):
            offsets[j] -= vectors[k, j] ** 2 / LOG_TWO
        inner_even[j] = offsets[j]
    for bin_index in range(len(sums)):
        stop = edges[bin_index + 1]
        for j in range(stop):
            totals[j] = 0.0
        for i in range(edges[bin_index], stop):
            for k in range(1, pair_count):
                even, odd, u, v = parts[2 * k], parts[2 * k + 1], parts[2 * k, i], parts[2 * k + 1, i]
                for j in range(stop):
                    inner_even[j] = (inner_even[j] if k > 1 else offsets[j]) + u * even[j]
                    inner_odd[j] = (inner_odd[j] if k > 1 else 0.0) + v * odd[j]
            even, odd, u, v, centre, offset = (
                parts[0],
                parts[1],
                parts[0, i],
                parts[1, i],
                middle[i],
                offsets[i],
            )
            for j in range(stop):
                kept, negated = (
                    inner_even[j] + offset + u * even[j] + centre * middle[j],
                    inner_odd[j] + v * odd[j],
                )
                # The compiler cancels LOG_TWO against the change of base in the exponential.
                totals[j] += _exp_negative(-LOG_TWO * (kept + negated)) - _exp_negative(
                    -LOG_TWO * (kept - negated)
                )
        for other_bin_index in range(bin_index + 1):
            for j in range(edges[other_bin_index], edges[other_bin_index + 1]):
                sums[bin_index, other_bin_index] += totals[j]
    return sums


@kernel
def compute_kernel_means(x: Floats) -> Floats:
    """Return ``mean(exp(-(x[i] - x)**2 / 2))`` for each i, to about 1e-10.

    The kernel is the integral over u of ``exp(-(a - u)**2) * exp(-(b - u)**2)``, up to a constant, and
    the trapezoid rule on a coarse grid gets that integral almost exactly. Each value is scattered to
    its nearest nodes, and the totals are then gathered from them. The grid spans the range of `x`.
    """
    low, high = x[0], x[0]
    for value in x:
        low, high = min(low, value), max(high, value)
    grid = np.zeros(int((high - low) / GRID_SPACING) + TAP_COUNT + 2)
    middle = TAP_COUNT // 2 - 1
    taps = np.empty(TAP_COUNT)
    for k in range(TAP_COUNT):
        taps[k] = np.exp(-(((k - middle) * GRID_SPACING) ** 2))
    nodes, weights, ratios = np.empty(len(x), np.int32), np.empty(len(x)), np.empty(len(x))
    for i in range(len(x)):
        cell = np.int32((x[i] - low) / GRID_SPACING)
        offset = x[i] - low - cell * GRID_SPACING
        # On the grid, a shifted Gaussian is the centred one times a geometric sequence.
        nodes[i], ratios[i] = cell, _exp_negative(-2 * offset * GRID_SPACING)
        weights[i] = _exp_negative(offset * (offset + 2 * middle * GRID_SPACING))
    for i in range(len(x)):
        node, weight, ratio = np.uintp(nodes[i]), weights[i], ratios[i]
        for k in range(TAP_COUNT):
            grid[node + np.uintp(k)] += taps[k] * weight
            weight *= ratio
    for i in range(len(x)):
        node, even, odd, square = np.uintp(nodes[i]), 0.0, 0.0, ratios[i] * ratios[i]
        for k in range(TAP_COUNT - 2, -1, -2):  # Horner's rule in two chains, which halves the latency
            even = even * square + grid[node + np.uintp(k)] * taps[k]
            odd = odd * square + grid[node + np.uintp(k + 1)] * taps[k + 1]
        weights[i] *= (even + odd * ratios[i]) * GRID_SPACING * np.sqrt(2 / np.pi) / len(x)
    return weights
