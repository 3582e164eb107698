"""The short paths that an estimator compares with their reversals, grouped in blocks of time."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices, get_evenly_spaced_indices, mask_complete_windows
from arrowts.linear.input_checks import MIN_SAMPLES, DegenerateInputError
from arrowts.stats.binning import compute_bin_edges

MIN_BLOCKS, MAX_BLOCKS = 7, 31
CORRELATION_TIMES_PER_BLOCK = 10
BATCH_LENGTH = 8192  # paths whose features stay in the cache together
MIN_PATH_COUNT = MIN_SAMPLES - 1


class Paths:
    """Every run of ``memory + 1`` samples without a gap. Reversing the series reverses the blocks exactly."""

    def __init__(self, valid_mask: NDArray[np.bool_], memory: int, correlation_time: float = 1.0) -> None:
        self.memory, self.length = memory, len(valid_mask)
        self.starts = _find_starts(valid_mask, memory)
        if len(self.starts) < MIN_PATH_COUNT:
            raise DegenerateInputError(
                f"The series has {len(self.starts)} runs of {memory + 1} samples without a gap, "
                f"and needs at least {MIN_PATH_COUNT}"
            )
        affordable_count = len(self.starts) / (CORRELATION_TIMES_PER_BLOCK * (correlation_time + memory))
        self.block_count = int(np.clip(affordable_count, MIN_BLOCKS, MAX_BLOCKS)) | 1
        self.edges = compute_bin_edges(len(self.starts), self.block_count)
        self.block_sizes = np.diff(self.edges).astype(float)

    def __len__(self) -> int:
        return len(self.starts)

    def assign_folds(self, fold_count: int) -> Indices:
        """Return the fold of each block, by its distance from the middle one."""
        return np.abs(np.arange(self.block_count) - self.block_count // 2) % fold_count

    def iter_batches(self) -> Iterator[tuple[int, slice]]:
        """Yield a block's index and a slice of `starts` within it."""
        for block, (first, stop) in enumerate(pairwise(self.edges.tolist())):
            for start in range(first, stop, BATCH_LENGTH):
                yield block, slice(start, min(start + BATCH_LENGTH, stop))

    def select_sample(self, count: int) -> Indices:
        """Return the indices in `starts` of at most `count` evenly spaced paths."""
        return get_evenly_spaced_indices(len(self), count)

    def gather(self, z: Floats, selection: slice | Indices) -> list[Floats]:
        """Return channels x paths of `z` at each position along the selected paths."""
        starts = self.starts[selection]
        if starts[-1] - starts[0] == len(starts) - 1:
            return [z[:, starts[0] + lag : starts[-1] + 1 + lag] for lag in range(self.memory + 1)]
        return [z.take(starts + lag, axis=1) for lag in range(self.memory + 1)]

    def sum_blocks(self, terms: Floats) -> Floats:
        """Sum one term for each path in each block."""
        return np.add.reduceat(terms, self.edges[:-1])

    def spread_over_steps(self, terms: Floats) -> Floats:
        """Divide each path's term evenly among its steps."""
        increments = np.zeros(self.length - self.memory)
        increments[self.starts] = terms
        if self.memory == 1:
            return increments
        return np.convolve(increments, np.full(self.memory, 1 / self.memory))


def count_paths(valid_mask: NDArray[np.bool_], memory: int) -> int:
    """Count the runs of ``memory + 1`` samples without a gap."""
    return len(_find_starts(valid_mask, memory))


def _find_starts(valid_mask: NDArray[np.bool_], memory: int) -> Indices:
    if valid_mask.all():
        return np.arange(len(valid_mask) - memory)
    return np.flatnonzero(mask_complete_windows(np.where(valid_mask, 0.0, np.nan), memory + 1))
