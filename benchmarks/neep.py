"""NEEP, after Kim, Bae, Lee and Jeong (2020), Learning entropy production via neural networks, PRL 125.

A perceptron h scores two consecutive states. The entropy of a step is ``h(s, s') - h(s', s)``, and training
maximises the mean of ``entropy - exp(-entropy)``. The weights with the best validation objective are kept.
"""

import time
from copy import deepcopy
from itertools import pairwise

import numpy as np
import torch

# Hidden widths and learning rate: the authors' network, and a small one that learns faster on a CPU.
NETWORKS = {"published": ((256, 256, 256), 1e-4), "small": ((64, 64), 1e-3)}
BATCH_SIZE, WEIGHT_DECAY = 4096, 5e-5
VALIDATION_FRACTION, VALIDATION_COUNT = 0.1, 5  # validations in each period of training


class Neep:
    def __init__(self, data, network, seed=0):
        torch.set_num_threads(1)
        torch.manual_seed(seed)
        self.states = torch.tensor((data - data.mean(axis=0)) / data.std(axis=0), dtype=torch.float32)
        widths, learning_rate = NETWORKS[network]
        layers = []
        for size, next_size in pairwise((2 * data.shape[1], *widths)):
            layers += [torch.nn.Linear(size, next_size), torch.nn.ReLU()]
        self.model = torch.nn.Sequential(*layers, torch.nn.Linear(widths[-1], 1))
        self.optimiser = torch.optim.Adam(self.model.parameters(), learning_rate, weight_decay=WEIGHT_DECAY)
        self.training_count = int((1 - VALIDATION_FRACTION) * len(data))
        self.best_model, self.best_objective = None, -np.inf

    def train(self, seconds):
        """Continue for `seconds` of CPU time. Validation is not charged to it."""
        for _ in range(VALIDATION_COUNT):
            deadline = time.process_time() + seconds / VALIDATION_COUNT
            while time.process_time() < deadline:
                entropies = self._score_steps(self.model, torch.randint(self.training_count, (BATCH_SIZE,)))
                self.optimiser.zero_grad()
                (torch.exp(-entropies) - entropies).mean().backward()
                self.optimiser.step()
            entropies = self._predict_entropies(self.model, self.training_count)
            if (objective := np.mean(entropies - np.exp(-entropies))) > self.best_objective:
                self.best_model, self.best_objective = deepcopy(self.model), objective

    def predict(self):
        """Return the entropy of every step."""
        return self._predict_entropies(self.best_model, 0)

    def _predict_entropies(self, model, start):
        with torch.no_grad():
            batches = torch.arange(start, len(self.states) - 1).split(BATCH_SIZE)
            return torch.cat([self._score_steps(model, times) for times in batches]).double().numpy()

    def _score_steps(self, model, times):
        before, after = self.states[times], self.states[times + 1]
        return (model(torch.cat([before, after], 1)) - model(torch.cat([after, before], 1)))[:, 0]
