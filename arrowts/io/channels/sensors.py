"""The positions and the neighbours of named sensors, through MNE."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from arrowts._utils.arrays import Indices
from arrowts._utils.errors import InputError
from arrowts.io.bids_layout import RECORDING_NAME, find_root
from arrowts.io.channels.matching import format_names
from arrowts.io.channels.names import ELECTRODE, get_sensor_name
from arrowts.io.readers import get_reader_name
from arrowts.io.readers.guards import require_library, translate_parser_errors

# The idealised 10-05 system, whose projection is symmetric, and the electrodes that it has under newer names.
DEFAULT_MONTAGE = "spherical_1005"
ELECTRODE_ALIASES = {"t3": "t7", "t4": "t8", "t5": "p7", "t6": "p8"}
SENSOR_TYPES = ("eeg", "mag", "grad")
MIN_SENSORS = 3  # for a triangulation


class SensorLayout(NamedTuple):
    """An `mne.Info` of the sensors that have a position, and their `indices` among the requested names."""

    info: Any
    indices: Indices

    def compute_edges(self) -> Indices:
        """Return the pairs of neighbours by `mne.channels.find_ch_adjacency`, as indices of the names."""
        import mne

        with translate_parser_errors("sensor layout"), mne.use_log_level("error"):
            adjacency, names = mne.channels.find_ch_adjacency(self.info, self.info.get_channel_types()[0])
        # A template of an MEG system lists all its sensors, with or without a space in their names.
        indices = {_normalize_name(name): i for name, i in zip(self.info.ch_names, self.indices, strict=True)}
        mapped = np.array([indices.get(_normalize_name(str(name)), -1) for name in names])
        edges = mapped[np.argwhere(np.triu(adjacency.toarray(), 1))]
        return edges[(edges >= 0).all(axis=1)]


def locate_sensors(names: Sequence[str], montage: Any = None) -> SensorLayout:
    """Match `names` to the sensors of `montage`, ignoring case, a type prefix and a reference.

    `montage` is None for the 10-05 system; the name of a montage in MNE; a file of positions, or a recording
    that has them; or an MNE montage, `Info`, `Raw` or `Epochs`.
    """
    require_library("mne", "the position of a sensor")
    import mne

    with mne.use_log_level("error"):
        info = _load_info(DEFAULT_MONTAGE if montage is None else montage)
        has_position = [bool(np.nan_to_num(channel["loc"][:3]).any()) for channel in info["chs"]]
        types = info.get_channel_types()
        picks_by_key = {
            _normalize_name(name): pick
            for pick, name in enumerate(info.ch_names)
            if has_position[pick] and types[pick] in SENSOR_TYPES
        }
        indices_by_pick: dict[int, int] = {}
        for index, name in enumerate(names):
            key = _normalize_name(name)
            if (pick := picks_by_key.get(key, picks_by_key.get(ELECTRODE_ALIASES.get(key, key)))) is not None:
                indices_by_pick.setdefault(pick, index)
        # One map has one type of sensor: the first of which there are enough.
        for sensor_type in SENSOR_TYPES:
            if len(picks := [pick for pick in indices_by_pick if types[pick] == sensor_type]) >= MIN_SENSORS:
                picked_info = mne.pick_info(info, picks)  # a copy
                picked_info["bads"] = []
                return SensorLayout(picked_info, np.array([indices_by_pick[p] for p in picks]))
    source = "the 10-05 system; pass montage= (--montage)" if montage is None else "montage"
    raise InputError(
        f"fewer than {MIN_SENSORS} of the channels {format_names(names)} have a position in {source}"
    )


def has_positions(names: Sequence[str]) -> bool:
    """Tell whether MNE is installed, and enough of `names` are 10-05 electrodes for a scalp map."""
    if sum(bool(ELECTRODE.fullmatch(get_sensor_name(name))) for name in names) < max(
        MIN_SENSORS, len(names) / 4
    ):
        return False
    try:
        locate_sensors(names)
    except InputError:
        return False
    return True


def _normalize_name(name: str) -> str:
    return get_sensor_name(name).replace(" ", "")


def _load_info(montage: Any) -> Any:
    import mne

    if isinstance(montage, str) and montage in mne.channels.get_builtin_montages():
        return _load_builtin_info(montage)
    if isinstance(montage, str | os.PathLike):
        montage = _read_positions(Path(montage))
    if isinstance(montage, mne.channels.DigMontage):
        return mne.create_info(montage.ch_names, 1.0, "eeg").set_montage(montage)
    if not isinstance(info := getattr(montage, "info", montage), mne.Info):
        raise InputError(f"montage must be a name, a path, or an MNE montage or Info; got {montage!r:.60}")
    return info


@cache
def _load_builtin_info(name: str) -> Any:
    import mne

    return _load_info(mne.channels.make_standard_montage(name))


def _read_positions(path: Path) -> Any:
    """Return a montage, or a recording with its positions."""
    import mne

    if not path.is_file():
        choices = ", ".join(mne.channels.get_builtin_montages())
        raise InputError(f"montage must be a file, or one of {choices}; got {os.fspath(path)!r}")
    with translate_parser_errors(f"montage {path.name!r}"):
        if RECORDING_NAME.fullmatch(path.name) and (root := find_root(path)):
            require_library("mne_bids", "a BIDS data set")
            from mne_bids import get_bids_path_from_fname, read_raw_bids

            return read_raw_bids(get_bids_path_from_fname(path.absolute(), check=False).update(root=root))
        if get_reader_name(path) in ("mne_formats", "edf"):
            return mne.io.read_raw(path)
        return mne.channels.read_custom_montage(path)
