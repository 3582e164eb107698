"""The Student-t likelihood of a noncausal autoregression, and its maximisation.

`windows` has a row for each offset from ``-radius`` to ``radius``, and a column for each time that is scored.
"""

from typing import NamedTuple

import numpy as np
from scipy import optimize, special

from arrowts._utils.arrays import Floats

START_COUNT = 2  # starting points that are optimised for each pair of orders
MIN_DEGREES_OF_FREEDOM, INITIAL_DEGREES_OF_FREEDOM, MAX_DEGREES_OF_FREEDOM = 0.5, 4.0, 200.0
MIN_NOISE_SCALE = 1e-6  # of the series' standard deviation
MAX_ROOT_MODULUS = 1.01  # the estimate of a unit root may slightly exceed 1


class Candidate(NamedTuple):
    """`parameters` holds the lag and lead coefficients, the intercept, the log scale and the log df."""

    log_likelihood: float
    parameters: Floats


class _Terms(NamedTuple):
    """`noise_scores` holds the derivatives by the last three parameters at each time.

    Those by the coefficients are ``filters @ rows`` times that by the intercept.
    """

    log_likelihood: float
    filters: Floats
    rows: Floats
    noise_scores: Floats


def add_noise_parameters(coef: Floats, lag_count: int, windows: Floats) -> Floats:
    """Return a starting point: `coef`, with the noise parameters that match its residuals' quartiles."""
    parameters = np.r_[coef, 0.0, 0.0, np.log(INITIAL_DEGREES_OF_FREEDOM)]
    residuals = build_filter(parameters, lag_count) @ select_rows(windows, lag_count, len(coef))
    low, parameters[-3], high = np.quantile(residuals, (0.25, 0.5, 0.75))
    quartile = special.stdtrit(INITIAL_DEGREES_OF_FREEDOM, 0.75)
    parameters[-2] = np.log(max((high - low) / (2 * quartile), MIN_NOISE_SCALE))
    return parameters


def maximise_likelihood(starts: list[Floats], lag_count: int, windows: Floats) -> Candidate:
    """Optimise the best of `starts`. Explosive solutions are rejected, as the likelihood omits a Jacobian."""

    def evaluate(parameters: Floats) -> Candidate:
        return Candidate(_compute_terms(parameters, lag_count, windows).log_likelihood, parameters)

    def compute_loss(scaled: Floats, units: Floats) -> tuple[float, Floats]:
        log_likelihood, filters, rows, scores = _compute_terms(scaled * units, lag_count, windows)
        gradient = np.concatenate([filters @ (rows @ scores[0]), scores.sum(axis=1)])
        return -log_likelihood, -gradient * units

    candidates = sorted(map(evaluate, starts), key=lambda candidate: -candidate.log_likelihood)
    bounds = np.full((len(starts[0]), 2), (-np.inf, np.inf))
    bounds[-2:] = np.log([(MIN_NOISE_SCALE, 1e3), (MIN_DEGREES_OF_FREEDOM, MAX_DEGREES_OF_FREEDOM)])
    for _, start in candidates[:START_COUNT]:
        # Steps in units of about one standard error keep the problem well conditioned.
        units = 1 / np.sqrt(1 + np.square(compute_scores(start, lag_count, windows)[1]).sum(axis=1))
        solution = optimize.minimize(
            compute_loss,
            start / units,
            (units,),
            "L-BFGS-B",
            jac=True,
            bounds=bounds / units[:, None],
            tol=1e-10,
        )
        parameters = solution.x * units
        roots = np.concatenate([np.roots(part) for part in _get_polynomials(parameters, lag_count)])
        if np.all(np.abs(roots) <= MAX_ROOT_MODULUS):
            candidates.append(Candidate(-solution.fun, parameters))
    return max(candidates, key=lambda candidate: candidate.log_likelihood)


def _get_polynomials(parameters: Floats, lag_count: int) -> tuple[Floats, Floats]:
    return np.concatenate([[1.0], -parameters[:lag_count]]), np.concatenate(
        [[1.0], -parameters[lag_count:-3]]
    )


def build_filter(parameters: Floats, lag_count: int) -> Floats:
    """Return the weights of ``x[t - lags], ..., x[t + leads]`` in the residual."""
    lag_polynomial, lead_polynomial = _get_polynomials(parameters, lag_count)
    return np.convolve(lag_polynomial[::-1], lead_polynomial)


def select_rows(windows: Floats, lag_count: int, total: int) -> Floats:
    """Return the rows of `windows` that a filter of `total` lags and leads weighs."""
    first = len(windows) // 2 - lag_count
    return windows[first : first + total + 1]


def compute_scores(parameters: Floats, lag_count: int, windows: Floats) -> tuple[float, Floats]:
    """Return the log-likelihood, and parameters x rows of its derivatives."""
    log_likelihood, filters, rows, noise_scores = _compute_terms(parameters, lag_count, windows)
    return log_likelihood, np.vstack([filters @ rows * noise_scores[0], noise_scores])


def _compute_terms(parameters: Floats, lag_count: int, windows: Floats) -> _Terms:
    total, (intercept, log_scale, log_df) = len(parameters) - 3, parameters[-3:]
    lag_polynomial, lead_polynomial = _get_polynomials(parameters, lag_count)
    scale, df = np.exp(log_scale), np.exp(log_df)
    # A coefficient multiplies a shifted copy of the other polynomial.
    filters = np.zeros((total, total + 1))
    for index in range(lag_count):
        filters[index, lag_count - 1 - index : total - index] = lead_polynomial
    for index in range(total - lag_count):
        filters[lag_count + index, index + 1 : index + lag_count + 2] = lag_polynomial[::-1]
    rows, scores = select_rows(windows, lag_count, total), np.empty((3, windows.shape[1]))
    residuals = (np.convolve(lag_polynomial[::-1], lead_polynomial) @ rows - intercept) / scale
    ratios = residuals * residuals / df
    log_terms, influence = np.log1p(ratios), (1 + 1 / df) * residuals / (1 + ratios)
    scores[0] = influence / scale
    scores[1] = influence * residuals - 1
    scores[2] = (df * (special.digamma((df + 1) / 2) - special.digamma(df / 2) - log_terms) + scores[1]) / 2
    log_constant = -special.betaln(df / 2, 0.5) - log_df / 2 - log_scale
    return _Terms(
        float(len(residuals) * log_constant - (df + 1) / 2 * log_terms.sum()), filters, rows, scores
    )
