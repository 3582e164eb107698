"""What every estimator returns, and its confidence interval."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from arrowts._utils.arrays import Floats

TAIL_PROBABILITY = 0.025
MAX_NONCENTRALITY = 1e6  # above it, the normal limit is exact to six digits


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rate in nats a step, which sampling noise can make negative.

    A divergence is locally a quadratic form, so ``(value + bias) / scale`` is taken to be noncentral
    chi-square, with ``bias / scale`` degrees of freedom and noncentrality ``true rate / scale``. Unlike a
    normal approximation, that also holds at equilibrium.

    `pairs` is a symmetric matrix over channels or states that sums to `value`. `increments` has the entropy
    of each step, and 0 at a gap. `shortfall` is the estimated loss from cross-fitting, which widens the
    interval upwards. `candidate_count` is the number of fits of which this one was the best.
    """

    value: float
    bias: float
    scale: float
    block_count: int
    pairs: Floats
    increments: Floats
    memory: int | None
    is_lower_bound: bool
    description: str
    shortfall: float = 0.0
    candidate_count: int = 1

    def compute_interval(self) -> tuple[float, float]:
        """Return a 95% interval for the rate, by inverting the distribution in its noncentrality."""
        value = max(self.value, 0.0)
        if not self.scale > 0:
            return value, value + self.shortfall
        low = self._invert_distribution(self.value, 1 - TAIL_PROBABILITY / self.candidate_count)
        return min(low, value), max(
            self._invert_distribution(value, TAIL_PROBABILITY), value
        ) + self.shortfall

    def _invert_distribution(self, value: float, probability: float) -> float:
        quantile = special.ndtri(probability)
        # The scale is itself estimated from the blocks, which Student's quantile allows for.
        scale = self.scale * (special.stdtrit(self.block_count - 1, probability) / quantile) ** 2
        degrees_of_freedom = max(self.bias / scale, 1.0)
        observed = value / scale + degrees_of_freedom
        if observed <= 0 or special.chdtr(degrees_of_freedom, observed) <= probability:
            return 0.0
        if observed > MAX_NONCENTRALITY:
            return max(float(value - quantile * scale * np.sqrt(4 * observed - 2 * degrees_of_freedom)), 0.0)
        return float(special.chndtrinc(observed, degrees_of_freedom, probability) * scale)


def compute_jackknife_scale(plug_in: float, replicates: Floats) -> float:
    """Return `Estimate.scale` from leave-one-block-out `replicates`, of variance ``4 * scale * plug_in``."""
    variance = (len(replicates) - 1) * np.var(replicates)
    magnitude = max(abs(plug_in), np.sqrt(variance) / 2)
    return float(variance / (4 * magnitude)) if magnitude > 0 else 0.0


def compute_variance_of_mean(block_sums: Floats, block_sizes: Floats) -> float:
    """Return the variance of the mean term, from the sums over nearly independent blocks."""
    deviations = block_sums - block_sizes * (block_sums.sum() / block_sizes.sum())
    return float(deviations @ deviations * len(block_sums) / (len(block_sums) - 1) / block_sizes.sum() ** 2)
