"""The result of a test of time reversibility."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from arrowts._utils.display import Result, make_data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

SIGNIFICANCE_LEVEL = 0.05  # affects the wording of results, not their p-values
LOCATION_FIELDS = ("band", "epoch", "start", "stop", "channel")
STATISTIC_FIELDS = (
    *("value", "statistic", "pvalue", "qvalue", "effect", "low", "high"),
    *("feature", "lag", "samples", "reason"),
)


@dataclass(frozen=True, repr=False)
class Irreversibility(Result):
    """A test of time reversibility. Of its numeric fields, reversal changes only `value`.

    Attributes
    ----------
    value : float
        The published quantity, with its sign, scale and units, as :func:`measure` gives it. No trend is
        removed for it. For many channels, their mean. NaN where it is undefined, as in a constant channel.
    statistic : float
        The test statistic: the measure without its sign, after detrending. For many channels, their mean.
    pvalue : float
        The probability of at least this asymmetry under the null. For many channels, that of a joint test.
    reason : str
        One sentence: the finding, the effect size, and the preprocessing applied.
    effect : float
        The effect size: the statistic corrected for its bias under the null. It does not grow with the
        length, and is near zero, with either sign, for a reversible series.
    interval : (float, float)
        A 95% confidence interval for the effect.
    feature, lag : str and int, or None
        The feature that contributes most to the statistic, and its lag in samples.
    qvalue : float
        In a part, the p-value adjusted for the false discovery rate among all parts of its kind.
    samples : int
        The number of samples tested. Zero where there was nothing to test, as in a constant channel.
    parts : tuple of Irreversibility
        Bands, then windows or epochs, then channels, as far as there are any.
    band, epoch, start, stop, channel
        The location of a part. Times are seconds, or samples where the rate is unknown.
    rate : float or None
        The sampling rate in Hz, if known; the highest, if the channels differ.
    method, notes, details
        As in a :class:`Verdict`.

    Examples
    --------
    >>> import arrowts
    >>> test = arrowts.irreversibility(arrowts.simulate.ar(0.6, 1000, noise="exponential"))
    >>> test.pvalue, test.feature, test.lag
    (0.001, 'balance of rises and falls', 1)
    """

    statistic: float
    pvalue: float
    reason: str
    effect: float = 0.0
    interval: tuple[float, float] = (0.0, 0.0)
    feature: str | None = None
    lag: int | None = None
    qvalue: float = math.nan
    samples: int = 0
    parts: tuple["Irreversibility", ...] = ()
    band: str | None = None
    epoch: str | None = None
    start: float | None = None
    stop: float | None = None
    channel: str | None = None
    method: str = ""
    notes: tuple[str, ...] = ()
    details: Mapping[str, Any] = field(default_factory=dict, hash=False)
    value: float = math.nan
    rate: float | None = None

    @property
    def name(self) -> str:
        """A part's channel, or else its epoch and times, or else its band."""
        times = None if self.start is None else f"{self.start:g}-{self.stop:g}"
        return self.channel or " ".join(filter(None, (self.epoch, times))) or self.band or ""

    def leaves(self, *, joint: bool = False) -> Iterator["Irreversibility"]:
        """Yield the test of each band, window and channel; with `joint`, of all channels together."""
        if not self.parts or (joint and self.parts[0].channel is not None):
            yield self
        else:
            for part in self.parts:
                yield from part.leaves(joint=joint)

    def row(self) -> dict[str, Any]:
        """Return the location and the statistics, as one row of a table."""
        fields = vars(self) | dict(zip(("low", "high"), self.interval, strict=True))
        return {key: fields[key] for key in LOCATION_FIELDS + STATISTIC_FIELDS}

    def to_frame(self, *, joint: bool = False) -> "DataFrame":
        """Return a tidy table of the :meth:`leaves`."""
        table = make_data_frame([leaf.row() for leaf in self.leaves(joint=joint)])
        return table.drop(columns=[key for key in LOCATION_FIELDS if table[key].isna().all()])

    def _format_headline(self) -> str:
        value = f" {self.value:.4g}" if self._has_published_value() else ""
        return f"p = {self.pvalue:.2g} ({self.method}{value}, statistic {self.statistic:.3g})"

    def _has_published_value(self) -> bool:
        return self.method != "omnibus"

    def _format_row(self) -> dict[str, str]:
        statistics = {"p": f"{self.pvalue:.2g}", "q": f"{self.qvalue:.2g}", "effect": f"{self.effect:.2g}"}
        if self._has_published_value():
            statistics["value"] = f"{self.value:.4g}"
        return {"part": self.name} | {key: f"{key} = {text}" for key, text in statistics.items()}


def replace_fields(test: Irreversibility, **changes: Any) -> Irreversibility:
    """Like `dataclasses.replace`, but it skips ``__init__``, which dominates for thousands of parts."""
    copy = object.__new__(Irreversibility)
    vars(copy).update(vars(test), **changes)
    return copy
