"""One field of the result of `irreversibility` for each channel of many epochs, without the results."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from arrowts._utils.arrays import Floats, as_floats, as_seed
from arrowts._utils.row_batches import stack_rows
from arrowts.io.recording import Channel, Recording, is_long
from arrowts.linear.input_checks import require_length
from arrowts.reversibility.api import irreversibility
from arrowts.reversibility.bands import Band, filter_rows, require_below_nyquist
from arrowts.reversibility.config import ResamplingConfig
from arrowts.reversibility.mains_filter import MainsFilter
from arrowts.reversibility.measures import Method, get_measure
from arrowts.reversibility.preprocessing import PreprocessedRows, PreprocessingOptions
from arrowts.reversibility.series_batches import compute_values, iter_batch_tests, split_into_batches
from arrowts.reversibility.sign_flip_test import EFFECT

_OPTION_DEFAULTS = {name: p.default for name, p in inspect.signature(irreversibility).parameters.items()}
_BATCH_OPTIONS = ("block", "detrend")  # the options of `irreversibility` that need no Recording


@dataclass(frozen=True)
class FeatureSpec:
    """The `field` of the result of `method`, with `settings` as `irreversibility` takes them."""

    method: Method
    settings: Mapping[str, Any]
    field: str

    @cached_property
    def config(self) -> ResamplingConfig | None:
        """The configuration for a batch of epochs; None if each epoch needs a call of `irreversibility`."""
        measure, options = get_measure(self.method), self.settings.keys() & _OPTION_DEFAULTS.keys()
        if measure.joint or measure.symbolic or not options.issubset(_BATCH_OPTIONS):
            return None
        return ResamplingConfig(
            self.method,
            {name: value for name, value in self.settings.items() if name not in options},
            resamples=0,
            seed=as_seed(_OPTION_DEFAULTS["rng"]),
            **{name: self.settings[name] for name in options},
        )


class EpochFeatures:
    """Computes features of (epochs, channels, time). Methods share its filtered and preprocessed rows."""

    def __init__(self, epochs: Floats, rate: float | None, bands: Sequence[Band]) -> None:
        self._epochs, self._rate, self._bands = epochs, rate, bands
        self._preprocessed: dict[PreprocessingOptions, list[PreprocessedRows]] = {}

    def compute(self, spec: FeatureSpec) -> Floats:
        """Return epochs x bands x channels; for a joint measure, with one channel."""
        epoch_count, channel_count, length = self._epochs.shape
        if (config := spec.config) is None or is_long([length] * channel_count):
            return np.array([self._call_irreversibility(epoch, spec) for epoch in self._epochs])
        is_published = spec.field == "value" and config.method != "omnibus"
        detrend = config.detrend and not is_published  # no trend is removed for a published value
        options = PreprocessingOptions(detrend, False, config.measure.keeps_units, channel_count)
        if options not in self._preprocessed:
            self._preprocessed[options] = [
                PreprocessedRows(rows, options, channel_count) for rows in self._filtered_rows
            ]
        bands = self._preprocessed[options]
        for epoch in {index // channel_count for index in bands[0].failure_reasons}:
            require_length(list(as_floats(self._epochs[epoch], "X")))
        features = [
            _compute_published(rows, config) if is_published else _compute_tested(rows, config, spec.field)
            for rows in bands
        ]
        return np.reshape(features, (len(bands), epoch_count, channel_count)).swapaxes(0, 1)

    @cached_property
    def _filtered_rows(self) -> list[Floats]:
        """The rows of each band, or of no band."""
        if not self._rate and not self._bands:
            return [stack_rows(self._epochs).reshape(self._epochs.shape[0] * self._epochs.shape[1], -1)]
        rows = as_floats(self._epochs, "X").reshape(-1, self._epochs.shape[2])
        if self._rate:
            for index, values in MainsFilter().clean_rows(rows, self._rate, self._epochs.shape[1]).items():
                rows[index] = values
        for band in self._bands:
            require_below_nyquist([Channel("", rows[0], self._rate)], band)
        return [filter_rows(rows, band, self._rate) for band in self._bands] or [rows]

    def _call_irreversibility(self, epoch: Floats, spec: FeatureSpec) -> Floats:
        recording = Recording(epoch.T, self._rate, is_selected=True)
        bands = {band.name: (band.low, band.high) for band in self._bands}
        test = irreversibility(
            recording, spec.method, band=bands or None, resamples=0, threads=1, **spec.settings
        )
        return np.reshape([getattr(leaf, spec.field) for leaf in test.leaves()], (max(len(bands), 1), -1))


def _compute_published(rows: PreprocessedRows, config: ResamplingConfig) -> Floats:
    values = np.full(len(rows), np.nan)
    for batch in split_into_batches(rows, config):
        values[batch.indices] = compute_values(batch.z, config)
    return values


def _compute_tested(rows: PreprocessedRows, config: ResamplingConfig, field: str) -> Floats:
    """Return the effect or the statistic, which is also the value of omnibus."""
    values = np.full(len(rows), np.nan if field == "value" else 0.0)
    for batch in split_into_batches(rows, config):
        for test in iter_batch_tests(batch, config):
            if test.flip_test is not None and field == "effect":
                values[test.batch.indices] = test.flip_test.estimate_effects(
                    config.seed, with_intervals=False
                )[:, EFFECT]
            elif test.flip_test is not None:
                values[test.batch.indices] = test.flip_test.compute_statistic()
    return values
