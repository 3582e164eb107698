"""Preprocessing of a channel for a linear model."""

import numpy as np

from arrowts._utils.arrays import Floats, find_runs, standardise
from arrowts.linear.input_checks import DETERMINISTIC_REASON, DegenerateInputError, mask_unusable_samples
from arrowts.linear.lags import compute_variance
from arrowts.linear.trends import ROUNDING_VARIANCE, extract_stationary_component

DETRENDING_PREFIX = "after removing"


def preprocess_series(values: Floats, remarks: list[str]) -> Floats:
    """Return the standardised, stationary component of a channel, and append each step to `remarks`."""
    values = mask_unusable_samples(values, remarks)
    segments = find_runs(~np.isnan(values))
    stationary, removed_components = extract_stationary_component(
        standardise(values[segments[0, 0] : segments[-1, 1]])
    )
    if removed_components:
        remarks.append(f"{DETRENDING_PREFIX} {' and '.join(removed_components)}")
    if compute_variance(stationary) < ROUNDING_VARIANCE:
        raise DegenerateInputError(DETERMINISTIC_REASON)
    return np.pad(
        standardise(stationary), (segments[0, 0], len(values) - segments[-1, 1]), constant_values=np.nan
    )
