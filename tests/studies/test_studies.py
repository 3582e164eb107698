"""The studies, compared with theory and with reference loops."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import arrowts
from arrowts import InputError, simulate, studies
from arrowts._utils.arrays import as_seed
from tests.support.helpers import make_shaky_frames

RULES = ["hsic", "cumulant", "mmd", "kl", "prediction", "likelihood"]
GRID = {"coef": [0.3, 0.6], "n": 120, "noise": "laplace"}


def compute_expected_ratio(phi, n, m):
    """Return c_nm from the MA(infinity) weights of the reversed residual and of the next sample."""
    lags = np.arange(2000)
    residual, sample = np.r_[-phi, (1 - phi**2) * phi**lags], np.r_[1, phi ** (lags + 1)]
    return np.sum(residual**n * sample**m)


def test_measured_cumulant_ratios_match_theory_within_their_errors():
    table = studies.cumulant_ratios([-0.8, -0.4, 0.2, 0.618, 0.9], runs=30)
    expected = np.array([compute_expected_ratio(row.phi, row.n, row.m) for row in table.itertuples()])
    assert_allclose(table.theory, expected, atol=1e-12)
    z = (table.ratio - expected) / table.error
    assert table.error.max() < 0.02
    assert np.abs(z).max() < 3.5
    assert 0.5 < np.sqrt(np.mean(z**2)) < 1.6  # the standard errors are not overestimated


def test_accuracy_is_one_half_on_gaussian_noise():
    table = studies.accuracy_by_r([1.0, 2.0], runs=400).set_index("r")
    assert np.abs(table.accuracy[1.0] - 0.5).max() < 3 * 0.5 / 400**0.5
    assert table.coverage[1.0].max() <= 0.05
    assert table.accuracy[2.0].min() > 0.95


def test_cumulant_optima_match_known_values():
    table = studies.cumulant_optima([3, 4, 6, 8, 500])
    assert table.phi.round(4).tolist()[:4] == [0.6465, 0.6436, 0.6316, 0.6271]
    assert abs(table.c_n[0]) < 1e-6
    assert 0 < table.above_golden.iloc[-1] < 2e-4


def test_distance_ratios_are_minimal_near_the_theoretical_optimum():
    table = studies.gaussian_distances(np.arange(0.44, 0.85, 0.1), noise="uniform", runs=4)
    kurtosis = table[table.distance == "cumulant"]
    assert_allclose(kurtosis.forward, 1.2, atol=0.02)
    assert_allclose(kurtosis.ratio, [compute_expected_ratio(phi, 4, 0) for phi in kurtosis.phi], atol=0.03)
    assert_allclose(studies.optima(table).phi, 0.64)


def test_optima_separate_signs_and_take_the_median_of_ties():
    accuracy = np.array([0.9, 0.6, 1.0, 0.7, 0.8, 0.8, 0.8, 0.78])
    table = pd.DataFrame(
        {"phi": [-0.4, -0.2, 0, 0.1, 0.2, 0.3, 0.4, 0.5], "accuracy": accuracy, "method": "m"}
    )
    best = studies.optima(table.assign(accuracy_high=accuracy + 0.05))
    assert best[["phi", "phi_low", "phi_high"]].to_numpy().tolist() == [[-0.4, -0.4, -0.4], [0.3, 0.2, 0.5]]


def test_densities_match_the_noise_and_the_theoretical_kurtosis():
    table = studies.residual_densities(noise="laplace").query("phi == 0")
    distribution = stats.laplace(scale=0.5**0.5)
    assert_allclose(
        table.density, (distribution.cdf(table.z + 0.05) - distribution.cdf(table.z - 0.05)) / 0.1, atol=0.015
    )
    assert_allclose(table.gaussian, stats.norm.pdf(table.z))
    for phi, histogram in studies.residual_densities(noise="uniform").groupby("phi"):
        assert_allclose(
            0.1 * histogram.density @ histogram.z**4 - 3, -1.2 * compute_expected_ratio(phi, 4, 0), atol=0.03
        )


def test_binary_map_and_markov_chains_match_theory():
    errors = studies.binary_map()
    assert_allclose(errors.best, [1 / 16, 0], atol=1e-12)
    assert_allclose(errors.linear, 1 / 16, rtol=0.03)
    chain, linear = studies.markov_chains(20_000, 0.25).itertuples()
    assert chain.rank_correlation == pytest.approx(0.25, abs=0.025)
    assert chain.skewness == pytest.approx(2, abs=0.2)
    assert linear.pvalue < 0.01 < 0.05 < chain.pvalue


@pytest.mark.parametrize("options", [{}, {"order": 2}])
def test_sweep_matches_a_reference_loop(options):
    table = studies.sweep("ar", GRID, [*RULES, "auto"], runs=12, rng=3, **options)
    assert len(table) == 14
    for row in table.itertuples():
        seeds = (np.random.default_rng([as_seed(3), run]) for run in range(12))
        realisations = (simulate.ar(row.coef, 120, noise="laplace", rng=seed) for seed in seeds)
        verdicts = [arrowts.direction(x, row.method, **options) for x in realisations]
        directions = [verdict.direction for verdict in verdicts if verdict.direction != "undecided"]
        correct_count = sum(verdict.score > 0 for verdict in verdicts)
        precision = directions.count("forward") / len(directions) if directions else np.nan
        assert_allclose(
            [row.accuracy, row.coverage, row.precision], [correct_count / 12, len(directions) / 12, precision]
        )
        wilson = stats.binomtest(correct_count, 12).proportion_ci(method="wilson")
        assert_allclose([row.accuracy_low, row.accuracy_high], wilson, atol=1e-4)


def test_methods_receive_copies_of_the_same_realisations():
    received = {"a": [], "b": []}

    def make_spy(name):
        def method(x):
            received[name].append(x.copy())
            x[:] = 0
            return 1.0

        return method

    table = studies.sweep("ar", GRID, {name: make_spy(name) for name in received}, runs=6)
    assert np.array_equal(received["a"], received["b"])
    assert len(np.unique(received["a"][::2], axis=0)) == 12
    assert np.array_equal(received["a"][1::2], np.flip(received["a"][::2], axis=1))
    assert table.accuracy.tolist() == [0.5] * 4  # a constant prediction scores 50%


def test_rows_are_independent_of_jobs_and_other_grid_points():
    noise = {"noise": {"peaked": simulate.signed_power(1.5)}}
    serial = studies.sweep("ar", GRID | noise, runs=70)
    pd.testing.assert_frame_equal(
        serial, studies.sweep("ar", GRID | noise, runs=70, jobs=2), check_exact=True
    )
    single_point = studies.sweep("ar", GRID | noise | {"coef": 0.6}, "mmd", runs=70)
    assert single_point.iloc[0].equals(serial.iloc[-1])


def test_a_sweep_on_dask():
    distributed = pytest.importorskip("distributed")
    with distributed.Client(
        processes=False, n_workers=1, threads_per_worker=1, dashboard_address=None
    ) as client:
        on_cluster = studies.sweep("ar", GRID, runs=4, client=client)
    pd.testing.assert_frame_equal(on_cluster, studies.sweep("ar", GRID, runs=4))


def test_a_sweep_shows_progress_in_a_terminal(monkeypatch, capsys):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("TERM", "xterm")
    studies.sweep("ar", GRID, "mmd", runs=2, progress=False)
    assert capsys.readouterr() == ("", "")
    studies.sweep("ar", GRID, "mmd", runs=2)
    assert "4/4" in capsys.readouterr().err


def test_a_process_may_be_annotated_with_names_that_are_not_imported():
    def process(n, rng: Generator):  # noqa: F821
        return simulate.ar(0.6, n, noise="uniform", rng=rng)

    assert studies.sweep(process, {"n": 1000}, "hsic", runs=4).accuracy[0] == 1


def test_sweep_accepts_tests_clips_multichannel_and_custom_processes():
    grid = {"coef": 0.6, "n": 400, "noise": ["gaussian", stats.expon()]}
    power = studies.sweep("ar", grid, "skewness", runs=20)
    assert power.noise.tolist() == ["gaussian", "expon()"]
    assert power.accuracy.isna().all()
    assert power.coverage[0] <= 0.15 < 0.9 < power.coverage[1]
    grid = {"frames": 30, "shape": [(60, 80)], "readout": 0.9}
    assert studies.sweep("shaky-clip", grid, "rolling-shutter", runs=2).accuracy[0] == 1
    grid = {"coef": [np.eye(2) / 2], "n": 500, "noise": "uniform"}
    assert studies.sweep("var", grid, "mmd", runs=4).accuracy[0] == 1
    for stationary in (False, True):
        flat = studies.sweep(lambda rng: np.ones(50), {}, runs=2, stationary=stationary)
        assert (flat.accuracy.tolist(), flat.coverage.sum()) == ([0.5] * 3, 0)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"process": "noise"}, "process must be one of"),
        ({"grid": {"phi": 0.5, "n": 50}}, "takes coef, n, noise"),
        ({"grid": GRID | {"n": []}}, "no value of n"),
        ({"grid": GRID | {"n": 5}}, "at least 20 samples"),
        ({"grid": GRID | {"coef": 1.0}}, "not stationary"),
        ({"grid": GRID | {"rng": 1}}, "rng is the seed"),
        ({"grid": {"runs": 1}}, "column of the result"),
        ({"grid": [1]}, "grid must be a dict"),
        ({"methods": []}, "at least one"),
        ({"methods": ["mmd", "mmd"]}, "no duplicate labels"),
        ({"methods": "nope"}, "method must be one of"),
        ({"methods": "soe"}, "does not take a series"),
        ({"methods": lambda x: "forward"}, "must return a Verdict"),
        ({"runs": 0}, "runs must be"),
        ({"oder": 1}, "an option must be one of"),
    ],
)
def test_invalid_sweep_arguments_raise_a_specific_error(overrides, message):
    with pytest.raises(InputError, match=message):
        studies.sweep(**{"process": "ar", "grid": GRID, "runs": 2} | overrides)


def test_segments_span_no_gap_and_groups_widen_the_interval():
    x, received = np.arange(1000.0), []
    x[450] = np.nan

    def score_trend(segment):
        received.append(np.sort(segment))
        return (segment[-1] - segment[0]) * np.sign(segment.sum())

    table = studies.accuracy_by_length([x], [200, 600], score_trend)
    assert table[["length", "runs", "accuracy"]].to_numpy().tolist() == [[200, 4, 1]]
    assert [(segment[0], segment[-1]) for segment in received[::2]] == [
        (0, 199),
        (200, 399),
        (451, 650),
        (651, 850),
    ]
    ungrouped, grouped = (
        studies.accuracy_by_length([x] * 8, [200], score_trend, groups=g) for g in (None, [0, 1] * 4)
    )
    assert grouped.accuracy_low[0] < ungrouped.accuracy_low[0]
    with pytest.raises(InputError, match="as long as"):
        studies.accuracy_by_length([x], [600])


def test_accuracy_increases_with_segment_length_on_seizure_eeg(corpus):
    with np.load(corpus / "series" / "eeg_bonn.npz") as arrays:
        seizures = [arrays[key] for key in sorted(arrays) if key.upper().startswith("S")][:30]
    short, long = studies.accuracy_by_length(seizures, [100, 2000], "cumulant", segments=2).itertuples()
    assert long.accuracy_low > max(0.5, short.accuracy)


def test_calibrated_probabilities_lie_on_the_diagonal(rng):
    probabilities = rng.random(20_000)
    verdicts = [
        arrowts.Verdict("undecided", probability - 0.5, "", probability) for probability in probabilities
    ]
    directions = np.where(rng.random(len(probabilities)) < probabilities, "forward", "backward")
    table = studies.reliability(verdicts, directions)
    assert_allclose([table.confidence, table.accuracy], [np.linspace(0.55, 0.95, 5)] * 2, atol=0.025)
    curve = studies.coverage_curve(verdicts, directions).query("coverage > 0.1")
    assert_allclose(curve.accuracy, 1 - curve.coverage / 4, atol=0.015)
    with pytest.raises(InputError, match="no probability"):
        studies.reliability([arrowts.Verdict("forward", 1.0, "")])


def test_reliability_excludes_verdicts_without_a_probability():
    verdicts = [
        arrowts.Verdict("undecided", *fields) for fields in [(1, "", 0.75), (-1, "", None), (-1, "", 0.25)]
    ]
    table = studies.reliability(verdicts)
    assert table[["confidence", "items", "accuracy"]].to_numpy().tolist() == [[0.75, 2, 0.5]]


def test_residuals_recover_the_noise_from_a_non_constant_excerpt():
    x = simulate.ar(0.6, 3000, noise="uniform")
    table = studies.residuals(np.r_[np.zeros(3000), x, np.full(4000, np.nan)], order=1, longest=3000)
    forward, backward = (table[table.direction == direction] for direction in ("forward", "backward"))
    assert np.corrcoef(forward.residual, x[1:] - 0.6 * x[:-1])[0, 1] > 0.999
    assert np.corrcoef(backward.previous, x[:0:-1])[0, 1] > 0.999
    with pytest.raises(InputError, match="constant"):
        studies.residuals(np.ones(100))


@pytest.mark.slow
def test_telling_moment_localises_the_evidence():
    moving = make_shaky_frames(20)
    static = np.clip(moving[0] + np.random.default_rng(0).normal(0, 1, (40, *moving.shape[1:])), 0, 255)
    clip = arrowts.Video(np.concatenate([np.rint(static).astype(np.uint8), moving]))
    forward, backward = (studies.telling_moment(video, seconds=0.5) for video in (clip, clip.reversed()))
    assert forward.verdict == arrowts.direction(clip)
    assert forward.frames.start >= 38
    assert abs(backward.frames.stop - (60 - forward.frames.start)) <= 1
    assert forward.evidence.sum() > 0 > backward.evidence.sum()
    assert studies.telling_moment(moving, "rolling-shutter").verdict.method == "rolling-shutter"
