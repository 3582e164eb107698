"""Scoring several methods on inputs of known direction, and summarising their accuracy and coverage."""

import inspect
import math
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, fields
from itertools import groupby
from numbers import Real
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats, Indices, as_floats, standardise
from arrowts._utils.errors import InputError, check_choice
from arrowts.classification.api import Classifier, direction
from arrowts.classification.options import Options
from arrowts.classification.registry import METHODS
from arrowts.classification.rules.bidirectional_fit import BidirectionalFit, fit_bidirectional_batch
from arrowts.classification.rules.preprocessing import preprocess_series
from arrowts.classification.rules.residual_rule import ResidualRule
from arrowts.classification.verdict import Direction, Verdict
from arrowts.linear.input_checks import DegenerateInputError, require_length, require_samples
from arrowts.reversibility.api import irreversibility
from arrowts.reversibility.config import ResamplingConfig
from arrowts.reversibility.measures import NAMED_MEASURES
from arrowts.reversibility.measures.user_function import ROUNDING_TOLERANCE, get_function_name
from arrowts.reversibility.result import SIGNIFICANCE_LEVEL
from arrowts.stats.proportions import estimate_clustered_proportion, score_correctness
from arrowts.stats.result import Significance
from arrowts.studies.grids import reverse_input

Method = str | Classifier | Callable[[Any], Any]
Methods = Method | Iterable[Method] | Mapping[str, Method]
DEFAULT_METHODS = ("hsic", "cumulant", "mmd")
METRICS = ("accuracy", "coverage", "precision")
COLUMNS = ("method", "runs", *(metric + suffix for metric in METRICS for suffix in ("", "_low", "_high")))
DIRECTION_OPTIONS = tuple(option.name for option in fields(Options) if option.name != "threads")
TEST_OPTIONS = ("null", "resamples", "block", "band")
BATCH_SAMPLE_COUNT = 2**14
DECIMALS = 12  # removes floating-point error from the proportions


@dataclass(frozen=True)
class MethodSet:
    """Labelled methods, with the options of `direction` that they share, and those of each test."""

    methods: dict[str, Method]
    options: dict[str, Any]
    stationary: bool
    test_options: dict[str, dict[str, Any]] = field(default_factory=dict)  # by label, for the tests only

    @classmethod
    def create(
        cls, methods: Methods, options: dict[str, Any], stationary: bool, test_functions: bool = False
    ) -> MethodSet:
        """Validate the methods, and give each option to those that take it, before any simulation runs."""
        if isinstance(methods, Mapping):
            labelled = [(str(label), method) for label, method in methods.items()]
        else:
            is_collection = isinstance(methods, Iterable) and not isinstance(methods, str)
            items: Any = methods if is_collection else [methods]
            labelled = [(_get_method_label(method), method) for method in items]
        if not labelled or len(dict(labelled)) < len(labelled):
            raise InputError(
                "methods must contain at least one method and no duplicate labels; use a dict to set labels"
            )
        test_options, valid_names = {}, list(DIRECTION_OPTIONS)
        for label, method in labelled:
            if isinstance(method, Classifier):
                continue
            if not callable(method):
                check_choice("method", method, [*METHODS, *NAMED_MEASURES])
            if test_functions if callable(method) else method not in METHODS:
                function = method if callable(method) else ResamplingConfig(method).measure.function
                names = [*TEST_OPTIONS, *_list_settings(function)]
                test_options[label] = {name: value for name, value in options.items() if name in names}
                valid_names += names
        for name in options:
            check_choice("an option", name, dict.fromkeys(valid_names))
        direction_options = {name: value for name, value in options.items() if name in DIRECTION_OPTIONS}
        Options(**direction_options)
        return cls(dict(labelled), direction_options, stationary, test_options)

    def score_inputs(self, inputs: Iterable[tuple[Any, bool]]) -> Floats:
        """Return (score, is_decided) for each input and method, with shape (inputs, methods, 2).

        A positive score is correct; a hypothesis test has NaN. Each input runs forwards, and is paired with
        whether to reverse it: otherwise a method that always returned "forward" would have an accuracy of 1.
        """
        outcomes = [self._score_batch(batch) for batch in _iter_batches(inputs)]
        return np.concatenate([np.empty((0, len(self.methods), 2)), *outcomes])

    def _score_batch(self, batch: list[tuple[Any, bool]]) -> Floats:
        """Run each step on the whole batch before the next, so that its code stays in the CPU caches."""
        items = [reverse_input(data) if is_reversed else data for data, is_reversed in batch]
        rules = {label: _get_residual_rule(method) for label, method in self.methods.items()}
        options, fits = Options(**self.options), None
        if any(rules.values()) and _is_series(items[0]):
            fits = self._fit_shared_models([as_floats(x, "a series") for x in items], options)
        outcomes = np.empty((len(batch), len(rules), 2))
        for column, (label, rule) in enumerate(rules.items()):
            if rule and fits:
                results = (0.0 if fit is None else rule.classify_fit(fit).verdict for fit in fits)
            else:
                results = (self._run_method(label, data) for data in items)
            outcomes[:, column] = [_parse_result(result, label) for result in results]
        outcomes[[is_reversed for _, is_reversed in batch], :, 0] *= -1
        return outcomes

    def summarise_outcomes(self, outcomes: Floats, groups: Indices | None = None) -> list[dict[str, Any]]:
        """Return a row of `COLUMNS` for each method. A score of zero counts as half correct."""
        groups = np.arange(len(outcomes)) if groups is None else groups
        rows = []
        for label, (scores, is_decided) in zip(self.methods, outcomes.transpose(1, 2, 0), strict=True):
            # The majority decides, since a p-value can be exactly 1, and a score can tie with its reversal.
            is_test = np.isnan(scores).mean() > 0.5
            is_decided = is_decided if is_test else is_decided * ~np.isnan(scores)
            correctness, has_score = (
                score_correctness(np.nan_to_num(scores)),
                np.full(len(scores), 1.0 - is_test),
            )
            weighted_values = (
                (correctness, has_score),
                (is_decided, np.ones(len(correctness))),
                (correctness, is_decided * has_score),
            )
            statistics = [
                round(statistic, DECIMALS)
                for x, weights in weighted_values
                for statistic in estimate_clustered_proportion(x, weights, groups)
            ]
            rows.append(dict(zip(COLUMNS, (label, len(correctness), *statistics), strict=True)))
        return rows

    def _fit_shared_models(self, series: list[Floats], options: Options) -> list[BidirectionalFit | None]:
        """Fit the model that all residual rules share to each series. A degenerate one gets None."""
        is_uniform = self.stationary and options.order is not None and len(set(map(len, series))) == 1
        if len(series) == 1 or (is_uniform and not np.isnan(series).any()):
            require_length(series[:1])
            try:
                return [*fit_bidirectional_batch(self._preprocess_batch(series)[..., None], options)]
            except DegenerateInputError:
                if len(series) == 1:
                    return [None]
        return [self._fit_shared_models([x], options)[0] for x in series]

    def _preprocess_batch(self, series: list[Floats]) -> Floats:
        if not self.stationary:
            return np.array([preprocess_series(x, []) for x in series])
        for x in series:
            require_samples(x, [])
        return standardise(np.transpose(series)).T

    def _run_method(self, label: str, data: Any) -> Any:
        method: Any = self.methods[label]
        if (settings := self.test_options.get(label)) is not None:
            return irreversibility(data, method, detrend=not self.stationary, threads=1, **settings)
        if isinstance(method, str | Classifier):
            return direction(data, method, threads=1, **self.options)
        return _apply_function(method, data)


def _is_series(data: Any) -> bool:
    return isinstance(data, np.ndarray) and data.ndim == 1


def _iter_batches(inputs: Iterable[tuple[Any, bool]]) -> Iterator[list[tuple[Any, bool]]]:
    """Group consecutive 1-D arrays until they hold BATCH_SAMPLE_COUNT samples. Other input comes alone."""
    for is_series, items in groupby(inputs, lambda item: _is_series(item[0])):
        batch, sample_count = [], 0
        for data, is_reversed in items:
            # A copy, since a user's process may return the same buffer at each call.
            batch.append((data.copy() if is_series else data, is_reversed))
            sample_count += len(data) if is_series else BATCH_SAMPLE_COUNT
            if sample_count >= BATCH_SAMPLE_COUNT:
                yield batch
                batch, sample_count = [], 0
        if batch:
            yield batch


def _apply_function(function: Callable[[Any], Any], data: Any) -> Any:
    """Return the function's verdict or test; for a number, ``f(x) - f(reversed x)``, as `direction` does.

    A number between 0 and 1 that reversal leaves unchanged has no direction, and is read as a p-value.
    """

    def call_on_copy(x: Any) -> Any:
        return function(x.copy() if isinstance(x, np.ndarray) else x)

    if not isinstance(forward := call_on_copy(data), Real):
        return forward
    number, backward = float(forward), float(call_on_copy(reverse_input(data)))
    if not math.isclose(number, backward, rel_tol=ROUNDING_TOLERANCE):
        return number - backward
    return Significance(math.nan, number) if 0 < number < 1 else 0.0


def _list_settings(function: Callable[..., Any]) -> list[str]:
    try:
        return list(inspect.signature(function).parameters)[1:]
    except TypeError, ValueError:  # a compiled function may have no signature
        return []


def _get_method_label(method: Any) -> str:
    return get_function_name(method) if callable(method) else str(getattr(method, "method", method))


def _get_residual_rule(method: Method) -> ResidualRule[Any] | None:
    predictor = (
        METHODS[method].get_predictor("series") if isinstance(method, str) and method in METHODS else None
    )
    return predictor if isinstance(predictor, ResidualRule) else None


def _parse_result(result: Any, label: str) -> tuple[float, bool]:
    if isinstance(result, Verdict):
        return result.score, result.direction != Direction.UNDECIDED
    if hasattr(result, "pvalue"):  # a test of this package or of SciPy
        return np.nan, result.pvalue <= SIGNIFICANCE_LEVEL
    if not isinstance(result, Real):
        raise InputError(f"method {label!r} must return a Verdict, a test or a score; got {result!r:.60}")
    score = float(np.nan_to_num(float(result)))
    return score, score != 0
