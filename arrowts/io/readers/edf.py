"""EDF, EDF+ and BDF files, through edfio, one range of records at a time."""

from pathlib import Path
from typing import Any

import edfio
import numpy as np

from arrowts._utils.arrays import Floats
from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count
from arrowts.io.annotations import apply_annotations
from arrowts.io.lazy_array import CHUNK_SAMPLE_COUNT, BlockGetter, RecordReader
from arrowts.io.readers.bids_tables import BidsTables
from arrowts.io.readers.edf_annotations import (
    merge_channel_annotations,
    parse_annotations,
    parse_record_onset,
)
from arrowts.io.readers.guards import translate_parser_errors
from arrowts.io.recording import Channel, Event, Recording
from arrowts.io.selection import Selection

FILE_TYPE = "EDF or BDF file"
HEADER_BYTES = 256  # of the file's header, and of each signal's
RECORD_COUNT_FIELD, SIGNAL_COUNT_FIELD = slice(236, 244), slice(252, 256)
SAMPLE_COUNT_OFFSET = 216  # bytes per signal between the file's header and the samples-per-record fields


class _EdfFile:
    """Passes each range of records to edfio as a file, since edfio loads BDF eagerly and keeps EDF mapped."""

    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        with path.open("rb") as file:
            header = file.read(HEADER_BYTES)
            if len(header) < HEADER_BYTES or not header.startswith((b"0", b"\xffBIOSEMI")):
                raise InputError("not an EDF or BDF file: it does not start with their header")
            signal_count = int(header[SIGNAL_COUNT_FIELD])
            self._header = header + file.read(HEADER_BYTES * max(signal_count, 0))
        self._is_edf, self.declared_record_count = header.startswith(b"0"), int(header[RECORD_COUNT_FIELD])
        fields = self._header[HEADER_BYTES + SAMPLE_COUNT_OFFSET * signal_count :]
        sizes = [int(fields[8 * signal : 8 * signal + 8]) for signal in range(signal_count)]
        if min(sizes, default=0) < 1:
            raise InputError("the file has no signals, or a signal without samples")
        self.samples_per_record, self._record_bytes = sum(sizes), sum(sizes) * (2 if self._is_edf else 3)
        self.record_count = (path.stat().st_size - len(self._header)) // self._record_bytes
        if self.record_count < 1:
            raise InputError("the file contains no samples")

    def read_records(self, first: int, stop: int) -> Any:
        """Return the records from `first` up to `stop` as an edfio object."""
        header = bytearray(self._header)
        header[RECORD_COUNT_FIELD] = b"%-8d" % (stop - first)
        with (
            translate_parser_errors(FILE_TYPE, (stop - first) * self._record_bytes),
            self._path.open("rb") as file,
        ):
            file.seek(len(header) + first * self._record_bytes)
            data = bytes(header) + file.read((stop - first) * self._record_bytes)
            edf = (edfio.read_edf if self._is_edf else edfio.read_bdf)(data, header_encoding="latin-1")
        if edf.num_data_records != stop - first:
            raise InputError(f"corrupt {FILE_TYPE}: its header gives the wrong size, or the file has shrunk")
        return edf

    def read_block(self, first: int, stop: int) -> BlockGetter:
        """Return the physical values in the records from `first` up to `stop`."""
        signals = self.read_records(first, stop).signals

        def get_values(index: int) -> Floats:
            with translate_parser_errors(FILE_TYPE):
                return signals[index].data

        return get_values


def read(path: Path, selection: Selection) -> Recording:
    """Return every signal at its native rate, with gaps at pauses, discontinuities and bad spans."""
    tables = BidsTables.read(path)
    with translate_parser_errors(FILE_TYPE, path.stat().st_size):
        file = _EdfFile(path)
        edf = file.read_records(0, 1)
        duration, sizes = edf.data_record_duration, [s.samples_per_data_record for s in edf.signals]
        if not sizes or not 0 < duration < np.inf:
            raise InputError("the file has no signals, or its record duration is not positive and finite")
        onsets, annotations, malformed_count = _read_annotation_signals(file, edf)
        if np.any(np.diff(onsets) < 0):
            raise InputError("the records' times are out of order")
        # A pause becomes the shortest gap that has the same duration in every channel.
        ticks_per_record = np.gcd.reduce(sizes)
        pauses = 1 + np.flatnonzero(np.abs(np.diff(onsets) - duration) > duration / max(sizes) / 2)
        records = RecordReader(file.read_block, file.record_count, sizes)
        channels = [
            Channel(
                signal.label,
                records.get_channel(index).with_gaps(np.repeat(pauses * size, size // ticks_per_record)),
                signal.sampling_frequency,
                "eeg",  # MNE's default, which the labels override
            )
            for index, (signal, size) in enumerate(zip(edf.signals, sizes, strict=True))
        ]
        record_indices = np.arange(file.record_count)
        sample_onsets = (
            record_indices + np.searchsorted(pauses, record_indices, "right") / ticks_per_record
        ) * duration
        events = _convert_to_sample_time(tables.merge_events(annotations), onsets, sample_onsets, duration)
        recording = tables.apply_channels(apply_annotations(channels, events))
    notes = []
    if file.declared_record_count > file.record_count:
        declared = format_count(file.declared_record_count, "record")
        notes.append(f"The file is truncated: it contains {file.record_count} of {declared}.")
    if malformed_count:
        notes.append(f"Skipped {format_count(malformed_count, 'malformed annotation')}.")
    return recording.with_channels(recording.channels, *notes).with_inferred_types("eeg")


def _read_annotation_signals(file: _EdfFile, first: Any) -> tuple[Floats, list[Event], int]:
    """Return record onsets and annotations, relative to the first record, and the count of malformed TALs."""
    onsets, parsed = np.arange(file.record_count) * first.data_record_duration, list[Event | None]()
    if not (first_records := _get_annotation_records(first)):
        return onsets, [], 0
    time_origin = parse_record_onset(first_records[0][0]) or 0.0
    is_discontinuous = first.reserved.startswith(("EDF+D", "BDF+D"))
    step = max(CHUNK_SAMPLE_COUNT // file.samples_per_record, 1)
    for start in range(0, file.record_count, step):
        signals = _get_annotation_records(file.read_records(start, min(start + step, file.record_count)))
        parsed += [
            a for records in signals for record in records for a in parse_annotations(record, time_origin)
        ]
        for index, record in enumerate(signals[0] if is_discontinuous else (), start):
            if (onset := parse_record_onset(record)) is None:
                raise InputError(f"record {index} of a discontinuous {FILE_TYPE} has no valid time stamp")
            onsets[index] = onset - time_origin
    annotations = merge_channel_annotations(list(filter(None, parsed)), first.labels)
    return onsets, annotations, parsed.count(None)


def _get_annotation_records(edf: Any) -> list[list[bytes]]:
    """Return the bytes of each annotation signal in each record."""
    return [
        [row.tobytes() for row in signal.digital.reshape(edf.num_data_records, -1)]
        for signal in edf._annotation_signals
    ]


def _convert_to_sample_time(
    events: list[Event], onsets: Floats, sample_onsets: Floats, duration: float
) -> list[Event]:
    """Convert events from clock time to the time of the samples, in which a pause lasts only for its gap."""
    times = np.array([event[1:] for event in events]).reshape(-1, 2)
    record = np.maximum(np.searchsorted(onsets, times, "right") - 1, 0)
    record_ends = np.r_[onsets[:-1] + duration, np.inf]  # an event after the last record stays there
    converted = np.minimum(times, record_ends[record]) + (sample_onsets - onsets)[record]
    return [Event(event.label, *span) for event, span in zip(events, converted.tolist(), strict=True)]
