"""INSIDEOUT: lagged correlations between channels, against those of the reversed recording."""

from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, count_valid
from arrowts._utils.errors import InputError, check_number
from arrowts.reversibility.measures.asymmetry import Asymmetry, MeasureOutput, SeriesTooShortError
from arrowts.reversibility.measures.embedding import Lags, as_lags, embed_delays
from arrowts.stats.binning import sum_outer_products_in_bins

MAX_CHANNELS = 400
VARIANCE_FLOOR = 1e-9
MIN_UNEXPLAINED_VARIANCE = 1e-6  # keeps the mutual information finite at a correlation of 1


def insideout(z: Floats, *, lag: Lags = 1, quantile: float | None = None) -> MeasureOutput:
    """The mean over all i and j of ``(I(i, j) - I(j, i))**2``, where ``I = -log(1 - c**2) / 2``.

    ``c(i, j)`` is Pearson's correlation of channel i with channel j, `lag` samples later. For the statistic,
    it uses each channel's mean and variance over the whole recording. With `quantile`, the mean is over the
    elements above it: the authors' code has 0.95 for fMRI, and 0, which omits the diagonal, for ECoG. Of
    several lags, the largest counts.

    Deco and others (2022), The INSIDEOUT framework provides precise signatures of the balance of intrinsic
    and extrinsic dynamics in brain states, Commun. Biol. 5.
    """
    outputs = [_make_correlations(z, one_lag, quantile) for one_lag in as_lags(lag)]
    return outputs[0] if len(outputs) == 1 else _LargestOverLags(outputs)


def compute_asymmetry_matrix(z: Floats, lag: int) -> Floats:
    """Return ``(I - I.T)**2`` for channels x time."""
    correlations = _make_correlations(z, lag, None).compute_correlations()
    return _square_information_difference(correlations, correlations.T)


def _make_correlations(z: Floats, lag: int, quantile: float | None) -> _LaggedCorrelations:
    if not 2 <= len(z) <= MAX_CHANNELS:
        raise InputError(f"insideout needs from 2 to {MAX_CHANNELS} channels that vary; got {len(z)}")
    top_count = None if quantile is None else _count_top_pairs(len(z), quantile)
    return _LaggedCorrelations(z, lag, embed_delays(z.sum(axis=0), 2, lag)[0], top_count)


def _square_information_difference(forward: Floats, backward: Floats) -> Floats:
    unexplained = [np.maximum(1 - c**2, MIN_UNEXPLAINED_VARIANCE) for c in (forward, backward)]
    return np.log(unexplained[0] / unexplained[1]) ** 2 / 4


def _count_top_pairs(channel_count: int, quantile: float) -> int:
    """Count the channel pairs above a quantile of the whole matrix, by MATLAB's rule; at least one."""
    check_number("quantile", quantile, 0, 1)
    ranks = np.arange(1, channel_count * (channel_count - 1) // 2 + 1)
    # The matrix is symmetric, with a zero diagonal.
    threshold = np.quantile(np.r_[np.zeros(channel_count), ranks, ranks], quantile, method="hazen")
    return max(int(np.count_nonzero(ranks > threshold)), 1)


class _LaggedCorrelations(NamedTuple):
    """Channels x time. `window_sums` is NaN where a window of ``lag + 1`` samples spans a gap."""

    z: Floats
    lag: int
    window_sums: Floats
    top_count: int | None

    def compute_asymmetry(self) -> Asymmetry:
        z, lag, window_sums, _ = self
        before, after = (np.where(np.isnan(window_sums), 0.0, part) for part in (z[:, :-lag], z[:, lag:]))
        # A sample in no pair is left out of the variance too, which keeps every correlation within 1.
        squares = (np.vecdot(before, before) + np.vecdot(after, after)) / 2
        scale = np.sqrt(squares + VARIANCE_FLOOR * count_valid(window_sums))
        bin_sums, (i, j) = (
            sum_outer_products_in_bins(before, after) / np.outer(scale, scale),
            np.triu_indices(len(z), 1),
        )
        symmetric_part = (bin_sums[:, i, j] + bin_sums[:, j, i]).sum(axis=0) / 2

        def compute_mean_square(sums: Floats) -> Floats:
            sums = sums.swapaxes(1, 2)
            return self._average_pairs(symmetric_part + sums, symmetric_part - sums)

        return Asymmetry((bin_sums[:, i, j] - bin_sums[:, j, i]) / 2, lag + 1, compute_mean_square, power=2)

    def compute_statistic(self) -> float:
        return self.compute_asymmetry().compute_statistic()

    def compute_value(self) -> float:
        correlations, (i, j) = self.compute_correlations(), np.triu_indices(len(self.z), 1)
        return float(self._average_pairs(correlations[i, j], correlations[j, i]))

    def compute_correlations(self) -> Floats:
        z, lag, window_sums, _ = self
        if np.count_nonzero(is_valid := ~np.isnan(window_sums)) < 2:
            raise SeriesTooShortError
        before, after = (
            _normalize_rows(part.compress(is_valid, axis=1)) for part in (z[:, :-lag], z[:, lag:])
        )
        return before @ after.T

    def _average_pairs(self, forward: Floats, backward: Floats) -> Floats:
        """Average the squared differences in information, from the correlations of the upper triangle."""
        squares = _square_information_difference(forward, backward)
        if self.top_count is None:
            return 2 * squares.sum(axis=-1) / len(self.z) ** 2
        return np.partition(squares, -self.top_count)[..., -self.top_count :].mean(axis=-1)


class _LargestOverLags(NamedTuple):
    """The largest of the measure at several lags."""

    outputs: list[_LaggedCorrelations]

    def compute_asymmetry(self) -> Asymmetry:
        parts = [output.compute_asymmetry() for output in self.outputs]

        def compute_maximum(sums: Floats) -> Floats:
            pairs = zip(parts, np.split(sums, len(parts), axis=1), strict=True)
            return np.array([part.statistic_function(lag_sums) for part, lag_sums in pairs]).max(axis=0)

        bin_sums = np.hstack([part.bin_sums for part in parts])
        return Asymmetry(bin_sums, max(part.span for part in parts), compute_maximum, power=2)

    def compute_statistic(self) -> float:
        return max(output.compute_statistic() for output in self.outputs)

    def compute_value(self) -> float:
        return max(output.compute_value() for output in self.outputs)


def _normalize_rows(rows: Floats) -> Floats:
    """Give each row mean 0 and norm 1, in place. A constant row becomes 0."""
    rows -= rows.mean(axis=1, keepdims=True)
    rows /= np.sqrt(np.vecdot(rows, rows) + VARIANCE_FLOOR**2)[:, None]
    return rows
