"""Dividing a recording into epochs and sliding windows."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError, check_positive
from arrowts.io.lazy_array import LazyArray
from arrowts.io.recording import Channel, Recording
from arrowts.linear.input_checks import MIN_SAMPLES

Epochs = bool | str | Iterable[str]
MAX_SEGMENTS = 1_000_000
MAX_LISTED_LABELS = 12  # in an error message
STEP_TOLERANCE = 1e-9  # samples; step * rate may round to just under 1


class Segment(NamedTuple):
    """A time interval in seconds, or in samples where the rate is unknown."""

    epoch: str | None
    start: float
    stop: float

    def get_slice(self, channel: Channel) -> slice:
        """Return the indices of the samples of `channel` in this interval."""
        rate = channel.rate or 1.0
        start = max(round(self.start * rate), 0)
        return slice(start, start + max(round((self.stop - max(self.start, 0)) * rate), 0))

    def slice_channels(self, channels: Iterable[Channel]) -> list[Channel]:
        """Return this interval of each channel."""
        return [channel[self.get_slice(channel)] for channel in channels]


def select_epochs(recording: Recording, epochs: Epochs) -> list[Segment]:
    """Return the events of positive duration: all, or those labelled `epochs` in any letter case."""
    events = [Segment(*event) for event in recording.events if event.stop > event.start]
    if not events:
        raise InputError("epochs needs MNE epochs, or annotations that have a duration; this input has none")
    if epochs is True:
        return events
    labels = dict.fromkeys(str(event.epoch) for event in events)
    requested = [
        str(label).strip().casefold()
        for label in (epochs if isinstance(epochs, list | tuple | set) else [epochs])
    ]
    if missing := set(requested) - {label.strip().casefold() for label in labels}:
        raise InputError(
            f"no epoch {min(missing)!r}; the labels are:  {', '.join(list(labels)[:MAX_LISTED_LABELS])}"
        )
    return [event for event in events if str(event.epoch).strip().casefold() in requested]


def check_window(window: float | None, step: float | None, cover: bool) -> None:
    """Raise InputError unless `window` and `step` are positive or None, and the others have a `window`."""
    check_positive("window", window)
    check_positive("step", step)
    if window is None and (step is not None or cover):
        raise InputError(f"{'cover' if step is None else 'step'} needs a window")


def make_windows(
    channels: Sequence[Channel], epoch_segments: list[Segment], window: float, step: float, cover: bool
) -> tuple[list[Segment], list[str]]:
    """Return the complete windows in each epoch or in the recording, and a note on any remainder.

    With `cover`, the step is shortened so that the last window ends where the epoch or the recording does.
    """
    rate = max(channel.rate or 1.0 for channel in channels)
    unit = f"seconds at {rate:g} Hz" if any(channel.rate for channel in channels) else "samples"
    if window * rate < MIN_SAMPLES - 0.5 or step * rate < 1 - STEP_TOLERANCE:
        raise InputError(
            f"window must be at least {MIN_SAMPLES} samples and step at least 1; "
            f"got window={window:g} and step={step:g} {unit}"
        )
    end = max(channel.size / (channel.rate or 1.0) for channel in channels)
    spans = [
        Segment(epoch, max(start, 0), min(stop, end))
        for epoch, start, stop in epoch_segments or [Segment(None, 0.0, end)]
    ]
    counts = [max(int((span.stop - span.start - window + 0.5 / rate) // step) + 1, 0) for span in spans]
    if not any(counts):
        longest = max(span.stop - span.start for span in spans)
        raise InputError(f"window={window:g} is longer than the longest segment, {longest:g} {unit}")
    if sum(counts) > MAX_SEGMENTS:
        raise InputError(f"step={step:g} gives {sum(counts):,} windows; the maximum is {MAX_SEGMENTS:,}")
    windows, total_remainder = [], 0.0
    for span, count in zip(spans, counts, strict=True):
        offsets = np.arange(count) * step
        remainder = span.stop - span.start - (offsets[-1] + window if count else 0)
        if remainder * rate >= 0.5 and cover and count:
            offsets = np.rint(np.linspace(0, offsets[-1] + remainder, count + 1) * rate) / rate
        elif remainder * rate >= 0.5:
            total_remainder += remainder
        windows += [Segment(span.epoch, start, start + window) for start in (span.start + offsets).tolist()]
    if not total_remainder:
        return windows, []
    duration = sum(span.stop - span.start for span in spans)
    note = f"The windows leave out {total_remainder:g} of {duration:g} {unit.split()[0]}"
    return windows, [f"{note}." if cover else f"{note}; cover=True (--cover) overlaps them to reach the end."]


def mask_outside_segments(channel: Channel, segments: Sequence[Segment]) -> Channel:
    """Set the samples outside `segments` to NaN. A lazy channel stays lazy."""
    spans = np.array(
        [(bounds.start, bounds.stop) for bounds in (segment.get_slice(channel) for segment in segments)]
    )

    def read_range(start: int, stop: int) -> Floats:
        values, source_values = np.full(stop - start, np.nan), channel[start:stop].values
        for first, last in np.clip(spans - start, 0, None)[(spans[:, 0] < stop) & (spans[:, 1] > start)]:
            values[first:last] = source_values[first:last]
        return values

    masked = replace(channel, values=LazyArray(read_range, range(channel.size)))
    return masked if isinstance(channel.samples, LazyArray) else masked.loaded()
