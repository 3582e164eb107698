"""Change point detection: the times at which time-antisymmetric terms change sign."""

from functools import lru_cache

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.stats.binning import compute_bin_edges, merge_bins

MAX_BLOCKS, MAX_FLIPS = 315, 6
PERMUTATION_COUNT, GAIN_MARGIN = 25, 1.2
MIN_MIRROR_COSINE = 0.6  # minimum cosine between the unflipped total and the negated flipped total
MIN_GAIN = 0.1  # as a fraction of the squared norm of the total
NORM_FLOOR = 1e-12


def detect_change_points(
    terms: Floats, min_segment_length: int = 1, weights: Floats | float = 1.0, margin: float = GAIN_MARGIN
) -> list[int]:
    """Return the time steps at which `terms`, features x time, jointly change sign.

    The search is greedy. A segment is negated if that increases the squared norm of the total by more than
    `margin` times the largest gain under random permutations of the blocks. The change points are kept only
    if the flipped and unflipped totals point in opposite directions, which excludes a mere change of regime,
    and if every segment has at least `min_segment_length` steps. `weights` is the weight of each feature.
    """
    step_count = terms.shape[1]
    edges = (
        compute_bin_edges(step_count, MAX_BLOCKS) if step_count > MAX_BLOCKS else np.arange(step_count + 1)
    )
    blocks = merge_bins(terms.T, MAX_BLOCKS).T if step_count > MAX_BLOCKS else terms
    return search_block_gram(compute_block_gram(blocks, weights), edges, min_segment_length, margin)


def compute_block_gram(blocks: Floats, weights: Floats | float = 1.0) -> Floats:
    """Return the inner products of the columns of features x blocks, with each row of norm `weights`**0.5."""
    scaled = blocks.T * (np.sqrt(weights) / (np.sqrt(np.einsum("ij,ij->i", blocks, blocks)) + NORM_FLOOR))
    return scaled @ scaled.T


def search_block_gram(gram: Floats, edges: Indices, min_segment_length: int, margin: float) -> list[int]:
    """Run `detect_change_points` on a sum of `compute_block_gram` results. `edges` bound the blocks."""
    signs = np.ones(len(gram))
    gram = gram - np.diag(gram.diagonal())  # a block's product with itself does not depend on its sign
    for _ in range(MAX_FLIPS):
        signed_gram = gram * np.outer(signs, signs)
        gain, start, stop = _find_best_flip(signed_gram, np.arange(len(signed_gram)))
        if gain <= MIN_GAIN * abs(signed_gram.sum()) or _is_attained_by_permutation(
            signed_gram, gain / margin
        ):
            break
        signs[start:stop] *= -1
    change_points = edges[1 + np.flatnonzero(np.diff(signs))]
    sign_masks = np.array([signs > 0, signs < 0], float)
    (first, between), (_, second) = sign_masks @ gram @ sign_masks.T
    is_mirror = min(first, second) > 0 and between < -MIN_MIRROR_COSINE * np.sqrt(first * second)
    return (
        change_points.tolist()
        if is_mirror and np.diff(np.r_[0, change_points, edges[-1]]).min() >= min_segment_length
        else []
    )


def _is_attained_by_permutation(gram: Floats, gain: float) -> bool:
    """Return whether any permutation of the blocks attains `gain`."""
    return any(_find_best_flip(gram, order)[0] >= gain for order in _draw_permutations(len(gram)))


@lru_cache(8)
def _draw_permutations(block_count: int) -> list[Indices]:
    rng = np.random.default_rng(0)
    orders = [rng.permutation(block_count) for _ in range(PERMUTATION_COUNT)]
    # Each permutation is paired with its mirror image, for invariance under time reversal.
    return [permutation for order in orders for permutation in (order, block_count - 1 - order)]


@kernel
def _find_best_flip(gram: Floats, order: Indices) -> tuple[float, int, int]:
    """Return (gain, start, stop) of the run of blocks whose negation maximises the sum of `gram`."""
    size = len(order)
    sums = np.zeros((size + 1, size + 1))
    for i in range(size):
        running = 0.0
        for j in range(size):
            running += gram[order[i], order[j]]
            sums[i + 1, j + 1] = sums[i, j + 1] + running
    best = (0.0, 0, 0)
    for start in range(size):
        for stop in range(start + 1, size + 1):
            within = sums[start, start] + sums[stop, stop] - 2 * sums[start, stop]
            gain = 4 * (within - sums[size, stop] + sums[size, start])
            if gain > best[0]:
                best = (gain, start, stop)
    return best
