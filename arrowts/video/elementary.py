"""Elementary functions that kernels inline, so that their loops vectorise."""

import numpy as np
from numba.extending import register_jitable

from arrowts._utils.jit import FASTMATH

TANH_LIMIT = np.float32(4.97)  # where the approximant reaches 1


@register_jitable(fastmath=FASTMATH, error_model="numpy", forceinline=True)  # type: ignore[untyped-decorator]
def compute_tanh(x: np.float32) -> np.float32:
    """Return the [7/6] Pade approximant of tanh. Its error is under 1e-4."""
    x = min(max(x, -TANH_LIMIT), TANH_LIMIT)
    square = x * x
    numerator = np.float32(135135) + square * (np.float32(17325) + square * (np.float32(378) + square))
    denominator = np.float32(62370) + square * (np.float32(3150) + square * np.float32(28))
    return x * numerator / (np.float32(135135) + square * denominator)
