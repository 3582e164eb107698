"""Fitting a `GatedLogisticModel`: the cue weights, and Platt scaling on out-of-fold scores."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import block_diag
from scipy.special import expit
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError
from arrowts.classification.models.feature_cache import load_or_compute_shot_terms
from arrowts.classification.models.fitting import (
    MAX_LOGIT,
    MIN_VALIDATION_GROUPS,
    OOD_QUANTILE,
    fit_calibration,
    fit_logistic_regression,
    open_training_item,
)
from arrowts.classification.models.gated_logistic import (
    GatedLogisticModel,
    RbfGating,
    get_front_end,
)
from arrowts.classification.models.interface import TrainingConfig
from arrowts.classification.models.splits import VALIDATION_FOLD_COUNT, make_grouped_folds
from arrowts.cues.feature_set import FeatureSchema, FeatureSet
from arrowts.io.recording import Recording
from arrowts.stats.proportions import score_correctness

MAX_LANDMARKS, ROWS_PER_LANDMARK = 32, 12
MIN_CONTEXT_SCALE = 0.02
WHITENING_RIDGE = 1e-3  # added to the eigenvalues of the landmarks' kernel matrix
C_GRID = (0.3, 1.0, 3.0, 10.0, 30.0)  # inverse L2 penalties
COMMON_FRACTION_GRID = (0.15, 0.85)  # the fraction of a weight's prior variance on the constant gate
HYPERPARAMETER_GRID = list(product(COMMON_FRACTION_GRID, C_GRID))
DEFAULT_HYPERPARAMETERS = (0.85, 3.0)  # where one group leaves no holdout set
START_PSEUDO_COUNT = 4.0  # the total sample weight of the initial model's predictions
START_FEATURE_SCALE = 3.0  # on the initial model's score as a feature, so that it is barely penalised
MAX_OVERRIDE_ERROR_RATE = 0.2  # on the training data; above it, the override is only one cue among others


class GatedLogisticTrainer:
    """The `Trainer` of a `GatedLogisticModel` for one `kind` of input."""

    def __init__(self, config: TrainingConfig, kind: str, start: GatedLogisticModel | None) -> None:
        self.config, self._kind, self._start = config, kind, start

    def extract_features(self, item: Any) -> Any:
        """Return the `SeriesFeatures` of a recording, or the `ShotTerms` of each shot of a clip."""
        with open_training_item(item, self._kind) as source:
            if isinstance(source, Recording):
                return get_front_end(self._kind).extract_features(source, self.config.options)
            return load_or_compute_shot_terms(item, source, self.config.cache_directory, use_tile=False)

    def fit(
        self, features: Sequence[Any], signs: Floats, groups: Indices, *, single_split: bool = False
    ) -> GatedLogisticModel:
        """Fit the model, always with grouped folds. The n channels of a recording have weight sqrt(n)."""
        front_end = get_front_end(self._kind)
        sets_by_item = [
            [feature_set for feature_set in front_end.get_feature_sets(item) if feature_set is not None]
            for item in features
        ]
        if not any(sets_by_item):
            raise InputError("nothing moves or varies in any item, so there are no features to fit")
        item_indices = np.repeat(np.arange(len(features)), list(map(len, sets_by_item)))
        examples = Examples(
            [feature_set for feature_sets in sets_by_item for feature_set in feature_sets],
            signs[item_indices],
            groups[item_indices],
            np.bincount(item_indices)[item_indices].astype(float) ** -0.5,
            np.ones(len(item_indices), bool),
        )
        model = fit_gated_logistic_model(self._kind, examples, self._start, self.config.seed)
        override_errors = [
            score * sign < 0
            for item, sign in zip(features, signs, strict=True)
            for score in front_end.get_override_scores(item)
        ]
        # With anticausal filters or inverted cameras, the override is systematically wrong.
        is_reliable = sum(override_errors) <= MAX_OVERRIDE_ERROR_RATE * len(override_errors)
        return replace(model, allows_override=bool(is_reliable))


@dataclass(frozen=True, eq=False)
class Examples:
    """Feature sets with their directions (+1 or -1), groups and weights. Only real ones calibrate."""

    feature_sets: Sequence[FeatureSet]
    signs: Floats
    groups: Indices
    weights: Floats
    is_real: NDArray[np.bool_]

    def __getitem__(self, rows: Indices) -> Examples:
        feature_sets = [self.feature_sets[row] for row in rows]
        return Examples(
            feature_sets, self.signs[rows], self.groups[rows], self.weights[rows], self.is_real[rows]
        )

    @property
    def features(self) -> Floats:
        """Shape (n_examples, n_cues), with every example oriented forward."""
        return np.array([feature_set.features for feature_set in self.feature_sets]) * self.signs[:, None]

    @property
    def contexts(self) -> Floats:
        """Shape (n_examples, n_context_values)."""
        return np.array([feature_set.context for feature_set in self.feature_sets])


def fit_gated_logistic_model(
    kind: str,
    examples: Examples,
    start: GatedLogisticModel | None = None,
    seed: int = 0,
    *,
    schema: FeatureSchema | None = None,
) -> GatedLogisticModel:
    """Select the hyperparameters and calibrate on grouped folds, then fit to all examples.

    `start` is an initial model to fine-tune. The default `schema` is that of `kind`.
    """
    schema = schema or get_front_end(kind).schema
    folds = make_grouped_folds(examples.groups, VALIDATION_FOLD_COUNT)
    holdout_scores = np.zeros((len(HYPERPARAMETER_GRID), len(examples.signs)))
    holdout_distances = np.zeros(len(examples.signs))
    for train, test in folds:
        regression, holdout = _GatedRegression(examples[train], schema, start, seed), examples[test]
        activations, features = regression.gating.compute_activations(holdout.contexts), holdout.features
        holdout_scores[:, test] = [
            np.vecdot(features @ regression.fit_weights(*point), activations) for point in HYPERPARAMETER_GRID
        ]
        holdout_distances[test] = regression.gating.compute_distances(holdout.contexts).min(axis=1)

    regression, is_real = _GatedRegression(examples, schema, start, seed), examples.is_real
    sample_weights = examples.weights[is_real]
    activations = regression.gating.compute_activations(examples.contexts[is_real])
    losses = [
        fit_calibration(scores[is_real], activations[:, :1], sample_weights)[1] for scores in holdout_scores
    ]
    best_index = int(np.argmin(losses)) if folds else HYPERPARAMETER_GRID.index(DEFAULT_HYPERPARAMETERS)
    common_fraction, inverse_penalty = HYPERPARAMETER_GRID[best_index]
    scores, group_count = holdout_scores[best_index, is_real], len(np.unique(examples.groups[is_real]))
    accuracy = float(np.average(score_correctness(scores), weights=sample_weights))
    ood_threshold = float(np.quantile(holdout_distances[is_real], OOD_QUANTILE))
    return GatedLogisticModel(
        kind=kind,
        schema=schema,
        gating=regression.gating,
        weights=regression.fit_weights(common_fraction, inverse_penalty),
        calibration_coefs=fit_calibration(scores, activations, sample_weights)[0],
        max_logit=MAX_LOGIT,
        ood_threshold=max(ood_threshold, 0.0 if start is None else start.ood_threshold),
        passed_validation=group_count >= MIN_VALIDATION_GROUPS and accuracy > 0.5,
        record={
            "groups": group_count,
            "shared": common_fraction,
            "C": inverse_penalty,
            "right": accuracy if folds else None,
        },
    )


class _GatedRegression:
    """Logistic regression on the product of each cue and each gate. With no intercept, it is antisymmetric.

    The gates are whitened as in the Nystrom method, which makes the L2 penalty the prior of a Gaussian
    process whose weights vary smoothly with the context.
    """

    def __init__(
        self, examples: Examples, schema: FeatureSchema, start: GatedLogisticModel | None, seed: int
    ) -> None:
        contexts, features = examples.contexts, examples.features
        context_weights, start_gating = (
            np.array(list(schema.context.values())),
            None if start is None else start.gating,
        )
        gating = fit_gating(contexts, examples.weights, context_weights, start_gating, seed)
        self._whitening = compute_gate_whitening(gating)
        self._prior_root = np.eye(features.shape[1]) if schema.prior is None else schema.prior
        self._features = features @ self._prior_root
        self._activations = gating.compute_activations(contexts) @ self._whitening
        self._start, self._sample_weights = start, examples.weights
        self.gating, self._start_scores = gating, np.empty((len(features), 0))
        if start is not None:
            self.gating = replace(gating, landmarks=np.vstack([gating.landmarks, start.gating.landmarks]))
            raw_scores = np.array([start.compute_raw_score(row) for row in examples.feature_sets])
            self._start_scores = (raw_scores * examples.signs)[:, None]
        self._regression = LogisticRegression(fit_intercept=False, max_iter=500, tol=1e-4, warm_start=True)

    def fit_weights(self, common_fraction: float, inverse_penalty: float) -> Floats:
        """Return the weights, of shape (n_cues, n_gates)."""
        prior_stds = np.sqrt(np.r_[common_fraction, np.full(len(self._whitening) - 1, 1 - common_fraction)])
        products = self._features[:, :, None] * (self._activations * prior_stds)[:, None]
        design = np.hstack(
            [products.reshape(len(products), -1), START_FEATURE_SCALE * self._start_scores], dtype=np.float32
        )
        forward_weights, backward_weights = self._sample_weights, np.zeros(len(design))
        if self._start is not None:
            # Soft labels from the initial model keep a fit to few examples close to that model.
            soft_labels = expit(self._start_scores[:, 0])
            forward_weights = forward_weights + START_PSEUDO_COUNT * soft_labels / len(design)
            backward_weights = START_PSEUDO_COUNT * (1 - soft_labels) / len(design)
        self._regression.set_params(alpha=1 / inverse_penalty)
        coefs = fit_logistic_regression(self._regression, design, forward_weights, backward_weights)
        product_coefs = coefs[: products[0].size].reshape(products.shape[1:])
        weights = self._prior_root @ (product_coefs * prior_stds) @ self._whitening.T
        if self._start is None:
            return weights
        start_weights = START_FEATURE_SCALE * coefs[-1] * self._start.weights
        return np.hstack([weights[:, :1] + start_weights[:, :1], weights[:, 1:], start_weights[:, 1:]])


def compute_gate_whitening(gating: RbfGating) -> Floats:
    """Return the matrix that turns gate activations into Nystrom features. The constant gate is unchanged."""
    kernel_matrix = gating.compute_activations(gating.landmarks * gating.scale + gating.centre)[:, 1:]
    eigenvalues, eigenvectors = np.linalg.eigh(kernel_matrix)
    return block_diag(1.0, eigenvectors / np.sqrt(eigenvalues.clip(0) + WHITENING_RIDGE))


def fit_gating(
    contexts: Floats, sample_weights: Floats, context_weights: Floats, start: RbfGating | None, seed: int
) -> RbfGating:
    """Select landmarks by k-means. With `start`, its standardisation is kept, so its landmarks stay valid."""
    if start is None:
        centre = np.average(contexts, axis=0, weights=sample_weights)
        stds = np.sqrt(np.average((contexts - centre) ** 2, axis=0, weights=sample_weights))
        scale = np.maximum(stds, MIN_CONTEXT_SCALE) / np.sqrt(context_weights)
        gating = RbfGating(centre, scale, np.empty(0))
    else:
        gating = start
    points = gating.standardize_context(contexts)
    landmark_count = min(max(len(np.unique(points, axis=0)) // ROWS_PER_LANDMARK, 1), MAX_LANDMARKS)
    kmeans = KMeans(landmark_count, n_init=1, random_state=seed).fit(points, sample_weight=sample_weights)
    return replace(gating, landmarks=kmeans.cluster_centers_)
