"""Removing trends, random walks and seasonality. Every step commutes with time reversal.

A component is removed only if that lowers the BIC of an autoregression of the remainder by a margin.
"""

from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from arrowts._utils.arrays import Floats, Indices, count_valid
from arrowts.linear.ar import RIDGE, compute_ar_order_criteria, get_max_feasible_order
from arrowts.linear.lags import compute_lagged_gram, compute_variance, find_contiguous_segments
from arrowts.linear.result import compute_information_criterion

MAX_AR_ORDER = 8
MIN_RANDOM_WALK_CORRELATION = 0.96  # the minimum lag-1 autocorrelation of a possible random walk
MIN_EXPLAINED_VARIANCE = 0.1  # the fraction of the variance that a trend must explain
MIN_DRIFT_Z = 3.5  # standard errors of the mean increment
MIN_CYCLES = 4
MAX_HARMONICS = 40
ROUNDING_VARIANCE = 1e-13  # the fraction of the variance that float32 rounding could cause
MAX_TREND_DEGREE = 3
TREND_NAMES = ("", "a linear trend", "a curved trend")
MIN_TIE_FRACTION = 0.01  # of the increments, above which a series is treated as quantised
DIFFERENCING_MARGIN = 6  # in BIC; puts the decision near the 1% point of the Dickey-Fuller test
MAX_SEASON_COUNT = 2
SEASON_MARGIN = 4  # in BIC penalties of one parameter
BAND_BIN_COUNT = 16
LINE_RATIO_PER_LOG_LENGTH = 4  # a line exceeds the median of its band by this times log(n)
MIN_LINE_POWER_FRACTION = 0.01
REFINEMENT_STEPS = (0.5, 0.05, 0.01)  # in frequency bins
MAX_OVERTONE = 4
CYCLE_COUNT_TOLERANCE = 0.1  # over the series, within which a period is taken to be an integer
HARMONIC_COUNTS = (1, 3, 8)  # candidates, in addition to the maximum
HARMONIC_RCOND = 1e-6  # at the Nyquist frequency the sine vanishes


def compute_bidirectional_bic(z: Floats, max_order: int) -> Floats:
    """Return each order's BIC, averaged over both directions, which share the same windows."""
    return (
        compute_ar_order_criteria(z, max_order, "bic") + compute_ar_order_criteria(z[::-1], max_order, "bic")
    ) / 2


class Detrended(NamedTuple):
    """The `indices` of the rows that had a trend, their `residuals`, and the `names` of the trends."""

    indices: Indices
    residuals: Floats
    names: list[str]


class _BicScorer:
    """Scores detrended versions of series with the gaps of `z` by the BIC of their best autoregression."""

    def __init__(self, z: Floats) -> None:
        self.max_order = get_max_feasible_order(find_contiguous_segments(z[:, None]), 2, MAX_AR_ORDER)
        self.penalty = np.log(count_valid(z))

    def compute_bic(self, series: Floats, order_reduction: int = 0) -> float:
        return float(self.compute_bics(series[None], order_reduction)[0])

    def compute_bics(self, rows: Floats, order_reduction: int = 0) -> Floats:
        """Return the lowest BIC of each row, averaged over both directions."""
        segments = find_contiguous_segments(rows[0, :, None])
        order = get_max_feasible_order(segments, 1, self.max_order - order_reduction)
        grams, permutation = compute_lagged_gram(rows[..., None], segments, order), _get_reversed_terms(order)
        row_count = int(grams[0, 0, 0])
        grams.reshape(len(rows), -1)[:, order + 3 :: order + 3] += RIDGE * row_count
        factors = np.linalg.cholesky(np.array([grams, grams.take(permutation, 1).take(permutation, 2)]))
        # Each element of the factor's last row is what one more lag explains.
        scatter = np.cumsum(factors[..., -1, :0:-1] ** 2, axis=-1)[..., ::-1]
        log_variance = np.log(scatter / row_count).sum(axis=0) / 2
        return compute_information_criterion("bic", log_variance, np.arange(order + 1), row_count).min(
            axis=-1
        )

    def fit_polynomial_trends(self, rows: Floats) -> tuple[Floats, Floats]:
        """Return the BIC and the residuals of each row under each of TREND_NAMES.

        The BIC of a trend that explains too little is infinite.
        """
        valid_mask = ~np.isnan(rows[0])
        basis, filled = _compute_legendre_basis(len(valid_mask)) * valid_mask, np.where(valid_mask, rows, 0.0)
        gram, products = np.vecdot(basis[:, None], basis), np.vecdot(filled[:, None], basis)
        residuals, penalties = np.array([rows] * len(TREND_NAMES)), np.zeros((len(TREND_NAMES), len(rows)))
        energies = np.vecdot(filled, filled)
        for index, degree in ((1, 1), (2, MAX_TREND_DEGREE)):
            terms = slice(degree + 1)
            coef = np.linalg.lstsq(gram[terms, terms], products[:, terms].T)[0].T
            is_candidate = (
                energies - np.vecdot(coef, products[:, terms]) < (1 - MIN_EXPLAINED_VARIANCE) * gram[0, 0]
            )
            penalties[index] = np.where(is_candidate, (2 + 2 * degree) * self.penalty, np.inf)
            residuals[index] -= coef @ basis[terms]
        is_candidate = np.isfinite(penalties)
        penalties[is_candidate] += self.compute_bics(residuals[is_candidate])
        return penalties, residuals


@cache
def _get_reversed_terms(order: int) -> Indices:
    """Return the permutation of `compute_lagged_gram` that reverses time: lag k becomes ``order - k``."""
    lags = order - np.arange(1, order + 2) % (order + 1)
    return np.concatenate([[0], np.where(lags, lags, order + 1)])


def remove_trend(z: Floats) -> tuple[Floats, str]:
    """Return a standardised series without its trend or drift, and a description of what was removed."""
    _, residuals, names = remove_trends(z[None])
    return (residuals[0], names[0]) if names else (z, "")


def remove_trends(rows: Floats) -> Detrended:
    """Remove the trend or drift of each standardised series that has one. The rows share their gaps."""
    time, valid_mask = np.arange(rows.shape[1]) - (rows.shape[1] - 1) / 2, ~np.isnan(rows[0])
    valid_time, valid_rows = (time, rows) if valid_mask.all() else (time[valid_mask], rows[:, valid_mask])
    time_scatter = len(valid_time) * (valid_time @ valid_time) - valid_time.sum() ** 2
    (indices,) = ((valid_rows @ valid_time) ** 2 >= MIN_EXPLAINED_VARIANCE * time_scatter).nonzero()
    z = rows[indices]
    if not len(indices):
        return Detrended(indices, z, [])
    bics, candidates = _BicScorer(z[0]).fit_polynomial_trends(z)
    choices = bics.argmin(axis=0)
    detrended = candidates[choices, np.arange(len(z))]
    increments = np.diff(z).compress(valid_mask[1:] & valid_mask[:-1], axis=1)
    drifts = increments.mean(axis=1)
    has_drift = (choices == 0) & (increments.shape[1] * drifts**2 > MIN_DRIFT_Z**2 * increments.var(axis=1))
    detrended[has_drift] -= drifts[has_drift, None] * time
    has_trend, tie_fractions = has_drift | (choices > 0), np.mean(increments == 0, axis=1)
    for row in np.flatnonzero(has_trend & (tie_fractions > MIN_TIE_FRACTION) & (tie_fractions < 1)):
        # Subtracting a smooth trend would break every tie, so the trend is quantised too.
        unit = np.abs(increments[row, increments[row] != 0]).min()
        detrended[row] = subtract_on_lattice(z[row], z[row] - detrended[row], unit)
    names = [TREND_NAMES[choice] or "a drift" for choice in choices[has_trend]]
    return Detrended(indices[has_trend], detrended[has_trend], names)


def subtract_on_lattice(z: Floats, component: Floats, unit: float) -> Floats:
    """Subtract `component` in integer multiples of `unit` from quantised samples, so that ties stay exact."""
    return unit * (np.rint((z - np.nanmin(z)) / unit) - np.rint(component / unit))


def extract_stationary_component(z: Floats) -> tuple[Floats, list[str]]:
    """Return the remainder of a standardised series, in its units, and the removed components' names."""
    scorer = _BicScorer(z)
    compute_bic, penalty = scorer.compute_bic, scorer.penalty
    bics, detrended = scorer.fit_polynomial_trends(z[None])
    candidates = list(zip(bics[:, 0], detrended[:, 0], TREND_NAMES, strict=True))
    increments = np.diff(z)
    if scorer.max_order and compute_variance(increments) < 2 * (1 - MIN_RANDOM_WALK_CORRELATION):
        differenced_bic = compute_bic(increments, 1) - DIFFERENCING_MARGIN
        candidates.append(
            (differenced_bic, increments - np.nanmean(increments), "a random-walk trend, by differencing")
        )
    _, z, name = min(candidates, key=lambda candidate: candidate[0])
    removed = [name] if name else []
    for _ in range(MAX_SEASON_COUNT):
        if compute_variance(z) < ROUNDING_VARIANCE or (frequency := _find_spectral_line(z)) is None:
            break
        seasons = [
            (compute_bic(residuals) + term_count * penalty, residuals, period)
            for residuals, term_count, period in _fit_seasonal_models(z, frequency)
        ]
        best, residuals, period = min(seasons, key=lambda season: season[0])
        if best + SEASON_MARGIN * penalty >= compute_bic(z):
            break
        z = residuals
        removed.append(f"a season of {round(period, 1):g} samples")
    return z, removed


def _compute_legendre_basis(length: int) -> Floats:
    return np.ascontiguousarray(legendre.legvander(np.linspace(-1, 1, length), MAX_TREND_DEGREE).T)


_get_hann_window = lru_cache(1)(np.hanning)


def _find_spectral_line(z: Floats) -> float | None:
    """Return the frequency of the strongest line above the local noise floor, if there is one."""
    n, band = len(z), BAND_BIN_COUNT
    tapered = np.where(np.isnan(z), 0.0, z) * _get_hann_window(n)
    power = np.abs(np.fft.rfft(tapered)) ** 2
    if len(power) < 2 * band:
        return None
    # The level is the median of each band of bins; the last band overlaps the one before it.
    starts = np.minimum(np.arange(0, len(power), band), len(power) - band)
    level = np.sort(power[starts[:, None] + np.arange(band)], axis=1)[:, band // 2]
    threshold = LINE_RATIO_PER_LOG_LENGTH * np.log(n) * np.repeat(level, band)[: len(power)]
    lines = power * (power > threshold)
    peak = MIN_CYCLES + int(np.argmax(lines[MIN_CYCLES:]))
    if lines[peak] < MIN_LINE_POWER_FRACTION * power.sum():
        return None
    frequency, time = peak / n, np.arange(n)
    for step in (bins / n for bins in REFINEMENT_STEPS):  # parabolic interpolation of the log spectrum
        low, mid, high = (
            np.log(abs(tapered @ np.exp(2j * np.pi * (frequency + k * step) * time))) for k in (-1, 0, 1)
        )
        if (curvature := 2 * mid - low - high) > 0:
            frequency += step * np.clip((high - low) / (2 * curvature), -2, 2)
    return frequency


def _fit_seasonal_models(z: Floats, frequency: float) -> list[tuple[Floats, int, float]]:
    """Return (residuals, parameter count, period) for each seasonal model of a spectral line."""
    n, valid_mask = len(z), ~np.isnan(z)
    filled, candidates = np.where(valid_mask, z, 0.0), []
    for multiple in range(1, MAX_OVERTONE + 1):  # the strongest line may be an overtone
        cycles, period = n * frequency / multiple, round(multiple / frequency)
        if cycles >= MIN_CYCLES and period > 1 and abs(n / period - cycles) < CYCLE_COUNT_TOLERANCE:
            phase = np.arange(n) % period
            means = np.bincount(phase, filled) / np.maximum(np.bincount(phase, valid_mask), 1)
            candidates.append((z - means[phase], period - 1, float(period)))
    phasor = np.exp(2j * np.pi * frequency * np.arange(n))
    carrier, max_harmonic = valid_mask.astype(complex), max(min(int(0.5 / frequency), MAX_HARMONICS), 1)
    for harmonic in range(1, max_harmonic + 1):
        carrier *= phasor
        basis = carrier.view(np.float64).reshape(n, 2)
        filled = filled - basis @ np.linalg.lstsq(basis.T @ basis, basis.T @ filled, rcond=HARMONIC_RCOND)[0]
        if harmonic in (*HARMONIC_COUNTS, max_harmonic):
            candidates.append((np.where(valid_mask, filled, np.nan), 2 * harmonic + 1, 1 / frequency))
    return candidates
