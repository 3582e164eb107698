"""The series network as a PyTorch module."""

from typing import NamedTuple

import numpy as np
import torch
from torch import nn

from arrowts.classification.models import network_head
from arrowts.classification.models.series_network import list_weight_shapes
from arrowts.cues.lead_lag import sum_lead_lag_features
from arrowts.cues.pyramid import LEVEL_COUNT, ROW_COUNT, assign_bins, iter_levels
from training.series.trunk_gradient import TrunkFunction

FIRST_SIZE, SECOND_SIZE, MEMBER_COUNT = 32, 24, 4
TRUNK_NAMES = ("first", "second")
UNIT_DROPOUT, LEVEL_DROPOUT, FEATURE_DROPOUT = 0.1, 0.1, 0.2
MOMENTUM = 0.01  # of the running moments
OUTPUT_GAIN = 0.1


class Example(NamedTuple):
    """The inputs of the network that depend on no weight."""

    levels: list
    lead_lag_sums: np.ndarray
    log_scales: np.ndarray


def prepare_example(x):
    levels = [(level, assign_bins(level.times, len(x), 1)) for level in iter_levels(x)]
    lead_lag_sums = np.zeros((LEVEL_COUNT, network_head.LEAD_LAG_COUNT), np.float32)
    log_scales = np.zeros((LEVEL_COUNT, ROW_COUNT), np.float32)
    for index, (level, bin_indices) in enumerate(levels):
        lead_lag_sums[index] = sum_lead_lag_features(level, bin_indices, 1)
        log_scales[index] = level.log_scales
    return Example(levels, lead_lag_sums, log_scales)


def drop_units(x, probability):
    """A unit is dropped at all levels at once, since they would otherwise replace each other."""
    return x * ((torch.rand(*x.shape[:2], 1, x.shape[-1]) > probability) / (1 - probability))


class Network(nn.Module):
    def __init__(self, unit_count):
        super().__init__()
        self.weights = nn.ParameterDict()
        for name, shape in list_weight_shapes(FIRST_SIZE, SECOND_SIZE, MEMBER_COUNT, unit_count).items():
            if len(shape) == 1:
                self.register_buffer(name, torch.ones(shape))
            else:
                gain = {"first": 0.7, "second": 1.4, "context": 0.6, "mixing": 0.6}.get(name, 0)
                self.weights[name] = torch.randn(shape) * gain / shape[-2] ** 0.5

    def get_inference_weights(self):
        weights = dict(self.weights) | dict(self.named_buffers())
        weights["output"] = weights["output"] * OUTPUT_GAIN
        return {name: array.detach().numpy().copy() for name, array in weights.items()}

    def run_trunk(self, examples, rng=None):
        """Return the arguments of `run_head`, each as examples x polarities x levels x values."""
        pyramids, lead_lag_sums, log_scales = zip(*examples, strict=True)
        sums, counts = TrunkFunction.apply(*(self.weights[name] for name in TRUNK_NAMES), pyramids, rng)
        even_sums, odd_sums = (
            x.flatten(0, 1)
            for x in network_head.split_by_parity(torch, sums, torch.tensor(np.array(lead_lag_sums)))
        )
        counts, log_scales = (
            x.repeat_interleave(2, 0) for x in (counts[..., None], torch.tensor(np.array(log_scales)))
        )
        context, gains = network_head.describe_levels(torch, even_sums, counts, log_scales)
        return [
            x.unflatten(0, (-1, 2)) for x in (context, odd_sums * gains, network_head.mask_levels(counts))
        ]

    def run_head(self, context, features, mask):
        """Return each member's scores. In training, normalisation uses the moments of the batch."""
        moments, count = (self.context_mean, self.context_scale, self.feature_scale), len(mask)
        if self.training:
            valid_context, valid_features = context[mask[..., 0]], features[mask[..., 0]]
            batch_moments = (
                valid_context.mean(0),
                (valid_context.var(0) + 1e-5).sqrt(),
                (valid_features.square().mean(0) + 1e-8).sqrt(),
            )
            for running, value in zip(moments, batch_moments, strict=True):
                running.lerp_(value.detach(), MOMENTUM)
            moments, mask = batch_moments, mask & (torch.rand(count, 1, LEVEL_COUNT, 1) > LEVEL_DROPOUT)
        context, features = (
            (context.flatten(0, 1) - moments[0]) / moments[1],
            features.flatten(0, 1) / moments[2],
        )
        dropout = (lambda x: drop_units(x, UNIT_DROPOUT)) if self.training else (lambda x: x)
        hidden = network_head.compute_hidden_state(torch, self.weights, context, mask.flatten(0, 1), dropout)
        features = features * network_head.compute_saturation(features)
        terms = (network_head.compute_feature_weights(self.weights, hidden) * features).sum(2)
        terms = terms.view(MEMBER_COUNT, count, 2, -1)
        terms = drop_units(terms, FEATURE_DROPOUT) if self.training else terms
        return OUTPUT_GAIN * terms.sum((2, 3))

    def forward(self, examples, rng=None):
        return self.run_head(*self.run_trunk(examples, rng))
