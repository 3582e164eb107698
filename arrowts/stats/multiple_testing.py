"""Correction for multiple testing."""

import numpy as np
from numpy.typing import ArrayLike

from arrowts._utils.arrays import Floats


def compute_qvalues(pvalues: ArrayLike) -> Floats:
    """Return Benjamini-Hochberg adjusted p-values. NaN is not counted as a test, and stays NaN."""
    qvalues = np.array(pvalues, float)
    if qvalues.size > 1 and np.count_nonzero(valid_mask := ~np.isnan(qvalues)) > 1:
        from scipy.stats import false_discovery_control  # slow to import; a single test does not need it

        qvalues[valid_mask] = false_discovery_control(qvalues[valid_mask])
    return qvalues
