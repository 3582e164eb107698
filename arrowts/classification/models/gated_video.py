"""A `GatedLogisticModel` for video, as model files of format 2 hold: the core cues of the shrunken frame."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts.classification.models import auto_video
from arrowts.classification.models.gated_logistic import FrontEnd, GatedLogisticModel
from arrowts.classification.options import Options
from arrowts.classification.verdict import Direction, Verdict
from arrowts.cues.feature_set import FeatureSchema, FeatureSet
from arrowts.cues.footage import CONTEXT, CORE_CUES, CUE_INDICES, FAMILIES, ShotTerms, footage_terms
from arrowts.cues.frame_series import SHEAR_CUE
from arrowts.io.clip import Video

CORE_SCHEMA = FeatureSchema(
    CORE_CUES,
    {family: text for family, text in FAMILIES.items() if family in CORE_CUES.values()},
    dict.fromkeys((*CONTEXT, "length"), 1.0),
)


@dataclass(frozen=True)
class GatedShotClassifier:
    """The `ShotClassifier` of a `GatedLogisticModel`. It takes the stored orientation as upright."""

    model: GatedLogisticModel
    uses_tile = False
    max_retained_steps = np.inf

    def compute_feature_set(self, shots: Sequence[ShotTerms]) -> FeatureSet | None:
        """Return the core cues of the concatenated shots, or None if too little moves."""
        return _compute_core_feature_set(shots)

    def compute_weighted_terms(self, feature_set: FeatureSet, options: Options) -> Floats:
        """Return the weighted sum of the cues at every step."""
        return self.model.compute_weighted_terms(feature_set)

    def classify_shots(self, shots: Sequence[ShotTerms], options: Options) -> Verdict:
        """Return one verdict on the concatenated shots."""
        if options.cues != "all":
            raise InputError(f"a model of format 2 has no weights for cues={options.cues!r}; train it again")
        if (feature_set := _compute_core_feature_set(shots)) is None:
            return auto_video.NO_MOTION_VERDICT
        logits, confidence = (
            self.model.compute_contributions(feature_set),
            options.get_min_probability("video"),
        )
        verdict = self.model.make_verdict(logits, confidence)
        # The shear follows from the sensor's readout and needs no training, so it holds out of distribution.
        can_override = self.model.allows_override and verdict.direction == Direction.UNDECIDED
        for shear_z in _get_override_scores(shots) if can_override else ():
            if verdict.score * shear_z > 0 or not logits.is_in_distribution:
                return auto_video.make_shear_verdict(shear_z, verdict.score, confidence)
        return replace(verdict, reason=f"{verdict.reason}.")


def _compute_core_feature_set(shots: Sequence[ShotTerms]) -> FeatureSet | None:
    if not auto_video.has_motion(shots):
        return None
    terms = auto_video.concatenate_terms(shots, len(CORE_CUES))
    return FeatureSet(terms, auto_video.compute_mean_context(shots))


def _get_override_scores(shots: Sequence[ShotTerms]) -> list[float]:
    """Return the z-score of the rolling-shutter shear, if its magnitude is at least `MIN_SHEAR_Z`."""
    feature_set = _compute_core_feature_set(shots)
    shear_z = 0.0 if feature_set is None else float(feature_set.z[CUE_INDICES[SHEAR_CUE]])
    return [shear_z] if abs(shear_z) >= auto_video.MIN_SHEAR_Z else []


def _extract_core_terms(clip: Video, options: Options) -> list[ShotTerms]:
    """Keep only the rows that the model reads, since it retains every step."""
    return [
        shot._replace(
            terms=shot.terms[: len(CORE_CUES)].copy(), sideways_terms=shot.sideways_terms[:0].copy()
        )
        for shot in footage_terms(clip, options.threads, use_tile=False)
    ]


FRONT_END = FrontEnd(
    schema=CORE_SCHEMA,
    extract_features=_extract_core_terms,
    classify=lambda model, shots, options: auto_video.classify_video(
        GatedShotClassifier(model), shots, options
    ),
    get_feature_sets=lambda shots: [_compute_core_feature_set(shots)],
    get_override_scores=_get_override_scores,
)
