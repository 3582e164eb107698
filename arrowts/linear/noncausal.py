"""Mixed causal and noncausal autoregression, by Student-t maximum likelihood."""

from dataclasses import dataclass, field
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, as_sample, compute_mean_and_std, mask_complete_windows
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.threads import limit_blas_threads
from arrowts.linear.ar import solve_least_squares
from arrowts.linear.input_checks import MIN_SAMPLES
from arrowts.linear.noncausal_likelihood import (
    MIN_NOISE_SCALE,
    Candidate,
    add_noise_parameters,
    build_filter,
    compute_scores,
    maximise_likelihood,
    select_rows,
)

MAX_ORDER = 12  # lags plus leads; the starting points number up to 2**order
ROWS_PER_PARAMETER = 5
MAX_ORDERS_WITHOUT_GAIN = 2  # beyond the Gaussian order
MIN_BIC_MARGIN = 6.0  # a Bayes factor of 20
Orders = tuple[int, int]


@dataclass(frozen=True, eq=False)
class NoncausalFit:
    """The model ``(1 - lag_coef @ (B, B**2, ...)) (1 - lead_coef @ (F, F**2, ...)) x = intercept + e``.

    B shifts the series to the previous sample, and F to the next.

    Attributes
    ----------
    order : (int, int)
        The numbers of lags and of leads.
    kind : {"causal", "noncausal", "mixed", "white noise", "unidentified"}
        "noncausal" is a reversed autoregression, and "mixed" is an autoregression in neither direction.
        "unidentified" means that the tails are no heavier than a Gaussian's, or that a model of another
        kind and no higher order comes within 6 of this BIC.
    lag_coef, lead_coef : ndarray
        The coefficients, nearest sample first.
    lag_standard_error, lead_standard_error : ndarray
        Their standard errors, from the outer product of the scores.
    intercept, scale, degrees_of_freedom : float
        The constant term, and the parameters of the Student-t noise.
    log_likelihood : float
        Of the rows that all candidate orders share.
    residuals : ndarray
        ``e[t]`` for ``lags <= t < n - leads``, in the units of the input. NaN where a term would span a gap.
    bic : dict
        The BIC of each ``(lags, leads)`` that was fitted, the best first.

    Examples
    --------
    >>> import arrowts
    >>> fit = arrowts.linear.fit_noncausal_ar(arrowts.simulate.ar(0.6, 1000, noise="t3")[::-1])
    >>> fit.kind, fit.order, fit.residuals.shape
    ('noncausal', (0, 1), (999,))
    """

    order: Orders
    kind: str
    lag_coef: Floats
    lead_coef: Floats
    lag_standard_error: Floats
    lead_standard_error: Floats
    intercept: float
    scale: float
    degrees_of_freedom: float
    log_likelihood: float
    residuals: Floats = field(repr=False)
    bic: dict[Orders, float] = field(repr=False)


def fit_noncausal_ar(x: ArrayLike, order: Orders | None = None, max_order: int = 8) -> NoncausalFit:
    """Fit an autoregression on past and future samples, and choose the number of each.

    Parameters
    ----------
    x : array_like
        One stationary series. NaN marks a gap, which no lag or lead spans.
    order : (int, int), optional
        The numbers of lags and of leads. By default, the pair with the lowest BIC.
    max_order : int
        The largest sum of the two to try, at most 12. A short series lowers it.

    Returns
    -------
    NoncausalFit
        With ``order``, ``kind``, ``lag_coef``, ``lead_coef`` and ``residuals``.

    Raises
    ------
    InputError
        If the series is constant, deterministic, or too short for `order`.

    Notes
    -----
    The residual is ``e[t] = u[t] - sum(lead_coef[k] * u[t + 1 + k]) - intercept``, where
    ``u[t] = x[t] - sum(lag_coef[k] * x[t - 1 - k])``. The fit maximises ``sum(log(f(e[t] / scale) / scale))``
    for the Student-t density f. Every split of the least-squares roots between past and future is a starting
    point, since all have the same autocorrelation. Only tails heavier than a Gaussian's tell them apart.

    Lanne and Saikkonen (2011), Noncausal autoregressions for economic time series, J. Time Ser. Econom. 3.

    Examples
    --------
    >>> import arrowts
    >>> fit = arrowts.linear.fit_noncausal_ar(arrowts.simulate.noncausal_ar(0.3, 0.8, 5000))
    >>> fit.kind, fit.lag_coef.round(1), fit.lead_coef.round(1)
    ('mixed', array([0.3]), array([0.8]))
    """
    values = as_sample(x, "x", min_length=MIN_SAMPLES, gaps=True)
    centre, deviation = map(float, compute_mean_and_std(values))
    if not deviation > 0:
        raise InputError("x is constant")
    z = (values - centre) / deviation
    requested = None if order is None else _check_order(order)
    radius = _get_feasible_order(z, check_count("max_order", max_order, 0, MAX_ORDER), requested)
    # Every model is scored at the same times, so that no outlier counts for only some of them.
    windows = sliding_window_view(z, 2 * radius + 1)[mask_complete_windows(z, 2 * radius + 1)].T.copy()
    with limit_blas_threads():
        fits = _search_orders(z, windows, is_exhaustive=requested is not None)
    row_count = windows.shape[1]
    offset = row_count * np.log(deviation)
    bic = {
        orders: float(len(fit.parameters) * np.log(row_count) - 2 * (fit.log_likelihood - offset))
        for orders, fit in fits.items()
    }
    bic = dict(sorted(bic.items(), key=lambda item: item[1]))
    selected = requested or next(iter(bic))
    parameters, lag_count = fits[selected].parameters, selected[0]
    if parameters[-2] <= np.log(2 * MIN_NOISE_SCALE):
        raise InputError("x is deterministic, or so many residuals are equal that the noise scale tends to 0")
    scores = compute_scores(parameters, lag_count, windows)[1]
    errors = np.sqrt(np.diag(np.linalg.pinv(scores @ scores.T, hermitian=True)))
    coefficients = build_filter(parameters, lag_count)
    # Under Gaussian noise, the likelihoods of a model and its reversal differ only by chance end effects.
    variance = np.var(coefficients @ select_rows(windows, lag_count, sum(selected)))
    tail_gain = 2 * fits[selected].log_likelihood + row_count * np.log(2 * np.pi * np.e * variance)
    is_identified = not any(selected) or min(tail_gain, _get_bic_margin(selected, bic)) >= MIN_BIC_MARGIN
    return NoncausalFit(
        selected,
        _get_kind(selected) if is_identified else "unidentified",
        parameters[:lag_count],
        parameters[lag_count:-3],
        errors[:lag_count],
        errors[lag_count:-3],
        float(parameters[-3] * deviation + centre * coefficients.sum()),
        float(np.exp(parameters[-2]) * deviation),
        float(np.exp(parameters[-1])),
        float(fits[selected].log_likelihood - offset),
        (np.correlate(z, coefficients) - parameters[-3]) * deviation,
        bic,
    )


def _check_order(order: Orders) -> Orders:
    if np.shape(order) != (2,):
        raise InputError(f"order must be a pair (lags, leads); got {order!r}")
    lag_count, lead_count = (check_count("each order", count) for count in order)
    check_count("lags + leads", lag_count + lead_count, 0, MAX_ORDER)
    return lag_count, lead_count


def _get_feasible_order(z: Floats, max_order: int, requested: Orders | None) -> int:
    """Return the largest total order that leaves enough rows, and by default half of the samples."""
    min_row_count = 0 if requested else np.count_nonzero(~np.isnan(z)) / 2
    for total in [sum(requested)] if requested else range(max_order, -1, -1):
        row_count = np.count_nonzero(mask_complete_windows(z, 2 * total + 1))
        if row_count >= max(ROWS_PER_PARAMETER * (total + 3), min_row_count):
            return total
    raise InputError(
        f"order {requested} needs {ROWS_PER_PARAMETER * (total + 3)} samples that have {total} neighbours "
        f"on each side; got {row_count}"
    )


def _get_kind(orders: Orders) -> str:
    return ("white noise", "causal", "noncausal", "mixed")[bool(orders[0]) + 2 * bool(orders[1])]


def _get_bic_margin(selected: Orders, bic: dict[Orders, float]) -> float:
    rivals = [key for key in bic if sum(key) <= sum(selected) and _get_kind(key) != _get_kind(selected)]
    return min((bic[key] - bic[selected] for key in rivals), default=np.inf)


def _search_orders(z: Floats, windows: Floats, *, is_exhaustive: bool) -> dict[Orders, Candidate]:
    """Fit every split of each total order, until the BIC has stopped falling."""
    radius, row_count = len(windows) // 2, windows.shape[1]
    polynomials = [_fit_polynomial(z, total) for total in range(radius + 1)]
    variances = [np.nanvar(np.convolve(z, polynomial, "valid")) for polynomial in polynomials]
    penalties = np.arange(radius + 1) * np.log(row_count)
    gaussian_order = int(np.argmin(row_count * np.log(np.maximum(variances, MIN_NOISE_SCALE**2)) + penalties))
    fits: dict[Orders, Candidate] = {}
    for total, polynomial in enumerate(polynomials):
        splits = _split_roots(polynomial)
        for lags, leads in ((lags, total - lags) for lags in range(total + 1)):
            starts = [add_noise_parameters(coef, lags, windows) for count, coef in splits if count == lags]
            if lags:
                starts.append(np.insert(fits[lags - 1, leads].parameters, lags - 1, 0.0))
            if leads:
                starts.append(np.insert(fits[lags, leads - 1].parameters, total - 1, 0.0))
            fits[lags, leads] = maximise_likelihood(starts, lags, windows)
        best = min(fits, key=lambda orders: penalties[sum(orders)] - 2 * fits[orders].log_likelihood)
        if not is_exhaustive and total >= max(sum(best) + MAX_ORDERS_WITHOUT_GAIN, gaussian_order):
            break
    return fits


def _fit_polynomial(z: Floats, order: int) -> Floats:
    """Return the least-squares AR polynomial, averaged over both directions so that neither is favoured."""
    coef = [solve_least_squares(series[:, None], order)[0].ravel() for series in (z, z[::-1])]
    return np.r_[1.0, -np.mean(coef, axis=0)]


def _split_roots(polynomial: Floats) -> list[tuple[int, Floats]]:
    """Return (lag count, coefficients) for each assignment of the real factors to the past or the future."""
    roots = np.roots(polynomial).astype(complex)
    roots /= np.maximum(np.abs(roots), 1)
    factors = [[root, root.conjugate()] if root.imag else [root] for root in roots if root.imag >= 0]
    splits = []
    for sides in product((0, 1), repeat=len(factors)):
        groups: tuple[list[complex], list[complex]] = ([], [])
        for side, factor in zip(sides, factors, strict=True):
            groups[side].extend(factor)
        coef = [-np.atleast_1d(np.poly(group)).real[1:] for group in groups]
        splits.append((len(groups[0]), np.concatenate(coef)))
    return splits
