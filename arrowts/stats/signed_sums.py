"""The resampled sums D(s) of the sign-flip test, and their variance inflation. `sign_flip` has the notation.

A table holds the sum of each group of 7 or 8 blocks under all signs (the method of four Russians), so a sum
over 63 blocks costs 9 or 8 additions. Each series is summed alone, so its batch cannot change its result.
"""

import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices
from arrowts._utils.jit import kernel
from arrowts.stats.block_sums import LAG_SUM, NO_WEIGHTS, ORIENTATION, TOTAL_ENERGY, TRACE, BlockSums
from arrowts.stats.sign_flip import RELATIVE_TOLERANCE, SHARPNESS

Bits = NDArray[np.uint64]
Singles = NDArray[np.float32]
Words = NDArray[np.int64]  # words x resamples; bit b of word w is set where block 63 w + b has the sign +1
SHRINKAGE_BLOCK_COUNT = 60  # a negative variance correction is scaled by B / (B + 60)
MIN_VARIANCE_INFLATION = 0.5
ABSOLUTE_TOLERANCE = 1e-300
LOG_TWO = math.log(2)
MAX_EXPONENT = 80.0  # exp overflows float32 at 88
EXP2_COEFFICIENTS = tuple(np.float32(LOG_TWO**k / math.factorial(k)) for k in range(6, -1, -1))
FLOAT32_EXPONENT_BIAS, FLOAT32_MANTISSA_BITS = 127, 23
GROUP_SIZE, GROUPS_PER_WORD, VECTOR_WIDTH = 7, 9, 32  # LLVM interleaves 4 vectors of 8
TILE_SIZE = 4096  # resamples x features that stay in the L1 cache
WORD_SIZE, HALF_CODE_COUNT = GROUP_SIZE * GROUPS_PER_WORD, 2 ** (GROUP_SIZE - 1)
LOW_CODE_COUNT = 32  # of the 5 lowest bits of a byte
SIGNS_BY_CODE = (np.arange(LOW_CODE_COUNT) >> np.arange(5)[:, None] & 1) * 2.0 - 1


class Signs(NamedTuple):
    """The observed signs, all +1, and then `resamples` draws of Rademacher signs.

    They are assigned from the last block if `orientation` is negative; if it is 0, each series uses its own.
    """

    seed: int
    resamples: int
    orientation: int = 0

    def draw_bits(self, blocks: BlockSums) -> Bits:
        """Return the seed's stream of bits. With B blocks, resample r takes those from r B on."""
        return _draw_bits(self.seed, (1 + self.resamples) * max(blocks.sums.shape[2], WORD_SIZE))


@lru_cache(16)
def _draw_bits(seed: int, count: int) -> Bits:
    bits = np.zeros((count // 64 + 2) * 64, np.uint8)
    bits[:count] = np.random.default_rng(seed).integers(2, size=count)
    return np.packbits(bits, bitorder="little").view("<u8").astype(np.uint64)


def compute_signed_sums(
    blocks: BlockSums, signs: Signs, resamples: range, is_noise: bool
) -> tuple[Floats, Floats]:
    """Return D(s), scaled, as series x features x `resamples`; and v(s), as series x `resamples`.

    If `is_noise`, the sums are not scaled, every resample but the observed one is of the centred blocks, and
    v is only that of the observed one.
    """
    bits = signs.draw_bits(blocks)
    return _compute_signed_sums(
        *blocks[:-1], bits, signs.orientation, resamples.start, len(resamples), is_noise
    )


class ReducedSums(NamedTuple):
    """Series x resamples, from the features z of D(s), their weights w and the variance inflation v.

    `peaks` is ``sum(w exp(SHARPNESS z**2 / v))`` or, without weights, ``max(abs(z))``. `energies` is
    ``sum(w z**2)``.
    """

    peaks: Floats
    energies: Floats
    inflation: Floats


def reduce_signed_sums(
    blocks: BlockSums,
    signs: Signs,
    is_noise: bool,
    weights: Floats | None = None,
    variance_margin: float = 0.0,
) -> ReducedSums:
    """Reduce the sums of `compute_signed_sums` over many features, which are summed in single precision.

    The observed v is multiplied by ``1 + variance_margin``.
    """
    bits, size, weights = (
        signs.draw_bits(blocks),
        1 + signs.resamples,
        NO_WEIGHTS if weights is None else weights,
    )
    out = _reduce_signed_sums(*blocks[:-1], bits, signs.orientation, size, is_noise, weights, variance_margin)
    return ReducedSums(out[0], out[1], out[2])


@kernel
def _estimate_inflation(energy: float, lag_sum: float, trace: float, count: int) -> float:
    """Return v(s): the variance of D(s) relative to independent blocks.

    Increments are negatively correlated across a block boundary, and slowly varying terms positively. Random
    signs remove both correlations. Studentising every resample by its estimate corrects for that, and keeps
    the test exact for independent blocks. With `energy` ``s @ G @ s`` and `lag_sum`
    ``sum_b s[b] s[b + 1] G[b, b + 1]``::

        m = energy / B
        r = (lag_sum - m (B - 1) / B) / (trace(G) - m)
        c = 2 (r + 1 / B)
        v = max(1 + c, 0.5)

    Here r is the lag-1 autocorrelation of the signed blocks, and ``1 / B`` corrects its bias. A negative c is
    first multiplied by ``B / (B + SHRINKAGE_BLOCK_COUNT)``.
    """
    mean_energy = energy / count
    variance = max(trace - mean_energy, RELATIVE_TOLERANCE * trace + ABSOLUTE_TOLERANCE)
    correction = 2 * ((lag_sum - mean_energy * (count - 1) / count) / variance + 1 / count)
    shrinkage = count / (count + SHRINKAGE_BLOCK_COUNT)
    return max(1 + correction * (shrinkage if correction < 0 else 1.0), MIN_VARIANCE_INFLATION)


@kernel
def _extract_words(bits: Bits, count: int, start: int, words: Words, neighbour_words: Words) -> None:
    """Write the signs of `count` blocks in the resamples from `start`, and the products of neighbours."""
    for word in range(-(-count // WORD_SIZE)):
        mask = ~(-1 << min(count - word * WORD_SIZE, WORD_SIZE))
        for r in range(words.shape[1]):
            position = (start + r) * count + word * WORD_SIZE
            index, shift = np.uintp(position >> 6), np.uint64(position & 63)
            low, high = (
                bits[index] >> shift,
                bits[index + np.uintp(1)] << np.uint64(1) << np.uint64(63) - shift,
            )
            signs = np.int64(low | high) if start + r else -1
            words[word, r], neighbour_words[word, r] = signs & mask, ~(signs ^ signs >> 1) & mask


@kernel
def _arrange_blocks(
    blocks: Floats, count: int, is_reversed: bool, offset: float, gain: float, out: Floats
) -> None:
    """Write ``(blocks - offset) * gain`` in the order of the signs, and then zeros."""
    for block in range(count):
        out[block] = (blocks[np.uintp(count - 1 - block if is_reversed else block)] - offset) * gain
    for block in range(count, len(out)):
        out[block] = 0.0


@kernel
def _sum_with_signs(values: Floats, count: int, words: Words, table: Floats, out: Floats) -> None:
    """Write the sum of `count` `values`, which are padded with zeros, under the signs of each resample."""
    codes, s = words.view(np.uint8), SIGNS_BY_CODE  # Here a group is a byte, which needs no decoding.
    for word in range(-(-count // WORD_SIZE)):
        for byte in range(8):
            start = word * WORD_SIZE + 8 * byte
            v0, v1, v2, v3 = values[start], values[start + 1], values[start + 2], values[start + 3]
            v4, v5, v6 = values[start + 4], values[start + 5], values[start + 6]
            v7 = values[start + 7] if byte < 7 else 0.0
            entries = table[256 * byte :]
            for c in range(LOW_CODE_COUNT if start < count else 1):
                total = v0 * s[0, c] + v1 * s[1, c] + v2 * s[2, c] + v3 * s[3, c] + v4 * s[4, c]
                for k in range(256 // LOW_CODE_COUNT):
                    entries[LOW_CODE_COUNT * k + c] = total + (v5 * s[0, k] + v6 * s[1, k] + v7 * s[2, k])
        for r in range(len(out)):
            total = out[r] if word else 0.0
            for byte in range(8):
                total += table[256 * byte + codes[word, np.uintp(8 * r + byte)]]
            out[r] = total


@kernel
def _compute_signed_sums(
    counts: Indices,
    sums: Floats,
    totals: Floats,
    scales: Floats,
    products: Floats,
    moments: Floats,
    bits: Bits,
    orientation: int,
    start: int,
    size: int,
    is_noise: bool,
) -> tuple[Floats, Floats]:
    out, inflation = (
        np.empty((len(sums), sums.shape[1], size)),
        np.empty((len(sums), 1 if is_noise else size)),
    )
    word_count = -(-sums.shape[2] // WORD_SIZE)
    words, neighbour_words = np.empty((word_count, size), np.int64), np.empty((word_count, size), np.int64)
    values, table = np.empty(word_count * WORD_SIZE), np.empty(8 * 256)
    lag_sums = np.empty(size)
    for series in range(len(sums)):
        count, trace = counts[series], moments[series, TRACE]
        is_reversed = (orientation if orientation else moments[series, ORIENTATION]) < 0
        if not series or count != counts[series - 1]:
            _extract_words(bits, count, start, words, neighbour_words)
        for feature in range(sums.shape[1]):
            offset = totals[series, feature] / count if is_noise else 0.0
            gain = math.sqrt(count / (count - 1)) if is_noise else scales[series, feature]
            _arrange_blocks(sums[series, feature], count, is_reversed, offset, gain, values)
            _sum_with_signs(values, count, words, table, out[series, feature])
            if is_noise and not start:
                out[series, feature, 0] = totals[series, feature]
        if is_noise:
            inflation[series, 0] = _estimate_inflation(
                moments[series, TOTAL_ENERGY], moments[series, LAG_SUM], trace, count
            )
            continue
        _arrange_blocks(products[series], count - 1, is_reversed, 0.0, 1.0, values)
        _sum_with_signs(values, count, neighbour_words, table, lag_sums)
        energies = inflation[series]
        for r in range(size):
            energies[r] = 0.0
        for feature in range(sums.shape[1]):
            for r in range(size):
                energies[r] += out[series, feature, r] ** 2
        for r in range(size):
            energies[r] = _estimate_inflation(energies[r], lag_sums[r], trace, count)
    return out, inflation


@kernel
def _reduce_signed_sums(
    counts: Indices,
    sums: Floats,
    totals: Floats,
    scales: Floats,
    products: Floats,
    moments: Floats,
    bits: Bits,
    orientation: int,
    size: int,
    is_noise: bool,
    weights: Floats,
    margin: float,
) -> Floats:
    """A row of the table holds all features, and D(s) is reduced while it is in the cache."""
    feature_count, word_count = sums.shape[1], -(-sums.shape[2] // WORD_SIZE)
    width, out = -(-feature_count // VECTOR_WIDTH) * VECTOR_WIDTH, np.empty((3, len(sums), size))
    words, neighbour_words = np.empty((word_count, size), np.int64), np.empty((word_count, size), np.int64)
    values, scalar_table = np.empty(word_count * WORD_SIZE), np.empty(8 * 256)
    table = np.empty((word_count * GROUPS_PER_WORD * HALF_CODE_COUNT, width), np.float32)
    terms = np.zeros((len(values) + 1, width), np.float32)
    tile, w = np.zeros((max(TILE_SIZE // width, 1), width), np.float32), terms[-1]
    for series in range(len(sums)):
        count, trace = counts[series], moments[series, TRACE]
        peaks, energies, inflation = out[0, series], out[1, series], out[2, series]
        is_reversed = (orientation if orientation else moments[series, ORIENTATION]) < 0
        if not series or count != counts[series - 1]:
            _extract_words(bits, count, int(np.intp(0)), words, neighbour_words)
        if size > 1 and not is_noise:  # `inflation` holds the lag sums at first
            _arrange_blocks(products[series], count - 1, is_reversed, 0.0, 1.0, values)
            _sum_with_signs(values, count, neighbour_words, scalar_table, inflation)
        inflation[0] = (1 + margin) * _estimate_inflation(
            moments[series, TOTAL_ENERGY], moments[series, LAG_SUM], trace, count
        )
        peak = energy = 0.0
        for feature in range(feature_count):  # The observed sums are exact, and need no table.
            w[feature] = weight = weights[series, feature] if len(weights) else 1.0
            z = totals[series, feature] * (1.0 if is_noise else scales[series, feature])
            energy += weight * z * z
            if len(weights):
                peak += weight * math.exp(min(SHARPNESS * z * z / inflation[0], MAX_EXPONENT))
            else:
                peak = max(peak, abs(z))
        peaks[0], energies[0] = peak, energy
        if size == 1:
            continue
        for feature in range(feature_count):
            offset = totals[series, feature] / count if is_noise else 0.0
            gain = math.sqrt(count / (count - 1)) if is_noise else scales[series, feature]
            _arrange_blocks(sums[series, feature], count, is_reversed, offset, gain, values)
            for block in range(len(values)):
                terms[block, feature] = values[block]
        _fill_half_table(terms, count, table)
        # Separate passes over a tile of resamples let the processor overlap their latencies.
        for start in range(1, size, len(tile)):
            stop = min(start + len(tile), size)
            for word in range(-(-count // WORD_SIZE)):
                rows = table[word * GROUPS_PER_WORD * HALF_CODE_COUNT :]
                _add_table_rows(rows, words[word, start:stop], word > 0, tile)
            for r in range(stop - start):
                total = np.float32(0)
                for f in range(width):
                    total += w[f] * tile[r, f] * tile[r, f]
                energies[start + r] = total
            for r in range(start, start if is_noise else stop):
                inflation[r] = _estimate_inflation(energies[r], inflation[r], trace, count)
            for r in range(stop - start):
                if len(weights):
                    sharpness, total = np.float32(SHARPNESS / LOG_TWO / inflation[start + r]), np.float32(0)
                    for f in range(width):
                        total += w[f] * _exp2(
                            min(sharpness * tile[r, f] * tile[r, f], np.float32(MAX_EXPONENT / LOG_TWO))
                        )
                else:
                    largest = np.int32(
                        0
                    )  # Non-negative floats are ordered as their bits, whose max vectorises.
                    for f in range(width):
                        largest = max(largest, np.float32(abs(tile[r, f])).view(np.int32))
                    total = np.int32(largest).view(np.float32)
                peaks[start + r] = total
    return out


@kernel
def _fill_half_table(terms: Singles, count: int, table: Singles) -> None:
    """Write each group's sums of `terms` for the codes whose last sign is -1. The rest are opposites."""
    for group in range(len(table) // HALF_CODE_COUNT):
        first_row, first_block, k = group * HALF_CODE_COUNT, group * GROUP_SIZE, 0
        for f in range(table.shape[1]):
            total = np.float32(0)
            for block in range(GROUP_SIZE):
                total -= terms[np.uintp(first_block + block), f]
            table[np.uintp(first_row), f] = total
        for code in range(1, HALF_CODE_COUNT if first_block < count else 0):
            k += code == 2 << k  # the highest set bit
            row, lower, term = (
                np.uintp(first_row + code),
                np.uintp(first_row + code - (1 << k)),
                np.uintp(first_block + k),
            )
            for f in range(table.shape[1]):
                table[row, f] = table[lower, f] + terms[term, f] + terms[term, f]


@kernel
def _add_table_rows(rows: Singles, words: NDArray[np.int64], is_accumulating: bool, out: Singles) -> None:
    """Write, or add, to each row of `out` the sum of the 9 `rows` of the half table that its word selects."""
    kept, group = np.float32(is_accumulating), int(np.intp(0))  # each literal would compile the callee
    for r in range(len(words)):
        word = words[r]
        (c0, s0), (c1, s1) = _decode_group(word, group), _decode_group(word, group + 1)
        (c2, s2), (c3, s3) = _decode_group(word, group + 2), _decode_group(word, group + 3)
        (c4, s4), (c5, s5) = _decode_group(word, group + 4), _decode_group(word, group + 5)
        (c6, s6), (c7, s7) = _decode_group(word, group + 6), _decode_group(word, group + 7)
        c8, s8 = _decode_group(word, group + 8)
        for f in range(out.shape[1]):
            total = kept * out[r, f] + s0 * rows[c0, f] + s1 * rows[c1, f] + s2 * rows[c2, f]
            total += s3 * rows[c3, f] + s4 * rows[c4, f] + s5 * rows[c5, f]
            out[r, f] = total + s6 * rows[c6, f] + s7 * rows[c7, f] + s8 * rows[c8, f]


@kernel
def _decode_group(word: int, group: int) -> tuple[np.uintp, np.float32]:
    """Return the row of the half table for one group of a word, and the sign of that row."""
    code = word >> group * GROUP_SIZE
    is_opposite = code >> GROUP_SIZE - 1 & 1
    row = group * HALF_CODE_COUNT + ((code ^ -is_opposite) & HALF_CODE_COUNT - 1)
    return np.uintp(row), np.float32(1 - 2 * is_opposite)


@kernel
def _exp2(x: np.float32) -> np.float32:
    """Return ``2**x`` to single precision, for x from 0 to 127, in a form that vectorises."""
    exponent, total = np.rint(x), np.float32(0)
    for coefficient in EXP2_COEFFICIENTS:
        total = total * (x - exponent) + coefficient
    bits = np.int32(np.int32(exponent) + FLOAT32_EXPONENT_BIAS << FLOAT32_MANTISSA_BITS)
    return total * bits.view(np.float32)
