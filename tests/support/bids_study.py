"""A simulated EEG study, written by MNE-BIDS. In the task, the occipital channels are irreversible."""

import mne
import numpy as np
import pandas as pd
from mne_bids import BIDSPath, write_raw_bids

from arrowts import simulate

CHANNELS = ["Fp1", "Fp2", "F3", "F4", "C3", "Cz", "C4", "P3", "P4", "O1", "Oz", "O2"]
OCCIPITAL_CHANNELS = ["O1", "Oz", "O2"]
RATE = 128


def make_raw(task, seed, seconds=8, names=CHANNELS, rate=RATE):
    rng = np.random.default_rng([seed, task == "task"])
    noises = ["exponential" if task == "task" and "O" in name else "gaussian" for name in names]
    values = [simulate.ar(0.7, seconds * rate, noise=noise, rng=rng) for noise in noises]
    return mne.io.RawArray(np.array(values) * 1e-5, mne.create_info(names, rate, "eeg"), verbose="error")


def write_recording(root, raw, file_format="EDF", **entities):
    path = BIDSPath(root=root, datatype="eeg", **entities)
    return write_raw_bids(raw, path, format=file_format, allow_preload=True, verbose="error")


def write_study(root, subject_count=8, **settings):
    for index in range(subject_count):
        for task in ("rest", "task"):
            write_recording(root, make_raw(task, index, **settings), subject=f"{index + 1:02}", task=task)
    return root


def make_table(subject_count=10, bands=("alpha", "beta"), names=CHANNELS, seed=0):
    """Return a result table in which the task raises the occipital effects in the last band."""
    paths = [f"sub-{k:02}_task-{task}_eeg.edf" for k in range(subject_count) for task in ("rest", "task")]
    table = pd.MultiIndex.from_product([paths, bands, names], names=["path", "band", "channel"]).to_frame(
        False
    )
    is_raised = (
        table.path.str.contains("task-task") & (table.band == bands[-1]) & table.channel.str.contains("O")
    )
    effect = np.random.default_rng(seed).normal(0.1, 0.02, len(table)) + 0.06 * is_raised
    return table.assign(method="omnibus", effect=effect, samples=1000, rate=float(RATE))
