"""Time each step of a study of 40 recordings of 64 channels and five minutes: python -m benchmarks.study

The steps that read every recording run on `--files` of them, and their time is scaled to 40.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mne
import numpy as np
from matplotlib.figure import Figure

import arrowts
from arrowts import plot, simulate, studies
from arrowts.batches.tasks import Task
from arrowts.io.result_table import FORMAT_VERSION, encode_rows
from tests.support.bids_study import make_raw, write_recording

RECORDING_COUNT, SECONDS, RATE = 40, 300, 256
BANDS = ["delta", "theta", "alpha", "beta", "gamma"]
NAMES = mne.channels.make_standard_montage("biosemi64").ch_names


def cube_steps(x):
    steps = np.diff(x)
    return np.mean(steps * steps * steps)


def report_time(label, call, scale=None):
    start = time.perf_counter()
    result = call()
    seconds = time.perf_counter() - start
    total = f"; {seconds * scale:.0f} s for {RECORDING_COUNT} recordings" if scale else ""
    print(f"{label:58} {seconds:6.2f} s{total}", flush=True)
    return result


def run_command(*arguments):
    subprocess.run([sys.executable, "-m", "arrowts", *map(str, arguments)], check=True, capture_output=True)


def write_full_table(path, test):
    """Repeat one recording's rows for 20 subjects in two tasks, with noise in the effects."""
    task, rng = Task("irreversibility", {"band": BANDS}, parts=True), np.random.default_rng(0)
    rows = [
        row | {"effect": row["effect"] + rng.normal(0, 0.01), "format": FORMAT_VERSION}
        for index in range(RECORDING_COUNT)
        for row in task.build_rows(f"sub-{index // 2}_task-{'ab'[index % 2]}_eeg.edf", test)
    ]
    path.write_bytes(encode_rows(path, (*task.columns, "format"), rows, header=True))


def benchmark_recordings(root, file_count):
    """Return the test of one recording in five bands."""
    for index in range(file_count):
        task = ("rest", "task")[index % 2]
        raw = make_raw(task, index, SECONDS, NAMES, RATE)
        path = write_recording(root, raw, subject=str(index // 2), task=task).fpath
    arrowts.irreversibility(path, stop=10, band="alpha")  # loads the kernels
    scale = RECORDING_COUNT / file_count
    report_time(
        f"arrowts irreversibility, {file_count} recordings",
        lambda: run_command("irreversibility", root, "--out", root.parent / "t.csv"),
        scale,
    )
    report_time(
        f"compare, {file_count} recordings, a function",
        lambda: arrowts.compare(root, by="task", paired=True, method=cube_steps),
        scale,
    )
    calls = {
        "read": lambda: arrowts.read(path),
        "irreversibility, a function": lambda: arrowts.irreversibility(path, cube_steps),
        "direction, a function": lambda: arrowts.direction(path, cube_steps),
        "insideout, 10 lags": lambda: studies.insideout(path, 10),
        "lead_lag, alpha": lambda: arrowts.lead_lag(path, band="alpha"),
        "lag_profile, one channel, 20 lags": lambda: studies.lag_profile(path, channels="Oz"),
        "irreversibility, five bands": lambda: arrowts.irreversibility(path, band=BANDS),
    }
    return [report_time(f"{label}, one recording", call, RECORDING_COUNT) for label, call in calls.items()][
        -1
    ]


def benchmark_table(path):
    design = ("--by", "task", "--paired")
    for correction in ("fdr", "max-t", "cluster"):
        result = report_time(
            f"compare on the table, {correction}",
            lambda c=correction: arrowts.compare(path, by="task", paired=True, correction=c),
        )
    report_time(
        "topomap, five bands", lambda: plot.topomap(result, ax=Figure())[0].figure.draw_without_rendering()
    )
    report_time(
        "arrowts compare, cluster", lambda: run_command("compare", path, *design, "--correction", "cluster")
    )
    report_time(
        "arrowts report on the table",
        lambda: run_command("report", path, *design, "--out", path.with_suffix(".html")),
    )


def benchmark_series():
    rr, growth = 800 + 15 * simulate.ar(0.7, 100_000, noise="gamma"), simulate.ar(0.6, 500)
    report_time("heart_rate_asymmetry, 100,000 beats", lambda: studies.heart_rate_asymmetry(rr, ectopic=True))
    report_time("ramsey_rothman, 500 samples", lambda: studies.ramsey_rothman(growth))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=4, choices=range(4, RECORDING_COUNT + 1, 2))
    with tempfile.TemporaryDirectory() as directory:
        test = benchmark_recordings(Path(directory, "bids"), parser.parse_args().files)
        write_full_table(table_path := Path(directory, "table.csv"), test)
        benchmark_table(table_path)
    benchmark_series()
