"""A result table that is appended to after each input, so that a later run can resume it."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from arrowts.io.atomic import append_atomically
from arrowts.io.directories import list_companion_files
from arrowts.io.outputs import check_output_path, save_atomically, translate_write_errors
from arrowts.io.readers import STANDARD_INPUT, make_path_error
from arrowts.io.result_table import (
    ADDED_COLUMNS,
    FORMAT_VERSION,
    RESUME_COLUMNS,
    SUFFIXES,
    Row,
    add_entities,
    encode_rows,
    get_file_id,
    is_result_table,
    read_rows,
)

OVERWRITE_HINT = "choose another name, or pass --overwrite"
MIN_RESUMABLE_VERSION = 2
DIGEST_LENGTH = 12  # hexadecimal digits


def compute_digest(value: object) -> str:
    """Return a truncated SHA-256 hash. The prefix stops spreadsheets from parsing it as a number."""
    return "x" + hashlib.sha256(ascii(value).encode()).hexdigest()[:DIGEST_LENGTH]


def compute_file_fingerprint(path: str, table_path: Path) -> str:
    """Return a hash of the resolved `path`, a hyphen, and a hash of its size and modification time.

    The path is relative to the directory of `table_path`, so both can be moved or copied together.
    """
    state, location = [], os.path.realpath(path)
    with suppress(OSError):
        state = [
            (stat.st_size, stat.st_mtime_ns) for stat in map(Path.stat, list_companion_files(Path(path)))
        ]
    with suppress(ValueError):  # on another drive
        location = os.path.relpath(location, table_path.resolve().parent)
    return f"{compute_digest(location)}-{compute_digest(state)}"


class ResultCheckpoint:
    """The saved rows of each input. `settings` is the hash of the options, which all rows must match."""

    def __init__(self, path: Path, columns: Sequence[str], settings: str, inputs: Sequence[str]) -> None:
        self._path, self._columns, self._settings = path, (*columns, *RESUME_COLUMNS), settings
        self._fingerprints = {name: compute_file_fingerprint(name, path) for name in inputs}
        self._rows_by_input: dict[str, list[Row]] = {}  # keyed by `get_file_id`
        self._is_modified = False

    @contextmanager
    def open_table(self, overwrite: bool) -> Iterator[None]:
        """Lock the table and load its rows, unless `overwrite`. On exit, rewrite it in input order."""
        check_output_path(self._path, SUFFIXES, may_exist=True)
        self._path = self._path.resolve() if self._path.is_symlink() else self._path
        lock = FileLock(self._path.with_name(f".{self._path.name}.lock"), timeout=0)
        try:
            lock.acquire()
        except Timeout:
            raise make_path_error(self._path, "another run is writing this table") from None
        try:
            if self._path.exists() and self._path.stat().st_size and not overwrite:
                self._load_rows()
            try:
                yield
            finally:
                if self._is_modified:
                    self._rewrite_table()
        finally:
            with suppress(OSError):
                Path(lock.lock_file).unlink()
            lock.release()

    def get_completed_rows(self, name: str) -> list[Row]:
        """Return the saved rows of an input, or an empty list if it must be processed.

        An input is processed again if it has changed, failed, or has rows of a format that lacks `value`.
        """
        rows = self._get_valid_rows(name)
        is_incomplete = rows and "value" in self._columns and rows[0]["format"] < ADDED_COLUMNS["value"]
        return [] if is_incomplete and Path(name).exists() else rows

    def save_rows(self, name: str, rows: list[Row]) -> None:
        """Replace the rows of an input. An error row never replaces a valid result."""
        if rows[0]["error"] and self._get_valid_rows(name):
            return
        resume_fields = {
            "rows": len(rows),
            "stamp": self._fingerprints[name],
            "settings": self._settings,
            "format": FORMAT_VERSION,
        }
        if not self._is_modified:  # the existing file is unchanged until the first new result
            outdated_ids = {
                self._get_input_id(path) for path in self._fingerprints if not self._get_valid_rows(path)
            }
            self._rows_by_input = {
                key: saved_rows for key, saved_rows in self._rows_by_input.items() if key not in outdated_ids
            }
        self._rows_by_input[self._get_input_id(name)] = rows = [row | resume_fields for row in rows]
        if not self._is_modified:
            self._rewrite_table()
            self._is_modified = True
            return
        with translate_write_errors(self._path, "the table"):
            append_atomically(self._path, encode_rows(self._path, self._columns, rows, header=False))

    def _get_valid_rows(self, name: str) -> list[Row]:
        """Return the saved rows of any format, unless the input failed or has changed."""
        rows = self._rows_by_input.get(self._get_input_id(name), [])
        if not rows or rows[0]["error"] or name == STANDARD_INPUT:
            return []
        # A missing file keeps its result, since its drive may only be unmounted.
        return rows if rows[0]["stamp"] == self._fingerprints[name] or not Path(name).exists() else []

    def _get_input_id(self, name: str) -> str:
        return get_file_id(self._fingerprints[name])

    def _load_rows(self) -> None:
        if not is_result_table(self._path):
            raise make_path_error(self._path, f"exists, and is not a table of results; {OVERWRITE_HINT}")
        groups: dict[str, list[Row]] = defaultdict(list)
        for row in read_rows(self._path):
            if row["format"] < MIN_RESUMABLE_VERSION:
                raise make_path_error(
                    self._path,
                    f"has the older format {row['format']}, which stores no settings; {OVERWRITE_HINT}",
                )
            columns = [
                key for key in self._columns if key in row or row["format"] >= ADDED_COLUMNS.get(key, 0)
            ]
            if list(row) != columns or row["settings"] != self._settings:
                raise make_path_error(
                    self._path, f"was written with other settings or columns; {OVERWRITE_HINT}"
                )
            groups[get_file_id(row["stamp"])].append(dict.fromkeys(self._columns) | add_entities(row))
        self._rows_by_input = {key: rows for key, rows in groups.items() if len(rows) >= rows[0]["rows"]}

    def _rewrite_table(self) -> None:
        order = {self._get_input_id(name): index for index, name in enumerate(self._fingerprints)}
        groups = sorted(self._rows_by_input.items(), key=lambda group: order.get(group[0], -1))
        with save_atomically(self._path, "the table") as file:
            file.write(
                encode_rows(
                    self._path, self._columns, (row for _, rows in groups for row in rows), header=True
                )
            )
