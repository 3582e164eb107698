"""The Numba kernels behind `arrowts.entropy_production`, against slow reference implementations."""

from itertools import pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from arrowts.reversibility.dissipation import currents, hidden_markov
from tests.support.twins import twin_of


@twin_of(hidden_markov._run_filter, hidden_markov._count_expected_transitions)
def test_forward_backward_equals_a_sum_over_hidden_paths(rng):
    transitions, priors = hidden_markov._normalise_counts(rng.random((3, 3, 2, 2)))
    segments = [[0, 2, 2, 1, 0], [1, 0, 2]]
    log_likelihood, counts = 0.0, np.zeros(transitions.shape)
    for segment in segments:
        total, weighted_counts = 0.0, np.zeros(transitions.shape)
        for hidden in product(range(2), repeat=len(segment)):
            steps = [
                (*states, *substates)
                for states, substates in zip(pairwise(segment), pairwise(hidden), strict=True)
            ]
            probability = priors[segment[0], hidden[0]] * np.prod([transitions[step] for step in steps])
            total += probability
            np.add.at(weighted_counts, tuple(np.transpose(steps)), probability)
        log_likelihood, counts = log_likelihood + np.log(total), counts + weighted_counts / total
    symbols = np.array([*segments[0], -1, *segments[1]])
    log_terms, beliefs = hidden_markov._run_filter(symbols, transitions, priors)
    assert log_terms.sum() == pytest.approx(log_likelihood)
    assert_allclose(hidden_markov._count_expected_transitions(symbols, transitions, beliefs), counts)


@twin_of(currents._sum_steps_in_cells)
def test_steps_in_cells_equal_weighted_histograms(rng):
    x, angle = rng.normal(size=300), rng.normal(size=300).cumsum() / 2
    x[100] = np.nan
    sums, step_count = currents._sum_steps_in_cells(
        x, angle % 6, np.array([-1.0, 0.0]), np.array([0.5, 1.5]), np.array([0.0, 6.0]), 4
    )
    mask = ~np.isnan(np.diff(x))
    midpoints = ((x[1:] + x[:-1]) / 2)[mask], ((angle[1:] + angle[:-1]) / 2 % 6)[mask]
    for index, weights in enumerate((np.diff(x)[mask], np.diff(angle)[mask], None)):
        assert_allclose(
            sums[..., index], np.histogram2d(*midpoints, 4, [(-1, 1), (0, 6)], weights=weights)[0]
        )
    assert step_count == 297
