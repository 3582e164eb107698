"""The interface between a measure and the sign-flip test: time-antisymmetric sums in bins."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.linear.input_checks import DegenerateInputError


class Feature(NamedTuple):
    """The name of one column of an Asymmetry, and its lag in samples."""

    name: str
    lag: int | None = None


@kernel
def compute_max_norm(sums: Floats) -> Floats:
    """Return the largest absolute value among the features."""
    norms = np.zeros((len(sums), sums.shape[2]))
    for series in range(len(sums)):
        for feature in range(sums.shape[1]):
            for r in range(sums.shape[2]):
                magnitude, norm = abs(sums[series, feature, r]), norms[series, r]
                norms[series, r] = norm if magnitude <= norm else magnitude
    return norms


def compute_squared_norm(sums: Floats) -> Floats:
    """Return the sum of squares over the features."""
    return np.einsum("ijk,ijk->ik", sums, sums)


class Asymmetry(NamedTuple):
    """Forward minus backward terms, summed in time bins. Reversing a segment of the series negates its rows.

    For a batch of series, `bin_sums`, `weights` and `correlation_time` have a leading axis of series.

    Attributes
    ----------
    bin_sums : ndarray
        Bins x features.
    span : int
        The number of samples that one term covers.
    statistic_function : callable
        Maps series x features x resamples of sums, and `parameters`, to series x resamples of the statistic.
        It is even, and homogeneous of degree `power`.
    features : sequence of Feature
        The columns, where they have names.
    weights : ndarray, optional
        Prior weights. The test then pools the columns' z-scores; `statistic_function` gives only the effect.
    correlation_time : float, optional
        In samples. By default, that of the increments of the series.
    unit : float
        The scale of the statistic, where the series was not standardised.
    parameters : tuple of ndarray
        Each is series x features, even for one series. A feature whose parameters are zero is ignored.
    is_plain_norm : bool
        Set for many features of order 1 whose statistic is `compute_max_norm` or `compute_squared_norm`.
        The test then reduces them as it resamples, in single precision.
    """

    bin_sums: Floats
    span: int
    statistic_function: Callable[..., Floats] = compute_max_norm
    power: int = 1
    features: Sequence[Feature] = ()
    weights: Floats | None = None
    correlation_time: Any = None
    unit: float = 1.0
    parameters: tuple[Floats, ...] = ()
    is_plain_norm: bool = False

    @classmethod
    def stack(cls, items: Sequence[Asymmetry]) -> Asymmetry:
        """Return the batch of one unweighted measure of several series. Missing features are zero."""
        if len(items) == 1:
            return items[0]._replace(bin_sums=items[0].bin_sums[None])
        first, feature_count = items[0], max(item.bin_sums.shape[1] for item in items)
        bin_sums = np.zeros((len(items), feature_count, len(first.bin_sums))).swapaxes(1, 2)
        parameters = tuple(np.zeros((len(items), feature_count)) for _ in first.parameters)
        for row, item in enumerate(items):
            bin_sums[row, :, : item.bin_sums.shape[1]] = item.bin_sums
            for stacked, parameter in zip(parameters, item.parameters, strict=True):
                stacked[row, : parameter.shape[1]] = parameter
        return first._replace(bin_sums=bin_sums, parameters=parameters)

    @property
    def is_batch(self) -> bool:
        """Whether there is a leading axis of series."""
        return self.bin_sums.ndim == 3

    @property
    def series_count(self) -> int:
        """The number of series."""
        return len(self.bin_sums) if self.is_batch else 1

    def select(self, indices: Indices | int) -> Asymmetry:
        """Return the series at `indices` of a batch; for an integer, without the axis of series."""
        return self._replace(
            bin_sums=self.bin_sums.swapaxes(1, 2)[indices].swapaxes(-2, -1),
            weights=None if self.weights is None else self.weights[indices],
            correlation_time=None if self.correlation_time is None else self.correlation_time[indices],
            parameters=tuple(np.atleast_2d(parameter[indices]) for parameter in self.parameters),
        )

    def apply_statistic(self, sums: Floats) -> Floats:
        """Return the statistic of series x features x resamples of sums."""
        return self.statistic_function(sums, *self.parameters)

    def compute_asymmetry(self) -> Asymmetry:
        """Return itself."""
        return self

    def compute_statistic(self) -> Any:
        """Return the unsigned test statistic of each whole series."""
        statistics = self.apply_statistic(self.bin_sums.sum(axis=-2).reshape(self.series_count, -1, 1))[:, 0]
        return statistics if self.is_batch else float(statistics[0])


class MeasureOutput(Protocol):
    """What a measure returns. Its statistic or value may cost far less than the bin sums of a test.

    For a batch of series, the value is an array.
    """

    def compute_asymmetry(self) -> Asymmetry:
        """Return the bin sums."""

    def compute_statistic(self) -> Any:
        """Return the unsigned test statistic, which reversal does not change."""

    def compute_value(self) -> Any:
        """Return the published quantity, with its sign, scale and units."""


class StackedOutput(NamedTuple):
    """The outputs of a measure for several series, as that of a batch."""

    outputs: list[MeasureOutput]

    def compute_asymmetry(self) -> Asymmetry:
        """Return the bin sums."""
        return Asymmetry.stack([output.compute_asymmetry() for output in self.outputs])

    def compute_statistic(self) -> Floats:
        """Return each series' statistic."""
        return np.array([output.compute_statistic() for output in self.outputs])

    def compute_value(self) -> Floats:
        """Return each series' published value."""
        return np.array([output.compute_value() for output in self.outputs])


class SeriesTooShortError(DegenerateInputError):
    """No window of the measure fits."""

    def __init__(self) -> None:
        super().__init__("No window of this measure fits between the gaps and the ends")
