"""Result tables, as CSV or JSON lines."""

import csv
import io
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from arrowts._utils.display import convert_to_builtins, make_data_frame
from arrowts._utils.text import escape_control_characters
from arrowts.io.bids_layout import ENTITY_COLUMNS, parse_entities
from arrowts.io.readers import make_path_error

if TYPE_CHECKING:
    from pandas import DataFrame

Row = dict[str, Any]
FORMAT_VERSION = 4
# The format version that introduced each column. Version 1 also lacks `notes` and most of RESUME_COLUMNS.
ADDED_COLUMNS = {"value": 3} | dict.fromkeys((*ENTITY_COLUMNS, "rate", "options"), 4)
SUFFIXES = (".csv", ".jsonl")
RESUME_COLUMNS = ("rows", "stamp", "settings", "format")
INTEGER_COLUMNS = ("lag", "samples", "rows", "format")
FLOAT_COLUMNS = (
    *("score", "probability", "start", "stop", "rate"),
    *("value", "statistic", "pvalue", "qvalue", "effect", "low", "high"),
)
FORMULA_PREFIXES = ("=", "+", "-", "@")
MAX_HEADER_BYTES = 2**16


def is_csv(path: Path) -> bool:
    """Return whether `path` is a CSV table rather than JSON lines."""
    return path.suffix.lower() == ".csv"


def encode_rows(
    path: Path, columns: Sequence[str], rows: Iterable[Mapping[str, Any]], *, header: bool
) -> bytes:
    """Encode `rows` as UTF-8 in the format of `path`, one per line. Missing columns are empty."""
    records = (convert_to_builtins({name: row.get(name) for name in columns}) for row in rows)
    text = io.StringIO()
    if is_csv(path):
        csv.writer(text).writerows(
            [*[columns] * header, *(map(escape_csv_formula, row.values()) for row in records)]
        )
    else:
        text.writelines(json.dumps(row) + "\n" for row in records)
    return text.getvalue().encode()


def escape_csv_formula(cell: Any) -> Any:
    """Prefix an apostrophe to text that a spreadsheet would evaluate, and escape control characters."""
    if not isinstance(cell, str):
        return cell
    return "'" * cell.lstrip("' ").lstrip().startswith(FORMULA_PREFIXES) + escape_control_characters(cell)


def is_result_table(path: Path) -> bool:
    """Return whether the first line of `path` is that of a result table."""
    if path.suffix.lower() not in SUFFIXES or not path.is_file() or not os.access(path, os.R_OK):
        return False
    with path.open("rb") as file:
        line = file.readline(MAX_HEADER_BYTES).strip()
    if is_csv(path):
        return line.startswith(b"path,method,") and b",error," in line and line.endswith(b",format")
    return line.startswith(b'{"path": ') and b'"error": ' in line and b'"format": ' in line


def read_rows(path: Path) -> list[Row]:
    """Return the rows of a table of any version, ignoring a truncated last line."""
    if not is_result_table(path):
        raise make_path_error(path, "not a table of results that arrowts wrote")
    try:
        lines = path.read_bytes().rpartition(b"\n")[0].decode().split("\n")
        if is_csv(path):
            header, *body = filter(None, csv.reader(lines))
            rows = [
                {name: _parse_cell(name, cell) for name, cell in zip(header, row, strict=True)}
                for row in body
            ]
        else:
            rows = [json.loads(line) for line in lines if line.strip()]
        max_version = max((row["format"] for row in rows), default=FORMAT_VERSION)
    except (ValueError, TypeError, KeyError, csv.Error) as error:
        raise make_path_error(path, f"the table has been edited or damaged ({error})") from error
    if max_version > FORMAT_VERSION:
        raise make_path_error(path, f"the table has format {max_version}; upgrade arrowts to read it")
    return _drop_superseded_rows(rows)


def get_file_id(stamp: object) -> str:
    """Return the part of a `stamp` value that hashes the path of the input."""
    return str(stamp).partition("-")[0]


def _drop_superseded_rows(rows: list[Row]) -> list[Row]:
    """Keep one format for each input: the newest that is complete.

    An input has rows of two formats only if a run was killed while it upgraded the table.
    """
    keys = [(get_file_id(row.get("stamp")), row["format"]) for row in rows]
    row_counts, candidates = Counter(keys), defaultdict(set)
    for (file_id, version), row in zip(keys, rows, strict=True):
        candidates[file_id].add((row_counts[file_id, version] >= (row.get("rows") or 0), version))
    return [
        row
        for (file_id, version), row in zip(keys, rows, strict=True)
        if version == max(candidates[file_id])[1]
    ]


def _parse_cell(name: str, cell: str) -> Any:
    if not cell:
        return None
    if name == "is_lower_bound":
        return cell.lower() == "true"
    if name in FLOAT_COLUMNS or name in INTEGER_COLUMNS:
        return float(cell) if name in FLOAT_COLUMNS else int(cell.removesuffix(".0"))  # as pandas saves it
    return cell[1:] if cell[0] == "'" and cell.lstrip("' ").lstrip().startswith(FORMULA_PREFIXES) else cell


def add_entities(row: Row) -> Row:
    """Return `row` with the BIDS entities of its path, if its format predates those columns."""
    return row if "subject" in row else row | parse_entities(str(row["path"]))


def convert_to_data_frame(rows: Sequence[Row]) -> "DataFrame":
    """Return `rows` without `RESUME_COLUMNS`, and without the BIDS entities if no path has any.

    Numeric columns are float even if all values are missing.
    """
    table = make_data_frame(list(map(add_entities, rows))).drop(columns=list(RESUME_COLUMNS), errors="ignore")
    if "subject" in table and table[list(ENTITY_COLUMNS)].isna().all(axis=None):
        table = table.drop(columns=list(ENTITY_COLUMNS))
    return table.astype({name: float for name in (*FLOAT_COLUMNS, "lag") if name in table})
