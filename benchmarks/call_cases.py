"""The cases of `benchmarks.calls`: for each name, a function from the `Inputs` to the call's arguments."""

from functools import partial

import numpy as np

import arrowts
from arrowts import studies, video
from arrowts.classification.registry import METHODS
from arrowts.reversibility.measures import NAMED_MEASURES

CLIP_SIMULATORS = ("bouncing_ball", "rolling_balls", "shaky_clip", "wandering_discs")


def bind(*arguments, **options):
    return arguments, options


def share_arguments(names, make_arguments):
    return dict.fromkeys(names.split(), make_arguments)


def compute_cubed_steps(x):
    return np.mean(np.diff(x) ** 3)


def bind_measure(name, data):
    measure = NAMED_MEASURES[name]
    return bind(data.matrix if measure.joint else data.states if measure.symbolic else data.intervals, name)


def bind_video_method(name, data):
    return bind(data.long_frames if name == "ar-tracks" else data.frames, name)


DIRECTION_CASES = {
    **{f"direction:{n}": lambda d, n=n: bind(d.x, n) for n, method in METHODS.items() if method.series},
    **{
        f"direction:{n}, video": partial(bind_video_method, n)
        for n, method in METHODS.items()
        if method.video
    },
    "direction:channels": lambda d: bind(d.recording),
    "direction:joint": lambda d: bind(d.recording, "likelihood", joint=True),
    "direction:arma": lambda d: bind(d.x, "likelihood", model="arma"),
    "direction:function": lambda d: bind(d.x, compute_cubed_steps),
    "evaluate": lambda d: bind("likelihood", d.items),
    "ArrowClassifier.fit": lambda d: bind(arrowts.ArrowClassifier(cache=False), d.items),
    "ArrowClassifier.predict": lambda d: bind(d.estimator, d.items),
    "ArrowClassifier.explain": lambda d: bind(arrowts.load_model("flow-words"), d.frames),
    "ArrowClassifier.save": lambda d: bind(d.estimator, d.directory / "saved.npz"),
    "load_model": lambda d: bind(d.model_file),
    "load_dataset": lambda d: bind(d.study),
    "track_tests": lambda d: bind(arrowts.Video(d.long_frames)),
    "vote_map": lambda d: bind([d.track_tests] * d.item_count, [1] * d.item_count, [0.05, 0.1], [1, 4]),
    "Verdict.to_frame": lambda d: bind(d.verdict),
}
REVERSIBILITY_CASES = {
    **{f"irreversibility:{name}": partial(bind_measure, name) for name in NAMED_MEASURES},
    "irreversibility:channels": lambda d: bind(d.recording),
    "irreversibility:windows": lambda d: bind(d.recording, window=2),
    "irreversibility:bands": lambda d: bind(d.recording, band=["alpha", "beta"]),
    "irreversibility:function": lambda d: bind(d.x, compute_cubed_steps),
    "irreversibility:iaaft": lambda d: bind(d.x[:5000], "skewness", null="iaaft", resamples=19),
    "Irreversibility.to_frame": lambda d: bind(d.window_test),
    **share_arguments("measure statistic", lambda d: bind(d.x, "ordinal")),
    "IrreversibilityFeatures.fit_transform": lambda d: bind(arrowts.IrreversibilityFeatures(), d.epochs),
    "compare": lambda d: bind(*d.groups, "skewness"),
    "compare:table": lambda d: bind(d.table, by="task", paired=True),
    "lead_lag": lambda d: bind(d.recording),
    "entropy_production:continuous": lambda d: bind(d.beads),
    "entropy_production:states": lambda d: bind(d.states),
    "entropy_production:channels": lambda d: bind(d.recording),
    "entropy_production:windows": lambda d: bind(d.recording, "gaussian", window=2),
}
FILE_CASES = {
    "read": lambda d: bind(d.csv),
    "read:video": lambda d: bind(d.clip_file),
    "read_results": lambda d: bind(d.table),
    "batch": lambda d: bind(d.study, progress=False),
    "report.write": lambda d: bind({"recording": d.recording}, d.directory / "report.html"),
}
STATISTICS_CASES = {
    **share_arguments("linear.fit_ar linear.fit_arma linear.fit_noncausal_ar", lambda d: bind(d.x)),
    "linear.fit_var": lambda d: bind(d.matrix),
    "stats.c_n": lambda d: bind(np.linspace(-0.9, 0.9, d.n), 4),
    "stats.c_nm": lambda d: bind(np.linspace(-0.9, 0.9, d.n), 2, 1),
    "stats.cumulant": lambda d: bind(d.x, 4),
    "stats.product_cumulant": lambda d: bind(d.x[1:], d.x[:-1], 2, 2),
    "stats.hsic": lambda d: bind(d.x[1:], d.x[:-1]),
    "stats.hsic:vectors": lambda d: bind(d.matrix[:, :2], d.matrix[:, 2:4]),
    "stats.hsic:permutation": lambda d: bind(d.x[1:], d.x[:-1], method="permutation", permutations=99),
    **share_arguments("stats.jarque_bera stats.kl_to_gaussian stats.mmd_to_gaussian", lambda d: bind(d.x)),
    "stats.mask_ectopic_beats": lambda d: bind(d.intervals),
    "stats.surrogate": lambda d: bind(d.x, "iaaft"),
}
SIMULATE_CASES = {
    **share_arguments(
        "bilinear binary_map bubble garch inarch logistic_map lorenz mackey_glass symmetric_markov "
        "threshold_ar van_der_pol",
        lambda d: bind(d.n),
    ),
    **dict.fromkeys(CLIP_SIMULATORS, lambda d: bind(d.frame_count, d.shape)),
    "ar": lambda d: bind([0.5, -0.3], d.n),
    "arma": lambda d: bind([0.5], [0.4], d.n),
    "power_ar": lambda d: bind(0.6, 1.4, d.n),
    "var": lambda d: bind(0.4 * np.eye(4) + 0.1, d.n),
    "noncausal_ar": lambda d: bind(0.3, 0.7, d.n),
    "noise": lambda d: bind("t5", d.n),
    "signed_power": lambda d: bind(d.choose(1.5, 20)),
    "bead_spring": lambda d: bind([8, 4, 1], d.n),
    "driven_ring": lambda d: bind(6, d.n),
    "flashing_ratchet": lambda d: bind(1.5, d.n),
    "tilted_potential": lambda d: bind(2.0, d.n),
}
# The functions of `studies` that `plot.slides` draws, from the same arguments.
SLIDE_CASES = {
    **share_arguments("binary_map markov_chains", lambda d: bind(d.choose(1000, 20_000))),
    **share_arguments("cumulant_ratios gaussian_distances", lambda d: bind(n=d.choose(400, 5000), runs=2)),
    **share_arguments("accuracy_by_phi accuracy_by_r", lambda d: bind(runs=d.choose(2, 20), progress=False)),
    "residual_densities": lambda d: bind(n=2 * d.n),
    "accuracy_by_length": lambda d: bind([d.recording], lengths=[100, 400], segments=2, progress=False),
}
STUDIES_CASES = {
    **SLIDE_CASES,
    **share_arguments("coverage_curve reliability", lambda d: bind(d.verdicts)),
    **share_arguments("lag_profile residuals", lambda d: bind(d.x)),
    "ramsey_rothman": lambda d: bind(d.x[:5000], resamples=99),
    "cumulant_optima": lambda d: bind(range(3, d.choose(5, 12))),
    "optima": lambda d: bind(d.sweep_table),
    "heart_rate_asymmetry": lambda d: bind(d.intervals),
    "insideout": lambda d: bind(d.recording, 5),
    "sweep": lambda d: bind("garch", {"n": [200, 600]}, "omnibus", runs=d.choose(4, 40), progress=False),
    "telling_moment": lambda d: bind(d.frames, seconds=0.3),
}
VIDEO_CASES = {
    **share_arguments("as_recording camera_path shots", lambda d: bind(arrowts.Video(d.frames))),
    "picture_area": lambda d: bind(d.frames),
    **share_arguments("corners pyramid", lambda d: bind(d.pair[0])),
    **share_arguments("flow register", lambda d: bind(*d.pair)),
    "track": lambda d: bind(*d.pair, d.points),
    "trajectories": lambda d: bind(arrowts.Video(d.long_frames)),
    "fit_camera": lambda d: bind(d.points, video.track(*d.pair, d.points).points, d.pair[0].shape),
    "motion_descriptors": lambda d: bind(d.field),
    "divergence": lambda d: bind(d.descriptors),
    "motion_regions": lambda d: bind(d.difference, 3, 0.05),
    "splits_and_merges": lambda d: bind(*(video.motion_regions(d.difference, r, 0.05) for r in (2, 4))),
}
PLOT_CASES = {
    **{f"slides.{name}": case for name, case in SLIDE_CASES.items()},
    **share_arguments("lag_plot residual_lags residuals", lambda d: bind(d.x)),
    **share_arguments("cues parts result", lambda d: bind(d.verdict)),
    **share_arguments("coverage reliability", lambda d: bind(d.verdicts)),
    **share_arguments("comparison differences", lambda d: bind(d.comparison)),
    **share_arguments("effects topomap", lambda d: bind(d.test)),
    **share_arguments("contributions currents entropy", lambda d: bind(d.dissipation)),
    **share_arguments("descriptors flow flow_words frames masks tracks", lambda d: bind(d.frames)),
    "series": lambda d: bind(d.recording),
    "scales": lambda d: bind(arrowts.direction(d.x)),
    "timeline": lambda d: bind(arrowts.direction(np.r_[(x := d.make_series(d.n + 2000)), x[::-1] * 0.9])),
    "channel_map": lambda d: bind(d.window_test),
    "lead_lag": lambda d: bind(arrowts.lead_lag(d.recording)),
    "rates": lambda d: bind(arrowts.entropy_production(d.recording, "gaussian", window=2)),
    "bicovariances": lambda d: bind(studies.ramsey_rothman(d.x[:1000], d.choose(3, 10), resamples=19)),
    "insideout": lambda d: bind(studies.insideout(d.recording)),
    "lag_profile": lambda d: bind(studies.lag_profile(d.x[:2000], lags=d.choose(5, 50))),
    "sweep": lambda d: bind(d.sweep_table),
    "evidence": lambda d: bind(studies.telling_moment(d.frames, seconds=0.3)),
    "glyph": lambda d: bind(d.descriptors[0]),
    "divergence_operator": lambda _: bind(),
    "track_residuals": lambda d: bind(d.long_frames),
    "vote_map": lambda d: bind([d.track_tests] * d.item_count),
}
COMMAND_CASES = {
    **share_arguments("direction irreversibility entropy-production", lambda d: bind(d.csv)),
    "direction:video": lambda d: bind(d.clip_file),
    "train": lambda d: bind(d.study, "--out", d.directory / "trained.npz", "--cache", d.directory / "cache"),
    "evaluate": lambda d: bind(d.study, "--method", "likelihood"),
    "compare": lambda d: bind(d.table, "--by", "task", "--paired"),
    "simulate": lambda d: bind("garch", "--set", f"n={d.n}", "--out", d.directory / "x.csv", "--overwrite"),
    "report": lambda d: bind(d.csv, "--out", d.directory / "page.html"),
}
CASES = {
    prefix + name: case
    for prefix, cases in [
        ("", DIRECTION_CASES | REVERSIBILITY_CASES | FILE_CASES | STATISTICS_CASES),
        ("simulate.", SIMULATE_CASES),
        ("studies.", STUDIES_CASES),
        ("video.", VIDEO_CASES),
        ("plot.", PLOT_CASES),
        ("arrowts ", COMMAND_CASES),
    ]
    for name, case in cases.items()
}
