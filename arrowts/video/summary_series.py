"""Summary series of a clip, with one sample for each interior frame of a shot."""

from itertools import groupby

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.threads import ordered_map, resolve_thread_count
from arrowts.io.clip import Video
from arrowts.io.recording import Channel, Recording
from arrowts.video.bands import MOTION_SIDE
from arrowts.video.registration import FramePyramid
from arrowts.video.stream import FramePair, iter_frame_pairs

CHANNEL_NAMES = (
    *("brightness", "sharpness", "change", "motion"),
    *("camera acceleration x", "camera acceleration y", "shear change x", "shear change y"),
)
CAMERA_COEFFICIENTS = [0, 1, 4, 5]  # pan and shear
HORIZONTAL_CHANNELS = [4, 6]  # the channels that a horizontal flip negates


def as_recording(clip: Video, *, threads: int | None = None) -> Recording:
    """Reduce a clip to eight series that are even under time reversal.

    They are brightness, sharpness, the frame difference before and after compensating the camera motion,
    and the first differences of the camera's pan and shear in x and y. Velocities change sign under
    reversal, so none is included.

    Parameters
    ----------
    clip : Video
        The clip, which is streamed once.
    threads : int, optional
        The number of worker threads. It does not change the result.

    Returns
    -------
    Recording
        One sample for each interior frame of a shot, with NaN between shots.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.video.as_recording(arrowts.simulate.shaky_clip(30))
    <Recording: 8 x 28 samples>
    """
    thread_count, rows, seconds, pair_count = resolve_thread_count(threads), [], 0.0, 0
    for _, shot in groupby(
        ordered_map(_summarise_pair, iter_frame_pairs(clip, thread_count), thread_count),
        key=lambda summary: summary[0],
    ):
        table = np.array([row for _, row in shot])
        durations, appearance, changes, camera = np.hsplit(table, [1, 3, 5])
        seconds, pair_count = seconds + durations.sum(), pair_count + len(table)
        rows.append(np.hstack([appearance[1:], (changes[1:] + changes[:-1]) / 2, np.diff(camera, axis=0)]))
        rows.append(np.full(len(CHANNEL_NAMES), np.nan))
    values = np.vstack(rows)[:-1] if rows else np.empty((0, len(CHANNEL_NAMES)))
    values[:, HORIZONTAL_CHANNELS] *= np.sign(np.nansum(values[:, HORIZONTAL_CHANNELS[0]] ** 3)) or 1.0
    rate = pair_count / seconds if seconds else clip.fps
    return Recording(
        [Channel(name, c, rate) for name, c in zip(CHANNEL_NAMES, values.T, strict=True)], notes=clip.notes
    )


def _summarise_pair(frame_pair: FramePair) -> tuple[int, Floats]:
    """Return a pair's shot, and its duration, appearance, frame differences and camera motion."""
    registration = frame_pair.registration
    camera = (
        np.full(len(CAMERA_COEFFICIENTS), np.nan)
        if registration.camera is None
        else registration.camera.coef[CAMERA_COEFFICIENTS] / frame_pair.relative_duration
    )
    changes = (
        np.array(
            [
                registration.change,
                registration.difference(MOTION_SIDE).mean(dtype=float) * registration.contrast,
            ]
        )
        / frame_pair.relative_duration
    )
    return frame_pair.shot, np.r_[
        registration.b.time - registration.a.time, _measure_appearance(registration.a), changes, camera
    ]


def _measure_appearance(frame: FramePyramid) -> tuple[float, float]:
    """Return a frame's mean intensity and its mean absolute gradient."""
    image = frame.get_levels_within(MOTION_SIDE)[0]
    total_variation = sum(np.abs(np.diff(image, axis=axis)).sum(dtype=float) for axis in (0, 1))
    return float(image.mean(dtype=float)), float(total_variation / image.size)
