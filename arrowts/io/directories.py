"""Discovery of the recordings and clips in a directory tree."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from arrowts._utils.errors import InputError
from arrowts._utils.text import escape_control_characters, format_count
from arrowts.io.bids_layout import drop_metadata
from arrowts.io.clip import MIN_FRAMES
from arrowts.io.readers import HEADER_SUFFIXES, get_reader_name
from arrowts.io.readers.bids import find_sidecars
from arrowts.io.readers.bids_tables import find_tables
from arrowts.io.readers.image_sequence import is_sequence, list_image_files
from arrowts.io.readers.split_fif import drop_fif_continuations

MAX_LISTED_SUFFIXES = 5
MIN_FRAMES_PER_TABLE = 10  # with this many frames for each text table, the tables describe the frames
# Documentation, checksums and the metadata tables of BIDS.
METADATA_FILE_NAME = re.compile(
    r"(?i)(readme|licen[cs]e|copying|changes|changelog|notes|requirements|(md5|sha\d*)sums?)\b.*\.txt"
    r"|(.*_(channels|electrodes|events|scans|sessions)|participants)\.tsv"
)


class Scan[Input](NamedTuple):
    """The inputs that a search found, and the files that it skipped for their unknown format."""

    inputs: list[Input]
    skipped_files: list[Path]


def expand_paths(paths: Iterable[str | os.PathLike[str]]) -> Scan[str]:
    """Replace each directory by the inputs in it, and list each input once.

    A directory without inputs stays in the list, so that reading it reports the error.
    """
    inputs: dict[str, str] = {}  # by real path
    skipped_files: dict[str, Path] = {}
    for path in [os.fspath(path) for path in paths]:
        scan = scan_directory(Path(path)) if Path(path).is_dir() else Scan([], [])
        skipped_files |= {os.path.realpath(file): file for file in scan.skipped_files}
        for name in [*map(str, scan.inputs)] or [path]:
            inputs.setdefault(os.path.realpath(name), name)
    # A shell glob also lists the data files that are read through a header.
    real_paths = _drop_data_files([*map(Path, inputs)])
    return Scan(
        [inputs[str(real_path)] for real_path in real_paths],
        [file for real_path, file in skipped_files.items() if real_path not in inputs],
    )


def scan_directory(directory: Path, ancestors: frozenset[str] = frozenset()) -> Scan[Path]:
    """List the readable files and the directories of frames, at any depth, in order of name."""
    if (real_path := os.path.realpath(directory)) in ancestors:  # a symbolic link cycle
        return Scan([], [])
    try:
        entries = sorted(
            entry for entry in directory.iterdir() if not entry.name.startswith((".", "~$", "__MACOSX"))
        )
        entries, frames = drop_metadata(directory, entries), _find_frame_files(directory)
    except OSError:  # reading it reports the error
        return Scan([directory], [])
    inputs, skipped_files = list[Path](), list[Path]()
    readers = {entry: get_reader_name(entry) for entry in _drop_data_files(entries)}
    other_readers = [reader for entry, reader in readers.items() if entry not in frames]
    if frames and "video_file" not in other_readers:  # images beside videos are photographs, not frames
        inputs.append(directory)
        has_frame_tables = MIN_FRAMES_PER_TABLE * other_readers.count("text_table") <= len(frames)
        readers = {
            entry: reader
            for entry, reader in readers.items()
            if entry not in frames and not (has_frame_tables and reader == "text_table")
        }
    sidecars = {_get_sidecar_path(entry) for entry, reader in readers.items() if reader}
    for entry, reader in readers.items():
        if entry in sidecars:
            continue
        if entry.is_dir():
            scan = scan_directory(entry, ancestors | {real_path})
            inputs += scan.inputs
            skipped_files += scan.skipped_files
        elif not reader or entry in frames:
            skipped_files.append(entry)
        elif not METADATA_FILE_NAME.fullmatch(entry.name):
            inputs.append(entry)
    return Scan(inputs, skipped_files)


def warn_skipped_files(files: Sequence[Path]) -> None:
    """Warn with the number of `files`, in total and for the most frequent suffixes."""
    if not files:
        return
    suffix_counts = Counter(file.suffix.lower() or "without a suffix" for file in files).most_common()
    details = [f"{file_count:,} {suffix}" for suffix, file_count in suffix_counts[:MAX_LISTED_SUFFIXES]]
    details += ["..."] * (len(suffix_counts) > MAX_LISTED_SUFFIXES)
    warnings.warn(
        escape_control_characters(
            f"Skipped {format_count(len(files), 'file')} of unknown format ({', '.join(details)})."
        ),
        skip_file_prefixes=(f"{Path(__file__).parents[1]}{os.sep}",),
    )


def _drop_data_files(paths: Sequence[Path]) -> list[Path]:
    """Return `paths` without the data files whose header file, or previous FIF part, is among them."""
    paths = drop_fif_continuations(paths)
    keys = [(path.parent / path.stem, path.suffix.lower()) for path in paths]
    known_keys = set(keys)
    return [
        path
        for path, (stem, suffix) in zip(paths, keys, strict=True)
        if (stem, HEADER_SUFFIXES.get(suffix)) not in known_keys
    ]


def _get_sidecar_path(path: Path) -> Path:
    """Return the path of the JSON file that describes a data file, as in BIDS."""
    return path.with_name(f"{Path(path.name.removesuffix('.gz')).stem}.json")


def _find_frame_files(directory: Path) -> set[Path]:
    """Return the images in `directory` if they form a clip, unless they are multi-page TIFF stacks."""
    files = list_image_files(directory)
    if len(files) < MIN_FRAMES or not is_sequence(files):
        return set()
    if get_reader_name(files[0]) == "tiff":
        from arrowts.io.readers.tiff import is_stack

        return set() if is_stack(files[0]) else set(files)
    return set(files)


def list_companion_files(path: Path) -> list[Path]:
    """Return the files whose contents make up an input."""
    if path.is_dir():
        return list_image_files(path)
    suffixes = [suffix for suffix, header in HEADER_SUFFIXES.items() if header == path.suffix.lower()]
    files = [path, *find_sidecars(path), *filter(Path.exists, map(path.with_suffix, suffixes))]
    with suppress(InputError):  # reading the recording reports it
        files += find_tables(path).values()
    return files
