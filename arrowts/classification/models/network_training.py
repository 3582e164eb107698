"""Fitting the last layer of the series network to a user's recordings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError
from arrowts.classification.models.auto_series import score_channels
from arrowts.classification.models.fitting import (
    MIN_VALIDATION_GROUPS,
    OOD_QUANTILE,
    fit_calibration,
    fit_logistic_regression,
    open_training_item,
)
from arrowts.classification.models.interface import TrainingConfig
from arrowts.classification.models.network_model import (
    NetworkFeatures,
    NetworkModel,
    compute_landmark_distance,
    compute_linear_inputs,
)
from arrowts.classification.models.series_network import compute_last_layer_inputs
from arrowts.classification.models.splits import VALIDATION_FOLD_COUNT, make_grouped_folds
from arrowts.classification.models.storage import load_pretrained_model
from arrowts.io.recording import Recording
from arrowts.stats.proportions import score_correctness

C_GRID = (1.0, 4.0, 16.0)  # inverse L2 penalties, for rows whose root mean square norm is 1
DEFAULT_C = 4.0  # where one group leaves no holdout set
PRIOR_SCALE = 30.0  # on an input whose weight has its own prior, so that the L2 penalty is negligible
PRIOR_LOGIT, PRIOR_COUNT = 2.0, 10.0  # the pseudo-observations that centre such a weight on 1
MAX_LANDMARKS, ROWS_PER_LANDMARK = 32, 12
OOD_MARGIN = 2.0  # on the holdout distance, since a quantile of few recordings is too low


class NetworkTrainer:
    """The `Trainer` of a `NetworkModel`. Without `start`, only the last layer is learnt from zero."""

    def __init__(self, config: TrainingConfig, start: NetworkModel | None) -> None:
        self.config, self._has_start = config, start is not None
        self._base = start or cast(NetworkModel, load_pretrained_model("auto-series"))

    def extract_features(self, item: Any) -> NetworkFeatures:
        """Return a recording's inputs to the weights that are fitted, pooled as its verdict pools them."""
        network = self._base.network

        def compute_inputs(values: Floats, _: Any) -> tuple[Any, Floats]:
            activations = network.compute_activations(values, 1)
            return compute_last_layer_inputs(activations).astype(np.float32), activations.context

        with open_training_item(item, "series") as source:
            recording = cast(Recording, source)
            channels = score_channels(self._base.linear_rule, compute_inputs, recording, self.config.options)
        evidence = [channel.evidence for channel in channels if channel.evidence is not None]
        if not evidence:
            return NetworkFeatures(recording, np.empty(0), np.empty(0), np.empty(0))
        inputs, contexts = map(np.array, zip(*evidence, strict=True))
        results = [channel.linear for channel in channels]
        linear = results[0].verdict if len(results) == 1 else self._base.linear_rule.pool(results, ())
        network_inputs = inputs.mean(axis=0) * len(inputs) ** self._base.pooling_exponent
        return NetworkFeatures(
            recording, network_inputs, compute_linear_inputs(linear, len(inputs)), contexts
        )

    def fit(
        self,
        features: Sequence[NetworkFeatures],
        signs: Floats,
        groups: Indices,
        *,
        single_split: bool = False,
    ) -> NetworkModel:
        """Select C and calibrate on grouped folds, then fit to all items."""
        indices = [index for index, item in enumerate(features) if len(item.contexts)]
        if not indices:
            raise InputError("nothing moves or varies in any item, so there are no features to fit")
        features, signs, groups = [features[index] for index in indices], signs[indices], groups[indices]
        regression = _LastLayerRegression(self._base, features, signs, self._has_start)
        folds, ones = make_grouped_folds(groups, VALIDATION_FOLD_COUNT), np.ones(len(signs))
        scores = np.zeros((len(C_GRID), len(signs)))
        for train, test in folds:
            scores[:, test] = [regression.design[test] @ regression.fit_coefs(train, c) for c in C_GRID]
        calibrations = [fit_calibration(row, ones[:, None], ones) for row in scores]
        best = int(np.argmin([loss for _, loss in calibrations])) if folds else C_GRID.index(DEFAULT_C)
        accuracy, group_count = float(score_correctness(scores[best]).mean()), len(np.unique(groups))
        model = replace(
            regression.make_model(regression.fit_coefs(np.arange(len(signs)), C_GRID[best])),
            slope=float(np.exp(calibrations[best][0][0])),
            passed_validation=group_count >= MIN_VALIDATION_GROUPS and accuracy > 0.5,
            record={"groups": group_count, "C": C_GRID[best], "right": accuracy if folds else None},
        )
        if self._has_start and not len(model.landmarks):
            return model

        def stack_contexts(rows: Any) -> Floats:
            return np.vstack([features[row].contexts for row in rows])

        distances = [
            compute_landmark_distance(stack_contexts(test), self._fit_landmarks(stack_contexts(train)))
            for train, test in folds
        ]
        threshold = OOD_MARGIN * float(np.quantile(np.concatenate(distances), OOD_QUANTILE)) if folds else 0.0
        landmarks = np.vstack([model.landmarks, self._fit_landmarks(stack_contexts(range(len(signs))))])
        return replace(model, landmarks=landmarks, ood_threshold=max(threshold, model.ood_threshold))

    def _fit_landmarks(self, contexts: Floats) -> Floats:
        count = min(max(len(np.unique(contexts, axis=0)) // ROWS_PER_LANDMARK, 1), MAX_LANDMARKS)
        return KMeans(count, n_init=1, random_state=self.config.seed).fit(contexts).cluster_centers_


class _LastLayerRegression:
    """Logistic regression for a change of the last layer, and for a factor on each part of the base model.

    The first two columns of `design` are the base model's linear evidence and network score. With no
    intercept the model stays antisymmetric, so every row is oriented forward.
    """

    def __init__(
        self, base: NetworkModel, features: Sequence[NetworkFeatures], signs: Floats, has_start: bool
    ) -> None:
        self._base, self._start_layer = base, base.slope * has_start * base.network.get_last_layer()
        inputs = np.array([item.network_inputs for item in features]) * signs[:, None].astype(np.float32)
        linear = (
            np.array([item.linear_inputs for item in features]) @ base.linear_weights * base.slope * signs
        )
        self._norm = float(np.sqrt(np.vecdot(inputs, inputs).mean())) or 1.0
        # The solution lies in the span of the rows, which are usually far fewer than the weights.
        self._basis, coordinates = np.linalg.qr(inputs.T / self._norm)
        self.design = np.c_[PRIOR_SCALE * linear, PRIOR_SCALE * inputs @ self._start_layer, coordinates.T]

    def fit_coefs(self, rows: Indices, inverse_penalty: float) -> Floats:
        """Return the coefficients of `design`, fitted to `rows`."""
        design = np.vstack([self.design[rows], PRIOR_SCALE * PRIOR_LOGIT * np.eye(2, self.design.shape[1])])
        forward = np.r_[np.ones(len(rows)), [PRIOR_COUNT * expit(PRIOR_LOGIT)] * 2]
        backward = np.r_[np.zeros(len(rows)), [PRIOR_COUNT * expit(-PRIOR_LOGIT)] * 2]
        regression = LogisticRegression(alpha=1 / inverse_penalty, fit_intercept=False, max_iter=1000)
        return fit_logistic_regression(regression, design, forward, backward)

    def make_model(self, coefs: Floats) -> NetworkModel:
        """Return the base model with the weights that `coefs` imply."""
        base, (linear_factor, start_factor) = self._base, PRIOR_SCALE * coefs[:2]
        last_layer = start_factor * self._start_layer + self._basis @ coefs[2:] / self._norm
        return replace(
            base,
            network=base.network.replace_last_layer(last_layer.astype(np.float32).astype(float)),
            linear_weights=linear_factor * base.slope * base.linear_weights,
        )
