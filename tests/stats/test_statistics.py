from itertools import permutations
from math import factorial

import numpy as np
import pytest
import scipy.stats
from statsmodels.stats.moment_helpers import mc2cum

import arrowts
from arrowts import simulate, stats
from arrowts.stats import (
    density,
    dependent_sums,
    noise_families,
    portmanteau,
    proportions,
    regression,
    two_sample,
)
from tests.reference import kernels


def test_jarque_bera_agrees_with_scipy(rng):
    x = rng.gamma(40, size=300)
    actual, expected = stats.jarque_bera(x), scipy.stats.jarque_bera(x)
    assert (actual.statistic, actual.pvalue) == pytest.approx((expected.statistic, expected.pvalue))


def test_cumulants_agree_with_statsmodels(rng):
    x = rng.gamma(2, size=500)
    expected = mc2cum([x.mean(), *scipy.stats.moment(x, range(2, 9))])
    assert [stats.cumulant(x, order) for order in range(1, 9)] == pytest.approx(expected)


def test_cumulants_of_the_exponential_distribution():
    x = scipy.stats.expon.ppf((np.arange(400_000) + 0.5) / 400_000)
    assert [stats.cumulant(x + 1e8, n) for n in (2, 3, 4)] == pytest.approx(
        [factorial(n) for n in (1, 2, 3)], rel=0.01
    )


@pytest.mark.parametrize("order", range(1, 9))
def test_product_cumulants_are_multilinear(rng, order):
    x = rng.gamma(2, size=200)
    y = x**0.5 + rng.random(200)
    terms = [
        scipy.special.comb(order, n) * 2**n * stats.product_cumulant(x, y, n, order - n)
        for n in range(order + 1)
    ]
    assert sum(terms) == pytest.approx(stats.cumulant(2 * x + y, order))


@pytest.mark.parametrize("phi", [-0.5, 0.3, 0.7])
@pytest.mark.parametrize(("n", "m"), [(3, 0), (4, 0), (2, 1), (1, 2), (2, 2), (3, 1)])
def test_reversed_residuals_follow_c_nm(phi, n, m):
    x = simulate.ar(phi, 400_000, noise=scipy.stats.bernoulli(0.1))
    ratio = stats.product_cumulant(x[:-1] - phi * x[1:], x[1:], n, m) / stats.cumulant(
        x[1:] - phi * x[:-1], n + m
    )
    assert ratio == pytest.approx(stats.c_nm(phi, n, m), abs=0.04)


def test_the_golden_ratio_is_only_the_limit():
    phi = np.linspace(0.3, 0.9, 60_001)
    minimisers = {n: phi[np.argmin(np.abs(stats.c_n(phi, n)))] for n in (3, 4, 6, 8, 200)}
    assert minimisers == pytest.approx(
        {3: 0.6465, 4: 0.6436, 6: 0.6316, 8: 0.6271, 200: (5**0.5 - 1) / 2}, abs=4e-4
    )
    assert stats.c_n(phi, 2) == pytest.approx(1)


@pytest.mark.parametrize(
    "distribution", [scipy.stats.norm(), scipy.stats.laplace(), scipy.stats.t(4), scipy.stats.gamma(4)]
)
def test_kl_matches_the_negentropy(distribution):
    expected = scipy.stats.norm(scale=distribution.std()).entropy() - distribution.entropy()
    assert stats.kl_to_gaussian(simulate.noise(distribution, 200_000)) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("noise", ["gaussian", "t3", "exponential"])
@pytest.mark.parametrize("bandwidth", [0.3, 1, 2])
def test_mmd_against_the_double_sum(noise, bandwidth):
    x = simulate.noise(noise, 400)
    assert stats.mmd_to_gaussian(x, bandwidth) == pytest.approx(
        kernels.mmd_to_gaussian(x, bandwidth), rel=1e-5
    )


@pytest.mark.parametrize(
    ("n", "dimensions", "degrees_of_freedom", "tolerance"),
    [
        (100, 1, 30, 1e-6),
        (100, 5, 3, 1e-6),
        (1500, 1, 30, 1e-5),
        (1500, 1, 3, 1e-3),
        (1500, 1, 1, 2e-3),
        (1500, 3, 5, 0.01),
    ],
)
@pytest.mark.parametrize("coupling", [0, 1])
def test_hsic_against_the_kernel_matrices(rng, n, dimensions, degrees_of_freedom, tolerance, coupling):
    x = rng.standard_t(degrees_of_freedom, (n, dimensions))
    y = rng.standard_t(degrees_of_freedom, n) + coupling * np.abs(x[:, 0])
    bandwidth = (kernels.compute_median_bandwidth(x), kernels.compute_median_bandwidth(y))
    expected = kernels.hsic(x, y, bandwidth)
    assert stats.hsic(x, y, bandwidth=bandwidth).statistic == pytest.approx(expected, rel=tolerance)
    if dimensions == 1 or n <= 100:
        assert stats.hsic(x, y).statistic == pytest.approx(expected, rel=1e-6 if n <= 100 else 0.04)


@pytest.mark.parametrize("seed", range(4))
def test_outliers_do_not_exhaust_a_low_rank(seed):
    rng = np.random.default_rng(seed)
    past = rng.standard_cauchy((1000, 3))
    innovations = rng.standard_cauchy(1000) ** 2 * rng.choice([-1, 1], 1000) * np.abs(past[:, 0])
    bandwidth = (kernels.compute_median_bandwidth(innovations), kernels.compute_median_bandwidth(past))
    actual = stats.hsic(innovations, past, bandwidth=bandwidth, rank=48).statistic
    assert actual == pytest.approx(kernels.hsic(innovations, past, bandwidth), rel=0.05)


@pytest.mark.parametrize("widths", [(0.05, 0.1), (1, 100), (30, 30)])
def test_hsic_of_single_values_at_any_bandwidth(rng, widths):
    x, noise = rng.normal(size=(2, 400))
    actual = stats.hsic(x, x**2 + noise, bandwidth=widths)
    assert actual.statistic == pytest.approx(kernels.hsic(x, x**2 + noise, widths), rel=1e-4)
    assert stats.hsic(-x, x**2 + noise, bandwidth=widths).pvalue == pytest.approx(actual.pvalue, rel=1e-6)


def test_gamma_null_has_the_exact_permutation_moments(rng):
    x, y = rng.standard_t(2, (2, 7))
    null = np.array([kernels.hsic(x, y[list(order)], (1, 1)) for order in permutations(range(7))])
    expected = scipy.stats.gamma.sf(null[0], null.mean() ** 2 / null.var(), scale=null.var() / null.mean())
    assert stats.hsic(x, y, bandwidth=(1, 1)).pvalue == pytest.approx(expected)


@pytest.mark.parametrize(
    ("dimensions", "degrees_of_freedom"), [(1, 30), (1, 1), pytest.param(3, 3, marks=pytest.mark.slow)]
)
def test_hsic_type_i_error_rate(rng, dimensions, degrees_of_freedom):
    pvalues = [
        stats.hsic(
            rng.standard_t(degrees_of_freedom, (150, dimensions)), rng.standard_t(degrees_of_freedom, 150)
        ).pvalue
        for _ in range(600)
    ]
    assert 0.025 < np.mean(np.less(pvalues, 0.05)) < 0.075


def test_gamma_and_permutation_pvalues_agree(rng):
    x, noise = rng.normal(size=(2, 300))
    y = noise + 0.12 * x**2
    shuffled = stats.hsic(x, y, method="permutation", permutations=4000)
    assert shuffled.pvalue == pytest.approx(stats.hsic(x, y).pvalue, abs=0.03)
    assert stats.hsic(x, y, method="permutation", permutations=4000) == shuffled


@pytest.mark.parametrize("method", ["gamma", "permutation"])
def test_a_constant_is_independent_of_everything(rng, method):
    result = stats.hsic(np.ones(50), rng.normal(size=50), method=method)
    assert (result.statistic, result.pvalue) == pytest.approx((0, 1), abs=1e-9)


def test_noise_distributions_are_standardised_and_closed_under_reflection():
    log_probabilities, log_prior = noise_families.build_noise_family_table()
    assert np.exp(log_prior).sum() == pytest.approx(1)
    assert np.exp(log_probabilities).sum(axis=0) == pytest.approx(1, abs=1e-4)
    probabilities, centres = (
        np.exp(log_probabilities) - noise_families.OUTLIER_PROBABILITY / noise_families.DENSITY_BIN_COUNT,
        (noise_families.BIN_EDGES[1:] + noise_families.BIN_EDGES[:-1]) / 2,
    )
    assert centres @ probabilities == pytest.approx(0, abs=0.02)
    assert np.median(centres**2 @ probabilities) == pytest.approx(1, abs=0.01)
    assert np.sort(probabilities, axis=1) == pytest.approx(np.sort(probabilities[::-1], axis=1), abs=1e-12)


@pytest.mark.parametrize(
    "distribution",
    [scipy.stats.norm(), scipy.stats.laplace(), scipy.stats.gumbel_r(), scipy.stats.dweibull(3)],
)
@pytest.mark.parametrize("n", [10_000, 50_000])
def test_evidence_per_sample_matches_the_negentropy(distribution, n):
    z = scipy.stats.zscore(simulate.noise(distribution, n))
    expected = scipy.stats.norm(scale=distribution.std()).entropy() - distribution.entropy()
    assert density.fit_density(z).log_bayes_factor / n == pytest.approx(expected, abs=0.015)


def test_density_fits_a_distribution_outside_the_table(rng):
    z = scipy.stats.zscore(rng.integers(0, 5, 5000) + rng.normal(0, 0.1, 5000))
    expected = scipy.stats.norm(scale=2.01**0.5).entropy() - scipy.stats.norm(scale=0.1).entropy() - np.log(5)
    assert density.fit_density(z).log_bayes_factor / 5000 == pytest.approx(expected, abs=0.08)


def test_the_nonlinear_gain_is_the_variance_of_the_curve(rng):
    x = rng.uniform(-np.pi, np.pi, (20_000, 1))
    assert regression.compute_nonlinear_gain_terms(
        np.cos(x[:, 0]) + rng.normal(size=20_000), x
    ).mean() == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("noise", ["gaussian", "exponential", "t3", "uniform"])
def test_residual_diagnostics_type_i_error_rate(rng, noise):
    samples = [scipy.stats.zscore(simulate.noise(noise, 800, rng=rng)) for _ in range(300)]
    assert 0.02 < np.mean([portmanteau.run_portmanteau_test(z, 5)[0] < 0.05 for z in samples]) < 0.1
    assert np.mean([portmanteau.run_volatility_autocorrelation_test(z)[0] < 0.05 for z in samples]) < 0.06


def test_residual_diagnostics_detect_all_pass_filters_and_periodic_volatility(rng):
    all_pass = simulate.arma(0.5, -2, 2000, noise="laplace")
    assert portmanteau.run_portmanteau_test(scipy.stats.zscore(all_pass), 4)[0] < 1e-6
    beats = rng.normal(size=4000) * (1 + 4 * (np.arange(4000) % 90 == 0))
    assert portmanteau.run_volatility_autocorrelation_test(scipy.stats.zscore(beats))[0] < 1e-4


def test_block_sums_split_a_term_on_a_boundary():
    assert dependent_sums.compute_block_sums(np.array([1.0, 2.0, 4.0]), 2).tolist() == [2, 5]


def test_the_standard_error_grows_with_dependence(rng):
    independent, dependent = rng.normal(size=20_000), np.repeat(rng.normal(size=10_000), 2)
    assert dependent_sums.compute_standard_error(independent) == pytest.approx(20_000**0.5, rel=0.03)
    assert dependent_sums.compute_standard_error(dependent) == pytest.approx((1.75 * 20_000) ** 0.5, rel=0.03)


@pytest.mark.parametrize("success_count", [0, 7, 20])
def test_wilson_interval_agrees_with_scipy(success_count):
    expected = scipy.stats.binomtest(success_count, 20).proportion_ci(method="wilson")
    assert proportions.compute_wilson_interval(success_count / 20, 20) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("paired", [False, True])
def test_t_statistic_and_interval_agree_with_scipy(rng, paired):
    a, b = rng.normal(1, 3, 12), rng.normal(size=12 if paired else 7)
    expected = scipy.stats.ttest_rel(a, b) if paired else scipy.stats.ttest_ind(a, b, equal_var=False)
    actual = two_sample.PermutationTest(a[:, None], b[:, None], paired, 99, 0).compute_differences()
    assert actual.statistic == pytest.approx(expected.statistic)
    assert actual.interval[:, 0] == pytest.approx(expected.confidence_interval())
    assert actual.auc == pytest.approx(np.mean(a[:, None] > b))


@pytest.mark.parametrize("value", [0.0, 2.0])
def test_equal_constant_groups_have_no_difference(value):
    test = two_sample.PermutationTest(np.full((5, 1), value), np.full((4, 1), value), False, 99, 0)
    result = test.compute_differences()
    assert (result.statistic, test.compute_pvalues(), result.auc) == (0, 1, 0.5)
    assert result.interval[:, 0] == pytest.approx((0, 0), abs=1e-9)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stats.cumulant([1, 2, 3], 9), "order must be an integer from 1 to 8"),
        (lambda: stats.product_cumulant([1, 2, 3], [1, 2], 1, 1), "the same length"),
        (lambda: stats.c_n(1.0, 4), "between -1 and 1"),
        (lambda: stats.jarque_bera(np.ones(9)), "constant"),
        (lambda: stats.mmd_to_gaussian(np.eye(5)), "must be 1-D"),
        (lambda: stats.mmd_to_gaussian([1, 2, 3, 4], 0), "bandwidth"),
        (lambda: stats.hsic(range(9), range(8)), "the same length; got 9 and 8"),
        (lambda: stats.hsic(range(5), range(5)), "at least 6 samples"),
        (lambda: stats.hsic(range(9), range(9), method="exact"), "one of gamma, permutation"),
        (lambda: stats.hsic(range(9), range(9), bandwidth=1), "two positive numbers"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(arrowts.InputError, match=message):
        call()
