"""Feature maps of a frame, on a grid of cells, from its pairs with the previous and the next frame.

A *state* is a map that is invariant when those two frames are swapped. A *change* is one that is negated.
The names of the maps are parts of cue names, which model files store.
"""

from typing import NamedTuple

import numpy as np

from arrowts._utils.jit import kernel
from arrowts.video.bands import BANDS
from arrowts.video.elementary import compute_tanh
from arrowts.video.grid import PAIRS, compute_band_means
from arrowts.video.motion_compensation import (
    CAMERA,
    FLOW,
    FORWARD_BACKWARD_ERROR,
    GREY_LEVELS,
    MotionCompensatedPair,
)
from arrowts.video.pyramids import Image

NOISE_FLOORS = (0.05, 0.05, 0.2)  # grey levels, for each band; smaller values are quantisation noise
PIXEL_NOISE = 1.5  # grey levels
MIN_SPEED, MIN_FORWARD_BACKWARD_ERROR, SPEED_REGULARIZER = 0.1, 0.05, 0.3  # pixels

# The low-pass band has an arbitrary offset, so it lacks the maps that involve the image itself.
_BAND_STATES = ("error", "difference", "sticking", "ghost", "flicker", "wobble")
_BAND_CHANGES = ("error", "difference", "sticking", "ghost", "surprise", "rebound")
_DETAIL_CHANGES = ("survival", "stillness")
_DETAIL_STATES = (*_DETAIL_CHANGES, "sharpness")
STATES = (
    *(f"{band} {name}" for band in BANDS for name in _BAND_STATES + _DETAIL_STATES * (band != "coarse")),
    *("speed", "image speed", "occlusion", "acceleration", "downward pull", "rightward pull"),
)
CHANGES = (
    *(f"{band} {name}" for band in BANDS for name in _BAND_CHANGES + _DETAIL_CHANGES * (band != "coarse")),
    *("speed", "image speed", "occlusion", "divergence", "steepening", "leading error", "leading sharpness"),
    *("slowing", "downward flow", "rightward flow"),
)
STATES_PER_BAND, CHANGES_PER_BAND = STATES.index("mid error"), CHANGES.index("mid error")
SPEED_STATE, SPEED_CHANGE = STATES.index("speed"), CHANGES.index("speed")
VELOCITY = len(STATES)  # the residual velocity follows the states, so that one pass warps both
ADVECTED_STATES = tuple(map(STATES.index, ("speed", "coarse error", "mid sharpness")))
PAIR_INDICES = np.array([[PAIRS.index((min(j, k), max(j, k))) for k in range(5)] for j in range(5)])
PAIR_COUNT = len(PAIRS)


class FrameFeatureMaps(NamedTuple):
    """A frame's maps.

    Attributes
    ----------
    states : ndarray of shape (rows, columns, len(STATES) + 2)
        The states, and the velocity less the camera's.
    changes : ndarray of shape (rows, columns, len(CHANGES))
    behind, ahead : ndarray
        The `motion` of the frame's two motion-compensated pairs.
    """

    states: Image
    changes: Image
    behind: Image
    ahead: Image


def compute_frame_feature_maps(
    behind: MotionCompensatedPair, ahead: MotionCompensatedPair
) -> FrameFeatureMaps:
    """Compute a frame's maps from its pairs with the previous frame and the next frame."""
    gain, shape = 2 * GREY_LEVELS / (behind.contrast + ahead.contrast), ahead.motion.shape[1:]
    states, changes = (np.empty((*shape, count), np.float32) for count in (VELOCITY + 2, len(CHANGES)))
    # The two images of a band differ only where a repeated frame was dropped between them.
    band_means = tuple(
        compute_band_means(
            tuple(first), tuple(second), gain, PIXEL_NOISE**2 / 2, len(first.image) // shape[0]
        )
        for first, second in zip(behind.bands, ahead.bands, strict=True)
    )
    _fill_band_maps(band_means, states, changes)
    _fill_motion_maps(behind.motion, ahead.motion, states, changes)
    return FrameFeatureMaps(states, changes, behind.motion, ahead.motion)


@kernel
def _fill_band_maps(band_means: tuple[Image, ...], states: Image, changes: Image) -> None:
    """Fill the maps of each band: log magnitudes, and correlations between its five signals.

    The signals are those of `compute_band_means`: 0 is the image, 1 and 3 are the residuals behind and ahead,
    and 2 and 4 the differences.
    """
    inverse_norms, half = np.empty(5, np.float32), np.float32(0.5)
    # The signals that each pair of maps correlates, behind and ahead. A residual may be static content
    # (sticking), or a copy of the frame on the opposite side (ghost). Then survival and stillness.
    correlated = ((2, 1, 2, 3, 4), (3, 1, 4, 3, 2), (6, 0, 1, 0, 3), (7, 0, 2, 0, 4))
    for band in range(len(band_means)):
        means, floor, is_detail = band_means[band], np.float32(NOISE_FLOORS[band]), band < len(band_means) - 1
        for i in range(states.shape[0]):
            for j in range(states.shape[1]):
                state, change = band * STATES_PER_BAND, band * CHANGES_PER_BAND
                for k in range(5):
                    inverse_norms[k] = np.float32(1) / np.sqrt(
                        means[PAIR_INDICES[k, k], i, j] + floor * floor
                    )
                for k in range(2):  # error and difference
                    behind = np.log(means[PAIR_COUNT + k, i, j] + floor)
                    ahead = np.log(means[PAIR_COUNT + 2 + k, i, j] + floor)
                    states[i, j, state + k] = (ahead + behind) * half
                    changes[i, j, change + k] = ahead - behind
                    product = means[PAIR_INDICES[1 + k, 3 + k], i, j]  # flicker and wobble
                    states[i, j, state + 4 + k] = product * (inverse_norms[1 + k] * inverse_norms[3 + k])
                for k in range(4 if is_detail else 2):
                    offset, p, q, r, s = correlated[k]
                    behind = means[PAIR_INDICES[p, q], i, j] * inverse_norms[p] * inverse_norms[q]
                    ahead = means[PAIR_INDICES[r, s], i, j] * inverse_norms[r] * inverse_norms[s]
                    states[i, j, state + offset] = (ahead + behind) * half
                    changes[i, j, change + offset] = ahead - behind
                if is_detail:
                    states[i, j, state + 8] = np.log(means[0, i, j] + floor * floor + floor) * half
                changes[i, j, change + 4] = means[PAIR_COUNT + 4, i, j] * half
                changes[i, j, change + 5] = means[PAIR_COUNT + 5, i, j]


@kernel
def _fill_motion_maps(behind: Image, ahead: Image, states: Image, changes: Image) -> None:
    """Fill the maps from "speed" on, in the order of STATES and CHANGES, and the residual velocity."""
    rows, columns = states.shape[:2]
    logs, half, regularizer = np.empty((2, 3), np.float32), np.float32(0.5), np.float32(SPEED_REGULARIZER)
    for i in range(rows):
        for j in range(columns):
            vx = vy = ax = ay = np.float32(0)
            for side in range(2):
                motion, sign = (behind, -half) if side == 0 else (ahead, half)
                u, v = motion[FLOW, i, j], motion[FLOW + 1, i, j]
                x, y = u - motion[CAMERA, i, j], v - motion[CAMERA + 1, i, j]
                logs[side, 0] = np.log(np.sqrt(x * x + y * y) + np.float32(MIN_SPEED))
                logs[side, 1] = np.log(np.sqrt(u * u + v * v) + np.float32(MIN_SPEED))
                error = motion[FORWARD_BACKWARD_ERROR, i, j]
                logs[side, 2] = np.log(error + np.float32(MIN_FORWARD_BACKWARD_ERROR))
                vx, vy, ax, ay = vx + sign * x, vy + sign * y, ax + x, ay + y
            for k in range(3):
                states[i, j, SPEED_STATE + k] = (logs[1, k] + logs[0, k]) * half
                changes[i, j, SPEED_CHANGE + k] = logs[1, k] - logs[0, k]
            acceleration, speed = np.sqrt(ax * ax + ay * ay), np.sqrt(vx * vx + vy * vy) + regularizer
            states[i, j, SPEED_STATE + 3] = np.log(acceleration + np.float32(MIN_SPEED))
            pull_x, pull_y = ax / (acceleration + regularizer), ay / (acceleration + regularizer)
            states[i, j, SPEED_STATE + 4], states[i, j, SPEED_STATE + 5] = pull_y, pull_x
            states[i, j, VELOCITY], states[i, j, VELOCITY + 1] = vx, vy
            changes[i, j, SPEED_CHANGE + 7] = -(pull_x * vx + pull_y * vy) / speed
            changes[i, j, SPEED_CHANGE + 8], changes[i, j, SPEED_CHANGE + 9] = vy / speed, vx / speed
    for i in range(rows):
        up, down = max(i - 1, 0), min(i + 1, rows - 1)
        for j in range(columns):
            left, right = max(j - 1, 0), min(j + 1, columns - 1)
            vx, vy = states[i, j, VELOCITY], states[i, j, VELOCITY + 1]
            gain = np.float32(2) / (np.sqrt(vx * vx + vy * vy) + regularizer)
            gain_x, gain_y = gain / np.float32(right - left), gain / np.float32(down - up)
            changes[i, j, SPEED_CHANGE + 3] = compute_tanh(
                gain_x * (states[i, right, VELOCITY] - states[i, left, VELOCITY])
                + gain_y * (states[down, j, VELOCITY + 1] - states[up, j, VELOCITY + 1])
            )
            for k in range(len(ADVECTED_STATES)):
                state = ADVECTED_STATES[k]
                changes[i, j, SPEED_CHANGE + 4 + k] = compute_tanh(
                    -vx * gain_x * (states[i, right, state] - states[i, left, state])
                    - vy * gain_y * (states[down, j, state] - states[up, j, state])
                )
