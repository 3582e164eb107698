"""Reading a table of measurements, and labelling its rows by a column or by the participants' attributes."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from arrowts._utils.errors import InputError
from arrowts.io.bids_layout import PARTICIPANTS_NAME, find_root, parse_entities, read_metadata_table
from arrowts.io.channels.matching import format_names
from arrowts.io.readers import make_path_error
from arrowts.io.result_table import is_result_table, read_rows

NUMERIC_COLUMNS = ("value", "effect", "samples", "rate")
ID_COLUMNS = ("participant_id", "subject")


def read_table(source: Any) -> pd.DataFrame:
    """Return a DataFrame or a saved table, with numeric columns as floats. A user may have edited it."""
    if isinstance(source, pd.DataFrame):
        table = source.reset_index(
            drop=any(name in source for name in source.index.names) or not any(source.index.names)
        )
    elif not (path := Path(source)).is_file():
        raise make_path_error(path, "no such table or directory")
    elif path.suffix.lower() not in (".csv", ".tsv", ".jsonl"):
        raise make_path_error(path, "a group must be a list of recordings, a directory or a result table")
    else:
        is_unedited = is_result_table(path) or path.suffix.lower() == ".jsonl"
        table = pd.DataFrame(read_rows(path) if is_unedited else read_metadata_table(path))
    if not len(table):
        raise InputError("the table has no rows")
    if "value" not in table and "effect" not in table:
        raise InputError("the table has no column value or effect; it should come from irreversibility")
    for name in filter(table.__contains__, NUMERIC_COLUMNS):
        try:
            table[name] = pd.to_numeric(table[name]).astype(float)
        except (TypeError, ValueError) as error:
            raise InputError(f"column {name} of the table must hold numbers ({error})") from error
    return table


def add_path_columns(table: pd.DataFrame) -> pd.DataFrame:
    """Add the BIDS entities, the ``directory`` and the ``file`` name of each path, where they are absent."""
    if "path" not in table:
        return table
    paths = table.path.astype(str)
    fields = {
        path: parse_entities(path) | {"directory": Path(path).absolute().parent.name, "file": Path(path).stem}
        for path in paths.unique()
    }
    columns = pd.DataFrame([fields[path] for path in paths], table.index)
    return table.assign(**{name: columns[name] for name in columns if name not in table})


def format_label(value: Any) -> str:
    """Return a cell as text. A whole number has no decimals, since NaN turns integers into floats."""
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def get_labels(table: pd.DataFrame, column: str, participants: Any) -> pd.Series:
    """Return `column` as text. If the table lacks it, look it up in `participants` or in participants.tsv."""
    if column in table and (participants is None or table[column].notna().any()):
        return table[column].map(format_label, na_action="ignore")
    rows = _read_participants(table, participants)
    if not rows or column not in rows[0]:
        names = [str(name) for name in (*table, *(rows[0] if rows else ())) if not str(name).startswith("_")]
        raise InputError(f"there is no column {column!r}; the columns are {', '.join(names) or 'none'}")
    if (id_column := next((name for name in ID_COLUMNS if name in rows[0]), None)) is None:
        raise InputError(f"participants needs a column {' or '.join(ID_COLUMNS)}")
    labels = {format_label(row[id_column]).removeprefix("sub-"): row[column] for row in rows}
    keys = table.reindex(columns=["subject", "file"]).astype(object)
    subjects = keys.subject.where(keys.subject.notna(), keys.file)
    found = subjects.map(lambda subject: labels.get(format_label(subject).removeprefix("sub-")))
    return found.map(format_label, na_action="ignore")


def _read_participants(table: pd.DataFrame, participants: Any) -> list[dict[str, Any]]:
    if isinstance(participants, pd.DataFrame):
        return participants.to_dict("records")
    if isinstance(participants, str | os.PathLike):
        return read_metadata_table(Path(participants))
    if participants is not None:
        raise InputError(f"participants must be a path or a DataFrame; got {participants!r:.60}")
    roots = {find_root(Path(path)) for path in (table.path.astype(str).unique() if "path" in table else ())}
    files = [root / PARTICIPANTS_NAME for root in roots if root and (root / PARTICIPANTS_NAME).is_file()]
    return read_metadata_table(files[0]) if len(files) == 1 else []


def _mask_label(labels: pd.Series, requested: Any) -> pd.Series:
    """Mark the `labels` that equal `requested`. A number matches with leading zeros too, as 1 does "01"."""
    text = format_label(requested)
    if text.isdecimal() and not (labels == text).any():
        return labels.map(
            lambda label: isinstance(label, str) and label.lstrip("0") == text.lstrip("0")
        ).astype(bool)
    return labels == text


def _require_label(labels: pd.Series, requested: Any, column: str) -> pd.Series:
    if not (mask := _mask_label(labels, requested)).any():
        listed = format_names(list(labels.dropna().unique())) or "all empty"
        raise InputError(f"no {column} is {requested!r}; the values are {listed}")
    return mask


def filter_rows(table: pd.DataFrame, where: Mapping[str, Any], participants: Any) -> pd.DataFrame:
    """Keep the rows in which each column of `where` has its value, or one of its list of values."""
    for column, values in where.items():
        labels = get_labels(table, column, participants)
        requested = values if isinstance(values, list | tuple | set) else [values]
        mask = pd.Series(False, table.index)
        for value in requested:
            mask |= _require_label(labels, value, column)
        table = table[mask]
    return table


def select_groups(
    labels: pd.Series, column: str, groups: Sequence[Any] | None
) -> tuple[tuple[str, str], list[pd.Series]]:
    """Return the names and the row masks of the two `groups`; by default, of the two labels, sorted."""
    if groups is None:
        if len(groups := sorted(labels.dropna().unique())) != 2:
            hint = "; choose two with groups= (--groups)" if len(groups) > 2 else ""
            listed = f" ({format_names(groups)})" if groups else ""
            raise InputError(f"column {column!r} must have 2 values; it has {len(groups)}{listed}{hint}")
    elif isinstance(groups, str) or len(groups) != 2 or len(set(map(format_label, groups))) != 2:
        raise InputError(f"groups must be two different labels; got {groups!r}")
    masks = [_require_label(labels, group, column) for group in groups]
    return (labels[masks[0]].iloc[0], labels[masks[1]].iloc[0]), masks
