"""Distances from a sample to the Gaussian with the same mean and variance.

Each distance is the mean of one term per sample, from which the direction rules estimate a standard error.
"""

import math

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, as_sample, standardise
from arrowts._utils.errors import InputError
from arrowts.stats.gaussian_kernel import compute_kernel_means
from arrowts.stats.result import Significance

MIN_SAMPLES = 4
LOG_ROOT_TWO_PI = 0.5 * np.log(2 * np.pi)
MIN_BANDWIDTH, MAX_BANDWIDTH = 0.01, 100
KDE_BANDWIDTH_EXPONENT = -0.25  # narrower than Silverman's rule, because the sample mean also smooths


def _as_standardised_sample(x: ArrayLike) -> Floats:
    return standardise(as_sample(x, "x", min_length=MIN_SAMPLES))


def jarque_bera(x: ArrayLike) -> Significance:
    """Test for Gaussianity through skewness and kurtosis.

    Parameters
    ----------
    x : array_like
        Independent draws, such as residuals.

    Returns
    -------
    Significance
        ``statistic``, and ``pvalue`` from the chi-squared distribution with two degrees of freedom.

    Notes
    -----
    The statistic is ``n * (skewness**2 / 6 + (kurtosis - 3)**2 / 24)``.

    References
    ----------
    Jarque and Bera (1980), "Efficient tests for normality, homoscedasticity and serial independence of
    regression residuals", Economics Letters 6(3), 255-259.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.stats.jarque_bera(arrowts.simulate.noise("exponential", 500)).pvalue < 0.001
    True
    """
    return run_jarque_bera_test(_as_standardised_sample(x))


def run_jarque_bera_test(z: Floats) -> Significance:
    """Like `jarque_bera`, on a standardised sample."""
    squares = z * z
    skewness, excess = float(squares.dot(z)) / len(z), float(squares.dot(squares)) / len(z) - 3
    statistic = len(z) * (skewness**2 / 6 + excess**2 / 24)
    return Significance(statistic, math.exp(-statistic / 2))


def mmd_to_gaussian(x: ArrayLike, bandwidth: float = 1.0) -> float:
    """Return the maximum mean discrepancy between a standardised sample and the standard Gaussian.

    This is the distance, not its square, between the two mean embeddings under a Gaussian kernel. The
    Gaussian's side is in closed form, and time and memory are linear in the sample's size.

    Parameters
    ----------
    x : array_like
        A 1-D sample of at least four values.
    bandwidth : float
        The kernel's standard deviation, in standard deviations of the sample; from 0.01 to 100.

    Returns
    -------
    float
        The biased (V-statistic) estimate of the MMD.

    Notes
    -----
    ``MMD**2 = E k(z, z') - 2 E k(z, g) + E k(g, g')``, where z and z' are standardised samples,
    g and g' are standard Gaussian, and ``k(a, b) = exp(-(a - b)**2 / (2 * bandwidth**2))``.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.stats.mmd_to_gaussian(arrowts.simulate.noise("uniform", 100_000)), 2)
    0.08
    """
    if not MIN_BANDWIDTH <= bandwidth <= MAX_BANDWIDTH:
        raise InputError(f"bandwidth must be from {MIN_BANDWIDTH} to {MAX_BANDWIDTH}; got {bandwidth!r}")
    return float(np.sqrt(max(compute_mmd_terms(_as_standardised_sample(x), bandwidth).mean(), 0.0)))


def kl_to_gaussian(x: ArrayLike) -> float:
    """Estimate the Kullback-Leibler divergence, in nats, from a sample to the nearest Gaussian.

    The density is a kernel estimate on an arcsinh scale, which widens the kernel in the tails.

    Parameters
    ----------
    x : array_like
        A 1-D sample of at least four values.

    Returns
    -------
    float
        ``mean(log(p(z) / q(z)))``, clipped at zero, for the standardised sample z, its estimated density p
        and the standard Gaussian density q.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.stats.kl_to_gaussian(arrowts.simulate.noise("laplace", 100_000)), 2)
    0.07
    """
    return max(float(compute_kl_terms(_as_standardised_sample(x)).mean()), 0.0)


def compute_gaussian_log_density(z: Floats) -> Floats:
    """Return the standard Gaussian's log density."""
    return -0.5 * z * z - LOG_ROOT_TWO_PI


def compute_kurtosis_terms(z: Floats) -> Floats:
    """Return terms whose mean is the absolute fourth cumulant of a standardised sample."""
    squares = z * z
    hermite = (squares - 6) * squares + 3
    return hermite * np.sign(hermite.sum())


def compute_mmd_terms(z: Floats, bandwidth: float = 1.0) -> Floats:
    """Return terms whose mean is the squared MMD, and whose variance gives its first-order error."""
    square = bandwidth**2
    to_gaussian = math.sqrt(square / (square + 1)) * np.exp(z * z * (-0.5 / (square + 1)))
    to_sample = compute_kernel_means(z / bandwidth)
    # The distance, mean(to_sample - 2 * to_gaussian) + E k(g, g'), plus twice the centred witness function.
    offset = math.sqrt(square / (square + 2)) - float(to_sample.sum()) / len(z)
    return 2 * (to_sample - to_gaussian) + offset


def compute_kl_terms(z: Floats) -> Floats:
    """Return the log ratio of estimated to Gaussian density at each value of a standardised sample."""
    transformed = np.arcsinh(z)
    width = transformed.std() * len(z) ** KDE_BANDWIDTH_EXPONENT
    log_density = (
        np.log(compute_kernel_means(transformed / width) / width) - LOG_ROOT_TWO_PI - 0.5 * np.log1p(z * z)
    )
    return log_density - compute_gaussian_log_density(z)
