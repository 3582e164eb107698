"""The items of a comparison: recordings to measure, finished results and numbers, and the rows of each."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from numbers import Real
from typing import Any

from pandas import DataFrame

from arrowts._utils.errors import InputError
from arrowts._utils.parallel import Workers
from arrowts._utils.text import format_count
from arrowts._utils.threads import limit_blas_threads, ordered_map
from arrowts._utils.worker_process import call_returning_exception
from arrowts.io.readers import format_failure
from arrowts.reversibility.api import format_options, irreversibility
from arrowts.reversibility.config import get_method_name
from arrowts.reversibility.dissipation.result import MEASURE_NAME, EntropyProduction
from arrowts.reversibility.measures import NAMED_MEASURES, Method, get_measure
from arrowts.reversibility.result import STATISTIC_FIELDS, Irreversibility

MAX_LENGTH_RATIO = 1.1


def is_measured(item: Any) -> bool:
    """Tell whether `item` is a number, a result with a numeric ``value`` or a test's table: no recording."""
    if item is None or isinstance(item, Real) or isinstance(getattr(item, "value", None), Real):
        return True
    return isinstance(item, DataFrame) and set(STATISTIC_FIELDS) <= set(item.columns)


def list_rows(item: Any) -> list[dict[str, Any]]:
    """Return the rows of a result table for a number, a result, or the exception of a failed measurement."""
    if isinstance(item, Exception):
        return [{"error": str(item)}]
    if isinstance(item, EntropyProduction):
        return [row | {"method": MEASURE_NAME} for row in item.list_rows()]
    if isinstance(item, Irreversibility):
        return [leaf.row() | {"method": item.method, "rate": item.rate} for leaf in item.leaves()]
    if isinstance(item, DataFrame):
        return item.to_dict("records")
    if hasattr(item, "list_channel_rows"):  # a result whose value is the mean over its channels
        return item.list_channel_rows()
    value = math.nan if item is None else float(item if isinstance(item, Real) else item.value)
    return [{"value": value}]


def select_quantity(method_name: str, has_effect: bool) -> str:
    """Return the default quantity: the value of a signed measure, or else the effect if there is one."""
    return "effect" if has_effect and not get_measure(method_name).signed else "value"


def depends_on_length(method_name: str, quantity: str, has_several_lags: bool) -> bool:
    """Tell whether the expected `quantity` depends on length. Noise biases unsigned values and maxima."""
    if quantity == "effect" or method_name not in NAMED_MEASURES:
        return True
    measure = get_measure(method_name)
    return has_several_lags or method_name == "casali" or not measure.signed or measure.length_exponent != 0


@dataclass(frozen=True)
class Measurement:
    """How recordings are measured. `workers` is None for `threads` threads in this process."""

    method: Method | None = None
    quantity: str | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    threads: int = 1
    workers: Workers | None = None

    def measure_items(
        self, items: Sequence[Any], may_fail: Sequence[bool]
    ) -> tuple[list[list[dict[str, Any]]], list[str]]:
        """Return the rows of each item, and notes. The failure of an item that `may_fail` is a row."""
        indices = [index for index, item in enumerate(items) if not is_measured(item)]
        if self.options and not indices:
            raise InputError(
                f"{next(iter(self.options))} applies to recordings; these inputs are measured already"
            )
        options = dict(self.options)
        if options.get("window") and not options.get("step"):
            options.setdefault("cover", True)
        results, notes = list(items), []

        def measure_indices(options_by_index: dict[int, dict[str, Any]]) -> None:
            outcomes = self._run_tests([(items[index], extra) for index, extra in options_by_index.items()])
            for index, outcome in zip(options_by_index, outcomes, strict=True):
                if isinstance(outcome, Exception) and not may_fail[index]:
                    raise outcome
                is_failure = isinstance(outcome, Exception)
                results[index] = (
                    InputError(format_failure(os.fspath(items[index]), outcome)) if is_failure else outcome
                )

        measure_indices(dict.fromkeys(indices, options))
        tests = {i: test for i in indices if isinstance(test := results[i], Irreversibility)}
        length, long_indices = self._find_long_items(tests)
        if long_indices:
            windows = {i: {"window": length / (tests[i].rate or 1.0), "cover": True} for i in long_indices}
            measure_indices({index: options | window for index, window in windows.items()})
            notes.append(
                f"The lengths differ, so {format_count(len(long_indices), 'recording')} of {len(tests):,} "
                f"were measured in windows of {format_count(length, 'sample')}, which overlap to cover them."
            )
        extra_fields = {index: {"options": format_options(options)} for index in indices}
        rows = [[row | extra_fields.get(i, {}) for row in list_rows(item)] for i, item in enumerate(results)]
        return rows, notes

    def _find_long_items(self, tests: dict[int, Irreversibility]) -> tuple[int, list[int]]:
        """Return the shortest length, and the items that are longer, if length affects the quantity."""
        name = get_method_name(self.method or "omnibus")
        quantity = self.quantity or select_quantity(name, has_effect=True)
        has_several_lags = isinstance(self.options.get("lag"), Iterable)
        if self.options.get("window") or not depends_on_length(name, quantity, has_several_lags):
            return 0, []
        lengths = [
            (i, leaf.samples) for i, test in tests.items() for leaf in test.leaves(joint=True) if leaf.samples
        ]
        min_length = min((length for _, length in lengths), default=0)
        return min_length, sorted({i for i, length in lengths if length > MAX_LENGTH_RATIO * min_length})

    def _run_tests(self, tasks: list[tuple[Any, dict[str, Any]]]) -> list[Any]:
        """Return the result or the exception of each task, in order."""
        work = partial(_measure_recording, self.method or "omnibus", self.seed)
        if self.workers is None or not tasks:
            with limit_blas_threads():
                return list(ordered_map(partial(call_returning_exception, work), tasks, self.threads))
        outcomes = dict(self.workers.iter_outcomes(work, tasks))
        return [outcomes[index] for index in range(len(tasks))]


def _measure_recording(method: Method, seed: int, task: tuple[Any, dict[str, Any]]) -> Irreversibility:
    item, options = task
    return irreversibility(item, method, resamples=0, rng=seed, threads=1, **options)
