"""Whitening a series forwards and backwards with one filter, so that reversal only swaps the two results."""

import math
from typing import Any, NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts._utils.row_batches import stack_rows
from arrowts.linear.ar import get_max_feasible_order
from arrowts.linear.lags import compute_lagged_gram, find_contiguous_segments

NOISE_FLOOR = 1e-4  # relative to the variance; prevents amplification of a filter's stop band
MIN_VARIANCE = 1e-18


class Residuals(NamedTuple):
    """Prediction errors from the past and from the future, as 2 x time in the series' own order.

    They have mean 0 and variance 1 over both rows, and are NaN where one of `lag_count` lags is missing.
    A forward error is most correlated with the backward one `shift` samples earlier. For a batch of series,
    each field has a leading axis.
    """

    values: Floats
    lag_count: Any
    shift: Any


def whiten_bidirectionally(z: Floats, max_order: int, min_lag_count: int = 0) -> Residuals | None:
    """Whiten a standardised series at the order that BIC selects; return None if gaps allow no lag.

    `z` may be series x time, with common gaps. A residual also requires `min_lag_count` valid samples on its
    predicting side, where the gaps allow that.
    """
    rows = stack_rows(z.reshape(-1, z.shape[-1]))
    segments = find_contiguous_segments(rows[0, :, None])
    if not (feasible_order := get_max_feasible_order(segments, 1, max_order)):
        return None
    coef, orders = _fit_symmetric_filters(compute_lagged_gram(rows[..., None], segments, feasible_order))
    lag_counts = np.maximum(orders, min(min_lag_count, feasible_order))
    values = np.empty((len(rows), 2, rows.shape[1]))
    shifts = _compute_prediction_errors(rows, coef, orders, lag_counts, values)
    return (
        Residuals(values, lag_counts, shifts)
        if z.ndim > 1
        else Residuals(values[0], lag_counts[0], shifts[0])
    )


@kernel
def _fit_symmetric_filters(grams: Floats) -> tuple[Floats, Indices]:
    """Return the coefficients, padded with zeros, and the BIC order for each of `compute_lagged_gram`."""
    size, row_count = grams.shape[1] - 1, grams[0, 0, 0]
    coef, orders = np.zeros((len(grams), size - 1)), np.ones(len(grams), np.intp)
    covariance, system = np.empty((size, size)), np.empty((size, size))
    for series in range(len(grams)):
        sums = grams[series]
        # The covariance matrix of a window, newest sample first.
        for i in range(size):
            for j in range(size):
                a, b = i if i else size, j if j else size
                covariance[i, j] = (sums[a, b] - sums[0, a] * sums[0, b] / row_count) / row_count
        order, min_bic = size - 1, np.inf
        # Two Gaussian eliminations of its mean over both directions. The pivots of the first are the error
        # variances of all orders. The second moves the newest sample last, which leaves the normal equations.
        for offset in range(2):
            for i in range(order + 1):
                for j in range(order + 1):
                    a, b = i + offset if i + offset <= order else 0, j + offset if j + offset <= order else 0
                    mean = (covariance[a, b] + covariance[size - 1 - a, size - 1 - b]) / 2
                    system[i, j] = mean + NOISE_FLOOR * (i == j)
            for k in range(order):
                for i in range(k + 1, order + 1):
                    ratio = system[k, i] / system[k, k]
                    for j in range(i, order + 1):
                        system[i, j] -= ratio * system[k, j]
            for k in range(1, 1 if offset else size):
                bic = row_count * math.log(system[k, k]) + k * math.log(row_count)
                if bic < min_bic:
                    order, min_bic = k, bic
        for i in range(order - 1, -1, -1):
            total = system[i, order]
            for j in range(i + 1, order):
                total -= system[i, j] * coef[series, j]
            coef[series, i] = total / system[i, i]
        orders[series] = order
    return coef, orders


@kernel
def _compute_prediction_errors(
    rows: Floats, coef: Floats, orders: Indices, lag_counts: Indices, out: Floats
) -> Indices:
    """Write both directions' standardised errors to `out`; return the shift at which they correlate most."""
    n, shifts = rows.shape[1], np.zeros(len(rows), np.intp)
    for series in range(len(rows)):
        z, errors, lag_count = rows[series], out[series], lag_counts[series]
        forward, backward, current = errors[0, lag_count:], errors[1], z[lag_count:]
        for t in range(n - lag_count):  # Loops compile many times faster than assignments to slices.
            forward[t], backward[t] = current[t], z[t]
        for t in range(lag_count):
            errors[0, t] = errors[1, n - 1 - t] = np.nan
        for lag in range(1, lag_count + 1):
            weight, before, after = coef[series, lag - 1], z[lag_count - lag :], z[lag:]
            for t in range(n - lag_count):
                forward[t] -= weight * before[t]
                backward[t] -= weight * after[t]
        count, total, square = 0.0, 0.0, 0.0
        for direction in range(2):
            for t in range(n):
                is_gap = np.isnan(errors[direction, t])
                value = 0.0 if is_gap else errors[direction, t]
                count, total, square = count + (0.0 if is_gap else 1.0), total + value, square + value * value
        mean = total / count
        scale = 1 / math.sqrt(max(square / count - mean * mean, 0.0) + MIN_VARIANCE)
        for direction in range(2):
            for t in range(n):
                errors[direction, t] = (errors[direction, t] - mean) * scale
        max_covariance = -1.0
        for shift in range(orders[series] + 1):
            later, total = errors[0, shift:], 0.0
            for t in range(len(later)):
                product = later[t] * backward[t]
                total += 0.0 if np.isnan(product) else product
            if abs(total) > max_covariance:
                shifts[series], max_covariance = shift, abs(total)
    return shifts
