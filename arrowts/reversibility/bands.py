"""Frequency bands, and a zero-phase band-pass filter that adds no irreversibility."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from scipy import fft

from arrowts._utils.arrays import Floats, find_runs
from arrowts._utils.errors import InputError
from arrowts._utils.row_batches import group_by_gaps, take_rows
from arrowts.io.recording import Channel
from arrowts.linear.dropouts import mask_dropouts

NAMED_BANDS = {"delta": (1, 4), "theta": (4, 8), "alpha": (8, 13), "beta": (13, 30), "gamma": (30, 45)}
BUTTERWORTH_ORDER = 4
_NUMBER_PATTERN = r"(\d+\.?\d*|\.\d+)"


class Band(NamedTuple):
    """A frequency band in hertz, or in cycles per sample where the rate is unknown."""

    name: str
    low: float
    high: float


def as_bands(bands: Any) -> list[Band]:
    """Read a name, "8-13" or (8, 13); a list of those; or a mapping from names to them."""
    if isinstance(bands, Mapping):
        parsed = [_parse_band(band)._replace(name=str(name)) for name, band in bands.items()]
    else:
        items = [bands] if isinstance(bands, str) or not isinstance(bands, Iterable) else list(bands)
        parsed = (
            [_parse_band(items)]
            if items and isinstance(items[0], Real) and len(items) > 1
            else list(map(_parse_band, items))
        )
    if not parsed:
        raise InputError("band must hold at least one band; got none")
    return list(dict.fromkeys(parsed))


def _parse_band(band: Any) -> Band:
    name, limits = None, band
    if isinstance(band, str):
        text = band.strip().lower()
        match = re.fullmatch(rf"{_NUMBER_PATTERN}\s*(?:[-,:\s\u2013]|to)\s*{_NUMBER_PATTERN}\s*(?:hz)?", text)
        name, limits = (None, match.groups()) if match else (text, NAMED_BANDS.get(text))
    try:
        low, high = map(float, limits)
    except TypeError, ValueError:
        raise InputError(
            f"band must be like (8, 13) or 8-13, or one of {', '.join(NAMED_BANDS)}; got {band!r}"
        ) from None
    if not 0 <= low < high:
        raise InputError(f"band must run from a lower frequency to a higher one; got {band!r}")
    return Band(name or f"{low:g}-{high:g}", low, high)


def is_below_nyquist(rate: float | None, band: Band) -> bool:
    """Tell whether the lower edge of `band` is below the Nyquist frequency of the sampling `rate`."""
    return band.low < (rate or 1.0) / 2


def require_below_nyquist(channels: Sequence[Channel], band: Band) -> None:
    """Raise InputError unless `band` starts below the Nyquist frequency of some channel."""
    if not any(is_below_nyquist(channel.rate, band) for channel in channels):
        rate = max(channel.rate or 0.0 for channel in channels)
        limit = (
            f"{rate / 2:g} Hz (half the rate of {rate:g} Hz)"
            if rate
            else "0.5 cycles per sample; give the rate"
        )
        raise InputError(f"band {band.name} lies above the Nyquist frequency, {limit}")


def apply_bandpass_filter(channel: Channel, band: Band) -> Channel:
    """Return `channel` filtered by `filter_rows`."""
    return replace(channel, values=filter_rows(channel.values[None], band, channel.rate)[0])


def filter_rows(rows: Floats, band: Band, rate: float | None) -> Floats:
    """Apply the gain of a forward-backward Butterworth filter to each segment between gaps, in each row.

    The cosine transform mirrors a segment at both ends alike, so reversing and filtering commute exactly.
    Padding and dropouts become gaps first, since they would not be constant afterwards.
    """
    masked, filtered = mask_dropouts(rows), np.full(rows.shape, np.nan)
    for indices in group_by_gaps(masked) if is_below_nyquist(rate, band) else ():
        group = take_rows(masked, indices)
        for start, stop in find_runs(~np.isnan(group[0])).tolist():
            segments = group[:, start:stop]
            midranges = segments.min(axis=1, keepdims=True) / 2 + segments.max(axis=1, keepdims=True) / 2
            spectra = fft.dct(segments - midranges, overwrite_x=True)
            spectra *= _compute_gain(stop - start, band, rate or 1.0)
            segments = fft.idct(spectra, overwrite_x=True)
            filtered[indices, start:stop] = segments if band.low else segments + midranges
    return filtered


@lru_cache(2)
def _compute_gain(length: int, band: Band, rate: float) -> Floats:
    """Return the squared magnitude of ``scipy.signal.butter(4, band, "band")`` at each DCT frequency.

    The bilinear transform warps each frequency to ``tan(pi f)``. A band from zero is the limit of a low-pass
    filter, and one that reaches the Nyquist frequency that of a high-pass filter.
    """
    warped = np.tan(np.pi * np.arange(1, length) / (2 * length))
    low, high = np.tan(np.pi * np.minimum([band.low / rate, band.high / rate], 0.5))
    with np.errstate(over="ignore"):
        gain = 1 / (1 + ((warped**2 - low * high) / (warped * (high - low))) ** (2 * BUTTERWORTH_ORDER))
    return np.concatenate([[band.low == 0], gain])
