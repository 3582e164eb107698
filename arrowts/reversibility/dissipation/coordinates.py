"""Coordinates in which each channel's noise is nearly uniform. No invertible map changes the true rate."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

from arrowts._utils.arrays import Floats, Indices, standardise
from arrowts.reversibility.dissipation.paths import Paths

SAMPLE_SIZE = 2**16  # steps, for the diagnostics
MAX_DISTORTION = 5e-4  # a slope that varies by 1.5%, which biases a Gaussian estimate by under 0.1%
NULL_CHI_SQUARE = 16  # exceeded with probability 0.001 by the three terms of the distortion
KNOT_SCORES = np.linspace(-5.5, 0, 257)  # the lower half
STEP_BIN_EDGES = np.linspace(-4, 4, 34)  # in normal scores
PRIOR_STEP_COUNT = 200  # in each bin, of the overall mean square
MAX_STEP_VARIANCE = 0.2  # in normal scores; steps must be this short to measure a local slope
MIN_WRAP_RATIO = 4  # wraps for each step of about half the range
MIN_WRAP_COUNT, WRAP_SIZE, MIDDLE_RANGE = 3, 0.8, (0.35, 0.65)  # the sizes are fractions of the range


@dataclass(frozen=True, eq=False)
class Coordinates:
    """Channels x time, with NaN at a gap in any channel.

    A channel with a nonzero period is an unwrapped angle in radians; any other is about standard.
    """

    z: Floats
    periods: Floats
    valid_mask: NDArray[np.bool_]
    correlation_time: float
    transformed_count: int

    def get_paths(self, memory: int) -> Paths:
        """Return the paths of `memory` steps."""
        return Paths(self.valid_mask, memory, self.correlation_time)


def build_coordinates(
    channels: Sequence[Floats],
    valid_mask: NDArray[np.bool_],
    periods: Sequence[float | None],
    *,
    is_linear: bool,
) -> Coordinates:
    """Transform channels that vary. A period of None is detected. `is_linear` only standardises."""
    steps = Paths(valid_mask, 1)
    starts = steps.starts[steps.select_sample(SAMPLE_SIZE)]
    z, found_periods = np.empty((len(channels), len(valid_mask))), np.zeros(len(channels))
    transformed_count, correlation_time = 0, 1.0
    for index, (channel, period) in enumerate(zip(channels, periods, strict=True)):
        values = channel if valid_mask.all() else np.where(valid_mask, channel, np.nan)
        found_periods[index] = 0 if is_linear else period or _detect_period(values, starts)
        if found_periods[index]:
            z[index] = _unwrap_angle(values, found_periods[index], valid_mask)
            continue
        z[index] = standardise(values)
        distortion = 0 if is_linear else _measure_distortion(z[index], starts)
        if distortion > MAX_DISTORTION + NULL_CHI_SQUARE / len(starts):
            scores = _stabilise_step_variance(_compute_normal_scores(values, valid_mask), steps.starts)
            if _measure_distortion(scores, starts) < distortion / 2:
                z[index], transformed_count = scores, transformed_count + 1
        step_variance = np.mean(np.square(z[index, starts + 1] - z[index, starts]))
        correlation_time = max(correlation_time, 2 / max(step_variance, 1 / len(valid_mask)))
    return Coordinates(z, found_periods, valid_mask, correlation_time, transformed_count)


def _detect_period(values: Floats, starts: Indices) -> float:
    """Return the range of an angle, which jumps between its extremes and also passes between them, or 0."""
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    if not np.isfinite(span := high - low):
        return 0.0
    sizes = np.abs(np.diff(values))
    if (wrap_count := np.count_nonzero(sizes > WRAP_SIZE * span)) < MIN_WRAP_COUNT:
        return 0.0
    middle_low, middle_high = np.multiply(MIDDLE_RANGE, span)
    if wrap_count <= MIN_WRAP_RATIO * np.count_nonzero((sizes > middle_low) & (sizes < middle_high)):
        return 0.0
    offsets = values - low
    return (
        span if np.count_nonzero((offsets > middle_low) & (offsets < middle_high)) >= wrap_count / 4 else 0.0
    )


def _unwrap_angle(values: Floats, period: float, valid_mask: NDArray[np.bool_]) -> Floats:
    """Return radians from the circular mean, so that neither an offset nor the polarity matters."""
    angles = np.full(len(values), np.nan)
    radians = values[valid_mask] * (2 * np.pi / period)
    angles[valid_mask] = np.unwrap(radians - np.arctan2(np.sin(radians).sum(), np.cos(radians).sum()))
    return angles


def _measure_distortion(z: Floats, starts: Indices) -> float:
    """Return a chi-square per step that is 0 if steps are Gaussian and independent of their midpoints."""
    before, after = z[starts], z[starts + 1]
    squares, midpoints = np.square(after - before), before + after
    if not (np.ptp(squares) > 0 and np.ptp(np.abs(midpoints)) > 0):
        return 0.0
    correlations = np.corrcoef([squares, midpoints, np.square(midpoints)])[0, 1:]
    excess_kurtosis = np.mean(np.square(squares)) / np.mean(squares) ** 2 - 3
    return float(correlations @ correlations + excess_kurtosis**2 / 24)


def _compute_normal_scores(values: Floats, valid_mask: NDArray[np.bool_]) -> Floats:
    """Map to a standard Gaussian marginal, linearly between quantiles. Ties share their middle rank."""
    ordered = np.sort(values[valid_mask])
    ranks = np.r_[0, (ndtr(KNOT_SCORES) * (len(ordered) - 1)).astype(np.intp)]
    knots = np.unique([ordered[ranks], ordered[-1 - ranks]])
    middle_ranks = (np.searchsorted(ordered, knots) + np.searchsorted(ordered, knots, "right")) / 2
    return np.interp(values, knots, ndtri(middle_ranks / len(ordered)))


def _stabilise_step_variance(scores: Floats, starts: Indices) -> Floats:
    """Rescale so that the mean squared step is the same everywhere (Lamperti's transform).

    A slow channel has few independent samples of its marginal, but many of its steps.
    """
    before, after = scores[starts], scores[starts + 1]
    squares, bin_count = np.square(after - before), len(STEP_BIN_EDGES) - 1
    if not 0 < (mean_square := squares.mean()) < MAX_STEP_VARIANCE:
        return scores
    width = STEP_BIN_EDGES[1] - STEP_BIN_EDGES[0]
    bins = (((before + after) / 2 - STEP_BIN_EDGES[0]) / width).astype(np.intp).clip(0, bin_count - 1)
    variances = (np.bincount(bins, squares / mean_square, bin_count) + PRIOR_STEP_COUNT) / (
        np.bincount(bins, minlength=bin_count) + PRIOR_STEP_COUNT
    )
    shifts = np.r_[0, np.cumsum(width * (variances**-0.5 - 1))]
    return standardise(scores + np.interp(scores, STEP_BIN_EDGES, shifts))
