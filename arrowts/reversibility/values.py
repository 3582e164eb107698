"""The published value of a measure, pooled over channels or chunks."""

import math
from collections.abc import Sequence

import numpy as np


def average_values(values: Sequence[float], weights: Sequence[float] | None = None) -> float:
    """Return the mean of the values that are not NaN, or NaN if there are none."""
    if not (is_defined := ~np.isnan(values)).any():
        return math.nan
    defined_weights = None if weights is None else np.compress(is_defined, weights)
    return float(np.average(np.compress(is_defined, values), weights=defined_weights))
