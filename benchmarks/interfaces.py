"""Speed of `irreversibility` and its transformer on epochs, windows and threads, as ratios within one run.

Usage: python -m benchmarks.interfaces [--baseline DIRECTORY] [--cpu-time] [SECTION ...]

It needs the `bench` extra. DIRECTORY is a checkout of an earlier commit, to compare the transformer with.
"""

import argparse
import importlib
import os
import subprocess
import sys
import time
import warnings
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

import arrowts
from arrowts.io.epochs import from_epochs
from benchmarks.peer_measures import MEASURES
from benchmarks.timing import measure_median_times

EPOCH_SHAPE, RATE = (100, 32, 256), 250
BANDS = ["delta", "theta", "alpha", "beta", "gamma"]
BASELINE_PROGRAM = """
import sys, time, numpy as np, arrowts
epochs, clock = np.random.default_rng(0).normal(size={shape}), time.{clock}
for method in sys.argv[1:]:
    features = arrowts.IrreversibilityFeatures(method, threads=1)
    features.fit_transform(epochs[:2])
    start = clock()
    features.fit_transform(epochs)
    print(clock() - start)
"""


def simulate_rows(shape, coefficient=0.0):
    """Return Gaussian AR(1) series along the last axis."""
    return lfilter([1], [1, -coefficient], np.random.default_rng(0).normal(size=shape))


def simulate_recording(channel_count, length):
    return arrowts.Recording(simulate_rows((channel_count, length), 0.9).T, RATE)


def make_transform(method, epochs, threads=1, **options):
    return partial(arrowts.IrreversibilityFeatures(method, threads=threads, **options).fit_transform, epochs)


def compute_skewness_in_numpy(epochs):
    increments = np.diff(epochs)
    squares = increments * increments
    return (squares * increments).mean(axis=-1) / squares.mean(axis=-1) ** 1.5


def print_row(label, duration, reference_duration, is_cost=False):
    ratio = duration / reference_duration if is_cost else reference_duration / duration
    unit = "times its time" if is_cost else "times as fast"
    print(
        f"{label:62} {1e3 * duration:9.4g} ms {1e3 * reference_duration:9.4g} ms {ratio:7.2f} {unit}",
        flush=True,
    )
    return ratio


def benchmark_transformer(arguments, measure_times):
    noise, correlated = simulate_rows(EPOCH_SHAPE), simulate_rows(EPOCH_SHAPE, 0.9)
    calls = {
        "effect": make_transform("skewness", noise),
        "value": make_transform("skewness", noise, value="value"),
        "effect, AR(1) at 0.9": make_transform("skewness", correlated),
        "effect, with a rate": make_transform("skewness", noise, rate=RATE),
    }
    numpy_time, *durations = measure_times(partial(compute_skewness_in_numpy, noise), *calls.values())
    for label, duration in zip(calls, durations, strict=True):
        print_row(f"Transformer, skewness {label}; NumPy", duration, numpy_time, is_cost=True)
    methods = ("skewness", "ordinal", "omnibus")
    durations = measure_times(*(make_transform(method, noise) for method in methods))
    baselines = [np.nan] * len(methods)
    if arguments.baseline:
        program = BASELINE_PROGRAM.format(shape=EPOCH_SHAPE, clock=arguments.clock.__name__)
        command, environment = (
            [sys.executable, "-c", program, *methods],
            os.environ | {"OMP_NUM_THREADS": "1"},
        )
        baselines = map(
            float, subprocess.check_output(command, cwd=arguments.baseline, env=environment).split()
        )
    for method, duration, baseline in zip(methods, durations, baselines, strict=True):
        print_row(f"Transformer, {method}; the baseline", duration, baseline)


def benchmark_windows(arguments, measure_times):
    call = partial(arrowts.irreversibility, simulate_recording(32, 60 * RATE), threads=1)
    print_row(
        "window=2, 32 channels, one minute; no windows",
        *measure_times(partial(call, window=2), call),
        is_cost=True,
    )


def benchmark_bands(arguments, measure_times):
    call = partial(arrowts.irreversibility, simulate_recording(64, 300 * RATE), threads=1)
    durations = measure_times(partial(call, band=BANDS), call, rounds=1)
    print_row("Five bands, 64 channels, five minutes; no band", *durations, is_cost=True)


def benchmark_tests(arguments, measure_times):
    x, ratios = simulate_rows(500, 0.6), []
    for peer, method in MEASURES.items():
        peer_test = importlib.import_module(f"irreversibility.Metrics.{peer}").GetPValue
        call = partial(
            arrowts.irreversibility, x, method, threads=1, **{"scales": 1} if method == "costa" else {}
        )
        ratios.append(
            print_row(f"p-value of {method}, n = 500; the peer", *measure_times(call, partial(peer_test, x)))
        )
    print(f"p-values: minimum {min(ratios):.2f}, geometric mean {gmean(ratios):.2f} times as fast")


def benchmark_threads(arguments, measure_times):
    eeg, epochs = simulate_recording(64, 60 * RATE), simulate_rows(EPOCH_SHAPE, 0.9)
    names = [str(index) for index in range(EPOCH_SHAPE[1])]
    joined = from_epochs(epochs[:40], names, [None] * len(names), RATE, ["trial"] * 40)
    factories = {
        "64 channels, one minute": lambda threads: partial(arrowts.irreversibility, eeg, threads=threads),
        "epochs=True, 40 epochs": lambda threads: partial(
            arrowts.irreversibility, joined, epochs=True, threads=threads
        ),
        **{
            f"transformer, {name}": partial(make_transform, name, epochs)
            for name in ("omnibus", "ordinal", "skewness")
        },
    }
    for label, make_call in factories.items():
        print_row(f"Two threads, {label}; one", *measure_median_times(make_call(2), make_call(1), rounds=5))


def benchmark_statistics(arguments, measure_times):
    from ts2vg import HorizontalVG

    peer_statistic = importlib.import_module("irreversibility.Metrics.Diks").GetStatistic
    for length in (1000, 3000):
        x = arrowts.simulate.ar(0.6, length, noise="t5")
        durations = measure_times(partial(arrowts.statistic, x, "diks"), partial(peer_statistic, x))
        print_row(f"statistic of diks, n = {length:,}; the peer", *durations)
    x = arrowts.simulate.ar(0.6, 1_000_000, noise="t5")

    def compute_peer_degrees():
        graph = HorizontalVG(directed="left_to_right").build(x, only_degrees=True)
        return graph.degrees_out, graph.degrees_in

    durations = measure_times(partial(arrowts.statistic, x, "horizontal-visibility"), compute_peer_degrees)
    print_row("statistic of horizontal-visibility, n = 1,000,000; ts2vg", *durations)


def main():
    sections = {
        "transformer": benchmark_transformer,
        "windows": benchmark_windows,
        "tests": benchmark_tests,
        "threads": benchmark_threads,
        "statistics": benchmark_statistics,
        "bands": benchmark_bands,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", choices=sections)
    parser.add_argument("--baseline", metavar="DIRECTORY")
    parser.add_argument(
        "--cpu-time",
        dest="clock",
        action="store_const",
        const=time.process_time,
        default=time.perf_counter,
        help="for a busy machine; threads are always timed by the wall clock",
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    with threadpool_limits(1):
        for name in arguments.sections or sections:
            sections[name](arguments, partial(measure_median_times, clock=arguments.clock))


if __name__ == "__main__":
    main()
