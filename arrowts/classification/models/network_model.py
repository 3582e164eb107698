"""The model of `auto` for series: the network and the linear likelihood, under one calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_sentence
from arrowts.classification.models.auto_series import classify_series, score_channels
from arrowts.classification.models.decision import (
    OOD_SHRINKAGE,
    LogitContributions,
    compute_saturation,
    make_learned_verdict,
)
from arrowts.classification.models.interface import (
    Header,
    LearnedModel,
    format_holdout_record,
    get_stored_array,
)
from arrowts.classification.models.series_network import SeriesNetwork, compute_unweighted_terms
from arrowts.classification.options import Options
from arrowts.classification.rules.likelihood_override import (
    FitDiagnostics,
    compute_linear_logit,
    strict_likelihood,
)
from arrowts.classification.rules.preprocessing import DETRENDING_PREFIX
from arrowts.classification.verdict import Direction, EvidenceMap, ReasonCode, Verdict
from arrowts.cues.feature_set import BLOCK_COUNT, FeatureSchema
from arrowts.cues.pyramid import LEVEL_COUNT
from arrowts.io.archive import Arrays
from arrowts.io.recording import Recording
from arrowts.stats.binning import merge_bins
from arrowts.stats.change_points import compute_block_gram
from arrowts.stats.dependent_sums import compute_block_sums, compute_cosine_z_score

SCALES = tuple(2**index for index in range(LEVEL_COUNT))
SCALE_RANGES = {"fine": SCALES[:2], "medium": SCALES[2:5], "coarse": SCALES[5:]}
NETWORK_SCHEMA = FeatureSchema(
    cues={f"network, scale {scale}": family for family, scales in SCALE_RANGES.items() for scale in scales}
    | {"likelihood of a linear model that fits": "residuals"},
    families={
        family: f"the waveform at scales of {scales[0]} to {scales[-1]} samples"
        for family, scales in SCALE_RANGES.items()
    }
    | {"residuals": "the non-Gaussianity of forward versus backward residuals"},
    context={},
    min_z=2.3,
)
LONG_SERIES_LENGTH, LONG_BIN_COUNT = 25_000, 5 * BLOCK_COUNT
# Reversible series rarely reach a large logit, so the z-score that it needs falls in proportion.
HIGH_PROBABILITY, MIN_LOGIT_TIMES_Z = 0.82, 1.25
# The first search for change points weights the network's sum most, and the second the linear model.
SEARCH_WEIGHTS = (np.r_[np.ones(LEVEL_COUNT), 8, 1], np.r_[np.zeros(LEVEL_COUNT), 1, 8])
MAX_MOMENT_FRACTION = 0.2  # of the length; a reason names an interval this short if it holds half the score


class NetworkEvidence(NamedTuple):
    """One channel's raw evidence.

    Attributes
    ----------
    terms : ndarray of shape (LEVEL_COUNT + 2, bins)
        The contributions of each level, their sum, and the log-likelihood ratio of the linear model.
    unweighted_gram : ndarray of shape (bins, bins)
        The `compute_block_gram` of the network's features, which are too many to keep.
    """

    terms: Floats
    unweighted_gram: Floats
    length: int
    is_in_distribution: bool


class NetworkFeatures(NamedTuple):
    """A training item: its recording, and the pooled inputs of the last layer and of the linear weights."""

    recording: Recording
    network_inputs: Floats
    linear_inputs: Floats
    contexts: Floats


def compute_linear_inputs(linear: Verdict, channel_count: int) -> Floats:
    """Return the log odds of a linear model that fits: first if they are significant, and second if not."""
    if not linear.details.get("fits"):
        return np.zeros(2)
    if linear.direction != Direction.UNDECIDED:
        return np.array([compute_linear_logit(linear.details["bits"]), 0])
    return np.array([0, compute_linear_logit(linear.details["bits"] / channel_count)])


@dataclass(frozen=True, eq=False)
class NetworkModel(LearnedModel):
    """A fitted model of `auto` for series, and its `SeriesScorer`.

    With raw network scores ``s`` of ``n`` channels and linear inputs ``v``, the evidence is
    ``e = mean(s) * n**pooling_exponent + v @ linear_weights``, and the logit of forward is
    ``max_logit * tanh(slope * e / max_logit)``.

    Attributes
    ----------
    landmarks : ndarray of shape (n_landmarks, n_context_values)
        A channel whose context is further than `ood_threshold` from each is out of distribution. The
        pretrained model has none, and takes any series.
    """

    network: SeriesNetwork
    linear_weights: Floats
    slope: float
    max_logit: float
    pooling_exponent: float
    landmarks: Floats
    ood_threshold: float = 0.0
    passed_validation: bool = True
    record: dict[str, Any] = field(default_factory=dict)
    kind: str = "series"

    linear_rule = strict_likelihood

    @property
    def method_name(self) -> str:
        """The method's key in the registry."""
        return "auto"

    @property
    def is_validated(self) -> bool:
        """Whether the holdout results allow a verdict."""
        return self.passed_validation

    def classify(self, source: Recording, options: Options) -> Verdict:
        """Return the verdict on a Recording."""
        return classify_series(
            self, score_channels(self.linear_rule, self.compute_evidence, source, options), options
        )

    def predict(self, features: NetworkFeatures, options: Options) -> Verdict:
        """Run the network again, since its terms along time are too large to keep for every item."""
        return self.classify(features.recording, options)

    def to_arrays(self) -> tuple[Header, Arrays]:
        """Return the contents of a model file. It holds the whole network, and so keeps its scores."""
        header = {
            "kind": self.kind,
            "network": self.network.sizes,
            "slope": self.slope,
            "max_logit": self.max_logit,
            "pooling_exponent": self.pooling_exponent,
            "ood_threshold": self.ood_threshold,
            "validated": self.passed_validation,
            "record": self.record,
        }
        weights = {name: array.astype(np.float32) for name, array in self.network.weights.items()}
        return header, {**weights, "linear_weights": self.linear_weights, "landmarks": self.landmarks}

    @classmethod
    def from_arrays(cls, header: Header, arrays: Arrays) -> Self:
        """Validate the contents of a model file, and return the model."""
        network = SeriesNetwork.from_arrays(header["network"], arrays)
        numbers = {
            name: float(header[name]) for name in ("slope", "max_logit", "pooling_exponent", "ood_threshold")
        }
        for name, value in numbers.items():
            if not 0 <= value < np.inf or (name == "max_logit" and not value):
                raise InputError(f"invalid model file: {name} is out of range; got {value}")
        landmark_shape = (len(arrays["landmarks"]), len(network.weights["context_mean"]))
        return cls(
            network=network,
            linear_weights=get_stored_array(arrays, "linear_weights", (2,)),
            slope=numbers["slope"],
            max_logit=numbers["max_logit"],
            pooling_exponent=numbers["pooling_exponent"],
            landmarks=get_stored_array(arrays, "landmarks", landmark_shape),
            ood_threshold=numbers["ood_threshold"],
            passed_validation=bool(header["validated"]),
            record=dict(header["record"]),
        )

    def format_summary(self) -> str:
        """Return a sentence on the holdout results."""
        return format_holdout_record(self.record)

    def compute_evidence(self, values: Floats, diagnostics: FitDiagnostics | None) -> NetworkEvidence | None:
        """Run the network on a channel."""
        if diagnostics is None:
            return None
        bin_count = LONG_BIN_COUNT if len(values) >= LONG_SERIES_LENGTH else BLOCK_COUNT
        activations = self.network.compute_activations(values, bin_count)
        contributions = self.network.compute_contributions(activations)
        ratios = compute_block_sums(diagnostics.likelihood_ratio.blocks, bin_count)
        is_in_distribution = (
            not len(self.landmarks)
            or compute_landmark_distance(activations.context, self.landmarks) <= self.ood_threshold
        )
        terms = np.vstack([contributions, contributions.sum(axis=0), ratios])
        gram = compute_block_gram(compute_unweighted_terms(activations))
        return NetworkEvidence(terms, gram, len(values), bool(is_in_distribution))

    def compute_search_grams(self, evidence: NetworkEvidence) -> list[Floats]:
        """Return the input of each search. The last also finds an arrow that the network cannot orient."""
        weighted_grams = (compute_block_gram(evidence.terms, weights) for weights in SEARCH_WEIGHTS)
        return [*weighted_grams, evidence.unweighted_gram]

    def compute_timeline(self, evidence: NetworkEvidence) -> Floats:
        """Return the terms of the z-test."""
        return _merge_to_blocks(evidence.terms[LEVEL_COUNT])

    def make_verdict(
        self,
        channels: Sequence[NetworkEvidence],
        timelines: Sequence[Floats],
        linear: Verdict,
        remarks: Sequence[str],
        confidence: float,
    ) -> Verdict:
        """Pool one or more channels with the linear model's verdict on them."""
        indices = [i for i, channel in enumerate(channels) if channel.is_in_distribution] or range(
            len(channels)
        )
        is_in_distribution, count = channels[indices[0]].is_in_distribution, len(indices)
        terms = np.transpose(sum(_merge_to_blocks(channels[i].terms[:LEVEL_COUNT].T) for i in indices))
        terms = terms * count ** (self.pooling_exponent - 1)
        contributions = np.append(
            terms.sum(axis=1), compute_linear_inputs(linear, count) @ self.linear_weights
        )
        factor = self.slope * compute_saturation(self.slope * contributions.sum(), self.max_logit)
        factor *= 1.0 if is_in_distribution else OOD_SHRINKAGE
        timeline = np.sum([timelines[i] for i in indices], axis=0)
        cue_z = np.append(compute_cosine_z_score(terms), linear.details.get("z", 0.0))
        logits = LogitContributions(contributions * factor, cue_z, timeline, is_in_distribution, count)

        sign, z = np.sign(contributions.sum()), float(compute_cosine_z_score(timeline))
        # A model that was fitted to anticausal data can have learnt to distrust the linear rule.
        linear_decides = linear.direction != Direction.UNDECIDED and self.linear_weights[0] > 0
        linear_agrees = linear_decides and linear.direction == Direction.of(sign)
        if linear_agrees:
            z = float(sign * max(sign * z, abs(linear.details["z"])))
        min_z = MIN_LOGIT_TIMES_Z / max(abs(logits.contributions.sum()), 1.0)
        verdict = make_learned_verdict(
            logits,
            z,
            min_z,
            NETWORK_SCHEMA,
            confidence,
            kind=self.kind,
            is_validated=self.is_validated,
            high_probability=HIGH_PROBABILITY,
        )
        evidence_map = EvidenceMap(terms * factor, SCALES, max(channel.length for channel in channels))
        verdict = replace(verdict, evidence_map=evidence_map)
        if verdict.direction != Direction.UNDECIDED:
            if linear_agrees:
                return replace(verdict, reason=linear.reason, reason_code=ReasonCode.LINEAR_MODEL)
            remarks = [*_describe_moment(sign * terms.sum(axis=0)), *remarks]
        # The network reads a channel as it is; only the linear model removes trends and seasons.
        remarks = [f"linear fit {text}" if text.startswith(DETRENDING_PREFIX) else text for text in remarks]
        return replace(verdict, reason=format_sentence(verdict.reason, remarks))


def compute_landmark_distance(context: Floats, landmarks: Floats) -> Any:
    """Return the mean squared distance of each context to its nearest landmark."""
    return np.mean((context[..., None, :] - landmarks) ** 2, axis=-1).min(axis=-1)


def _merge_to_blocks(terms: Floats) -> Floats:
    return terms if len(terms) == BLOCK_COUNT else merge_bins(terms, BLOCK_COUNT)


def _describe_moment(terms: Floats) -> list[str]:
    """Name the shortest interval that holds half of the sum of `terms`, if it is short."""
    cumulative = np.r_[0, np.cumsum(terms)]
    for width in range(1, int(MAX_MOMENT_FRACTION * len(terms)) + 1):
        sums = cumulative[width:] - cumulative[:-width]
        if 2 * sums[start := int(sums.argmax())] >= cumulative[-1] > 0:
            low, high = start / len(terms), (start + width) / len(terms)
            return [f"half of the evidence lies between {low:.0%} and {high:.0%} of the length"]
    return []
