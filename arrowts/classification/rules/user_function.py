"""A user's function as a direction rule: it is larger on forward input than on reversed input."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.text import format_sentence
from arrowts._utils.threads import ordered_map
from arrowts.classification.options import Options
from arrowts.classification.rules.contrast import MIN_Z
from arrowts.classification.verdict import Direction, ReasonCode, Verdict, format_direction_counts
from arrowts.io.recording import Recording
from arrowts.linear.input_checks import DegenerateInputError, require_length
from arrowts.reversibility.measures.user_function import FunctionOutput
from arrowts.reversibility.preprocessing import PreprocessedChannel, preprocess_channels
from arrowts.stats.dependent_sums import compute_block_sums, compute_z_score


class _Contrast(NamedTuple):
    """``f(x) - f(reversed x)`` of a whole channel, and of its blocks with unit norm."""

    score: float
    blocks: Floats


def classify_with_function(function: Callable[..., Any], recording: Recording, options: Options) -> Verdict:
    """Classify each channel, and all of them with equal weight. No trend is removed."""
    require_length([channel.values for channel in recording.channels])
    channels = preprocess_channels(recording.channels, detrend=False, keep_units=True)
    threads = min(options.threads, len(channels))
    results = list(ordered_map(partial(_classify_channel, function), channels, threads))
    parts = tuple(
        replace(verdict, name=channel.name)
        for (verdict, _), channel in zip(results, recording.channels, strict=True)
    )
    contrasts = [contrast for _, contrast in results if contrast is not None]
    if len(parts) == 1 or not contrasts:
        return replace(results[0][0], parts=parts)
    remark = f"{len(parts)} channels: {format_direction_counts([part.direction for part in parts])}"
    return replace(_classify_contrasts(contrasts, [remark]), parts=parts)


def _classify_channel(
    function: Callable[..., Any], channel: PreprocessedChannel
) -> tuple[Verdict, _Contrast | None]:
    try:
        if channel.z is None:
            raise DegenerateInputError(channel.failure_reason)
        output = FunctionOutput(function, channel.z, {})
        blocks = output.compute_asymmetry().bin_sums[:, 0]
        if not np.isfinite(score := output.compute_contrast()):
            raise DegenerateInputError("The function has no finite value on the whole series")
    except DegenerateInputError as error:
        reason = format_sentence(str(error), channel.remarks)
        return Verdict(Direction.UNDECIDED, 0.0, reason, reason_code=ReasonCode.DEGENERATE_INPUT), None
    blocks = blocks / np.abs(blocks).max()
    contrast = _Contrast(score, blocks / np.linalg.norm(blocks))
    return _classify_contrasts([contrast], channel.remarks), contrast


def _classify_contrasts(contrasts: Sequence[_Contrast], remarks: Sequence[str]) -> Verdict:
    """Sum the channels block by block, so that the standard error includes their correlation."""
    block_count = min(len(contrast.blocks) for contrast in contrasts)
    z = compute_z_score(np.sum([compute_block_sums(c.blocks, block_count) for c in contrasts], axis=0))
    score = float(np.mean([contrast.score for contrast in contrasts]))
    direction, details = Direction.of(score), {"z": z, "blocks": block_count}
    if abs(z) >= MIN_Z and direction == Direction.of(z):
        reason = f"The function is larger {direction}s by {abs(score):.2g}, at {abs(z):.1f} standard errors"
        code = ReasonCode.USER_FUNCTION
        return Verdict(direction, score, format_sentence(reason, remarks), details=details, reason_code=code)
    if abs(z) < MIN_Z:
        reason = f"The two directions do not differ significantly, at {abs(z):.1f} standard errors"
    else:
        reason = "The function's blocks and the whole series indicate opposite directions"
    code = ReasonCode.NOT_SIGNIFICANT
    return Verdict(
        Direction.UNDECIDED, score, format_sentence(reason, remarks), details=details, reason_code=code
    )
