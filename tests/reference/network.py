"""The front end and the trunk of the series network, in plain NumPy from their definitions."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter

from arrowts.cues.window_features import COMPONENTS, PARITY_EDGES


def split_at_gaps(x):
    return [x[..., run] for run in np.ma.clump_unmasked(np.ma.masked_invalid(np.atleast_2d(x)[0]))]


def decimate(x):
    taps = [0.25, 0.5, 0.25] if len(x) % 2 else [0.5, 0.5]
    return np.convolve(x, taps, "valid")[::2]


def compute_deviation(x):
    return np.nanmean(np.abs(x - np.nanmean(x)))


def compress(x, scale):
    u = np.nan_to_num((x - np.nanmean(x)) / (scale + 1e-4))
    return u / (1 + u * u / 2) ** 0.375


def compute_burg_residuals(x):
    """Burg's recursion, with each prediction error from the whole filter instead of the lattice."""
    polynomial, valid_count = np.ones(1), np.isfinite(x).sum()

    def filter_both_ways():
        padding = np.full(len(polynomial) - 1, np.nan)
        return np.convolve(np.r_[padding, x], polynomial, "valid"), np.correlate(
            np.r_[x, padding], polynomial, "valid"
        )

    for order in range(1, min(8, valid_count // 10) + 1):
        forward, backward = filter_both_ways()
        pairs = np.array([forward[order:], backward[:-order]])
        pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        reflection = 2 * pairs[0] @ pairs[1] / (np.sum(pairs**2) + 1e-6 * valid_count)
        squared_z = pairs.shape[1] * reflection**2 / (1 - reflection**2 + 1e-6)
        polynomial = (
            np.r_[polynomial, 0] - reflection * squared_z / (squared_z + 2) * np.r_[0, polynomial[::-1]]
        )
    return filter_both_ways()


def compute_rows(values, finer_envelope, mean_envelope):
    """Return a level's rows, and its envelope."""
    x = (values - np.nanmean(values)) / (compute_deviation(values) + 1e-4)
    highpass = x - np.pad(sliding_window_view(x, 9).mean(axis=1), 4, constant_values=np.nan)
    residuals = np.array(compute_burg_residuals(x))
    rows = [compress(row, compute_deviation(row)) for row in (x, highpass, np.r_[np.diff(x), np.nan])]
    rows += [compress(row, np.mean(list(map(compute_deviation, residuals)))) for row in residuals]
    envelope = np.abs(rows[3:]).sum(axis=0) / np.maximum(np.isfinite(residuals).sum(axis=0), 1) + 0 * x
    rows += [
        compress(row, compute_deviation(row) + 0.01) for row in (envelope, finer_envelope, mean_envelope)
    ]
    return np.array(rows), envelope


def compute_window_features(rows, first, second):
    """Return windows x orientations x features, from each orientation of each window."""
    dense = np.zeros((len(rows), 9, first.shape[1]))
    for (row, index, mirror_row, mirror_index, sign), weights in zip(COMPONENTS, first[1:], strict=True):
        dense[row, index] += weights
        dense[mirror_row, mirror_index] += sign * weights
    assert len(first) == PARITY_EDGES[-1]
    windows = sliding_window_view(rows, 9, axis=1).transpose(1, 0, 2)
    # Reversal swaps the two residuals, and negates the increments, which lie between samples.
    reversed_windows = windows[:, [0, 1, 2, 4, 3, 5, 6, 7], ::-1].copy()
    reversed_windows[:, 2] = -np.roll(reversed_windows[:, 2], -1, axis=1)
    polarity = np.array([-1, -1, -1, -1, -1, 1, 1, 1])[:, None]
    orientations = np.stack(
        [windows, reversed_windows, polarity * windows, polarity * reversed_windows], axis=1
    )
    hidden = np.maximum(np.tensordot(orientations, dense, 2) + first[0], 0)
    return np.concatenate([hidden, np.maximum(hidden @ second, 0)], axis=-1)


def compute_lead_lag_terms(rows, valid_mask):
    """Return samples x features, with zeros in a gap."""
    sources = np.where(valid_mask, np.vstack([rows[:2], np.abs(rows[:2]), rows[5:]]), np.nan).astype(float)
    sources = (sources - np.nanmean(sources, axis=1)[:, None]) / np.sqrt(np.nanvar(sources, axis=1) + 1e-3)[
        :, None
    ]

    def compute_change(x, decay):
        past, future = (lfilter([0, 1 - decay], [1, -decay], x[::step])[::step] for step in (1, -1))
        return future - past

    terms = np.zeros((len(valid_mask), 42))
    terms[valid_mask] = np.hstack(
        [
            [
                s[i] * compute_change(s[j], decay)
                for i in range(7)
                for j in range(i + 1, 7)
                for decay in (0.4, 0.8)
            ]
            for s in split_at_gaps(sources)
        ]
    ).T
    return terms
