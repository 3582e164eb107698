"""The marginal likelihood of residuals under a noise distribution of unknown shape.

A maximum-likelihood fit would overfit a short series differently in each direction. The likelihood is
therefore averaged over a table of distributions, and by importance sampling over the location, the scale
and the regression coefficients.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import special

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel
from arrowts.stats.gaussianity import compute_gaussian_log_density
from arrowts.stats.noise_families import (
    BIN_EDGES,
    COMPANDING_SCALE,
    DENSITY_BIN_COUNT,
    build_noise_family_table,
)

MAX_DRAWS = 128
DRAW_BUDGET = 128_000  # draws x samples; parameter uncertainty matters less on longer series
MAX_AVERAGED_LENGTH = 4000
LOG_WIDTHS = np.log(np.diff(BIN_EDGES))
MIN_LOG_POSTERIOR = -50.0  # relative to the maximum; avoids subnormal numbers
RIDGE = 1e-9  # per sample
GAUSSIAN_SQUARE_VARIANCE = 2  # var(z**2), the lower bound on its estimate
DIRICHLET_CONCENTRATIONS = (16.0, 256.0, 4096.0)
DIRICHLET_BIN_WIDTHS = (1, 4, 16)  # in bins of the table
# For each width, the coarse bin that holds each bin of the table. The indices continue across the widths.
_IS_COARSE_EDGE = np.arange(DENSITY_BIN_COUNT) % np.c_[list(DIRICHLET_BIN_WIDTHS)] == 0
COARSE_BINS = np.cumsum(_IS_COARSE_EDGE).reshape(_IS_COARSE_EDGE.shape) - 1
MAX_BIN_POSITION = DENSITY_BIN_COUNT - 1 - 1e-9  # so that the next bin always exists


@dataclass(frozen=True, eq=False)
class Density:
    """A fitted density of standardised noise.

    Attributes
    ----------
    log_density : ndarray
        At the centre of each bin.
    evidence : float
        The log Bayes factor of the residuals that it was fitted to, against the standard Gaussian.
    """

    log_density: Floats
    log_bayes_factor: float = 0.0

    def compute_log_ratio(self, z: Floats) -> Floats:
        """Return the log ratio of this density to the standard Gaussian's."""
        return _interpolate_table(z, self.log_density) - compute_gaussian_log_density(z)

    def compute_geometric_mean(self, other: Density) -> Density:
        """Return the geometric mean of two densities, not normalised."""
        return Density((self.log_density + other.log_density) / 2)


def fit_density(z: Floats, regressors: Floats | None = None) -> Density:
    """Fit the density of standardised residuals `z` of a least-squares regression on `regressors`."""
    log_probabilities, log_prior = build_noise_family_table()
    counts, log_weights = _sample_residual_histograms(z, regressors)
    joint = counts @ log_probabilities + (log_weights - counts @ LOG_WIDTHS)[:, None] + log_prior
    posterior = np.exp(np.maximum(joint - joint.max(), MIN_LOG_POSTERIOR)).sum(axis=0)
    probabilities = np.exp(log_probabilities @ (posterior / posterior.sum()))
    gain, probabilities = _apply_dirichlet_correction(
        _compute_histograms(z[None])[0], probabilities / probabilities.sum()
    )
    evidence = joint.max() + np.log(posterior.sum()) + gain - compute_gaussian_log_density(z).sum()
    return Density(np.log(probabilities) - LOG_WIDTHS, float(evidence))


def _sample_residual_histograms(z: Floats, regressors: Floats | None) -> tuple[Floats, Floats]:
    """Sample parameters from their sampling distribution; return histograms and log weights."""
    n = len(z)
    pair_count = min(MAX_DRAWS, DRAW_BUDGET // n) // 2
    if n > MAX_AVERAGED_LENGTH:
        return _compute_histograms(z[None]), np.zeros(1)
    basis = np.ones((n, 1)) if regressors is None else np.c_[np.ones(n), regressors]
    whitening = np.linalg.inv(np.linalg.cholesky(basis.T @ basis + RIDGE * n * np.eye(basis.shape[1])))
    draws = _draw_quasi_random_normals(pair_count, 1 + basis.shape[1])
    log_scale_std = np.sqrt(max(np.mean(np.square(z * z)) - 1, GAUSSIAN_SQUARE_VARIANCE) / (4 * n))
    log_scale = draws[:, 0] * log_scale_std
    # Each draw's residuals, (z - shift) / scale, in one product: a temporary array costs more than that.
    coefs = np.c_[np.ones(len(draws)), -draws[:, 1:] @ whitening] * np.exp(-log_scale)[:, None]
    # Importance weights for a flat prior, scaled so that a Gaussian shape would give about zero.
    log_importance = 0.5 * (np.sum(draws**2, axis=1) - draws.shape[1]) + np.log(
        log_scale_std * np.sqrt(2 * n)
    )
    counts = _compute_histograms(coefs @ np.vstack([z, basis.T]))
    return counts, log_importance - n * log_scale - np.log(2 * pair_count)


@cache
def _draw_quasi_random_normals(pair_count: int, size: int) -> Floats:
    """Return quasi-random Gaussian rows of (scale, location, coefficients).

    Each is paired with a row of opposite location, so that ``-x`` has the same evidence as ``x``.
    """
    steps = np.sqrt(
        [k for k in range(2, 10 * size + 4) if all(k % d for d in range(2, int(k**0.5) + 1))][:size]
    )
    half = special.ndtri((0.5 + np.arange(pair_count)[:, None] * steps) % 1)  # a Kronecker sequence
    return np.vstack([half, half * np.where(np.arange(size) == 1, -1, 1)])


def _apply_dirichlet_correction(counts: Floats, probabilities: Floats) -> tuple[float, Floats]:
    """Correct `probabilities` nonparametrically; return the log Bayes factor and the posterior mean.

    This covers distributions that the table lacks. Half of the prior mass is on no correction, and half on
    Dirichlet distributions centred on `probabilities`, with several concentrations and bin widths.
    """
    n, concentrations = counts.sum(), np.array(DIRICHLET_CONCENTRATIONS)[:, None]
    observed, expected = (
        np.bincount(COARSE_BINS.ravel(), np.resize(x, COARSE_BINS.size)) for x in (counts, probabilities)
    )
    prior = concentrations * expected
    terms = special.gammaln(prior + observed) - special.gammaln(prior) - observed * np.log(expected)
    gains = np.add.reduceat(terms, COARSE_BINS[:, 0], axis=1)  # concentrations x bin widths
    gains -= special.gammaln(concentrations + n) - special.gammaln(concentrations) + np.log(gains.size)
    gain = np.logaddexp.reduce(gains, axis=None, initial=0.0)
    factors = ((prior + observed) / (concentrations + n) / expected)[:, COARSE_BINS]
    mean_factor = np.exp(-gain) + np.exp(gains - gain).ravel() @ factors.reshape(gains.size, -1)
    return float(gain - np.log(2)), probabilities * mean_factor


@kernel
def _compute_bin_position(value: float) -> float:
    """Return the fractional index of `value` among the bin centres."""
    return min(
        max((value / (COMPANDING_SCALE + abs(value)) + 1) * (DENSITY_BIN_COUNT / 2) - 0.5, 0.0),
        MAX_BIN_POSITION,
    )


@kernel
def _compute_histograms(rows: Floats) -> Floats:
    """Return each row's histogram by linear binning, so that counts are continuous in the data."""
    counts, length = np.zeros((len(rows), DENSITY_BIN_COUNT)), rows.shape[1]
    lower_bins, fractions = np.empty(length, np.int32), np.empty(length)
    for row in range(len(rows)):
        for t in range(length):  # apart from the counting, so that it is vectorised
            position = _compute_bin_position(rows[row, t])
            lower_bins[t] = np.int32(position)
            fractions[t] = position - lower_bins[t]
        for t in range(length):
            counts[row, np.uintp(lower_bins[t])] += 1 - fractions[t]
            counts[row, np.uintp(lower_bins[t] + 1)] += fractions[t]
    return counts


@kernel
def _interpolate_table(z: Floats, table: Floats) -> Floats:
    """Interpolate `table`, which has a value for each bin centre, linearly at `z`."""
    out = np.empty(len(z))
    for i in range(len(z)):
        position = _compute_bin_position(z[i])
        low = int(position)
        out[i] = table[low] + (position - low) * (table[low + 1] - table[low])
    return out
