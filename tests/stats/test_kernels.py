"""The Numba kernels of `arrowts.stats`, against slow reference implementations."""

import numpy as np
import pytest
from numba import njit
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist, pdist

from arrowts.stats import (
    basis_functions,
    binning,
    block_sums,
    change_points,
    density,
    dependent_sums,
    gaussian_kernel,
    independence,
    interval_moments,
    kernel_features,
    noise_families,
    row_sums,
    sign_flip,
    signed_sums,
)
from tests.reference import kernels as reference
from tests.reference import sign_flips
from tests.support.twins import twin_of


@twin_of(gaussian_kernel.compute_kernel_means)
def test_kernel_means(rng):
    x = rng.standard_cauchy(300)
    assert_allclose(
        gaussian_kernel.compute_kernel_means(x),
        reference.compute_gaussian_kernel(x, 1).mean(axis=1),
        rtol=1e-9,
    )


@twin_of(gaussian_kernel.compute_gaussian_kernel_matrix, gaussian_kernel._factorise_kernel)
@pytest.mark.parametrize("dimensions", [1, 3])
def test_landmarks_reproduce_the_kernel(rng, dimensions):
    x = rng.normal(size=(80, dimensions))
    pivots, inverse_factor = gaussian_kernel.select_landmarks(x, 80)
    kernel_matrix = gaussian_kernel.compute_gaussian_kernel_matrix(x[pivots], x.T.copy())
    assert_allclose(kernel_matrix, np.exp(-cdist(x[pivots], x, "sqeuclidean") / 2), rtol=1e-12)
    values = inverse_factor @ kernel_matrix
    assert_allclose(values.T @ values, reference.compute_gaussian_kernel(x, 1), atol=2e-7)


@twin_of(gaussian_kernel._exp_negative)
def test_the_vectorised_exponential():
    values = np.linspace(0, gaussian_kernel.MAX_EXP_ARGUMENT, 10_001)
    assert_allclose([gaussian_kernel._exp_negative(x) for x in values], np.exp(-values), rtol=1e-13)
    assert gaussian_kernel._exp_negative(np.inf) == gaussian_kernel._exp_negative(
        gaussian_kernel.MAX_EXP_ARGUMENT
    )


@twin_of(
    interval_moments._find_occupied_intervals,
    interval_moments._assign_intervals,
    interval_moments._sum_powers,
    interval_moments._sum_cross_powers,
    interval_moments._convert_moments,
)
@pytest.mark.parametrize("seed", range(5))
def test_interval_moments_reproduce_the_kernels(seed):
    rng = np.random.default_rng(seed)
    x, y = rng.standard_cauchy((2, 150, 1))
    x[:30] += 1e5  # a second cluster, far beyond any grid
    f, g = (
        interval_moments.IntervalEncoding.from_values(x, 0.7),
        interval_moments.IntervalEncoding.from_values(y, 2.0),
    )
    k, other = reference.compute_gaussian_kernel(x, 0.7), reference.compute_gaussian_kernel(y, 2.0)
    for a, b, first, second in [(f, g, k, other), (f, f, k, k)]:
        cross, centred = interval_moments.sum_feature_products(a, b), first - first.mean(axis=0)
        expected = np.sum((centred - centred.mean(axis=1, keepdims=True)) * second)
        assert independence._compute_centred_trace(cross) == pytest.approx(expected, rel=1e-6)
        assert cross[:2, 0].tolist() == [150, np.sum(np.sort(first)[:, -2] < np.exp(-18))]


@twin_of(kernel_features._compute_nonzero_squared_distances)
@pytest.mark.parametrize("shape", [(30, 1), (31, 2), (2, 1), (3, 1)])
def test_the_median_of_unequal_pairs(rng, shape):
    x = np.round(rng.normal(size=shape), 1)
    squares = pdist(x, "sqeuclidean")
    assert_allclose(
        np.sort(kernel_features._compute_nonzero_squared_distances(x)), np.sort(squares[squares > 0])
    )
    assert_allclose(
        kernel_features._compute_median_bandwidth(x), np.sqrt(np.median(squares[squares > 0]) / 2)
    )


@twin_of(kernel_features._select_median_bandwidth)
@pytest.mark.parametrize("decimals", [0, 1, 9])
@pytest.mark.parametrize("size", [2, 3, 4, 5, 30, 100])
def test_median_selection_in_a_sorted_column(rng, size, decimals):
    for x in np.sort(rng.standard_cauchy((20, size, 1)).round(decimals), axis=1):
        squares = pdist(x, "sqeuclidean")
        expected = np.sqrt(np.median(squares[squares > 0]) / 2) if squares.any() else 0
        assert_allclose(kernel_features._select_median_bandwidth(x, np.arange(size), 1.0), expected)


def test_compiled_row_sums_match_python(rng):
    add_rows = row_sums.make_row_adder(3, 5)
    rows, weights, expected = rng.random((4, 5)), rng.random((3, 4)), np.ones((2, 6))
    expected[1, 1:] += weights[:, 2] @ rows[1:]
    for function in (add_rows, njit(lambda a, i, b, j, c, k, step: add_rows(a, i, b, j, c, k, step))):
        function(out := np.ones((2, 6)), 7, rows, 5, weights, 2, 4)
        assert_allclose(out, expected)


@twin_of(independence._compute_centred_trace, independence._compute_permutation_moments)
def test_the_centred_trace(rng):
    a, b = (rng.normal(size=(2 + rank, 20)) for rank in (3, 5))
    first, second = (features[2:].T @ features[2:] for features in (a, b))
    np.fill_diagonal(first, 1), np.fill_diagonal(second, 1)
    for features in (a, b):
        features[0], features[1] = 1, 1 - (features[2:] ** 2).sum(axis=0)
    centring_matrix = np.eye(20) - 1 / 20
    assert_allclose(
        independence._compute_centred_trace(a @ b.T),
        np.trace(first @ centring_matrix @ second @ centring_matrix),
    )
    centred = centring_matrix @ first @ centring_matrix
    trace, square_sum, diagonal_squares = np.trace(centred), np.sum(centred**2), 20 * centred.diagonal().var()
    assert_allclose(
        independence._compute_permutation_moments(a @ a.T, square_sum),
        (trace, square_sum - trace**2 / 19 - diagonal_squares * 20 / 18, diagonal_squares),
    )


@twin_of(dependent_sums._sum_blocks)
@pytest.mark.parametrize(("length", "blocks"), [(50, 7), (48, 16), (5, 9), (0, 3)])
def test_block_sums(rng, length, blocks):
    terms = np.where(rng.random(length) < 0.1, np.nan, rng.normal(size=length))
    subdivided = np.repeat(terms / blocks, blocks).reshape(blocks, length)
    assert_allclose(
        dependent_sums.compute_block_sums(terms, blocks), np.nansum(subdivided, axis=1), atol=1e-14
    )


@twin_of(density._compute_bin_position, density._compute_histograms, density._interpolate_table)
def test_linear_binning(rng):
    z, table = np.r_[rng.standard_t(2, 200), -1e9, 1e9], rng.normal(size=noise_families.DENSITY_BIN_COUNT)
    companded, centres = (
        z / (noise_families.COMPANDING_SCALE + abs(z)),
        (np.arange(noise_families.DENSITY_BIN_COUNT) + 0.5) / noise_families.DENSITY_BIN_COUNT * 2 - 1,
    )
    expected = [
        np.interp(companded, centres, spike).sum() for spike in np.eye(noise_families.DENSITY_BIN_COUNT)
    ]
    assert_allclose(density._compute_histograms(z[None])[0], expected, atol=1e-7)
    assert_allclose(density._interpolate_table(z, table), np.interp(companded, centres, table), atol=1e-7)


@twin_of(binning._sum_terms, binning._count_codes)
@pytest.mark.parametrize("n", [50, 1000])
def test_sums_in_bins(rng, n):
    def sum_in_bins(terms):
        return np.array(
            [np.nansum(part, axis=0) for part in np.split(terms, binning.compute_bin_edges(len(terms))[1:-1])]
        )

    assert np.array_equal(binning.compute_bin_edges(n), n - binning.compute_bin_edges(n)[::-1])
    terms, codes = np.where(rng.random(n) < 0.1, np.nan, rng.normal(size=n)), rng.integers(-1, 3, n)
    assert_allclose(binning.sum_terms_in_bins(terms), sum_in_bins(terms), atol=1e-12)
    assert_allclose(binning.count_codes_in_bins(codes, 3), sum_in_bins(codes[:, None] == np.arange(3)))


@twin_of(
    sign_flip._centre_rows,
    sign_flip._sum_squared_autocorrelations,
    sign_flip._fit_blocks,
    sign_flip._choose_block_counts,
)
def test_correlation_times_and_block_counts(rng):
    z = np.array([np.convolve(rng.normal(size=400), np.hanning(width), "same") for width in (3, 20, 60, 20)])
    z[3], z[3, 100] = np.round(z[3]), np.nan
    increments = np.diff(z)
    power = (
        np.abs(np.fft.rfft(np.nan_to_num(increments - np.nanmean(increments, 1, keepdims=True)), 400)) ** 2
    )
    times = np.mean(power**2, axis=1) / np.mean(power, axis=1) ** 2 / 2
    assert_allclose(sign_flip.estimate_correlation_time(1e200 * z, of_increments=True), times)
    assert_allclose(sign_flip.estimate_correlation_time(increments[1]), times[1])
    oscillations = [np.count_nonzero(np.diff(d[np.abs(d) > 0] > 0)) // 2 | 1 for d in increments]
    for scaled_times in (times, times / 100):
        counts = np.clip(400 / (2 * np.maximum(scaled_times, 2)), 15, 63).astype(int) | 1
        assert np.array_equal(
            sign_flip.choose_block_counts(z[:, None], 2, scaled_times), np.minimum(counts, oscillations)
        )


@twin_of(
    block_sums._merge_into_blocks,
    signed_sums._estimate_inflation,
    signed_sums._extract_words,
    signed_sums._arrange_blocks,
    signed_sums._sum_with_signs,
    signed_sums._compute_signed_sums,
    signed_sums._reduce_signed_sums,
    signed_sums._fill_half_table,
    signed_sums._add_table_rows,
    signed_sums._decode_group,
    signed_sums._exp2,
)
@pytest.mark.parametrize("is_weighted", [False, True])
def test_blocks_and_signed_sums(rng, is_weighted):
    max_counts, signs = np.array([63, 63, 9, 189, 71, 63, 3]), signed_sums.Signs(3, 40)
    bin_sums = rng.normal(size=(7, 11, 189))
    bin_sums[1] = np.cumsum(bin_sums[1], axis=1)  # serial correlation lowers its block count
    all_weights = rng.random((7, 11)) if is_weighted else None
    blocks = block_sums.merge_into_blocks(bin_sums, max_counts, 15, all_weights, 1.0)
    assert blocks.counts[1] == 15
    for row, max_count in enumerate(max_counts):
        weights = all_weights[row] if is_weighted else None
        sums = sign_flips.choose_blocks(bin_sums[row].T, max_count, 15, weights)
        assert_allclose(blocks.sums[row, :, : blocks.counts[row]].T, sums)
        gram = sign_flips.compute_gram(sums, weights)
        matrix, normalized = sign_flips.draw_signs(3, 40, gram), sign_flips.normalize_blocks(sums)
        inflation, z = sign_flips.estimate_inflation(gram, matrix), matrix @ normalized
        noise = np.vstack([sums.sum(axis=0), matrix[1:] @ sign_flips.centre_blocks(sums)])
        peaks, energies, observed_inflation = signed_sums.reduce_signed_sums(blocks, signs, True)
        assert_allclose(
            [peaks[row], energies[row]], [np.abs(noise).max(axis=1), np.sum(noise**2, axis=1)], 1e-5, 1e-5
        )
        if is_weighted:
            strengths, variances = weights * np.exp(0.35 * z[0] ** 2), inflation * np.r_[1.1, np.ones(40)]
            reduced = np.array(signed_sums.reduce_signed_sums(blocks, signs, False, all_weights, 0.1))
            expected = [np.exp(0.35 * z**2 / variances[:, None]) @ weights, z**2 @ weights, variances]
            assert_allclose(reduced[:, row], expected, rtol=1e-5)
        else:
            strengths = np.abs(noise[0])
            actual, actual_inflation = signed_sums.compute_signed_sums(blocks, signs, range(5, 41), False)
            assert_allclose(actual[row].T, matrix[5:] @ sums, atol=1e-10)
            assert_allclose(actual_inflation[row], inflation[5:])
            actual, observed_inflation = signed_sums.compute_signed_sums(blocks, signs, range(41), True)
            assert_allclose(actual[row].T, noise, atol=1e-10)
        assert_allclose(observed_inflation[row, 0], inflation[0])
        assert blocks.strongest_features[row] == strengths.argmax()
        assert_allclose(blocks.moments[row, block_sums.STRONGEST_Z], z[0, strengths.argmax()])


@twin_of(basis_functions.compute_exponentially_weighted_sums)
def test_exponentially_weighted_sums():
    x, valid_mask = np.array([1.0, 2, 0, 4, 0]), np.array([1.0, 1, 0, 1, 1])
    assert basis_functions.compute_exponentially_weighted_sums(
        x, 2 * x, valid_mask, valid_mask, 0.5, np.empty((2, 5))
    ).tolist() == [
        [0, 1, 2.5, 0, 4],
        [4, 0, 8, 0, 0],
    ]


@twin_of(gaussian_kernel.compute_mirror_contrasts)
@pytest.mark.parametrize("length", [2, 3, 4, 7])
def test_diks_sums(rng, length):
    v, edges = rng.normal(size=(20, length)), np.array([0, 7, 8, 20])
    contrast = np.exp(-cdist(v, v, "sqeuclidean")) - np.exp(-cdist(v, v[:, ::-1], "sqeuclidean"))
    expected = np.add.reduceat(np.add.reduceat(contrast, edges[:-1]), edges[:-1], axis=1)
    assert_allclose(
        gaussian_kernel.compute_mirror_contrasts(v.T.copy(), edges), np.tril(expected), atol=1e-10
    )


@twin_of(change_points._find_best_flip)
def test_best_flip(rng):
    blocks, order = rng.normal(size=(12, 3)), rng.permutation(12)

    def compute_gain(start, stop):
        signs = np.where((start <= np.arange(12)) & (np.arange(12) < stop), -1, 1)
        return np.sum((signs @ blocks[order]) ** 2) - np.sum(blocks.sum(axis=0) ** 2)

    best, start, stop = change_points._find_best_flip(blocks @ blocks.T, order)
    assert best == pytest.approx(max(compute_gain(i, j) for j in range(13) for i in range(j)))
    assert best == pytest.approx(compute_gain(start, stop))
