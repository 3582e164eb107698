"""States that are strings, in lists, arrays, tables and text files."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from arrowts._utils import limits
from arrowts._utils.arrays import Floats
from arrowts.io.recording import CLOCK_NAME, Channel, Recording
from arrowts.io.selection import Selection

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
DELIMITERS = ",\t;"


class LabelCodes:
    """Replaces each string by a number, which is the same in every trajectory."""

    def __init__(self) -> None:
        self._codes: dict[str, int] = {}
        self.channel_names: set[str] = set()

    def __len__(self) -> int:
        return len(self._codes)

    def encode_array(self, data: Any) -> Any:
        """Return a Recording if `data` is a list or an array with strings, and otherwise `data`."""
        is_sequence = isinstance(data, list | tuple) or (
            type(data).__module__.startswith("pandas") and not hasattr(data, "iloc")
        )
        array = np.array(data, object) if is_sequence else data
        if not (isinstance(array, np.ndarray) and array.ndim in (1, 2) and _has_strings(array.ravel())):
            return data
        columns = {str(index): column for index, column in enumerate(array.reshape(len(array), -1).T)}
        return Recording(
            Channel(name, self._encode_column(name, column) if _has_strings(column) else column)
            for name, column in columns.items()
        )

    def encode_table(self, data: Any, selection: Selection) -> tuple[Any, Selection] | None:
        """Return a DataFrame with its text columns encoded and selected, or None if `data` has none."""
        if (table := _as_data_frame(data)) is None:
            return None
        texts = {
            name: table[name].to_numpy()
            for name in table
            if not CLOCK_NAME.fullmatch(name.strip()) and _has_strings(table[name].to_numpy())
        }
        has_signal = not all(name in texts or is_time_axis(name, table[name].to_numpy()) for name in table)
        if not texts or (has_signal and selection.channels is None):
            return None
        table = table.assign(**{name: self._encode_column(name, column) for name, column in texts.items()})
        return table, replace(
            selection, channels=list(texts) if selection.channels is None else selection.channels
        )

    def decode(self, name: str, values: Sequence[float]) -> list[Any]:
        """Return the states of one channel as the user gave them: strings, integers or floats."""
        if name in self.channel_names:
            texts = list(self._codes)
            return [texts[int(value)] for value in values]
        return list(map(int if all(float(value).is_integer() for value in values) else float, values))

    def _encode_column(self, name: str, column: np.ndarray) -> Floats:
        """None and NaN are gaps."""
        from pandas import factorize

        self.channel_names.add(name)
        indices, levels = factorize(column.astype(object))
        texts = (
            level.decode(errors="replace") if isinstance(level, bytes) else str(level) for level in levels
        )
        return np.array([*(self._codes.setdefault(text, len(self._codes)) for text in texts), np.nan])[
            indices
        ]


def is_time_axis(name: str, values: np.ndarray) -> bool:
    """Tell whether a column holds times or row numbers."""
    if CLOCK_NAME.fullmatch(name.strip()) or values.dtype.kind in "mM":
        return True
    return values.dtype.kind in "iuf" and bool(np.all(values[1:] > values[:-1]))


def _has_strings(column: np.ndarray) -> bool:
    if column.dtype.kind != "O":
        return column.dtype.kind in "UST" and column.size > 0
    return any(issubclass(kind, str | bytes) for kind in set(map(type, column)))


def _as_data_frame(data: Any) -> Any:
    """Convert a pandas or polars table, or a text file with a header row. Column names become strings."""
    import pandas as pd

    if isinstance(data, str | os.PathLike):
        table = _read_text_file(Path(data))
    elif isinstance(data, pd.Series | pd.DataFrame):
        table = pd.DataFrame(data)
    elif type(data).__module__.startswith("polars.") and hasattr(data, "to_numpy"):
        columns = data.iter_columns() if hasattr(data, "iter_columns") else [data]
        table = pd.DataFrame({column.name or "0": column.to_numpy() for column in columns})
    else:
        return None
    return None if table is None or not (table := table.rename(columns=str)).columns.is_unique else table


def _read_text_file(path: Path) -> Any:
    """Return None for any file that is not a plain table; the usual reader has reported on it already."""
    import pandas as pd

    try:
        if path.suffix.lower() not in TEXT_SUFFIXES or not path.is_file():
            return None
        limits.TEXT_BYTES.check(path.stat().st_size)
        with path.open(encoding="utf-8-sig") as file:
            delimiter = max(DELIMITERS, key=file.readline(limits.LINE_BYTES.maximum).count)
        options = {
            "keep_default_na": False,
            "na_values": [""],
            "skip_blank_lines": False,
            "low_memory": False,
        }
        return pd.read_csv(path, sep=delimiter, encoding="utf-8-sig", **options)
    except OSError, ValueError:
        return None
