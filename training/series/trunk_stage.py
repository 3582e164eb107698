"""The first stage of training: the trunk, together with a small head."""

from functools import lru_cache

import numpy as np
import torch

from training.series.examples import draw_example, draw_origin
from training.series.network import Network, prepare_example
from training.series.optimisation import make_schedule, optimise_network

UNIT_COUNT, BATCH_SIZE = 24, 48
FRESH_COUNT, REPLAY_COUNT = 20, 12_000  # the rest of a batch is drawn from this many recent examples
# A third cycle fits the training sources better, and new sources no better.
SCHEDULE = np.r_[make_schedule(3500, 5e-3), make_schedule(3500, 3e-3)]


def train_trunk(excluded_origins, checkpoint_path, schedule=SCHEDULE):
    """Return a network that has seen none of `excluded_origins`."""
    torch.manual_seed(0)
    network, folds = Network(UNIT_COUNT), [origin for origin in excluded_origins if isinstance(origin, int)]

    @lru_cache(REPLAY_COUNT + BATCH_SIZE)
    def get_example(index):
        """An example depends only on its index, so a resumed run sees the same data."""
        rng = np.random.default_rng([index, *folds])
        return prepare_example(draw_example(rng, draw_origin(rng, excluded_origins)))

    def compute_scores(step, rng):
        stop = BATCH_SIZE + step * FRESH_COUNT
        replayed = rng.integers(max(stop - REPLAY_COUNT, 0), stop - FRESH_COUNT, BATCH_SIZE - FRESH_COUNT)
        return network([get_example(int(i)) for i in (*range(stop - FRESH_COUNT, stop), *replayed)], rng)

    return optimise_network(network, compute_scores, schedule, checkpoint_path)
