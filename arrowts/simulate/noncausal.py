"""Autoregressions that depend on their future as well as their past."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter

from arrowts._utils.arrays import Floats, Seed, as_sample
from arrowts._utils.errors import InputError, check_count
from arrowts.simulate.innovations import Noise
from arrowts.simulate.innovations import noise as draw_noise
from arrowts.simulate.processes import _compute_burn_in


def noncausal_ar(
    lag_coef: ArrayLike, lead_coef: ArrayLike, n: int, *, noise: Noise = "t3", rng: Seed = 0
) -> Floats:
    """Simulate a mixed causal and noncausal autoregression.

    Parameters
    ----------
    lag_coef, lead_coef : float or array_like
        The coefficients of the past and of the future, nearest first. Either may be empty. Each must be
        those of a stationary autoregression.
    n : int
        The number of samples.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`. With Gaussian noise, lags and leads
        cannot be told apart.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Notes
    -----
    ``x[t] = sum(lag_coef[k] * x[t - 1 - k]) + u[t]``, and ``u[t] = sum(lead_coef[k] * u[t + 1 + k]) + e[t]``.

    Lanne and Saikkonen (2011), Noncausal autoregressions for economic time series, J. Time Ser. Econom. 3.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.noncausal_ar(0.3, [0.8], 200).shape
    (200,)
    """
    lag_polynomial, start = _build_polynomial(lag_coef, "lag_coef")
    lead_polynomial, lead_burn_in = _build_polynomial(lead_coef, "lead_coef")
    innovations = draw_noise(noise, start + check_count("n", n, 1) + lead_burn_in, rng=rng)
    anticipated = lfilter([1.0], lead_polynomial, innovations[::-1])[::-1]
    return lfilter([1.0], lag_polynomial, anticipated)[start : start + n]


def _build_polynomial(coef: ArrayLike, name: str) -> tuple[Floats, int]:
    """Return the filter's denominator, and the length of its transient."""
    values = as_sample(np.atleast_1d(coef), name, min_length=0)
    try:
        return np.r_[1.0, -values], _compute_burn_in(values[:, None, None])
    except InputError as error:
        raise InputError(str(error).replace("coef", name, 1)) from None
