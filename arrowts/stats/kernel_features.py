"""Nystrom features of a Gaussian kernel, which avoid an n x n matrix."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from arrowts._utils.arrays import Floats, Indices, compute_mean_and_std, get_evenly_spaced_indices
from arrowts._utils.jit import kernel
from arrowts.stats.gaussian_kernel import compute_gaussian_kernel_matrix, select_landmarks

CANDIDATE_COUNT = 256
BANDWIDTH_ROW_COUNT = 100
BLOCK_LENGTH = 512  # rows whose features fit the processor's cache
TIE_TOLERANCE = 2e-20  # squared distance, relative to the scale of the data


def iter_row_blocks(length: int) -> Iterator[slice]:
    """Yield slices of BLOCK_LENGTH rows that cover `length` rows."""
    return (slice(start, start + BLOCK_LENGTH) for start in range(0, length, BLOCK_LENGTH))


def scale_by_bandwidth(x: Floats, bandwidth: float | None) -> tuple[Floats, Floats]:
    """Return `x` centred and divided by the bandwidth, and the same rows sorted if univariate.

    The default bandwidth is the median heuristic, ``sqrt(median(|a - b|**2) / 2)`` over unequal rows.
    """
    centre: Floats | float
    if is_univariate := x.shape[1] == 1:
        ordered = x.copy()
        ordered.sort(axis=0)
        centre = ordered.item(len(x) // 2) / 2 + ordered.item((len(x) - 1) // 2) / 2
        unit = ordered.item(-1) / 2 - ordered.item(0) / 2
        ordered -= centre  # in place: on a long series, allocation costs more than the arithmetic
        width = bandwidth or _select_median_bandwidth(ordered, _select_rows(len(x), True)[1], unit)
    else:
        centre, scale = compute_mean_and_std(x)
        ordered, unit = np.subtract(x, centre, order="C"), float(scale.max()) or 1.0
        width = bandwidth or unit * _compute_median_bandwidth(ordered[_select_rows(len(x), False)[1]] / unit)
    # If all sampled rows tie, use the standard deviation: the range would be far too wide.
    width = width or float(compute_mean_and_std(x)[1].max()) or 1.0
    ordered /= width
    return (x - centre) / width if is_univariate else ordered, ordered


class KernelFeatures:
    """Features whose dot products approximate ``exp(-|a - b|**2 / (2 * bandwidth**2))``.

    They are the Nystrom features of landmarks that a pivoted Cholesky factor selects among 256 evenly spaced
    rows, until the kernel is exact on those or the rank equals `rank`. Selecting among all rows would use a
    landmark for every outlier, and the rank would grow with the tails.
    """

    def __init__(self, x: Floats, rank: int, bandwidth: float | None = None) -> None:
        self._points, ordered = scale_by_bandwidth(x, bandwidth)
        if x.shape[1] == 1 and ordered.sum() < 0:  # the same landmarks for -x
            ordered = ordered[::-1]
        candidates = ordered[_select_rows(len(x), x.shape[1] == 1)[0]]
        pivots, self._inverse_factor = select_landmarks(candidates, rank)
        self._landmarks = candidates[pivots]
        self.rank = len(pivots)

    def __call__(self, rows: slice, extra_row_count: int = 0) -> Floats:
        """Return features x rows, preceded by `extra_row_count` uninitialised rows."""
        kernel_matrix = compute_gaussian_kernel_matrix(
            self._landmarks, np.ascontiguousarray(self._points[rows].T)
        )
        values = np.empty((extra_row_count + self.rank, kernel_matrix.shape[1]))
        np.matmul(self._inverse_factor, kernel_matrix, out=values[extra_row_count:])
        return values


@lru_cache(64)
def _select_rows(length: int, is_sorted: bool) -> tuple[Indices, Indices]:
    """Return the indices of the landmark candidates, and of the rows that determine the bandwidth."""
    rows = get_evenly_spaced_indices(length, CANDIDATE_COUNT)
    if is_sorted and length > CANDIDATE_COUNT:  # denser in the tails, where values are sparse
        rows = np.rint((length - 1) * np.sin(np.linspace(0, np.pi / 2, CANDIDATE_COUNT)) ** 2).astype(np.intp)
    return rows, get_evenly_spaced_indices(length, BANDWIDTH_ROW_COUNT)


def _compute_median_bandwidth(rows: Floats) -> float:
    squared_distances = _compute_nonzero_squared_distances(rows)
    if squared_distances.size == 0:
        return 0.0
    middle = squared_distances.size // 2
    squared_distances.partition(middle)
    lower = squared_distances[middle] if squared_distances.size % 2 else squared_distances[:middle].max()
    return math.sqrt((lower + squared_distances[middle]) / 4)


@kernel
def _select_median_bandwidth(ordered: Floats, rows: Indices, unit: float) -> float:
    """Like `_compute_median_bandwidth` for `rows` of one sorted column, without listing the distances.

    Each pass counts the distances up to a limit in linear time, and narrows the range of the median.
    """
    size, values = len(rows), np.empty(len(rows))
    for j in range(size):
        values[j] = ordered[rows[j], 0] / 2  # so that no distance overflows
    # In sorted order, `low` is distance number `low_count`, and `high` is number `high_count` - 1.
    low, low_count, previous = 0.0, 0, 0.0
    high, high_count = values[size - 1] - values[0], size * (size - 1) // 2
    limit, rank, is_even = math.sqrt(TIE_TOLERANCE) * unit / 2, -1, False
    while True:
        count, below, above, i = 0, 0.0, np.inf, 0
        for j in range(1, size):
            value = values[np.uintp(j)]
            while value - values[np.uintp(i)] > limit:
                i += 1
            if i:
                above = min(above, value - values[np.uintp(i - 1)])
            count, below = count + j - i, max(below, value - values[np.uintp(i)])
        if rank < 0:  # the first pass counts the ties
            if count == high_count:
                return 0.0
            rank, is_even = (count + high_count) // 2, (high_count - count) % 2 == 0
        if count <= rank:
            low, low_count, previous = above, count, below
        else:
            high, high_count = below, count
        if low_count == rank or not low < high:
            lower = previous if is_even and low_count == rank else low
            return math.hypot(lower, low)
        limit = low + (high - low) * min(max((rank - low_count) / (high_count - low_count), 0.05), 0.95)
        limit = limit if limit < high else low


@kernel
def _compute_nonzero_squared_distances(rows: Floats) -> Floats:
    """Return the pairwise squared distances, excluding ties, which could make their median zero."""
    squares, count = np.empty(len(rows) * (len(rows) - 1) // 2), 0
    for i in range(len(rows)):
        for j in range(i):
            square = (rows[i, 0] - rows[j, 0]) ** 2
            for axis in range(1, rows.shape[1]):
                square += (rows[i, axis] - rows[j, axis]) ** 2
            squares[count] = square
            count += square > TIE_TOLERANCE
    return squares[:count]
