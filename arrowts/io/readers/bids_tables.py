"""The `_channels.tsv` and `_events.tsv` of a BIDS recording, which MNE-BIDS locates."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from arrowts._utils.errors import InputError
from arrowts.io.annotations import DISCONTINUITY, EXCLUDED_SPAN
from arrowts.io.bids_layout import RECORDING_NAME, find_root, read_metadata_table
from arrowts.io.channels.matching import format_names
from arrowts.io.readers.guards import require_library, translate_parser_errors
from arrowts.io.recording import Channel, Event, Recording

TABLE_SUFFIXES = ("channels", "events")
# The BIDS channel types that arrowts knows. Any other is "misc", except MEG's, which the file itself states.
CHANNEL_TYPES = {
    **{name: name for name in ("eeg", "ecog", "seeg", "dbs", "eog", "ecg", "emg", "resp", "gsr", "ppg")},
    **{"veog": "eog", "heog": "eog", "trig": "stim", "temp": "temperature"},
    **{"eyegaze": "eyegaze", "pupil": "pupil"},
}
FILE_TYPE_PREFIXES = ("meg", "hlu", "nirs")


def find_tables(path: Path) -> dict[str, Path]:
    """Return the tables that apply to a recording by BIDS inheritance, by suffix; none for another file."""
    if not RECORDING_NAME.fullmatch(path.name):
        return {}
    prefix = path.name.rpartition("_")[0]
    tables = {
        name: file for name in TABLE_SUFFIXES if (file := path.with_name(f"{prefix}_{name}.tsv")).is_file()
    }
    if (root := find_root(path)) is None:  # a recording that was copied out of its data set
        return tables
    require_library("mne_bids", "a BIDS data set")
    from mne_bids import BIDSPath, get_entities_from_fname

    with translate_parser_errors("BIDS file name"):
        entities = get_entities_from_fname(path.name, on_error="ignore", verbose="error")
        known_entities = {key: entities[key] for key in BIDSPath(root=root).entities if key in entities}
        bids_path = BIDSPath(root=root, datatype=path.absolute().parent.name, check=False, **known_entities)
        for name in TABLE_SUFFIXES:
            if name not in tables and (
                file := bids_path.find_matching_sidecar(name, ".tsv", on_error="ignore")
            ):
                tables[name] = Path(file)
    return tables


class BidsTables(NamedTuple):
    """The rows of `_channels.tsv` by name, and the events; None where the table is absent."""

    channels: dict[str, dict[str, str | None]] | None = None
    events: list[Event] | None = None

    @classmethod
    def read(cls, path: Path) -> BidsTables:
        """Read the tables of the recording at `path`."""
        tables = find_tables(path)
        return cls(
            _read_channels(tables["channels"]) if "channels" in tables else None,
            _read_events(tables["events"]) if "events" in tables else None,
        )

    @property
    def has_status(self) -> bool:
        """Whether the table marks channels as good or bad, which overrides the marks in the file."""
        return any("status" in row for row in (self.channels or {}).values())

    def merge_events(self, annotations: Iterable[Event]) -> list[Event]:
        """Replace the file's `annotations` by the table's events, but keep its bad spans and boundaries."""
        if self.events is None:
            return list(annotations)
        gaps = [a for a in annotations if EXCLUDED_SPAN.match(a.label) or DISCONTINUITY.match(a.label)]
        return gaps + self.events

    def apply_channels(self, recording: Recording) -> Recording:
        """Drop the bad channels, and set the types of the others."""
        if (rows := self.channels) is None:
            return recording
        unlisted = [channel.name for channel in recording.channels if channel.name not in rows]
        if len(unlisted) == len(recording.channels):
            raise InputError(f"its _channels.tsv lists none of its channels: {format_names(unlisted)}")
        statuses = {c.name: rows.get(c.name, {}).get("status") or "" for c in recording.channels}
        bads = [name for name, status in statuses.items() if status.casefold() == "bad"]
        channels = [
            _set_type(c, rows.get(c.name, {}).get("type")) for c in recording.channels if c.name not in bads
        ]
        if not channels:
            raise InputError("every channel is marked bad in its _channels.tsv")
        notes = [f"Marked bad: {', '.join(bads)}."] if bads else []
        notes += [f"Not in _channels.tsv: {format_names(unlisted)}."] if unlisted else []
        return recording.with_channels(channels, *notes)


def _set_type(channel: Channel, bids_type: str | None) -> Channel:
    if bids_type is None or bids_type.casefold().startswith(FILE_TYPE_PREFIXES):
        return channel
    return replace(channel, values=channel.samples, type=CHANNEL_TYPES.get(bids_type.casefold(), "misc"))


def _read_channels(path: Path) -> dict[str, dict[str, str | None]]:
    rows = read_metadata_table(path)
    if not rows or "name" not in rows[0]:
        raise InputError(f"{path.name!r} has no rows, or no column 'name'")
    return {row["name"]: row for row in rows if row["name"]}


def _read_events(path: Path) -> list[Event] | None:
    if not read_metadata_table(path):
        return None
    require_library("mne_bids", "a BIDS _events.tsv")
    from mne_bids import events_file_to_annotation_kwargs

    with translate_parser_errors(f"events table {path.name!r}"):
        fields = events_file_to_annotation_kwargs(path, verbose="error")
        rows = zip(fields["description"], fields["onset"], fields["duration"], strict=True)
        return [Event(str(label), float(onset), float(onset + duration)) for label, onset, duration in rows]
