"""Sampling a clip that is one long shot: the cues are measured in evenly spaced windows.

The windows are symmetric about the middle of the clip, so reversal still negates the terms. Every frame is
registered, so that no cut is missed, and the rolling-shutter shear is known throughout.
"""

from collections.abc import Iterator
from itertools import groupby
from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts.cues.footage import ShotTerms, measure_steps
from arrowts.cues.frame_series import compute_camera_shear_terms
from arrowts.cues.frame_statistics import list_camera_values
from arrowts.io.clip import Video
from arrowts.video.stream import FramePair, iter_frame_pairs

MIN_SAMPLED_FRAMES = 640
WINDOW_RADIUS, WINDOW_PERIOD = 20, 140  # frames
MAX_WINDOWS = 255  # in a longer shot the period grows


class SampledShot(NamedTuple):
    """The terms of each window, the shot's frames, and the rolling-shutter term of every step."""

    windows: list[ShotTerms]
    frames: range
    shear_terms: Floats


def sample_long_shot(clip: Video, threads: int) -> SampledShot | None:
    """Measure windows of a clip. Return None if it has a cut, or under `MIN_SAMPLED_FRAMES` frames."""
    frame_count = clip.estimate_frame_count()
    if frame_count < MIN_SAMPLED_FRAMES:
        return None
    sample = _measure_windows(clip, frame_count, threads)
    # The pass has decoded every frame, so `len` is now free. The estimate must not affect the result.
    return sample if sample is None or len(clip) == frame_count else sample_long_shot(clip, threads)


def assign_windows(frame_count: int) -> Indices:
    """Return the index of each frame's window, or -1."""
    window_count = min(frame_count // WINDOW_PERIOD, MAX_WINDOWS)
    # Integers, in units of half a frame over `window_count`, keep the windows exactly symmetric.
    indices, offsets = np.divmod((2 * np.arange(frame_count) + 1) * window_count, 2 * frame_count)
    return np.where(np.abs(offsets - frame_count) <= 2 * WINDOW_RADIUS * window_count, indices, -1)


def _measure_windows(clip: Video, frame_count: int, threads: int) -> SampledShot | None:
    window_indices = np.r_[assign_windows(frame_count), -1]
    cameras, frames, shot_indices = [], list[int](), set[int]()

    def iter_first_shot() -> Iterator[FramePair]:
        for step in iter_frame_pairs(clip, threads, with_tiles=True):
            shot_indices.add(step.shot)
            if len(shot_indices) > 1:
                return
            cameras.append(list_camera_values(step, clip.turns))
            frames.extend((step.registration.a.number, step.registration.b.number))
            yield step

    def get_window_index(step: FramePair) -> int:
        first, second = window_indices.take(
            [step.registration.a.number, step.registration.b.number], mode="clip"
        )
        return int(first) if first == second else -1

    windows = [
        measure_steps(steps, clip.turns, threads)
        for index, steps in groupby(iter_first_shot(), get_window_index)
        if index >= 0
    ]
    if len(shot_indices) > 1 or not windows:
        return None
    return SampledShot(
        windows, range(frames[0], frames[-1] + 1), compute_camera_shear_terms(np.array(cameras))
    )
