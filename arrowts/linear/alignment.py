"""Centring a cyclostationary series on its axis of symmetry, so that decimation adds no arrow."""

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.linear.sinusoids import compute_hann_window, detect_lines

MAX_CROP_LENGTH, MAX_CROP_FRACTION = 512, 1 / 16
MAX_LINE_COUNT = 8
PEAK_TOLERANCE = 0.1  # relative to the highest peak; the nearest such peak needs the shortest crop


def centre_on_symmetry_axis(z: Floats) -> Floats:
    """Crop one end of a series so that the periodic pattern of its roughness is symmetric about its centre.

    An interpolated series is reversible, but its knots recur. Means of 2, 4... samples then sit at a fixed
    offset from the knots, and unless that offset is symmetric they are irreversible. Decimation is symmetric
    about the centre of the series, so it is enough that a knot, or the midpoint of two, lies there. The
    autoconvolution of the roughness's spectral lines peaks at twice each such position. A series without
    such lines is returned unchanged.
    """
    return crop_one_end(z, find_symmetry_crops(z[None]).get(0, 0))


def crop_one_end(z: Floats, crop: int) -> Floats:
    """Drop `crop` samples from the start of the last axis, or ``-crop`` from its end."""
    return z[..., crop:] if crop >= 0 else z[..., :crop]


def find_symmetry_crops(rows: Floats) -> dict[int, int]:
    """Return the crop of `centre_on_symmetry_axis` for each row that has lines. The rows share their gaps."""
    increments = rows[:, 1:] - rows[:, :-1]
    roughness = np.abs(increments[:, 1:] - increments[:, :-1])
    nan_mask = np.isnan(roughness[0])
    radius = min(int(rows.shape[1] * MAX_CROP_FRACTION), MAX_CROP_LENGTH)
    if radius < 2 or not (valid_count := len(nan_mask) - np.count_nonzero(nan_mask)):
        return {}
    gap_indices = nan_mask.nonzero()[0]
    roughness[:, gap_indices] = 0.0
    roughness -= roughness.sum(axis=1, keepdims=True) / valid_count
    roughness[:, gap_indices] = 0.0
    return {
        row: _find_crop(roughness[row], np.array(frequencies[:MAX_LINE_COUNT]), radius)
        for row, frequencies in detect_lines(roughness).items()
    }


def _find_crop(centred: Floats, frequencies: Floats, radius: int) -> int:
    time, tapered = (
        np.arange(len(centred)) - (len(centred) - 1) / 2,
        centred * compute_hann_window(len(centred)),
    )
    coefficients = np.array([tapered @ np.exp(-2j * np.pi * frequency * time) for frequency in frequencies])
    shifts = np.arange(-radius, radius + 1)
    symmetry = (np.exp(2j * np.pi * np.outer(shifts, frequencies)) @ coefficients**2).real
    is_peak = symmetry >= np.maximum(np.r_[symmetry[1:], -np.inf], np.r_[-np.inf, symmetry[:-1]])
    peaks = np.flatnonzero(is_peak & (symmetry >= symmetry.max() - PEAK_TOLERANCE * abs(symmetry.max())))
    return int(shifts[min(peaks, key=lambda index: (abs(shifts[index]), -symmetry[index]))])
