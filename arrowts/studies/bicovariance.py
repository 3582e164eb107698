"""Ramsey and Rothman's test: the bicovariances of a series and of its ARMA residuals, by lag."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arrowts._utils.arrays import (
    Floats,
    Indices,
    Seed,
    as_seed,
    mask_complete_windows,
    standardise,
)
from arrowts._utils.display import make_data_frame
from arrowts._utils.errors import InputError, check_count
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.selection import Channels, Selection, TimeLike
from arrowts.linear.arma import fit_arma
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.linear.result import LinearFit
from arrowts.reversibility.aligned_channels import load_aligned_channels
from arrowts.reversibility.config import MAX_RESAMPLES
from arrowts.reversibility.measures import lagged_moments
from arrowts.reversibility.measures.embedding import MAX_LAGS
from arrowts.reversibility.sign_flip_test import compute_empirical_pvalues
from arrowts.studies.lag_profiles import MIN_RESAMPLES
from arrowts.studies.tabular_result import Tabular

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_ROOT, PERSISTENT_ROOT = 0.9999, 0.98  # moduli of the AR part's largest inverse root
BURN_IN_TIME_CONSTANTS, MIN_BURN_IN = 7, 50
MIN_VARIANCE = 1e-24


@dataclass(frozen=True, eq=False, repr=False)
class RamseyRothman(Tabular):
    """The bicovariances of a standardised series and of its ARMA residuals.

    Attributes
    ----------
    lags : ndarray
    bicovariance, z, lag_pvalues : ndarray
        At each lag: the value, its ratio to its standard deviation under the fitted Gaussian ARMA model,
        and its two-sided p-value.
    statistic, pvalue : float
        The portmanteau statistic ``sum(z**2)``, and its p-value under that model.
    residual_bicovariance, residual_z, residual_lag_pvalues, residual_statistic, residual_pvalue
        The same for the residuals, under the null that they are independent and identically distributed.
    order : (int, int)
        The order of the ARMA model.
    notes : tuple of str

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> studies.ramsey_rothman(simulate.ar(0.6, 500), resamples=99).order
    (1, 0)
    """

    lags: Indices
    bicovariance: Floats
    z: Floats
    lag_pvalues: Floats
    statistic: float
    pvalue: float
    residual_bicovariance: Floats
    residual_z: Floats
    residual_lag_pvalues: Floats
    residual_statistic: float
    residual_pvalue: float
    order: tuple[int, int]
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "DataFrame":
        """Return a row for each lag."""
        columns = {"lag": self.lags}
        for prefix in ("", "residual_"):
            columns |= {prefix + name: getattr(self, prefix + name) for name in ("bicovariance", "z")}
            columns[f"{prefix}pvalue"] = getattr(self, f"{prefix}lag_pvalues")
        return make_data_frame(columns)

    def _format_headline(self) -> str:
        return (
            f"Series: portmanteau {self.statistic:.3g}, p = {self.pvalue:.2g}. Residuals of "
            f"ARMA{self.order}: portmanteau {self.residual_statistic:.3g}, p = {self.residual_pvalue:.2g}."
        )


def ramsey_rothman(
    data: Any,
    max_lag: int = 5,
    *,
    order: tuple[int, int] | None = None,
    resamples: int = 999,
    rng: Seed = 0,
    channels: Channels = None,
    start: TimeLike = None,
    stop: TimeLike = None,
) -> RamseyRothman:
    """Run Ramsey and Rothman's test of time reversibility, on a series and on its ARMA residuals.

    If both reject, the dynamics are nonlinear (type I irreversibility). If only the series' test does, the
    result is consistent with a linear model whose innovations are not Gaussian (type II).

    Parameters
    ----------
    data : array_like, pandas object, path or Recording
        One stationary series, such as growth rates. No trend is removed.
    max_lag : int
        The lags are 1 to `max_lag`.
    order : (int, int), optional
        The ARMA order. By default BIC chooses it, up to (4, 4).
    resamples : int
        The number of simulations of the model: with Gaussian innovations for the series, and with resampled
        residuals and a new fit for the residuals.
    rng : int or numpy.random.Generator
        Their seed.
    channels, start, stop : optional
        As for :func:`arrowts.irreversibility`.

    Returns
    -------
    RamseyRothman
        With ``statistic``, ``pvalue``, ``residual_statistic``, ``residual_pvalue`` and ``to_frame()``.

    Notes
    -----
    The bicovariance of the standardised series is ``g[k] = mean(x[t]**2 x[t-k] - x[t] x[t-k]**2)``. For n
    independent samples with moments ``m3`` and ``m4``, as the residuals are under the null::

        var(g[k]) = 2 (m4 - m3**2) / (n - k) - 2 (n - 2 k) / (n - k)**2

    The null of the series' test is a Gaussian ARMA process, so a reversible series with heavy tails can be
    rejected. :func:`lag_profile` tests the same bicovariances under reversibility alone.

    References
    ----------
    Ramsey and Rothman (1996), Time irreversibility and business cycle asymmetry, J. Money Credit Bank. 28.

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> result = studies.ramsey_rothman(simulate.ar(0.6, 1000, noise="exponential"))
    >>> result.pvalue, result.residual_pvalue > 0.05
    (0.001, True)
    """
    lags = np.arange(1, check_count("max_lag", max_lag, 1, MAX_LAGS) + 1)
    check_count("resamples", resamples, MIN_RESAMPLES, MAX_RESAMPLES)
    generator, selection = np.random.default_rng(as_seed(rng)), Selection(channels, None, start, stop)
    aligned = load_aligned_channels(
        data, selection, None, "ramsey_rothman", (1, 1), keep_mains=False, detrend=False
    )
    with prefix_errors_with_path(data):
        if not aligned.usable:
            raise InputError(f"the series cannot be tested ({aligned.notes[-1]})")
        (z,) = aligned.z
        fit = fit_arma(z, order)
        root = float(np.abs(np.roots(np.r_[1, -fit.coef])).max(initial=0))
        if root > MAX_ROOT:
            raise InputError(
                f"the fitted ARMA model is not stationary (root {root:.4f}); pass differences or growth rates"
            )
        residuals = standardise(fit.residuals, "the series of residuals")
        order, pool = (len(fit.coef), len(fit.ma)), residuals[~np.isnan(residuals)]

        def draw_series() -> Floats:
            return _simulate_model(fit, root, z, generator.standard_normal)

        def draw_residuals() -> Floats:
            # Fitting changes the variance of the bicovariances of skewed residuals, so it is repeated.
            series = _simulate_model(fit, root, z, lambda size: generator.choice(pool, size))
            return standardise(fit_arma(series, order).residuals)

        try:
            series_values = _resample_bicovariances(z, lags, resamples, draw_series)
            residual_values = _resample_bicovariances(residuals, lags, resamples, draw_residuals)
        except DegenerateInputError as error:
            raise InputError(f"max_lag={max_lag} does not fit between the gaps and the ends") from error
    notes = [f"The AR part has a root of {root:.3f}. With a trend or a unit root, pass the differences."]
    return RamseyRothman(
        lags,
        *_summarize_resamples(series_values, series_values[1:].var(axis=0)),
        *_summarize_resamples(residual_values, compute_independent_variances(residuals, lags)),
        order,
        (*aligned.notes, *notes * (root > PERSISTENT_ROOT)),
    )


def compute_independent_variances(z: Floats, lags: Indices) -> Floats:
    """Return the variance of each bicovariance, if the standardised samples are independent.

    A term has the variance ``2 (m4 - m3**2)``, and the covariance -1 with the term one lag later.
    """
    term_counts, overlap_counts = (
        np.array([np.count_nonzero(mask_complete_windows(z, factor * lag + 1)) for lag in lags])
        for factor in (1, 2)
    )
    return 2 * (np.nanmean(z**4) - np.nanmean(z**3) ** 2) / term_counts - 2 * overlap_counts / term_counts**2


def _resample_bicovariances(z: Floats, lags: Indices, resamples: int, draw: Callable[[], Floats]) -> Floats:
    """Return the bicovariances of `z`, and then of each draw, as rows."""
    series = (draw() if index else z for index in range(resamples + 1))
    return np.array(
        [lagged_moments.ramsey_rothman(x, lag=lags.tolist()).compute_lag_values() for x in series]
    )


def _simulate_model(
    fit: LinearFit, root: float, z: Floats, draw_innovations: Callable[[int], Floats]
) -> Floats:
    """Draw the fitted model, standardised, with the length and the gaps of `z`."""
    from scipy import signal  # slow to import

    burn_in = MIN_BURN_IN + int(BURN_IN_TIME_CONSTANTS / (1 - root))
    innovations = draw_innovations(burn_in + len(z))
    return standardise(signal.lfilter(np.r_[1, fit.ma], np.r_[1, -fit.coef], innovations)[burn_in:] + 0 * z)


def _summarize_resamples(values: Floats, variances: Floats) -> tuple[Floats, Floats, Floats, float, float]:
    """Return the observed row's values, z-scores and p-values, and its portmanteau statistic and p-value."""
    z = values / np.sqrt(np.maximum(variances, MIN_VARIANCE))
    lag_pvalues = np.array([compute_empirical_pvalues(column**2)[0] for column in z.T])
    statistics = np.sum(z**2, axis=1)
    return values[0], z[0], lag_pvalues, float(statistics[0]), float(compute_empirical_pvalues(statistics)[0])
