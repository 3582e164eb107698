"""Cheap necessary conditions that spare most series the costlier steps of preprocessing."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel
from arrowts.linear.sinusoids import (
    FLOOR_BIN_COUNT,
    GUARD_BIN_COUNT,
    LINE_RATIO_PER_LOG_LENGTH,
    MIN_CYCLE_COUNT,
    compute_hann_window,
)
from arrowts.linear.trends import MIN_EXPLAINED_VARIANCE

SAFETY_FACTOR = 0.999  # of each threshold, so that rounding cannot hide a case
MAX_RECURRENCE_ERROR = 1e-9  # of the variance; far above both ROUNDING_VARIANCE and the error of one pass


def screen_for_components(z: Floats) -> NDArray[np.bool_]:
    """Mark the standardised rows that may have a trend or a spectral line, or be deterministic.

    Every row with a gap is marked.
    """
    is_marked = np.empty(len(z), bool)
    tapered = _taper_and_screen_for_fits(
        z, compute_hann_window(z.shape[1]), MIN_EXPLAINED_VARIANCE, is_marked
    )
    _screen_for_lines(tapered, z.shape[1], is_marked)
    return is_marked


def screen_for_roughness_lines(z: Floats) -> NDArray[np.bool_]:
    """Mark the rows whose roughness, as in `centre_on_symmetry_axis`, may have a spectral line."""
    is_marked = np.zeros(len(z), bool)
    _screen_for_lines(_taper_roughness(z, compute_hann_window(z.shape[1] - 2)), z.shape[1] - 2, is_marked)
    return is_marked


def _screen_for_lines(tapered: Floats, length: int, is_marked: NDArray[np.bool_]) -> None:
    threshold = SAFETY_FACTOR * LINE_RATIO_PER_LOG_LENGTH * math.log(length)
    _mark_prominent_bins(np.fft.rfft(tapered, fft.next_fast_len(length, real=True)), threshold, is_marked)


@kernel
def _taper_and_screen_for_fits(
    z: Floats, window: Floats, min_variance: float, is_marked: NDArray[np.bool_]
) -> Floats:
    """Mark the rows that a line or a linear recurrence may fit; return all rows times `window`."""
    tapered, length = np.empty(z.shape), z.shape[1]
    limit = SAFETY_FACTOR * min_variance * length * length * (length * length - 1.0) / 12
    for row in range(len(z)):
        x, slope = z[row], 0.0
        for t in range(length):
            slope += x[t] * (np.int32(t) - (length - 1) / 2)
            tapered[row, t] = x[t] * window[t]
        outer_sum = middle_sum = outer_squares = middle_squares = products = 0.0
        for t in range(length - 2):
            outer, middle = x[t] + x[t + 2], x[t + 1]
            outer_sum, middle_sum, products = (
                outer_sum + outer,
                middle_sum + middle,
                products + outer * middle,
            )
            outer_squares, middle_squares = outer_squares + outer * outer, middle_squares + middle * middle
        outer_mean, middle_mean = outer_sum / (length - 2), middle_sum / (length - 2)
        variances = (outer_squares - outer_mean * outer_sum) * (middle_squares - middle_mean * middle_sum)
        error = variances - (products - outer_mean * middle_sum) ** 2
        is_marked[row] = not (
            slope * slope < limit and error > MAX_RECURRENCE_ERROR * outer_squares * middle_squares
        )
    return tapered


@kernel
def _taper_roughness(z: Floats, window: Floats) -> Floats:
    tapered = np.empty((len(z), len(window)))
    for row in range(len(z)):
        x, roughness, total = z[row], tapered[row], 0.0
        for t in range(len(window)):
            roughness[t] = abs((x[t + 2] - x[t + 1]) - (x[t + 1] - x[t]))
            total += roughness[t]
        for t in range(len(window)):
            roughness[t] = (roughness[t] - total / len(window)) * window[t]
    return tapered


@kernel
def _mark_prominent_bins(
    spectra: NDArray[np.complex128], threshold: float, is_marked: NDArray[np.bool_]
) -> None:
    """Mark the rows that have NaN, or a bin above `threshold` times both of its noise floors.

    Bins beyond the ends of the spectrum count as zero, so the floors are at most those of `detect_lines`.
    """
    bin_count, radius = spectra.shape[1], GUARD_BIN_COUNT + FLOOR_BIN_COUNT
    padded, sums = np.zeros(bin_count + 2 * radius), np.empty(bin_count + 2 * radius - FLOOR_BIN_COUNT + 1)
    power, upper_sums = padded[radius:], sums[radius + GUARD_BIN_COUNT + 1 :]
    for row in range(len(spectra)):
        for k in range(bin_count):
            power[k] = spectra[row, k].real ** 2 + spectra[row, k].imag ** 2
        for k in range(len(sums)):
            total = 0.0
            for offset in range(FLOOR_BIN_COUNT):
                total += padded[k + offset]
            sums[k] = total * (threshold / FLOOR_BIN_COUNT)
        count = 0
        for k in range(MIN_CYCLE_COUNT, bin_count):
            count += not ((power[k] <= sums[k]) | (power[k] <= upper_sums[k]))
        is_marked[row] |= count > 0


@kernel
def screen_for_constant_runs(rows: Floats) -> NDArray[np.bool_]:
    """Mark the rows that have three equal samples in a row, which every dropout has."""
    is_marked = np.empty(len(rows), np.bool_)
    for row in range(len(rows)):
        x, count = rows[row], 0
        for t in range(len(x) - 2):
            count += (x[t] == x[t + 1]) & (x[t] == x[t + 2])
        is_marked[row] = count > 0
    return is_marked
