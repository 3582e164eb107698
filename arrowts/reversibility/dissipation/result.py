"""The result of `entropy_production`."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.display import Result, convert_to_builtins, make_data_frame

if TYPE_CHECKING:
    from pandas import DataFrame

    from arrowts.reversibility.dissipation.currents import CurrentField

LOCATION_FIELDS = ("band", "epoch", "start", "stop", "channel")
RATE_FIELDS = ("value", "low", "high", "units", "is_lower_bound", "estimator", "samples", "rate", "reason")
MEASURE_NAME = "entropy_production"  # in the column `method` of a table, whichever estimator was used
MAX_SUMMARY_TIMES = 257


def _declare_array() -> Any:
    return field(default_factory=lambda: np.empty(0))


@dataclass(frozen=True, repr=False, eq=False)
class EntropyProduction(Result):
    """An entropy production rate. Rates are per second, or per step where the sampling rate is unknown.

    Attributes
    ----------
    value : float
        The rate in nats, which are units of Boltzmann's constant. It is corrected for bias, and at least 0.
        NaN in a part that has too few usable samples.
    interval : (float, float)
        A 95% confidence interval for `value`. For a lower bound, the true rate may be above it.
    is_lower_bound : bool
        Whether the estimator is only a bound, or the data show hidden variables or one-way transitions.
        Even if not, a variable that leaves no trace in the data is not counted.
    reason : str
        One sentence: the finding and the model.
    method : {"markov", "gaussian", "variational"}
        The estimator that was used.
    units : {"nats/s", "nats/step"}
    memory : int or None
        The number of steps in the paths that were compared with their reversals. None if it is unlimited.
    samples : int
        The number of times at which every channel has a value.
    contributions : dict
        Each channel's part of `value`. A pair's part is shared equally, and a part can be negative.
    pairs : ndarray
        A symmetric matrix that sums to `value`: over `states` for "markov", and otherwise over channels.
    times, entropy : ndarray
        The cumulative entropy in nats, at each sample. In a window or an epoch, at up to 257 of them.
    states, probabilities, flux
        For discrete states, or 12 levels of one continuous channel: their labels, their probabilities, and
        the matrix of net probability flow from each to each. Otherwise empty.
    currents : CurrentField or None
        For several continuous channels: ``x``, ``y``, ``density`` and ``current`` in the plane of the two
        ``channels`` that contribute most.
    parts : tuple of EntropyProduction
        Bands, then windows or epochs, as far as there are any.
    band, epoch, start, stop, rate, notes
        As in an :class:`Irreversibility`.

    Examples
    --------
    >>> import arrowts
    >>> result = arrowts.entropy_production(arrowts.simulate.driven_ring(3, 100_000))
    >>> result.states, result.flux.round(2)[0]
    ((0, 1, 2), array([ 0.  ,  0.08, -0.08]))
    """

    value: float
    interval: tuple[float, float]
    is_lower_bound: bool
    reason: str
    method: str
    units: str
    memory: int | None = None
    samples: int = 0
    contributions: dict[str, float] = field(default_factory=dict)
    pairs: Floats = _declare_array()  # noqa: RUF009
    times: Floats = _declare_array()  # noqa: RUF009
    entropy: Floats = _declare_array()  # noqa: RUF009
    states: tuple[Any, ...] = ()
    probabilities: Floats = _declare_array()  # noqa: RUF009
    flux: Floats = _declare_array()  # noqa: RUF009
    currents: "CurrentField | None" = None
    parts: tuple["EntropyProduction", ...] = ()
    band: str | None = None
    epoch: str | None = None
    start: float | None = None
    stop: float | None = None
    rate: float | None = None
    notes: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        """A part's epoch and times, or else its band."""
        times = None if self.start is None else f"{self.start:g}-{self.stop:g}"
        return " ".join(filter(None, (self.epoch, times))) or self.band or ""

    def leaves(self) -> Iterator["EntropyProduction"]:
        """Yield the result of each band and window."""
        if not self.parts:
            yield self
        for part in self.parts:
            yield from part.leaves()

    def list_rows(self, *, joint: bool = True) -> list[dict[str, Any]]:
        """Return a table row for each of the :meth:`leaves`; without `joint`, for each channel of each."""
        rows: list[dict[str, Any]] = []
        for leaf in self.leaves():
            fields = vars(leaf) | {"channel": None, "low": leaf.interval[0], "high": leaf.interval[1]}
            fields |= {"estimator": leaf.method, "rate": self.rate}
            row = {key: fields[key] for key in LOCATION_FIELDS + RATE_FIELDS}
            channel_rows = [
                row | {"channel": name, "value": value, "low": math.nan, "high": math.nan}
                for name, value in leaf.contributions.items()
            ]
            rows += [row] if joint or not channel_rows else channel_rows
        return rows

    def to_frame(self, *, joint: bool = True) -> "DataFrame":
        """Return a tidy table of the :meth:`leaves`; with ``joint=False``, of each channel's contribution."""
        table = make_data_frame(self.list_rows(joint=joint))
        return table.drop(columns=[key for key in LOCATION_FIELDS if table[key].isna().all()])

    def to_dict(self) -> dict[str, Any]:
        """Return every field as JSON-serialisable built-in types, with `entropy` at up to 257 times."""
        fields = _convert_arrays(vars(thin_entropy(self)))
        return convert_to_builtins(
            fields | {"currents": self.currents and _convert_arrays(vars(self.currents))}
        )

    def _format_headline(self) -> str:
        low, high = self.interval
        relation = "at least " if self.is_lower_bound else ""
        return (
            f"{relation}{self.value:.4g} {self.units} (95% interval {low:.4g} to {high:.4g}; {self.method})"
        )

    def _format_row(self) -> dict[str, str]:
        low, high = self.interval
        return {"part": self.name, "value": f"{self.value:.4g}", "interval": f"({low:.4g} to {high:.4g})"}


def thin_entropy(result: EntropyProduction) -> EntropyProduction:
    """Keep the entropy at evenly spaced times, so that overlapping windows need little memory."""
    count = len(result.times)
    indices = np.linspace(0, count - 1, min(count, MAX_SUMMARY_TIMES)).round().astype(np.intp)
    return replace(result, times=result.times[indices], entropy=result.entropy[indices])


def _convert_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: value.tolist() if isinstance(value, np.ndarray) else value for key, value in fields.items()}
