"""Block sums, standard errors and z-scores for sums of dependent, heavy-tailed terms."""

from functools import lru_cache
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel

BARTLETT_BANDWIDTH = 4
COSINE_COUNT = 8


def compute_block_sums(terms: Floats, block_count: int) -> Floats:
    """Sum `terms` over `block_count` blocks of equal duration, ignoring NaN.

    A term on a boundary is split between its two blocks, so reversed terms give reversed sums.
    """
    return _sum_blocks(np.ascontiguousarray(terms, np.float64), block_count)


@kernel
def _sum_blocks(terms: Floats, block_count: int) -> Floats:
    sums, length = np.zeros(block_count), len(terms)
    for block in range(block_count):
        start, stop = block * length, (block + 1) * length  # in units of 1 / block_count terms
        for t in range(start // block_count, (stop + block_count - 1) // block_count):
            if not np.isnan(terms[t]):
                sums[block] += (
                    terms[t] * (min(stop, (t + 1) * block_count) - max(start, t * block_count)) / block_count
                )
    return sums


def compute_standard_error(terms: Floats) -> Any:
    """Return the standard error of each row's sum, under the null of sign-symmetric terms.

    It is the larger of the root sum of squares, which bounds the influence of one large term, and the
    Bartlett (Newey-West) estimate, which allows for serial correlation. Both are invariant under reversal.
    """
    length = terms.shape[-1]
    centred = terms - terms.sum(axis=-1, keepdims=True) / max(length, 1)
    moving_sums = np.zeros((*terms.shape[:-1], length + BARTLETT_BANDWIDTH - 1))
    for shift in range(BARTLETT_BANDWIDTH):
        moving_sums[..., shift : shift + length] += centred
    return np.sqrt(
        np.maximum(np.vecdot(terms, terms), np.vecdot(moving_sums, moving_sums) / BARTLETT_BANDWIDTH)
    )


def compute_z_score(terms: Floats) -> float:
    """Return the sum of `terms` divided by its standard error."""
    error = compute_standard_error(terms)
    return float(terms.sum() / error) if error else 0.0


def compute_cosine_z_score(terms: Floats) -> Any:
    """Return each row's sum over its equal-weighted cosine standard error, or 0 for a row of zeros.

    The long-run variance is the mean square of the lowest `COSINE_COUNT` cosine coefficients, so terms that
    telescope or oscillate do not inflate it. Under the null the result is about Student's t with as many
    degrees of freedom (Mueller and Watson 2015, "Low-frequency econometrics").
    """
    coefs = terms @ _compute_cosine_basis(terms.shape[-1])
    errors = np.sqrt(2 * np.vecdot(coefs, coefs) / COSINE_COUNT)
    return terms.sum(axis=-1) / np.where(errors, errors, np.inf)


@lru_cache(4)
def _compute_cosine_basis(length: int) -> Floats:
    return np.cos(np.pi * (np.arange(length)[:, None] + 0.5) / length * np.arange(1, COSINE_COUNT + 1))
