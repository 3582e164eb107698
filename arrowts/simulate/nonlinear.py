"""Nonlinear stochastic processes, oldest sample first."""

import numpy as np

from arrowts._utils.arrays import Floats, Seed
from arrowts._utils.errors import InputError, check_count, check_number, check_positive
from arrowts._utils.jit import kernel
from arrowts.simulate.innovations import Noise
from arrowts.simulate.innovations import noise as draw_noise

BURN_IN = 1000
MAX_INTENSITY = 1e12  # of a Poisson count, far below the overflow of int64


def threshold_ar(
    n: int,
    below: float = 0.6,
    above: float = -0.4,
    *,
    threshold: float = 0.0,
    noise: Noise = "gaussian",
    rng: Seed = 0,
) -> Floats:
    """Simulate Tong's threshold autoregression ``x[t] = phi * x[t-1] + e[t]``, with two values of ``phi``.

    Parameters
    ----------
    n : int
        The number of samples.
    below, above : float
        ``phi`` where ``x[t-1] <= threshold``, and elsewhere. Each, and their product, must be under 1.
    threshold : float
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.threshold_ar(200, 0.7, -0.3).shape
    (200,)
    """
    if not (below < 1 and above < 1 and below * above < 1):
        raise InputError(f"below, above and their product must be under 1; got {below!r} and {above!r}")
    innovations = draw_noise(noise, BURN_IN + check_count("n", n, 1), rng=rng)
    return _run_threshold_recursion(innovations, float(below), float(above), float(threshold))[BURN_IN:]


def bilinear(
    n: int, phi: float = 0.4, beta: float = 0.4, *, noise: Noise = "gaussian", rng: Seed = 0
) -> Floats:
    """Simulate Granger and Andersen's bilinear process ``x[t] = (phi + beta * e[t-1]) * x[t-1] + e[t]``.

    Parameters
    ----------
    n : int
        The number of samples.
    phi, beta : float
        The coefficients, with ``phi**2 + beta**2 < 1``.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.bilinear(200).shape
    (200,)
    """
    if not phi**2 + beta**2 < 1:
        raise InputError(f"phi**2 + beta**2 must be under 1; got phi={phi!r} and beta={beta!r}")
    innovations = draw_noise(noise, BURN_IN + check_count("n", n, 1) + 1, rng=rng)
    return run_random_coefficient_ar(phi + beta * innovations[:-1], innovations[1:])[BURN_IN:]


def garch(
    n: int,
    alpha: float = 0.1,
    beta: float = 0.85,
    *,
    gamma: float = 0.0,
    noise: Noise = "gaussian",
    rng: Seed = 0,
) -> Floats:
    """Simulate GARCH(1, 1) returns ``x[t] = sqrt(v[t]) * e[t]``, with the leverage term of GJR-GARCH.

    The variance is ``v[t] = omega + (alpha + gamma * (x[t-1] < 0)) * x[t-1]**2 + beta * v[t-1]``, where
    ``omega = 1 - alpha - gamma / 2 - beta`` gives it mean 1 for symmetric noise.

    Parameters
    ----------
    n : int
        The number of samples.
    alpha, beta, gamma : float
        Non-negative coefficients that leave ``omega`` positive.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.garch(200, 0.03, 0.85, gamma=0.15).shape
    (200,)
    """
    for name, value in (("alpha", alpha), ("beta", beta), ("gamma", gamma)):
        check_number(name, value, 0, 2)
    check_positive("1 - alpha - gamma / 2 - beta", omega := 1 - alpha - gamma / 2 - beta)
    innovations = draw_noise(noise, BURN_IN + check_count("n", n, 1) + 1, rng=rng)
    growth = beta + (alpha + gamma * (innovations[:-1] < 0)) * innovations[:-1] ** 2
    variance = run_random_coefficient_ar(growth, np.full(len(growth), omega))
    return (np.sqrt(variance) * innovations[1:])[BURN_IN:]


def inarch(n: int, omega: float = 1.0, alpha: float = 0.7, *, beta: float = 0.0, rng: Seed = 0) -> Floats:
    """Simulate Poisson counts with the mean ``m[t] = omega + alpha * x[t-1] + beta * m[t-1]``.

    This is INARCH(1), or INGARCH(1, 1) if `beta` is positive (Ferland, Latour and Oraichi 2006).

    Parameters
    ----------
    n : int
        The number of samples.
    omega : float
        The positive intercept.
    alpha, beta : float
        Non-negative coefficients whose sum is under 1.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> float(arrowts.simulate.inarch(100_000, 2, 0.5).mean().round(1))
    4.0
    """
    check_positive("omega", omega)
    check_number("alpha", alpha, 0, 1)
    check_number("beta", beta, 0, 1)
    check_positive("1 - alpha - beta", 1 - alpha - beta)
    check_number("omega / (1 - alpha - beta)", omega / (1 - alpha - beta), 0, MAX_INTENSITY)
    length = BURN_IN + check_count("n", n, 1)
    return _draw_counts(np.random.default_rng(rng), length, float(omega), float(alpha), float(beta))[BURN_IN:]


def bubble(
    n: int, growth: float = 1.1, survival: float = 0.9, *, noise: Noise = "gaussian", rng: Seed = 0
) -> Floats:
    """Simulate Blanchard and Watson's bubble, which grows exponentially until it crashes.

    ``x[t] = growth * x[t-1] + e[t]`` with probability `survival`, and otherwise ``x[t] = e[t]``.

    Parameters
    ----------
    n : int
        The number of samples.
    growth : float
        The factor of each step, from 0 to 2.
    survival : float
        The probability that a step is no crash, from 0 to 0.99.
    noise : str, callable or scipy.stats distribution
        The distribution of the innovations ``e``; see :func:`noise`.
    rng : int or numpy.random.Generator
        The seed or generator. The default seed is fixed.

    Returns
    -------
    ndarray
        Shape ``(n,)``, oldest sample first.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.simulate.bubble(200).shape
    (200,)
    """
    check_number("growth", growth, 0, 2)
    check_number("survival", survival, 0, 0.99)
    generator, length = np.random.default_rng(rng), BURN_IN + check_count("n", n, 1)
    coefs = np.where(generator.random(length) < survival, float(growth), 0.0)
    return run_random_coefficient_ar(coefs, draw_noise(noise, length, rng=generator))[BURN_IN:]


@kernel
def run_random_coefficient_ar(coefs: Floats, innovations: Floats) -> Floats:
    """Return ``x[t] = coefs[t] * x[t-1] + innovations[t]``, from a zero initial state."""
    x = innovations.copy()
    for t in range(1, len(x)):
        x[t] += coefs[t] * x[t - 1]
    return x


@kernel
def _run_threshold_recursion(innovations: Floats, below: float, above: float, threshold: float) -> Floats:
    x = innovations.copy()
    for t in range(1, len(x)):
        x[t] += (below if x[t - 1] <= threshold else above) * x[t - 1]
    return x


@kernel
def _draw_counts(rng: np.random.Generator, length: int, omega: float, alpha: float, beta: float) -> Floats:
    counts, mean = np.empty(length), omega / (1 - alpha - beta)
    for t in range(length):
        counts[t] = rng.poisson(mean)
        mean = omega + alpha * counts[t] + beta * mean
    return counts
