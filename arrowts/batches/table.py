"""`read_results`: a saved result table as a DataFrame."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from arrowts._utils.errors import InputError
from arrowts._utils.text import escape_control_characters
from arrowts.io.result_table import convert_to_data_frame, read_rows

if TYPE_CHECKING:
    from pandas import DataFrame


def read_results(path: str | os.PathLike[str]) -> "DataFrame":
    """Read a table that :func:`batch` or ``--out`` wrote, in this release or an earlier one.

    Unlike ``pandas.read_csv``, it keeps a channel named "01" or "NA" as text, and drops the apostrophe that
    escapes a name such as "=1+1".

    Parameters
    ----------
    path : path
        A ``.csv`` or ``.jsonl`` result table.

    Returns
    -------
    pandas.DataFrame
        The columns that :func:`batch` returns.

    Examples
    --------
    >>> import tempfile, arrowts
    >>> with tempfile.TemporaryDirectory() as directory:
    ...     _ = arrowts.batch(["data/simulated.edf"], out=f"{directory}/table.csv")
    ...     arrowts.read_results(f"{directory}/table.csv").direction.tolist()
    ['forward']
    """
    if not Path(path).is_file():
        raise InputError(escape_control_characters(f"{os.fspath(path)}: no such file"))
    return convert_to_data_frame(read_rows(Path(path)))
