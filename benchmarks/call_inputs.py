"""The inputs of `benchmarks.calls`, in two sizes. Each is built when a case first reads it."""

from functools import cached_property

import numpy as np
import pandas as pd

import arrowts
from arrowts import simulate, studies, video
from tests.support.helpers import write_video

SEED, RATE = 8191, 200
CHANNEL_NAMES = "Fz C3 C4 Pz Fp1 Fp2 F3 F4 Cz P3 P4 O1 O2 F7 F8 Oz".split()  # noqa: SIM905


class Inputs:
    """Simulated data, files that hold it, and results that other calls take."""

    def __init__(self, is_large, directory):
        self.is_large, self.directory = is_large, directory
        self.n, self.item_count = self.choose(400, 60_000), self.choose(10, 60)
        self.frame_count, self.shape = self.choose(16, 56), self.choose((72, 96), (216, 288))
        directory.mkdir()

    def choose(self, small, large):
        return large if self.is_large else small

    def make_series(self, n, index=0):
        return simulate.arma([0.7, -0.25], [0.3], n, noise="gamma", rng=SEED + index)

    @cached_property
    def x(self):
        return self.make_series(self.n)

    @cached_property
    def intervals(self):
        return 800 + 40 * self.x

    @cached_property
    def items(self):
        return [self.make_series(self.choose(400, 1500), index) for index in range(self.item_count)]

    @cached_property
    def groups(self):
        return self.items[::2], self.items[1::2]

    @cached_property
    def matrix(self):
        count = self.choose(4, 16)
        coef = 0.5 * np.eye(count) + 0.3 * np.eye(count, k=1)
        return simulate.var(coef, self.choose(800, 12_000), noise="gamma", rng=SEED)

    @cached_property
    def recording(self):
        return arrowts.Recording(
            [arrowts.Channel(name, x, RATE) for name, x in zip(CHANNEL_NAMES, self.matrix.T, strict=False)]
        )

    @cached_property
    def epochs(self):
        count, channel_count = self.choose((4, 3), (80, 16))
        return self.make_series(count * channel_count * 200).reshape(count, channel_count, 200)

    @cached_property
    def beads(self):
        return simulate.bead_spring([8, 1], 5 * self.n, rng=SEED).data

    @cached_property
    def states(self):
        return simulate.driven_ring(5, 5 * self.n, rng=SEED).data

    @cached_property
    def frames(self):
        return np.array(list(simulate.rolling_balls(self.frame_count, self.shape, shake=0.5, rng=SEED).video))

    @cached_property
    def long_frames(self):
        """A clip that is long enough for `ar-tracks`."""
        scene = simulate.wandering_discs(self.choose(56, 100), self.shape, discs=2, rng=SEED)
        return np.array(list(scene.video))

    @cached_property
    def pair(self):
        return tuple(simulate.shaky_clip(2, self.choose((72, 96), (480, 640)), rng=SEED))

    @cached_property
    def points(self):
        return video.corners(self.pair[0], self.choose(30, 600))

    @cached_property
    def field(self):
        return video.flow(*self.pair)

    @cached_property
    def descriptors(self):
        return video.motion_descriptors(self.field)[0]

    @cached_property
    def difference(self):
        return abs(np.subtract(*self.pair, dtype=float)) / 255

    @cached_property
    def csv(self):
        table = pd.DataFrame(
            self.matrix, np.arange(len(self.matrix)) / RATE, CHANNEL_NAMES[: self.matrix.shape[1]]
        )
        table.to_csv(path := self.directory / "recording.csv", index_label="time")
        return path

    @cached_property
    def clip_file(self):
        return write_video(self.directory / "clip.mp4", self.frames, codec="h264", pix_fmt="yuv420p")

    @cached_property
    def study(self):
        (directory := self.directory / "study").mkdir()
        for index, x in enumerate(self.items):
            np.save(directory / f"sub-{index // 2}_task-{'ab'[index % 2]}_eeg.npy", x)
        return directory

    @cached_property
    def table(self):
        arrowts.batch(self.study, "irreversibility", out=(path := self.directory / "t.csv"), progress=False)
        return path

    @cached_property
    def estimator(self):
        return arrowts.ArrowClassifier(cache=False).fit(self.items)

    @cached_property
    def model_file(self):
        self.estimator.save(path := self.directory / "model.npz")
        return path

    @cached_property
    def verdicts(self):
        return list(map(arrowts.direction, self.items))

    @cached_property
    def verdict(self):
        return arrowts.direction(self.recording)

    @cached_property
    def test(self):
        return arrowts.irreversibility(self.recording)

    @cached_property
    def window_test(self):
        return arrowts.irreversibility(self.recording, "skewness", window=2)

    @cached_property
    def comparison(self):
        return arrowts.compare(*self.groups, "skewness")

    @cached_property
    def dissipation(self):
        return arrowts.entropy_production(self.beads)

    @cached_property
    def track_tests(self):
        return arrowts.track_tests(arrowts.Video(self.long_frames))

    @cached_property
    def sweep_table(self):
        return studies.accuracy_by_phi(np.linspace(-0.8, 0.8, self.choose(5, 40)), runs=4, progress=False)
