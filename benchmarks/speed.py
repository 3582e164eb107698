"""arrowts beside its peers, interleaved, warm and on one thread. It needs the `bench` extra.

Usage: python -m benchmarks.speed [core] [measures] [video] [files] [growth] [start]
"""

import importlib
import os
import subprocess
import sys
import tempfile
import warnings
from functools import partial
from itertools import pairwise
from pathlib import Path

import av
import cv2
import edfio
import numpy as np
import ordpy
from lingam.hsic import hsic_test_gamma
from scipy import ndimage
from scipy.stats import gmean
from statsmodels.tsa.api import VAR
from statsmodels.tsa.ar_model import ar_select_order
from statsmodels.tsa.arima.model import ARIMA
from threadpoolctl import threadpool_limits

import arrowts
from arrowts import linear, simulate, stats
from benchmarks.peer_measures import MEASURES
from benchmarks.timing import measure_median_times
from tests.reference import flows
from tests.support import corpus

DIS = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
# Our `diks` subsamples longer series, which would bias the comparison. LocalCC needs 75 GiB at full length.
MAX_LENGTHS = {"Diks": 3000, "LocalCC": 10_000}


def compare_times(label, arrowts_call, peer_call, remark=""):
    arrowts_time, peer_time = measure_median_times(arrowts_call, peer_call)
    times = f"{1e3 * arrowts_time:10.4g} ms {1e3 * peer_time:10.4g} ms"
    print(f"{label:48} {times} {peer_time / arrowts_time:7.1f}x  {remark}", flush=True)
    return peer_time / arrowts_time


def load_real_series(n):
    """Bonn's EEG, end to end, or nothing without the corpus."""
    if not corpus.ROOT.is_dir():
        return {}
    with np.load(corpus.ROOT / "series" / "eeg_bonn.npz") as arrays:
        return {
            "EEG": np.concatenate([arrays[key] for key in arrays.files[: n // 4000 + 1]])[:n].astype(float)
        }


def benchmark_core():
    for n in (500, 2000, 5000):
        pairs = {"noise": np.random.default_rng(n).normal(size=(2, n, 1))}
        pairs |= {name: (np.diff(x)[:, None], x[:-1, None]) for name, x in load_real_series(n + 1).items()}
        for name, (x, y) in pairs.items():
            compare_times(
                f"HSIC, n = {n:,}, {name}", partial(stats.hsic, x, y), partial(hsic_test_gamma, x, y)
            )
    series = {
        "simulated": simulate.arma([0.5, -0.3], [0.4, 0.3], 10_000, noise="laplace")
    } | load_real_series(10_000)
    for name, x in series.items():
        compare_times(f"AR order search, {name}", partial(linear.fit_ar, x), partial(ar_select_order, x, 20))
        exact, fit = ARIMA(x, order=(2, 0, 2)).fit(), linear.fit_arma(x)
        gap = np.abs((np.r_[fit.coef, fit.ma] - exact.params[1:5]) / exact.bse[1:5]).max()
        peer = lambda x=x: ARIMA(x, order=(2, 0, 2)).fit()  # noqa: E731
        compare_times(
            f"ARMA(2, 2), {name}", partial(linear.fit_arma, x), peer, f"{gap:.2f} standard errors apart"
        )
    channels = simulate.var(0.5 * np.eye(8) + 0.03, 10_000)
    compare_times(
        "VAR order search", partial(linear.fit_var, channels), lambda: VAR(channels).fit(10, ic="bic")
    )


def benchmark_measures():
    for n in (1000, 100_000):
        ratios = []
        for peer, method in MEASURES.items():
            peer_call = importlib.import_module(f"irreversibility.Metrics.{peer}").GetStatistic
            size = min(n, MAX_LENGTHS.get(peer, n))
            x = load_real_series(size).get("EEG", simulate.ar(0.6, size, noise="t5"))
            arrowts_call = partial(arrowts.statistic, x, method, **{"scales": 1} if method == "costa" else {})
            ratios.append(compare_times(f"{method}, n = {size:,}", arrowts_call, partial(peer_call, x)))
        print(f"n = {n:,}: minimum {min(ratios):.1f}x, geometric mean {gmean(ratios):.1f}x")
    x = simulate.ar(0.6, 100_000, noise="t5")
    compare_times(
        "Ordinal patterns", partial(arrowts.statistic, x, "ordinal"), partial(ordpy.ordinal_distribution, x)
    )


def benchmark_video():
    pairs = {
        "motorcycle": flows.load_motorcycle_pair,
        "layers": lambda shape: flows.make_layered_pair(shape or (250, 370)),
    }
    for shape in (None, flows.HD):
        for name, pair in pairs.items():
            a, b, truth = pair(shape)
            calls = partial(arrowts.video.flow, a, b), partial(DIS.calc, a, b, None)
            errors = "errors {:.2f} and {:.2f} px".format(
                *(flows.compute_end_point_error(f(), truth) for f in calls)
            )
            compare_times(f"Dense flow, {a.shape[1]} x {a.shape[0]}, {name}", *calls, errors)
    for name, pair in pairs.items():
        a, b, truth = pair((360, 640))
        points = arrowts.video.corners(a, 640)[:500].astype(np.float32)
        ends = points + np.transpose(
            [ndimage.map_coordinates(t, points.T[::-1], order=0) for t in truth.transpose(2, 0, 1)]
        )
        calls = (
            lambda a=a, b=b, points=points: arrowts.video.track(a, b, points).points,
            lambda a=a, b=b, points=points: cv2.calcOpticalFlowPyrLK(a, b, points, None)[0],
        )
        errors = (np.nanmedian(np.linalg.norm(call() - ends, axis=1)) for call in calls)
        compare_times(
            f"KLT, {len(points)} points, {name}", *calls, "median errors {:.3f} and {:.3f} px".format(*errors)
        )


def iter_gray_frames(path):
    with av.open(path) as container:
        yield from (frame.to_ndarray(format="gray") for frame in container.decode(video=0))


def run_peters_baseline(path):
    for signal in edfio.read_edf(path).signals:
        x = signal.data[:2000]
        for series in (x, x[::-1]):
            residuals = ar_select_order(series, 20).model.fit().resid
            hsic_test_gamma(residuals[1:, None], series[-len(residuals) : -1, None])


def benchmark_files():
    """These need the corpus."""
    for name in ("ducks_720p.mp4", "cockatoo_720p_444.mp4"):
        path = corpus.ROOT / "video_formats" / name
        arrowts_call = partial(arrowts.direction, path, threads=1)
        flow = lambda path=path: sum(DIS.calc(a, b, None).size for a, b in pairwise(iter_gray_frames(path)))  # noqa: E731
        compare_times(f"Verdict on {name}", arrowts_call, flow)
        compare_times(
            "  against decoding alone", arrowts_call, lambda path=path: sum(1 for _ in iter_gray_frames(path))
        )
    path = corpus.ROOT / "series_formats" / "S001R01.edf"
    compare_times(
        "Verdict on 64 channels of 9,760",
        partial(arrowts.direction, path, threads=1),
        partial(run_peters_baseline, path),
    )


def benchmark_scaling():
    for noise in ("gaussian", "t3"):
        series = [simulate.ar([0.6, -0.2], n, noise=noise) for n in (1000, 100_000, 1_000_000)]
        calls = {
            "stats.hsic": lambda x: stats.hsic(x[1:], x[:-1]),
            "stats.mmd_to_gaussian": stats.mmd_to_gaussian,
            "auto": arrowts.direction,
            "omnibus": arrowts.irreversibility,
        }
        for name, call in calls.items():
            # A shared machine's speed drifts, so each round gives its own ratio.
            rounds = np.array(
                [measure_median_times(*(partial(call, x) for x in series), rounds=1) for _ in range(9)]
            )
            times, ratios = 1e3 * np.median(rounds, axis=0), rounds[:, 2] / rounds[:, 1]
            ratio_text = f"{np.median(ratios):5.1f}-fold ({ratios.min():.1f} to {ratios.max():.1f})"
            print(f"{name:22} {noise:9}", *(f"{t:9.1f} ms" for t in times), ratio_text)


def benchmark_startup():
    def run_python(*arguments, cold=False):
        with tempfile.TemporaryDirectory() as cache:
            environment = os.environ | ({"NUMBA_CACHE_DIR": cache} if cold else {})
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True, env=environment)

    run_direction, samples = (
        partial(run_python, "-m", "arrowts", "direction"),
        Path(__file__).parents[1] / "data",
    )
    calls = {
        "import statsmodels.api": partial(run_python, "-c", "import statsmodels.api"),
        "import scipy.stats": partial(run_python, "-c", "import scipy.stats"),
        "import arrowts": partial(run_python, "-c", "import arrowts"),
        "arrowts --help": partial(run_python, "-m", "arrowts", "--help"),
        "a CSV": partial(run_direction, samples / "sunspots.csv"),
        "a CSV, first run": partial(run_direction, samples / "sunspots.csv", cold=True),
        "a clip": partial(run_direction, samples / "shaky.mp4"),
        "a clip, first run": partial(run_direction, samples / "shaky.mp4", cold=True),
    }
    times = measure_median_times(*calls.values(), rounds=3)
    for name, duration in zip(calls, times, strict=True):
        print(f"{name:24} {duration:6.2f} s {duration / times[0]:5.2f} of the first")


if __name__ == "__main__":
    commands = {
        "core": benchmark_core,
        "measures": benchmark_measures,
        "video": benchmark_video,
        "files": benchmark_files,
        "growth": benchmark_scaling,
        "start": benchmark_startup,
    }
    warnings.simplefilter("ignore")
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        for name in sys.argv[1:] or commands:
            commands[name]()
