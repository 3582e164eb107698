"""A cross-fitted lower bound on the divergence between forward and reversed paths.

If f changes sign under reversal, the divergence is at least ``mean(f + 1 - exp(-f))``, with equality
at the log ratio of the two path probabilities (Nguyen, Wainwright and Jordan 2010; Kim and others 2020). The
bound is concave in the weights of a linear f. Divided by the number of steps in a path, it bounds the rate of
any Markov process of which the channels are a function.
"""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import optimize

from arrowts._utils.arrays import Floats
from arrowts.reversibility.dissipation.coordinates import Coordinates
from arrowts.reversibility.dissipation.estimate import Estimate, compute_variance_of_mean
from arrowts.reversibility.dissipation.features import (
    Factors,
    Features,
    Singles,
    add_feature_sums,
    compute_log_ratios,
    list_feature_specs,
)
from arrowts.reversibility.dissipation.paths import MIN_PATH_COUNT, Paths, count_paths

MEMORIES = (1, 2, 4)
MAX_AUTOMATIC_TERMS = 256  # channels x memory
FOLD_COUNT = 4
MAX_CACHED_FACTORS = 2**27  # 512 MB; above it, factors are computed again on each pass
PRIOR_VARIANCE = 4.0  # of the log ratio, for the ridge penalty
MAX_ITERATIONS, GRADIENT_TOLERANCE = 40, 0.05  # the tolerance is in standard errors of a weight
MIN_GAIN_Z_SCORE, MIN_RELATIVE_GAIN = 2.0, 0.005
MIN_MULTIPLIER, MAX_MULTIPLIER = 1e-3, 1.5
Batch = tuple[int, slice, Factors]


class Gain(NamedTuple):
    """How much more features could raise the bound, in nats a path, and its standard error if they cannot."""

    value: float
    standard_error: float


def estimate_variational(coordinates: Coordinates, memory: int | None) -> Estimate:
    """Return the best bound over growing sets of features and, by default, growing memories."""
    estimates: list[Estimate] = []
    for path_memory in [memory] if memory else MEMORIES:
        if estimates and (
            count_paths(coordinates.valid_mask, path_memory)
            < max(MIN_PATH_COUNT, coordinates.valid_mask.sum() / 2)
            or len(coordinates.z) * path_memory > MAX_AUTOMATIC_TERMS
        ):
            break
        previous = max((estimate.value for estimate in estimates), default=-np.inf)
        estimates += _search_features(coordinates, coordinates.get_paths(path_memory), previous)
        if max(estimate.value for estimate in estimates) <= previous * (1 + MIN_RELATIVE_GAIN):
            break
    return replace(max(estimates, key=lambda estimate: estimate.value), candidate_count=len(estimates))


def measure_gain(features: Features, log_ratios: Floats) -> Gain:
    """Test the gradient of the bound at `log_ratios`, in one pass. Products within a block are left out.

    The weight ``4 expit(-f)`` has the same expectation as the gradient's ``1 + exp(-f)``, and is bounded.
    """
    paths = features.paths
    sums = [features.make_zero_sums() for _ in range(paths.block_count)]
    for block, batch, factors in _iter_batches(features):
        add_feature_sums(sums[block], factors, 2 - 2 * np.tanh(log_ratios[batch].astype(np.float32) / 2))
    gradients = np.array([features.whiten_sums(block_sums) for block_sums in sums]) / len(paths)
    products = gradients @ gradients.T / 2
    np.fill_diagonal(products, 0)
    # Centred, so that a large gain does not raise its own standard error.
    gradients -= gradients.mean(axis=0)
    noise = gradients @ gradients.T / 2
    np.fill_diagonal(noise, 0)
    return Gain(float(products.sum()), float(np.sqrt(2 * np.sum(np.square(noise)))))


def _search_features(coordinates: Coordinates, paths: Paths, rival_value: float) -> Iterator[Estimate]:
    """Yield a fit for each set of features whose gradient promises a gain."""
    best_value, log_ratios = -np.inf, np.zeros(len(paths))
    for index, spec in enumerate(list_feature_specs(coordinates, paths)):
        features = Features(coordinates, paths, spec)
        if index or rival_value > -np.inf:
            gain = measure_gain(features, log_ratios)
            min_gain = MIN_RELATIVE_GAIN * max(best_value, rival_value) * paths.memory
            if gain.value <= MIN_GAIN_Z_SCORE * gain.standard_error + max(min_gain, 0):
                continue
        estimate, fitted_log_ratios = _cross_fit(features)
        yield estimate
        if estimate.value > best_value:
            best_value, log_ratios = estimate.value, fitted_log_ratios


def _iter_batches(features: Features) -> Iterator[Batch]:
    for block, batch in features.paths.iter_batches():
        yield block, batch, features.compute_factors(batch)


def _cross_fit(features: Features) -> tuple[Estimate, Floats]:
    """Evaluate each fold with weights fitted on the others. Return the estimate and the log ratios."""
    paths, folds = features.paths, features.paths.assign_folds(FOLD_COUNT)
    cache = (
        list(_iter_batches(features)) if features.factor_count * len(paths) <= MAX_CACHED_FACTORS else None
    )
    # A larger log ratio would rest on reversed paths too rare for the sample to contain.
    limit = float(np.log(len(paths)) / 2 + 1)
    log_ratios, contributions, training_bounds = np.empty(len(paths)), features.make_zero_sums(), []
    for fold in range(FOLD_COUNT):
        is_test = folds == fold
        parameters, training_bound = _maximise_bound(_Selection(features, cache, ~is_test), limit)
        weights, sums = features.get_weights(parameters), features.make_zero_sums()
        for batch, factors in _Selection(features, cache, is_test):
            log_ratios[batch] = compute_log_ratios(factors, weights)
            add_feature_sums(sums, factors, np.ones(batch.stop - batch.start, np.float32))
        contributions = [
            total + w * part for total, w, part in zip(contributions, weights, sums, strict=True)
        ]
        training_bounds.append(training_bound)
    test_bound = _evaluate_bound(log_ratios.clip(-limit, limit)).mean()
    # Fitted weights are noisy, so the bound is higher with all of them shrunk by one common factor.
    multiplier = optimize.minimize_scalar(
        lambda factor: -_evaluate_bound((factor * log_ratios).clip(-limit, limit)).mean(),
        bounds=(MIN_MULTIPLIER, MAX_MULTIPLIER),
        options={"xatol": MIN_MULTIPLIER},
    ).x
    log_ratios = (multiplier * log_ratios).clip(-limit, limit)
    terms = _evaluate_bound(log_ratios)
    bound, implied_bound = max(terms.mean(), 0), np.mean(log_ratios * np.tanh(log_ratios / 2))
    # Where noise dominates the weights, each fold's noise counts twice: in fitting and in evaluation.
    variance = compute_variance_of_mean(paths.sum_blocks(terms), paths.block_sizes) * max(2 - multiplier, 1)
    scale = variance / (4 * implied_bound * paths.memory) if implied_bound > 0 else 0.0
    value = float(bound / paths.memory - scale)  # the common factor was fitted on the test folds
    pairs = features.sum_by_channel_pair(contributions)
    estimate = Estimate(
        value,
        scale,
        scale,
        paths.block_count,
        pairs * (value / pairs.sum()) if pairs.sum() > 0 else 0 * pairs,
        paths.spread_over_steps(log_ratios / paths.memory),
        paths.memory,
        True,
        f"a cross-fitted bound over {features.size} features of {paths.memory + 1} consecutive samples",
        max(float((np.mean(training_bounds) + test_bound) / 2 - bound), 0.0) / paths.memory,
    )
    return estimate, log_ratios


class _Selection:
    """The factors of the blocks in `block_mask`, which can be iterated many times."""

    def __init__(self, features: Features, cache: list[Batch] | None, block_mask: np.ndarray) -> None:
        self.features, self._cache, self._block_mask = features, cache, block_mask
        self.path_count = float(features.paths.block_sizes[block_mask].sum())

    def __iter__(self) -> Iterator[tuple[slice, Factors]]:
        for index, (block, batch) in enumerate(self.features.paths.iter_batches()):
            if self._block_mask[block]:
                yield batch, self._cache[index][2] if self._cache else self.features.compute_factors(batch)


def _evaluate_bound(log_ratios: Floats) -> Floats:
    return log_ratios - np.expm1(-log_ratios)


def _maximise_bound(training: _Selection, limit: float) -> tuple[Floats, float]:
    """Return the parameters, and the mean bound that they attain on `training`."""
    features, unit = training.features, training.path_count**-0.5
    ridge = features.size / PRIOR_VARIANCE * unit**2

    def compute_loss(scaled: Floats) -> tuple[float, Floats]:
        total, sums = _sum_objective(
            training, features.get_weights(scaled * unit), limit, features.make_zero_sums()
        )
        return ridge * (scaled @ scaled) / 2 - total, ridge * scaled - features.whiten_sums(sums) * unit

    newton_step = -compute_loss(np.zeros(features.size))[1]
    start = newton_step / max(np.linalg.norm(newton_step) * unit, 1)
    options = {"maxiter": MAX_ITERATIONS, "gtol": GRADIENT_TOLERANCE, "ftol": 1e-6}
    solution = optimize.minimize(compute_loss, start, method="L-BFGS-B", jac=True, options=options)
    return solution.x * unit, (ridge * (solution.x @ solution.x) / 2 - solution.fun) * unit**2


def _sum_objective(
    batches: Iterable[tuple[slice, Factors]], weights: list[Singles], limit: float, sums: list[Floats]
) -> tuple[float, list[Floats]]:
    """Return the bound and its gradient. It levels off above `limit`, and is linear below ``-limit``."""
    total, floor = 0.0, float(np.exp(-limit))
    for _, factors in batches:
        log_ratios = compute_log_ratios(factors, weights)
        clipped = np.maximum(log_ratios, -limit)
        odds = np.exp(-clipped)
        slopes = odds + odds / (odds + floor)
        terms = 1 - odds - np.log((odds + floor) / (1 + floor)) + slopes * (log_ratios - clipped)
        total += float(terms.sum(dtype=float))
        add_feature_sums(sums, factors, slopes.astype(np.float32, copy=False))
    return total, sums
