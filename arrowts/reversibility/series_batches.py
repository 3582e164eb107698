"""Applying a measure, and its sign-flip test, to batches of preprocessed series."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.row_batches import MAX_BATCH_SAMPLES, split_rows
from arrowts.linear.input_checks import DegenerateInputError
from arrowts.reversibility.config import ResamplingConfig
from arrowts.reversibility.measures.asymmetry import MeasureOutput
from arrowts.reversibility.preprocessing import PreprocessedRows, SeriesBatch
from arrowts.reversibility.sign_flip_test import SignFlipTest

MAX_BATCH_BIN_SUMS = 2**19
SMALL_BATCH_SIZE = 32  # series; small enough for any number of features


class BatchTest(NamedTuple):
    """The `measured` output of a `batch` and its test; or None for both, with a `failure_reason`."""

    batch: SeriesBatch
    measured: MeasureOutput | None
    flip_test: SignFlipTest | None
    failure_reason: str = ""


def split_into_batches(rows: PreprocessedRows, config: ResamplingConfig) -> list[SeriesBatch]:
    """Divide the series that have not failed into batches with common gaps and bin sums of bounded size."""
    batches = []
    for group in rows.iter_groups():
        parts = split_rows(len(group.z), _get_max_batch_size(group.z, config)) if len(group.z) > 1 else ()
        batches += [group.select(part) for part in parts] or [group]
    return batches


def _get_max_batch_size(z: Floats, config: ResamplingConfig) -> int:
    if callable(config.method):  # its bins depend on the series
        return 1
    max_size = MAX_BATCH_SAMPLES // z.shape[1]
    if not config.measure.batched or min(len(z), max_size) <= SMALL_BATCH_SIZE:
        return min(max_size, SMALL_BATCH_SIZE if config.measure.batched else SMALL_BATCH_SIZE // 2)
    try:
        return min(
            max_size, MAX_BATCH_BIN_SUMS // config.apply_measure(z[0]).compute_asymmetry().bin_sums.size
        )
    except DegenerateInputError:
        return SMALL_BATCH_SIZE


def iter_batch_tests(batch: SeriesBatch, config: ResamplingConfig) -> Iterator[BatchTest]:
    """Yield the test of `batch`. If the measure is undefined for any series, yield that of each one."""
    try:
        measured = config.apply_to_batch(batch.z)
        flip_test = SignFlipTest.from_series(measured.compute_asymmetry(), batch.z, config.block)
    except DegenerateInputError as error:
        if len(batch.z) == 1:
            yield BatchTest(batch, None, None, str(error))
            return
        for row in range(len(batch.z)):
            yield from iter_batch_tests(batch.select(slice(row, row + 1)), config)
    else:
        yield BatchTest(batch, measured, flip_test)


def compute_values(z: Floats, config: ResamplingConfig, measured: MeasureOutput | None = None) -> Floats:
    """Return the published value of each series, or NaN. `measured` saves applying the measure again."""
    try:
        return (measured or config.apply_to_batch(z)).compute_value()
    except DegenerateInputError:
        if len(z) == 1:
            return np.full(1, np.nan)
        return np.concatenate([compute_values(series[None], config) for series in z])
