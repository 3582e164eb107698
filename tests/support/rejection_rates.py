"""Monte Carlo estimates of the type I error rate and power of the irreversibility tests."""

import numpy as np

import arrowts
from arrowts.reversibility.measures import MEASURES
from arrowts.stats.two_sample import PermutationTest
from tests.reference.processes import NULLS

SIGNIFICANCE_LEVEL = 0.05


def estimate_rejection_rate(compute_pvalue, process, n, runs, seed=2027):
    """Return the fraction of `runs` series of length `n` with `compute_pvalue(x, run) <= 0.05`."""
    rng = np.random.default_rng(seed)
    return np.mean([compute_pvalue(process(n, rng), run) <= SIGNIFICANCE_LEVEL for run in range(runs)])


def make_pvalue_function(method, **options):
    """Return `compute_pvalue(x, run)` for `arrowts.irreversibility`; `run` selects one of 16 seeds."""
    return lambda x, run: arrowts.irreversibility(x, method, rng=run % 16, threads=1, **options).pvalue


def adapt_process(process, method):
    """Add an independent AR(1) channel to a univariate `process` if `method` is multivariate."""
    if not MEASURES[method].joint or np.ndim(process(50, np.random.default_rng())) > 1:
        return process
    return lambda n, rng: np.column_stack([process(n, rng), NULLS["AR(1) 0.95"](n, rng)])


def estimate_shuffled_rejection_rate(comparison, runs):
    """Return the type I error rate of the group comparison under random group labels."""
    effects, rng = np.r_[list(comparison.a.values()), list(comparison.b.values())], np.random.default_rng(0)
    groups = (np.split(rng.permutation(effects), [len(comparison.a)]) for _ in range(runs))
    pvalues = [
        PermutationTest(a[:, None], b[:, None], False, 199, run).compute_pvalues()[0]
        for run, (a, b) in enumerate(groups)
    ]
    return np.mean(np.less_equal(pvalues, SIGNIFICANCE_LEVEL))
