"""The INSIDEOUT matrix of a recording, and each channel's share of it, over several lags."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.display import make_data_frame
from arrowts._utils.errors import InputError
from arrowts._utils.threads import limit_blas_threads
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.selection import Channels, Selection, TimeLike
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.aligned_channels import load_aligned_channels
from arrowts.reversibility.measures.insideout import MAX_CHANNELS, compute_asymmetry_matrix
from arrowts.studies.lag_profiles import expand_lags
from arrowts.studies.tabular_result import Tabular

if TYPE_CHECKING:
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class InsideOut(Tabular):
    """The asymmetry of the lagged mutual information between every two channels.

    Attributes
    ----------
    channels : tuple of str
        The usable channels, in the order of the rows and columns.
    lags : ndarray
        In samples.
    matrices : ndarray
        Lags x channels x channels. Each matrix is symmetric, with a zero diagonal.
    channel_values : ndarray
        Lags x channels: the mean of each row.
    values : ndarray
        The mean of each matrix, which equals ``arrowts.measure(data, "insideout", lag=lag)``.
    value : float
        The mean of `values`.
    notes : tuple of str

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> studies.insideout(simulate.var([[0.5, 0], [0.4, 0.5]], 2000), 3).matrices.shape
    (3, 2, 2)
    """

    channels: tuple[str, ...]
    lags: Indices
    matrices: Floats
    notes: tuple[str, ...] = ()

    @property
    def channel_values(self) -> Floats:
        """Lags x channels."""
        return self.matrices.mean(axis=2)

    @property
    def values(self) -> Floats:
        """The mean at each lag."""
        return self.matrices.mean(axis=(1, 2))

    @property
    def value(self) -> float:
        """The mean over the lags."""
        return float(self.matrices.mean())

    def to_frame(self) -> "DataFrame":
        """Return a row for each lag and channel."""
        lags, channels = np.repeat(self.lags, len(self.channels)), self.channels * len(self.lags)
        return make_data_frame({"lag": lags, "channel": channels, "value": self.channel_values.ravel()})

    def list_channel_rows(self) -> list[dict[str, Any]]:
        """Return each channel's mean over the lags, which :func:`arrowts.compare` compares."""
        pairs = zip(self.channels, self.channel_values.mean(axis=0).tolist(), strict=True)
        return [{"method": "insideout", "channel": name, "value": value} for name, value in pairs]

    def _format_headline(self) -> str:
        return f"insideout {self.value:.4g}, largest at lag {self.lags[self.values.argmax()]}"


def insideout(
    data: Any,
    lags: int | Iterable[int] = 1,
    *,
    channels: Channels = None,
    axis: int | None = None,
    start: TimeLike = None,
    stop: TimeLike = None,
    rate: float | None = None,
    band: Any = None,
    keep_mains: bool = False,
) -> InsideOut:
    """Compute the INSIDEOUT matrix and each channel's value, at each lag.

    Parameters
    ----------
    data : array_like, pandas or MNE object, path, Recording or Video
        From 2 to 400 channels of one rate and length.
    lags : int or list of int
        The lags in samples, or the largest of the lags from 1.
    channels, axis, start, stop, rate, band, keep_mains : optional
        As for :func:`arrowts.irreversibility`, with one band at most.

    Returns
    -------
    InsideOut
        With ``matrices``, ``channel_values``, ``values``, ``to_frame()`` and ``plot()``.

    Notes
    -----
    With ``c[i, j]`` the correlation of channel i with channel j, one lag later, and
    ``I = -log(1 - c**2) / 2``, the matrix is ``(I - I.T)**2``. No trend is removed. For a test, see
    :func:`lag_profile`.

    References
    ----------
    Deco and others (2022), The INSIDEOUT framework provides precise signatures of the balance of intrinsic
    and extrinsic dynamics in brain states, Commun. Biol. 5.

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> result = studies.insideout(simulate.var([[0.5, 0, 0], [0.6, 0.5, 0], [0, 0, 0.5]], 5000), [1, 2])
    >>> result.channel_values.argmin(axis=1)
    array([2, 2])
    """
    lag_list, selection = expand_lags(lags), Selection(channels, axis, start, stop, rate)
    aligned = load_aligned_channels(
        data, selection, band, "insideout", (2, MAX_CHANNELS), keep_mains=keep_mains, detrend=False
    )
    with prefix_errors_with_path(data), limit_blas_threads():
        try:
            matrices = np.array([compute_asymmetry_matrix(aligned.z, lag) for lag in lag_list])
        except DegenerateInputError as error:
            raise InputError(f"lag {lag_list[-1]} does not fit between the gaps and the ends") from error
    return InsideOut(
        tuple(aligned.names[i] for i in aligned.usable), np.array(lag_list), matrices, aligned.notes
    )
