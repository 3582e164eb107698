"""The result of classifying the direction of time."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import TYPE_CHECKING, Any, NamedTuple

from arrowts._utils.arrays import Floats
from arrowts._utils.display import Result, convert_to_builtins, make_data_frame

if TYPE_CHECKING:
    from pandas import DataFrame


class Direction(StrEnum):
    """The direction of time in the input, relative to its stored order. Each member equals its string.

    Attributes
    ----------
    FORWARD, BACKWARD
        The input is in its original order, or reversed.
    UNDECIDED
        The method abstains; `Verdict.reason_code` gives the cause.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.Direction.FORWARD == "forward"
    True
    """

    FORWARD = "forward"
    BACKWARD = "backward"
    UNDECIDED = "undecided"

    @classmethod
    def of(cls, score: float) -> Direction:
        """Return the direction that the sign of `score` indicates."""
        return cls.FORWARD if score > 0 else cls.BACKWARD if score < 0 else cls.UNDECIDED

    def __repr__(self) -> str:
        return repr(self.value)


class ReasonCode(StrEnum):
    """The machine-readable cause of a verdict. The first six go with a direction, the rest with none.

    Attributes
    ----------
    LEARNED_FEATURES, LINEAR_MODEL, ROLLING_SHUTTER, BALLISTIC_FIT, TRACK_VOTES, USER_FUNCTION
        The evidence that decided.
    DEGENERATE_INPUT
        The series is constant, deterministic or too short.
    NO_MOTION
        The clip has too little motion, or too few features that can be tracked.
    INDEPENDENT_SAMPLES, GAUSSIAN_RESIDUALS
        The series is consistent with a reversible process.
    MODEL_MISFIT
        A linear model fits in neither direction.
    NOT_SIGNIFICANT
        The difference between the directions is not statistically significant.
    LOW_CONFIDENCE
        The probability is under `confidence`, or the score under the model's threshold.
    CONFLICTING_EVIDENCE
        The learned features and a linear model that fits, or a body's bounces, indicate opposite directions.
    POSSIBLE_EDIT
        A clip's evidence cannot be told from the effect of a flip, a denoiser or strong compression.
    MIXED_DIRECTIONS
        The direction changes along the input.
    OUT_OF_DISTRIBUTION, UNVALIDATED_MODEL
        The input is unlike the training data, or the model was not reliable on its holdout set.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.direction(arrowts.simulate.ar(0.6, 1000)).reason_code
    'gaussian_residuals'
    """

    LEARNED_FEATURES = auto()
    LINEAR_MODEL = auto()
    ROLLING_SHUTTER = auto()
    BALLISTIC_FIT = auto()
    TRACK_VOTES = auto()
    USER_FUNCTION = auto()
    DEGENERATE_INPUT = auto()
    NO_MOTION = auto()
    INDEPENDENT_SAMPLES = auto()
    GAUSSIAN_RESIDUALS = auto()
    MODEL_MISFIT = auto()
    NOT_SIGNIFICANT = auto()
    LOW_CONFIDENCE = auto()
    CONFLICTING_EVIDENCE = auto()
    POSSIBLE_EDIT = auto()
    MIXED_DIRECTIONS = auto()
    OUT_OF_DISTRIBUTION = auto()
    UNVALIDATED_MODEL = auto()

    def __repr__(self) -> str:
        return repr(self.value)


def format_direction_counts(directions: Sequence[Direction]) -> str:
    """Return text such as "3 forward, 1 undecided"."""
    return ", ".join(
        f"{directions.count(direction)} {direction}" for direction in Direction if direction in directions
    )


class Cue(NamedTuple):
    """One feature of a verdict: its z-score, and in `share` its additive contribution to the score."""

    name: str
    family: str
    z: float
    share: float


class EvidenceMap(NamedTuple):
    """The contributions to a score, as scales x equal bins of time. `scales` and `length` count samples."""

    contributions: Floats
    scales: tuple[int, ...]
    length: int


@dataclass(frozen=True, repr=False)
class Verdict(Result):
    """A direction, with the evidence for it.

    Attributes
    ----------
    direction : Direction
        "forward", "backward" or "undecided".
    score : float
        Positive indicates forward. It is set even when undecided, so its sign is the forced choice.
    reason : str
        One sentence: the evidence, or why there is none.
    probability : float or None
        The calibrated probability of "forward", where the method has one.
    parts : tuple of Verdict
        The verdict on each channel or shot; or on each segment, if a recording has change points.
    method : str
        The name of the method.
    name : str
        The channel or shot, in a part.
    notes : tuple of str
        The preprocessing of the input, such as a split at a gap or the removal of a trend.
    details : mapping
        Statistics specific to the method, such as the model order.
    cues : tuple of Cue
        From "auto": each cue's ``name``, ``family``, ``z`` and ``share``, largest first. ``share`` is
        the cue's contribution to the score; the contributions sum to it.
    start, stop : int or None
        The half-open range of samples or frames, in a part that is a segment.
    reason_code : ReasonCode
        The kind of `reason`. Branch on this, since the text may change.
    evidence_map : EvidenceMap or None
        From "auto" on a series: the network's ``contributions`` by time scale and by time, which
        :func:`arrowts.plot.scales` draws. A recording that is classified in chunks has none.

    Examples
    --------
    >>> import arrowts
    >>> verdict = arrowts.direction(arrowts.simulate.ar(0.6, 1000, noise="uniform"))
    >>> verdict.direction, verdict.score > 0, verdict.details["order"]
    ('forward', True, 1)
    """

    direction: Direction
    score: float
    reason: str
    probability: float | None = None
    parts: tuple["Verdict", ...] = ()
    method: str = ""
    name: str = ""
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    cues: tuple[Cue, ...] = ()
    start: int | None = None
    stop: int | None = None
    reason_code: ReasonCode | None = None
    evidence_map: EvidenceMap | None = field(default=None, compare=False)

    def to_dict(self) -> dict[str, Any]:
        """Return every field but `evidence_map` as JSON-serialisable built-in types."""
        return convert_to_builtins(
            {name: value for name, value in vars(self).items() if name != "evidence_map"}
        )

    def abstain(self, reason_code: ReasonCode, reason: str) -> Verdict:
        """Return a copy that is undecided, with the given `reason_code` and `reason`."""
        return replace(self, direction=Direction.UNDECIDED, reason=reason, reason_code=reason_code)

    def to_frame(self) -> "DataFrame":
        """Return a table with a row for each part, or one row if there are none."""
        fields = ("name", "direction", "score", "probability", "reason")
        rows = [{key: getattr(part, key) for key in fields} for part in self.parts or [self]]
        return make_data_frame(convert_to_builtins(rows))

    def _format_headline(self) -> str:
        return f"{self.direction} ({self.method}, score {self.score:+.3g})"

    def _format_row(self) -> dict[str, str]:
        return {"part": self.name, "direction": self.direction, "score": f"{self.score:+.3g}"}
