"""Delay embeddings, increments and coarser time scales of a series."""

from collections.abc import Collection, Iterable, Iterator, Sized

import numpy as np
from numpy.lib.stride_tricks import as_strided
from numpy.typing import NDArray

from arrowts._utils.arrays import Floats, downsample_by_two, mask_complete_windows
from arrowts._utils.errors import InputError, check_count
from arrowts.reversibility.measures.asymmetry import SeriesTooShortError

Lags = int | Iterable[int]
MAX_LAGS = 256
TIE_TOLERANCE = 1e-6  # standard deviations; quantities derived from tied samples differ by rounding alone
MIN_COARSE_SAMPLES, MIN_COARSE_VARIANCE = 120, 1e-12  # of a downsampled series


def get_window_span(z: Sized, length: int, lag: int) -> int:
    """Return the samples that a window covers, which must fit into the series."""
    if (span := (length - 1) * check_count("lag", lag, 1) + 1) > len(z):
        raise SeriesTooShortError
    return span


def embed_delays(z: Floats, length: int, lag: int = 1) -> Floats:
    """Return length x windows, oldest row first. A window that spans a gap is NaN throughout."""
    span, (step,) = get_window_span(z, length, lag), z.strides
    rows = as_strided(z, (length, len(z) - span + 1), (lag * step, step), writeable=False)
    if not np.isnan(z).any():
        return rows
    if not (valid_mask := mask_complete_windows(z, span)).any():
        raise SeriesTooShortError
    return np.where(valid_mask, rows, np.nan)


def iter_scales(
    z: Floats, scales: Collection[int], min_samples: int = MIN_COARSE_SAMPLES
) -> Iterator[tuple[int, Floats]]:
    """Yield standardised means of 1, 2, 4... samples, along the last axis, while `min_samples` remain."""
    for scale in (2**power for power in range(max(scales).bit_length())):
        if scale > 1:
            z, is_usable = halve_resolution(z, min_samples)
            if not is_usable.all():
                return
        if scale in scales:
            yield scale, z


def halve_resolution(z: Floats, min_samples: int = MIN_COARSE_SAMPLES) -> tuple[Floats, NDArray[np.bool_]]:
    """Return the standardised means of two samples along the last axis, and which series are usable."""
    z = np.ascontiguousarray(downsample_by_two(z.T).T)
    nan_mask = np.isnan(z)
    has_gaps = nan_mask.any()
    filled = np.where(nan_mask, 0.0, z) if has_gaps else z
    sample_counts = z.shape[-1] - (nan_mask.sum(axis=-1) if has_gaps else 0)
    variance = np.vecdot(filled, filled) / np.maximum(sample_counts, 1)
    z *= np.maximum(variance, MIN_COARSE_VARIANCE)[..., None] ** -0.5
    return z, (variance >= MIN_COARSE_VARIANCE) & (sample_counts >= min_samples)


def compute_increments(z: Floats, lag: int = 1) -> Floats:
    """Return ``z[t + lag] - z[t]``, or NaN across a gap."""
    span = get_window_span(z, 2, lag)
    increments = z[lag:] - z[:-lag]
    if np.isnan(z).any():
        if not (valid_mask := mask_complete_windows(z, span)).any():
            raise SeriesTooShortError
        increments[~valid_mask] = np.nan
    return increments


def as_lags(lag: Lags) -> list[int]:
    """Validate one lag or several, and return them as a list."""
    if type(lag) is int and lag > 0:
        return [lag]
    lags = [check_count("lag", k, 1) for k in (lag if isinstance(lag, Iterable) else [lag])]
    if not 0 < len(lags) <= MAX_LAGS:
        raise InputError(f"lag must hold from 1 to {MAX_LAGS} lags; got {len(lags)}")
    return lags
