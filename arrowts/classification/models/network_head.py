"""The head of the series network: it weights each antisymmetric feature by the symmetric ones.

Training runs these functions on PyTorch tensors, and inference on NumPy arrays; `xp` is either module. An
array has the axes (rows, levels, features), where each series has two rows: itself, and its negative.
"""

from collections.abc import Callable, Mapping
from types import ModuleType
from typing import Any

from arrowts.cues.lead_lag import POLARITY_SIGNS
from arrowts.cues.pyramid import MIN_WINDOW_COUNT

type Array = Any
type Weights = Mapping[str, Array]

LEAD_LAG_COUNT = len(POLARITY_SIGNS)
ACTIVATION_FLOOR = 0.02
REFERENCE_COUNT, MAX_RELATIVE_COUNT = 256, 16  # windows
COUNT_EXPONENT = 0.375  # 0 would give a feature the size of an effect, and 0.5 that of a z-score
SATURATION = 1.5  # the asymptote of a standardised feature


def describe_levels(
    xp: ModuleType, even_sums: Array, counts: Array, log_scales: Array
) -> tuple[Array, Array]:
    """Return the context, and the factor that turns each antisymmetric sum into an unscaled feature.

    The root of a unit's mean activation serves as context, and as the estimate of its feature's noise.
    """
    counts = counts.clip(min=1)
    roots = (even_sums / counts + ACTIVATION_FLOOR) ** 0.5
    is_finest = xp.ones_like(counts)
    is_finest[:, 1:] = 0
    context = xp.concatenate([roots, log_scales, xp.log(counts), is_finest], axis=-1)
    gain = (counts / REFERENCE_COUNT).clip(max=MAX_RELATIVE_COUNT) ** COUNT_EXPONENT / counts
    lead_lag_gains = xp.broadcast_to(gain, (*gain.shape[:2], LEAD_LAG_COUNT))
    return context, xp.concatenate([gain / roots, lead_lag_gains], axis=-1)


def split_by_parity(xp: ModuleType, sums: Array, lead_lag_sums: Array) -> tuple[Array, Array]:
    """Return the symmetric and the antisymmetric sums, with a new axis 1 for the polarity.

    `sums` is (n, levels, orientations, features), and `lead_lag_sums` is (n, levels, features).
    """
    pairs = sums.reshape(*sums.shape[:2], 2, 2, -1).swapaxes(1, 2)
    forward, backward = pairs[..., 0, :], pairs[..., 1, :]
    lead_lag_sums = xp.stack([lead_lag_sums, lead_lag_sums * xp.asarray(POLARITY_SIGNS)], axis=1)
    return (forward + backward) / 2, xp.concatenate([(forward - backward) / 2, lead_lag_sums], axis=-1)


def compute_saturation(features: Array) -> Array:
    """Return the factor that soft-clips standardised features."""
    return (1 + (features / SATURATION) ** 2) ** -0.5


def mask_levels(counts: Array) -> Array:
    """Mark the levels that have enough windows."""
    return counts >= MIN_WINDOW_COUNT


def compute_hidden_state(
    xp: ModuleType,
    weights: Weights,
    context: Array,
    mask: Array,
    dropout: Callable[[Array], Array] = lambda x: x,
) -> Array:
    """Return the input of the last layer, as members x rows x levels x units. The last unit is constant.

    The head is an ensemble. In each member, a level sees the two adjacent levels and the mean of all.
    """

    def apply_layer(name: str, inputs: Array) -> Array:
        flat = inputs.reshape(len(inputs), -1, inputs.shape[-1]) @ weights[name] + weights[f"{name}_bias"]
        return dropout(flat.reshape(len(flat), *context.shape[:2], -1).clip(min=0)) * mask

    hidden = apply_layer("context", context[None])
    edge, level_count = xp.zeros_like(hidden[:, :, :1]), mask.sum(axis=1, keepdims=True).clip(min=1)
    padded = xp.concatenate([edge, hidden, edge], axis=2)
    mean = xp.broadcast_to(hidden.sum(axis=2, keepdims=True) / level_count, hidden.shape)
    hidden = apply_layer(
        "mixing", xp.concatenate([padded[:, :, :-2], hidden, padded[:, :, 2:], mean], axis=-1)
    )
    return xp.concatenate([hidden, xp.ones_like(hidden[..., :1]) * mask], axis=-1)


def compute_feature_weights(weights: Weights, hidden: Array) -> Array:
    """Return each member's weight of each feature, as members x rows x levels x features."""
    flat = hidden.reshape(len(hidden), -1, hidden.shape[-1]) @ weights["output"]
    return flat.reshape(*hidden.shape[:3], -1)
