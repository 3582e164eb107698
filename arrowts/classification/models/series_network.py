"""The series network: from one channel to evidence for its direction, by time scale and by time."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts.classification.models import network_head
from arrowts.classification.models.interface import get_stored_array
from arrowts.cues.lead_lag import POLARITY_SIGNS, sum_lead_lag_features
from arrowts.cues.pyramid import LEVEL_COUNT, ROW_COUNT, assign_bins, iter_levels
from arrowts.cues.window_features import INPUT_COUNT, ORIENTATION_COUNT, Trunk
from arrowts.io.archive import Arrays
from arrowts.linear.input_checks import DegenerateInputError


def list_weight_shapes(
    first_size: int, second_size: int, member_count: int, unit_count: int
) -> dict[str, tuple[int, ...]]:
    """Return the shape of each array of a network. The keys are those of a model file."""
    feature_count = first_size + second_size + network_head.LEAD_LAG_COUNT
    context_size = first_size + second_size + ROW_COUNT + 2
    return {
        "first": (INPUT_COUNT, first_size),
        "second": (first_size, second_size),
        "context_mean": (context_size,),
        "context_scale": (context_size,),
        "feature_scale": (feature_count,),
        "context": (member_count, context_size, unit_count),
        "context_bias": (member_count, 1, unit_count),
        "mixing": (member_count, 4 * unit_count, unit_count),
        "mixing_bias": (member_count, 1, unit_count),
        "output": (member_count, unit_count + 1, feature_count),
    }


class Activations(NamedTuple):
    """The input of a network's last layer. Its axes are those of `network_head`.

    Attributes
    ----------
    hidden : ndarray of shape (members, 2, LEVEL_COUNT, units)
    features : ndarray of shape (2, LEVEL_COUNT, features)
        The standardised antisymmetric features.
    context : ndarray
        The standardised context of the finest level, averaged over both polarities.
    gains : ndarray
        The factor from each antisymmetric sum to its feature.
    sums : ndarray of shape (LEVEL_COUNT, bins, ORIENTATION_COUNT, units of the trunk)
    lead_lag_sums : ndarray of shape (LEVEL_COUNT, bins, LEAD_LAG_COUNT)
    """

    hidden: Floats
    features: Floats
    context: Floats
    gains: Floats
    sums: Floats
    lead_lag_sums: Floats


@dataclass(frozen=True, eq=False)
class SeriesNetwork:
    """The weights of a network, by the names of `list_weight_shapes`."""

    weights: Arrays

    @classmethod
    def from_arrays(cls, sizes: list[int], arrays: Arrays) -> Self:
        """Validate the arrays of a model file against the `sizes` in its header."""
        weights = {
            name: get_stored_array(arrays, name, shape) for name, shape in list_weight_shapes(*sizes).items()
        }
        if min(sizes) < 1 or min(weights["context_scale"].min(), weights["feature_scale"].min()) <= 0:
            raise InputError("invalid model file: the network's sizes and scales must be positive")
        return cls(weights)

    @property
    def sizes(self) -> list[int]:
        """The arguments of `list_weight_shapes`."""
        member_count, _, unit_count = self.weights["context"].shape
        return [*self.weights["second"].shape, member_count, unit_count]

    def compute_activations(self, values: Floats, bin_count: int) -> Activations:
        """Run the network on one channel, up to its last layer."""
        weights = self.weights
        trunk = Trunk(*(np.ascontiguousarray(weights[name], np.float32) for name in Trunk._fields))
        sums = np.zeros((LEVEL_COUNT, bin_count, ORIENTATION_COUNT, sum(trunk.second.shape)))
        lead_lag_sums = np.zeros((LEVEL_COUNT, bin_count, network_head.LEAD_LAG_COUNT))
        counts, log_scales = np.zeros((2, LEVEL_COUNT, 1)), np.zeros((2, LEVEL_COUNT, ROW_COUNT))
        for index, level in enumerate(iter_levels(values)):
            bin_indices = assign_bins(level.times, len(values), bin_count)
            sums[index], counts[:, index] = trunk.sum_features(level, bin_indices, bin_count)
            lead_lag_sums[index] = sum_lead_lag_features(level, bin_indices, bin_count)
            log_scales[:, index] = level.log_scales
        mask = network_head.mask_levels(counts)
        if not mask.any():
            raise DegenerateInputError("The gap-free segments are too short for the network")
        totals = network_head.split_by_parity(np, sums.sum(axis=1)[None], lead_lag_sums.sum(axis=1)[None])
        even_sums, odd_sums = (total[0] for total in totals)
        context, gains = network_head.describe_levels(np, even_sums, counts, log_scales)
        context = (context - weights["context_mean"]) / weights["context_scale"]
        gains /= weights["feature_scale"]
        gains *= network_head.compute_saturation(gains * odd_sums)
        hidden = network_head.compute_hidden_state(np, weights, context, mask)
        return Activations(hidden, gains * odd_sums, context[:, 0].mean(axis=0), gains, sums, lead_lag_sums)

    def compute_contributions(self, activations: Activations) -> Floats:
        """Return the terms of the raw score, as levels x bins. The members of the head are averaged."""
        feature_weights = network_head.compute_feature_weights(self.weights, activations.hidden).mean(axis=0)
        weights, sums = feature_weights * activations.gains, activations.sums
        # The transpose of `split_by_parity`, since the weights are far fewer than the sums.
        trunk_weights, lead_lag_weights = weights[..., : sums.shape[-1]], weights[..., sums.shape[-1] :]
        oriented = np.stack([trunk_weights, -trunk_weights], axis=2).swapaxes(0, 1) / 2
        return np.matvec(sums.reshape(*sums.shape[:2], -1), oriented.reshape(LEVEL_COUNT, -1)) + np.matvec(
            activations.lead_lag_sums, lead_lag_weights[0] + lead_lag_weights[1] * POLARITY_SIGNS
        )

    def get_last_layer(self) -> Floats:
        """Return the weights that multiply the result of `compute_last_layer_inputs`."""
        return self.weights["output"].ravel()

    def replace_last_layer(self, coefs: Floats) -> Self:
        """Return a network with other weights for `get_last_layer`."""
        return replace(self, weights={**self.weights, "output": coefs.reshape(self.weights["output"].shape)})


def compute_last_layer_inputs(activations: Activations) -> Floats:
    """Return the vector whose dot product with the last layer is the raw score."""
    hidden, features = activations.hidden, activations.features
    return np.tensordot(hidden, features, ([1, 2], [0, 1])).ravel() / len(hidden)


def compute_unweighted_terms(activations: Activations) -> Floats:
    """Return the antisymmetric sums of the finest level, as features x bins."""
    sums = activations.sums[0]
    return np.c_[(sums[:, ::2] - sums[:, 1::2]).reshape(len(sums), -1), activations.lead_lag_sums[0]].T
