"""Words of symbols, against the same words read backwards."""

import math
from dataclasses import replace

import numpy as np

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import check_count, check_number
from arrowts._utils.jit import kernel
from arrowts.reversibility.measures.asymmetry import MeasureOutput
from arrowts.reversibility.measures.divergences import (
    PatternCounts,
    count_codes,
    make_chi_square,
    make_jensen_shannon,
    make_kullback_leibler,
)
from arrowts.reversibility.measures.embedding import TIE_TOLERANCE, compute_increments, get_window_span
from arrowts.stats.binning import Codes

MAX_SYMBOLS, MAX_WORD_LENGTH = 100, 8
MAX_LABELS = 32  # a series with more values than this is treated as continuous
DEFAULT_SYMBOL_COUNT = 4  # for a continuous series


def daw_finney_kennel(z: Floats, *, symbols: int = 3, length: int = 3, lag: int = 1) -> MeasureOutput:
    """``sum((p - q)**2 / (p + q))`` over words of equally likely symbols, read forwards and backwards.

    Daw, Finney and Kennel (2000), Symbolic approach for measuring temporal "irreversibility", Phys.
    Rev. E 62.
    """
    return make_chi_square(count_words(_symbolize(z, symbols), length, lag), (length - 1) * lag + 1)


def gaspard(z: Floats, *, symbols: int = 3, length: int = 3, lag: int = 1) -> MeasureOutput:
    """The time-reversed entropy of words minus their entropy, in nats for each of their steps.

    For a Markov chain of the symbols, that is its entropy production at any length of word. The value is
    infinite where the reverses of common words are forbidden, as in a deterministic map.

    Gaspard (2004), Time-reversed dynamical entropy and irreversibility in Markovian random processes,
    J. Stat. Phys. 117.
    """
    counts = count_words(_symbolize(z, symbols), length, lag)
    return make_kullback_leibler(counts, (length - 1) * lag + 1, 1 / (length - 1))


def detailed_balance(z: Floats, *, symbols: int | None = None, lag: int = 1) -> MeasureOutput:
    """Bowker's chi-square of the transitions i to j against j to i.

    The statistic is that over the number of transitions. By default each value is a symbol; a series with
    more than 32 values is cut into four.

    Bowker (1948), A test for symmetry in contingency tables, J. Am. Stat. Assoc. 43.
    """
    if symbols is None:
        symbols = MAX_LABELS if len(np.unique(z[~np.isnan(z)])) <= MAX_LABELS else DEFAULT_SYMBOL_COUNT
    divergence = make_chi_square(count_words(_symbolize(z, symbols), 2, lag), lag + 1, 0.5)
    return replace(divergence, estimator=lambda f, b: float(np.sum((f - b) ** 2 / (f + b)) / 2))


def ternary(z: Floats, *, length: int = 3, quantile: float = 1 / 3) -> MeasureOutput:
    """The Jensen-Shannon divergence, in bits, between each direction's words of rise, fall and level.

    A step is level if its size is no more than that `quantile` of the sizes, unless all steps would be.

    Cammarota and Rogora (2007), Time reversal, symbolic series and irreversibility of human heartbeat, Chaos
    Solitons Fractals 32. They test pairs of words one at a time; here all pairs count together.
    """
    check_number("quantile", quantile, 0, 1)
    increments = compute_increments(z)
    magnitudes = np.sort(np.abs(increments))
    magnitudes = magnitudes[: magnitudes.searchsorted(np.nan)]
    threshold = magnitudes[min(int(quantile * len(magnitudes)), len(magnitudes) - 1)] + TIE_TOLERANCE
    threshold = threshold if threshold < magnitudes[-1] else 0.0
    symbols = _digitize(increments, np.array([-threshold, math.nextafter(threshold, math.inf)]))
    return make_jensen_shannon(
        count_words(symbols, length, 1, reversed_symbols=np.arange(2, -1, -1)), length + 1
    )


def count_words(
    symbols: Codes, length: int, lag: int, reversed_symbols: Indices | None = None
) -> PatternCounts:
    """Count the words of symbols from 0, where -1 is a gap. `reversed_symbols` maps them on reversal."""
    span = get_window_span(symbols, check_count("length", length, 2, MAX_WORD_LENGTH), lag)
    reversed_symbols = np.arange(symbols.max() + 1) if reversed_symbols is None else reversed_symbols
    return count_codes(*_encode_words(symbols, reversed_symbols, span, lag), is_mirrored=True)


def _symbolize(z: Floats, symbol_count: int) -> Codes:
    return _digitize(
        z, _find_symbol_thresholds(np.sort(z), check_count("symbols", symbol_count, 2, MAX_SYMBOLS))
    )


@kernel
def _find_symbol_thresholds(sorted_values: Floats, symbol_count: int) -> Floats:
    """Return the smallest value of each symbol but the first, from sorted values with any NaN last.

    Each value has a separate symbol if there are enough. Otherwise the mid-ranks are cut into equal ranges.
    """
    valid_count, distinct_count = 0, 1
    for t in range(len(sorted_values)):
        valid_count += not np.isnan(sorted_values[t])
    for t in range(valid_count - 1):
        distinct_count += sorted_values[t + 1] > sorted_values[t]
    thresholds, threshold_count, start, limit = np.empty(symbol_count), 0, 0, 0
    for stop in range(1, valid_count + 1):
        if stop == valid_count or sorted_values[stop] > sorted_values[start]:
            if distinct_count <= symbol_count or (start + stop) * symbol_count >= limit:
                thresholds[threshold_count], threshold_count = sorted_values[start], threshold_count + 1
                limit = ((start + stop) * symbol_count // (2 * valid_count) + 1) * 2 * valid_count
            start = stop
    return thresholds[1:threshold_count]


@kernel
def _digitize(z: Floats, thresholds: Floats) -> Codes:
    """Count the `thresholds` at or below each value, or give -1 for NaN."""
    levels = np.empty(len(z), np.int32)
    for t in range(len(z)):
        levels[t] = -1 if np.isnan(z[t]) else 0
    for k in range(len(thresholds)):
        for t in range(len(z)):
            levels[t] += z[t] >= thresholds[k]
    return levels


@kernel
def _encode_words(symbols: Codes, reversed_symbols: Indices, span: int, lag: int) -> tuple[Indices, Indices]:
    """Encode each word as an integer, in both directions. One that spans a gap is -1."""
    word_count, radix_power = len(symbols) - span + 1, 1
    forward, backward = np.zeros(word_count, np.intp), np.zeros(word_count, np.intp)
    for offset in range(0, span, lag):
        forward_symbols, backward_symbols = symbols[offset:], symbols[span - 1 - offset :]
        for t in range(word_count):
            forward[t] += radix_power * forward_symbols[t]
            backward[t] += radix_power * reversed_symbols[np.uintp(max(backward_symbols[t], 0))]
        radix_power *= len(reversed_symbols)
    for t in range(len(symbols)):
        for word in range(max(t - span + 1, 0), min(t + 1, word_count) if symbols[t] < 0 else 0):
            forward[word] = backward[word] = -1
    return forward, backward
