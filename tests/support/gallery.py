"""Every plot, on small inputs. To save them all: python -m tests.support.gallery OUTPUT_DIRECTORY"""

import sys
from functools import cache
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

import arrowts
from arrowts import plot, simulate, studies
from arrowts.classification.rules.ar_tracks import TrackTests
from tests.support import bids_study
from tests.support.helpers import make_ball_frames, make_busy_frames

EDF = "data/simulated.edf"
SPECIAL_CHARACTER_NAMES = ["<b>x</b>", "=1+1", "$x_$", "a\x1b[31m\nb", "_$\\frac$", "long " * 30]


def make_special_character_recording():
    series = [
        simulate.ar(0.6, 600, noise="exponential", rng=seed) for seed in range(len(SPECIAL_CHARACTER_NAMES))
    ]
    return arrowts.Recording(
        [arrowts.Channel(*pair, 100) for pair in zip(SPECIAL_CHARACTER_NAMES, series, strict=True)]
    )


def make_series_with_reversed_segment():
    x = simulate.ar(0.6, 6000, noise="exponential")
    return np.r_[x[:2000], x[3999:1999:-1], x[4000:]]


@cache
def make_evaluation():
    return arrowts.evaluate(
        arrowts.load_model("auto"), [simulate.ar(0.5, 150, noise="gamma", rng=k) for k in range(40)]
    )


def make_track_tests():
    rng = np.random.default_rng(0)
    sizes = rng.integers(2, 60, 20)
    return [TrackTests(np.zeros((n, 2), int), np.zeros(n), *rng.random((2, n)) ** [[3], [5]]) for n in sizes]


def make_groups():
    return ([simulate.ar(0.6, 300, noise=kind, rng=k) for k in range(8)] for kind in ("gamma", "gaussian"))


def make_noise_sweep():
    grid = {"coef": 0.6, "n": [50, 200], "noise": {"$x_$": "uniform", "t5": "t5", "gaussian": "gaussian"}}
    return studies.sweep("ar", grid, ["mmd", "cumulant"], runs=10, order=1, stationary=True)


def make_many_channels():
    return np.random.default_rng(0).exponential(size=(300, 70)).cumsum(axis=1)


@cache
def make_study_comparison():
    table = bids_study.make_table(bands=("delta", "theta", "alpha", "beta", "gamma"))
    return arrowts.compare(
        table, by="task", groups=("task", "rest"), paired=True, correction="cluster", resamples=199
    )


PLOTS = {
    "series": lambda ax: plot.series(make_special_character_recording(), ax=ax),
    "long series": lambda ax: plot.series(simulate.ar(0.999, 300_000), ax=ax),
    "lag plot": lambda ax: plot.lag_plot("data/sunspots.csv", 2, ax=ax),
    "residuals": lambda ax: plot.residuals(EDF, "Sim 3", ax=ax),
    "residual lags": lambda ax: plot.residual_lags(simulate.ar(0.6, 2000, noise="uniform"), ax=ax),
    "families": lambda ax: arrowts.direction("data/sunspots.csv").plot(ax=ax),
    "scales": lambda ax: arrowts.direction("data/sunspots.csv").plot(ax=ax),
    "cues": lambda ax: arrowts.direction(make_ball_frames(0)).plot("cues", top=10, ax=ax),
    "parts": lambda ax: arrowts.direction(make_special_character_recording(), "mmd").plot(ax=ax),
    "many parts": lambda ax: arrowts.direction(make_many_channels(), "cumulant").plot(ax=ax),
    "timeline": lambda ax: arrowts.direction(make_series_with_reversed_segment()).plot(ax=ax),
    "evidence": lambda ax: studies.telling_moment(make_ball_frames(0), seconds=0.4).plot(ax=ax),
    "effects": lambda ax: arrowts.irreversibility(make_special_character_recording()).plot(ax=ax),
    "windows": lambda ax: arrowts.irreversibility(EDF, window=4, band=["alpha", "beta"], channels=1).plot(
        ax=ax
    ),
    "channel map": lambda ax: arrowts.irreversibility(make_special_character_recording(), window=2).plot(
        ax=ax
    ),
    "band map": lambda ax: arrowts.irreversibility(EDF, band=["theta", "alpha", "beta"]).plot(ax=ax),
    "lead and lag": lambda ax: arrowts.lead_lag(make_special_character_recording()).plot(ax=ax),
    "many leads": lambda ax: arrowts.lead_lag(make_many_channels(), 2).plot(ax=ax),
    "comparison": lambda ax: arrowts.compare(*make_groups(), "skewness", paired=True).plot(
        paired=True, ax=ax
    ),
    "band comparison": lambda ax: make_study_comparison().bands[-1].plot(ax=ax),
    "differences": lambda ax: make_study_comparison().plot("differences", by="band", ax=ax),
    "scalp comparison": lambda ax: plot.topomap(make_study_comparison(), ax=ax),
    "scalp map": lambda ax: plot.topomap(
        arrowts.irreversibility(bids_study.make_raw("task", 0), "porta"), ax=ax
    ),
    "lag profile": lambda ax: studies.lag_profile("data/sunspots.csv").plot(ax=ax),
    "bicovariances": lambda ax: studies.ramsey_rothman("data/sunspots.csv", order=(2, 0), resamples=99).plot(
        ax=ax
    ),
    "insideout": lambda ax: studies.insideout(make_special_character_recording(), 3).plot(ax=ax),
    "current field": lambda ax: arrowts.entropy_production(simulate.bead_spring([9, 1], 5000)).plot(ax=ax),
    "flux graph": lambda ax: arrowts.entropy_production(simulate.flashing_ratchet(2, 5000)).plot(ax=ax),
    "flux matrix": lambda ax: arrowts.entropy_production(simulate.driven_ring(40, 5000)).plot(ax=ax),
    "entropy by pair": lambda ax: arrowts.entropy_production(
        make_special_character_recording(), "gaussian"
    ).plot("contributions", ax=ax),
    "entropy along time": lambda ax: arrowts.entropy_production(simulate.driven_ring(3, 500)).plot(
        "entropy", ax=ax
    ),
    "entropy by window": lambda ax: arrowts.entropy_production(EDF, band=["alpha", "beta"], window=4).plot(
        ax=ax
    ),
    "sweep": lambda ax: plot.sweep(make_noise_sweep(), ax=ax),
    "reliability": lambda ax: make_evaluation().plot("reliability", ax=ax),
    "coverage": lambda ax: make_evaluation().plot(ax=ax),
    "frames": lambda ax: plot.frames(make_ball_frames(0), 6, ax=ax),
    "flow": lambda ax: plot.flow(make_ball_frames(0), ax=ax),
    "masks": lambda ax: plot.masks(make_ball_frames(0), [2, 12, 30], ax=ax),
    "tracks": lambda ax: plot.tracks(make_ball_frames(0), ax=ax),
    "track residuals": lambda ax: plot.track_residuals(make_busy_frames(), ax=ax),
    "vote map": lambda ax: plot.vote_map(make_track_tests(), ax=ax),
    "flow words": lambda ax: plot.flow_words(make_ball_frames(0), ax=ax),
    "descriptors": lambda ax: plot.descriptors(make_ball_frames(0), ax=ax),
    "divergence": lambda ax: plot.divergence_operator(ax=ax),
    "binary map": lambda ax: plot.slides.binary_map(ax=ax),
    "markov chains": lambda ax: plot.slides.markov_chains(ax=ax),
    "cumulant ratios": lambda ax: plot.slides.cumulant_ratios(n=2000, runs=4, ax=ax),
    "densities": lambda ax: plot.slides.residual_densities(n=50_000, ax=ax),
    "distances": lambda ax: plot.slides.gaussian_distances(n=2000, runs=4, ax=ax),
    "by phi": lambda ax: plot.slides.accuracy_by_phi(runs=10, ax=ax),
    "by r": lambda ax: plot.slides.accuracy_by_r(runs=10, ax=ax),
    "by length": lambda ax: plot.slides.accuracy_by_length([EDF], segments=2, ax=ax),
}


def draw_figure(name):
    figure = Figure(layout="constrained")
    PLOTS[name](figure)
    return figure


if __name__ == "__main__":
    for name in sys.argv[2:] or PLOTS:
        draw_figure(name).savefig(Path(sys.argv[1]) / f"{name}.png")
