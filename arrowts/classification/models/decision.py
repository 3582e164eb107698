"""From the logit of a learned model to a verdict. Every model of `auto` decides by this rule."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from arrowts._utils.arrays import Floats
from arrowts.classification.verdict import Cue, Direction, ReasonCode, Verdict
from arrowts.cues.feature_set import FeatureSchema

HIGH_PROBABILITY = 0.85  # few reversible inputs exceed it, so the z-score threshold is lower above it
OOD_SHRINKAGE = 0.25  # the factor on the logit of an out-of-distribution input
MIN_NAMED_CONTRIBUTION = 0.15  # the fraction of the score above which a reason names a family
MAX_NAMED_FAMILIES = 2
EPSILON = 1e-12  # against division by zero


class LogitContributions(NamedTuple):
    """Each cue's contribution to the logit of forward and its z-score, and the weighted sum by time block."""

    contributions: Floats
    z: Floats
    timeline: Floats
    is_in_distribution: bool
    channel_count: int = 1


def compute_saturation(logit: float, max_logit: float) -> float:
    """Return the factor that soft-clips `logit` at `max_logit`."""
    ratio = abs(logit) / max_logit + EPSILON
    return float(np.tanh(ratio) / ratio)


def make_learned_verdict(
    logits: LogitContributions,
    z: float,
    high_probability_z: float,
    schema: FeatureSchema,
    confidence: float,
    *,
    kind: str,
    is_validated: bool,
    high_probability: float = HIGH_PROBABILITY,
) -> Verdict:
    """Decide if the probability is at least `confidence` and `z`, of the weighted cues, is significant.

    The weights are invariant under reversal, so the z-test is a test of reversibility. Its threshold is
    `high_probability_z` if one channel or clip reaches `high_probability`, and otherwise that of `schema`.
    """
    score = float(logits.contributions.sum())
    probability, direction = float(expit(score)), Direction.UNDECIDED
    cues = list(
        map(
            Cue,
            schema.cues,
            schema.cues.values(),
            logits.z.tolist(),
            logits.contributions.tolist(),
            strict=True,
        )
    )
    by_family = dict.fromkeys(schema.families, 0.0)
    for cue in cues:
        by_family[cue.family] += cue.share
    sign = float(np.sign(score))
    by_family = dict(sorted(by_family.items(), key=lambda item: -item[1] * sign))
    probability_text = f"the probability of forward is {format_probability(probability)}"
    # Among many channels some have a high probability under the null, so it lowers no threshold there.
    has_high_probability = expit(abs(score)) >= high_probability and logits.channel_count == 1
    if not is_validated:
        code = ReasonCode.UNVALIDATED_MODEL
        reason = "The model is not validated: its holdout set was too small, or its accuracy too low"
    elif not logits.is_in_distribution:
        code = ReasonCode.OUT_OF_DISTRIBUTION
        reason = f"This {kind} is out of distribution: it is unlike any in the training data"
    elif z * sign < (high_probability_z if has_high_probability else schema.min_z):
        code = ReasonCode.NOT_SIGNIFICANT
        reason = f"The weighted cues have a z-score of {max(0, z * sign):.1f}, which is not significant"
    elif expit(abs(score)) < confidence:
        code = ReasonCode.LOW_CONFIDENCE
        reason = f"The cues are significant, but {probability_text}, short of confidence={confidence:g}"
    else:
        direction, code = Direction.of(score), ReasonCode.LEARNED_FEATURES
        description = _describe_main_families(by_family, schema, score)
        reason = f"By {description}, {probability_text}, with a z-score of {abs(z):.1f}"
    return Verdict(
        direction,
        score,
        reason,
        probability if is_validated else None,
        cues=tuple(sorted(cues, key=lambda cue: -abs(cue.share))),
        details={"z": z, "families": by_family},
        reason_code=code,
    )


def _describe_main_families(by_family: Mapping[str, float], schema: FeatureSchema, score: float) -> str:
    first, *others = list(by_family)[:MAX_NAMED_FAMILIES]
    named = [first, *(family for family in others if by_family[family] / score > MIN_NAMED_CONTRIBUTION)]
    return " and ".join(schema.families[family] for family in named)


def make_override_verdict(cue: Cue, code: ReasonCode, reason: str, confidence: float) -> Verdict:
    """Return the verdict of one cue that needs no training. Its contribution is the logit of forward."""
    logit = cue.share
    details = {"z": cue.z, "families": {cue.family: logit}}
    verdict = Verdict(
        Direction.of(logit),
        logit,
        reason,
        float(expit(logit)),
        cues=(cue,),
        details=details,
        reason_code=code,
    )
    if expit(abs(logit)) >= confidence:
        return verdict
    reason = f"{reason.removesuffix('.')}; but the probability is short of confidence={confidence:g}."
    return verdict.abstain(ReasonCode.LOW_CONFIDENCE, reason)


def format_probability(probability: float) -> str:
    """Format a probability as a percentage, without rounding it to 0% or 100%."""
    return "over 99%" if probability > 0.99 else "under 1%" if probability < 0.01 else f"{probability:.0%}"
