"""Stationary processes, oldest sample first."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.signal import lfilter
from scipy.special import ndtri

from arrowts._utils.arrays import Floats, Seed, as_floats, as_sample
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.jit import kernel
from arrowts.simulate.innovations import Distribution, Noise, signed_power
from arrowts.simulate.innovations import noise as draw_noise

MAX_BURN_IN = 1_000_000
TRANSIENT_TOLERANCE = 1e-9
UNIT_ROOT_TOLERANCE = 1e-12
MIN_DECAY_RATE = 0.5  # per step; a floor on the spectral radius, which may be zero


def ar(coef: ArrayLike, n: int, *, noise: Noise = "gaussian", rng: Seed = 0) -> Floats:
    """Simulate the autoregression ``x[t] = coef[0] * x[t-1] + coef[1] * x[t-2] + ... + e[t]``.

    Parameters
    ----------
    coef : float or array_like
        The coefficients, lag 1 first. The process must be stationary.
    n : int
        The number of samples.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
        Gaussian noise gives a reversible process.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.ar([0.5, -0.3], 200, noise="uniform", rng=1).shape
    (200,)
    """
    return arma(coef, (), n, noise=noise, rng=rng)


def power_ar(phi: float, r: float, n: int, *, rng: Seed = 0) -> Floats:
    """Simulate the AR(1) process ``x[t] = phi * x[t-1] + e[t]`` with :func:`signed_power` noise.

    Parameters
    ----------
    phi : float
        The coefficient, with ``abs(phi) < 1``.
    r : float
        The exponent of the noise. The process is Gaussian, and so reversible, for ``r = 1``.
    n : int
        The number of samples.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.power_ar(0.618, 1.5, 200).shape
    (200,)
    """
    return ar(phi, n, noise=signed_power(r), rng=rng)


def arma(coef: ArrayLike, ma: ArrayLike, n: int, *, noise: Noise = "gaussian", rng: Seed = 0) -> Floats:
    """Simulate ``x[t] = coef[0] * x[t-1] + ... + e[t] + ma[0] * e[t-1] + ...``, an ARMA process.

    Parameters
    ----------
    coef : float or array_like
        The autoregressive coefficients, lag 1 first. The process must be stationary.
    ma : float or array_like
        The moving-average coefficients, lag 1 first.
    n : int
        The number of samples.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
        Gaussian noise gives a reversible process.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.arma([0.5], [0.4], 200, noise="t5").shape
    (200,)
    """
    # A sweep draws many short series from one process, so the filter of an AR(1) is cached.
    is_cached = isinstance(coef, float) and isinstance(ma, tuple) and not ma
    design_filter: Any = _design_filter if is_cached else _design_filter.__wrapped__
    numerator, denominator, burn_in = design_filter(coef, ma)
    innovations = draw_noise(noise, burn_in + check_count("n", n, 1), rng=rng)
    return lfilter(numerator, denominator, innovations)[burn_in:]


@lru_cache(64)
def _design_filter(coef: Any, ma: Any) -> tuple[Floats, Floats, int]:
    """Validate an ARMA process, and return its numerator, its denominator and its burn-in."""
    coef = as_sample(np.atleast_1d(coef), "coef", min_length=0)
    ma = as_sample(np.atleast_1d(ma), "ma", min_length=0)
    return np.append(1.0, ma), np.append(1.0, -coef), _compute_burn_in(coef[:, None, None]) + len(ma)


def var(
    coef: ArrayLike, n: int, *, noise: Noise = "gaussian", mixing: ArrayLike | None = None, rng: Seed = 0
) -> Floats:
    """Simulate the vector autoregression ``x[t] = coef[0] @ x[t-1] + ... + mixing @ e[t]``.

    Parameters
    ----------
    coef : array_like
        One square matrix, or one for each lag. The process must be stationary.
    n : int
        The number of samples.
    noise : str, callable or scipy.stats distribution
        The distribution of each independent channel of ``e``; see :func:`noise`.
    mixing : array_like, optional
        A square matrix that correlates the innovations. The default is the identity.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n, channels)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.var([[0.5, 0.3], [-0.2, 0.4]], 200, noise="laplace").shape
    (200, 2)
    """
    lag_matrices = as_floats(coef, "coef")
    lag_matrices = lag_matrices[None] if lag_matrices.ndim == 2 else lag_matrices
    if (
        lag_matrices.ndim != 3
        or lag_matrices.shape[1] != lag_matrices.shape[2]
        or np.isnan(lag_matrices).any()
    ):
        raise InputError(f"coef must be finite, with shape (d, d) or (lags, d, d); got {lag_matrices.shape}")
    channel_count, burn_in = lag_matrices.shape[1], _compute_burn_in(lag_matrices)
    weights = np.eye(channel_count) if mixing is None else as_floats(mixing, "mixing")
    if weights.shape != lag_matrices.shape[1:]:
        raise InputError(f"mixing must have shape {lag_matrices.shape[1:]}; got {weights.shape}")
    innovations = draw_noise(noise, (burn_in + check_count("n", n, 1)) * channel_count, rng=rng).reshape(
        -1, channel_count
    )
    return _run_var_recursion(lag_matrices, innovations @ weights.T)[burn_in:]


def binary_map(n: int, *, rng: Seed = 0) -> Floats:
    """Simulate Rao and Johnson's ``x[t] = x[t-1] / 2 +- 1/4``, with independent equiprobable signs.

    The optimal forward predictor has a mean squared error of 1/16. The backward predictor is exact:
    ``x[t-1] = (2 * x[t]) % 1 - 1/2``.

    Parameters
    ----------
    n : int
        The number of samples.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import numpy as np, arrowts
    >>> x = arrowts.simulate.binary_map(100)
    >>> np.allclose(x[:-1], (2 * x[1:]) % 1 - 0.5)
    True
    """
    return ar(0.5, n, noise=lambda generator, size: generator.choice([-0.25, 0.25], size), rng=rng)


def symmetric_markov(
    n: int, a: float = 1 / 3, *, marginal: Distribution | None = None, rng: Seed = 0
) -> Floats:
    """Simulate a reversible, non-Gaussian Markov chain with a Farlie-Gumbel-Morgenstern copula.

    Consecutive samples have the joint density ``p(x) p(y) (1 + 3a (2F(x) - 1) (2F(y) - 1))``, where F is the
    distribution function of the marginal density p.

    Parameters
    ----------
    n : int
        The number of samples.
    a : float
        The Spearman correlation of consecutive samples, from -1/3 to 1/3.
    marginal : scipy.stats distribution, optional
        The marginal distribution. The default is the standard Gaussian.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import scipy.stats, arrowts
    >>> bool(arrowts.simulate.symmetric_markov(100, marginal=scipy.stats.expon()).min() > 0)
    True
    """
    if not abs(a) <= 1 / 3:
        raise InputError(f"a must be from -1/3 to 1/3; got {a!r}")
    ranks = _sample_copula_chain(np.random.default_rng(rng).random(check_count("n", n, 1)), 3.0 * a)
    return ndtri(ranks) if marginal is None else marginal.ppf(ranks)


def _compute_burn_in(lag_matrices: Floats) -> int:
    """Return the number of steps in which the transient of a zero initial state decays to tolerance."""
    order, channel_count, _ = lag_matrices.shape
    if order == 0:
        return 0
    companion = np.eye(order * channel_count, k=-channel_count)
    companion[:channel_count] = np.hstack(tuple(lag_matrices))
    spectral_radius = float(np.abs(np.linalg.eigvals(companion) if len(companion) > 1 else companion).max())
    if spectral_radius >= 1 - UNIT_ROOT_TOLERANCE:
        raise InputError(
            f"coef is not stationary: its largest root has modulus {spectral_radius:.4g}. "
            "For a random walk, take the cumulative sum of noise"
        )
    return min(
        len(companion) + int(np.log(TRANSIENT_TOLERANCE) / np.log(max(spectral_radius, MIN_DECAY_RATE))),
        MAX_BURN_IN,
    )


@kernel
def _run_var_recursion(lag_matrices: Floats, innovations: Floats) -> Floats:
    """Return the VAR process that `innovations` drive from a zero initial state."""
    x = innovations.copy()
    for t in range(len(x)):
        for lag in range(min(len(lag_matrices), t)):
            for i in range(x.shape[1]):
                for j in range(x.shape[1]):
                    x[t, i] += lag_matrices[lag, i, j] * x[t - 1 - lag, j]
    return x


@kernel
def _sample_copula_chain(uniform: Floats, theta: float) -> Floats:
    """Sample the copula chain by inverting each step's quadratic conditional distribution function."""
    ranks = uniform.copy()
    for t in range(1, len(ranks)):
        curvature = theta * (1 - 2 * ranks[t - 1])
        ranks[t] = (
            2 * uniform[t] / (1 + curvature + np.sqrt((1 + curvature) ** 2 - 4 * curvature * uniform[t]))
        )
    return ranks
