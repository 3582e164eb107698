"""Rules that apply a contrast function to each residual, and select the direction with the higher sum."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts.classification.rules.bidirectional_fit import BidirectionalFit, DirectionalFit
from arrowts.classification.rules.residual_rule import ResidualRule
from arrowts.classification.verdict import Direction, ReasonCode, Verdict
from arrowts.stats.dependent_sums import compute_block_sums, compute_z_score

MIN_Z = 2.3
SIGNIFICANCE_LEVEL = 0.05
MIN_BLOCKS, MAX_BLOCKS = 16, 200
BASE_BLOCK_LENGTH = 4  # windows; each lag adds two
GAUSSIAN_REASON = "The residuals look Gaussian, and a Gaussian linear process has no arrow of time"


@dataclass(frozen=True, eq=False)
class Contrast:
    """Forward minus backward scores: their total, and their sums in equal blocks of time."""

    total: float
    blocks: Floats
    sample_count: int
    gaussian_pvalue: float


def compute_contrast(
    fit: BidirectionalFit, forward: Sequence[Floats], backward: Sequence[Floats]
) -> Contrast:
    """Subtract each window's backward score from its forward score. There is a row for each source."""
    # The backward windows are the forward ones in reverse order.
    difference = fit.forward.scatter_to_windows(reduce(np.add, forward) - reduce(np.add, backward)[::-1])
    # In reversed time one innovation affects several residuals, so a block must be longer than the order.
    block_length = BASE_BLOCK_LENGTH + 2 * fit.forward.lags
    block_count = min(max(len(fit.forward.residuals) // block_length, MIN_BLOCKS), MAX_BLOCKS)
    total, sample_count = float(difference.sum()), fit.forward.residuals.size
    return Contrast(total, compute_block_sums(difference, block_count), sample_count, fit.gaussian_pvalue)


def pool_contrasts(contrasts: Sequence[Contrast]) -> Contrast:
    """Sum the channels block by block, so that the standard error includes their correlation."""
    if len(contrasts) == 1:
        return contrasts[0]
    block_count = min(len(c.blocks) for c in contrasts)
    return Contrast(
        sum(c.total for c in contrasts),
        np.sum([compute_block_sums(c.blocks, block_count) for c in contrasts], axis=0),
        sum(c.sample_count for c in contrasts),
        min(min(c.gaussian_pvalue for c in contrasts) * len(contrasts), 1.0),
    )


def classify_contrast(
    contrast: Contrast, template: str, min_total: float = 0.0, min_z: float = MIN_Z
) -> Verdict:
    """Decide if the z-score is at least `min_z` and the total exceeds `min_total`, both in magnitude.

    `template` is the reason, with the fields {direction} and {size}.
    """
    score, z = contrast.total / contrast.sample_count, compute_z_score(contrast.blocks)
    direction, details = Direction.of(score), {"z": z, "gaussian_pvalue": contrast.gaussian_pvalue}
    is_significant = abs(z) >= min_z and direction == Direction.of(z)
    if is_significant and abs(contrast.total) > min_total:
        summary = template.format(direction=direction, size=f"{abs(score):.2g}")
        reason = f"{summary}, at {abs(z):.1f} standard errors"
        return Verdict(direction, score, reason, details=details, reason_code=ReasonCode.LINEAR_MODEL)
    code = ReasonCode.NOT_SIGNIFICANT
    if contrast.gaussian_pvalue > SIGNIFICANCE_LEVEL:
        code, reason = ReasonCode.GAUSSIAN_RESIDUALS, GAUSSIAN_REASON
    elif abs(z) < min_z:
        reason = f"The two directions do not differ significantly, at {abs(z):.1f} standard errors"
    else:
        reason = "The two directions fit almost equally well"
    return Verdict(Direction.UNDECIDED, score, reason, details=details, reason_code=code)


def make_contrast_rule(
    compute_terms: Callable[[Floats, DirectionalFit], Floats], template: str
) -> ResidualRule[Contrast]:
    """Make a rule from a function of standardised residuals whose mean is higher in the true direction."""

    def compute_evidence(fit: BidirectionalFit) -> Contrast:
        forward, backward = (
            [compute_terms(z, one_fit) for z in one_fit.sources] for one_fit in (fit.forward, fit.backward)
        )
        return compute_contrast(fit, forward, backward)

    return ResidualRule(
        compute_evidence, lambda contrasts: classify_contrast(pool_contrasts(contrasts), template)
    )
