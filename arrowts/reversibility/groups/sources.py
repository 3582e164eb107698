"""Converting each kind of input of `compare` to one table of measurements, with groups and subjects."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from arrowts._utils.errors import InputError
from arrowts._utils.text import format_count
from arrowts.io.conversion import validate_items
from arrowts.io.directories import expand_paths, warn_skipped_files
from arrowts.io.result_table import is_result_table
from arrowts.reversibility.groups.items import Measurement, is_measured
from arrowts.reversibility.groups.tables import (
    add_path_columns,
    filter_rows,
    get_labels,
    read_table,
    select_groups,
)

# Columns that this module adds. The underscore keeps them apart from a user's columns.
GROUP, SUBJECT, ITEM = "_group", "_subject", "_item"
RESULT_COLUMNS = ("epoch", "band", "channel")
MAX_LISTED_FAILURES = 3


class Study(NamedTuple):
    """A row for each measurement, with GROUP (0 or 1) and SUBJECT; the groups' names; and notes."""

    table: pd.DataFrame
    names: tuple[str, str]
    notes: list[str]


@dataclass(frozen=True)
class Design:
    """How inputs are assigned to groups and subjects. See :func:`arrowts.compare`."""

    by: str | None = None
    groups: Sequence[Any] | None = None
    paired: bool = False
    subjects: Any = None
    where: Mapping[str, Any] | None = None
    participants: Any = None


class _Source(NamedTuple):
    """A table of measurements; or, with `items`, a row that describes each of those."""

    table: pd.DataFrame
    items: list[Any] | None = None
    is_list: bool = False  # its order can pair subjects, and a failure in it is an error


def load_study(a: Any, b: Any, design: Design, measurement: Measurement) -> Study:
    """Assign the inputs to groups and subjects, and then measure the recordings that remain."""
    notes: list[str] = []
    if b is None and design.by in RESULT_COLUMNS and (source := _load_source(a, Design())).items is not None:
        # These labels exist only after the measurement.
        inputs = source.table.assign(**{SUBJECT: source.table[ITEM]})
        inputs = inputs if {"path", "subject"} & set(inputs) else inputs.assign(subject=inputs[ITEM])
        a, measurement = _measure_sources([source._replace(table=inputs)], measurement, notes), Measurement()
    sources, names, design_notes = assign_groups(a, b, design)
    notes += design_notes
    table = _measure_sources(sources, measurement, notes)
    return Study(table[~_mask_failures(table)], names, [*notes, *_describe_failures(table)])


def assign_groups(a: Any, b: Any, design: Design) -> tuple[list[_Source], tuple[str, str], list[str]]:
    """Return the inputs of each group, with GROUP and SUBJECT; the groups' names; and notes."""
    if (b is None) == (design.by is None):
        raise InputError("pass either two groups a and b, or one table or directory and by=")
    sources = [_load_source(data, design) for data in ([a] if b is None else [a, b])]
    notes: list[str] = []
    if design.by is not None:
        labels = get_labels(sources[0].table, design.by, design.participants)
        names, masks = select_groups(labels, design.by, design.groups)
        table = sources[0].table
        unlabelled = table[labels.isna()]
        notes += _describe_failures(unlabelled)
        if unlabelled_count := _count_inputs(unlabelled[~_mask_failures(unlabelled)]):
            notes.append(f"Left out, with no {design.by}: {format_count(unlabelled_count, 'input')}.")
        # A column that defines the groups is no longer a location.
        table = table.drop(columns=[design.by] if design.by in ("band", "channel") else [])
        sources = [sources[0]._replace(table=table[mask]) for mask in masks]
    else:
        names = select_groups(pd.Series(design.groups or ("a", "b")).astype(str), "groups", design.groups)[0]
    subject_ids = _resolve_subjects(sources, design, notes)
    sources = [
        source._replace(table=source.table.assign(**{GROUP: group, SUBJECT: ids}))
        for group, (source, ids) in enumerate(zip(sources, subject_ids, strict=True))
    ]
    return sources, names, notes


def _load_source(data: Any, design: Design) -> _Source:
    if isinstance(data, str | os.PathLike) and Path(data).is_dir():
        scan = expand_paths([data])
        warn_skipped_files(scan.skipped_files)
        source = _describe_items([name for name in scan.inputs if not is_result_table(Path(name))], None)
    elif isinstance(data, str | os.PathLike | pd.DataFrame):
        source = _Source(add_path_columns(read_table(data)))
    elif isinstance(data, Mapping):
        source = _describe_items(validate_items(data.values()), list(data))._replace(is_list=True)
    elif is_measured(data):
        raise InputError(f"a group must be a list, a table or a directory; got one {type(data).__name__}")
    else:
        source = _describe_items(validate_items(data), None)._replace(is_list=True)
    return source._replace(table=filter_rows(source.table, design.where or {}, design.participants))


def _describe_items(items: list[Any], subjects: list[Any] | None) -> _Source:
    table = pd.DataFrame({ITEM: range(len(items))})
    if all(isinstance(item, str | os.PathLike) for item in items):
        table = add_path_columns(table.assign(path=list(map(os.fspath, items))))
    return _Source(
        table if subjects is None else table.assign(subject=pd.Series(subjects, dtype=object)), items
    )


def _resolve_subjects(sources: list[_Source], design: Design, notes: list[str]) -> list[np.ndarray]:
    """Return the subject of each row of each source."""
    tables, is_explicit = [source.table for source in sources], design.subjects is not None
    if isinstance(design.subjects, str):
        ids = [get_labels(table, design.subjects, design.participants) for table in tables]
        if any(column.isna().any() for column in ids):
            raise InputError(f"column {design.subjects!r} of the subjects has empty cells")
    elif is_explicit:
        ids = [pd.Series(np.asarray(x, object)) if np.ndim(x) == 1 else pd.Series() for x in design.subjects]
        if design.by is not None or list(map(len, ids)) != list(map(len, tables)):
            raise InputError(
                f"subjects must be a column's name, or for groups a and b two lists, with {len(tables[0])} "
                f"and {len(tables[1])} entries: one for each item"
            )
    elif all("subject" in table and table.subject.notna().all() for table in tables):
        ids = [table.subject for table in tables]
    else:
        return _infer_subjects(sources, design, notes)
    common = set(ids[0]) & set(ids[1])
    if common and not design.paired:
        message = f"subject {min(common, key=str)!r} is in both groups"
        if is_explicit or design.by is not None:
            raise InputError(f"{message}; pass paired=True (--paired)")
        notes.append(f"The {message}, and is counted as two subjects. If it is one, pass paired=True.")
    return [column.to_numpy(object) for column in ids]


def _infer_subjects(sources: list[_Source], design: Design, notes: list[str]) -> list[np.ndarray]:
    """Take each input as a subject. Files pair by name; lists, and files of distinct names, by order."""
    tables = [source.table for source in sources]
    has_paths = all("path" in source.table and not source.is_list for source in sources)
    if has_paths and not design.paired:
        if set(tables[0].path) & set(tables[1].path):
            raise InputError("the same files are in both groups; pass paired=True (--paired)")
        return [table.path.to_numpy(object) for table in tables]
    if has_paths:
        for keys in ([table.path for table in tables], [table.file for table in tables]):
            if set(keys[0]) & set(keys[1]):
                return [column.to_numpy(object) for column in keys]
        notes.append("No subject or file name is in both groups, so the files were paired in order.")
    for table in tables:
        if "path" not in table and any(
            key in table and table[key].nunique() > 1 for key in ("band", "channel")
        ):
            raise InputError(
                "the table has several channels or bands, but no column subject or path; pass subjects="
            )
    ids = [
        pd.factorize(source.table.path)[0]
        if "path" in source.table and not source.is_list
        else np.arange(len(source.table))
        for source in sources
    ]
    if design.paired and len(set(ids[0])) != len(set(ids[1])):
        raise InputError(
            f"paired=True needs groups of equal size, or subjects=; "
            f"got {len(set(ids[0]))} and {len(set(ids[1]))}"
        )
    return [np.array(column.tolist(), object) for column in ids]


def _measure_sources(sources: list[_Source], measurement: Measurement, notes: list[str]) -> pd.DataFrame:
    """Measure the items of both groups together, so that they get one window length."""
    entries = [
        (source.items[row[ITEM]], not source.is_list, row)
        for source in sources
        if source.items is not None
        for row in source.table.to_dict("records")
    ]
    item_rows, length_notes = measurement.measure_items([e[0] for e in entries], [e[1] for e in entries])
    notes += length_notes
    records = [
        description | row
        for (_, _, description), rows in zip(entries, item_rows, strict=True)
        for row in rows
    ]
    tables = [source.table for source in sources if source.items is None]
    if records:
        tables.append(
            pd.DataFrame(records).assign(**{SUBJECT: pd.Series([r[SUBJECT] for r in records], dtype=object)})
        )
    return pd.concat(tables, ignore_index=True)


def _mask_failures(table: pd.DataFrame) -> pd.Series:
    return table.error.notna() if "error" in table else pd.Series(False, table.index)


def _count_inputs(table: pd.DataFrame) -> int:
    return table.path.nunique() if "path" in table else len(table)


def _describe_failures(table: pd.DataFrame) -> list[str]:
    errors = list(dict.fromkeys(table.error[_mask_failures(table)])) if "error" in table else []
    listed = "; ".join(
        [*map(str, errors[:MAX_LISTED_FAILURES]), *["..."] * (len(errors) > MAX_LISTED_FAILURES)]
    )
    return [f"Left out, after an error: {format_count(len(errors), 'file')} ({listed})."] if errors else []
