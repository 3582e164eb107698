"""The steps that both trainers of `auto` take: loading an item, logistic regression and calibration."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts.classification.models.calibration import fit_platt_scaling
from arrowts.classification.models.gated_logistic import compute_calibration_slope
from arrowts.io.clip import Video
from arrowts.io.conversion import load_signals, prefix_errors_with_path
from arrowts.io.recording import Recording
from arrowts.reversibility.mains_filter import MainsFilter

MIN_VALIDATION_GROUPS = 5
MAX_LOGIT = 4.0  # in every context, some recordings have cues of the opposite sign
CONSTANT_GATE_PENALTY, RBF_GATE_PENALTY = 0.5, 10.0  # L2 penalties on the calibration coefficients
OOD_QUANTILE = 0.99  # the quantile of holdout distances beyond which an input is out of distribution


@contextmanager
def open_training_item(item: Any, kind: str) -> Iterator[Recording | Video]:
    """Yield a clip, or a recording in memory without mains hum. An error names the item's path."""
    source = load_signals(item)
    with prefix_errors_with_path(item):
        if isinstance(source, Recording) != (kind == "series"):
            raise InputError(f"a model learns from series or from video, and the first item is a {kind}")
        yield (
            Recording(MainsFilter().apply(source.loaded().channels))
            if isinstance(source, Recording)
            else source
        )


def fit_logistic_regression(
    regression: LogisticRegression, design: NDArray[Any], forward_weights: Floats, backward_weights: Floats
) -> Floats:
    """Return the coefficients for rows that have a sample weight in each class.

    Without an intercept, a negated row with the other label is the same example. So the first row, split in
    two, supplies the second class that scikit-learn requires.
    """
    backward_rows = np.flatnonzero(backward_weights)
    rows = np.vstack([design, -design[backward_rows], -design[:1]])
    weights = np.r_[forward_weights, backward_weights[backward_rows], forward_weights[0] / 2]
    weights[0] /= 2
    return regression.fit(rows, np.r_[np.ones(len(rows) - 1), 0], weights).coef_[0].astype(float)


def fit_calibration(
    scores: Floats, activations: Floats, sample_weights: Floats, max_logit: float = MAX_LOGIT
) -> tuple[Floats, float]:
    """Return the coefficients and the loss of Platt scaling with a gated slope and a soft-clipped logit."""

    def compute_logits(coefs: Floats) -> tuple[Floats, Floats]:
        unclipped = scores * compute_calibration_slope(activations, coefs)
        ratio = np.tanh(unclipped / max_logit)
        return max_logit * ratio, ((1 - ratio**2) * unclipped)[:, None] * activations

    penalties = np.r_[CONSTANT_GATE_PENALTY, np.full(activations.shape[1] - 1, RBF_GATE_PENALTY)]
    return fit_platt_scaling(compute_logits, sample_weights, penalties)
