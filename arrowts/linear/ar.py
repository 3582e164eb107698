"""Autoregression of one channel or many, by least squares."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, Indices, as_columns, as_sample, compute_mean_and_std
from arrowts._utils.errors import InputError, check_count
from arrowts.linear.lags import (
    compute_ar_residuals,
    compute_lagged_gram,
    count_complete_windows,
    find_contiguous_segments,
)
from arrowts.linear.result import LinearFit, compute_information_criterion

MIN_SAMPLES = 8
MAX_TERMS = 4096  # channels x lags; the Gram matrix then takes 134 MB
RIDGE = 1e-12  # relative to the variance; makes a noiseless sine or a duplicated channel solvable
MIN_ROWS_PER_TERM = 3


def fit_ar(
    x: ArrayLike, order: int | None = None, max_order: int = 20, *, criterion: str = "bic"
) -> LinearFit:
    """Fit an autoregression with an intercept.

    Parameters
    ----------
    x : array_like
        One series. NaN marks a gap, which no lag spans.
    order : int, optional
        The number of lags. By default, all orders up to `max_order` are scored on the same rows.
    max_order : int
        The largest order to try. A short series lowers it.
    criterion : {"bic", "aic"}
        The information criterion that selects the order.

    Returns
    -------
    LinearFit
        With ``order``, ``coef`` (lag 1 first), ``intercept`` and ``residuals``.

    Notes
    -----
    The model ``x[t] = intercept + sum(coef[k] * x[t - 1 - k]) + e[t]`` is fitted by least squares. The
    order p minimises ``n * log(var(e)) + penalty * p`` over n common rows, where the penalty is log(n) for
    BIC and 2 for AIC.

    Examples
    --------
    >>> import arrowts
    >>> fit = arrowts.linear.fit_ar(arrowts.simulate.ar([0.5, -0.3], 20_000))
    >>> fit.order, fit.coef.round(1)
    (2, array([ 0.5, -0.3]))
    """
    fit = _fit_autoregression(
        as_sample(x, "x", min_length=MIN_SAMPLES, gaps=True)[:, None], order, max_order, criterion
    )
    return LinearFit(fit.order, fit.coef[:, 0, 0], np.asarray(fit.intercept).item(), fit.residuals[:, 0])


def fit_var(
    x: ArrayLike, order: int | None = None, max_order: int = 10, *, criterion: str = "bic"
) -> LinearFit:
    """Fit a vector autoregression with an intercept.

    Parameters
    ----------
    x : array_like
        Time x channels. NaN in any channel marks a gap.
    order, max_order, criterion
        As in :func:`fit_ar`.

    Returns
    -------
    LinearFit
        ``coef`` has shape (order, channels, channels).

    Notes
    -----
    The model ``x[t] = intercept + sum(coef[k] @ x[t - 1 - k]) + e[t]`` is fitted by least squares. The
    order p minimises ``n * log(det(cov(e))) + penalty * p * channels**2``; see :func:`fit_ar`.

    Examples
    --------
    >>> import arrowts
    >>> fit = arrowts.linear.fit_var(arrowts.simulate.var([[0.5, 0.3], [-0.2, 0.4]], 20_000))
    >>> fit.coef.round(1)
    array([[[ 0.5,  0.3],
            [-0.2,  0.4]]])
    """
    return _fit_autoregression(
        as_columns(x, "x", min_length=MIN_SAMPLES, gaps=True), order, max_order, criterion
    )


def _fit_autoregression(x: Floats, order: int | None, max_order: int, criterion: str) -> LinearFit:
    centre, scale = compute_mean_and_std(x)
    scale = np.where(scale > 0, scale, 1.0)
    z = (x - centre) / scale
    if order is None:
        order = int(np.argmin(compute_ar_order_criteria(z, max_order, criterion)))
    coef, intercept = solve_least_squares(z, check_count("order", order))
    residuals = compute_ar_residuals(z, coef, intercept) * scale
    coef = coef * scale[:, None] / scale
    return LinearFit(order, coef, centre + intercept * scale - coef.sum(axis=0) @ centre, residuals)


def solve_least_squares(z: Floats, order: int) -> tuple[Floats, Floats]:
    """Return the coefficients and intercept of a VAR of standardised time x channels.

    For a stack of series that share their gaps, the results are stacked too.
    """
    channel_count, segments = z.shape[-1], find_contiguous_segments(z[0] if z.ndim > 2 else z)
    term_count = 1 + channel_count * order
    if term_count > MAX_TERMS:
        raise InputError(f"order {order} on {channel_count} channels has more than {MAX_TERMS} terms")
    if (row_count := count_complete_windows(segments, order)) <= term_count:
        raise InputError(
            f"order {order} needs at least {term_count + 1 + order} samples without a gap; "
            f"only {row_count} have all their lags"
        )
    gram = _compute_regularised_gram(z, segments, order)
    solution: Any = np.linalg.solve(gram[..., :term_count, :term_count], gram[..., :term_count, term_count:])
    coef = solution[..., 1:, :].reshape(*z.shape[:-2], order, channel_count, channel_count)
    return coef.mT, solution[..., 0, :]


def compute_ar_order_criteria(z: Floats, max_order: int, criterion: str) -> Floats:
    """Return the criterion of each order from 0 up, for standardised time x channels."""
    channel_count, segments = z.shape[1], find_contiguous_segments(z)
    feasible_order = get_max_feasible_order(segments, channel_count, check_count("max_order", max_order))
    row_count = count_complete_windows(segments, feasible_order)
    if row_count <= channel_count:
        raise InputError(
            f"{channel_count} channels need at least {channel_count + 1} complete rows; got {row_count}"
        )
    # In the Cholesky factor's last rows, each block of columns is what one more lag explains.
    factor = np.linalg.cholesky(_compute_regularised_gram(z, segments, feasible_order))
    blocks = (
        factor[-channel_count:, 1:]
        .reshape(channel_count, feasible_order + 1, channel_count)
        .transpose(1, 0, 2)
    )
    residual_scatter = np.cumsum((blocks @ blocks.transpose(0, 2, 1))[::-1], axis=0)[::-1]
    log_variance = np.linalg.slogdet(residual_scatter / row_count)[1]
    return compute_information_criterion(
        criterion, log_variance, np.arange(feasible_order + 1) * channel_count**2, row_count
    )


def get_max_feasible_order(segments: Indices, channel_count: int, max_order: int) -> int:
    """Reduce `max_order` until complete windows cover half the samples, with three rows per term."""
    sample_count = count_complete_windows(segments, 0)
    order = min(max_order, (MAX_TERMS - 1) // channel_count)
    while order and count_complete_windows(segments, order) < max(
        MIN_ROWS_PER_TERM * channel_count * (order + 1), sample_count / 2
    ):
        order -= 1
    return order


def _compute_regularised_gram(z: Floats, segments: Indices, order: int) -> Floats:
    gram = compute_lagged_gram(z, segments, order)
    step = gram.shape[-1] + 1
    gram.reshape(*gram.shape[:-2], -1)[..., step::step] += RIDGE * gram.flat[0]
    return gram
