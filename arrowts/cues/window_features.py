"""The trunk of the series network: two ReLU layers on every window of a level, summed in bins of time.

Each window is read in four orientations: as it is, reversed, inverted, and both. The first layer is linear,
so it is applied once to each of the window's four parity components, and a Hadamard transform gives the
orientations. That takes a quarter of the multiplications.
"""

from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.cues import pyramid
from arrowts.cues.pyramid import RADIUS, Floats32, Level

ORIENTATION_COUNT = 4  # bit 0 of the index is reversal, and bit 1 inversion
TILE_LENGTH = 128  # windows, whose activations fit in the cache


def _list_components() -> tuple[Indices, Indices]:
    """Return (row, index, mirror row, mirror index, sign) of each input, and where each parity starts.

    An input is one sample of the window, plus or minus the sample that reversal puts in its position.
    """
    width = 2 * RADIUS
    pairs = [
        (row, i, row, width - i, 1) for row in (pyramid.VALUE, pyramid.HIGHPASS) for i in range(RADIUS + 1)
    ]
    pairs += [(pyramid.INCREMENT, i, pyramid.INCREMENT, width - 1 - i, -1) for i in range(RADIUS)]
    pairs += [(pyramid.FORWARD, i, pyramid.BACKWARD, width - i, 1) for i in range(width + 1)]
    envelope_pairs = [
        (row, i, row, width - i, 1)
        for row in range(pyramid.ENVELOPE, pyramid.ROW_COUNT)
        for i in range(0, RADIUS + 1, 1 if row == pyramid.ENVELOPE else 2)
    ]
    groups = [
        [(*pair[:4], pair[4] * parity) for pair in group if parity > 0 or pair[:2] != pair[2:4]]
        for group in (envelope_pairs, pairs)
        for parity in (1, -1)
    ]
    # Input 0 is the constant, which takes the role of the bias.
    return np.concatenate(groups), np.r_[0, 1 + np.cumsum([len(group) for group in groups])]


COMPONENTS, PARITY_EDGES = _list_components()
INPUT_COUNT = int(PARITY_EDGES[-1])


class Trunk(NamedTuple):
    """The weights of the two layers, of shapes (INPUT_COUNT, n_first) and (n_first, n_second)."""

    first: Floats32
    second: Floats32

    def sum_features(self, level: Level, bin_indices: Indices, bin_count: int) -> tuple[Floats, int]:
        """Return both layers' sums, as bins x orientations x features, and the number of gap-free windows.

        `bin_indices` has the bin of each sample of `level`, and -1 in a gap.
        """
        return _sum_features(level.rows, bin_indices, self.first, self.second, bin_count)


@kernel
def allocate_tile(first: Floats32, second: Floats32) -> tuple[Floats32, Floats32, Floats32]:
    """Return buffers for the inputs and for the activations of each layer."""
    return (
        np.zeros((len(first), TILE_LENGTH), np.float32),
        np.empty((ORIENTATION_COUNT, TILE_LENGTH, first.shape[1]), np.float32),
        np.empty((ORIENTATION_COUNT, TILE_LENGTH, second.shape[1]), np.float32),
    )


@kernel
def activate_tile(
    rows: Floats32,
    bin_indices: Indices,
    start: int,
    first: Floats32,
    second: Floats32,
    tile: tuple[Floats32, Floats32, Floats32],
) -> None:
    """Fill `tile` for the windows from `start` on. All inputs of a window with a gap are zero.

    The first layer is stored after its ReLU, and the second before.
    """
    inputs, hidden, output = tile
    count, mask = min(TILE_LENGTH, len(bin_indices) - 2 * RADIUS - start), inputs[0]
    for t in range(TILE_LENGTH):
        mask[t] = t < count
    for shift in range(2 * RADIUS + 1):
        shifted = bin_indices[start + shift :]
        for t in range(count):
            mask[t] = 0 if shifted[t] < 0 else mask[t]
    for index in range(len(COMPONENTS)):
        row, offset, mirror_row, mirror_offset, sign = COMPONENTS[index]
        samples, mirrored = rows[row, start + offset :], rows[mirror_row, start + mirror_offset :]
        component, factor = inputs[index + 1], np.float32(sign)
        for t in range(count):
            component[t] = (samples[t] + factor * mirrored[t]) * mask[t]
        for t in range(count, TILE_LENGTH):
            component[t] = 0
    for parity in range(ORIENTATION_COUNT):
        low, high = PARITY_EDGES[parity], PARITY_EDGES[parity + 1]
        np.dot(inputs[low:high].T, first[low:high], hidden[parity])
    apply_hadamard_transform(hidden, np.float32(0))
    np.dot(hidden.reshape(-1, len(second)), second, output.reshape(-1, second.shape[1]))


@kernel
def apply_hadamard_transform(x: Floats32, minimum: np.float32) -> None:
    """Transform the first axis, of length 4, in place, and clip the result at `minimum`."""
    a, b, c, d = x[0].reshape(-1), x[1].reshape(-1), x[2].reshape(-1), x[3].reshape(-1)
    for i in range(len(a)):
        a[i], b[i], c[i], d[i] = a[i] + b[i], a[i] - b[i], c[i] + d[i], c[i] - d[i]
    for i in range(len(a)):
        a[i], c[i] = max(a[i] + c[i], minimum), max(a[i] - c[i], minimum)
    for i in range(len(a)):
        b[i], d[i] = max(b[i] + d[i], minimum), max(b[i] - d[i], minimum)


@kernel
def _sum_features(
    rows: Floats32, bin_indices: Indices, first: Floats32, second: Floats32, bin_count: int
) -> tuple[Floats, int]:
    tile, first_size, second_size = allocate_tile(first, second), first.shape[1], second.shape[1]
    inputs, hidden, output = tile
    sums, window_count = np.zeros((bin_count, ORIENTATION_COUNT, first_size + second_size)), 0
    for start in range(0, len(bin_indices) - 2 * RADIUS, TILE_LENGTH):
        activate_tile(rows, bin_indices, start, first, second, tile)
        for t in range(TILE_LENGTH):
            if inputs[0, t]:
                window_count += 1
                bin_index = np.uintp(bin_indices[start + t + RADIUS])
                for orientation in range(ORIENTATION_COUNT):
                    for j in range(np.uintp(first_size)):
                        sums[bin_index, orientation, j] += hidden[orientation, t, j]
                    for j in range(np.uintp(second_size)):
                        sums[bin_index, orientation, np.uintp(first_size) + j] += max(
                            output[orientation, t, j], np.float32(0)
                        )
    return sums, window_count
