"""MNE's objects, and the files that it reads: BrainVision, EEGLAB and FIF."""

import re
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from arrowts._utils import limits
from arrowts._utils.errors import InputError
from arrowts.io.annotations import apply_annotations
from arrowts.io.channels.matching import format_names
from arrowts.io.epochs import check_rate, from_epochs
from arrowts.io.lazy_array import BlockGetter, LazyArray, RecordReader
from arrowts.io.readers.bids_tables import BidsTables
from arrowts.io.readers.guards import (
    parse_in_subprocess,
    require_library,
    resolve_data_file,
    translate_parser_errors,
)
from arrowts.io.recording import Channel, Event, Recording, describe_non_signals
from arrowts.io.selection import Selection

FILE_TYPE = "BrainVision, EEGLAB or FIF file"
FIFF_UNIT_V = 107
MICROVOLTS_PER_VOLT = 1e6
NO_TABLES = BidsTables()


def read(path: Path, selection: Selection) -> Recording:
    """Return the good channels, with voltages in microvolts, as the recorders show them."""
    require_library("mne", f"a {FILE_TYPE}")
    libraries = ("mne.io.brainvision", "mne.io.eeglab", "mne.io.fiff", "mne.epochs")
    data = parse_in_subprocess(_open_data, path.absolute(), FILE_TYPE, libraries)
    tables = BidsTables.read(path)
    with translate_parser_errors(FILE_TYPE):
        if tables.has_status:
            data.info["bads"] = []
        recording = from_mne(data, tables)
        voltage_names = {channel["ch_name"] for channel in data.info["chs"] if channel["unit"] == FIFF_UNIT_V}
    return recording.with_channels(
        replace(
            c, values=LazyArray.from_array(c.samples).map_values(lambda volts: volts * MICROVOLTS_PER_VOLT)
        )
        if c.name in voltage_names
        else c
        for c in recording.channels
    )


def _open_data(path: Path) -> Any:
    """Return a Raw, preloaded only if the header file contains the samples; or else Epochs."""
    import mne

    is_set = path.suffix.lower() == ".set"
    with mne.use_log_level("error"):
        try:
            reader = mne.io.read_raw_brainvision if path.suffix.lower() == ".vhdr" else mne.io.read_raw_fif
            raw = (mne.io.read_raw_eeglab if is_set else reader)(path)
        except FileNotFoundError as error:
            raise InputError(f"its data file is missing ({error})") from error
        except (TypeError, ValueError) as error:
            if not re.search("trials|No raw data", str(error)):
                raise
            return mne.read_epochs_eeglab(path) if is_set else mne.read_epochs(path)
        for name in raw.filenames:
            file_size = resolve_data_file(path, name).stat().st_size
            if name.suffix.lower() == ".fdt" and file_size < 4 * raw.info["nchan"] * raw.n_times:
                raise InputError(f"its data file {name.name!r} is truncated")
        return raw.load_data() if is_set and path.samefile(raw.filenames[0]) else raw


def _pick_usable_channels(data: Any) -> list[int]:
    """Return the indices of the channels that are neither bad nor triggers."""
    typed_names = zip(data.ch_names, data.get_channel_types(), strict=True)
    picks = [
        i
        for i, (name, channel_type) in enumerate(typed_names)
        if name not in data.info["bads"] and channel_type != "stim"
    ]
    if not picks:
        raise InputError("every channel is marked bad, or is a trigger")
    return picks


def from_mne(data: Any, tables: BidsTables = NO_TABLES) -> Recording:
    """Leave out bad channels, bad spans and triggers, and put a gap between epochs and at discontinuities.

    The samples are those of ``get_data``, so a projector takes effect only if MNE has applied it.
    """
    picks, rate = _pick_usable_channels(data), float(data.info["sfreq"])
    limits.CHANNELS.check(len(picks))
    names, types = [data.ch_names[pick] for pick in picks], data.get_channel_types(picks)
    convert = partial(_convert_raw, tables) if hasattr(data, "first_samp") else _convert_epochs
    recording = tables.apply_channels(convert(data, picks, names, types, rate)).with_inferred_types("eeg")
    return recording.with_channels(recording.channels, *_describe_omissions(data))


def _describe_omissions(data: Any) -> list[str]:
    """Return notes on the triggers, the bad channels and the projectors that are not applied."""
    types = dict(zip(data.ch_names, data.get_channel_types(), strict=True))
    notes = describe_non_signals([name for name, channel_type in types.items() if channel_type == "stim"])
    if bads := [name for name in data.ch_names if name in data.info["bads"]]:
        notes.append(f"Marked bad: {', '.join(bads)}.")
    if inactive := [projector["desc"] for projector in data.info["projs"] if not projector["active"]]:
        notes.append(f"Projectors not applied, as in MNE before apply_proj(): {format_names(inactive)}.")
    return notes


def _convert_raw(
    tables: BidsTables, raw: Any, picks: list[int], names: list[str], types: list[str], rate: float
) -> Recording:
    check_rate(rate)

    def read_block(start: int, stop: int) -> BlockGetter:
        with translate_parser_errors(FILE_TYPE, 8 * len(picks) * (stop - start)):
            return raw.get_data(picks, start, stop, verbose="error").__getitem__

    records = RecordReader(read_block, int(raw.n_times), [1] * len(picks))
    channels = [Channel(name, records.get_channel(i), rate, types[i]) for i, name in enumerate(names)]
    starts = raw.annotations.onset - raw.first_time
    stops = starts + np.nan_to_num(raw.annotations.duration)
    annotations = map(Event, raw.annotations.description, starts, stops, strict=True)
    return apply_annotations(channels, tables.merge_events(annotations))


def _convert_epochs(
    data: Any, picks: list[int], names: list[str], types: list[str], rate: float
) -> Recording:
    epochs = data.copy()  # reading may drop some
    samples = epochs.get_data(picks).reshape(-1, len(picks), len(epochs.times))
    event_names = {code: name for name, code in getattr(epochs, "event_id", {}).items()}
    labels = [event_names[code] for code in epochs.events[:, 2]] if event_names else [epochs.comment]
    return from_epochs(samples, names, types, rate, labels)
