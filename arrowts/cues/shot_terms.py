"""Slicing, joining and merging the steps of `ShotTerms`."""

from collections.abc import Sequence

import numpy as np

from arrowts.cues.footage import ShotTerms
from arrowts.stats.binning import merge_bins

STEPS_PER_BLOCK = 32


def slice_shot(shot: ShotTerms, start: int, stop: int) -> ShotTerms:
    """Return steps `start` to `stop`. Repeated frames have no step, so frames are sliced in proportion."""
    frame_count, step_count = len(shot.frames), shot.step_count
    return shot._replace(
        frames=shot.frames[start * frame_count // step_count : stop * frame_count // step_count],
        terms=shot.terms[:, start:stop],
        context=shot.context[:, start:stop],
        moving=shot.moving * (stop - start) // step_count,
        sideways_terms=shot.sideways_terms[:, start:stop],
    )


def join_windows(windows: Sequence[ShotTerms], frames: range) -> ShotTerms:
    """Concatenate evenly spaced windows of the shot that spans `frames`."""
    return windows[0]._replace(
        frames=frames,
        terms=np.hstack([window.terms for window in windows]),
        context=np.hstack([window.context for window in windows]),
        moving=sum(window.moving for window in windows),
        sideways_terms=np.hstack([window.sideways_terms for window in windows]),
        layout=np.mean([window.layout for window in windows], axis=0),
    )


def merge_steps(shot: ShotTerms) -> ShotTerms:
    """Sum the terms in an odd number of blocks, which reversal only reverses. The context is unchanged."""
    block_count = shot.step_count // STEPS_PER_BLOCK | 1
    return shot._replace(
        terms=merge_bins(shot.terms.T, block_count).T,
        sideways_terms=merge_bins(shot.sideways_terms.T, block_count).T,
    )
