"""Measures that sum one term over lagged samples, and divide by a reversal-invariant normaliser."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.reversibility.measures.asymmetry import Asymmetry, Feature, SeriesTooShortError
from arrowts.stats.binning import BIN_COUNT, get_cached_bin_edges

# The kinds of term, as integers so that kernels can branch on them.
SKEWNESS, EHLERS, PORTA, COSTA, GUZIK, POMEAU, POWERS = range(7)
FEATURE_NAMES = (
    *("skew of the increments", "skew of the increments", "share of falls", "", "energy of rises"),
    *("three-point correlation", "product of powers"),
)
MAX_POWER = 8
PERCENTAGE_MIDPOINT = 50
# Outside these limits, one-pass moments lose their precision or overflow.
MIN_VARIANCE, MAX_VARIANCE, MIN_RELATIVE_STD = 1e-200, 1e200, 1e-12


class LaggedSum(NamedTuple):
    """A `term` at several `lags`. The measure is the largest over them; for COSTA, their sum.

    `z` is one series or, except in `compute_statistic`, a batch of series with common gaps.
    """

    z: Floats
    term: int
    lags: Sequence[int]
    powers: tuple[int, int] = (0, 0)

    def compute_asymmetry(self) -> Asymmetry:
        """Return the bin sums, for a standardised series that may have gaps."""
        bin_sums, span = self._sum_in_bins(BIN_COUNT)
        if self.term == COSTA:
            return Asymmetry(bin_sums, span)
        name = "bicovariance" if self.powers == (1, 2) else FEATURE_NAMES[self.term]
        return Asymmetry(bin_sums, span, features=[Feature(name, lag) for lag in self.lags])

    def compute_lag_values(self) -> Floats:
        """Return the signed measure of a standardised series at each lag, less its reversible value."""
        return self._sum_in_bins(1)[0][..., 0, :]

    def compute_value(self) -> Any:
        """Return the signed measure of a standardised series, at the lag where it is most asymmetric."""
        sums = self.compute_lag_values().reshape(-1, 1 if self.term == COSTA else len(self.lags))
        values = sums[:, 0] if sums.shape[1] == 1 else sums[np.arange(len(sums)), np.abs(sums).argmax(axis=1)]
        if self.term in (PORTA, GUZIK):
            values += PERCENTAGE_MIDPOINT
        return values if self.z.ndim > 1 else float(values[0])

    def compute_statistic(self) -> float:
        """Return the unsigned measure of a series in any units; NaN for gaps or extreme units."""
        z, term, lags, powers = self
        total = 0.0
        for lag in lags:
            value = _compute_signed_measure(z, term, lag, *powers)
            total = total + value if term == COSTA or math.isnan(value) else max(total, abs(value))
        return abs(total)

    def _sum_in_bins(self, bin_count: int) -> tuple[Floats, int]:
        """Return the signed sums as bins x lags (one column for COSTA), and the longest term's span."""
        z, term, lags, powers = self
        rows, lags_per_term = z.reshape(-1, z.shape[-1]), 3 if term == POMEAU else 1
        if (span := lags_per_term * max(lags) + 1) > rows.shape[1]:
            raise SeriesTooShortError
        bin_sums = np.zeros((len(rows), 1 if term == COSTA else len(lags), bin_count))
        for column, lag in enumerate(lags):
            edges = get_cached_bin_edges(rows.shape[1] - lags_per_term * lag, bin_count)
            if not _add_bins_at_lag(rows, term, lag, powers, edges, column % bin_sums.shape[1], bin_sums):
                raise SeriesTooShortError
        return bin_sums.swapaxes(1, 2) if z.ndim > 1 else bin_sums[0].T, span


@kernel
def compute_mean_and_inverse_std(x: Floats) -> tuple[float, float]:
    """Return the mean, and one over the standard deviation; NaN for gaps, extreme units or no variation."""
    first, total, squares = x[0], 0.0, 0.0
    for t in range(len(x)):
        total, squares = total + (x[t] - first), squares + (x[t] - first) ** 2
    variance = squares / len(x) - (total / len(x)) ** 2
    is_reliable = max(MIN_VARIANCE, (MIN_RELATIVE_STD * first) ** 2) < variance < MAX_VARIANCE
    return first + total / len(x), 1 / math.sqrt(variance) if is_reliable else np.nan


@kernel
def standardise_rows(rows: Floats, out: Floats) -> NDArray[np.bool_]:
    """Write the standardised rows to `out`; return False where `compute_mean_and_inverse_std` is NaN."""
    is_written = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        mean, inverse_std = compute_mean_and_inverse_std(rows[row])
        for t in range(rows.shape[1]):
            out[row, t] = (rows[row, t] - mean) * inverse_std
        is_written[row] = not np.isnan(inverse_std)
    return is_written


@kernel
def _compute_signed_measure(x: Floats, term: int, lag: int, low: int, high: int) -> float:
    """Return the measure of a series in any units, at one lag; NaN for gaps or extreme units."""
    (mean, inverse_std), window_count = (
        compute_mean_and_inverse_std(x),
        len(x) - lag * (3 if term == POMEAU else 1),
    )
    if window_count < 1 or np.isnan(inverse_std):
        return np.nan
    total, energy = _sum_terms(
        x, mean, inverse_std, term, lag, (low, high), int(np.intp(0)), window_count, x[:0]
    )
    return total / _compute_normalizer(term, energy, window_count)


@kernel
def _add_bins_at_lag(
    rows: Floats,
    term: int,
    lag: int,
    powers: tuple[int, int],
    bin_edges: Indices,
    column: int,
    out: Floats,
) -> int:
    """Add the normalised sums of the terms that span no gap to ``out[row, column]``; return their count."""
    length, gap_count = rows.shape[1], 0
    terms, overhang = np.zeros(bin_edges[-1] if len(bin_edges) > 2 else 0), length - bin_edges[-1]
    for t in range(length):
        gap_count += np.isnan(rows[0, t])
    stops, index = np.full(gap_count + 1, length), 0  # of the segments between gaps
    for t in range(length if gap_count else 0):
        if np.isnan(rows[0, t]):
            stops[index], index = t, index + 1
    for row in range(len(rows)):
        total, energy, window_count = 0.0, 0.0, 0
        for segment in range(len(stops)):
            start, stop = stops[segment - 1] + 1 if segment else 0, stops[segment] - overhang
            if start < stop:
                sums = _sum_terms(rows[row], 0.0, 1.0, term, lag, powers, start, stop, terms[start:])
                total, energy, window_count = total + sums[0], energy + sums[1], window_count + stop - start
        normalizer, bins = _compute_normalizer(term, energy, window_count), out[row, column]
        if len(bins) == 1:
            bins[0] += total / normalizer
            continue
        position = np.uintp(0)
        for index in range(len(bins)):
            total, edge = 0.0, np.uintp(bin_edges[index + 1])
            while position < edge:
                total, position = total + terms[position], position + np.uintp(1)
            bins[index] += total / normalizer
    return window_count


@kernel
def _compute_normalizer(term: int, energy: float, window_count: int) -> float:
    if term in (SKEWNESS, EHLERS):
        normalizer = energy * math.sqrt(energy / window_count if term == SKEWNESS else energy)
    elif term in (PORTA, GUZIK):
        normalizer = energy / PERCENTAGE_MIDPOINT
    else:
        normalizer = window_count
    return normalizer if normalizer > 0 else 1.0


@kernel
def _sum_terms(
    x: Floats,
    mean: float,
    inverse_std: float,
    term: int,
    lag: int,
    powers: tuple[int, int],
    start: int,
    stop: int,
    out: Floats,
) -> tuple[float, float]:
    """Sum the terms of the windows that start in a range, and the energy of their increments.

    The terms are also written to `out`, unless it is empty. That is a separate loop, since a conditional
    store would slow the sum several times.
    """
    a, b, total, energy, has_output = x[start:stop], x[start + lag :], 0.0, 0.0, len(out) > 0
    if term in (PORTA, COSTA):
        falls = rises = 0
        for t in range(len(a)):
            falls, rises = falls + (b[t] < a[t]), rises + (b[t] > a[t])
        for t in range(len(a) if has_output else 0):
            out[t] = (1.0 if b[t] < a[t] else 0.0) - (1.0 if b[t] > a[t] else 0.0)
        return float(falls - rises), float(falls + rises)
    if term == POMEAU:
        c, d = x[start + 2 * lag :], x[start + 3 * lag :]
        for t in range(len(a)):
            total += _compute_pomeau_term(a[t], b[t], c[t], d[t], mean)
        for t in range(len(a) if has_output else 0):
            out[t] = _compute_pomeau_term(a[t], b[t], c[t], d[t], mean) * inverse_std**3
        return total * inverse_std**3, 0.0
    if term == POWERS:
        low, difference, sign = (
            min(powers),
            abs(powers[1] - powers[0]),
            1.0 if powers[0] < powers[1] else -1.0,
        )
        for t in range(len(a)):
            total += _compute_powers_term(
                (a[t] - mean) * inverse_std, (b[t] - mean) * inverse_std, low, difference
            )
        for t in range(len(a) if has_output else 0):
            out[t] = sign * _compute_powers_term(
                (a[t] - mean) * inverse_std, (b[t] - mean) * inverse_std, low, difference
            )
        return sign * total, 0.0
    for t in range(len(a)):
        increment = (b[t] - a[t]) * inverse_std
        total, energy = total + _compute_increment_term(increment, term), energy + increment * increment
    for t in range(len(a) if has_output else 0):
        out[t] = _compute_increment_term((b[t] - a[t]) * inverse_std, term)
    return total, energy


@kernel
def _compute_increment_term(increment: float, term: int) -> float:
    return increment * (abs(increment) if term == GUZIK else increment * increment)


@kernel
def _compute_pomeau_term(a: float, b: float, c: float, d: float, mean: float) -> float:
    return (a - mean) * (d - mean) * (c - b)


@kernel
def _compute_powers_term(p: float, q: float, min_power: int, difference: int) -> float:
    return _raise_to_power(p * q, min_power) * (
        _raise_to_power(q, difference) - _raise_to_power(p, difference)
    )


@kernel
def _raise_to_power(x: float, power: int) -> float:
    """Return ``x**power`` for `power` up to 7. A loop here would stop the caller's from vectorising."""
    square = x * x
    return (
        (x if power & 1 else 1.0) * (square if power & 2 else 1.0) * (square * square if power & 4 else 1.0)
    )
