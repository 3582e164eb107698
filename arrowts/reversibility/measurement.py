"""A measure of irreversibility as its publication defines it."""

import inspect
import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import as_columns, as_sample, standardise
from arrowts._utils.errors import InputError
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.recording import is_long
from arrowts.io.selection import Selection
from arrowts.linear.input_checks import MIN_SAMPLES, DegenerateInputError
from arrowts.reversibility.api import irreversibility
from arrowts.reversibility.config import ResamplingConfig
from arrowts.reversibility.measures import MEASURES, Method
from arrowts.reversibility.measures.asymmetry import SeriesTooShortError
from arrowts.reversibility.measures.lagged_sums import compute_mean_and_inverse_std
from arrowts.reversibility.preprocessing import preprocess_channels
from arrowts.reversibility.series_batches import compute_values
from arrowts.reversibility.sources import as_signals

_COMMON_OPTIONS = frozenset(inspect.signature(irreversibility).parameters)


def measure(x: Any, method: Method, **settings: Any) -> float:
    """Return a measure of irreversibility with its published sign, scale and units.

    It equals ``irreversibility(x, method, **settings).value``. No trend is removed, and no p-value is
    computed.

    Parameters
    ----------
    x : array_like, pandas or MNE object, path, Recording or Video
        As for :func:`irreversibility`. NaN marks a gap. "detailed-balance" also takes a sequence of labels.
    method : str or callable
        Such as "porta", or a function of a series. "omnibus" has no publication, so its value is its test
        statistic.
    **settings
        The measure's settings, such as ``lag=2``; and the options of :func:`irreversibility` that select or
        filter the data, such as ``channels``, ``start``, ``epochs`` or one ``band``.

    Returns
    -------
    float
        For many channels, the mean of their values; ``irreversibility(x, method).to_frame()`` lists each.

    Raises
    ------
    InputError
        If the value is undefined, as for a constant series.

    Notes
    -----
    With ``d = x[t + lag] - x[t]``, Porta's index is ``100 * count(d < 0) / count(d != 0)``.
    ``docs/measures.md`` gives the formula, reference and convention of every measure.

    Examples
    --------
    >>> import arrowts
    >>> x = [0, 3, 2, 1] * 25 + [0]
    >>> arrowts.measure(x, "porta"), arrowts.measure(x[::-1], "porta")
    (75.0, 25.0)
    """
    if not math.isnan(value := _measure_array(x, method, settings)):
        return value
    settings["resamples"] = 0
    result = irreversibility(x, method, **settings)
    if result.band is None and result.parts and result.parts[0].band is not None:
        raise InputError(
            f"measure takes one band; got {len(result.parts)}. For several, call irreversibility"
        )
    if math.isnan(result.value):
        # A series that was tested lacks a value only if the window of that value does not fit.
        cause = str(SeriesTooShortError()) if result.samples else result.reason.removesuffix(".")
        with prefix_errors_with_path(x):
            raise InputError(f"{result.method} is undefined: {cause[0].lower()}{cause[1:]}")
    return result.value


def _measure_array(x: Any, method: Method, settings: dict[str, Any]) -> float:
    """Return the value of one numeric array without the cost of an effect size; NaN for any other input."""
    is_numeric_series = isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind in "biuf"
    if not is_numeric_series or is_long([len(x)]) or not _COMMON_OPTIONS.isdisjoint(settings):
        return math.nan
    config = ResamplingConfig(method, settings)
    if method == "omnibus" or config.measure.joint:
        return math.nan
    (channel,) = preprocess_channels(
        as_signals(x, Selection(), 1).channels, False, keep_units=config.measure.keeps_units
    )
    return math.nan if channel.z is None else float(compute_values(channel.z[None], config)[0])


def statistic(x: ArrayLike, method: Method, **settings: Any) -> float:
    """Return the unsigned test statistic of a series, with no test, effect or removal of trends.

    It equals ``irreversibility(x, method, detrend=False, **settings).statistic``, and suits loops over many
    windows or surrogates. :func:`measure` gives the published value, with its sign.

    Parameters
    ----------
    x : array_like
        One series; or time x channels, for a joint measure. NaN marks a gap.
    method : str or callable
        Any but "omnibus", whose statistic comes from its test.
    **settings
        The measure's settings, such as ``lag=2``.

    Returns
    -------
    float
        Non-negative, and unchanged by reversal.

    Notes
    -----
    For a signed measure it is ``abs(value - value0)``, where ``value0``, the value of a reversible series,
    is 50 for a percentage and otherwise 0. ``docs/measures.md`` defines and cites the others.

    Examples
    --------
    >>> import arrowts
    >>> round(arrowts.statistic([0, 3, 2, 1] * 25 + [0], "porta"))
    25
    """
    measure = MEASURES.get(method) if type(method) is str else None
    is_fast_path = type(x) is np.ndarray and x.dtype == np.float64 and x.ndim == 1 and x.flags.carray
    try:
        if measure and is_fast_path and not measure.joint and len(series := np.asarray(x)) >= MIN_SAMPLES:
            if (
                measure.standardizes_input
                and (result := measure.function(series, **settings).compute_statistic()) >= 0
            ):
                return result
            mean, inverse_std = compute_mean_and_inverse_std(series)
            if not math.isnan(inverse_std) and not measure.standardizes_input and method != "omnibus":
                z = series - mean
                return measure.function(np.multiply(z, inverse_std, out=z), **settings).compute_statistic()
    except TypeError, DegenerateInputError:  # the general path below raises the specific error
        pass
    config = ResamplingConfig(method, settings)
    if method == "omnibus":
        raise InputError("the statistic of omnibus comes from its test; call irreversibility")
    convert = as_columns if config.measure.joint else as_sample
    try:
        values = convert(x, "x", min_length=MIN_SAMPLES, gaps=True)
        z = values if config.measure.keeps_units else standardise(values).T
        return config.apply_measure(z).compute_asymmetry().compute_statistic()
    except DegenerateInputError as error:
        raise InputError(f"{str(error)[0].lower()}{str(error)[1:]}") from error
