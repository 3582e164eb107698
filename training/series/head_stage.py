"""The second stage of training: a larger head, on stored outputs of the fixed trunk."""

from functools import cache

import numpy as np
import torch

from training.series.examples import ORIGINS, draw_example, draw_origin
from training.series.network import TRUNK_NAMES, Network, prepare_example
from training.series.optimisation import make_schedule, optimise_network

SHARD_COUNT, SHARD_SIZE, POOL_SEED = 300, 200, 2
POOL_SIMULATED_FRACTION = 0.4
UNIT_COUNT, BATCH_SIZE = 48, 96
SCHEDULE = make_schedule(1500, 1e-2)
# How often an example of the pool is drawn, relative to a real one.
SIMULATION_WEIGHT = 0.4
FAMILY_WEIGHTS = {"interpolated": 4.0} | dict.fromkeys(
    ("linear", "threshold", "counts", "bubbles", "limit cycles", "delay equations", "trends"), 1.0
)


@torch.no_grad()
def compute_shard(network, excluded_origins, index):
    """Return the trunk's outputs for random examples, and the index of each example's origin."""
    rng = np.random.default_rng([POOL_SEED, index])
    origins = [draw_origin(rng, (), POOL_SIMULATED_FRACTION) for _ in range(SHARD_SIZE)]
    pairs = [(draw_example(rng, origin), origin) for origin in origins]
    series, origins = zip(*(pair for pair in pairs if pair[1] not in excluded_origins), strict=True)
    return *network.run_trunk(map(prepare_example, series)), torch.tensor([*map(ORIGINS.index, origins)])


def compute_sampling_probabilities(origin_indices):
    """Simulations keep their share of a batch, however many folds are excluded."""
    is_real = np.array([isinstance(origin, int) for origin in ORIGINS])[origin_indices]
    weights = np.array([FAMILY_WEIGHTS.get(origin, SIMULATION_WEIGHT) for origin in ORIGINS])[origin_indices]
    weights[is_real] = (
        (1 - POOL_SIMULATED_FRACTION) / POOL_SIMULATED_FRACTION * np.sum(~is_real) / is_real.sum()
    )
    return weights / weights.sum()


def train_head(trunk_network, excluded_origins, checkpoint_path):
    """Return a network with the trunk of `trunk_network`, and a new head."""
    torch.manual_seed(0)
    network = Network(UNIT_COUNT)
    network.weights.update({name: trunk_network.weights[name] for name in TRUNK_NAMES})

    @cache
    def load_pool():
        shards = (compute_shard(trunk_network, excluded_origins, index) for index in range(SHARD_COUNT))
        *outputs, origin_indices = map(torch.cat, zip(*shards, strict=True))
        return outputs, compute_sampling_probabilities(origin_indices.numpy())

    def compute_scores(_, rng):
        outputs, probabilities = load_pool()
        indices = torch.from_numpy(rng.choice(len(probabilities), BATCH_SIZE, p=probabilities))
        return network.run_head(*(output[indices] for output in outputs))

    return optimise_network(network, compute_scores, SCHEDULE, checkpoint_path)
