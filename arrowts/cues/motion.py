"""Cues in the optical flow around one frame. Each family's kernel returns in the order of MOTION_CUES."""

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel
from arrowts.cues.frame_statistics import HALF_WEIGHT_SPEED, INCONSISTENCY_PENALTY, WEIGHT_FLOOR
from arrowts.video.cell_history import HISTORY_RADIUS, CellHistory
from arrowts.video.elementary import compute_tanh
from arrowts.video.frame_features import SPEED_REGULARIZER, SPEED_STATE, STATES, VELOCITY
from arrowts.video.motion_compensation import CAMERA, FLOW, FORWARD_BACKWARD_ERROR
from arrowts.video.pyramids import Image

# Noise floors, added before a division.
ACCELERATION_FLOOR, SHEAR_FLOOR = 0.03, 0.15  # pixels a step; the shear is over the image height
CUBED_SPEED_FLOOR = 0.01
INCREMENT_POWER_FLOOR = 0.1
BOUNCE_WEIGHT_FLOOR = 0.1

HIGH_SPEED = 3.0  # pixels a step
HALF_CONFIDENCE_TEXTURE = 4.0  # the mid-band power at which the flow has confidence 1/2
BASELINE_RADIUS = 3  # frames on each side, in the mean flow that is subtracted before the shear
LAGS = (1, 2, 4)
TEXTURE_STATE, ERROR_STATE = map(STATES.index, ("mid sharpness", "coarse error"))

MOTION_CUES = {
    "shutter": [
        *(f"{kind} shear {axis}" for kind in ("local", "quick local") for axis in ("across", "down")),
        "local shear under camera shake",
    ],
    "friction": [
        *(f"{kind} over {2 * lag}" for lag in LAGS for kind in ("slowing", "sharp slowing", "bounce loss")),
    ],
    "starts": [f"{kind} over {2 * lag}" for lag in LAGS for kind in ("speed skew", "error skew")],
    "gravity": ["falling", "fast falling", "falling cubed"],
    "travel": ["outward flow", "expanding texture"],
}


def compute_motion_terms(history: CellHistory, quarter_turns: int) -> tuple[Floats, Floats]:
    """Return the terms of MOTION_CUES at one frame, and the sideways terms of "shutter" and "gravity"."""
    states, behind, ahead = history.states, history.behind[HISTORY_RADIUS], history.ahead[HISTORY_RADIUS]
    confidence = _compute_flow_confidence(states[HISTORY_RADIUS], behind, ahead)
    shutter = _compute_shutter_terms(history.behind, history.ahead, quarter_turns)
    gravity = _compute_gravity_terms(states[HISTORY_RADIUS], confidence)
    terms = [
        shutter[0],
        _compute_friction_terms(states, confidence),
        _compute_onset_terms(states),
        gravity[0],
        _compute_egomotion_terms(behind, ahead, confidence),
    ]
    return np.concatenate(terms), np.concatenate([shutter[1], gravity[1]])


@kernel
def _compute_flow_confidence(states: Image, behind: Image, ahead: Image) -> Image:
    """Return a weight that is high where there is texture and the forward-backward error is small."""
    out = np.empty(states.shape[:2], np.float32)
    for i in range(out.shape[0]):
        for j in range(out.shape[1]):
            power = np.exp(np.float32(2) * states[i, j, TEXTURE_STATE])
            error = ahead[FORWARD_BACKWARD_ERROR, i, j] + behind[FORWARD_BACKWARD_ERROR, i, j]
            squared_error = error**2 / (states[i, j, VELOCITY] ** 2 + states[i, j, VELOCITY + 1] ** 2 + 1)
            out[i, j] = power / (
                (power + HALF_CONFIDENCE_TEXTURE) * (1 + INCONSISTENCY_PENALTY * squared_error)
            )
    return out


@kernel
def _compute_shutter_terms(behind: tuple[Image, ...], ahead: tuple[Image, ...], quarter_turns: int) -> Floats:
    """Return shear times acceleration: later rows sample a later velocity, so acceleration shears the flow.

    Row 0 is for the sensor's readout, `quarter_turns` anticlockwise from downward. Row 1 is one turn further.
    """
    _, rows, columns = behind[0].shape
    highpass, slow = np.zeros((2, rows, columns), np.float32), np.zeros((2, rows, columns), np.float32)
    for offset in range(-BASELINE_RADIUS, BASELINE_RADIUS + 1):
        # Parallax shears the flow too, but varies slowly.
        highpass_tap = np.float32(((offset == 0) - 1 / (2 * BASELINE_RADIUS + 1)) / 2)
        slow_tap = np.float32(((offset == 2) - (offset == -2)) / 10)
        before, after = behind[HISTORY_RADIUS + offset], ahead[HISTORY_RADIUS + offset]
        for k in range(2):
            for i in range(rows):
                for j in range(columns):
                    twice_velocity = after[FLOW + k, i, j] - before[FLOW + k, i, j]
                    highpass[k, i, j] += highpass_tap * twice_velocity
                    slow[k, i, j] += slow_tap * twice_velocity
    before, after = behind[HISTORY_RADIUS], ahead[HISTORY_RADIUS]
    out, accelerations = np.zeros((2, 5)), np.empty((3, 2))
    for i in range(rows):
        up, down = max(i - 1, 0), min(i + 1, rows - 1)
        for j in range(columns):
            left, right = max(j - 1, 0), min(j + 1, columns - 1)
            for k in range(2):
                accelerations[0, k] = after[FLOW + k, i, j] + before[FLOW + k, i, j]
                accelerations[1, k] = accelerations[0, k] - slow[k, i, j]
                accelerations[2, k] = after[CAMERA + k, i, j] + before[CAMERA + k, i, j]
            for kind in range(3):
                x, y = accelerations[kind, 0], accelerations[kind, 1]
                gain = 1 / np.sqrt(x * x + y * y + ACCELERATION_FLOOR**2)
                accelerations[kind, 0], accelerations[kind, 1] = x * gain, y * gain
            u_readout = (highpass[0, down, j] - highpass[0, up, j]) / (down - up)
            v_readout = (highpass[1, down, j] - highpass[1, up, j]) / (down - up)
            u_across = (highpass[0, i, right] - highpass[0, i, left]) / (right - left)
            v_across = (highpass[1, i, right] - highpass[1, i, left]) / (right - left)
            for turns in range(quarter_turns + 2):
                if turns >= quarter_turns:
                    row, length = turns - quarter_turns, columns if turns % 2 else rows
                    # Roll and zoom also have a gradient along the rows, which cancels part of their shear.
                    x, y = length * (u_readout + v_across / 2), length * (v_readout - u_across / 2)
                    gain = 1 / (rows * columns * np.sqrt(x * x + y * y + SHEAR_FLOOR**2))
                    for kind in range(2):
                        out[row, 2 * kind + row] += gain * x * accelerations[kind, 0]
                        out[row, 2 * kind + 1 - row] += gain * y * accelerations[kind, 1]
                    out[row, 4] += gain * (x * accelerations[2, 0] + y * accelerations[2, 1]) / 2
                u_readout, v_readout, u_across, v_across = u_across, v_across, -u_readout, -v_readout
    return out


@kernel
def _compute_friction_terms(states: Image, confidence: Image) -> Floats:
    """Return the deceleration along each path, and the loss of speed in a bounce.

    Passive objects decelerate gradually. Driven ones, such as limbs, accelerate gradually and stop abruptly.
    """
    out, total_weight, total_confidence = np.zeros(3 * len(LAGS)), 0.0, 0.0
    for i in range(confidence.shape[0]):
        for j in range(confidence.shape[1]):
            u, v = states[HISTORY_RADIUS, i, j, VELOCITY], states[HISTORY_RADIUS, i, j, VELOCITY + 1]
            speed = np.sqrt(u * u + v * v)
            weight = confidence[i, j] * speed**2 / (speed**2 + HALF_WEIGHT_SPEED**2)
            total_weight, total_confidence = total_weight + weight, total_confidence + confidence[i, j]
            for k in range(len(LAGS)):
                before, after = HISTORY_RADIUS - LAGS[k], HISTORY_RADIUS + LAGS[k]
                u0, v0 = states[before, i, j, VELOCITY], states[before, i, j, VELOCITY + 1]
                u1, v1 = states[after, i, j, VELOCITY], states[after, i, j, VELOCITY + 1]
                change = np.sqrt((u0 - u1) ** 2 + (v0 - v1) ** 2)
                deceleration = ((u0 - u1) * u + (v0 - v1) * v) / (
                    (speed + SPEED_REGULARIZER) * (change + SPEED_REGULARIZER)
                )
                out[3 * k] += weight * deceleration
                out[3 * k + 1] += weight * deceleration * change / (change + HIGH_SPEED)
                opposition = -(u0 * u1 + v0 * v1)
                if opposition > 0:
                    speed_before, speed_after = np.sqrt(u0 * u0 + v0 * v0), np.sqrt(u1 * u1 + v1 * v1)
                    bounce = opposition / (speed_before * speed_after + SPEED_REGULARIZER)
                    ratio = (speed_before + SPEED_REGULARIZER / 2) / (speed_after + SPEED_REGULARIZER / 2)
                    out[3 * k + 2] += confidence[i, j] * bounce * np.log(np.float32(ratio))
    for k in range(len(out)):
        total, floor = (total_confidence, BOUNCE_WEIGHT_FLOOR) if k % 3 == 2 else (total_weight, WEIGHT_FLOOR)
        out[k] /= total + floor * confidence.size
    return out


@kernel
def _compute_onset_terms(states: Image) -> Floats:
    """Return the third harmonic of the angle of two successive increments: it separates steps and ramps."""
    history = states.reshape(len(states), -1, states.shape[3])
    out, cell_count = np.empty(2 * len(LAGS)), history.shape[1]
    for k in range(len(out)):
        state, lag, total = ERROR_STATE if k % 2 else SPEED_STATE, LAGS[k // 2], 0.0
        for n in range(cell_count):
            before, after = history[HISTORY_RADIUS - lag, n, state], history[HISTORY_RADIUS + lag, n, state]
            slope, curvature = (
                after - before,
                after + before - np.float32(2) * history[HISTORY_RADIUS, n, state],
            )
            power = slope * slope + curvature * curvature + np.float32(INCREMENT_POWER_FLOOR)
            total += (
                slope * (np.float32(3) * curvature * curvature - slope * slope) / (power * np.sqrt(power))
            )
        out[k] = total / cell_count
    return out


@kernel
def _compute_gravity_terms(states: Image, confidence: Image) -> Floats:
    """Return moments of the downward flow, which falling makes positive; then of the rightward flow."""
    out, totals = np.zeros((2, 3)), np.zeros(3)
    for i in range(confidence.shape[0]):
        for j in range(confidence.shape[1]):
            u, v = states[i, j, VELOCITY], states[i, j, VELOCITY + 1]
            speed = np.sqrt(u * u + v * v)
            for k in range(2):
                weight = (
                    confidence[i, j] * speed**2 / (speed**2 + (HIGH_SPEED if k else HALF_WEIGHT_SPEED) ** 2)
                )
                gain = weight / (speed + SPEED_REGULARIZER)
                out[0, k], out[1, k], totals[k] = (
                    out[0, k] + gain * v,
                    out[1, k] + gain * u,
                    totals[k] + weight,
                )
            out[0, 2], out[1, 2], totals[2] = out[0, 2] + v**3, out[1, 2] + u**3, totals[2] + speed**3
    for k in range(3):
        gain = 1 / (totals[k] + (CUBED_SPEED_FLOOR if k == 2 else WEIGHT_FLOOR) * confidence.size)
        out[0, k], out[1, k] = out[0, k] * gain, out[1, k] * gain
    return out


@kernel
def _compute_egomotion_terms(behind: Image, ahead: Image, confidence: Image) -> Floats:
    """Return the radial flow and the divergence, which forward camera motion makes positive."""
    rows, columns = confidence.shape
    velocity, means, out = np.empty((2, rows, columns), np.float32), np.zeros(2), np.zeros(2)
    for k in range(2):
        for i in range(rows):
            for j in range(columns):
                velocity[k, i, j] = (ahead[FLOW + k, i, j] - behind[FLOW + k, i, j]) / 2
                means[k] += velocity[k, i, j] / confidence.size
    for i in range(rows):
        up, down, y = max(i - 1, 0), min(i + 1, rows - 1), 2 * i / (rows - 1) - 1
        for j in range(columns):
            left, right, x = max(j - 1, 0), min(j + 1, columns - 1), 2 * j / (columns - 1) - 1
            radial = (velocity[0, i, j] - means[0]) * x + (velocity[1, i, j] - means[1]) * y
            divergence = (velocity[0, i, right] - velocity[0, i, left]) / (right - left) + (
                velocity[1, down, j] - velocity[1, up, j]
            ) / (down - up)
            out[0] += compute_tanh(np.float32(radial)) * confidence[i, j] / confidence.size
            out[1] += compute_tanh(np.float32(divergence)) * confidence[i, j] / confidence.size
    return out
