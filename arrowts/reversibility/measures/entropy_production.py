"""Entropy production: the net flow between coarse-grained states of all the channels."""

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import check_count
from arrowts.reversibility.measures.asymmetry import MeasureOutput
from arrowts.reversibility.measures.divergences import make_kullback_leibler
from arrowts.reversibility.measures.words import MAX_SYMBOLS, count_words

MIN_SCATTER = 1e-9  # a cluster with less is a single point, up to rounding


def entropy_production(z: Floats, *, states: int = 8, lag: int = 1) -> MeasureOutput:
    """``sum(P[i, j] log2(P[i, j] / P[j, i]))`` over transitions between states, in bits a step.

    It is a lower bound on the true rate, and often far below it, since merged states hide their flows:
    :func:`arrowts.entropy_production` estimates the rate itself.
    Counting noise adds to it; the result's `effect` has that removed.
    The statistic and the effect are in nats.
    States come from repeatedly splitting the widest cluster across its principal axis, which needs no seed
    and ignores the order of the samples.

    Lynn and others (2021), Broken detailed balance and entropy production in the human brain, PNAS 118.
    """
    check_count("states", states, 3, MAX_SYMBOLS)
    clusters = [_Cluster(z, np.flatnonzero(~np.isnan(z).any(axis=0)))]
    while (
        len(clusters) < states
        and (widest := max(clusters, key=lambda cluster: cluster.scatter)).scatter > MIN_SCATTER
    ):
        clusters.remove(widest)
        clusters += [
            _Cluster(z, widest.times[mask]) for mask in (widest.is_positive_side, ~widest.is_positive_side)
        ]
    labels = np.full(z.shape[1], -1, np.int32)
    for label, cluster in enumerate(clusters):
        labels[cluster.times] = label
    return make_kullback_leibler(count_words(labels, 2, lag), lag + 1, base=2)


class _Cluster:
    """The samples at `times`, their scatter along the principal axis, and their side of the centroid."""

    def __init__(self, z: Floats, times: np.ndarray) -> None:
        centred = z[:, times] - z[:, times].sum(axis=1, keepdims=True) / max(len(times), 1)
        variances, axes = np.linalg.eigh(centred @ centred.T)
        self.times, self.scatter, self.is_positive_side = times, variances[-1], axes[:, -1] @ centred > 0
