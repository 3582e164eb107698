"""The feature maps of neighbouring frames, aligned to one frame's cells along the optical flow."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arrowts._utils.jit import kernel
from arrowts.video.frame_features import FrameFeatureMaps
from arrowts.video.motion_compensation import SHIFT
from arrowts.video.pyramids import Image

HISTORY_RADIUS = 4  # frames on each side
HISTORY_LENGTH = 2 * HISTORY_RADIUS + 1


class CellHistory(NamedTuple):
    """A frame and its neighbours. Index HISTORY_RADIUS is the frame; a shot's last frames are repeated.

    Attributes
    ----------
    states : ndarray of shape (HISTORY_LENGTH, rows, columns, maps)
        `FrameFeatureMaps.states`, sampled along each cell's trajectory.
    changes : ndarray
        Those of the frame.
    behind, ahead : tuple of ndarray
        The fields of those names for each frame, without motion compensation.
    """

    states: Image
    changes: Image
    behind: tuple[Image, ...]
    ahead: tuple[Image, ...]


def build_cell_history(
    before: Sequence[FrameFeatureMaps], frame: FrameFeatureMaps, after: Sequence[FrameFeatureMaps]
) -> CellHistory:
    """Align up to HISTORY_RADIUS frames on each side to `frame`."""
    frames = [*before, frame, *after]
    frames = (
        frames[:1] * (HISTORY_RADIUS - len(before)) + frames + frames[-1:] * (HISTORY_RADIUS - len(after))
    )
    states, _, behind, ahead = zip(*frames, strict=True)
    return CellHistory(
        _warp_along_flow(states, behind, ahead, len(before), len(after)), frame.changes, behind, ahead
    )


@kernel
def _warp_along_flow(
    states: tuple[Image, ...],
    behind: tuple[Image, ...],
    ahead: tuple[Image, ...],
    before_count: int,
    after_count: int,
) -> Image:
    """Warp the states of each frame onto the central one, bilinearly, by chaining the frames' shifts."""
    rows, columns, map_count = states[0].shape
    out = np.empty((HISTORY_LENGTH, rows, columns, map_count), np.float32)
    shift, step = np.empty((2, rows, columns), np.float32), np.empty((2, rows, columns), np.float32)
    for direction in (-1, 1):
        count, motions = (before_count, behind) if direction < 0 else (after_count, ahead)
        centre_motion = motions[HISTORY_RADIUS]
        shift.fill(0)
        step.fill(0)
        for distance in range(1 if direction > 0 else 0, HISTORY_RADIUS + 1):
            index = HISTORY_RADIUS + direction * distance
            source, motion, target = states[index], motions[index], out[index]
            for i in range(rows):
                for j in range(columns):
                    for k in range(2 if 0 < distance <= count else 0):
                        shift[k, i, j] += centre_motion[SHIFT + k, i, j] if distance == 1 else step[k, i, j]
                    x = min(max(j + shift[0, i, j], 0.0), columns - 1.0)
                    y = min(max(i + shift[1, i, j], 0.0), rows - 1.0)
                    left, top = min(int(x), columns - 2), min(int(y), rows - 2)
                    fx, fy = np.float32(x - left), np.float32(y - top)
                    for k in range(2):
                        plane = SHIFT + k
                        p, q = motion[plane, top, left], motion[plane, top + 1, left]
                        p += fx * (motion[plane, top, left + 1] - p)
                        q += fx * (motion[plane, top + 1, left + 1] - q)
                        step[k, i, j] = p + fy * (q - p)
                    for k in range(map_count):
                        p, q = source[top, left, k], source[top + 1, left, k]
                        p += fx * (source[top, left + 1, k] - p)
                        q += fx * (source[top + 1, left + 1, k] - q)
                        target[i, j, k] = p + fy * (q - p)
    return out
