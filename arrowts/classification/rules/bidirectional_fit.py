"""One linear model, fitted to a series and to its time reversal."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import cast

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, mask_complete_windows, standardise
from arrowts.classification.options import Options
from arrowts.linear import arma
from arrowts.linear.ar import get_max_feasible_order, solve_least_squares
from arrowts.linear.input_checks import MIN_SAMPLES, DegenerateInputError
from arrowts.linear.lags import (
    compute_ar_residuals,
    compute_min_variance,
    count_complete_windows,
    find_contiguous_segments,
)
from arrowts.linear.trends import compute_bidirectional_bic
from arrowts.stats.gaussianity import run_jarque_bera_test

MAX_ARMA_ORDER = 3  # of each polynomial, in the order search
MIN_SAMPLES_PER_LAG = 10  # limits the AR order search
MAX_KERNEL_LAGS = 3
DETERMINISM_CHECK_ORDER = 8
MIN_RESIDUAL_VARIANCE = 1e-10  # as a fraction of the series' variance
ICA_ITERATIONS = 15
DETERMINISTIC_REASON = "The series is deterministic: a linear model predicts it exactly"


@dataclass(frozen=True, eq=False)
class DirectionalFit:
    """A series in one time direction, and the residuals of its fit.

    `valid_mask` marks the windows of `lags` + 1 samples that span no gap. `residuals` has a row for each of
    those, and a column for each independent source. Univariate residuals are standardised over both
    directions together; `sources` has each column standardised alone.
    """

    series: Floats
    lags: int
    valid_mask: NDArray[np.bool_]
    residuals: Floats
    sources: Sequence[Floats]
    is_univariate_ar: bool

    def past(self, lags: int) -> Floats:
        """Return the `lags` samples before each residual, most recent first."""
        last_indices = self.lags - 1 + self.valid_mask.nonzero()[0]
        return np.concatenate([self.series.take(last_indices - lag, axis=0).T for lag in range(lags)]).T

    def get_kernel_regressors(self) -> Floats:
        """Return the lagged samples for a kernel method: up to `MAX_KERNEL_LAGS`, or one for a VAR."""
        return self.past(min(self.lags, MAX_KERNEL_LAGS) if self.series.shape[1] == 1 else 1)

    def separate_segments(self, gap_length: int) -> Floats:
        """Return the residuals, with `gap_length` rows of NaN at each gap."""
        gap_indices = 1 + np.flatnonzero(np.diff(np.flatnonzero(self.valid_mask)) > 1)
        return np.insert(self.residuals, np.repeat(gap_indices, gap_length), np.nan, axis=0)

    def scatter_to_windows(self, terms: Floats) -> Floats:
        """Return an array with an element for each window: `terms` at the valid ones, zero in gaps."""
        window_terms = np.zeros(len(self.valid_mask))
        window_terms[self.valid_mask] = terms
        return window_terms


@dataclass(frozen=True, eq=False)
class BidirectionalFit:
    """The fits in both directions, of one order. Order 0 is fitted with one lag, for a forced choice."""

    forward: DirectionalFit
    backward: DirectionalFit
    order: int | tuple[int, int]

    @property
    def is_autocorrelated(self) -> bool:
        """Whether the order is above zero."""
        return self.order not in (0, (0, 0))

    @cached_property
    def gaussian_pvalue(self) -> float:
        """The Jarque-Bera p-value of the less Gaussian direction, corrected for the number of sources."""
        sources = [*self.forward.sources, *self.backward.sources]
        return min(min(run_jarque_bera_test(z).pvalue for z in sources) * len(sources) / 2, 1.0)


def fit_bidirectional(z: Floats, options: Options) -> BidirectionalFit:
    """Fit standardised time x channels, in both directions, with an order selected by their joint BIC."""
    return fit_bidirectional_batch(z[None], options)[0]


def fit_bidirectional_batch(batch: Floats, options: Options) -> list[BidirectionalFit]:
    """Fit a stack of series that share their gaps, with the order of the first. Any may raise the error."""
    z, batch_pair = batch[0], (batch, np.ascontiguousarray(batch[:, ::-1]))
    segments = find_contiguous_segments(z)
    _require_noise(batch, get_max_feasible_order(segments, z.shape[1], DETERMINISM_CHECK_ORDER))
    order: int | tuple[int, int]
    if options.is_arma:
        order = (
            arma.as_order("order", options.order)
            if options.order is not None
            else _select_arma_order(z, options)
        )
        ar_order, ma_order = order
    else:
        max_order = max(min(options.max_order, len(z) // MIN_SAMPLES_PER_LAG), 1)
        order = (
            int(np.argmin(compute_bidirectional_bic(z, max_order)))
            if options.order is None
            else options.order
        )
        ar_order, ma_order = cast(int, order), 0
    window = max(ar_order + ma_order, 1)
    min_window_count = max(MIN_SAMPLES - 2, 2 * z.shape[1] * (window + 1))
    if count_complete_windows(segments, window) < min_window_count:
        raise DegenerateInputError(f"The gap-free segments are too short for a model of order {order}")
    valid_mask = np.asarray(mask_complete_windows(np.ascontiguousarray(z.T), window + 1).all(axis=0))
    masks = (valid_mask, valid_mask[::-1])
    pairs = [
        [e.compress(mask, axis=0) for e, mask in zip(pair, masks, strict=True)]
        for pair in _compute_residuals(batch_pair, ar_order, ma_order, window)
    ]
    if min(compute_min_variance(e) for pair in pairs for e in pair) < MIN_RESIDUAL_VARIANCE:
        raise DegenerateInputError(DETERMINISTIC_REASON)
    if is_univariate := z.shape[1] == 1:
        residuals = _standardise_rows(np.reshape(pairs, (len(pairs), -1))).reshape(len(pairs), 2, -1, 1)
    else:
        residuals = np.array([[_unmix_residuals(e) for e in pair] for pair in pairs])
    sources, is_univariate_ar = _standardise_rows(residuals.mT), is_univariate and not ma_order

    def make_fit(index: int, side: int) -> DirectionalFit:
        arrays = masks[side], residuals[index, side], list(sources[index, side])
        return DirectionalFit(batch_pair[side][index], window, *arrays, is_univariate_ar)

    return [BidirectionalFit(make_fit(index, 0), make_fit(index, 1), order) for index in range(len(batch))]


def _standardise_rows(rows: Floats) -> Floats:
    return np.ascontiguousarray(standardise(rows.reshape(-1, rows.shape[-1]).T).T).reshape(rows.shape)


def _require_noise(batch: Floats, order: int) -> None:
    """Reject sinusoids and exponentials, whatever the requested model and order."""
    residuals = map(compute_ar_residuals, batch, *solve_least_squares(batch, order), strict=True)
    if min(map(compute_min_variance, residuals)) < MIN_RESIDUAL_VARIANCE:
        raise DegenerateInputError(DETERMINISTIC_REASON)


def _select_arma_order(z: Floats, options: Options) -> tuple[int, int]:
    max_order = (min(options.max_order, MAX_ARMA_ORDER),) * 2
    return arma.select_order(
        arma.compute_arma_order_criteria(z[:, 0], max_order, "bic")
        + arma.compute_arma_order_criteria(z[::-1, 0].copy(), max_order, "bic")
    )


def _compute_residuals(
    batch_pair: tuple[Floats, Floats], ar_order: int, ma_order: int, window: int
) -> list[Sequence[Floats]]:
    """Return the residual of each window, for each series and direction."""
    if ma_order:
        return [
            [arma.fit_arma(z[:, 0], (ar_order, ma_order)).residuals[ma_order:, None] for z in pair]
            for pair in zip(*batch_pair, strict=True)
        ]
    fits = [solve_least_squares(batch, window) for batch in batch_pair]
    if batch_pair[0].shape[2] == 1:
        # The autocorrelation is symmetric, so the two fits differ only by sampling error. On quantised data
        # that error would offset all residuals of one direction, and so bias the statistic.
        fits = [((fits[0][0] + fits[1][0]) / 2, np.zeros_like(fits[0][1]))] * 2
    sides = (
        map(compute_ar_residuals, batch, *fit, strict=True)
        for batch, fit in zip(batch_pair, fits, strict=True)
    )
    return list(zip(*sides, strict=True))


def _unmix_residuals(residuals: Floats) -> Floats:
    """Unmix VAR residuals by ICA: a mixture is more Gaussian than its sources, in either direction."""
    from sklearn.decomposition import FastICA
    from sklearn.exceptions import ConvergenceWarning

    centred = residuals - residuals.mean(axis=0)
    variances, eigenvectors = np.linalg.eigh(centred.T @ centred / len(centred))
    whitened = centred @ (eigenvectors / np.sqrt(variances)) @ eigenvectors.T
    # FastICA does not converge on Gaussian sources; few iterations keep it from amplifying rounding errors.
    ica = FastICA(whiten=False, w_init=np.eye(len(eigenvectors)), max_iter=ICA_ITERATIONS, tol=0.0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return ica.fit_transform(whitened)
