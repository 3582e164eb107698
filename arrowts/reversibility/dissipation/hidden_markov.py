"""The irreversibility of partly observed states, from a hidden Markov model that splits each into substates.

Counts of words reach back a few steps; the model's memory is unlimited. It scores held-out data in both
directions. That estimates the rate of the observed process, which bounds the rate of the full system from
below. The rate of the fitted hidden chain would not be a bound.
"""

from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.reversibility.dissipation.estimate import Estimate, compute_variance_of_mean
from arrowts.reversibility.dissipation.paths import Paths
from arrowts.reversibility.dissipation.states import States

SUBSTATE_COUNTS, MAX_STATES = (2, 3, 4), 64
FOLD_COUNT = 2
MIN_STEPS_PER_PARAMETER = 100
# Successive halving: (models kept, steps used, iterations) in each round of expectation-maximisation.
ROUNDS = ((128, 2_000, 10), (16, 6_000, 30), (4, 20_000, 60), (1, 100_000, 100), (1, 2**20, 10))
TOLERANCE = 0.05  # nats gained in one iteration
SMOOTH_START_INTERVAL, SPARSE_START_FLOOR = 4, 0.02
PRIOR_COUNT = 0.01  # keeps every transition possible


class _Fit(NamedTuple):
    """`counts` is state x next state x substate x next substate of expected transitions."""

    log_likelihood: float
    counts: Floats


def estimate_hidden_markov(states: States, rival_log_likelihood: float, seed: int) -> Estimate | None:
    """Return the estimate, if a model predicts held-out steps better than `rival_log_likelihood` a step."""
    if len(states.values) > MAX_STATES:
        return None
    symbols, is_reversed = _get_canonical_form(states.symbols)
    paths, best = Paths(symbols >= 0, 1), None
    step_folds = np.repeat(paths.assign_folds(FOLD_COUNT), np.diff(paths.edges))
    transition_counts = States(symbols, states.values).count_transitions()
    for substate_count in SUBSTATE_COUNTS:
        parameter_count = np.count_nonzero(transition_counts) * substate_count**2
        if len(paths) < MIN_STEPS_PER_PARAMETER * parameter_count:
            break
        generator, terms = np.random.default_rng(seed), np.empty((2, len(paths)))
        for fold in range(FOLD_COUNT):
            test_starts = paths.starts[is_test := step_folds == fold]
            training = _select_steps(symbols, paths.starts[~is_test])
            model = _normalise_counts(
                _fit_model(training, len(states.values), substate_count, generator).counts
            )
            terms[0, is_test] = _run_filter(symbols, *model)[0][test_starts]
            terms[1, is_test] = _run_filter(symbols[::-1].copy(), *model)[0][::-1][test_starts]
        log_likelihood = terms[0].mean()
        if log_likelihood <= rival_log_likelihood + np.log(len(paths)) / len(paths):
            if best or substate_count > SUBSTATE_COUNTS[0]:
                break
            continue
        rival_log_likelihood = log_likelihood
        best = _make_estimate(terms[0] - terms[1], paths, substate_count, int(parameter_count), is_reversed)
    return best


def _get_canonical_form(symbols: Indices) -> tuple[Indices, bool]:
    """Choose labels and a direction from the data, so that the local optimum depends on neither."""
    forms = []
    for series in (symbols, symbols[::-1]):
        first_times = np.full(symbols.max() + 2, len(series))
        first_times[series[::-1]] = np.arange(len(series))[::-1]
        forms.append(np.r_[np.argsort(np.argsort(first_times[:-1])), -1][series])
    index = np.argmax(forms[0] != forms[1])
    is_reversed = bool(forms[1][index] < forms[0][index])
    return forms[is_reversed], is_reversed


def _select_steps(symbols: Indices, starts: Indices) -> Indices:
    """Return the runs of steps at `starts`, with a gap after each."""
    ends = np.flatnonzero(np.diff(starts, append=-1) != 1)
    closings = np.c_[symbols[starts[ends] + 1], np.full(len(ends), -1)]
    return np.insert(symbols[starts], np.repeat(ends + 1, 2), closings.ravel())


def _fit_model(
    symbols: Indices, state_count: int, substate_count: int, generator: np.random.Generator
) -> _Fit:
    observed = States(symbols, np.empty((state_count, 0))).count_transitions()[..., None, None]
    fits = [
        _Fit(0.0, observed * _draw_start(state_count, substate_count, index, generator))
        for index in range(ROUNDS[0][0])
    ]
    for model_count, step_count, iteration_count in ROUNDS:
        fits = [_run_baum_welch(fit, symbols[:step_count], iteration_count) for fit in fits[:model_count]]
        fits.sort(key=lambda fit: -fit.log_likelihood)
    return fits[0]


def _draw_start(state_count: int, substate_count: int, index: int, generator: np.random.Generator) -> Floats:
    """Return random weights. Most are sparse, with the reverse of each transition, as a physical network is.

    From dense weights, the iteration rarely finds a hidden variable that persists.
    """
    shape = (state_count, state_count, substate_count, substate_count)
    if index % SMOOTH_START_INTERVAL == 0:
        return generator.lognormal(0, 2, shape)
    links = np.eye(substate_count)[generator.random(shape[:3]).argsort()]
    is_lower = np.tri(state_count, k=-1, dtype=bool)[..., None, None]
    links = np.where(is_lower, links.transpose(1, 0, 3, 2), links)
    return (links + SPARSE_START_FLOOR) * generator.lognormal(0, 0.5, shape)


def _run_baum_welch(fit: _Fit, symbols: Indices, iteration_count: int) -> _Fit:
    """Run the Baum-Welch iteration."""
    previous = -np.inf
    for _ in range(iteration_count):
        transitions, priors = _normalise_counts(fit.counts)
        log_terms, beliefs = _run_filter(symbols, transitions, priors)
        fit = _Fit(float(log_terms.sum()), _count_expected_transitions(symbols, transitions, beliefs))
        if fit.log_likelihood - previous < TOLERANCE:
            break
        previous = fit.log_likelihood
    return fit


def _normalise_counts(counts: Floats) -> tuple[Floats, Floats]:
    """Return the transition probabilities, and each state's distribution over its substates."""
    smoothed = counts + PRIOR_COUNT
    totals = smoothed.sum(axis=(1, 3))
    return smoothed / totals[:, None, :, None], totals / totals.sum(axis=1, keepdims=True)


def _make_estimate(
    terms: Floats, paths: Paths, substate_count: int, parameter_count: int, is_reversed: bool
) -> Estimate:
    value, bias = float(terms.mean()), 2 * parameter_count / len(paths)
    # Fitting adds as much error as evaluating does, and in the same direction.
    scale = compute_variance_of_mean(paths.sum_blocks(terms), paths.block_sizes) / (max(value, 0) + bias)
    return Estimate(
        value,
        bias,
        max(scale, 2 / len(paths)),
        paths.block_count,
        np.empty((0, 0)),
        paths.spread_over_steps(terms)[:: -1 if is_reversed else 1],
        None,
        True,
        f"a hidden Markov model with {substate_count} substates a state",
    )


@kernel
def _run_filter(symbols: Indices, transitions: Floats, priors: Floats) -> tuple[Floats, Floats]:
    """Return the log probability of each step given the past, and each time's belief over substates."""
    size = priors.shape[1]
    probabilities, beliefs = np.ones(len(symbols) - 1), np.zeros((len(symbols), size))
    for t in range(len(symbols)):
        if symbols[t] < 0:
            continue
        if t == 0 or symbols[t - 1] < 0:
            for j in range(size):
                beliefs[t, j] = priors[symbols[t], j]
            continue
        total = 0.0
        for j in range(size):
            weight = 0.0
            for i in range(size):
                weight += beliefs[t - 1, i] * transitions[symbols[t - 1], symbols[t], i, j]
            beliefs[t, j] = weight
            total += weight
        for j in range(size):
            beliefs[t, j] /= total
        probabilities[t - 1] = total
    return np.log(probabilities), beliefs


@kernel
def _count_expected_transitions(symbols: Indices, transitions: Floats, beliefs: Floats) -> Floats:
    """Run the backward pass, and sum the posterior probability of each hidden transition."""
    size = beliefs.shape[1]
    counts, later, earlier = np.zeros(transitions.shape), np.ones(size), np.empty(size)
    for t in range(len(symbols) - 2, -1, -1):
        state, next_state = symbols[t], symbols[t + 1]
        if state < 0 or next_state < 0:
            for j in range(size):
                later[j] = 1.0
            continue
        total = 0.0
        for i in range(size):
            weight = 0.0
            for j in range(size):
                weight += transitions[state, next_state, i, j] * later[j]
            earlier[i] = weight
            total += weight * beliefs[t, i]
        for i in range(size):
            for j in range(size):
                counts[state, next_state, i, j] += beliefs[t, i] * later[j] / total
        for i in range(size):
            later[i] = earlier[i] / total
    return counts * transitions
