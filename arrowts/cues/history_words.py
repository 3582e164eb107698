"""Flow-word histories: how often each pattern of rises and falls occurs along the cells' trajectories.

A word is four successive increments of a state, each quantised to fall, flat or rise. A cue is the frequency
of a word less that of its time reversal. Unlike in the `flow-words` method, the vocabulary is not fitted.
"""

from itertools import product

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.jit import kernel
from arrowts.video.cell_history import HISTORY_RADIUS, CellHistory
from arrowts.video.frame_features import STATES
from arrowts.video.pyramids import Image

WORD_LENGTH = 4
SYMBOLS = "-0+"
WORD_COUNT = len(SYMBOLS) ** WORD_LENGTH
FLAT_FRACTION = 0.5  # an increment under this fraction of the history's mean magnitude is flat
HALF_WEIGHT_MAGNITUDE = 0.3  # the mean increment, in log units, at which a history has weight 1/2
STRIDES = (1, 2)  # frames
WORD_STATES = {
    "speed": "histories",
    "coarse difference": "histories",
    "fine error": "compression",
}  # by family
STATE_INDICES = tuple(map(STATES.index, WORD_STATES))

_WORDS = ["".join(symbols) for symbols in product(SYMBOLS, repeat=WORD_LENGTH)]
_REVERSALS = np.array([_WORDS.index(word[::-1].translate(str.maketrans("+-", "-+"))) for word in _WORDS])
_KEPT_INDICES = np.flatnonzero(np.arange(WORD_COUNT) > _REVERSALS)
WORD_CUES = {
    f"{state} history {_WORDS[index]} over {WORD_LENGTH * stride}": family
    for state, family in WORD_STATES.items()
    for stride in STRIDES
    for index in _KEPT_INDICES
}


def compute_word_terms(history: CellHistory) -> Floats:
    """Return the terms of WORD_CUES at one frame."""
    frequencies = _count_words(history.states)
    return (frequencies[:, _KEPT_INDICES] - frequencies[:, _REVERSALS[_KEPT_INDICES]]).ravel()


@kernel
def _count_words(states: Image) -> Floats:
    """Return the weighted frequency of each word, with a row for each state and stride."""
    history = states.reshape(len(states), -1, states.shape[3])
    out, increments = np.zeros((len(STATE_INDICES) * len(STRIDES), WORD_COUNT)), np.empty(WORD_LENGTH)
    for n in range(history.shape[1]):
        for row in range(len(out)):
            state, stride, magnitude = STATE_INDICES[row // len(STRIDES)], STRIDES[row % len(STRIDES)], 0.0
            for k in range(WORD_LENGTH):
                start = np.uintp(HISTORY_RADIUS + (k - WORD_LENGTH // 2) * stride)
                increments[k] = history[start + np.uintp(stride), n, state] - history[start, n, state]
                magnitude += abs(increments[k]) / WORD_LENGTH
            word, threshold = 0, FLAT_FRACTION * magnitude
            for k in range(WORD_LENGTH):
                word = 3 * word + 1 + (increments[k] > threshold) - (increments[k] < -threshold)
            out[row, word] += magnitude / ((magnitude + HALF_WEIGHT_MAGNITUDE) * history.shape[1])
    return out
