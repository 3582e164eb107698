"""The file names and the directory layout of a BIDS data set."""

import csv
import os
import re
from pathlib import Path

from arrowts._utils.errors import InputError

ENTITY_KEYS = {"subject": "sub", "session": "ses", "task": "task", "run": "run"}  # column name: key in a name
ENTITY_COLUMNS = tuple(ENTITY_KEYS)
DESCRIPTION_NAME, PARTICIPANTS_NAME = "dataset_description.json", "participants.tsv"
MAX_DEPTH = 4  # of a data file under the root: subject, session and data type
RECORDING_NAME = re.compile(r"sub-[^_.]+(_[^_.]+-[^_.]+)*_(eeg|ieeg|meg|nirs|emg)\.(?!json$).+")
PERIPHERAL_NAME = re.compile(r"sub-.+_(physio|stim)\.tsv(\.gz)?")
# The directories at the root that hold no raw recordings.
RESERVED_DIRECTORIES = ("derivatives", "sourcedata", "code", "stimuli", "phenotype", "docs", "logs")
METADATA_NAME = re.compile(
    r"(?i)(readme|changes|license|citation)(\..*)?|.*\.json|samples\.tsv"
    r"|.*_(beh|optodes|events|channels)\.tsv|.*_acq-(calibration|crosstalk)_meg\..*"
)


def parse_entities(path: str | os.PathLike[str]) -> dict[str, str | None]:
    """Return the subject, session, task and run in a file name, as text; None for those that it lacks."""
    name = Path(path).name.partition(".")[0]
    pairs = dict(part.partition("-")[::2] for part in name.split("_")) if name.startswith("sub-") else {}
    return {column: pairs.get(key) or None for column, key in ENTITY_KEYS.items()}


def is_root(directory: Path) -> bool:
    """Tell whether `directory` is the root of a data set."""
    return (directory / DESCRIPTION_NAME).is_file()


def find_root(path: Path) -> Path | None:
    """Return the root of the data set that contains the file `path`. Symbolic links are not followed."""
    return next(filter(is_root, Path(os.path.normpath(path.absolute())).parents[:MAX_DEPTH]), None)


def drop_metadata(directory: Path, entries: list[Path]) -> list[Path]:
    """Return the `entries` of `directory`, without those that are not raw recordings of a data set.

    The physiological recordings beside a neural one are auxiliary, as an ECG channel in an EEG file is.
    """
    has_subjects = any(entry.name.startswith("sub-") and entry.is_dir() for entry in entries)
    if is_root(directory) or has_subjects:
        entries = [entry for entry in entries if not (entry.name in RESERVED_DIRECTORIES and entry.is_dir())]
    if not entries or find_root(entries[0]) is None:
        return entries
    has_recording = any(RECORDING_NAME.fullmatch(entry.name) for entry in entries)
    return [
        entry
        for entry in entries
        if not (
            METADATA_NAME.fullmatch(entry.name) or (has_recording and PERIPHERAL_NAME.fullmatch(entry.name))
        )
    ]


def read_metadata_table(path: Path) -> list[dict[str, str | None]]:
    """Return the rows of a TSV or CSV file as text, with None for an empty cell or "n/a"."""
    try:
        content = path.read_bytes()
        try:
            lines = content.decode("utf-8-sig").splitlines()
        except UnicodeDecodeError:  # older converters write the micro sign in Latin-1
            lines = content.decode("latin-1").splitlines()
        delimiter = max("\t,;", key=(lines or [""])[0].count)
        rows = list(csv.DictReader(lines, delimiter=delimiter, restval=""))
    except (OSError, csv.Error) as error:
        raise InputError(f"cannot read {path.name!r} ({getattr(error, 'strerror', error)})") from error
    return [
        {
            key.strip(): None if cell.strip() in ("", "n/a") else cell.strip()
            for key, cell in row.items()
            if key
        }
        for row in rows
    ]
