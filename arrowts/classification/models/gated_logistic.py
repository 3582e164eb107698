"""Logistic regression on cues, with weights that RBF gates adapt to the context: files of format 2."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, NamedTuple, Self

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError, check_choice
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
from arrowts.classification.options import Options
from arrowts.classification.verdict import Verdict
from arrowts.cues.feature_set import MIN_Z, FeatureSchema, FeatureSet
from arrowts.io.archive import Arrays
from arrowts.stats.dependent_sums import compute_z_score

FRONT_END_MODULES = {"series": "gated_series", "video": "gated_video"}
KINDS = tuple(FRONT_END_MODULES)
MAX_CONTEXT_Z = 4  # standardised context values are clipped to it
EPSILON = 1e-12  # against division by zero


class FrontEnd(NamedTuple):
    """The parts of `auto` that depend on the kind of input. All use the result of `extract_features`."""

    schema: FeatureSchema
    extract_features: Callable[[Any, Options], Any]
    classify: Callable[[GatedLogisticModel, Any, Options], Verdict]
    get_feature_sets: Callable[[Any], Sequence[FeatureSet | None]]
    get_override_scores: Callable[[Any], list[float]]


def get_front_end(kind: str) -> FrontEnd:
    """Import the front end of "series" or "video" on first use, so that a series loads no video code."""
    check_choice("the model's kind", kind, KINDS)
    return resolve_name(f"{__package__}.{FRONT_END_MODULES[kind]}:FRONT_END")


@dataclass(frozen=True, eq=False)
class RbfGating:
    """Radial basis functions of the context. `landmarks` are k-means centres, in standardised units."""

    centre: Floats
    scale: Floats
    landmarks: Floats

    def to_arrays(self) -> Arrays:
        """Return the arrays of a model file."""
        return {"centre": self.centre, "scale": self.scale, "landmarks": self.landmarks}

    @classmethod
    def from_arrays(cls, arrays: Arrays, context_size: int) -> Self:
        """Validate the arrays of a model file."""
        landmark_count = len(arrays["landmarks"])
        gating = cls(
            get_stored_array(arrays, "centre", (context_size,)),
            get_stored_array(arrays, "scale", (context_size,)),
            get_stored_array(arrays, "landmarks", (landmark_count, context_size)),
        )
        for name, value in (("the landmark count", landmark_count), ("scale", gating.scale.min())):
            if not value > 0:
                raise InputError(f"invalid model file: {name} must be positive; got {value}")
        return gating

    def standardize_context(self, context: Floats) -> Floats:
        """Return the clipped z-scores of contexts."""
        return np.clip((context - self.centre) / self.scale, -MAX_CONTEXT_Z, MAX_CONTEXT_Z)

    def compute_distances(self, context: Floats) -> Floats:
        """Return the mean squared distance to each landmark."""
        return np.mean((self.standardize_context(context)[..., None, :] - self.landmarks) ** 2, axis=-1)

    def compute_activations(self, context: Floats) -> Floats:
        """Return the activation of each gate: a constant 1, then the kernel similarity to each landmark."""
        similarities = np.exp(-self.compute_distances(context))
        return np.concatenate([np.ones_like(similarities[..., :1]), similarities], axis=-1)


@dataclass(frozen=True, eq=False)
class GatedLogisticModel(LearnedModel):
    """A fitted model of `auto`.

    With cue features ``f`` and gate activations ``g``, the raw score is ``s = f @ weights @ g``, and the
    logit of forward is ``max_logit * tanh(s * exp(g @ calibration_coefs) / max_logit)``.

    Attributes
    ----------
    weights : ndarray of shape (n_cues, n_gates)
    calibration_coefs : ndarray of shape (n_gates,)
    ood_threshold : float
        An input whose distance to every landmark exceeds it is out of distribution.
    passed_validation : bool
        False if there were too few holdout groups, or the accuracy on them was not above 50%.
    allows_override : bool
        Whether a linear model that fits, or a significant rolling-shutter shear, decides without `weights`.
    fitted_cue_indices : ndarray or slice
        The cues of `schema` that existed when the model was fitted.
    """

    kind: str
    schema: FeatureSchema
    gating: RbfGating
    weights: Floats
    calibration_coefs: Floats
    max_logit: float
    ood_threshold: float
    passed_validation: bool = True
    allows_override: bool = True
    record: dict[str, Any] = field(default_factory=dict)
    fitted_cue_indices: Indices | slice = field(default_factory=lambda: slice(None))

    @property
    def method_name(self) -> str:
        """The method's key in the registry."""
        return "auto"

    @property
    def is_validated(self) -> bool:
        """Whether the holdout results allow a verdict."""
        return self.passed_validation

    def classify(self, source: Any, options: Options) -> Verdict:
        """Return the verdict on a Recording or a Video."""
        return self.predict(get_front_end(self.kind).extract_features(source, options), options)

    def predict(self, features: Any, options: Options) -> Verdict:
        """Return the verdict on the features of a recording, or on the shots of a clip."""
        return get_front_end(self.kind).classify(self, features, options)

    def to_arrays(self) -> tuple[Header, Arrays]:
        """Return the contents of a model file. It names the cues, so that a later schema can match them."""
        header = {
            "kind": self.kind,
            "ceiling": self.max_logit,
            "reach": self.ood_threshold,
            "validated": self.passed_validation,
            "theory": self.allows_override,
            "record": self.record,
            "cues": np.array(list(self.schema.cues))[self.fitted_cue_indices].tolist(),
            "context": list(self.schema.context),
        }
        return header, {
            **self.gating.to_arrays(),
            "weights": self.weights[self.fitted_cue_indices].astype(np.float32),
            "slopes": self.calibration_coefs,
        }

    @classmethod
    def from_arrays(cls, header: Header, arrays: Arrays) -> Self:
        """Validate the contents of a model file. A cue that the file lacks gets zero weight."""
        schema = get_front_end(header["kind"]).schema
        if not set(header["cues"]) <= set(schema.cues) or header["context"] != list(schema.context):
            raise InputError(
                "the model uses cues that this version of arrowts lacks; upgrade arrowts to read it"
            )
        gating, max_logit = RbfGating.from_arrays(arrays, len(schema.context)), float(header["ceiling"])
        if not max_logit > 0:
            raise InputError(f"invalid model file: ceiling must be positive; got {max_logit}")
        gate_count = 1 + len(gating.landmarks)
        stored_weights = get_stored_array(arrays, "weights", (len(header["cues"]), gate_count))
        weights_by_cue = dict(zip(header["cues"], stored_weights, strict=True))
        return cls(
            kind=header["kind"],
            schema=schema,
            gating=gating,
            weights=np.array([weights_by_cue.get(cue, np.zeros(gate_count)) for cue in schema.cues]),
            calibration_coefs=get_stored_array(arrays, "slopes", (gate_count,)),
            max_logit=max_logit,
            ood_threshold=float(header["reach"]),
            passed_validation=bool(header["validated"]),
            allows_override=bool(header["theory"]),
            record=dict(header["record"]),
            fitted_cue_indices=np.flatnonzero([cue in weights_by_cue for cue in schema.cues]),
        )

    def format_summary(self) -> str:
        """Return a sentence on the holdout results."""
        return format_holdout_record(self.record)

    def compute_raw_score(self, feature_set: FeatureSet) -> float:
        """Return the weighted sum of the cues, before calibration."""
        activations = self.gating.compute_activations(feature_set.context)
        return float(feature_set.select_features(self.fitted_cue_indices) @ self.weights @ activations)

    def compute_weighted_terms(self, feature_set: FeatureSet) -> Floats:
        """Return the weighted sum of the cues at every time step."""
        activations = self.gating.compute_activations(feature_set.context)
        weights = self.weights @ activations * feature_set.feature_weights
        return weights / (np.linalg.norm(feature_set.terms, axis=1) + EPSILON) @ feature_set.terms

    def compute_contributions(self, feature_set: FeatureSet) -> LogitContributions:
        """Return each cue's contribution to the calibrated logit."""
        activations = self.gating.compute_activations(feature_set.context)
        weights = self.weights @ activations
        slope = compute_calibration_slope(activations, self.calibration_coefs)
        contributions = feature_set.select_features(self.fitted_cue_indices) * weights * slope
        is_in_distribution = bool(
            self.gating.compute_distances(feature_set.context).min() <= self.ood_threshold
        )
        contributions *= compute_saturation(contributions.sum(), self.max_logit) * (
            1.0 if is_in_distribution else OOD_SHRINKAGE
        )
        timeline = (weights * feature_set.feature_weights) @ feature_set.blocks
        return LogitContributions(contributions, feature_set.z, timeline, is_in_distribution)

    def make_verdict(self, logits: LogitContributions, confidence: float) -> Verdict:
        """Return the verdict of the weighted cues."""
        z = compute_z_score(logits.timeline)
        return make_learned_verdict(
            logits, z, MIN_Z, self.schema, confidence, kind=self.kind, is_validated=self.is_validated
        )


def compute_calibration_slope(activations: Floats, coefs: Floats) -> Floats:
    """Return the logit per unit of raw score. It is positive, so calibration never changes a sign."""
    return np.exp(activations @ coefs)
