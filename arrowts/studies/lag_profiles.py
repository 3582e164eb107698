"""A measure of irreversibility against its lag, with the band that a reversible series stays in."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from arrowts._utils.arrays import Floats, Indices, Seed, as_seed
from arrowts._utils.display import make_data_frame
from arrowts._utils.errors import InputError, check_count
from arrowts._utils.threads import limit_blas_threads
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.selection import Channels, Selection, TimeLike
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.aligned_channels import load_aligned_channels
from arrowts.reversibility.config import MAX_RESAMPLES, ResamplingConfig
from arrowts.reversibility.measures import Method
from arrowts.reversibility.measures.embedding import as_lags
from arrowts.reversibility.measures.insideout import MAX_CHANNELS
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL
from arrowts.reversibility.sign_flip_test import SignFlipTest, compute_empirical_pvalues, draw_oriented_signs
from arrowts.reversibility.sources import resolve_ectopic_threshold
from arrowts.studies.tabular_result import Tabular

if TYPE_CHECKING:
    from pandas import DataFrame

MIN_RESAMPLES = 19  # the fewest that can give a p-value of 0.05


@dataclass(frozen=True, eq=False, repr=False)
class LagProfile(Tabular):
    """A measure at each lag, with its null band.

    Attributes
    ----------
    method : str
    lags : ndarray
        In samples.
    statistic : ndarray
        The tested quantity. For a signed measure it has the sign and the offset of the published value.
    null_low, null_high : ndarray
        The 95% band of the sign-flip test at each lag: `statistic` leaves it where `pvalue` is at most 0.05.
    pvalue, corrected_pvalue : ndarray
        At each lag alone; and corrected for all lags, by the resampled distribution of the smallest p-value.
    notes : tuple of str

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> studies.lag_profile(simulate.ar(0.6, 2000, noise="exponential"), "porta", 3).lags
    array([1, 2, 3])
    """

    method: str
    lags: Indices
    statistic: Floats
    null_low: Floats
    null_high: Floats
    pvalue: Floats
    corrected_pvalue: Floats
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "DataFrame":
        """Return a row for each lag."""
        names = ("statistic", "null_low", "null_high", "pvalue", "corrected_pvalue")
        return make_data_frame({"lag": self.lags} | {name: getattr(self, name) for name in names})

    def _format_headline(self) -> str:
        return f"p = {self.corrected_pvalue.min():.2g} over {len(self.lags)} lags ({self.method})"


def lag_profile(
    data: Any,
    method: Method = "ramsey-rothman",
    lags: int | Iterable[int] = 20,
    *,
    channels: Channels = None,
    axis: int | None = None,
    start: TimeLike = None,
    stop: TimeLike = None,
    rate: float | None = None,
    band: Any = None,
    resamples: int = 999,
    block: int | None = None,
    detrend: bool = True,
    keep_mains: bool = False,
    ectopic: bool | float = False,
    rng: Seed = 0,
    **settings: Any,
) -> LagProfile:
    """Measure and test irreversibility at each of several lags.

    Parameters
    ----------
    data : array_like, pandas or MNE object, path or Recording
        One channel; or several, for a joint measure such as "insideout".
    method : str or callable
        A measure, or a function, that has the setting ``lag``.
    lags : int or list of int
        The lags in samples, or the largest of the lags from 1.
    channels, axis, start, stop, rate, band, resamples, block, detrend, keep_mains, ectopic, rng : optional
        As for :func:`arrowts.irreversibility`, with one band at most.
    **settings
        The measure's other settings.

    Returns
    -------
    LagProfile
        With ``statistic``, ``null_low``, ``null_high``, ``pvalue``, ``to_frame()`` and ``plot()``.

    Notes
    -----
    All lags share the blocks and the signs of the sign-flip test. With ``p[r, k]`` the p-value of resample r
    at lag k, the corrected p-value of lag k is the fraction of resamples with ``min(p[r]) <= p[0, k]``.

    References
    ----------
    Westfall and Young (1993), Resampling-based multiple testing.

    Examples
    --------
    >>> from arrowts import simulate, studies
    >>> profile = studies.lag_profile(simulate.ar([0, 0, 0.7], 3000, noise="exponential"), "skewness", 5)
    >>> profile.lags[profile.corrected_pvalue < 0.05]
    array([3])
    """
    lag_list = expand_lags(lags)
    if "lag" in settings:
        raise InputError("lag_profile takes lags=, not lag=")
    check_count("resamples", resamples, MIN_RESAMPLES, MAX_RESAMPLES)
    config = ResamplingConfig(method, settings | {"lag": 1}, block=block, seed=as_seed(rng))
    measure = config.measure
    aligned = load_aligned_channels(
        data,
        Selection(channels, axis, start, stop, rate),
        band,
        "lag_profile",
        (2, MAX_CHANNELS) if measure.joint else (1, 1),
        keep_mains=keep_mains,
        ectopic_threshold=resolve_ectopic_threshold(ectopic),
        detrend=detrend,
        keep_cycles=measure.joint,
        keep_units=measure.keeps_units,
    )
    with prefix_errors_with_path(data), limit_blas_threads():
        if not aligned.usable:
            raise InputError(f"no channel can be tested ({aligned.notes[-1]})")
        z = aligned.z if measure.joint else aligned.z[0]
        tests = [_make_test(replace(config, settings=settings | {"lag": lag}), z) for lag in lag_list]
        block_count = min(test.block_count for test in tests)
        tests = [test.with_block_count(block_count) for test in tests]
        signs = draw_oriented_signs(tests, config.seed, resamples)
        scores = np.array([test.compute_scores(signs) for test in tests])
    pvalues = np.array(list(map(compute_empirical_pvalues, scores)))
    # The observed score is significant if it exceeds all resampled scores but this many.
    exceedance_count = int(SIGNIFICANCE_LEVEL * (resamples + 1)) - 1
    critical_scores = np.sort(scores[:, 1:], axis=1)[:, -1 - exceedance_count]
    radius = np.array(list(map(SignFlipTest.convert_score_to_statistic, tests, critical_scores, strict=True)))
    is_signed, centre = measure.signed or callable(method), measure.reversible_value
    statistic = [centre + t.block_sums.sum() if is_signed else t.compute_statistic() for t in tests]
    return LagProfile(
        config.method_name,
        np.array(lag_list),
        np.array(statistic),
        centre - radius * is_signed,
        centre + radius,
        pvalues[:, 0],
        np.mean(pvalues.min(axis=0) <= pvalues[:, :1], axis=1),
        aligned.notes,
    )


def expand_lags(lags: int | Iterable[int]) -> list[int]:
    """Return the distinct `lags` in order; for an integer, those from 1 up to it."""
    return sorted(
        set(as_lags(lags if isinstance(lags, Iterable) else range(1, check_count("lags", lags, 1) + 1)))
    )


def _make_test(config: ResamplingConfig, z: Floats) -> SignFlipTest:
    try:
        return SignFlipTest.from_series(config.apply_measure(z).compute_asymmetry(), z, config.block)
    except DegenerateInputError as error:
        raise InputError(
            f"at lag {config.settings['lag']}, {str(error)[0].lower()}{str(error)[1:]}"
        ) from error
