"""Loading one trajectory or many as a single recording."""

import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arrowts._utils import limits
from arrowts._utils.errors import InputError
from arrowts.io.channels.matching import format_names
from arrowts.io.clip import Video
from arrowts.io.conversion import load_signals
from arrowts.io.readers.npy import is_video
from arrowts.io.recording import Recording
from arrowts.io.selection import Selection
from arrowts.linear.input_checks import require_length
from arrowts.reversibility.dissipation.labels import LabelCodes, is_time_axis
from arrowts.reversibility.dissipation.states import MAX_STATES
from arrowts.reversibility.sources import as_signals
from arrowts.simulate.thermodynamic import Trajectories

TRAJECTORY_LABEL = "trajectory"
TIME_PROBE_SIZE = 64
Loader = Callable[[Any, Selection], Recording]


def load_trajectories(data: Any, selection: Selection, threads: int) -> tuple[Recording, LabelCodes]:
    """Return one recording of aligned channels, with a gap and an event for each trajectory."""
    codes, (data, selection) = LabelCodes(), _unpack_simulation(data, selection)
    if not _is_collection(data):
        return _load_with_labels(data, selection, codes, partial(as_signals, threads=threads)), codes
    if not len(data):
        raise InputError("there are no trajectories")
    recordings = []
    for index, item in enumerate(data):
        try:
            recordings.append(
                _load_with_labels(*_unpack_simulation(item, selection), codes, _load_trajectory)
            )
        except InputError as error:
            raise InputError(f"trajectory {index}: {error}") from error
    return _join_trajectories(recordings), codes


def _unpack_simulation(data: Any, selection: Selection) -> tuple[Any, Selection]:
    if isinstance(data, Trajectories):
        return data.data, replace(selection, rate=selection.rate or data.rate)
    return data, selection


def _is_collection(data: Any) -> bool:
    """Detect a 3-D array or a list of series. Nested lists of one length are time x channels."""
    if isinstance(data, np.ndarray):
        return data.ndim == 3 and not is_video(data)
    if not isinstance(data, list | tuple) or not data:
        return False
    first = data[0]
    if isinstance(first, str):
        return all(isinstance(item, str) and Path(item).suffix and Path(item).is_file() for item in data)
    if isinstance(first, list | tuple):
        lengths = {len(item) if isinstance(item, list | tuple) else -1 for item in data}
        return len(lengths) > 1 or len(first) > len(data) or np.array(first, object).ndim > 1
    return isinstance(first, os.PathLike | Recording | Trajectories) or bool(getattr(first, "shape", ()))


def _load_with_labels(data: Any, selection: Selection, codes: LabelCodes, load: Loader) -> Recording:
    """The text columns of a table are states only if they are selected, or it has no other signal."""
    try:
        recording = load(codes.encode_array(data), selection)
    except InputError:
        if not (encoded := codes.encode_table(data, selection)) or len(codes) > MAX_STATES:
            raise
        recording = load(*encoded)
    if all(is_time_axis(channel.name, channel[:TIME_PROBE_SIZE].values) for channel in recording.channels):
        recording = load(*encoded) if (encoded := codes.encode_table(data, selection)) else recording
    return _keep_aligned_channels(recording)


def _load_trajectory(item: Any, selection: Selection) -> Recording:
    if isinstance(item, np.ndarray | list | tuple) and selection.axis is None:
        item = Recording(item)  # a short trajectory may be monotonic, or have more channels than samples
    source = load_signals(item, selection)
    if isinstance(source, Video):
        raise InputError("expected a series; got a video")
    return source


def _keep_aligned_channels(recording: Recording) -> Recording:
    """Keep the largest group of channels that share one length and rate."""
    samplings = [(channel.size, channel.rate) for channel in recording.channels]
    main = max(dict.fromkeys(samplings), key=samplings.count)
    if not (omitted := [c.name for c in recording.channels if (c.size, c.rate) != main]):
        return recording
    note = f"Left out, with another sampling rate or length: {format_names(omitted)}."
    return recording.with_channels((c for c in recording.channels if (c.size, c.rate) == main), note)


def _join_trajectories(recordings: list[Recording]) -> Recording:
    layouts = [[(channel.name, channel.rate) for channel in item.channels] for item in recordings]
    for index, layout in enumerate(layouts):
        is_renamed = len(layout) > 1 and [name for name, _ in layout] != [name for name, _ in layouts[0]]
        if len(layout) != len(layouts[0]) or is_renamed or layout[0][1] != layouts[0][0][1]:
            raise InputError(
                f"trajectories must share their channels and rate; trajectory 0 has {layouts[0]!s:.120} "
                f"and trajectory {index} has {layout!s:.120}"
            )
    sizes = np.array([item.channels[0].size for item in recordings])
    limits.HELD_SAMPLES.check(sizes.sum() * len(layouts[0]))
    gap, stops, rate = np.full(1, np.nan), np.cumsum(sizes + 1) - 1, layouts[0][0][1] or 1.0
    channels = [
        replace(
            first,
            values=np.concatenate(
                [part for r in recordings for part in (r.channels[index].values, gap)][:-1]
            ),
        )
        for index, first in enumerate(recordings[0].channels)
    ]
    require_length([channel.values for channel in channels])
    events = [
        (TRAJECTORY_LABEL, (stop - size) / rate, stop / rate) for stop, size in zip(stops, sizes, strict=True)
    ]
    notes = dict.fromkeys(note for item in recordings for note in item.notes)
    return Recording(channels, notes=notes, events=events, is_selected=True)
