"""The rate of a Gaussian vector autoregression, in closed form, with a block jackknife.

Let G be the second moments of ``(1, x[t], ..., x[t + p])``, and R reverse the order of time. A path and its
reversal differ by ``D(p) = trace(inv(G) R G R - I) / 2``, and a VAR(p) produces ``D(p) - D(p - 1)`` a step.
"""

from functools import lru_cache
from itertools import pairwise

import numpy as np

from arrowts._utils.arrays import Floats, Indices, find_runs
from arrowts.linear.ar import MIN_ROWS_PER_TERM, get_max_feasible_order
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.linear.lags import compute_lagged_gram
from arrowts.reversibility.dissipation.coordinates import Coordinates
from arrowts.reversibility.dissipation.estimate import Estimate, compute_jackknife_scale
from arrowts.reversibility.dissipation.paths import MIN_PATH_COUNT, Paths, count_paths

MAX_ORDER, MAX_TERMS = 32, 512  # for the search; terms are channels x lags
INITIAL_TERMS, MAX_INITIAL_ORDER = 24, 8
RIDGE = 1e-10  # relative to the variance; makes a duplicated channel or an average reference solvable
DIAGNOSTIC_SAMPLE_SIZE = 2**16


class GaussianModel:
    """The second moments of the paths in each block. By default, the BIC chooses `memory`."""

    def __init__(self, coordinates: Coordinates, memory: int | None) -> None:
        self._z, self._channel_count = coordinates.z, len(coordinates.z)
        self._segments = find_runs(coordinates.valid_mask)
        self.paths = coordinates.get_paths(memory or self._select_order(coordinates))
        required_count = MIN_ROWS_PER_TERM * self._channel_count * (self.paths.memory + 1)
        if len(self.paths) < required_count:
            raise DegenerateInputError(
                f"{self._channel_count} channels with memory={self.paths.memory} need at least "
                f"{required_count} steps; got {len(self.paths)}"
            )
        self._block_grams = self._compute_block_grams(self.paths)
        self._gram = self._block_grams.sum(axis=0)

    def estimate(self) -> Estimate:
        """Return the rate, less the jackknife estimate of its bias."""
        paths, plug_in = self.paths, self._compute_pair_rates(self._gram)
        replicates = np.array([self._compute_pair_rates(self._gram - gram) for gram in self._block_grams])
        bias = (paths.block_count - 1) * (replicates.mean(axis=0) - plug_in)
        return Estimate(
            float(np.sum(plug_in - bias)),
            float(bias.sum()),
            compute_jackknife_scale(plug_in.sum(), replicates.sum(axis=(1, 2))),
            paths.block_count,
            plug_in - bias,
            paths.spread_over_steps(self._compute_log_ratios()),
            paths.memory,
            paths.memory > 1 or self._channel_count == 1,
            f"a Gaussian VAR({paths.memory})",
        )

    def compute_residual_sample(self) -> Floats:
        """Return channels x time of evenly spaced innovations, for both directions of time."""
        windows = self.paths.gather(self._z, self.paths.select_sample(DIAGNOSTIC_SAMPLE_SIZE))
        rows, size = np.vstack([np.ones(windows[0].shape[1]), *windows]), self._channel_count
        precision = np.linalg.inv(_normalise_gram(self._gram))
        ends = (slice(1, size + 1), slice(-size, None))
        return np.vstack([np.linalg.solve(precision[end, end], precision[end]) @ rows for end in ends])

    def _select_order(self, coordinates: Coordinates) -> int:
        """Double the largest order tried until the BIC prefers a lower one."""
        size = self._channel_count
        max_order = get_max_feasible_order(self._segments, size, min(MAX_ORDER, MAX_TERMS // size - 1))
        while max_order > 1 and count_paths(coordinates.valid_mask, max_order) < MIN_PATH_COUNT:
            max_order -= 1
        top_order, order = min(int(np.clip(INITIAL_TERMS // size, 2, MAX_INITIAL_ORDER)), max_order), 1
        while top_order > order:
            paths = coordinates.get_paths(top_order)
            gram, log_determinants = self._compute_block_grams(paths).sum(axis=0), []
            for _ in range(top_order + 1):
                log_determinants.append(np.linalg.slogdet(_normalise_gram(gram))[1])
                gram = self._shorten_gram(gram)
            penalties = np.arange(top_order) * size**2 * np.log(len(paths))
            order = 1 + int(np.argmin(len(paths) * np.diff(log_determinants[::-1]) + penalties))
            if order < top_order:
                break
            top_order = min(2 * top_order, max_order)
        return order

    def _compute_block_grams(self, paths: Paths) -> Floats:
        lags = (*range(paths.memory)[::-1], paths.memory)  # `compute_lagged_gram` puts lag 1 first
        order, grams = _index_terms(lags, self._channel_count), []
        for first, stop in pairwise(paths.edges):
            low, high = paths.starts[first], paths.starts[stop - 1] + paths.memory + 1
            segments = self._segments[(self._segments[:, 1] > low) & (self._segments[:, 0] < high)]
            gram = compute_lagged_gram(self._z.T, segments.clip(low, high), paths.memory)
            grams.append(gram[order])
        return np.array(grams)

    def _get_subpaths(self, gram: Floats) -> list[tuple[Indices, ...]]:
        """Return the indices of the path without its last sample, and without its first."""
        positions = range((len(gram) - 1) // self._channel_count)
        return [_index_terms(part, self._channel_count) for part in (positions[:-1], positions[1:])]

    def _shorten_gram(self, gram: Floats) -> Floats:
        head, tail = self._get_subpaths(gram)
        return (gram[head] + gram[tail]) / 2

    def _subtract_reversal(self, matrix: Floats) -> Floats:
        positions = range((len(matrix) - 1) // self._channel_count)
        return matrix - matrix[_index_terms(positions[::-1], self._channel_count)]

    def _compute_quadratic_form(self, gram: Floats) -> Floats:
        """Return Q, such that ``path @ Q @ path`` is the entropy of one step."""
        precisions = [np.linalg.inv(_normalise_gram(part)) for part in (gram, self._shorten_gram(gram))]
        form, shorter_form = (-self._subtract_reversal(precision) / 2 for precision in precisions)
        for subpath in self._get_subpaths(gram):
            form[subpath] -= shorter_form / 2
        return form

    def _compute_pair_rates(self, gram: Floats) -> Floats:
        terms = self._compute_quadratic_form(gram) * self._subtract_reversal(gram) / (2 * gram[0, 0])
        shape = (self.paths.memory + 1, self._channel_count)
        drifts = (terms[0, 1:] + terms[1:, 0]).reshape(shape).sum(axis=0)
        pairs = terms[1:, 1:].reshape(shape * 2).sum(axis=(0, 2))
        return (pairs + pairs.T) / 2 + np.diag(drifts)

    def _compute_log_ratios(self) -> Floats:
        form, log_ratios = self._compute_quadratic_form(self._gram), np.empty(len(self.paths))
        for _, batch in self.paths.iter_batches():
            rows = np.vstack(self.paths.gather(self._z, batch))
            log_ratios[batch] = np.einsum("it,it->t", form[1:, 1:] @ rows + 2 * form[1:, :1], rows)
        return log_ratios


@lru_cache(256)
def _index_terms(positions: range | tuple[int, ...], channel_count: int) -> tuple[Indices, ...]:
    """Return the index of a Gram matrix's block: the constant, and every channel at `positions` in a path."""
    terms = np.array(positions, np.intp)[:, None] * channel_count + np.arange(channel_count)
    return np.ix_(*[np.r_[0, 1 + terms.ravel()]] * 2)


def _normalise_gram(gram: Floats) -> Floats:
    return gram / gram[0, 0] + RIDGE * np.eye(len(gram))
