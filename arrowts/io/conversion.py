"""Conversion of paths, arrays and other libraries' objects to a `Recording` or a `Video`."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

import numpy as np

from arrowts._utils.errors import InputError
from arrowts.io.clip import Video
from arrowts.io.readers import make_path_error, read_selected
from arrowts.io.readers.npy import from_array
from arrowts.io.recording import Channel, Recording
from arrowts.io.selection import Selection

DEFAULT_SELECTION = Selection()
TABULAR_CLASS_NAMES = {
    "pandas": ("Series", "DataFrame"),
    "polars": ("Series", "DataFrame", "LazyFrame"),
    "xarray": ("DataArray", "Dataset"),
}


def load_input(data: Any, selection: Selection = DEFAULT_SELECTION) -> Recording | Video:
    """Convert `data` without modifying it, and apply `selection`."""
    if isinstance(data, str | os.PathLike):
        return read_selected(data, selection)
    return selection.apply(_convert_object(data, selection))


def load_signals(data: Any, selection: Selection = DEFAULT_SELECTION) -> Recording | Video:
    """Call `load_input`, then keep the default channels unless `selection.channels` is set."""
    source = load_input(data, selection)
    if isinstance(source, Video) or selection.channels is not None:
        return source
    with prefix_errors_with_path(data):
        signals = source.signals()
        # With fewer channels, a long recording may fit in memory.
        return signals if len(signals.channels) == len(source.channels) else DEFAULT_SELECTION.apply(signals)


def _convert_object(data: Any, selection: Selection) -> Recording | Video:
    """Convert an in-memory object. Type checks use only the libraries that are imported already."""
    if isinstance(data, Recording | Video):
        return data
    if isinstance(data, Channel):
        return Recording([data])
    if type(data) is np.ndarray:
        return from_array(data, selection)
    for library, class_names in TABULAR_CLASS_NAMES.items():
        module = sys.modules.get(library)
        if module and isinstance(data, tuple(getattr(module, name) for name in class_names)):
            from arrowts.io import dataframes

            return getattr(dataframes, f"read_{library}")(data, selection)
    mne = sys.modules.get("mne")
    if mne and isinstance(data, mne.io.BaseRaw | mne.BaseEpochs | mne.Evoked):
        from arrowts.io.readers.mne_formats import from_mne

        return from_mne(data)
    return from_array(data, selection)


def validate_items(items: Iterable[Any]) -> list[Any]:
    """Return `items` as a list. Raise InputError if it is empty, or a single path or video."""
    if isinstance(items, str | os.PathLike | Video) or not isinstance(items, Iterable):
        raise InputError(
            "items must be a list of clips, series or paths; for a directory or manifest, see load_dataset"
        )
    if not (item_list := list(items)):
        raise InputError("there are no items")
    return item_list


def prefix_errors_with_path(data: Any) -> AbstractContextManager[None]:
    """Prefix the message of any InputError with `data`, if that is a path."""
    return _prefix_errors(data) if isinstance(data, str | os.PathLike) else nullcontext()


@contextmanager
def _prefix_errors(path: Any) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise make_path_error(path, str(error)) from error
