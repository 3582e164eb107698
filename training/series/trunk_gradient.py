"""The trunk as a PyTorch operation. Its forward pass is the inference kernel, and tiles stay in the cache."""

import numba
import numpy as np
import torch

from arrowts._utils.jit import FASTMATH
from arrowts.cues.pyramid import LEVEL_COUNT, RADIUS
from arrowts.cues.window_features import (
    ORIENTATION_COUNT,
    PARITY_EDGES,
    TILE_LENGTH,
    Trunk,
    activate_tile,
    allocate_tile,
    apply_hadamard_transform,
)

MAX_TILES = 4  # of a level, drawn at random for an unbiased estimate of the gradient


@numba.njit(fastmath=FASTMATH)  # not cached, since it calls kernels of another file
def accumulate_gradients(rows, bin_indices, starts, first, second, upstream, first_gradient, second_gradient):
    """Add the gradients of ``sum(upstream * sums)`` over the tiles at `starts`."""
    tile, size = allocate_tile(first, second), first.shape[1]
    inputs, hidden, output = tile
    deltas = np.empty_like(hidden)
    flat_hidden, flat_deltas = hidden.reshape(-1, size), deltas.reshape(-1, size)
    flat_output = output.reshape(-1, second.shape[1])
    for start in starts:
        activate_tile(rows, bin_indices, start, first, second, tile)
        for orientation in range(ORIENTATION_COUNT):
            weights = upstream[orientation, size:]
            for t in range(TILE_LENGTH):
                for j in range(len(weights)):
                    output[orientation, t, j] = weights[j] * np.float32(output[orientation, t, j] > 0)
        second_gradient += flat_hidden.T @ flat_output
        np.dot(flat_output, second.T, flat_deltas)
        for orientation in range(ORIENTATION_COUNT):
            for t in range(TILE_LENGTH):
                for j in range(size):
                    total = deltas[orientation, t, j] + upstream[orientation, j]
                    deltas[orientation, t, j] = total * np.float32(hidden[orientation, t, j] > 0)
        apply_hadamard_transform(deltas, np.float32(-np.inf))
        for parity in range(ORIENTATION_COUNT):
            low, high = PARITY_EDGES[parity], PARITY_EDGES[parity + 1]
            first_gradient[low:high] += inputs[low:high] @ deltas[parity]


def sum_pyramid_features(trunk, pyramids):
    """Return examples x levels x orientations x features, and the window counts of the levels."""
    feature_count = trunk.first.shape[1] + trunk.second.shape[1]
    sums = np.zeros((len(pyramids), LEVEL_COUNT, ORIENTATION_COUNT, feature_count), np.float32)
    counts = np.zeros(sums.shape[:2], np.float32)
    for i, levels in enumerate(pyramids):
        for j, (level, bin_indices) in enumerate(levels):
            sums[i, j], counts[i, j] = trunk.sum_features(level, bin_indices, 1)
    return sums, counts


class TrunkFunction(torch.autograd.Function):
    @staticmethod
    def forward(ctx, first, second, pyramids, rng):
        ctx.trunk, ctx.pyramids, ctx.rng = (
            Trunk(first.detach().numpy(), second.detach().numpy()),
            pyramids,
            rng,
        )
        sums, counts = map(torch.from_numpy, sum_pyramid_features(ctx.trunk, pyramids))
        ctx.mark_non_differentiable(counts)
        return sums, counts

    @staticmethod
    def backward(ctx, upstream, _):
        gradients = [np.zeros_like(weights) for weights in ctx.trunk]
        for levels, level_gradients in zip(ctx.pyramids, upstream.contiguous().numpy(), strict=True):
            for (level, bin_indices), gradient in zip(levels, level_gradients, strict=False):
                starts = np.arange(0, len(bin_indices) - 2 * RADIUS, TILE_LENGTH)
                if len(starts) > MAX_TILES:
                    gradient = gradient * (len(starts) / MAX_TILES)
                    starts = ctx.rng.permutation(starts)[:MAX_TILES]
                accumulate_gradients(level.rows, bin_indices, starts, *ctx.trunk, gradient, *gradients)
        return *map(torch.from_numpy, gradients), None, None
