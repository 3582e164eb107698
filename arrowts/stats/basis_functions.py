"""Exponentially weighted sums of a series, from which features are built."""

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel


@kernel
def compute_exponentially_weighted_sums(
    forward: Floats, backward: Floats, forward_mask: Floats, backward_mask: Floats, decay: float, sums: Floats
) -> Floats:
    """Return exponentially weighted sums of `forward` before, and `backward` after, each sample.

    They are written to the two rows of `sums`. The weight is multiplied by `decay` at each step, and a zero
    in a mask resets its sum. Both recurrences are latency-bound, so one loop interleaves them.
    """
    before, after, last = 0.0, 0.0, len(forward) - 1
    for t in range(len(forward)):
        forward_index, backward_index = np.uintp(t), np.uintp(last - t)
        sums[0, forward_index], sums[1, backward_index] = before, after
        before = before * (decay * forward_mask[forward_index]) + forward[forward_index]
        after = after * (decay * backward_mask[backward_index]) + backward[backward_index]
    return sums
