"""The camera motion of a clip, as a time series."""

from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.threads import resolve_thread_count
from arrowts.io.clip import Video
from arrowts.video.camera import COEFFICIENT_COUNT, CameraMotion, fit_camera_to_tracks
from arrowts.video.registration import Matches
from arrowts.video.stream import FramePair, iter_frame_pairs


@dataclass(frozen=True, eq=False)
class CameraPath:
    """The camera motion for each pair of consecutive distinct frames.

    Attributes
    ----------
    frames : ndarray
        The index of each pair's first frame.
    shot : ndarray
        The index of each pair's shot. It also increases where too few points could be tracked.
    motion, error : ndarray
        Shape ``(pairs, 8)``: :class:`CameraMotion`'s ``coef`` and ``error``, in pixels of the tracked image
        per median frame interval.

    Examples
    --------
    >>> import arrowts
    >>> len(arrowts.video.camera_path(arrowts.simulate.shaky_clip(10)).shots())
    1
    """

    frames: Indices
    shot: Indices
    motion: Floats
    error: Floats

    def shots(self) -> list[slice]:
        """Return a slice of rows for each run of equal `shot`."""
        edges = np.cumsum([0, *(len(list(run)) for _, run in groupby(self.shot))])
        return [slice(*edge) for edge in pairwise(edges)]


def camera_path(clip: Video, *, threads: int | None = None) -> CameraPath:
    """Track corners in both directions between consecutive frames, and fit the camera motion to them.

    The axes are those of the stored frames, before rotation, so that rows are the sensor's rows.

    Parameters
    ----------
    clip : Video
        The clip, which is streamed once.
    threads : int, optional
        The number of worker threads. It does not change the result.

    Returns
    -------
    CameraPath
        The result of :func:`fit_camera` for each frame pair.

    Examples
    --------
    >>> import arrowts
    >>> arrowts.video.camera_path(arrowts.simulate.shaky_clip(10)).motion.shape
    (9, 8)
    """
    rows, failure_count = [], 0
    for frame_pair in iter_frame_pairs(clip, resolve_thread_count(threads)):
        if (camera := compute_sensor_motion(frame_pair, clip.turns)) is None:
            failure_count += 1
        else:
            rows.append(
                [
                    frame_pair.registration.a.number,
                    frame_pair.shot + failure_count,
                    *camera.coef,
                    *camera.error,
                ]
            )
    table = np.reshape(rows, (-1, 2 + 2 * COEFFICIENT_COUNT))
    return CameraPath(
        table[:, 0].astype(np.intp),
        table[:, 1].astype(np.intp),
        table[:, 2:-COEFFICIENT_COUNT],
        table[:, -COEFFICIENT_COUNT:],
    )


def compute_sensor_motion(frame_pair: FramePair, turns: int) -> CameraMotion | None:
    """Return the camera motion per median frame interval, on the axes of the stored frames."""
    registration, _, relative_duration = frame_pair
    if registration.camera is None or registration.matches is None:
        return None
    camera = _fit_in_sensor_axes(registration.matches, turns) if turns else registration.camera
    return CameraMotion(camera.coef / relative_duration, camera.error / relative_duration, camera.scatter)


def _fit_in_sensor_axes(matches: Matches, turns: int) -> CameraMotion:
    """Refit the camera motion to the tracks rotated clockwise by `turns` quarter turns."""
    points, (height, width) = np.stack([matches.start, matches.end]), matches.shape
    for _ in range(turns):
        points = np.stack([height - 1 - points[..., 1], points[..., 0]], axis=-1)
        height, width = width, height
    return fit_camera_to_tracks(points[0], points[1], (height, width), matches.error)
