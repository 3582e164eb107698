"""Product cues: the spatial mean of a time-antisymmetric map (a change) times a symmetric one (a state).

`arrowts.video.frame_features` defines the maps.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Indices
from arrowts._utils.jit import kernel
from arrowts.video.cell_history import HISTORY_LENGTH, HISTORY_RADIUS, CellHistory
from arrowts.video.elementary import compute_tanh
from arrowts.video.frame_features import CHANGES, SPEED_STATE, STATES, VELOCITY
from arrowts.video.pyramids import Image

CHANGE_FLOOR = 0.01  # added to the scale of a change
SURROUND_RADIUS = 2  # cells
HALF_WEIGHT_LOG_SPEED = -0.7  # at which a cell has weight 1/2 as moving
SIGMOID_GAIN = 3
LAGS = (1, 2, 4)
READOUT_STATES = tuple(map(STATES.index, ("occlusion", "coarse difference", "speed", "coarse error")))

# The columns of the two matrices of factors. Their names are parts of cue names, which model files store.
_MAP_NAMES = (*STATES, "velocity x", "velocity y")
CHANGE_COLUMNS = [*((name, 0) for name in CHANGES), *((name, lag) for lag in LAGS for name in _MAP_NAMES)]
WEIGHT_COLUMNS = [
    *((contrast, name) for contrast in ("high", "peaking", "nearby") for name in _MAP_NAMES),
    *((contrast, STATES[k]) for k in READOUT_STATES for contrast in ("later-row", "later-column")),
    ("brisk", "speed"),
    ("brisk", "image speed"),
    ("any", "speed"),
]
MAP_COUNT, CHANGE_COUNT, WEIGHT_COUNT = VELOCITY + 2, len(CHANGES), len(WEIGHT_COLUMNS)


class Product(NamedTuple):
    """A change, and the contrast of a state that weights it.

    With `lag` 0, `change` names a change map of the frame. Otherwise it names a state, and the change is
    that state's central difference over `lag` frames on each side.
    """

    change: str
    lag: int
    contrast: str
    state: str

    def __str__(self) -> str:
        change = f"{self.change} rise over {2 * self.lag}" if self.lag else self.change
        return f"{change} at {self.contrast} {self.state}"

    def turn_sideways(self) -> Product:
        """Return the product with rightward in the role of downward. It is equal if it has no direction."""
        change, state = (name.replace("downward", "rightward") for name in (self.change, self.state))
        return Product(change, self.lag, self.contrast.replace("row", "column"), state)


class ProductEvaluator:
    """Evaluates many products as entries of one matrix product."""

    def __init__(self, products: Sequence[Product]) -> None:
        changes = [CHANGE_COLUMNS.index(product[:2]) for product in products]
        weights = [WEIGHT_COLUMNS.index(product[2:]) for product in products]
        self._change_columns, self._rows = np.unique(changes, return_inverse=True)
        self._weight_columns, self._columns = np.unique(weights, return_inverse=True)

    def compute_terms(self, history: CellHistory, quarter_turns: int) -> Image:
        """Return the value of each product at one frame."""
        changes = _compute_change_factors(history.states, history.changes, self._change_columns)
        weights = _compute_weight_factors(history.states, quarter_turns, self._weight_columns)
        return (changes.T @ weights)[self._rows, self._columns] / np.float32(len(changes))


@kernel
def _compute_change_factors(states: Image, changes: Image, selected: Indices) -> Image:
    """Return the `selected` CHANGE_COLUMNS of each cell, bounded so that a few cannot dominate a sum."""
    history, direct = (
        states.reshape(HISTORY_LENGTH, -1, states.shape[3]),
        changes.reshape(-1, changes.shape[2]),
    )
    cell_count, map_count = history.shape[1:]
    row = np.empty(CHANGE_COUNT + len(LAGS) * MAP_COUNT, np.float32)
    out, gains = np.empty((cell_count, len(selected)), np.float32), np.zeros(len(selected), np.float32)
    for n in range(cell_count):
        for k in range(direct.shape[1]):
            row[k] = direct[n, k]
        for index in range(len(LAGS)):
            before, after = HISTORY_RADIUS - LAGS[index], HISTORY_RADIUS + LAGS[index]
            start = np.uintp(CHANGE_COUNT + index * MAP_COUNT)
            for k in range(map_count):
                row[start + np.uintp(k)] = history[after, n, k] - history[before, n, k]
        for k in range(len(selected)):
            out[n, k] = row[np.uintp(selected[k])]
    for n in range(cell_count):
        for k in range(len(gains)):
            gains[k] += abs(out[n, k])
    for k in range(len(gains)):
        gains[k] = 1 / (2 * gains[k] / cell_count + CHANGE_FLOOR)
    for n in range(cell_count):
        for k in range(len(gains)):
            out[n, k] *= gains[k]
    flat = out.reshape(-1)
    for n in range(len(flat)):
        flat[n] = compute_tanh(flat[n])
    return out


@kernel
def _compute_weight_factors(states: Image, quarter_turns: int, selected: Indices) -> Image:
    """Return the `selected` WEIGHT_COLUMNS of each cell. `quarter_turns` is as `Video.turns`."""
    _, rows, columns, map_count = states.shape
    now, out = states[HISTORY_RADIUS], np.empty((rows, columns, WEIGHT_COUNT), np.float32)
    means, sums = np.zeros(map_count, np.float32), np.empty((columns, map_count), np.float32)
    for i in range(rows):
        for j in range(columns):
            for k in range(map_count):
                means[k] += now[i, j, k] / np.float32(rows * columns)
    for i in range(rows):
        sums.fill(0)
        for offset in range(-SURROUND_RADIUS, SURROUND_RADIUS + 1):
            row = _reflect_index(i + offset, rows)
            for j in range(columns):
                for k in range(map_count):
                    sums[j, k] += now[row, j, k] * np.float32((2 * SURROUND_RADIUS + 1) ** -2.0)
        for j in range(columns):
            j0, j1 = _reflect_index(j - 2, columns), _reflect_index(j - 1, columns)
            j3, j4 = _reflect_index(j + 1, columns), _reflect_index(j + 2, columns)
            for k in range(map_count):
                out[i, j, k] = now[i, j, k] - means[k]
            for k in range(map_count):
                total = np.float32(0)
                for t in range(HISTORY_LENGTH):
                    total += states[t, i, j, k]
                out[i, j, MAP_COUNT + k] = now[i, j, k] - total / np.float32(HISTORY_LENGTH)
            for k in range(map_count):
                surround = sums[j0, k] + sums[j1, k] + sums[j, k] + sums[j3, k] + sums[j4, k]
                out[i, j, 2 * MAP_COUNT + k] = surround - now[i, j, k]
    gain, half = np.float32(SIGMOID_GAIN), np.float32(0.5)
    for i in range(rows):
        up, down = max(i - 1, 0), min(i + 1, rows - 1)
        for j in range(columns):
            left, right = max(j - 1, 0), min(j + 1, columns - 1)
            for k in range(len(READOUT_STATES)):
                peaking = MAP_COUNT + READOUT_STATES[k]
                y = compute_tanh(gain * (out[down, j, peaking] - out[up, j, peaking]) / np.float32(down - up))
                x = compute_tanh(
                    gain * (out[i, right, peaking] - out[i, left, peaking]) / np.float32(right - left)
                )
                for _ in range(quarter_turns):
                    y, x = x, -y
                out[i, j, 3 * MAP_COUNT + 2 * k], out[i, j, 3 * MAP_COUNT + 2 * k + 1] = y, x
            for k in range(2):  # the logistic function
                log_speed = now[i, j, SPEED_STATE + k] - np.float32(HALF_WEIGHT_LOG_SPEED)
                out[i, j, WEIGHT_COUNT - 3 + k] = half + half * compute_tanh(half * gain * log_speed)
            out[i, j, WEIGHT_COUNT - 1] = 1
    cells, factors = out.reshape(-1, WEIGHT_COUNT), np.empty((rows * columns, len(selected)), np.float32)
    for n in range(len(cells)):
        for k in range(len(selected)):
            factors[n, k] = cells[n, np.uintp(selected[k])]
    return factors


@kernel
def _reflect_index(index: int, length: int) -> int:
    """Return the index that symmetric padding gives."""
    return -1 - index if index < 0 else min(index, 2 * length - 1 - index)
