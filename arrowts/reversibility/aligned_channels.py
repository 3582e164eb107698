"""Loading channels of one rate and length, filtered and preprocessed, for the analyses without chunks."""

from typing import Any, NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts._utils.threads import limit_blas_threads
from arrowts.io.conversion import prefix_errors_with_path
from arrowts.io.selection import Selection
from arrowts.reversibility.bands import as_bands, require_below_nyquist
from arrowts.reversibility.pipeline import Pipeline
from arrowts.reversibility.preprocessing import group_aligned_channels, preprocess_channels
from arrowts.reversibility.sources import apply_ectopic_mask, as_signals


class AlignedChannels(NamedTuple):
    """The `names` of all channels; `z`, a row for each of those at the indices `usable`; and notes."""

    names: tuple[str, ...]
    usable: list[int]
    z: Floats
    notes: tuple[str, ...]


def load_aligned_channels(
    data: Any,
    selection: Selection,
    band: Any,
    caller: str,
    channel_range: tuple[int, int],
    *,
    keep_mains: bool,
    threads: int = 1,
    ectopic_threshold: float | None = None,
    **preprocessing: bool,
) -> AlignedChannels:
    """Load `data` for the function `caller`, which takes a channel count within `channel_range`."""
    if len(bands := [] if band is None else as_bands(band)) > 1:
        raise InputError(f"{caller} takes one band; got {len(bands)}")
    recording = as_signals(data, selection, threads)
    names, (minimum, maximum) = tuple(channel.name for channel in recording.channels), channel_range
    with prefix_errors_with_path(data), limit_blas_threads():
        if not minimum <= len(names) <= maximum:
            expected = (
                "one channel, which channels= selects"
                if maximum == 1
                else f"from {minimum} to {maximum} channels"
            )
            raise InputError(f"{caller} needs {expected}; got {len(names)}")
        for selected_band in bands:
            require_below_nyquist(recording.channels, selected_band)
        recording = apply_ectopic_mask(recording.loaded(), ectopic_threshold)
        pipeline = Pipeline(recording, keep_mains=keep_mains, band=bands[0] if bands else None)
        preprocessed = preprocess_channels(pipeline.load_channels(pipeline.channels), **preprocessing)
        if len(groups := group_aligned_channels(preprocessed)) > 1:
            raise InputError(f"{caller} needs channels of one rate and length; choose them with channels=")
    usable = groups[0] if groups else []
    failures = [
        f"{name}: {c.failure_reason}." for name, c in zip(names, preprocessed, strict=True) if c.z is None
    ]
    return AlignedChannels(
        names, usable, np.array([preprocessed[i].z for i in usable]), (*pipeline.get_notes(), *failures)
    )
