"""Sums of lagged products: the one pass over the data that least squares needs."""

import numpy as np

from arrowts._utils.arrays import Floats, Indices, find_runs, mask_complete_rows
from arrowts._utils.jit import kernel


def find_contiguous_segments(x: Floats) -> Indices:
    """Return (start, stop) of each run of complete rows of time x channels."""
    return find_runs(mask_complete_rows(x))


@kernel
def count_complete_windows(segments: Indices, order: int) -> int:
    """Count the samples whose `order` lags span no gap."""
    count = 0
    for segment in range(len(segments)):
        count += max(segments[segment, 1] - segments[segment, 0] - order, 0)
    return count


def compute_min_variance(x: Floats) -> float:
    """Return the minimum variance among the columns, ignoring NaN."""
    return _compute_min_variance(np.ascontiguousarray(x.T))


def compute_variance(x: Floats) -> float:
    """Return the variance of one series, ignoring NaN; ten times faster than `numpy.nanvar`."""
    return compute_min_variance(x[:, None])


def compute_lagged_gram(x: Floats, segments: Indices, order: int) -> Floats:
    """Return ``Z.T @ Z``, where Z has a row ``(1, x[t-1], ..., x[t-order], x[t])`` per complete window.

    `x` is time x channels, or a stack of such series that share their `segments`.
    """
    batch = np.ascontiguousarray(x.mT).reshape(-1, x.shape[-1], x.shape[-2])
    grams = _compute_lagged_gram(batch, segments, order)
    return grams if x.ndim > 2 else grams[0]


def compute_ar_residuals(x: Floats, coef: Floats, intercept: Floats) -> Floats:
    """Return the residuals of a VAR from ``t = len(coef)`` on; NaN where the window contains NaN."""
    return _compute_ar_residuals(np.ascontiguousarray(x.T), np.ascontiguousarray(coef), intercept).T


@kernel
def _compute_min_variance(rows: Floats) -> float:
    min_variance = np.inf
    for i in range(len(rows)):
        row, count, total, square = rows[i], 0.0, 0.0, 0.0
        for t in range(len(row)):
            count += 0.0 if np.isnan(row[t]) else 1.0
            total += 0.0 if np.isnan(row[t]) else row[t]
        mean = total / count
        for t in range(len(row)):
            deviation = row[t] - mean
            square += 0.0 if np.isnan(deviation) else deviation * deviation
        min_variance = min(min_variance, square / count)
    return min_variance


@kernel
def _compute_lagged_gram(batch: Floats, segments: Indices, order: int) -> Floats:
    channel_count = batch.shape[1]
    size = 1 + channel_count * (order + 1)
    grams = np.zeros((len(batch), size, size))
    for index in range(len(batch) * len(segments)):
        x, gram, segment = batch[index // len(segments)], grams[index // len(segments)], index % len(segments)
        first, stop = segments[segment, 0] + order, segments[segment, 1]
        if stop <= first:
            continue
        gram[0, 0] += stop - first
        for a in range(channel_count):
            current = x[a, first:stop]
            total = 0.0
            for t in range(len(current)):
                total += current[t]
            for lag in range(order + 1):
                if lag:
                    total += x[a, first - lag] - x[a, stop - lag]
                row = 1 + (lag - 1) % (order + 1) * channel_count + a
                gram[0, row] += total
                gram[row, 0] += total
            for b in range(channel_count):
                for lag_difference in range(0 if b >= a else 1, order + 1):
                    lagged = x[b, first - lag_difference : stop - lag_difference]
                    total = 0.0
                    for t in range(len(current)):
                        total += current[t] * lagged[t]
                    # Further down this diagonal, the sum gains one product at its start and loses its last.
                    for lag in range(order + 1 - lag_difference):
                        if lag:
                            total += x[a, first - lag] * x[b, first - lag - lag_difference]
                            total -= x[a, stop - lag] * x[b, stop - lag - lag_difference]
                        row = 1 + (lag - 1) % (order + 1) * channel_count + a
                        column = 1 + (lag + lag_difference - 1) % (order + 1) * channel_count + b
                        gram[row, column] += total
                        if row != column:
                            gram[column, row] += total
    return grams


@kernel
def _compute_ar_residuals(x: Floats, coef: Floats, intercept: Floats) -> Floats:
    channel_count, length = x.shape
    order = len(coef)
    residuals = np.empty((channel_count, length - order))
    for a in range(channel_count):
        out, current = residuals[a], x[a, order:]
        for t in range(len(out)):
            out[t] = current[t] - intercept[a]
        for lag in range(1, order + 1):
            for b in range(channel_count):
                weight, lagged = coef[lag - 1, a, b], x[b, order - lag :]
                for t in range(len(out)):
                    out[t] -= weight * lagged[t]
    return residuals
