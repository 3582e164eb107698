"""Heart rate asymmetry: the decelerations' share of a weight on the points of the Poincare plot.

A point is ``(x, y) = (rr[t], rr[t + lag])``. Every weight is symmetric in x and y, so reversal moves it from
the decelerations (``y > x``) to the accelerations. A point with ``y == x`` gives half of it to each.
"""

from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.measures.asymmetry import Asymmetry, MeasureOutput
from arrowts.reversibility.measures.embedding import embed_delays
from arrowts.stats.binning import sum_terms_in_bins

PERCENT = 100


def guzik_distance(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' percentage of the distances from the line of identity: NeuroKit2's ``GI``.

    Guzik and others (2006), Heart rate asymmetry by Poincare plots of RR intervals, Biomed. Tech. 51.
    """
    x, y = _get_points(rr, lag)
    return _DecelerationShare(y - x, np.abs(y - x), lag, PERCENT)


def slope_index(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' percentage of the angles from the line of identity: NeuroKit2's ``SI``.

    Yan and others (2017), Area asymmetry of heart rate variability signal, Biomed. Eng. Online 16.
    """
    x, y = _get_points(rr, lag)
    return _DecelerationShare(y - x, _compute_angles(x, y), lag, PERCENT, float(np.nanmin(rr)))


def area_index(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' percentage of the sectors' areas from the line of identity: NeuroKit2's ``AI``.

    Yan and others (2017), Area asymmetry of heart rate variability signal, Biomed. Eng. Online 16.
    """
    x, y = _get_points(rr, lag)
    areas = _compute_angles(x, y) * (x**2 + y**2)
    return _DecelerationShare(y - x, areas, lag, PERCENT, float(np.nanmin(rr)))


def c1d(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' fraction of the short-term variance, SD1 squared.

    Piskorski and Guzik (2011), Asymmetric properties of long-term and total heart rate variability.
    """
    x, y = _get_points(rr, lag)
    return _DecelerationShare(y - x, (y - x) ** 2, lag)


def c2d(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' fraction of the long-term variance, SD2 squared.

    Piskorski and Guzik (2011), Asymmetric properties of long-term and total heart rate variability.
    """
    x, y = _get_points(rr, lag)
    return _DecelerationShare(y - x, _square_long_term_deviations(x, y), lag)


def cd(rr: Floats, *, lag: int = 1) -> MeasureOutput:
    """The decelerations' fraction of the total variance, SDNN squared.

    Piskorski and Guzik (2011), Asymmetric properties of long-term and total heart rate variability.
    """
    x, y = _get_points(rr, lag)
    return _DecelerationShare(y - x, (y - x) ** 2 + _square_long_term_deviations(x, y), lag)


def _get_points(rr: Floats, lag: int) -> Floats:
    """Return x and y, scaled by a power of two: squares cannot overflow, and ties stay ties."""
    return embed_delays(np.ldexp(rr, -np.frexp(np.nanmax(np.abs(rr)))[1]), 2, lag)


def _compute_angles(x: Floats, y: Floats) -> Floats:
    """Return ``abs(arctan(y / x) - pi / 4)``, in a form that is exactly symmetric."""
    return np.arctan2(np.abs(y - x), x + y)


def _square_long_term_deviations(x: Floats, y: Floats) -> Floats:
    return (x + y - np.nanmean(x + y)) ** 2


class _DecelerationShare(NamedTuple):
    """The share of `weights` where `increments` is positive, out of `total`."""

    increments: Floats
    weights: Floats
    lag: int
    total: float = 1.0
    min_interval: float | None = None  # set for an index that is defined for positive intervals only

    def compute_asymmetry(self) -> Asymmetry:
        if not (weight_sum := np.nansum(self.weights)):
            raise DegenerateInputError("Every point of the Poincare plot has zero weight")
        bin_sums = sum_terms_in_bins(np.sign(self.increments) * self.weights) * (self.total / 2 / weight_sum)
        return Asymmetry(bin_sums[:, None], self.lag + 1)

    def compute_statistic(self) -> float:
        return self.compute_asymmetry().compute_statistic()

    def compute_value(self) -> float:
        if self.min_interval is not None and self.min_interval <= 0:
            raise InputError(
                f"the slope and area indices need positive intervals; the smallest is {self.min_interval:g}"
            )
        return self.total / 2 + float(self.compute_asymmetry().bin_sums.sum())
