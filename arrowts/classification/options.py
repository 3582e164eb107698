"""The options that `direction` passes to a method."""

from dataclasses import dataclass

from arrowts._utils.errors import InputError, check_choice, check_count, check_number

ORDER_LIMIT = 200
CUE_SETS = ("all", "physical")
MAX_DELTA = 0.95  # the margin above a significance level of 0.05
# Downscaling and re-encoding a clip changes the sign of a few scores, mostly small ones.
DEFAULT_CONFIDENCE = {"series": 0.82, "video": 0.9}


@dataclass(frozen=True)
class Options:
    """See :func:`arrowts.direction`."""

    model: str = "ar"
    order: int | tuple[int, int] | None = None
    max_order: int = 20
    joint: bool = False
    threads: int = 1
    delta: float = 0.1
    least_tracks: int = 4
    confidence: float | None = None
    cues: str = "all"

    def __post_init__(self) -> None:
        check_choice("model", self.model, ("ar", "arma"))
        check_choice("cues", self.cues, CUE_SETS)
        check_count("max_order", self.max_order, 1, ORDER_LIMIT)
        if self.order is not None and not self.is_arma:
            check_count("order", self.order, 0, ORDER_LIMIT)
        check_count("least_tracks", self.least_tracks, 1)
        check_number("delta", self.delta, 0, MAX_DELTA)
        if self.confidence is not None:
            check_number("confidence", self.confidence, 0.5, 1)
        if self.joint and self.is_arma:
            raise InputError("joint=True fits a VAR, so it takes no ARMA model or order")

    def get_min_probability(self, kind: str) -> float:
        """Return the minimum probability for a verdict on input of `kind`: "series" or "video"."""
        return self.confidence or DEFAULT_CONFIDENCE[kind]

    @property
    def is_arma(self) -> bool:
        """Whether `model` or `order` requests an ARMA model."""
        return self.model == "arma" or isinstance(self.order, tuple | list)
