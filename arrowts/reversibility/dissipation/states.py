"""Discrete states, and the test of whether channels are discrete. No two distinct values are merged."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices, get_evenly_spaced_indices

MAX_STATES = 1024
MAX_LEVELS, MIN_SAMPLES_PER_LEVEL = 32, 4  # of a channel that is discrete whatever its dynamics
MAX_UNSEEN_PROBABILITY = 0.02  # of a new transition, by Good and Turing's estimate
MAX_SUCCESSOR_COUNT = 6.0  # the perplexity of the next state
PROBE_SIZE = 4096


@dataclass(frozen=True, eq=False)
class States:
    """`symbols` indexes the rows of `values`, which is states x channels. A gap is -1."""

    symbols: Indices
    values: Floats

    def count_transitions(self) -> Floats:
        """Return the number of steps from each state to each."""
        return self.sum_by_transition(None)

    def sum_by_transition(self, increments: Floats | None) -> Floats:
        """Return states x states of the summed `increments`, which has one for each step."""
        size = len(self.values) + 1
        codes = (self.symbols[:-1] + 1) * size + self.symbols[1:] + 1
        return np.bincount(codes, increments, size**2).reshape(size, size)[1:, 1:].astype(float)


def encode_states(channels: Sequence[Floats], valid_mask: NDArray[np.bool_]) -> States | None:
    """Number the distinct rows of the channels, or return None if there are more than MAX_STATES."""
    codes, values = np.zeros(np.count_nonzero(valid_mask), np.intp), np.empty((1, 0))
    for channel in channels:
        samples = channel[valid_mask]
        if len(np.unique(samples[get_evenly_spaced_indices(len(samples), PROBE_SIZE)])) > MAX_STATES:
            return None
        if len(levels := np.unique(samples)) > MAX_STATES:
            return None
        codes = codes * len(levels) + np.searchsorted(levels, samples)
        seen, codes = compact_codes(codes, len(values) * len(levels))
        if len(seen) > MAX_STATES:
            return None
        values = np.c_[values[seen // len(levels)], levels[seen % len(levels)]]
    symbols = np.full(len(valid_mask), -1)
    symbols[valid_mask] = codes
    return States(symbols, values)


def compact_codes(codes: Indices, code_count: int) -> tuple[Indices, Indices]:
    """Do what ``numpy.unique(codes, return_inverse=True)`` does, in linear time."""
    is_seen = np.zeros(code_count, bool)
    is_seen[codes] = True
    return np.flatnonzero(is_seen), (np.cumsum(is_seen) - 1)[codes]


def is_discrete(states: States) -> bool:
    """Tell states from a quantised continuous signal, whose many transitions are each seen rarely."""
    counts = states.count_transitions()
    level_count = max(len(np.unique(column)) for column in states.values.T)
    has_few_levels = level_count <= min(MAX_LEVELS, counts.sum() / MIN_SAMPLES_PER_LEVEL)
    if has_few_levels and len(states.values) <= MAX_LEVELS:
        return True
    if np.median(counts.sum(axis=0) + counts.sum(axis=1)) < 2 * MIN_SAMPLES_PER_LEVEL:
        return False
    if np.count_nonzero(counts == 1) >= MAX_UNSEEN_PROBABILITY * counts.sum():
        return False
    rows, columns = np.nonzero(symmetric := counts + counts.T)
    surprisals = np.log(symmetric.sum(axis=1)[rows] / symmetric[rows, columns])
    perplexity = np.exp(np.average(surprisals, weights=symmetric[rows, columns]))
    return bool(has_few_levels or perplexity <= MAX_SUCCESSOR_COUNT)
