"""Antisymmetric features of a path: its odd variables times polynomials that reversal leaves unchanged.

Differences between mirror-image samples are odd, and their midpoints are even. The features are never formed:
a term keeps its odd and even factors apart, and ``sum(odd * (weights @ even))`` is a weighted sum of them.
"""

from collections.abc import Iterator
from itertools import combinations_with_replacement
from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, Indices
from arrowts.reversibility.dissipation.coordinates import Coordinates
from arrowts.reversibility.dissipation.paths import Paths

Singles = NDArray[np.float32]
Factors = list[tuple[Singles, Singles]]  # for each term: odd x paths, and even x paths
Monomial = tuple[int, ...]  # indices of variables

DEGREES, CHANNEL_DEGREES = (2, 3, 4, 6, 8), (2, 4)
MAX_EVEN_COUNT, MAX_CHANNEL_FEATURES = 72, 640
PATHS_PER_FEATURE = 10
LINEAR_LIMIT, NONLINEAR_LIMIT = 5.0, 2.5  # standard deviations at which variables saturate
MIN_SAMPLE_SIZE, SAMPLES_PER_FACTOR = 2**14, 32  # paths, for scaling and whitening
WHITENING_RIDGE = 1e-5  # keeps single precision sufficient
MIN_SCALE = 1e-12


class FeatureSpec(NamedTuple):
    """Polynomials up to `degree` across channels, and up to `channel_degree` within each.

    With `is_mixed`, those across channels include even powers of the odd variables.
    """

    degree: int = 1
    is_mixed: bool = False
    channel_degree: int = 0


def list_feature_specs(coordinates: Coordinates, paths: Paths) -> list[FeatureSpec]:
    """Return the linear features, and then each larger set that the sample and the limits allow."""
    channel_count, max_count = len(coordinates.z), len(paths) / PATHS_PER_FEATURE
    odd_count, even_count = (paths.memory + 1) // 2, paths.memory // 2 + 1
    all_odd_count = channel_count * odd_count
    all_even_count = channel_count * even_count + int(np.count_nonzero(coordinates.periods))
    sizes = {}
    for degree in DEGREES:
        for is_mixed in (False, True):
            count = _count_even_monomials(all_odd_count * is_mixed, all_even_count, degree)
            if count <= MAX_EVEN_COUNT and count * all_odd_count <= max_count:
                sizes[FeatureSpec(degree, is_mixed)] = count * all_odd_count
    for degree in CHANNEL_DEGREES:
        count = all_odd_count * _count_even_monomials(odd_count, even_count, degree)
        if channel_count > 1 and count <= min(max_count, MAX_CHANNEL_FEATURES):
            sizes[FeatureSpec(channel_degree=degree)] = count + all_odd_count * (all_even_count + 1)
    return [FeatureSpec(), *sorted(sizes, key=sizes.__getitem__)]


def _count_even_monomials(odd_count: int, even_count: int, degree: int) -> int:
    return comb(even_count + degree, degree) + sum(
        comb(odd_count + power - 1, power) * comb(even_count + degree - power, even_count)
        for power in range(2, degree + 1, 2)
    )


class Features:
    """One set of features. A vector of parameters weighs whitened features, so its Hessian is about I."""

    def __init__(self, coordinates: Coordinates, paths: Paths, spec: FeatureSpec) -> None:
        self._coordinates, self.paths = coordinates, paths
        channels, self._angles = np.arange(len(coordinates.z)), np.flatnonzero(coordinates.periods)
        odd_owners = np.tile(channels, (paths.memory + 1) // 2)
        self._owners = np.r_[odd_owners, np.tile(channels, paths.memory // 2 + 1), self._angles]
        self._odd_count = len(odd_owners)
        variables = range(0 if spec.is_mixed else self._odd_count, len(self._owners))
        odd_monomials: list[Monomial] = [(index,) for index in range(self._odd_count)]
        self._terms = [(odd_monomials, [(), *self._list_monomials(variables, range(1, spec.degree + 1), 0)])]
        if spec.channel_degree:
            degrees = range(3, spec.channel_degree + 2)
            groups = (np.flatnonzero(self._owners == channel).tolist() for channel in channels)
            self._terms.append(
                ([item for group in groups for item in self._list_monomials(group, degrees, 1)], [()])
            )
        self.factor_count = sum(len(odd) + len(even) for odd, even in self._terms)
        self.size = sum(len(odd) * len(even) for odd, even in self._terms)
        sample = paths.select_sample(max(MIN_SAMPLE_SIZE, SAMPLES_PER_FACTOR * self.factor_count))
        values = self._compute_variables(sample)
        self._centres = values.mean(axis=1, keepdims=True)
        self._centres[: self._odd_count] = 0
        self._scales = np.sqrt(np.mean(np.square(values - self._centres), axis=1, keepdims=True)) + MIN_SCALE
        self._whiteners = []
        for odd, even in self.compute_factors(sample):
            odd_whitener = _compute_whitener(odd.astype(float))
            magnitudes = np.sqrt(np.mean(np.square(odd_whitener @ odd), axis=0))
            self._whiteners.append((odd_whitener, _compute_whitener(even.astype(float) * magnitudes)))

    def compute_factors(self, selection: slice | Indices) -> Factors:
        """Return the factors of each term on the selected paths."""
        values = ((self._compute_variables(selection) - self._centres) / self._scales).astype(np.float32)
        squares = np.square(values)
        linear = values / np.sqrt(1 + squares * LINEAR_LIMIT**-2)
        bounded = values / np.sqrt(1 + squares * NONLINEAR_LIMIT**-2)
        products: dict[Monomial, Singles] = {(index,): row for index, row in enumerate(bounded)}

        def multiply(monomial: Monomial, out: Singles | None = None) -> Singles:
            head = products[monomial[:-1]] if monomial[:-1] in products else multiply(monomial[:-1])
            products[monomial] = np.multiply(head, bounded[monomial[-1]], out=out)
            return products[monomial]

        def evaluate(monomials: list[Monomial]) -> Singles:
            rows = np.empty((len(monomials), values.shape[1]), np.float32)
            for row, monomial in zip(rows, monomials, strict=True):
                if len(monomial) > 1:
                    multiply(monomial, row)
                else:
                    row[:] = linear[monomial[0]] if monomial else 1
            return rows

        factors = [(evaluate(odd), evaluate(even)) for odd, even in self._terms]
        products.clear()  # the recursive closure is a reference cycle, which would keep the arrays alive
        return factors

    def get_weights(self, parameters: Floats) -> list[Singles]:
        """Return each term's odd x even weights for a vector of `parameters`."""
        parts = np.split(parameters, np.cumsum([len(odd) * len(even) for odd, even in self._terms])[:-1])
        return [
            (odd.T @ part.reshape(len(odd), -1) @ even).astype(np.float32)
            for part, (odd, even) in zip(parts, self._whiteners, strict=True)
        ]

    def whiten_sums(self, sums: list[Floats]) -> Floats:
        """Convert each term's odd x even sums to the sums of the whitened features."""
        return np.concatenate(
            [(odd @ part @ even.T).ravel() for part, (odd, even) in zip(sums, self._whiteners, strict=True)]
        )

    def make_zero_sums(self) -> list[Floats]:
        """Return an accumulator for `add_feature_sums`."""
        return [np.zeros((len(odd), len(even))) for odd, even in self._terms]

    def sum_by_channel_pair(self, contributions: list[Floats]) -> Floats:
        """Share each feature's contribution between the channels of its odd and of its even factor."""
        pairs = np.zeros((len(self._coordinates.z),) * 2)
        for matrix, (odd, even) in zip(contributions, self._terms, strict=True):
            by_channel = self._get_ownership(odd).T @ matrix
            pairs += by_channel[:, 1:] @ self._get_ownership(even[1:]) + np.diag(by_channel[:, 0])
        return (pairs + pairs.T) / 2

    def _get_ownership(self, monomials: list[Monomial]) -> Floats:
        ownership = np.zeros((len(monomials), len(self._coordinates.z)))
        for row, monomial in zip(ownership, monomials, strict=True):
            np.add.at(row, self._owners[list(monomial)], 1 / len(monomial))
        return ownership

    def _list_monomials(
        self, variables: range | list[int], degrees: range, parity: int
    ) -> Iterator[Monomial]:
        for degree in degrees:
            for monomial in combinations_with_replacement(variables, degree):
                if sum(index < self._odd_count for index in monomial) % 2 == parity:
                    yield monomial

    def _compute_variables(self, selection: slice | Indices) -> Floats:
        """Return the differences, the outer midpoint, each inner one relative to it, and angles' sines."""
        samples, memory = self.paths.gather(self._coordinates.z, selection), self.paths.memory
        differences = [samples[memory - lag] - samples[lag] for lag in range((memory + 1) // 2)]
        outer, *inner = ((samples[lag] + samples[memory - lag]) / 2 for lag in range(memory // 2 + 1))
        curvatures, sines = [midpoint - outer for midpoint in inner], np.sin(outer[self._angles])
        outer[self._angles] = np.cos(outer[self._angles])
        return np.vstack([*differences, outer, *curvatures, sines])


def compute_log_ratios(factors: Factors, weights: list[Singles]) -> Singles:
    """Return the weighted sum of the features on each path."""
    terms = (
        np.einsum("it,it->t", odd, matrix @ even) if len(even) > 1 else matrix[:, 0] @ odd
        for (odd, even), matrix in zip(factors, weights, strict=True)
    )
    return sum(terms, np.zeros(1, np.float32))


def add_feature_sums(sums: list[Floats], factors: Factors, path_weights: Singles) -> None:
    """Add the features of each path, times its weight, to `sums`."""
    for total, (odd, even) in zip(sums, factors, strict=True):
        total += (odd * path_weights) @ even.T if len(even) > 1 else (odd @ path_weights)[:, None]


def _compute_whitener(rows: Floats) -> Floats:
    gram = rows @ rows.T / rows.shape[1]
    norms = np.sqrt(np.where(np.diag(gram) > MIN_SCALE, np.diag(gram), 1))
    variances, axes = np.linalg.eigh(gram / np.outer(norms, norms))
    return (axes / np.sqrt(np.abs(variances) + WHITENING_RIDGE)) @ axes.T / norms
