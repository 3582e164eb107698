"""From channels in memory to a result: the choice of estimator, and the conversion to physical units."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, count_valid, find_runs
from arrowts._utils.errors import InputError, check_choice, check_count, check_positive
from arrowts._utils.text import format_count, format_sentence
from arrowts.io.channels.matching import format_names
from arrowts.io.recording import Channel
from arrowts.linear.dropouts import mask_dropouts
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.bands import Band
from arrowts.reversibility.dissipation import currents
from arrowts.reversibility.dissipation.continuous import estimate_continuous
from arrowts.reversibility.dissipation.coordinates import build_coordinates
from arrowts.reversibility.dissipation.estimate import Estimate
from arrowts.reversibility.dissipation.labels import LabelCodes
from arrowts.reversibility.dissipation.markov import estimate_markov
from arrowts.reversibility.dissipation.paths import Paths
from arrowts.reversibility.dissipation.result import EntropyProduction
from arrowts.reversibility.dissipation.spectral import estimate_in_band
from arrowts.reversibility.dissipation.states import MAX_STATES, States, encode_states

METHODS = ("auto", "markov", "gaussian", "variational")
MAX_MEMORY, MAX_TERMS = 64, 1024  # terms are channels x (memory + 1)
MIN_VALID_FRACTION = 0.5  # of the most complete channel's samples
MIN_CORRELATION_TIMES = 10
Periods = float | Mapping[str, float] | None


@dataclass(frozen=True)
class Settings:
    """The options of :func:`arrowts.entropy_production` that an estimator reads."""

    method: str = "auto"
    memory: int | None = None
    period: Periods = None
    band: Band | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        check_choice("method", self.method, METHODS)
        if self.memory is not None:
            check_count("memory", self.memory, 1, MAX_MEMORY)
        for period in self.period.values() if isinstance(self.period, Mapping) else [self.period]:
            check_positive("period", period)
        if self.period and (self.band or self.method == "markov"):
            raise InputError("period is for continuous angles; it excludes band and method='markov'")
        if self.band and self.method == "markov":
            raise InputError("band needs continuous values; discrete states cannot be filtered")

    def get_period(self, name: str) -> float | None:
        """Return the period of one channel, if it was given."""
        return self.period.get(name) if isinstance(self.period, Mapping) else self.period


class Analysis(NamedTuple):
    """An estimate, with what its result needs. `labels` names the rows of ``estimate.pairs``."""

    method: str
    estimate: Estimate
    valid_mask: np.ndarray
    labels: tuple[Any, ...]
    contributions: dict[str, float]
    fields: dict[str, Any]
    remarks: list[str]
    notes: list[str]


def analyze_channels(channels: Sequence[Channel], settings: Settings, codes: LabelCodes) -> Analysis:
    """Estimate the rate. Raise DegenerateInputError if there are too few usable samples."""
    is_markov = settings.method == "markov"
    columns = {c.name: c.values if is_markov else mask_dropouts(c.values) for c in channels}
    valid_counts = {
        name: count_valid(values) if is_markov or np.fmin.reduce(values) < np.fmax.reduce(values) else 0
        for name, values in columns.items()
    }
    if not (max_count := max(valid_counts.values())):
        raise DegenerateInputError("The series is constant, or has no samples")
    omitted = [name for name, count in valid_counts.items() if count < MIN_VALID_FRACTION * max_count]
    columns = {name: values for name, values in columns.items() if name not in omitted}
    valid_mask = find_complete_times(list(columns.values()))
    Paths(valid_mask, 1)  # raises if there are too few steps
    rate = channels[0].rate or 1.0
    if is_markov:
        analysis = _analyze_states(columns, valid_mask, settings, codes, rate)
    else:
        analysis = _analyze_values(columns, valid_mask, settings, rate)
    if omitted:
        analysis.notes.append(f"Left out, as constant or mostly missing: {format_names(omitted)}.")
    return analysis


def find_complete_times(columns: Sequence[Floats]) -> np.ndarray:
    """Mark the times at which no channel has a gap."""
    gap_mask = np.isnan(columns[0])
    for values in columns[1:]:
        gap_mask |= np.isnan(values)
    return ~gap_mask


def _analyze_states(
    columns: dict[str, Floats], valid_mask: np.ndarray, settings: Settings, codes: LabelCodes, rate: float
) -> Analysis:
    if (states := encode_states(list(columns.values()), valid_mask)) is None:
        raise InputError(
            f"method='markov' takes at most {MAX_STATES:,} distinct states, and never merges them; "
            "round or cluster the values first, or use method='variational'"
        )
    decoded = [codes.decode(name, values) for name, values in zip(columns, states.values.T, strict=True)]
    labels = decoded[0] if len(decoded) == 1 else list(zip(*decoded, strict=True))
    order = np.array(sorted(range(len(labels)), key=labels.__getitem__))
    states = States(np.r_[np.argsort(order), -1][states.symbols], states.values[order])
    estimate, notes = estimate_markov(states, settings.memory, settings.seed)
    # A transition's entropy is shared by the channels that change in it, or by all if none does.
    sources, targets = np.nonzero(estimate.pairs)
    changes = (states.values[sources] != states.values[targets]) | (sources == targets)[:, None]
    shares = estimate.pairs[sources, targets] @ (changes / changes.sum(axis=1, keepdims=True))
    fields = currents.compute_flux_fields(states, tuple(labels[index] for index in order), rate)
    contributions = dict(zip(columns, shares.tolist(), strict=True))
    remarks = [format_count(len(labels), "state")]
    return Analysis("markov", estimate, valid_mask, fields["states"], contributions, fields, remarks, notes)


def _analyze_values(
    columns: dict[str, Floats], valid_mask: np.ndarray, settings: Settings, rate: float
) -> Analysis:
    names, values, band = list(columns), list(columns.values()), settings.band
    if len(names) * (path_length := (settings.memory or 1) + 1) > MAX_TERMS:
        raise InputError(
            f"channels x (memory + 1) must be at most {MAX_TERMS:,}; got {len(names)} x {path_length}"
        )
    if not valid_mask.all():
        values = [np.where(valid_mask, channel, np.nan) for channel in values]
        if any(np.fmin.reduce(channel) == np.fmax.reduce(channel) for channel in values):
            raise DegenerateInputError("A channel is constant wherever the others have values")
    periods = list(map(settings.get_period, names))
    coordinates = build_coordinates(values, valid_mask, periods, is_linear=band is not None)
    if band and (settings.method == "gaussian" or (settings.method == "auto" and len(names) > 1)):
        method, estimate = "gaussian", estimate_in_band(coordinates, band.low / rate, band.high / rate)
    else:
        method, estimate = estimate_continuous(coordinates, settings.method, settings.memory)
    if len(names) == 1:
        levels = currents.divide_into_levels(values[0], coordinates.periods[0])
        fields = currents.compute_flux_fields(levels, tuple(levels.values[:, 0].tolist()), rate)
    else:
        rows, others = np.triu_indices(len(names), 1)
        best = np.argmax(estimate.pairs[rows, others])
        i, j = rows[best], others[best]
        pair = (names[i], names[j]), [values[i], values[j]], coordinates.periods[[i, j]]
        fields = {"currents": currents.compute_current_field(*pair, rate)}
    remarks, notes = [], []
    if coordinates.transformed_count:
        remarks.append(f"after a monotonic map of {format_count(coordinates.transformed_count, 'channel')}")
    if angles := [
        name
        for name, given, found in zip(names, periods, coordinates.periods, strict=True)
        if found and not given
    ]:
        notes.append(f"Read as angles, since they wrap around: {format_names(angles)}.")
    if np.count_nonzero(valid_mask) < MIN_CORRELATION_TIMES * coordinates.correlation_time:
        notes.append(
            "A channel drifts, or relaxes too slowly for this length, and the rate assumes a steady state. "
            "For a position in a periodic potential, give period."
        )
    contributions = dict(zip(names, estimate.pairs.sum(axis=1).tolist(), strict=True))
    return Analysis(method, estimate, valid_mask, tuple(names), contributions, fields, remarks, notes)


def build_result(analysis: Analysis, rate: float | None) -> EntropyProduction:
    """Convert to the units of `rate`. The parts are adjusted to sum to the value, which is at least 0."""
    estimate, factor = analysis.estimate, rate or 1.0
    value, (low, high) = max(estimate.value, 0.0), estimate.compute_interval()
    step_mask = analysis.valid_mask[1:] & analysis.valid_mask[:-1]
    step_count = np.count_nonzero(step_mask)
    entropy = np.zeros(len(analysis.valid_mask))
    np.cumsum(
        estimate.increments + step_mask * (value - estimate.increments.sum() / step_count), out=entropy[1:]
    )
    remarks = list(analysis.remarks)
    if (segment_count := len(find_runs(analysis.valid_mask))) > 1:
        remarks.append(f"in {segment_count:,} segments")
    finding = "Entropy is produced" if low > 0 else "No entropy production is detected"
    part_factor = factor if value > 0 else 0.0
    return EntropyProduction(
        value * factor,
        (low * factor, high * factor),
        estimate.is_lower_bound,
        format_sentence(f"{finding}, by {estimate.description} on {step_count:,} steps", remarks),
        analysis.method,
        get_units(rate),
        estimate.memory,
        int(np.count_nonzero(analysis.valid_mask)),
        {name: share * part_factor for name, share in analysis.contributions.items()},
        estimate.pairs * part_factor,
        np.arange(len(entropy)) / factor,
        entropy,
        rate=rate,
        notes=tuple(analysis.notes),
        **analysis.fields,
    )


def build_missing_result(error: DegenerateInputError, method: str, rate: float | None) -> EntropyProduction:
    """Return the result of a window or epoch that has too few usable samples."""
    return EntropyProduction(math.nan, (math.nan, math.nan), True, f"{error}.", method, get_units(rate))


def get_units(rate: float | None) -> str:
    """Return the units of a result."""
    return "nats/s" if rate else "nats/step"
