"""The rate of a Markov chain of any order, from counts of words.

With ``D(m) = sum(p(w) log(p(w) / p(reversed w)))`` over words of m steps, a chain of order m produces
``D(m) - D(m - 1)`` a step (Roldan and Parrondo 2012). Each block is scored with the other blocks' counts,
which removes the bias of the plug-in estimate, however sparse the counts are.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count
from arrowts.reversibility.dissipation.estimate import Estimate, compute_jackknife_scale
from arrowts.reversibility.dissipation.hidden_markov import estimate_hidden_markov
from arrowts.reversibility.dissipation.paths import MIN_PATH_COUNT, Paths
from arrowts.reversibility.dissipation.states import States, compact_codes

PSEUDOCOUNT = 0.5  # the mean of log(count + 1/2) is the log of a Poisson mean, to second order
MAX_ORDER, MAX_ORDERS_WITHOUT_GAIN = 16, 2
MAX_WORD_CODES, MAX_WORD_COUNT = 2**24, 2**18
MAX_UNREVERSED_FRACTION = 0.02
MIN_ONE_WAY_COUNT = 10  # at equilibrium, that many transitions all go one way with probability 0.002


class Words(NamedTuple):
    """The distinct words of one length, and the index of the word at each time where one starts.

    `prefixes` and `suffixes` index the words that are one symbol shorter. `middles` is what they share.
    """

    symbols: Indices
    starts: Indices
    indices: Indices
    prefixes: Indices
    suffixes: Indices
    middles: Indices


def estimate_markov(states: States, memory: int | None, seed: int) -> tuple[Estimate, list[str]]:
    """Return the estimate and its notes. By default, memory is added for as long as it predicts better."""
    valid_mask, counts = states.symbols >= 0, states.count_transitions()
    Paths(valid_mask, 1)  # raises if there are too few steps
    words = _select_words(states, memory)
    order = words.symbols.shape[1] - 1
    estimate, notes = _estimate_from_words(words, Paths(valid_mask, order)), []
    if order > 1 and memory is None:
        estimate = estimate_hidden_markov(states, _estimate_log_likelihood(words), seed) or estimate
        notes.append("The states are not a Markov chain, so part of the system is hidden.")
    if one_way_count := np.count_nonzero((counts >= MIN_ONE_WAY_COUNT) & (counts.T == 0)):
        transitions = format_count(int(one_way_count), "transition")
        notes.append(f"{transitions} never occurred in reverse, so the rate may be infinite.")
    elif estimate.memory and (fraction := _measure_unreversed_fraction(words)) > MAX_UNREVERSED_FRACTION:
        notes.append(
            f"{fraction:.0%} of the paths never occurred in reverse; more samples may raise the rate."
        )
    pairs = states.sum_by_transition(estimate.increments)
    pairs = (pairs + pairs.T) / 2 * (estimate.value / pairs.sum() if pairs.sum() else 0.0)
    return replace(estimate, pairs=pairs, is_lower_bound=order > 1 or bool(notes)), notes


def _iter_words(states: States) -> Iterator[Words]:
    """Yield the words of 1, 2, ... steps, until there are too few of them or too many kinds."""
    state_count, valid_mask = len(states.values), states.symbols >= 0
    symbols, suffixes = np.arange(state_count)[:, None], np.zeros(state_count, np.intp)
    starts = np.flatnonzero(valid_mask)
    indices = states.symbols[starts]
    while len(symbols) * state_count <= MAX_WORD_CODES:
        # Two words that start at consecutive times make one longer word.
        is_contiguous = len(starts) and starts[-1] - starts[0] == len(starts) - 1
        is_extended = slice(None) if is_contiguous else np.diff(starts) == 1
        starts, heads, tails = (part[is_extended] for part in (starts[:-1], indices[:-1], indices[1:]))
        seen, indices = compact_codes(heads * state_count + symbols[:, -1][tails], len(symbols) * state_count)
        if len(starts) < MIN_PATH_COUNT or (len(seen) > MAX_WORD_COUNT and symbols.shape[1] > 1):
            return
        prefixes = seen // state_count
        middles, suffixes = suffixes[prefixes], np.empty(len(seen), np.intp)
        suffixes[indices] = tails
        symbols = np.c_[symbols[prefixes], seen % state_count]
        yield Words(symbols, starts, indices, prefixes, suffixes, middles)


def _select_words(states: States, memory: int | None) -> Words:
    """Return the words of `memory` steps, or of the order with the best penalised likelihood."""
    iterator = _iter_words(states)
    best, best_order, order, score = next(iterator), 1, 1, 0.0
    if memory == 1:
        return best
    for order, words in enumerate(iterator, 2):
        if order == memory:
            return words
        if memory is None:
            statistic, degrees_of_freedom = _test_extra_lag(words)
            score += statistic - 2 * degrees_of_freedom
            if score > 2 * np.log(len(words.starts)):
                best, best_order, score = words, order, 0.0
            if order >= min(best_order + MAX_ORDERS_WITHOUT_GAIN, MAX_ORDER):
                break
    if memory is not None:
        raise InputError(
            f"memory must be at most {order} for these states, which need at least {MIN_PATH_COUNT} words "
            f"of at most {MAX_WORD_COUNT:,} kinds; got {memory}"
        )
    return best


def _test_extra_lag(words: Words) -> tuple[float, float]:
    """Return the G statistic of independence between a word's ends given its middle, and its expectation."""
    counts = np.bincount(words.indices).astype(float)
    margins = [np.bincount(part, counts) for part in (words.prefixes, words.suffixes, words.middles)]
    word, prefix, suffix, middle = (xlogy(part, part).sum() for part in (counts, *margins))
    first_counts, last_counts = (
        np.bincount(words.middles[np.unique(part, return_index=True)[1]])
        for part in (words.prefixes, words.suffixes)
    )
    return 2 * (word + middle - prefix - suffix), float(
        (first_counts - 1).clip(0) @ (last_counts - 1).clip(0)
    )


def _estimate_log_likelihood(words: Words) -> float:
    """Return the chain's mean log probability of a new step, by Akaike's correction."""
    counts = np.bincount(words.indices).astype(float)
    margins = [np.bincount(part, counts) for part in (words.prefixes, words.suffixes)]
    context_terms = np.mean([xlogy(margin, margin).sum() - np.count_nonzero(margin) for margin in margins])
    return float((xlogy(counts, counts).sum() - len(counts) - context_terms) / counts.sum())


def _estimate_from_words(words: Words, paths: Paths) -> Estimate:
    word_count = len(words.symbols)
    block_indices = np.split(words.indices, paths.edges[1:-1])
    block_counts = np.array([np.bincount(part, minlength=word_count) for part in block_indices], float)
    counts = block_counts.sum(axis=0)
    whole = _index_with_reversals(words.symbols)
    ends = _index_with_reversals(np.vstack([words.symbols[:, :-1], words.symbols[:, 1:]]))

    def compute_step_entropies(word_counts: Floats) -> Floats:
        shorter = _compute_log_ratios(np.tile(word_counts / 2, 2), *ends).reshape(2, -1).mean(axis=0)
        return _compute_log_ratios(word_counts, *whole) - shorter

    held_out, replicates = [], []
    for indices, block in zip(block_indices, block_counts, strict=True):
        entropies = compute_step_entropies(rest := counts - block)
        held_out.append(entropies[indices])
        replicates.append(entropies @ rest / rest.sum())
    terms, plug_in = np.concatenate(held_out), float(compute_step_entropies(counts) @ counts / len(paths))
    # Where the blocks show no variation, the scale is that of independent Poisson counts.
    scale = compute_jackknife_scale(plug_in, np.array(replicates)) or 2 / len(paths) * (word_count > 1)
    return Estimate(
        float(terms.mean()),
        plug_in - float(terms.mean()),
        scale,
        paths.block_count,
        np.empty((0, 0)),
        paths.spread_over_steps(terms),
        paths.memory,
        paths.memory > 1,
        f"a Markov chain of order {paths.memory}",
    )


def _measure_unreversed_fraction(words: Words) -> float:
    forward, backward = _index_with_reversals(words.symbols)
    return float(np.average(~np.isin(backward, forward), weights=np.bincount(words.indices)))


def _index_with_reversals(symbols: Indices) -> tuple[Indices, Indices]:
    """Return an index for each row, and for its reversal, that equal rows share."""
    indices = np.unique(np.vstack([symbols, symbols[:, ::-1]]), axis=0, return_inverse=True)[1].ravel()
    return indices[: len(symbols)], indices[len(symbols) :]


def _compute_log_ratios(counts: Floats, forward: Indices, backward: Indices) -> Floats:
    log_counts = np.log(np.bincount(forward, counts, 2 * len(forward)) + PSEUDOCOUNT)
    return log_counts[forward] - log_counts[backward]
