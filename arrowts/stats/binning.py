"""Sums over time bins that are symmetric under reversal. The sign-flip test merges bins into blocks."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel

Codes = NDArray[np.int32]
BIN_COUNT = 189  # odd, like every block count, so that the middle bin absorbs an odd remainder
ENERGY_FLOOR = 1e-6  # per sample; avoids division by zero when all products vanish


def compute_bin_edges(length: int, bin_count: int = BIN_COUNT) -> Indices:
    """Return the edges of an odd number of nearly equal bins that cover `length` samples."""
    return (np.arange(bin_count + 1) * length + bin_count // 2) // bin_count


get_cached_bin_edges = lru_cache(64)(compute_bin_edges)


def merge_bins(bin_sums: Floats, block_count: int) -> Floats:
    """Sum the rows of `bin_sums` into an odd number of blocks."""
    return np.add.reduceat(bin_sums, compute_bin_edges(len(bin_sums), block_count)[:-1])


def sum_terms_in_bins(terms: Floats, bin_count: int = BIN_COUNT) -> Floats:
    """Sum `terms` in each bin, ignoring NaN."""
    return _sum_terms(terms, get_cached_bin_edges(len(terms), bin_count))


def sum_scaled_products_in_bins(first: Floats, second: Floats, bin_count: int, out: Floats) -> None:
    """Sum ``first * second`` (no NaN) in each bin, divided by its overall L2 norm."""
    _sum_scaled_products(first, second, get_cached_bin_edges(len(first), bin_count), out)


def count_codes_in_bins(codes: Codes, code_count: int, bin_count: int = BIN_COUNT) -> Floats:
    """Return bins x `code_count` counts. The code -1 is not counted."""
    return _count_codes(codes, get_cached_bin_edges(len(codes), bin_count), code_count)


def sum_outer_products_in_bins(a: Floats, b: Floats, bin_count: int = BIN_COUNT) -> Floats:
    """Return bins x i x j of the summed ``a[i] * b[j]``, for rows without NaN."""
    return np.stack([a[:, i:j] @ b[:, i:j].T for i, j in pairwise(compute_bin_edges(a.shape[1], bin_count))])


@kernel
def _sum_terms(terms: Floats, edges: Indices) -> Floats:
    sums = np.zeros(len(edges) - 1)
    for bin_index in range(len(sums)):
        bin_terms, total = terms[edges[bin_index] : edges[bin_index + 1]], 0.0
        for t in range(len(bin_terms)):
            total += 0.0 if np.isnan(bin_terms[t]) else bin_terms[t]
        sums[bin_index] = total
    return sums


@kernel
def _sum_scaled_products(first: Floats, second: Floats, edges: Indices, out: Floats) -> None:
    squares = ENERGY_FLOOR * len(first)
    for bin_index in range(len(out)):
        total = 0.0
        for t in range(np.uintp(edges[bin_index]), np.uintp(edges[bin_index + 1])):
            term = first[t] * second[t]
            total, squares = total + term, squares + term * term
        out[bin_index] = total
    for bin_index in range(len(out)):
        out[bin_index] /= math.sqrt(squares)


@kernel
def _count_codes(codes: Codes, edges: Indices, code_count: int) -> Floats:
    counts, histogram = np.empty((len(edges) - 1, code_count)), np.zeros(code_count + 1, np.intp)
    for bin_index in range(len(counts)):
        for t in range(np.uintp(edges[bin_index]), np.uintp(edges[bin_index + 1])):
            histogram[np.uintp(codes[t] + 1)] += 1
        for code in range(code_count):
            counts[bin_index, code], histogram[code + 1] = histogram[code + 1], 0
    return counts
