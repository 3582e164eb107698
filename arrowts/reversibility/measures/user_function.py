"""A user's function of a series as a measure: its contrast between each block and that block reversed."""

import inspect
import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats, Indices, find_runs, standardise
from arrowts._utils.errors import InputError
from arrowts.linear.input_checks import MIN_SAMPLES, DegenerateInputError
from arrowts.reversibility.measures.asymmetry import Asymmetry, SeriesTooShortError
from arrowts.stats.binning import compute_bin_edges
from arrowts.stats.sign_flip import count_blocks_of_length, estimate_correlation_time, get_min_block_count

# Blocks are fewer and longer than for the built-in measures, since the function's span is unknown.
MAX_BLOCK_COUNT, PREFERRED_BLOCK_LENGTH = 31, 128
MIN_BLOCK_COUNT, CORRELATION_TIMES_PER_BLOCK = 9, 4  # for a short series of a narrow band
ROUNDING_TOLERANCE = 1e-9  # relative; reversal changes the order of a symmetric function's summation
# A guard interval has a fixed part, from the correlation time, and a varying part; as fractions of a block:
MAX_FIXED_GUARD, MAX_VARYING_GUARD = 1 / 3, 1 / 4
WHITE_CORRELATION_TIME = 1.5  # of the increments of white noise, which needs no fixed guard
GOLDEN_RATIO = (math.sqrt(5) - 1) / 2  # its multiples, modulo 1, are evenly distributed
MAX_CAUSE_LENGTH = 200


def get_function_name(function: Callable[..., Any]) -> str:
    """Return the name of a function, of the function in a partial, or of a callable's class."""
    while isinstance(function, partial):
        function = function.func
    return str(getattr(function, "__name__", type(function).__name__))


def check_signature(function: Callable[..., Any], settings: Mapping[str, Any]) -> None:
    """Raise InputError unless `function` accepts one series and `settings`."""
    try:
        signature = inspect.signature(function)
    except TypeError, ValueError:  # a compiled function may have no signature
        return
    try:
        signature.bind(None, **settings)
    except TypeError as error:
        raise InputError(
            f"function {get_function_name(function)} must accept a series and its settings: {error}"
        ) from error


def compute_block_bounds(length: int, block_count: int, correlation_time: float = 0.0) -> Indices:
    """Return (start, stop) of an odd number of blocks with guard intervals, symmetric under reversal.

    On an oscillation, a function may depend mostly on the phase at the ends of its input, which abutting
    blocks share. Guard intervals of two correlation times, plus a varying length, decorrelate their terms.
    """
    edges = compute_bin_edges(length, block_count)[: block_count // 2 + 1]
    fractions = np.arange(len(edges)) * GOLDEN_RATIO % 1
    block_length = length / block_count
    fixed_guard = np.clip(2 * (correlation_time - WHITE_CORRELATION_TIME), 0, MAX_FIXED_GUARD * block_length)
    guards = (fractions * MAX_VARYING_GUARD * block_length + fixed_guard * (edges > 0)).astype(np.intp)
    stops = edges - guards // 2
    starts = stops + guards
    return np.column_stack([np.r_[starts, length - stops[:0:-1]], np.r_[stops[1:], length - starts[::-1]]])


@dataclass(frozen=True, eq=False)
class FunctionOutput:
    """`function` applied to the series `x`, in its recorded units. `block` is the block length."""

    function: Callable[..., Any]
    x: Floats
    settings: Mapping[str, Any]
    block: int | None = None

    def compute_asymmetry(self) -> Asymmetry:
        """Return ``(f(block) - f(reversed block)) / 2`` for each block, weighted by its share of the samples.

        Reversing a block negates its term whatever the function is, and no call spans a block boundary.
        """
        correlation_time = estimate_correlation_time(np.diff(standardise(self.x)))
        bounds = compute_block_bounds(len(self.x), self._count_blocks(correlation_time), correlation_time)
        block_length = int(np.diff(bounds).min())
        sums, sample_count, min_length = np.zeros(len(bounds)), 0, min(max(block_length, 2), MIN_SAMPLES)
        for index, (start, stop) in enumerate(bounds):
            for segment in _iter_segments(self.x[start:stop], min_length):
                if math.isfinite(contrast := self._compute_contrast(segment)):
                    sums[index] += contrast / 2 * len(segment)
                    sample_count += len(segment)
        if not sample_count:
            raise DegenerateInputError(
                f"The function has no finite value on gap-free blocks of {block_length} samples"
            )
        if not sums.any():
            raise DegenerateInputError(
                "The function has the same value on every block and on its reversal, so it shows no arrow"
            )
        sums /= sample_count
        return Asymmetry(sums[:, None], span=1, unit=float(np.abs(sums).sum()))

    def compute_statistic(self) -> float:
        """Return the absolute mean of the blocks' terms."""
        return self.compute_asymmetry().compute_statistic()

    def compute_value(self) -> float:
        """Return ``f(x)``; with gaps, its mean over the segments between them, weighted by length."""
        return self._average_segments(self._call_function)

    def compute_contrast(self) -> float:
        """Return ``f(x) - f(reversed x)``, averaged as the value is."""
        return self._average_segments(self._compute_contrast)

    def _count_blocks(self, correlation_time: float) -> int:
        if self.block is not None:
            return count_blocks_of_length(len(self.x), self.block)
        preferred_count = min(len(self.x) // PREFERRED_BLOCK_LENGTH, MAX_BLOCK_COUNT)
        if preferred_count >= (required_count := get_min_block_count(len(self.x))):
            return preferred_count | 1
        block_length = CORRELATION_TIMES_PER_BLOCK * correlation_time
        return min(max(preferred_count, int(len(self.x) / block_length), MIN_BLOCK_COUNT) | 1, required_count)

    def _average_segments(self, compute: Callable[[Floats], float]) -> float:
        results = [(compute(segment), len(segment)) for segment in _iter_segments(self.x, MIN_SAMPLES)]
        if not results:
            raise SeriesTooShortError
        defined = [(value, length) for value, length in results if not math.isnan(value)]
        sample_count = sum(length for _, length in defined)
        return sum(value * (length / sample_count) for value, length in defined) if defined else math.nan

    def _compute_contrast(self, segment: Floats) -> float:
        forward, backward = self._call_function(segment), self._call_function(segment[::-1])
        if not (math.isfinite(forward) and math.isfinite(backward)):
            return math.nan
        return 0.0 if math.isclose(forward, backward, rel_tol=ROUNDING_TOLERANCE) else forward - backward

    def _call_function(self, segment: Floats) -> float:
        try:
            # A copy is contiguous, as compiled functions require, and may be modified.
            result = self.function(segment.copy(), **self.settings)
        except Exception as error:
            raise InputError(
                f"function {get_function_name(self.function)} raised {type(error).__name__} on "
                f"{len(segment)} samples ({str(error)[:MAX_CAUSE_LENGTH]}); block= sets that length"
            ) from error
        if isinstance(result, float):
            return float(result)
        if isinstance(result, tuple | list) or (array := np.asarray(result)).size != 1:
            array = np.asarray(None)
        if array.dtype.kind not in "biuf":
            raise InputError(
                f"function {get_function_name(self.function)} must return one real number; got {result!r:.60}"
            )
        return float(array.item())


def _iter_segments(x: Floats, min_length: int) -> Iterator[Floats]:
    return (x[start:stop] for start, stop in find_runs(~np.isnan(x)) if stop - start >= min_length)
