"""Detecting spectral lines and fitting sinusoids. Every step commutes with time reversal."""

import math
from collections import defaultdict
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft
from scipy.linalg import pinvh

from arrowts._utils.arrays import Floats, Indices

# A line is compared with FLOOR_BIN_COUNT bins on each side, beyond the main lobe of a Hann window.
GUARD_BIN_COUNT, FLOOR_BIN_COUNT = 2, 8
MIN_CYCLE_COUNT = 6
LINE_RATIO_PER_LOG_LENGTH = 4.0  # noise alone rarely has a line ratio over 4 log(n)
TINY = np.finfo(float).tiny
GRAM_TOLERANCE = 1e-10  # relative eigenvalue; at the Nyquist frequency half of the basis vanishes


@lru_cache(4)
def compute_hann_window(length: int) -> Floats:
    """Return a symmetric Hann window without its zero end points."""
    window = np.sin((np.arange(length) + 0.5) * (np.pi / length)) ** 2
    window.flags.writeable = False
    return window


def compute_line_ratios(power: Floats) -> Floats:
    """Divide Hann-tapered spectra, along the last axis, by the mean power on each bin's higher side.

    Taking the higher side keeps the edge of a pass band from counting as a line.
    """
    bin_count, radius = power.shape[-1], GUARD_BIN_COUNT + FLOOR_BIN_COUNT
    below, above = _get_mirrored_bins(bin_count, radius)
    padded = np.concatenate([power[..., below], power, power[..., above]], axis=-1)
    # Short rows are summed as one long row, which is faster. The sums that span two rows are not read.
    sums = padded.reshape(-1)
    for step in (1, 2, 4):  # a cumulative sum would lose a stop band in rounding
        sums = sums[step:] + sums[:-step]
    distance = radius + GUARD_BIN_COUNT + 1  # from the first bin of one side to that of the other
    floor = np.maximum(sums[distance:], sums[:-distance], out=padded.reshape(-1)[: len(sums) - distance])
    floor *= 1 / FLOOR_BIN_COUNT
    floor += TINY
    return power / padded[..., :bin_count]


@lru_cache(16)
def _get_mirrored_bins(bin_count: int, radius: int) -> tuple[Indices, Indices]:
    """Return the aliases of the `radius` bins below zero, and of those above the Nyquist frequency."""
    offsets, length = np.arange(radius), 2 * bin_count - 2
    return fold_bins(offsets - radius, length), fold_bins(offsets + bin_count, length)


def fold_bins(bins: NDArray[Any], length: int) -> NDArray[Any]:
    """Return the aliases from 0 to ``length / 2`` of frequencies in cycles per `length` samples."""
    wrapped = bins % length
    return np.minimum(wrapped, length - wrapped)


def interpolate_peak(power: Floats, index: int) -> float:
    """Return the vertex, in bins, of the parabola through the log power around a local maximum."""
    if not 0 < index < len(power) - 1:
        return float(index)
    left, centre, right = np.log(power[index - 1 : index + 2] + TINY)
    curvature = 2 * centre - left - right
    return index + (float(np.clip((right - left) / (2 * curvature), -1, 1)) if curvature > 0 else 0.0)


def detect_lines(rows: Floats) -> dict[int, list[float]]:
    """Return the frequencies of the lines, strongest first, for each row of centred series that has any.

    They are in cycles per sample.
    """
    length = fft.next_fast_len(rows.shape[1], real=True)
    power = compute_power_spectra(rows * compute_hann_window(rows.shape[1]), length)
    is_candidate = compute_line_ratios(power) > LINE_RATIO_PER_LOG_LENGTH * math.log(rows.shape[1])
    peaks = defaultdict(list)
    for position in is_candidate.ravel().nonzero()[0].tolist():
        row, index = divmod(position, power.shape[1])
        if index >= MIN_CYCLE_COUNT and power[row, index - 2 : index + 3].argmax() == 2:
            peaks[row].append((-power[row, index], index))
    return {
        row: [interpolate_peak(power[row], index) / length for _, index in sorted(row_peaks)]
        for row, row_peaks in peaks.items()
    }


def compute_power_spectra(rows: Floats, length: int) -> Floats:
    """Return the squared magnitude of the FFT of `length` samples along the last axis."""
    parts = np.ascontiguousarray(fft.rfft(rows, length)).view(np.float64)
    parts *= parts
    return parts[..., ::2] + parts[..., 1::2]


def fit_sinusoid(rows: Floats, frequency: float, degree: int, valid_mask: NDArray[np.bool_]) -> Floats:
    """Return the least-squares fit, to each row, of a sinusoid whose complex amplitude is a polynomial.

    `frequency` is in cycles per sample. Only the columns in `valid_mask` enter the fit, and the others must
    be finite. A taper and a line fitted beside the sinusoid limit the leakage from slow components.
    """
    length = rows.shape[-1]
    time = np.arange(length) - (length - 1) / 2
    scaled_time, phase = time * (2 / length), 2 * np.pi * frequency * time
    carriers = np.array([np.cos(phase), np.sin(phase)])
    basis = np.vstack([np.ones(length), scaled_time, *(carriers * scaled_time**k for k in range(degree + 1))])
    weighted = basis * (np.cos(scaled_time * (np.pi / 2)) * valid_mask)
    coefficients = rows @ weighted.T @ pinvh(weighted @ basis.T, rtol=GRAM_TOLERANCE)
    return coefficients[..., 2:] @ basis[2:]
