"""The JSON sidecars of BIDS continuous recordings, which hold the column names and the rate."""

import json
import re
from pathlib import Path
from typing import Any, NamedTuple

from arrowts._utils import limits
from arrowts._utils.errors import InputError, check_positive
from arrowts.io.bids_layout import MAX_DEPTH, is_root
from arrowts.io.readers.guards import translate_parser_errors

TABLE_NAME = re.compile(r"(?i)(.+)\.tsv(\.gz)?")


class Sidecar(NamedTuple):
    """The fields Columns and SamplingFrequency."""

    columns: list[str]
    rate: float | None


def find_sidecars(path: Path) -> list[Path]:
    """Return the JSON files that apply to a table by BIDS inheritance, the most specific last."""
    if not (match := TABLE_NAME.fullmatch(path.name)):
        return []
    *entities, suffix = match[1].split("_")
    if suffix not in ("physio", "stim"):
        sidecar = path.with_name(f"{match[1]}.json")
        return [sidecar] if match[2] and sidecar.is_file() else []
    parents = path.absolute().parents[:MAX_DEPTH]
    depth = next((i for i, parent in enumerate(parents) if is_root(parent)), 0)
    return [
        file
        for parent in parents[depth::-1]
        for file in sorted(parent.glob(f"*{suffix}.json"), key=lambda file: len(file.name))
        if set(file.stem.split("_")) <= {*entities, suffix} and file.is_file()
    ]


def read_sidecar(path: Path) -> Sidecar | None:
    """Return what the table's sidecars state, or None if they state neither names nor a rate."""
    fields: dict[str, Any] = {}
    for file in find_sidecars(path):
        limits.SIDECAR_BYTES.check(file.stat().st_size)
        with translate_parser_errors(f"JSON sidecar {file.name!r}"):
            fields |= json.loads(file.read_bytes())
    columns, rate = fields.get("Columns", []), fields.get("SamplingFrequency")
    if not isinstance(columns, list) or not all(isinstance(name, str) for name in columns):
        raise InputError(f"Columns in the sidecar must be a list of names; got {columns!r:.100}")
    check_positive("SamplingFrequency in the sidecar", rate)
    return Sidecar(columns, rate and float(rate)) if columns or rate else None
