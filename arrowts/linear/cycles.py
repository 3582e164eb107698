"""Removing cycles of constant frequency whose waveform is symmetric in time.

Such a cycle has no arrow, but its samples can have one. With a period of 5 samples, a sinusoid is only ever
seen at five phases, which are asymmetric unless a peak happens to fall on a sample or halfway between two.
No null that conditions on the data can average over that phase, so the cycle is subtracted before a test.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.special import fdtrc, stdtr

from arrowts._utils.arrays import Floats, Indices, find_runs
from arrowts.linear.sinusoids import (
    compute_hann_window,
    detect_lines,
    fit_sinusoid,
    fold_bins,
)
from arrowts.linear.trends import subtract_on_lattice

MAX_LINE_COUNT = 16  # more lines than this form a waveform that a few sinusoids do not describe
AMPLITUDE_DEGREE = 2  # absorbs the error of a line's estimated frequency
HARMONIC_COUNT = 8
MIN_HARMONIC_SEPARATION = 4  # bins
PHASE_WINDOW_FRACTION = 1 / 3  # of the series, over which a line's phase is averaged
# The level of the test of symmetry, over all channels. It adds to the type I error of the test that follows.
ASYMMETRY_LEVEL = 0.005
MIN_ANCHOR_Z = 4.0
SIDEBAND_RADIUS = 5  # bins
NOISE_RADIUS = 24  # bins on each side of a harmonic that give its standard error
AMPLITUDE_TOLERANCE = 1e-4  # relative to the fundamental; the accuracy of the fits without noise
# Of the residual increments' standard deviation. Finer steps hardly tie, and coarser ones are not rounding.
MIN_RELATIVE_UNIT, MAX_RELATIVE_UNIT = 0.03, 3.0
MIN_SEGMENT_LENGTH, MAX_SEGMENT_COUNT = 32, 128
SEGMENT_VARIANCE_RATIO = 0.98  # below which the phase is taken to jump at the gaps


class CycleFit(NamedTuple):
    """A series without its symmetric cycles, and their frequencies in cycles per sample."""

    residuals: Floats
    frequencies: list[float]


def screen_for_cycles(rows: Floats) -> list[int]:
    """Return the indices of the centred series, with common gaps, that may have a cycle to remove."""
    return list(range(len(rows)) if np.isnan(rows[0]).any() else detect_lines(rows))


def remove_symmetric_cycles(z: Floats, channel_count: int = 1) -> CycleFit:
    """Subtract the spectral lines of a standardised series, unless they form an asymmetric cycle.

    The phase runs on through missing samples but jumps between epochs, so a series with gaps is also fitted
    segment by segment.
    """
    level = ASYMMETRY_LEVEL / channel_count
    overall = _fit_cycles(z, level)
    segments = find_runs(~np.isnan(z))
    min_length = max(MIN_SEGMENT_LENGTH, len(z) // MAX_SEGMENT_COUNT)
    if len(segments) < 2:
        return overall
    residuals, frequencies = z.copy(), list[float]()
    for start, stop in _find_segments_with_lines(z, segments[np.diff(segments)[:, 0] >= min_length]):
        residuals[start:stop], segment_frequencies = _fit_cycles(z[start:stop], level / len(segments))
        frequencies = max(frequencies, segment_frequencies, key=len)
    if frequencies and np.nanvar(residuals) < SEGMENT_VARIANCE_RATIO * np.nanvar(overall.residuals):
        return CycleFit(residuals, frequencies)
    return overall


def _find_segments_with_lines(z: Floats, segments: Indices) -> Indices:
    """Screen the segments of each length as one batch, since epochs are many and have one length."""
    lengths, has_lines = np.diff(segments)[:, 0], np.zeros(len(segments), bool)
    for length in set(lengths.tolist()):
        indices = np.flatnonzero(lengths == length)
        rows = z[segments[indices, :1] + np.arange(length)]
        has_lines[indices[list(detect_lines(rows - rows.mean(axis=1, keepdims=True)))]] = True
    return segments[has_lines]


def _fit_cycles(z: Floats, level: float) -> CycleFit:
    valid_mask = ~np.isnan(z)
    filled = np.where(valid_mask, z, 0.0)
    filled -= valid_mask * (filled.sum() / np.count_nonzero(valid_mask))
    lines, frequencies = _fit_lines(filled, valid_mask)
    if frequencies and not valid_mask.all():  # zeros in the gaps spread a strong line over the whole spectrum
        lines, frequencies = _fit_lines(np.where(valid_mask, filled, lines), valid_mask)
    if not frequencies:
        return CycleFit(z, [])
    residuals = (filled - lines) * valid_mask
    if _test_sidebands(residuals, frequencies[0]) < level:
        return CycleFit(z, [])
    multiples = np.outer(frequencies, np.arange(2, HARMONIC_COUNT + 1))
    fundamentals = [f for f in frequencies if np.abs(multiples - f).min() * len(z) > 1]
    if any(_test_symmetry(lines, residuals, valid_mask, f) < level for f in fundamentals):
        return CycleFit(z, [])
    # Broken by the slope of the cycle, the ties of quantised samples would bias every rank statistic.
    unit, noise_step = np.diff(np.unique(z[valid_mask])).min(), np.nanstd(np.diff(z - lines))
    is_quantised = MIN_RELATIVE_UNIT * noise_step < unit < MAX_RELATIVE_UNIT * noise_step
    return CycleFit(subtract_on_lattice(z, lines, unit) if is_quantised else z - lines, frequencies)


def _fit_lines(x: Floats, valid_mask: NDArray[np.bool_]) -> tuple[Floats, list[float]]:
    """Return the sum of the spectral lines, continued through the gaps, and their frequencies."""
    lines, frequencies = np.zeros(len(x)), detect_lines(x[None]).get(0, [])
    if len(frequencies) > MAX_LINE_COUNT:
        return lines, []
    for frequency in frequencies:
        lines += fit_sinusoid(x - lines, frequency, AMPLITUDE_DEGREE, valid_mask)
    return lines, frequencies


def _test_sidebands(residuals: Floats, frequency: float) -> float:
    """Return the p-value for no excess power beside a line, which a random amplitude or phase would leave."""
    offsets = np.arange(-2 * NOISE_RADIUS, 2 * NOISE_RADIUS + 1)
    bins = fold_bins(round(frequency * len(residuals)) + offsets, len(residuals))
    power, is_near = np.abs(fft.rfft(residuals)[bins]) ** 2, np.abs(offsets) <= SIDEBAND_RADIUS
    degrees_of_freedom = (2 * len(np.unique(bins[mask])) for mask in (is_near, ~is_near))
    return float(
        fdtrc(*degrees_of_freedom, power[is_near].mean() / (power[~is_near].mean() + np.finfo(float).tiny))
    )


def _test_symmetry(
    lines: Floats, residuals: Floats, valid_mask: NDArray[np.bool_], frequency: float
) -> float:
    """Return the p-value for a common axis of symmetry in the harmonics of the mean and the noise amplitude.

    A waveform is symmetric about the phase `a` if ``c[k] exp(-i k a)`` is real for every Fourier coefficient.
    """
    length = len(lines)
    orders = np.arange(1, HARMONIC_COUNT + 1)
    bins = fold_bins(orders * (frequency * length), length)
    # A harmonic that aliases onto a lower one, or onto the mean, has no phase that can be told apart.
    collisions = np.abs(bins[:, None] - np.r_[0, bins]) < MIN_HARMONIC_SEPARATION
    collisions[0] = False
    orders = orders[~np.tril(collisions).any(axis=1)]
    magnitudes = np.abs(residuals) - valid_mask * np.abs(residuals[valid_mask]).mean()
    phasor = _track_phase(lines + residuals, frequency).conj()
    # The lines are tapered so that they do not leak into each other; for noise, no taper is most precise.
    tapered_lines = 2 * compute_hann_window(length) * lines
    coefficients, variances = np.empty((2, len(orders)), complex), np.empty((2, len(orders)))
    neighbours = np.r_[-NOISE_RADIUS:0, 1 : NOISE_RADIUS + 1] % length
    for index, order in enumerate(orders.tolist()):
        carrier = phasor**order
        spectra = fft.fft(np.array([residuals, magnitudes]) * carrier)
        coefficients[:, index] = spectra[:, 0] + [tapered_lines @ carrier, 0]
        variances[:, index] = np.mean(np.abs(spectra[:, neighbours]) ** 2, axis=1) / 2
    # At the Nyquist frequency a coefficient is real, so all of its variance may lie in the odd part.
    variances[:, length / 2 - bins[orders - 1] < 1] *= 2
    variances += (AMPLITUDE_TOLERANCE * abs(coefficients[0, 0])) ** 2
    # The harmonic of the mean that locates the axis most precisely gives the candidate axes.
    precisions = (orders * np.abs(coefficients[0])) ** 2 / variances[0]
    is_significant = np.abs(coefficients[0]) ** 2 > MIN_ANCHOR_Z**2 * variances[0]
    anchor = int(np.argmax(precisions * is_significant))
    axes = (np.angle(coefficients[0, anchor]) + np.pi * np.arange(orders[anchor])) / orders[anchor]
    odd_parts = (coefficients * np.exp(-1j * axes[:, None, None] * orders)).imag
    variances += (orders * np.abs(coefficients)) ** 2 / precisions[anchor]
    pvalues = 2 * stdtr(2 * len(neighbours), -np.abs(odd_parts) / np.sqrt(variances))
    # A weighted Bonferroni correction. Half of the weight is on the lowest overtone of the mean.
    weights = np.full(variances.shape, 0.5 / variances.size)
    weights[0, 1:2] += 0.5
    return float((pvalues / weights).min(axis=(1, 2)).max())


def _track_phase(x: Floats, frequency: float) -> NDArray[np.complex128]:
    """Return ``exp(i phase)`` of a line whose phase may wander, by complex demodulation."""
    carrier = np.exp(2j * np.pi * frequency * np.arange(len(x)))
    radius = int(len(x) * PHASE_WINDOW_FRACTION / 2)
    length = fft.next_fast_len(len(x) + 2 * radius)
    window = fft.fft(compute_hann_window(2 * radius + 1), length)
    amplitude = fft.ifft(fft.fft(x * carrier.conj(), length) * window)[radius : radius + len(x)]
    return carrier * np.exp(1j * np.angle(amplitude))
