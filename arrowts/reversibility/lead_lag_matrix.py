"""Lead-lag analysis between all pairs of channels."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.special import stdtr

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.display import MAX_DISPLAYED_PARTS, Drawable, make_data_frame
from arrowts._utils.errors import check_count
from arrowts._utils.text import escape_control_characters, format_count
from arrowts._utils.threads import limit_blas_threads, resolve_thread_count
from arrowts.io.selection import Channels, Missing, Selection, TimeLike
from arrowts.reversibility.aligned_channels import load_aligned_channels
from arrowts.reversibility.measures.cross_lag import Innovations
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL
from arrowts.stats.multiple_testing import compute_qvalues
from arrowts.stats.sign_flip import get_max_block_count

if TYPE_CHECKING:
    from pandas import DataFrame

MAX_CHANNELS, MAX_LAGS = 1024, 1000
MIN_SAMPLES_PER_LAG = 4  # lags are limited to a quarter of the length
STANDARD_ERROR_FLOOR = 1e-12


@dataclass(frozen=True, eq=False, repr=False)
class LeadLag(Drawable):
    """Square matrices whose entry [i, j] is about channel i leading channel j.

    Attributes
    ----------
    channels : tuple of str
        The names, in the order of the rows and columns.
    lead : ndarray
        The fraction of the variance of j's innovations that i's earlier innovations explain, minus the
        fraction that its later ones do.
        Positive where i leads, whatever the sign of the coupling; ``lead.T == -lead``.
    lag : ndarray
        The lag, in samples, that contributes most to `lead`.
    pvalue, qvalue : ndarray
        For the null that the pair is time-reversible, and adjusted for the false discovery rate among
        all pairs. The diagonal is 1.
    notes : tuple of str
        The preprocessing applied, and the channels that could not be used.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.lead_lag(arrowts.simulate.var([[0.5, 0], [-0.4, 0.5]], 2000)).lag
    array([[0, 1],
           [1, 0]])
    """

    channels: tuple[str, ...]
    lead: Floats
    lag: Indices
    pvalue: Floats
    qvalue: Floats
    notes: tuple[str, ...] = field(default=())

    def to_frame(self) -> "DataFrame":
        """Return a row for each pair, with the leader first, sorted by p-value."""
        i, j = np.triu_indices(len(self.channels), 1)
        i, j = np.where(self.lead[i, j] >= 0, (i, j), (j, i))[:, np.argsort(self.pvalue[i, j], kind="stable")]
        field_names = ("lead", "lag", "pvalue", "qvalue")
        names = np.array(self.channels)
        return make_data_frame(
            {"leader": names[i], "follower": names[j]} | {k: getattr(self, k)[i, j] for k in field_names}
        )

    def __repr__(self) -> str:
        pairs = self.to_frame()
        significant = pairs[pairs.qvalue <= SIGNIFICANCE_LEVEL]
        total = format_count(len(pairs), "pair")
        lines = [f"{len(significant)} of {total} with a leader, at q <= {SIGNIFICANCE_LEVEL}"]
        lines += [f"Note: {note}" for note in self.notes]
        lines += [
            f"  {row.leader} leads {row.follower} by {format_count(row.lag, 'sample')} (lead {row.lead:.2g})"
            for row in significant.head(MAX_DISPLAYED_PARTS).itertuples()
        ]
        return "\n".join(map(escape_control_characters, lines))


def lead_lag(
    data: Any,
    max_lag: int = 10,
    *,
    channels: Channels = None,
    axis: int | None = None,
    start: TimeLike = None,
    stop: TimeLike = None,
    rate: float | None = None,
    missing: Missing = None,
    sheet: str | None = None,
    band: Any = None,
    keep_mains: bool = False,
    threads: int | None = None,
) -> LeadLag:
    """Find which channels lead which, from the asymmetry of their lagged correlations.

    Each channel is first whitened by an autoregression, so that a slow one does not seem to follow a fast
    one. The result for the reversed recording is subtracted, which cancels instantaneous mixing such as
    volume conduction. A lead is not a cause: a common driver can affect one channel sooner.

    Parameters
    ----------
    data : array_like, pandas or MNE object, path, Recording or Video
        Two or more channels of one rate and length.
    max_lag : int
        The largest lag, in samples.
    channels, axis, start, stop, rate, missing, sheet, keep_mains, threads
        As for :func:`direction`.
    band : (low, high) or str, optional
        Filter first with zero phase, as :func:`irreversibility` does.

    Returns
    -------
    LeadLag
        With the matrices ``lead``, ``lag``, ``pvalue`` and ``qvalue``, and ``to_frame()``.

    Notes
    -----
    Let ``f[k, i, j]`` be the correlation of the innovations of channel i with those of channel j, k samples
    later, and ``b[k, i, j]`` the same for the reversed recording. With ``d = sum(f**2 - b**2) / 2`` over the
    lags, ``lead = d - d.T``. Its p-value is from Student's t-test on the contributions of the blocks.

    References
    ----------
    Haufe, Nikulin, Mueller and Nolte (2013), A critical assessment of connectivity measures for EEG
    data: a simulation study, NeuroImage 64, 120-133.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.lead_lag(arrowts.simulate.var([[0.5, 0], [-0.4, 0.5]], 2000))  # doctest: +ELLIPSIS
    1 of 1 pair with a leader, at q <= 0.05
      0 leads 1 by 1 sample (lead 0.1...)
    """
    check_count("max_lag", max_lag, 1, MAX_LAGS)
    names, usable, z, notes = load_aligned_channels(
        data,
        Selection(channels, axis, start, stop, rate, missing, sheet),
        band,
        "lead_lag",
        (2, MAX_CHANNELS),
        keep_mains=keep_mains,
        threads=resolve_thread_count(threads),
        detrend=True,
        keep_cycles=True,
    )
    shape, pairs = (len(names), len(names)), np.ix_(usable, usable)
    lead, lag, pvalue = np.zeros(shape), np.zeros(shape, np.intp), np.full(shape, np.nan)
    if usable:
        with limit_blas_threads():
            lead[pairs], lag[pairs], pvalue[pairs] = _compute_leads(z, max_lag)
    upper, qvalue = np.triu_indices(len(names), 1), np.ones(shape)
    qvalue[upper] = qvalue.T[upper] = compute_qvalues(pvalue[upper])
    pvalue, qvalue = np.nan_to_num([pvalue, qvalue], nan=1.0)
    return LeadLag(names, lead, lag, pvalue, qvalue, notes)


def _compute_leads(z: Floats, max_lag: int) -> tuple[Floats, Indices, Floats]:
    """Return the leads, their lags and their p-values.

    ``forward**2 - backward**2`` is the sum, which no reversal of blocks changes, times the difference. So its
    block terms are symmetric about zero under the null, and a t-test approximates the sign-flip test.
    """
    innovations, valid_mask = Innovations(z), (~np.isnan(z)).astype(float)
    block_count, pair_counts = (
        get_max_block_count(z.shape[1], 1, innovations.estimate_correlation_time()),
        np.maximum(valid_mask @ valid_mask.T, 1),
    )
    block_leads, lead_by_lag = np.zeros((block_count, len(z), len(z))), []
    for lag in range(1, min(max_lag, z.shape[1] // MIN_SAMPLES_PER_LAG) + 1):
        forward, backward = (sums / pair_counts for sums in innovations.sum_lagged_products(lag, block_count))
        block_terms = (forward - backward) * (forward + backward).sum(axis=0) / 2
        block_terms = block_terms - block_terms.transpose(0, 2, 1)
        block_leads += block_terms
        lead_by_lag.append(block_terms.sum(axis=0))
    lead = block_leads.sum(axis=0)
    lags = (1 + np.argmax(np.sign(lead) * lead_by_lag, axis=0)) * (lead != 0)
    t_statistic = lead / (block_leads.std(axis=0, ddof=1) * block_count**0.5 + STANDARD_ERROR_FLOOR)
    return lead, lags, 2 * stdtr(block_count - 1, -np.abs(t_statistic))
