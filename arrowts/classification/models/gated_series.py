"""A `GatedLogisticModel` for series, as model files of format 2 hold: a linear override, and learned cues."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.text import format_sentence
from arrowts.classification.models.auto_series import (
    ScoredChannel,
    classify_series,
    score_channels,
)
from arrowts.classification.models.decision import (
    LogitContributions,
    compute_saturation,
    make_override_verdict,
)
from arrowts.classification.models.gated_logistic import FrontEnd, GatedLogisticModel
from arrowts.classification.options import Options
from arrowts.classification.rules.likelihood_override import (
    FitDiagnostics,
    compute_linear_logit,
    likelihood_override,
)
from arrowts.classification.verdict import Cue, Direction, ReasonCode, Verdict
from arrowts.cues.feature_set import BLOCK_COUNT, FeatureSet
from arrowts.cues.series_features import (
    LINEAR_CUE_MASK,
    MODEL_CUES,
    SERIES_SCHEMA,
    compute_series_feature_set,
)
from arrowts.io.recording import Recording
from arrowts.stats.change_points import compute_block_gram
from arrowts.stats.dependent_sums import compute_block_sums

LINEAR_CUE_WEIGHT = 10.0  # in the second change-point search
CONFLICT_REASON = "The cues and the likelihood ratio of a linear model that fits favour opposite directions"

type SeriesFeatures = Sequence[ScoredChannel[FeatureSet]]


def _compute_feature_set(values: Floats, diagnostics: FitDiagnostics | None) -> FeatureSet | None:
    if diagnostics is None:
        return None
    return compute_series_feature_set(
        values, diagnostics.likelihood_ratio.blocks, not diagnostics.failed_diagnostic
    )


def extract_series_features(recording: Recording, options: Options) -> SeriesFeatures:
    """Fit the linear model and compute the cues of each channel. None of them depends on a learned weight."""
    return score_channels(likelihood_override, _compute_feature_set, recording, options)


@dataclass(frozen=True)
class _GatedScorer:
    """The `SeriesScorer` of a model."""

    model: GatedLogisticModel
    linear_rule = likelihood_override
    compute_evidence = staticmethod(_compute_feature_set)

    def compute_search_grams(self, evidence: FeatureSet) -> list[Floats]:
        linear_weights = np.where(LINEAR_CUE_MASK, LINEAR_CUE_WEIGHT, 1.0)
        return [compute_block_gram(evidence.terms), compute_block_gram(evidence.terms, linear_weights)]

    def compute_timeline(self, evidence: FeatureSet) -> Floats:
        return self.model.compute_contributions(evidence).timeline

    def make_verdict(
        self,
        channels: Sequence[FeatureSet],
        timelines: Sequence[Floats],
        linear: Verdict,
        remarks: Sequence[str],
        confidence: float,
    ) -> Verdict:
        """Return the linear model's verdict if it overrides the learned cues, and otherwise theirs."""
        model = self.model
        if linear.direction != Direction.UNDECIDED and model.allows_override:
            logit = compute_linear_logit(linear.details["bits"])
            cue = Cue(
                MODEL_CUES[0],
                "residuals",
                linear.details["z"],
                logit * compute_saturation(logit, model.max_logit),
            )
            return make_override_verdict(cue, ReasonCode.LINEAR_MODEL, linear.reason, confidence)
        logits = [
            model.compute_contributions(cues)._replace(timeline=timeline)
            for cues, timeline in zip(channels, timelines, strict=True)
        ]
        verdict = model.make_verdict(logits[0] if len(logits) == 1 else _pool_channels(logits), confidence)
        opposes_fit = linear.details.get("fits") and linear.details["bits"] * verdict.score < 0
        if verdict.direction != Direction.UNDECIDED and model.allows_override and opposes_fit:
            verdict = verdict.abstain(ReasonCode.CONFLICTING_EVIDENCE, CONFLICT_REASON)
        return replace(verdict, reason=format_sentence(verdict.reason, remarks))


def _pool_channels(channels: Sequence[LogitContributions]) -> LogitContributions:
    """Pool channels. They are correlated, so the pooled logit is capped at the largest single one."""
    channels = [channel for channel in channels if channel.is_in_distribution] or channels
    contributions = np.sum([channel.contributions for channel in channels], axis=0) / len(channels) ** 0.5
    max_channel_logit = max(abs(channel.contributions.sum()) for channel in channels)
    contributions *= min(max_channel_logit / (abs(contributions.sum()) or 1.0), 1.0)
    timeline = np.sum([compute_block_sums(channel.timeline, BLOCK_COUNT) for channel in channels], axis=0)
    z = np.mean([channel.z for channel in channels], axis=0)
    return LogitContributions(contributions, z, timeline, channels[0].is_in_distribution, len(channels))


def _get_override_scores(channels: SeriesFeatures) -> list[float]:
    """Return the score of each channel that the linear model decides."""
    verdicts = (channel.linear.verdict for channel in channels)
    return [verdict.score for verdict in verdicts if verdict.direction != Direction.UNDECIDED]


FRONT_END = FrontEnd(
    schema=SERIES_SCHEMA,
    extract_features=extract_series_features,
    classify=lambda model, channels, options: classify_series(_GatedScorer(model), channels, options),
    get_feature_sets=lambda channels: [channel.evidence for channel in channels],
    get_override_scores=_get_override_scores,
)
