"""Labelled data sets, from a manifest or a directory layout."""

import csv
import os
from dataclasses import dataclass
from pathlib import Path

from arrowts._utils.errors import InputError
from arrowts.classification.labels import SIGNS, convert_to_signs
from arrowts.io.directories import scan_directory, warn_skipped_files
from arrowts.io.readers import make_path_error

MANIFEST_DELIMITERS = ",;\t"
MIN_CLASS_NAME_LENGTH = 5  # shorter labels, such as "1" or "f", are also common names of other directories


@dataclass(frozen=True)
class Dataset:
    """Paths, with the direction of each and its group for cross-validation."""

    items: list[Path]
    directions: list[str]
    groups: list[str]


def load_dataset(path: str | os.PathLike[str]) -> Dataset:
    """List labelled files.

    Parameters
    ----------
    path : str or path
        A manifest CSV with the columns ``file``, and optionally ``direction`` and ``group``; or a directory
        that contains ``forward/`` and ``backward/``; or a directory of frame directories whose names start
        with ``F`` or ``B``; or any other directory, whose files are all labelled forward.

    Returns
    -------
    Dataset
        With ``items``, ``directions`` and ``groups``. Without a ``group`` column, files with the same stem
        form a group, so that a clip and its reversed copy are always in the same fold.

    Warns
    -----
    UserWarning
        If a directory holds files of unknown formats. The message counts them.

    Examples
    --------
    >>> import arrowts
    >>> [item.name for item in arrowts.load_dataset("data").items]
    ['shaky.mp4', 'simulated.edf', 'sunspots.csv', 'unemployment.csv']
    """
    source = Path(path)
    try:
        rows = _list_directory(source) if source.is_dir() else _read_manifest(source)
        if not rows:
            raise InputError("no clips or recordings were found")
        items, directions, groups = map(list, zip(*rows, strict=True))
        signs = convert_to_signs(directions, len(items))
    except (OSError, InputError, csv.Error) as error:
        raise make_path_error(path, getattr(error, "strerror", None) or str(error)) from error
    return Dataset(items, ["forward" if sign > 0 else "backward" for sign in signs], groups)


def _read_manifest(manifest: Path) -> list[tuple[Path, str, str]]:
    lines = manifest.read_text(encoding="utf-8-sig", errors="replace").splitlines()
    for header_index, line in enumerate(lines):
        for delimiter in MANIFEST_DELIMITERS:
            header = [
                cell.strip().lower()
                for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            ]
            if {"file", "path"} & set(header):
                return _parse_manifest_rows(manifest, header, lines[header_index + 1 :], delimiter)
    raise InputError("a manifest needs a header with a column named 'file'")


def _parse_manifest_rows(
    manifest: Path, header: list[str], lines: list[str], delimiter: str
) -> list[tuple[Path, str, str]]:
    rows = []
    for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True):
        row = dict(zip(header, map(str.strip, cells), strict=False))
        if "direction" not in header and {"forward", "backward"} & {cell.lower() for cell in row.values()}:
            raise InputError("the column of directions must be named 'direction'")
        if name := row.get("file" if "file" in header else "path"):
            candidates = (manifest.parent / name, manifest.parent / "clips" / name)
            item = next((candidate for candidate in candidates if candidate.exists()), candidates[0])
            rows.append((item, row.get("direction", ""), row.get("group") or item.stem))
    return rows


def _list_directory(directory: Path) -> list[tuple[Path, str, str]]:
    class_directories = [
        entry
        for entry in sorted(directory.iterdir())
        if entry.is_dir() and len(entry.name) >= MIN_CLASS_NAME_LENGTH and entry.name.lower() in SIGNS
    ]
    scans = {root: scan_directory(root) for root in class_directories or [directory]}
    warn_skipped_files([file for scan in scans.values() for file in scan.skipped_files])
    items = [(item, root) for root, scan in scans.items() for item in scan.inputs if item != root]
    if class_directories:
        return [(item, root.name, item.stem) for item, root in items]
    if all(item.is_dir() and item.name[0] in "FB" for item, _ in items):
        return [(item, item.name[0], item.name[1:]) for item, _ in items]
    return [(item, "forward", item.stem) for item, _ in items]
