"""`omnibus`: many features, lags and scales, under one p-value.

Each feature is the product of a bounded function of the residual and one of the past, minus the same product
of the reversed series. Whitening makes the terms nearly uncorrelated, so short blocks are enough.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, Indices, count_valid
from arrowts._utils.row_batches import stack_rows, take_rows
from arrowts.linear.alignment import crop_one_end, find_symmetry_crops
from arrowts.linear.whitening import Residuals, whiten_bidirectionally
from arrowts.reversibility.measures.asymmetry import Asymmetry, Feature, SeriesTooShortError
from arrowts.reversibility.measures.embedding import MIN_COARSE_SAMPLES, halve_resolution
from arrowts.reversibility.measures.omnibus_terms import BASIS_NAMES, HORIZONS, sum_terms_in_bins
from arrowts.reversibility.screening import screen_for_roughness_lines
from arrowts.stats.binning import BIN_COUNT
from arrowts.stats.sign_flip import estimate_correlation_time

SCALE_WEIGHTS = {1: 1.0, 2: 0.15, 4: 0.12, 16: 0.08, 64: 0.04}  # scale: prior weight
MAX_ORDER, MIN_LAG_COUNT = 8, 4


class LaggedProductSpec(NamedTuple):
    """The product of the basis rows `current` and `past`, `lag` samples earlier, and its prior weight."""

    name: str
    current: str
    past: str
    lag: int
    weight: float
    reported_lag: int | None = None


LAGGED_PRODUCT_SPECS = (
    LaggedProductSpec("skew of the residuals", "e3", "one", 0, 6, 1),
    LaggedProductSpec("tails of the residuals", "e4", "one", 0, 5, 1),
    LaggedProductSpec("peak of the residuals", "peak", "one", 0, 5, 1),
    LaggedProductSpec("fine skew of the residuals", "e5", "one", 0, 0.7, 1),
    LaggedProductSpec("fine shape of the residuals", "e6", "one", 0, 0.7, 1),
    LaggedProductSpec("balance of rises and falls", "rise", "one", 0, 4, 1),
    LaggedProductSpec("balance of rises and falls", "rise 2", "one", 0, 1.5, 2),
    *(
        LaggedProductSpec("quadratic dependence", "e", "x2", lag, weight)
        for lag, weight in ((1, 4), (2, 1), (3, 0.5), (4, 0.3))
    ),
    *(
        LaggedProductSpec("cubic dependence", "e", "x3", lag, weight)
        for lag, weight in ((1, 1), (2, 1), (3, 0.5), (4, 0.3))
    ),
    *(
        LaggedProductSpec("volatility after a level", "e2", "x", lag, weight)
        for lag, weight in ((1, 2), (2, 1))
    ),
    *(
        LaggedProductSpec("volatility after a swing", "e2", "x2", lag, weight)
        for lag, weight in ((1, 1), (2, 1), (3, 0.3))
    ),
    LaggedProductSpec("skew after a level", "e3", "x", 1, 0.7),
    LaggedProductSpec("interaction of two lags", "e", "x x1", 1, 0.7, 2),
    LaggedProductSpec("interaction of two lags", "e", "x x1", 2, 0.5, 3),
    LaggedProductSpec("interaction of two lags", "e", "x x2", 1, 0.7, 3),
    *(
        LaggedProductSpec("volatility after a move", "e2", f"mean {horizon}", 0, 1.5, horizon)
        for horizon in HORIZONS
    ),
    *(
        LaggedProductSpec("moves after volatility", "e", f"power {horizon}", 0, 1, horizon)
        for horizon in HORIZONS
    ),
)
# The variance of a term is smallest where the forward and the backward product use the same samples. Without
# a lag, that is at the shift of the series' residuals, which -1 stands for.
_SHIFTS = {"rise": 1, "rise 2": 2}
_SPEC_TABLE = np.array(
    [
        (
            BASIS_NAMES.index(spec.current),
            BASIS_NAMES.index(spec.past),
            spec.lag,
            spec.lag or _SHIFTS.get(spec.current, -1),
        )
        for spec in LAGGED_PRODUCT_SPECS
    ]
)
_SPEC_WEIGHTS = np.array([spec.weight for spec in LAGGED_PRODUCT_SPECS])
_FEATURES = [
    Feature(spec.name, scale * (spec.reported_lag or spec.lag))
    for scale in SCALE_WEIGHTS
    for spec in LAGGED_PRODUCT_SPECS
]


def omnibus(series: Floats) -> Asymmetry:
    """Pool residual moments, nonlinear dependence and volatility, of the series and at coarser scales."""
    rows, spec_count = stack_rows(np.atleast_2d(series)), len(LAGGED_PRODUCT_SPECS)
    if (finest := whiten_bidirectionally(rows, MAX_ORDER, MIN_LAG_COUNT)) is None:
        raise SeriesTooShortError
    scales = [scale for scale in SCALE_WEIGHTS if scale == 1 or rows.shape[1] // scale >= MIN_COARSE_SAMPLES]
    weights = np.zeros((len(rows), len(scales) * spec_count))  # stays 0 for the features that a series lacks
    bin_sums, sample_count = np.empty((*weights.shape, BIN_COUNT)), count_valid(rows[0])
    for scale, indices, z, residuals in _iter_whitened_scales(rows, finest, scales):
        start = scales.index(scale) * spec_count
        sum_terms_in_bins(z, residuals, _SPEC_TABLE, sample_count, bin_sums, indices, start)
        is_available = _SPEC_TABLE[:, 2] <= residuals.lag_count[:, None]  # a longer lag could span a gap
        weights[indices, start : start + spec_count] = SCALE_WEIGHTS[scale] * _SPEC_WEIGHTS * is_available
    bin_sums[weights == 0] = 0.0
    asymmetry = Asymmetry(
        bin_sums.swapaxes(1, 2),
        MIN_LAG_COUNT,
        is_plain_norm=True,
        features=_FEATURES[: weights.shape[1]],
        weights=weights / weights.sum(axis=1, keepdims=True),
        correlation_time=estimate_correlation_time(finest.values).sum(axis=1) / 2,
    )
    return asymmetry if series.ndim > 1 else asymmetry.select(0)


def _iter_whitened_scales(
    rows: Floats, finest: Residuals, scales: list[int]
) -> Iterator[tuple[int, Indices, Floats, Residuals]]:
    """Yield a scale, the indices of some rows that have it, their means at it, and the residuals of those."""
    yield 1, np.arange(len(rows)), rows, finest
    if len(scales) == 1:
        return
    (marked,), groups = screen_for_roughness_lines(rows).nonzero(), defaultdict(list)
    crops = (
        {int(marked[row]): crop for row, crop in find_symmetry_crops(rows[marked]).items()}
        if len(marked)
        else {}
    )
    for index in range(len(rows)):
        groups[crops.get(index, 0)].append(index)
    for crop, group in groups.items():
        indices = np.array(group)
        z = crop_one_end(take_rows(rows, indices), crop)
        for scale in (2**power for power in range(1, scales[-1].bit_length())):
            z, is_usable = halve_resolution(z)
            if not is_usable.all():
                z, indices = z[is_usable], indices[is_usable]
            if not len(z):
                break
            if scale in scales:
                if (residuals := whiten_bidirectionally(z, MAX_ORDER, MIN_LAG_COUNT)) is None:
                    break
                yield scale, indices, z, residuals
