"""Validation, conversion and small operations on arrays."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from arrowts._utils.errors import InputError

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Seed = int | np.random.Generator | None


def as_numbers(data: ArrayLike, name: str) -> NDArray[Any]:
    """Return an array of real numbers with its dtype unchanged, without a copy if possible."""
    try:
        array = np.asarray(data)
        if array.dtype.kind == "O":  # lists with None, and pandas' nullable types
            array = array.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a regular array of numbers ({error})") from error
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers; got {array.dtype}")
    return array


def as_floats(data: ArrayLike, name: str) -> Floats:
    """Return a new, C-ordered float64 array in which NaN marks each gap: NaN, infinite or masked."""
    array = np.array(as_numbers(data, name), dtype=np.float64, order="C")
    mask = np.ma.getmask(data)
    np.putmask(array, np.isinf(array) if mask is np.ma.nomask else np.isinf(array) | mask, np.nan)
    return array


def as_columns(data: ArrayLike, name: str, *, min_length: int, gaps: bool = False) -> Floats:
    """Return samples x variables with at least `min_length` complete rows; NaN requires ``gaps=True``."""
    array = as_floats(data, name)
    if array.ndim not in (1, 2) or 0 in array.shape[1:]:
        raise InputError(f"{name} must be 1-D, or 2-D with a row for each sample; got shape {array.shape}")
    array = array[:, None] if array.ndim == 1 else array
    if gaps and not min_length:
        return array
    incomplete_count = len(array) - np.count_nonzero(mask_complete_rows(array))
    if incomplete_count and not gaps:
        raise InputError(
            f"{name} contains NaN or infinite values in {incomplete_count} of {len(array)} samples"
        )
    if len(array) - incomplete_count < min_length:
        raise InputError(f"{name} needs at least {min_length} samples; got {len(array) - incomplete_count}")
    return array


def as_sample(data: ArrayLike, name: str, *, min_length: int, gaps: bool = False) -> Floats:
    """Like `as_columns`, for one variable; return a 1-D array."""
    array = as_columns(data, name, min_length=min_length, gaps=gaps)
    if array.shape[1] != 1:
        raise InputError(f"{name} must be 1-D; got shape {array.shape}")
    return array[:, 0]


def compute_mean_and_std(x: Floats) -> tuple[Floats, Floats]:
    """Return each column's mean and standard deviation, ignoring NaN and without overflow."""
    rows = np.ascontiguousarray(x.T)  # NumPy reduces a narrow array along axis 0 many times slower
    low, high = np.fmin.reduce(rows, axis=-1), np.fmax.reduce(rows, axis=-1)
    midrange, half_range = low / 2 + high / 2, high / 2 - low / 2
    # Transposed, so that one variable's statistics stay scalars, which are faster than small arrays.
    scaled = (rows.T - midrange).T
    np.divide(scaled.T, half_range + (half_range == 0), out=scaled.T)
    nan_mask = np.isnan(scaled)
    if has_gaps := np.count_nonzero(nan_mask):
        scaled[nan_mask] = 0.0
    valid_count = len(x) - nan_mask.sum(axis=-1) if has_gaps else len(x)
    mean = np.add.reduce(scaled, axis=-1) / valid_count
    np.subtract(scaled.T, mean, out=scaled.T)
    if has_gaps:
        scaled[nan_mask] = 0.0
    return midrange + mean * half_range, np.sqrt(np.vecdot(scaled, scaled) / valid_count) * half_range


def standardise(x: Floats, name: str = "x") -> Floats:
    """Scale each column to mean 0 and variance 1."""
    centre, scale = compute_mean_and_std(x)
    if not (scale > 0).all():
        raise InputError(f"{name} is constant" if np.size(scale) == 1 else f"a column of {name} is constant")
    return (x - centre) / scale


def compute_median(values: NDArray[Any]) -> float:
    """Return the median of a 1-D array without NaN, avoiding the overhead of `numpy.median`."""
    ordered = np.partition(values, half := len(values) // 2)
    return float(ordered[half] if len(values) % 2 else (ordered[half] + ordered[:half].max()) / 2)


def find_runs(mask: NDArray[np.bool_]) -> Indices:
    """Return a row of (start, stop) for each run of True."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    return (padded[1:] != padded[:-1]).nonzero()[0].reshape(-1, 2)


def mask_complete_rows(x: Floats) -> NDArray[np.bool_]:
    """Mark the rows of samples x variables that hold no NaN."""
    if x.shape[1] == 1:
        return ~np.isnan(x[:, 0])
    return np.asarray(~np.isnan(np.ascontiguousarray(x.T)).any(axis=0))


def get_evenly_spaced_indices(length: int, count: int) -> Indices:
    """Return at most `count` indices below `length`, symmetric under reversal."""
    if length <= count:
        return np.arange(length)
    half = ((np.arange(count // 2) + 0.5) * (length / count)).astype(np.intp)
    return np.concatenate([half, length - 1 - half[::-1]])


def downsample_by_two(x: Floats) -> Floats:
    """Decimate by averaging adjacent samples; the operation commutes with time reversal."""
    return (x[::2] + x[1::2]) / 2 if len(x) % 2 == 0 else (x[:-2:2] + x[2::2]) / 4 + x[1::2] / 2


def mask_complete_windows(z: Floats, span: int) -> NDArray[np.bool_]:
    """Mark the start of each window of `span` samples without NaN, along the last axis."""
    return erode_mask(~np.isnan(z), span)


def erode_mask(mask: NDArray[np.bool_], span: int) -> NDArray[np.bool_]:
    """Mark the start of each window of `span` values that are all True, along the last axis."""
    window_length = 1
    while window_length < span:
        step = min(window_length, span - window_length)
        mask, window_length = mask[..., step:] & mask[..., :-step], window_length + step
    return mask


def count_valid(values: Floats) -> int:
    """Count the values that are not NaN."""
    return int(np.count_nonzero(values == values))


def as_seed(rng: Seed) -> int:
    """Draw one seed, so that results do not depend on the order in which threads work."""
    try:
        return _draw_seed_from_integer(rng) if type(rng) is int else _draw_seed(rng)
    except (TypeError, ValueError) as error:
        raise InputError(f"rng must be a non-negative integer or a Generator; got {rng!r}") from error


def _draw_seed(rng: Seed) -> int:
    return int(np.random.default_rng(rng).integers(2**63))


_draw_seed_from_integer = lru_cache(16)(_draw_seed)
