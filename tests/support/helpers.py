import os
import subprocess
import sys
import tracemalloc
from fractions import Fraction
from functools import cache

import av
import numpy as np
from scipy import signal

from arrowts import simulate
from arrowts.classification.registry import METHODS
from arrowts.video.motion_compensation import Band, MotionCompensatedPair

SERIES_METHODS = [name for name, method in METHODS.items() if method.series]
VIDEO_METHODS = [name for name, method in METHODS.items() if method.video]


def make_skewed_series(n=1500, rng=0):
    return simulate.ar([0.6, -0.2], n, noise="exponential", rng=rng)


@cache
def make_shaky_frames(frames=40, shape=(91, 120), **settings):
    pixels = np.array(list(simulate.shaky_clip(frames, shape, **settings)))
    pixels.flags.writeable = False
    return pixels


def make_compensated_pair(rng):
    """Return a motion-compensated pair of 5 x 7 cells, with random bands and motion."""
    bands = [Band(*rng.normal(0, 3, (3, 5 * side, 7 * side)).astype(np.float32)) for side in (8, 4, 4)]
    motion = rng.normal(size=(7, 5, 7)).astype(np.float32)
    motion[-1] = abs(motion[-1]) / 4
    return MotionCompensatedPair(bands, rng.uniform(100, 200), motion)


def write_video(
    path,
    frames,
    *,
    codec="ffv1",
    pix_fmt="gray",
    ticks=None,
    rotation=0,
    source="gray",
    options=None,
    muxing=None,
):
    """Write frames at 30 fps, or with `ticks` as their timestamps in units of 1/30 s."""
    with av.open(path, "w", options=muxing or {}) as container:
        height, width = frames.shape[1:3]
        stream = container.add_stream(
            codec, rate=30, width=width, height=height, pix_fmt=pix_fmt, options=options
        )
        if rotation:
            stream.set_display_rotation(rotation)
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels), source)
            frame.pts, frame.time_base = int(index if ticks is None else ticks[index]), Fraction(1, 30)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def run_python(code, cwd=None, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=os.environ | environment,
        timeout=300,
    )
    assert process.returncode == 0, process.stderr
    return process.stdout.strip()


@cache
def make_ball_frames(seed):
    return np.array(list(simulate.rolling_balls(50, (90, 120), rng=seed).video))


@cache
def make_busy_frames(shape=(91, 120), frames=70, drive="exponential", rng=0):
    """Render moving discs with camera shake and a rolling shutter, so that every video method applies."""
    scene = simulate.wandering_discs(
        frames, shape, discs=2, drive=drive, shake=0.2, readout=0.8 * (drive != "gaussian"), rng=rng
    )
    return np.array(list(scene.video))


def measure_peak_bytes(function):
    function()  # exclude compilation from the measurement
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def make_shot_noise(n=3000, seed=0):
    """Sudden rises and slow decays, which no causal linear model fits."""
    rng = np.random.default_rng(seed)
    shocks = (rng.random(n) < 0.02) * rng.exponential(8, n)
    return signal.lfilter([1], [1, -0.9], shocks) + rng.normal(0, 0.4, n)
