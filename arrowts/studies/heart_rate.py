"""The indices of heart rate asymmetry, in one table."""

from typing import TYPE_CHECKING, Any

from arrowts._utils.display import make_data_frame
from arrowts._utils.errors import InputError
from arrowts.io.selection import Selection
from arrowts.reversibility.api import irreversibility
from arrowts.reversibility.measures import get_measure
from arrowts.reversibility.sources import as_signals

if TYPE_CHECKING:
    from pandas import DataFrame

# NeuroKit2's symbol of each measure.
INDEX_METHODS = {
    **{"PI": "porta", "GI": "guzik-distance", "SI": "slope-index", "AI": "area-index"},
    **{"C1d": "c1d", "C2d": "c2d", "Cd": "cd"},
}


def heart_rate_asymmetry(intervals: Any, *, ectopic: bool | float = False, **options: Any) -> "DataFrame":
    """Compute and test the indices of heart rate asymmetry.

    Parameters
    ----------
    intervals : array_like, pandas object, path or Recording
        One series of RR intervals, in any unit. NaN marks a rejected beat.
    ectopic : bool or float
        First apply :func:`arrowts.stats.mask_ectopic_beats`, with this threshold or 0.2.
    **options
        For :func:`arrowts.irreversibility`, such as ``channels``, ``lag`` or ``resamples``.

    Returns
    -------
    pandas.DataFrame
        A row for each of PI, GI, SI, AI, C1d, C2d and Cd, indexed by those symbols, with its ``method``,
        its ``value``, the value of a ``reversible`` series, the ``pvalue`` of the sign-flip test, and the
        number of intervals in ``samples``. The shares of the accelerations are 1 minus C1d, C2d and Cd.

    Notes
    -----
    The values are those of NeuroKit2's ``hrv_nonlinear``. ``docs/heart-rate.md`` has the formulas.

    References
    ----------
    Porta and others (2008); Guzik and others (2006); Yan and others (2017); Piskorski and Guzik (2011).

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> rr = 800 + 10 * simulate.ar(0.6, 1000, noise="exponential")
    >>> table = studies.heart_rate_asymmetry(rr)
    >>> round(float(table.value["PI"]), 1), float(table.pvalue["PI"])
    (58.7, 0.001)
    """
    selection = Selection(**{key: options.pop(key, None) for key in vars(Selection())})
    recording = as_signals(intervals, selection, 1)
    if len(recording.channels) > 1:
        raise InputError(
            f"intervals must be one channel, which channels= selects; got {len(recording.channels)}"
        )
    rows = []
    for symbol, method in INDEX_METHODS.items():
        test = irreversibility(recording, method, ectopic=ectopic, **options)
        row = {"index": symbol, "method": method, "value": test.value}
        rows.append(
            row
            | {
                "reversible": get_measure(method).reversible_value,
                "pvalue": test.pvalue,
                "samples": test.samples,
            }
        )
    return make_data_frame(rows).set_index("index")
