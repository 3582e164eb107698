"""Probability currents: between states, between the levels of one channel, or in the plane of two."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats, get_evenly_spaced_indices
from arrowts._utils.jit import kernel
from arrowts.reversibility.dissipation.states import States

GRID_SIZE, LEVEL_COUNT = 15, 12
GRID_QUANTILES = (0.002, 0.998)
QUANTILE_SAMPLE_SIZE = 2**14


@dataclass(frozen=True, eq=False)
class CurrentField:
    """The probability density and current in the plane of two channels, in their own units.

    Attributes
    ----------
    channels : (str, str)
        The names of the horizontal and the vertical axis.
    x, y : ndarray
        The centres of the cells along each axis.
    density : ndarray
        Shape ``(len(x), len(y))``.
    current : ndarray
        Shape ``(len(x), len(y), 2)``: the density times the mean velocity, at the midpoints of the steps.
    """

    channels: tuple[str, str]
    x: Floats = field(repr=False)
    y: Floats = field(repr=False)
    density: Floats = field(repr=False)
    current: Floats = field(repr=False)


def compute_current_field(
    names: tuple[str, str], channels: list[Floats], periods: Floats, rate: float
) -> CurrentField:
    """Sum the steps of two channels in a grid. A channel with a nonzero period is an angle."""
    limits = np.array(
        [_get_limits(channel, period) for channel, period in zip(channels, periods, strict=True)]
    )
    lows, cell_sizes = limits[:, 0].copy(), (limits[:, 1] - limits[:, 0]) / GRID_SIZE
    sums, step_count = _sum_steps_in_cells(channels[0], channels[1], lows, cell_sizes, periods, GRID_SIZE)
    with np.errstate(all="ignore"):  # a density leaves the range of floats only in extreme units
        sums /= step_count * cell_sizes.prod()
    x, y = lows[:, None] + cell_sizes[:, None] * (np.arange(GRID_SIZE) + 0.5)
    return CurrentField(names, x, y, sums[..., 2], sums[..., :2] * rate)


def divide_into_levels(channel: Floats, period: float) -> States:
    """Return intervals of equal width as states, whose values are their centres."""
    low, high = _get_limits(channel, period)
    width, offsets = (high - low) / LEVEL_COUNT, (channel - low) % period if period else channel - low
    symbols = np.nan_to_num(np.clip(offsets / width, 0, LEVEL_COUNT - 1), nan=-1).astype(np.intp)
    return States(symbols, low + width * (np.arange(LEVEL_COUNT)[:, None] + 0.5))


def compute_flux_fields(states: States, labels: tuple[Any, ...], rate: float) -> dict[str, Any]:
    """Return the `states`, `probabilities` and `flux` of a result."""
    joint = states.count_transitions()
    joint /= joint.sum()
    return {
        "states": labels,
        "probabilities": (joint + joint.T).sum(axis=1) / 2,
        "flux": (joint - joint.T) * rate,
    }


def _get_limits(channel: Floats, period: float) -> tuple[float, float]:
    low, high = np.fmin.reduce(channel), np.fmax.reduce(channel)
    if period:
        return (low, low + period) if high - low <= period else (0.0, period)
    sample = channel[get_evenly_spaced_indices(len(channel), QUANTILE_SAMPLE_SIZE)]
    inner_low, inner_high = np.nanquantile(np.r_[sample, low, high], GRID_QUANTILES)
    return (inner_low, inner_high) if inner_low < inner_high else (low, high)


@kernel
def _sum_steps_in_cells(
    x: Floats, y: Floats, lows: Floats, cell_sizes: Floats, periods: Floats, size: int
) -> tuple[Floats, int]:
    """Return size x size of (steps in x, steps in y, count), and the number of steps without a gap."""
    sums, step_count = np.zeros((size, size, 3)), 0
    for t in range(len(x) - 1):
        dx, dy = x[t + 1] - x[t], y[t + 1] - y[t]
        if np.isnan(dx + dy):
            continue
        step_count += 1
        if periods[0]:
            dx -= periods[0] * np.rint(dx / periods[0])
        if periods[1]:
            dy -= periods[1] * np.rint(dy / periods[1])
        u, v = x[t] + dx / 2 - lows[0], y[t] + dy / 2 - lows[1]
        i = (u % periods[0] if periods[0] else u) / cell_sizes[0]
        j = (v % periods[1] if periods[1] else v) / cell_sizes[1]
        if 0 <= i < size and 0 <= j < size:
            sums[int(i), int(j), 0] += dx
            sums[int(i), int(j), 1] += dy
            sums[int(i), int(j), 2] += 1
    return sums, step_count
