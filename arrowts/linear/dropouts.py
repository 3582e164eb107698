"""Constant runs that are not measurements: padding at the ends of a recording, and dropouts within it."""

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices, erode_mask, find_runs

DROPOUT_MARGIN = 10  # mean run lengths beyond the expected longest random run
PADDING_PROBABILITY = 1e-4  # of a constant run at one end, below which it is padding
MIN_PADDING_LENGTH = 3


def screen_for_dropouts(rows: Floats) -> NDArray[np.bool_]:
    """Mark the rows of series x time that have a constant run long enough to be a dropout or padding."""
    ties = rows[:, 1:] == rows[:, :-1]
    if not (triples := ties[:, 1:] & ties[:, :-1]).any():  # the runs of MIN_PADDING_LENGTH samples
        return np.zeros(len(rows), bool)
    has_outer_gap = np.isnan(rows[:, 0]) | np.isnan(rows[:, -1])
    has_long_run = erode_mask(ties, DROPOUT_MARGIN).any(axis=1)
    return has_long_run | triples[:, 0] | triples[:, -1] | (has_outer_gap & triples.any(axis=1))


def find_dropouts(values: Floats) -> Indices:
    """Return (start, stop) of the constant runs that are too long, given how often the series repeats."""
    if not screen_for_dropouts(values[None])[0]:
        return np.empty((0, 2), np.intp)
    constant_runs = find_runs(values[1:] == values[:-1]) + np.array([0, 1])
    lengths = constant_runs[:, 1] - constant_runs[:, 0]
    change_count = np.count_nonzero(np.abs(np.diff(values)) > 0) + 1
    # The longest run is excluded from the mean, or one long dropout would raise its own threshold.
    mean_length = 1 + (np.sum(lengths - 1) - lengths.max() + 1) / change_count
    max_relative_length = DROPOUT_MARGIN + np.log(change_count)
    is_long = lengths > mean_length * max_relative_length
    # Only two runs touch an end, so a far shorter one is improbable there.
    is_terminal = np.isin(constant_runs, find_runs(~np.isnan(values)).ravel()[[0, -1]]).any(axis=1)
    is_candidate = is_long | (is_terminal & (lengths >= MIN_PADDING_LENGTH))
    tie_count = np.sum(lengths[~is_candidate] - 1) + 1
    is_dropout, run_values = np.zeros(len(lengths), bool), values[constant_runs[:, 0]]
    for value in np.unique(run_values[is_candidate]):
        # Some values persist more than others, such as the zero of counts or of a clipped signal.
        has_value = run_values == value
        value_tie_count = np.sum(lengths[has_value & ~is_candidate] - 1)
        sample_count = np.count_nonzero(values == value) - lengths[has_value & is_candidate].sum()
        repeat_probability = value_tie_count / (sample_count + 1)
        is_dropout |= has_value & is_long & (lengths * (1 - repeat_probability) > max_relative_length)
        repeat_probability = max(repeat_probability, tie_count / (tie_count + change_count))
        is_improbable = (lengths - 1) * np.log(repeat_probability) < np.log(PADDING_PROBABILITY)
        is_dropout |= has_value & is_terminal & is_improbable
    return constant_runs[is_dropout & is_candidate]


def mask_dropouts(values: Floats) -> Floats:
    """Return a series, or series x time, with a gap in place of each dropout; a copy only if there is one."""
    masked = rows = np.atleast_2d(values)
    for index in screen_for_dropouts(rows).nonzero()[0]:
        for start, stop in find_dropouts(rows[index]):
            masked = rows.copy() if masked is rows else masked
            masked[index, start:stop] = np.nan
    return values if masked is rows else masked.reshape(values.shape)
