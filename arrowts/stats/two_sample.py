"""A studentised permutation test of the difference between two groups, in many variables at once."""

import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np
from scipy import special

from arrowts._utils.arrays import Floats
from arrowts.stats.result import TIE_TOLERANCE

CONFIDENCE_LEVEL = 0.95
MIN_GROUP_SIZE = 2
# Lower bounds of a variance, which keep t finite for constant groups; relative to the mean square.
RELATIVE_VARIANCE_FLOOR, ABSOLUTE_VARIANCE_FLOOR = 1e-12, 1e-300
MAX_BATCH_SIZE = 2**18  # permutations x variables in memory at once


class GroupDifferences(NamedTuple):
    """An array over the variables for each field of :class:`arrowts.Comparison`. An interval has two rows."""

    statistic: Floats
    difference: Floats
    interval: Floats
    effect_size: Floats
    effect_interval: Floats
    auc: Floats


class PermutationTest:
    """Welch's or the paired t for each column of `a` and `b`, which are subjects x variables.

    NaN marks a missing value; in a paired test it is in both groups. Each variable has at least two values in
    each group. All variables share each permutation, which preserves their correlation. The permutations are
    all the distinct ones, if there are at most `n_resamples`.

    `scipy.stats.permutation_test` would copy the data for every permutation; sums by matrix product do not.
    """

    def __init__(self, a: Floats, b: Floats, paired: bool, n_resamples: int, seed: int) -> None:
        self._a, self._b, self._paired, self._n_resamples, self._seed = a, b, paired, n_resamples, seed
        values = a - b if paired else np.vstack([a, b])
        values = values if paired else values - np.nanmean(values, axis=0)  # avoids cancellation in variances
        self._is_valid, self._values = 1.0 - np.isnan(values), np.nan_to_num(values)
        self._variance_floor = (
            RELATIVE_VARIANCE_FLOOR * np.nanmean(values**2, axis=0) + ABSOLUTE_VARIANCE_FLOOR
        )
        self._observed_labels = np.arange(len(values)) < len(a)
        distinct_count = 2 ** len(a) if paired else math.comb(len(values), len(a))
        self.is_exact = distinct_count <= n_resamples
        self.permutation_count = distinct_count if self.is_exact else n_resamples + 1

    def compute_differences(self) -> GroupDifferences:
        """Return the observed statistics. The interval has the Welch-Satterthwaite degrees of freedom."""
        counts, means, variances = (x[:, 0] for x in self._compute_moments(self._observed_labels[None]))
        difference = means[0] if self._paired else means[0] - means[1]
        mean_variances = variances / counts
        error = np.sqrt(mean_variances.sum(axis=0))
        degrees_of_freedom = 1 / np.sum((mean_variances / error**2) ** 2 / (counts - 1), axis=0)
        signs, quantile = np.array([[-1], [1]]), (1 + CONFIDENCE_LEVEL) / 2
        # Hedges' g, with its large-sample standard error.
        pooled_degrees = (counts - 1).sum(axis=0)
        cohen_d = difference / np.sqrt(((counts - 1) * variances).sum(axis=0) / pooled_degrees)
        effect_size = cohen_d * (1 - 3 / (4 * pooled_degrees - 1))
        effect_error = np.sqrt((1 / counts).sum(axis=0) + effect_size**2 / (2 * counts.sum(axis=0)))
        return GroupDifferences(
            difference / error,
            difference,
            difference + signs * special.stdtrit(degrees_of_freedom, quantile) * error,
            effect_size,
            effect_size + signs * special.ndtri(quantile) * effect_error,
            np.array([_compute_auc(x, y) for x, y in zip(self._a.T, self._b.T, strict=True)]),
        )

    def iter_null_statistics(self) -> Iterator[Floats]:
        """Yield t as permutations x variables, in batches. The observed labelling is one of the rows."""
        for labels in self._iter_labels():
            counts, means, variances = self._compute_moments(labels)
            difference = means[0] if self._paired else means[0] - means[1]
            t = difference / np.sqrt((variances / np.maximum(counts, 1)).sum(axis=0))
            yield np.where((counts >= MIN_GROUP_SIZE).all(axis=0), t, 0.0)

    def compute_pvalues(self) -> Floats:
        """Return the two-sided p-value of each variable."""
        threshold = lower_by_tolerance(np.abs(self.compute_differences().statistic))
        counts = [np.count_nonzero(np.abs(t) >= threshold, axis=0) for t in self.iter_null_statistics()]
        return np.sum(counts, axis=0) / self.permutation_count

    def _iter_labels(self) -> Iterator[np.ndarray]:
        """Yield rows that are True for the subjects in group a; if paired, for the pairs not swapped."""
        subject_count = len(self._values)
        step = max(MAX_BATCH_SIZE // max(self._values.shape), 1)
        rng, subsets = np.random.default_rng(self._seed), combinations(range(subject_count), len(self._a))
        for start in range(0, self.permutation_count, step):
            indices = np.arange(start, min(start + step, self.permutation_count))
            if self.is_exact and self._paired:
                labels = (indices[:, None] >> np.arange(subject_count)) & 1 == 0
            elif self.is_exact:
                labels = np.zeros((len(indices), subject_count), bool)
                np.put_along_axis(labels, np.array([next(subsets) for _ in indices]), True, axis=1)
            else:  # one stream of doubles, so that the batch size does not change the permutations
                draws = rng.random((len(indices), subject_count))
                labels = draws < 0.5 if self._paired else draws.argsort(axis=1) < len(self._a)
                labels[indices == 0] = self._observed_labels
            yield labels

    def _compute_moments(self, labels: np.ndarray) -> tuple[Floats, Floats, Floats]:
        """Return counts, means and variances as groups x permutations x variables. Pairs form one group."""
        weights = np.array([2.0 * labels - 1] if self._paired else [labels, ~labels], float)
        counts, sums = np.abs(weights) @ self._is_valid, weights @ self._values
        means = sums / np.maximum(counts, 1)
        variances = (np.abs(weights) @ self._values**2 - sums * means) / np.maximum(counts - 1, 1)
        return counts, means, np.maximum(variances, self._variance_floor)


def lower_by_tolerance(observed: Floats) -> Floats:
    """Return the threshold at which a resampled non-negative statistic ties with `observed`."""
    return observed - TIE_TOLERANCE * (1 + observed)


def _compute_auc(a: Floats, b: Floats) -> float:
    """Return the Mann-Whitney U over the number of pairs."""
    a, ordered = a[~np.isnan(a)], np.sort(b[~np.isnan(b)])
    ranks = np.searchsorted(ordered, a, "left") + np.searchsorted(ordered, a, "right")
    return float(ranks.sum() / (2 * len(a) * len(ordered)))
