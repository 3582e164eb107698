"""The Hilbert-Schmidt independence criterion (Gretton and others, 2008)."""

import sys
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc

from arrowts._utils.arrays import Floats, Indices, Seed, as_columns
from arrowts._utils.errors import InputError, check_choice, check_count
from arrowts._utils.jit import kernel
from arrowts.stats.interval_moments import IntervalEncoding, sum_feature_products
from arrowts.stats.kernel_features import CANDIDATE_COUNT, KernelFeatures, iter_row_blocks
from arrowts.stats.result import Significance, compute_resampled_pvalue

MIN_SAMPLES = 6
TRACE_TOLERANCE, VARIANCE_TOLERANCE = 1e-9, 1e-12  # relative; below them the null distribution is degenerate

Widths = tuple[float | None, float | None]


def hsic(
    x: ArrayLike,
    y: ArrayLike,
    *,
    method: str = "gamma",
    bandwidth: tuple[float, float] | None = None,
    rank: int = 128,
    permutations: int = 999,
    rng: Seed = 0,
) -> Significance:
    """Test whether paired samples are independent, in time and memory linear in their length.

    Parameters
    ----------
    x, y : array_like
        A value or a vector for each sample: shape ``(n,)`` or ``(n, d)``.
    method : {"gamma", "permutation"}
        The null distribution: a gamma distribution with matched mean and variance, or permutations of `y`.
    bandwidth : (float, float), optional
        The standard deviations of the two Gaussian kernels. The default is the median heuristic.
    rank : int
        The maximum number of Nystrom features per kernel, up to 256. Used if `x` or `y` is multivariate.
    permutations : int
        The number of permutations for ``method="permutation"``.
    rng : int or numpy.random.Generator
        The seed or generator of the permutations.

    Returns
    -------
    Significance
        ``statistic`` is n times the biased estimate, ``trace(KHLH) / n``.

    Notes
    -----
    The matrices K and L hold ``exp(-|a - b|**2 / (2 * bandwidth**2))`` for the pairs of samples of `x` and of
    `y`, and ``H = I - 1 / n`` is the centring matrix.

    References
    ----------
    Gretton and others (2008) for the test; Kazi-Aoual and others (1995) for the permutation moments.

    Examples
    --------
    >>> import arrowts
    >>> x = arrowts.simulate.noise("gaussian", 500)
    >>> arrowts.stats.hsic(x, x**2, method="permutation", permutations=99).pvalue
    0.01
    """
    check_choice("method", method, ("gamma", "permutation"))
    first, second = as_columns(x, "x", min_length=MIN_SAMPLES), as_columns(y, "y", min_length=MIN_SAMPLES)
    if len(first) != len(second):
        raise InputError(f"x and y must have the same length; got {len(first)} and {len(second)}")
    if bandwidth is not None and not (np.shape(bandwidth) == (2,) and all(0 < b < np.inf for b in bandwidth)):
        raise InputError(f"bandwidth must be two positive numbers; got {bandwidth!r}")
    widths = (None, None) if bandwidth is None else bandwidth
    rank = check_count("rank", rank, 1, CANDIDATE_COUNT)
    if method == "gamma":
        return run_hsic_test(first, second, rank, widths)
    features = _build_features(first, second, rank, widths)
    n, generator = len(first), np.random.default_rng(rng)
    orders = (generator.permutation(n) for _ in range(check_count("permutations", permutations, 1)))
    cross_products = features.iter_permuted_products(chain([np.arange(n)], orders))
    statistic, *null_statistics = (max(_compute_centred_trace(cross), 0.0) / n for cross in cross_products)
    return Significance(statistic, compute_resampled_pvalue(statistic, null_statistics))


def run_hsic_test(x: Floats, y: Floats, rank: int, widths: Widths = (None, None)) -> Significance:
    """Like `hsic` with its gamma p-value, on finite samples x variables that need no validation."""
    statistic, mean, variance = _compute_null_moments(
        *_build_features(x, y, rank, widths).compute_products(len(x))
    )
    if not variance:
        return Significance(statistic, 1.0)
    pvalue = gammaincc(mean**2 / variance, statistic * mean / variance)
    return Significance(statistic, max(float(pvalue), sys.float_info.min))


def _build_features(
    x: Floats, y: Floats, rank: int, widths: Widths
) -> _UnivariateFeatures | _MultivariateFeatures:
    if x.shape[1] == y.shape[1] == 1:
        return _UnivariateFeatures(
            IntervalEncoding.from_values(x, widths[0]), IntervalEncoding.from_values(y, widths[1])
        )
    return _MultivariateFeatures(KernelFeatures(x, rank, widths[0]), KernelFeatures(y, rank, widths[1]))


class _UnivariateFeatures(NamedTuple):
    """The features of two univariate samples."""

    f: IntervalEncoding
    g: IntervalEncoding

    def compute_products(self, n: int) -> list[Floats]:
        return [sum_feature_products(a, b) for a, b in ((self.f, self.f), (self.g, self.g), self)]

    def iter_permuted_products(self, orders: Iterable[Indices]) -> Iterator[Floats]:
        return (sum_feature_products(self.f, self.g.permute(order)) for order in orders)


class _MultivariateFeatures(NamedTuple):
    """The Nystrom features of two samples, of which at least one is multivariate."""

    f: KernelFeatures
    g: KernelFeatures

    def compute_products(self, n: int) -> list[Floats]:
        f, g = self
        ff, gg, fg = (np.zeros((a.rank + 2, b.rank + 2)) for a, b in ((f, f), (g, g), (f, g)))
        for rows in iter_row_blocks(n):
            a, b = _compute_extended_features(f, rows), _compute_extended_features(g, rows)
            ff += a @ a.T
            gg += b @ b.T
            fg += a @ b.T
        return [ff, gg, fg]

    def iter_permuted_products(self, orders: Iterable[Indices]) -> Iterator[Floats]:
        a, b = (
            _compute_extended_features(self.f, slice(None)),
            _compute_extended_features(self.g, slice(None)).T.copy(),
        )
        return (a @ b[order] for order in orders)


def _compute_null_moments(ff: Floats, gg: Floats, fg: Floats) -> tuple[float, float, float]:
    """Return the statistic, and its exact mean and variance over permutations; variance 0 if degenerate."""
    n = fg.item(0)
    statistic = max(_compute_centred_trace(fg), 0.0) / n
    trace_f, off_diagonal_f, diagonal_f = _compute_permutation_moments(ff, _compute_centred_trace(ff))
    trace_g, off_diagonal_g, diagonal_g = _compute_permutation_moments(gg, _compute_centred_trace(gg))
    # Kazi-Aoual and others (1995), written with the parts of each matrix on and off its diagonal.
    mean = trace_f * trace_g / (n - 1) / n
    variance = (
        2 * off_diagonal_f * off_diagonal_g / (n * (n - 3))
        + diagonal_f * diagonal_g * n**2 / ((n - 2) ** 2 * (n - 1))
    ) / n**2
    is_degenerate = min(trace_f, trace_g) < TRACE_TOLERANCE * n or variance < VARIANCE_TOLERANCE * mean**2
    return statistic, mean, 0.0 if is_degenerate else variance


def _compute_extended_features(features: KernelFeatures, rows: slice) -> Floats:
    """Stack a row of ones, each sample's residual from ``k(a, a) = 1``, and its features.

    The residual is added to the kernel's diagonal, which is the only nonzero entry of a distant outlier.
    """
    values = features(rows, extra_row_count=2)
    values[0], values[1] = 1.0, 1 - np.einsum("ij,ij->j", values[2:], values[2:])
    return values


@kernel
def _compute_centred_trace(cross: Floats) -> float:
    """Return ``trace(KHLH)`` from the cross products of two sides' extended features."""
    n, residual_f, residual_g, residual_product = cross[0, 0], cross[1, 0], cross[0, 1], cross[1, 1]
    total = residual_f + residual_g + residual_f * residual_g / n**2 - (1 + 2 / n) * residual_product
    for j in range(2, cross.shape[1]):
        total += cross[0, j] / n * (residual_f * cross[0, j] / n - 2 * cross[1, j])
    for i in range(2, len(cross)):
        mean = cross[i, 0] / n
        total += mean * (residual_g * mean - 2 * cross[i, 1])
        for j in range(2, cross.shape[1]):
            total += (cross[i, j] - mean * cross[0, j]) ** 2
    return total


@kernel
def _compute_permutation_moments(gram: Floats, square_sum: float) -> tuple[float, float, float]:
    """Return a centred kernel's trace, and the parts of its `square_sum` off and on the diagonal."""
    n, total, trace, row_mean_squares = gram[0, 0], 0.0, 0.0, 0.0
    for i in range(1, len(gram)):
        # The weights that give the kernel's row means are the features' means, and 1 / n for the residual.
        weight, product = (gram[0, i] if i > 1 else 1.0) / n, gram[i, 1]
        for j in range(2, len(gram)):
            product += gram[i, j] * gram[0, j]
        total += weight * gram[0, i]
        trace += gram[i, i] if i > 1 else gram[0, 1]
        row_mean_squares += weight * product / n
    trace, diagonal_squares = trace - total, 4 * (row_mean_squares - total * total / n)
    return trace, square_sum - trace * trace / (n - 1) - diagonal_squares * n / (n - 2), diagonal_squares
