"""A time-symmetric filter of ectopic beats and detection errors in RR intervals."""

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats, as_sample
from arrowts._utils.errors import InputError, check_number, check_positive

DEFAULT_THRESHOLD = 0.2
WINDOW_LENGTH = 11  # intervals; odd, so that the window is centred


def check_threshold(name: str, threshold: object) -> None:
    """Raise InputError unless `threshold` is a fraction above 0 and under 1."""
    check_positive(name, threshold)
    check_number(name, threshold, 0, 1)


def mask_ectopic_beats(intervals: ArrayLike, threshold: float = DEFAULT_THRESHOLD) -> Floats:
    """Replace ectopic beats, missed detections and false detections in RR intervals with NaN.

    Parameters
    ----------
    intervals : array_like
        RR intervals in any unit. NaN marks a gap.
    threshold : float
        The largest accepted deviation from the local median, as a fraction of it.

    Returns
    -------
    ndarray
        A copy, with NaN in place of each outlying interval and its two neighbours.

    Notes
    -----
    With ``m[t]`` the median of the 11 intervals centred on t, an interval is outlying if
    ``abs(rr[t] - m[t]) > threshold * m[t]``. Its neighbours are masked too, since a compensatory pause can be
    under the threshold. The rule commutes with reversal, so it keeps a reversible series reversible. The
    usual comparison with the previous interval does not.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.stats.mask_ectopic_beats([800, 810, 790, 1600, 805, 795, 800])
    array([800., 810.,  nan,  nan,  nan, 795., 800.])
    """
    from pandas import Series  # slow to import

    check_threshold("threshold", threshold)
    values = as_sample(intervals, "intervals", min_length=1, gaps=True)
    if not (median := np.nanmedian(values)) > 0:
        raise InputError(f"ectopic beats are masked in positive RR intervals; the median is {median:g}")
    medians = Series(values).rolling(WINDOW_LENGTH, center=True, min_periods=1).median().to_numpy()
    is_outlying = np.pad((np.abs(values - medians) > threshold * medians) | (values <= 0), 1)
    values[is_outlying[:-2] | is_outlying[1:-1] | is_outlying[2:]] = np.nan
    return values
