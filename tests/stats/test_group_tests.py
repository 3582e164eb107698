"""The permutation test of two groups and its corrections, against SciPy and MNE."""

import mne
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse, stats

from arrowts.stats.familywise_error import compute_cluster_pvalues, compute_max_t_pvalues
from arrowts.stats.two_sample import PermutationTest

CHAIN_EDGES = np.column_stack([np.arange(11), np.arange(1, 12)])


def draw_groups(rng, sizes=(8, 8)):
    a, b = (rng.normal(size=(size, 12)) for size in sizes)
    return a + np.r_[0, 2, 2, 2, -2, -2, 0, 0, 0, 2.5, 0, 0], b


@pytest.mark.parametrize(("paired", "sizes"), [(True, (7, 7)), (False, (6, 4))])
def test_exact_pvalues_equal_scipy(rng, paired, sizes):
    a, b = draw_groups(rng, sizes)

    def compute_statistic(x, y, axis):
        test = (
            stats.ttest_rel(x, y, axis=axis) if paired else stats.ttest_ind(x, y, axis=axis, equal_var=False)
        )
        return np.abs(test.statistic)

    kind = "samples" if paired else "independent"
    expected = stats.permutation_test((a, b), compute_statistic, permutation_type=kind, alternative="greater")
    assert_allclose(PermutationTest(a, b, paired, 9999, 0).compute_pvalues(), expected.pvalue)
    assert_allclose(
        PermutationTest(a * 1e-20 + 1e-16, b * 1e-20 + 1e-16, paired, 9999, 0).compute_pvalues(),
        expected.pvalue,
    )


@pytest.mark.parametrize("paired", [True, False])
def test_random_permutations_approach_the_exact_pvalues(rng, paired):
    a, b = draw_groups(rng, (13, 13) if paired else (9, 7))
    exact, sampled = (PermutationTest(a / 4, b, paired, count, 0) for count in (20_000, 4999))
    assert (exact.is_exact, sampled.is_exact) == (True, False)
    assert_allclose(sampled.compute_pvalues(), exact.compute_pvalues(), atol=0.025)


def test_missing_values_are_omitted_from_the_statistic_and_the_effect_size(rng):
    a, b = draw_groups(rng)
    a[0, 1] = b[3, 1] = b[4, 1] = np.nan
    result, x, y = (
        PermutationTest(a, b, False, 99, 0).compute_differences(),
        a[1:, 1],
        np.delete(b[:, 1], [3, 4]),
    )
    assert_allclose(result.statistic, stats.ttest_ind(a, b, equal_var=False, nan_policy="omit").statistic)
    cohen_d = stats.ttest_ind(x, y).statistic * np.sqrt(1 / 7 + 1 / 6)
    assert result.effect_size[1] == pytest.approx(cohen_d * (1 - 3 / 43))


@pytest.mark.parametrize("paired", [True, False])
def test_the_interval_of_the_effect_size_covers_the_true_one(rng, paired):
    a, b = rng.normal(size=(2, 15, 2000))
    low, high = PermutationTest(a + 1, b, paired, 1, 0).compute_differences().effect_interval
    expected = 0.5**0.5 if paired else 1
    assert 0.935 < np.mean((low < expected) & (expected < high)) < 0.975


def test_max_t_equals_mne(rng):
    a, b = draw_groups(rng)
    signs = np.array(list(np.ndindex((2,) * 8))) * 2 - 1
    null = np.abs([mne.stats.ttest_1samp_no_p((a - b) * row[:, None]) for row in signs])
    expected = np.mean(null.max(axis=1)[:, None] >= null[-1] - 1e-9, axis=0)
    actual = compute_max_t_pvalues(PermutationTest(a, b, True, 9999, 0))
    assert_allclose(actual, expected)
    # MNE counts the observed labelling differently, by one of its 128 patterns.
    assert_allclose(actual, mne.stats.permutation_t_test(a - b, "all", verbose="error")[1], atol=0.009)


def test_clusters_equal_mne(rng):
    a, b = draw_groups(rng)
    adjacency = sparse.coo_array((np.ones(11), CHAIN_EDGES.T), (12, 12))
    _, clusters, expected, _ = mne.stats.permutation_cluster_1samp_test(
        a - b, adjacency=adjacency, verbose="error"
    )
    pvalues, numbers = compute_cluster_pvalues(
        PermutationTest(a, b, True, 9999, 0), CHAIN_EDGES, np.full(12, 7.0)
    )
    assert len(clusters) == numbers.max() >= 3
    for (indices,), pvalue in zip(clusters, expected, strict=True):
        assert np.array_equal(np.flatnonzero(numbers == numbers[indices[0]]), np.sort(indices))
        assert_allclose(pvalues[indices], pvalue, atol=0.009)
    assert (pvalues[numbers == 0] == 1).all()


@pytest.mark.parametrize("paired", [True, False])
def test_corrections_control_the_familywise_error(rng, paired):
    rejections = []
    for run in range(250):
        a, b = rng.exponential(size=(2, 10, 12)).cumsum(axis=2)
        test = PermutationTest(a, b, paired, 99, run)
        cluster_pvalues = compute_cluster_pvalues(test, CHAIN_EDGES, np.full(12, 9.0 if paired else 18.0))[0]
        rejections.append(
            [p.min() <= 0.05 for p in (compute_max_t_pvalues(test), cluster_pvalues, test.compute_pvalues())]
        )
    max_t, cluster, uncorrected = np.mean(rejections, axis=0)
    assert max(max_t, cluster) <= 0.085 < uncorrected  # a true 5% passes this 99 times in 100
