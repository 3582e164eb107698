"""Control of the family-wise error rate by the permutation distribution of a maximum."""

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

from arrowts._utils.arrays import Floats, Indices
from arrowts.stats.two_sample import PermutationTest, lower_by_tolerance

CLUSTER_FORMING_PVALUE = 0.05  # two-sided
MAX_BATCH_EDGES = 2**22


def compute_max_t_pvalues(test: PermutationTest) -> Floats:
    """Return, for each variable, the fraction of permutations whose largest ``abs(t)`` reaches its own."""
    maxima = np.concatenate([np.abs(t).max(axis=1) for t in test.iter_null_statistics()])
    return _compute_exceedance_fractions(maxima, np.abs(test.compute_differences().statistic))


def compute_cluster_pvalues(
    test: PermutationTest, edges: Indices, degrees_of_freedom: Floats
) -> tuple[Floats, Indices]:
    """Return each variable's cluster p-value and cluster number: 1 for the heaviest, and 0 outside all.

    A cluster is a set of variables that `edges` (pairs of indices) connect, with t of one sign beyond the
    threshold. Its mass, the sum of ``abs(t)``, is ranked among the largest masses of the permutations.
    The threshold comes from `degrees_of_freedom`, which must not depend on the labelling.
    """
    threshold = special.stdtrit(degrees_of_freedom, 1 - CLUSTER_FORMING_PVALUE / 2)
    step = max(MAX_BATCH_EDGES // max(len(edges), 1), 1)
    maxima = [
        _find_clusters(t[start : start + step], threshold, edges)[0].max(axis=1)
        for t in test.iter_null_statistics()
        for start in range(0, len(t), step)
    ]
    (masses,), (labels,) = _find_clusters(test.compute_differences().statistic[None], threshold, edges)
    ranked_labels = dict.fromkeys(labels[np.argsort(-masses, stable=True)].tolist())
    numbers = {label: number for number, label in enumerate(ranked_labels, 1)}
    clusters = np.where(masses > 0, [numbers[label] for label in labels.tolist()], 0)
    return _compute_exceedance_fractions(np.concatenate(maxima), masses), clusters


def _find_clusters(t: Floats, threshold: Floats, edges: Indices) -> tuple[Floats, Indices]:
    """Return the mass and the label of each element's cluster. The rows are disjoint parts of one graph."""
    signs = (t > threshold).astype(np.int8) - (t < -threshold)
    rows, edge_indices = np.nonzero(signs[:, edges[:, 0]] * signs[:, edges[:, 1]] == 1)
    nodes = edges[edge_indices].T + rows * t.shape[1]
    graph = sparse.coo_array((np.ones(len(rows), bool), tuple(nodes)), (t.size, t.size))
    labels = connected_components(graph, directed=False)[1]
    return np.bincount(labels, (t * signs).ravel())[labels].reshape(t.shape), labels.reshape(t.shape)


def _compute_exceedance_fractions(maxima: Floats, observed: Floats) -> Floats:
    return (len(maxima) - np.searchsorted(np.sort(maxima), lower_by_tolerance(observed))) / len(maxima)
