"""ARMA models: a Hannan-Rissanen start, then conditional least squares."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, Indices, as_sample, compute_mean_and_std, standardise
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.jit import kernel
from arrowts.linear.ar import MIN_SAMPLES, RIDGE, get_max_feasible_order, solve_least_squares
from arrowts.linear.lags import (
    compute_ar_residuals,
    compute_lagged_gram,
    count_complete_windows,
    find_contiguous_segments,
)
from arrowts.linear.result import LinearFit, compute_information_criterion

MAX_ITERATIONS = 100
CONVERGENCE_TOLERANCE = 1e-4  # the predicted gain in twice the log-likelihood at which iteration stops
MAX_ROOT = 0.999
MAX_INITIAL_ROOT = 0.98
MAX_ORDER = 100
MIN_LONG_AR_ORDER = 20  # of the first stage of Hannan-Rissanen
INITIAL_DAMPING = 1e-6
DAMPING_INCREASE, DAMPING_DECREASE = (
    10,
    40,
)  # every step multiplies by the first; an accepted one also divides


def fit_arma(
    x: ArrayLike,
    order: tuple[int, int] | None = (2, 2),
    max_order: tuple[int, int] = (4, 4),
    *,
    criterion: str = "bic",
    exact: bool = False,
) -> LinearFit:
    """Fit an invertible ARMA model with an intercept.

    Parameters
    ----------
    x : array_like
        One series. NaN marks a gap, after which the recursion starts again.
    order : (int, int) or None
        ``(p, q)``. With None, all orders up to `max_order` are scored on the same rows.
    max_order : (int, int)
        The largest p and q to try. A short series lowers them.
    criterion : {"bic", "aic"}
        The information criterion that selects the order.
    exact : bool
        Maximise the exact Gaussian likelihood, through statsmodels. It is much slower, and takes no gaps.

    Returns
    -------
    LinearFit
        With ``order``, ``coef``, ``ma``, ``intercept`` and ``residuals``.

    Notes
    -----
    The model is ``x[t] = intercept + sum(coef[k] * x[t - 1 - k]) + e[t] + sum(ma[k] * e[t - 1 - k])``. Unless
    `exact` is set, Levenberg-Marquardt minimises the conditional sum of squares from a Hannan-Rissanen start.

    Examples
    --------
    >>> import arrowts
    >>> fit = arrowts.linear.fit_arma(arrowts.simulate.arma([0.6], [0.4], 20_000), order=None)
    >>> fit.order, fit.coef.round(1), fit.ma.round(1)
    ((1, 1), array([0.6]), array([0.4]))
    """
    values = as_sample(x, "x", min_length=MIN_SAMPLES, gaps=not exact)
    z = standardise(values)
    if order is None:
        scores = compute_arma_order_criteria(z, max_order, criterion)
        order = select_order(scores)
    p, q = as_order("order", order)
    segments = find_contiguous_segments(z[:, None])
    if count_complete_windows(segments, p) < (min_row_count := 2 * (p + q + 1)):
        raise InputError(f"order {(p, q)} needs at least {min_row_count + p} samples without a gap")
    parameters, residuals = (
        _fit_exact_likelihood(z, p, q) if exact else _fit_conditional_least_squares(z, segments, p, q)
    )
    centre, scale = compute_mean_and_std(values)
    coef = parameters[1 : 1 + p]
    intercept = float(centre * (1 - coef.sum()) + scale * parameters[0])
    return LinearFit((p, q), coef, intercept, residuals[p:] * scale, parameters[1 + p :])


def as_order(name: str, order: object) -> tuple[int, int]:
    """Validate and return the pair (p, q) that the argument `name` holds."""
    if not isinstance(order, tuple | list) or len(order) != 2:
        raise InputError(f"{name} must be a pair (p, q); got {order!r}")
    return check_count(f"p in {name}", order[0], maximum=MAX_ORDER), check_count(
        f"q in {name}", order[1], maximum=MAX_ORDER
    )


def compute_arma_order_criteria(z: Floats, max_order: tuple[int, int], criterion: str) -> Floats:
    """Return the criterion of each order of a standardised series, indexed by [p, q]."""
    segments = find_contiguous_segments(z[:, None])
    max_p, max_q = (get_max_feasible_order(segments, 2, limit) for limit in as_order("max_order", max_order))
    common_mask = np.zeros(len(z), bool)
    for start, stop in segments:
        common_mask[start + max_p : stop] = True
    scores = np.empty((max_p + 1, max_q + 1))
    for p, q in product(range(max_p + 1), range(max_q + 1)):
        errors = _fit_conditional_least_squares(z, segments, p, q)[1][common_mask]
        scores[p, q] = compute_information_criterion(
            criterion, np.log(np.mean(errors**2) + RIDGE), p + q, len(errors)
        )
    return scores


def select_order(scores: Floats) -> tuple[int, int]:
    """Return the (p, q) with the minimum score."""
    return divmod(int(np.argmin(scores)), scores.shape[1])


def _fit_exact_likelihood(z: Floats, p: int, q: int) -> tuple[Floats, Floats]:
    from statsmodels.tsa.arima.model import ARIMA

    fit = ARIMA(z, order=(p, 0, q), trend="c").fit()
    return np.r_[fit.params[0] * (1 - fit.arparams.sum()), fit.arparams, fit.maparams], fit.resid


def _estimate_hannan_rissanen(z: Floats, segments: Indices, p: int, q: int) -> Floats:
    """Regress the series on its own past and on the residuals of a long autoregression."""
    column, lag_count = z[:, None], max(p, q)
    long_order = get_max_feasible_order(segments, 2, max(2 * lag_count, MIN_LONG_AR_ORDER)) if q else 0
    innovations = np.r_[
        np.full((long_order, 1), np.nan),
        compute_ar_residuals(column, *solve_least_squares(column, long_order)),
    ]
    joint_series = np.hstack([column, innovations])
    gram = compute_lagged_gram(joint_series, find_contiguous_segments(joint_series), lag_count)
    terms = np.r_[0, 1 + 2 * np.arange(p), 2 + 2 * np.arange(q)]
    parameters = np.linalg.lstsq(gram[np.ix_(terms, terms)], gram[terms, -2])[0]
    if (root := _compute_max_root_modulus(parameters[1 + p :])) > MAX_INITIAL_ROOT:
        parameters[1 + p :] *= (MAX_INITIAL_ROOT / root) ** np.arange(1, q + 1)
    return parameters


def _compute_max_root_modulus(ma: Floats) -> float:
    """Use the companion matrix directly: `np.roots` takes longer than a step of the fit on a short series."""
    companion = np.eye(len(ma), k=-1)
    companion[:1] = -ma
    return float(np.abs(np.linalg.eigvals(companion) if len(ma) > 1 else ma).max(initial=0.0))


def _fit_conditional_least_squares(z: Floats, segments: Indices, p: int, q: int) -> tuple[Floats, Floats]:
    """Run Levenberg-Marquardt on (intercept, AR, MA), keeping the MA part invertible."""
    parameters = _estimate_hannan_rissanen(z, segments, p, q)
    residuals, gram = _compute_residuals_and_gram(z, segments, parameters, p)
    row_count, damping = count_complete_windows(segments, p), INITIAL_DAMPING
    for _ in range(MAX_ITERATIONS):
        curvature, gradient, squares = gram[:-1, :-1], gram[:-1, -1], gram[-1, -1]
        step = np.linalg.solve(
            curvature + np.diag(damping * curvature.diagonal() + RIDGE * row_count), gradient
        )
        if row_count * (step @ gradient) <= CONVERGENCE_TOLERANCE * squares:
            break
        trial = parameters + step
        damping *= DAMPING_INCREASE
        if _compute_max_root_modulus(trial[1 + p :]) < MAX_ROOT:
            trial_residuals, trial_gram = _compute_residuals_and_gram(z, segments, trial, p)
            if trial_gram[-1, -1] < squares:
                parameters, residuals, gram = trial, trial_residuals, trial_gram
                damping /= DAMPING_DECREASE
    return parameters, residuals


@kernel
def _compute_residuals_and_gram(
    z: Floats, segments: Indices, parameters: Floats, p: int
) -> tuple[Floats, Floats]:
    """Return the residuals e, and the Gram matrix of (-de/dparameters, e); e is 0 before a segment."""
    size = len(parameters)
    q = size - 1 - p
    errors = np.full(len(z), np.nan)
    gram = np.zeros((size + 1, size + 1))
    ring_buffer = np.empty((q + 1, size + 1))  # ring buffer of the latest rows of (derivatives, residual)
    for segment in range(len(segments)):
        ring_buffer[:] = 0.0
        slot = 0
        for t in range(segments[segment, 0] + p, segments[segment, 1]):
            slot = slot - 1 if slot else q
            ring_buffer[slot, 0] = 1.0
            for i in range(1, p + 1):
                ring_buffer[slot, i] = z[t - i]
            for j in range(1, q + 1):
                ring_buffer[slot, p + j] = ring_buffer[slot + j - (q + 1) * (slot + j > q), size]
            error = z[t]
            for k in range(size):
                error -= parameters[k] * ring_buffer[slot, k]
            for j in range(1, q + 1):
                earlier = slot + j - (q + 1) * (slot + j > q)
                for k in range(size):
                    ring_buffer[slot, k] -= parameters[p + j] * ring_buffer[earlier, k]
            errors[t] = ring_buffer[slot, size] = error
            for k in range(size + 1):
                for m in range(size + 1):
                    gram[k, m] += ring_buffer[slot, k] * ring_buffer[slot, m]
    return errors, gram
