"""Converting any input to the channels to test."""

from dataclasses import replace
from typing import Any

import numpy as np

from arrowts._utils.arrays import count_valid
from arrowts._utils.errors import InputError
from arrowts.io.clip import Video
from arrowts.io.conversion import load_signals, prefix_errors_with_path
from arrowts.io.recording import Recording
from arrowts.io.selection import Selection
from arrowts.linear.input_checks import MIN_SAMPLES, require_length
from arrowts.stats.ectopic_beats import DEFAULT_THRESHOLD, check_threshold, mask_ectopic_beats


def as_signals(data: Any, selection: Selection, threads: int) -> Recording:
    """Load the `selection` of `data`. A video is converted to its summary series."""
    source = load_signals(data, selection)
    with prefix_errors_with_path(data):
        if isinstance(source, Video):
            from arrowts.video.summary_series import as_recording

            source = as_recording(source, threads=threads)
            if source.channels[0].size < MIN_SAMPLES:
                raise InputError(f"a clip needs at least {MIN_SAMPLES + 2} frames that differ, between cuts")
            source = source if selection.channels is None else source.select(selection.channels)
        if not source.is_long:
            require_length([channel.values for channel in source.channels])
    return source


def resolve_ectopic_threshold(ectopic: bool | float | None) -> float | None:
    """Return the threshold that the option `ectopic` selects, or None if it is off."""
    if ectopic is None or isinstance(ectopic, bool | np.bool_):
        return DEFAULT_THRESHOLD if ectopic else None
    check_threshold("ectopic", ectopic)
    return ectopic


def apply_ectopic_mask(recording: Recording, threshold: float | None) -> Recording:
    """Mask the ectopic beats in each channel of RR intervals, and count them in a note."""
    if threshold is None:
        return recording
    channels = recording.loaded().channels
    masked = [replace(c, values=mask_ectopic_beats(c.values, threshold)) for c in channels]
    total, kept = (sum(count_valid(c.values) for c in group) for group in (channels, masked))
    note = (
        f"Masked {total - kept:,} of {total:,} intervals: those over {threshold:.0%} from the local median, "
        "and their neighbours."
    )
    return recording.with_channels(masked, note)


def encode_labels(data: Any) -> Any:
    """Encode a sequence of strings as integer codes. Return any other `data` unchanged."""
    if not isinstance(data, list | tuple) and getattr(data, "ndim", None) != 1:
        return data
    if not any(is_label := [isinstance(item, str) for item in data]):
        return data
    codes = np.unique([str(item) for item in data], return_inverse=True)[1]
    return np.where(is_label, codes, np.nan)
