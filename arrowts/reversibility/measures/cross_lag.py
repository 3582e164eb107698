"""Lagged products between channels: the only irreversibility that a Gaussian VAR can have."""

import numpy as np

from arrowts._utils.arrays import Floats, Indices, count_valid, mask_complete_windows
from arrowts._utils.jit import kernel
from arrowts._utils.row_batches import group_by_gaps, split_series, take_rows
from arrowts.linear.input_checks import MIN_SAMPLES
from arrowts.linear.whitening import whiten_bidirectionally
from arrowts.reversibility.measures.asymmetry import Asymmetry, Feature
from arrowts.reversibility.measures.embedding import iter_scales
from arrowts.reversibility.measures.omnibus import MAX_ORDER
from arrowts.stats.binning import BIN_COUNT, get_cached_bin_edges, sum_outer_products_in_bins
from arrowts.stats.sign_flip import estimate_correlation_time

FEATURE_NAME = "lead and lag between channels"
# (scale, lag): prior weight. Many channels use only the first few. `_sum_pair_contrasts` takes lags up to 3.
PRIOR_WEIGHTS = {
    (1, 1): 6.0,
    (1, 2): 2.0,
    (4, 1): 1.5,
    (1, 3): 1.0,
    (2, 2): 1.0,
    (4, 2): 0.7,
    (8, 2): 0.5,
    (32, 1): 0.3,
}
MAX_SOURCES, MAX_FEATURES = 64, 6100
MAX_CORRELATION_TIME_CHANNELS = 8  # enough for an estimate
TILE_LENGTH = 64  # samples; more would not stay in the L1 cache while they are transposed
TERM_SPAN = 4  # samples, at the finest scale
MIN_SAMPLES_PER_SOURCE, MIN_SOURCE_VARIANCE = 3, 1e-6


class Innovations:
    """The residuals of a univariate autoregression of each row of `z`, forwards and backwards."""

    def __init__(self, z: Floats) -> None:
        self._residuals = np.full((2, *z.shape), np.nan)
        for batch in split_series(*z.shape):
            for indices in group_by_gaps(z[batch]):
                if fit := whiten_bidirectionally(take_rows(z[batch], indices), MAX_ORDER):
                    self._residuals[:, batch.start + indices] = fit.values.swapaxes(0, 1)

    def estimate_correlation_time(self) -> float:
        """Return the mean correlation time of the residuals, in samples."""
        subset = self._residuals[:, :MAX_CORRELATION_TIME_CHANNELS].reshape(-1, self._residuals.shape[2])
        subset = subset[~np.isnan(subset).all(axis=1)]
        return float(estimate_correlation_time(subset).mean()) if len(subset) else 1.0

    def sum_pair_contrasts(self, lag: int, gain: float, out: Floats) -> None:
        """Write `gain` times the sums of ``e[i, t] e[j, t + lag] - e[j, t] e[i, t + lag]`` to pairs x bins.

        The sums are over both directions, and the pairs i < j are in row-major order.
        """
        edges = get_cached_bin_edges(self._residuals.shape[2] - lag, BIN_COUNT)
        _sum_pair_contrasts(self._residuals, lag, edges, gain, out)

    def sum_lagged_products(self, lag: int, bin_count: int) -> Floats:
        """Return the sums of ``e[i, t] e[j, t + lag]``, as directions x bins x i x j."""
        if lag >= (length := self._residuals.shape[2]):
            return np.zeros((2, bin_count, self._residuals.shape[1], self._residuals.shape[1]))
        sums = []
        for residuals, direction in zip(self._residuals, (1, -1), strict=True):
            valid_mask = mask_complete_windows(residuals, lag + 1)
            first, second = (
                np.where(valid_mask, residuals[:, start : start + length - lag], 0.0)
                for start in (0, lag)[::direction]
            )
            sums.append(sum_outer_products_in_bins(first, second, bin_count))
        return np.array(sums)


def compute_cross_lag_asymmetry(z: Floats) -> Asymmetry | None:
    """Return the asymmetry of every pair of channels, if there are two or more that differ."""
    sources = _decorrelate_channels(z)
    if len(sources) < 2:
        return None
    pair_count, sample_count = len(sources) * (len(sources) - 1) // 2, count_valid(sources[0])
    selected = list(PRIOR_WEIGHTS)[: MAX_FEATURES // pair_count]
    bin_sums, correlation_time = np.empty((len(selected), pair_count, BIN_COUNT)), 1.0
    features: list[Feature] = []
    weights: list[float] = []
    for scale, coarse in iter_scales(sources, {scale for scale, _ in selected}):
        innovations = Innovations(coarse)
        correlation_time = innovations.estimate_correlation_time() if scale == 1 else correlation_time
        for lag in (lag for lag_scale, lag in selected if lag_scale == scale):
            # The difference of a pair's two lagged correlations, with a coarse one's noise scaled down.
            innovations.sum_pair_contrasts(lag, scale**0.5 / (2 * sample_count), bin_sums[len(weights)])
            features += [Feature(FEATURE_NAME, scale * lag)] * pair_count
            weights.append(PRIOR_WEIGHTS[scale, lag])
    return Asymmetry(
        bin_sums[: len(weights)].reshape(-1, BIN_COUNT).T,
        TERM_SPAN,
        is_plain_norm=True,
        features=features,
        weights=np.repeat(weights, pair_count) / (sum(weights) * pair_count),
        correlation_time=correlation_time,
    )


def _decorrelate_channels(z: Floats) -> Floats:
    """Remove the correlation at lag zero, which is time-symmetric and would mask the lagged one."""
    valid_mask = ~np.isnan(z).any(axis=0)
    if valid_mask.sum() < max(MIN_SAMPLES, MIN_SAMPLES_PER_SOURCE * min(len(z), MAX_SOURCES)):
        return z[:0]
    has_gaps = not valid_mask.all()
    complete = z.compress(valid_mask, axis=1) if has_gaps else z
    count, means = complete.shape[1], complete.mean(axis=1)
    variances, eigenvectors = np.linalg.eigh(
        (complete @ complete.T - count * np.outer(means, means)) / (count - 1)
    )
    kept_indices = np.flatnonzero(variances > MIN_SOURCE_VARIANCE)[-MAX_SOURCES:]
    unmixing = (eigenvectors[:, kept_indices] / np.sqrt(variances[kept_indices])).T
    # Where nothing is dropped, rotating back (ZCA whitening) keeps each source close to its channel.
    sources = (eigenvectors @ unmixing if len(kept_indices) == len(z) else unmixing) @ z
    sources[:, np.flatnonzero(~valid_mask)] = np.nan
    return sources


@kernel
def _sum_pair_contrasts(residuals: Floats, lag: int, edges: Indices, gain: float, out: Floats) -> None:
    """See `Innovations.sum_pair_contrasts`. Each bin is one matrix product, in single precision."""
    channel_count, bin_count = residuals.shape[1], len(edges) - 1
    max_bin_length = edges[-1] // bin_count + 1
    tile_size = max(TILE_LENGTH // max_bin_length, 1)
    # A tile holds whole bins, with two rows for each sample: one in each direction.
    earlier = np.empty((2 * tile_size * max_bin_length, channel_count), np.float32)
    later, products = np.empty_like(earlier), np.empty((channel_count, channel_count), np.float32)
    for first_bin in range(0, bin_count, tile_size):
        last_bin, start = min(first_bin + tile_size, bin_count), edges[first_bin]
        for direction in range(2):
            for channel in range(channel_count):
                x = residuals[direction, channel, start:]
                second, third, last = x[lag // 2 :], x[(lag + 1) // 2 :], x[lag:]  # all, up to a lag of 3
                for t in range(edges[last_bin] - start):
                    is_gap = np.isnan(x[t] + second[t] + third[t] + last[t])
                    earlier[2 * t + direction, channel] = 0.0 if is_gap else x[t]
                    later[2 * t + direction, channel] = 0.0 if is_gap else last[t]
        for index in range(first_bin, last_bin):
            low, high, pair = 2 * (edges[index] - start), 2 * (edges[index + 1] - start), np.uintp(0)
            if low < high:
                np.dot(earlier[low:high].T, later[low:high], products)
            for i in range(np.uintp(channel_count)):
                for j in range(i + np.uintp(1), np.uintp(channel_count)):
                    out[pair, np.uintp(index)] = (
                        (products[i, j] - products[j, i]) * gain if low < high else 0.0
                    )
                    pair += np.uintp(1)
