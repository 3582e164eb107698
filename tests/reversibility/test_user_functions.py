"""A user's function as the statistic of each call that takes a measure."""

from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import arrowts
from arrowts import InputError, direction, irreversibility, simulate, studies
from arrowts.batches.function_identity import describe_callable
from arrowts.reversibility.measures.user_function import compute_block_bounds
from tests.reference.processes import NULLS, OTHER_NULLS
from tests.support.helpers import make_shaky_frames, make_skewed_series
from tests.support.rejection_rates import estimate_rejection_rate, make_pvalue_function


def cube_steps(x, lag=1):
    return np.mean((x[lag:] - x[:-lag]) ** 3)


def count_falls(x):
    return 100 * np.mean(np.diff(x) < 0)


def test_the_value_is_the_function_of_the_recorded_series():
    x = np.rint(800 + 50 * make_skewed_series())
    test = irreversibility(x, cube_steps, lag=2)
    assert (test.value, test.method) == (cube_steps(x, 2), "cube_steps")
    assert irreversibility(x, cube_steps).pvalue == 0.001
    assert arrowts.measure(x, count_falls) == count_falls(x)
    assert arrowts.statistic(x, cube_steps, lag=2) == pytest.approx(test.statistic)


def test_the_statistic_is_the_mean_contrast_of_the_blocks():
    x = make_skewed_series(900)
    blocks = [x[start:stop] for start, stop in compute_block_bounds(900, 9)]
    expected = np.average([count_falls(b) - 50 for b in blocks], weights=list(map(len, blocks)))
    assert irreversibility(x, count_falls, block=100).statistic == pytest.approx(abs(expected))


@pytest.mark.parametrize(("length", "block_count"), [(20, 7), (500, 15), (1001, 31), (5000, 189)])
def test_blocks_are_disjoint_and_symmetric(length, block_count):
    bounds = compute_block_bounds(length, block_count)
    assert len(bounds) == block_count
    assert (np.diff(bounds.ravel()) >= 0).all()
    assert np.array_equal(bounds.ravel(), length - bounds.ravel()[::-1])
    assert np.diff(bounds).sum() > 0.85 * length
    guarded = compute_block_bounds(length, block_count, correlation_time=1000).ravel()
    assert (np.diff(guarded) >= 0).all()
    assert np.array_equal(guarded, length - guarded[::-1])


def test_reversal_units_and_threads_leave_the_pvalue_unchanged():
    x = simulate.var(0.5 * np.eye(3), 801, noise="laplace")
    x[[5, 300, 301]] = np.nan
    test = irreversibility(x, cube_steps, threads=1)
    assert 0.01 < test.pvalue < 1
    for changed in (x[::-1], x * 1e-13, x * 1e6 + 3):
        assert_allclose(
            irreversibility(changed, cube_steps, threads=3).to_frame().pvalue, test.to_frame().pvalue
        )
    assert irreversibility(x[::-1], cube_steps).pvalue == test.pvalue


def test_the_function_sees_no_gap_and_cannot_change_the_input():
    x = make_skewed_series()
    x[700] = np.nan
    before = x.copy()

    def overwrite_input(segment):
        assert np.isfinite(segment).all()
        assert segment.flags.c_contiguous
        value, segment[:] = cube_steps(segment), 0
        return value

    assert irreversibility(x, overwrite_input).pvalue == 0.001
    assert_allclose(x, before)


def test_a_symmetric_function_says_that_it_cannot_show_an_arrow():
    for x in (make_skewed_series(), simulate.var(0.5 * np.eye(2), 500)):
        test, verdict = irreversibility(x, np.var), direction(x, np.var)
        assert (test.pvalue, verdict.direction, verdict.score) == (1, "undecided", 0)
        assert "same value on every block" in test.reason


@pytest.mark.parametrize(
    ("function", "settings", "message"),
    [
        (lambda x: x[500], {}, r"raised IndexError on \d+ samples"),
        (np.diff, {}, "must return one real number"),
        (lambda x: None, {}, "must return one real number"),
        (stats.jarque_bera, {}, "must return one real number"),
        (cube_steps, {"lags": 2}, "unexpected keyword argument 'lags'"),
        (lambda x, y: 0, {}, "must accept a series"),
    ],
)
def test_an_unsuitable_function_gets_a_specific_error(function, settings, message):
    with pytest.raises(InputError, match=message):
        irreversibility(make_skewed_series(), function, **settings)


def test_type_i_error_on_reversible_processes():
    processes = NULLS | OTHER_NULLS
    compute_pvalue = make_pvalue_function(cube_steps, resamples=199)
    rates = [estimate_rejection_rate(compute_pvalue, p, 400, 12, i) for i, p in enumerate(processes.values())]
    assert 0.02 <= np.mean(rates) <= 0.075


def test_direction_scores_the_contrast_and_abstains_on_a_reversible_series():
    x = make_skewed_series(3000)
    forward, backward = direction(x, count_falls), direction(x[::-1], count_falls)
    assert (forward.direction, backward.direction, forward.method) == ("forward", "backward", "count_falls")
    assert forward.score == -backward.score == pytest.approx(count_falls(x) - count_falls(x[::-1]))
    assert direction(simulate.ar(0.6, 3000), count_falls).reason_code == "not_significant"
    parts = direction(np.c_[x, simulate.ar(0.6, 3000), np.ones(3000)], count_falls).parts
    assert [part.direction for part in parts] == ["forward", "undecided", "undecided"]
    with pytest.raises(InputError, match="does not take a video"):
        direction(make_shaky_frames(), count_falls)


def test_compare_and_the_transformer_take_functions():
    a, b = [make_skewed_series(600, k) for k in range(6)], [simulate.ar(0.6, 600, rng=k) for k in range(6)]

    def porta(x):
        return count_falls(x)

    result = arrowts.compare(a, b, porta)
    assert (result.method, result.quantity, result.auc) == ("porta (function)", "effect", 1)
    features = arrowts.IrreversibilityFeatures(
        [cube_steps, "porta"], value="value", settings={"cube_steps": {"lag": 2}}
    )
    assert_allclose(features.fit_transform(np.array(a)), [[cube_steps(x, 2), count_falls(x)] for x in a])
    assert features.get_feature_names_out().tolist() == ["cube_steps 0", "porta 0"]


def test_a_sweep_passes_settings_to_the_measures_that_have_them():
    grid = {"coef": [[0, 0, 0.7]], "n": 1500, "noise": "exponential"}
    methods = ["skewness", cube_steps, "costa"]
    at_lag_1, at_lag_3 = (
        studies.sweep("ar", grid, methods, runs=8, test_functions=True, lag=lag) for lag in (1, 3)
    )
    assert at_lag_1.coverage[:2].max() <= 0.25
    assert at_lag_3.coverage[:2].tolist() == [1, 1]
    assert at_lag_3.accuracy.isna().all()
    with pytest.raises(InputError, match="an option must be one of"):
        studies.sweep("ar", grid, "costa", lag=3)


def test_a_sweep_takes_no_pvalue_for_a_score():
    methods = {
        "name": "porta",
        "number": lambda x: irreversibility(x, "porta").pvalue,
        "scipy": lambda x: stats.binomtest(int(np.sum(np.diff(x) < 0)), len(x) - 1),
        "positive score": count_falls,
    }
    table = studies.sweep(
        "ar", {"coef": 0.6, "n": 1000, "noise": ["gaussian", "exponential"]}, methods, runs=6
    )
    accuracy, coverage = (table[name].to_numpy().reshape(2, 4) for name in ("accuracy", "coverage"))
    assert np.isnan(accuracy[:, :3]).all()
    assert coverage[:, 0].tolist() == coverage[:, 1].tolist()
    assert (coverage[0, :3].max() < 0.4, coverage[1].min(), accuracy[1, 3]) == (True, 1, 1)


def test_reversal_surrogates_keep_the_values_and_add_no_jump():
    x = OTHER_NULLS["low-pass noise"](3000, np.random.default_rng(0))
    y = arrowts.stats.surrogate(x, "reversal")
    assert np.array_equal(np.sort(x), np.sort(y))
    assert 0.2 < np.mean(x != y) < 0.8
    assert np.abs(np.diff(y)).max() < 2 * np.abs(np.diff(x)).max()
    x = make_skewed_series(3000)
    null = [cube_steps(arrowts.stats.surrogate(x, "reversal", rng=k)) for k in range(30)]
    assert abs(np.mean(null)) < 0.2 * cube_steps(x) < cube_steps(x) - max(null)
    with pytest.raises(InputError, match="block applies"):
        arrowts.stats.surrogate(x, "phase", block=10)


def test_the_identity_of_a_function_follows_its_code_and_its_variables():
    def define_function(source, **variables):
        return eval(source, {"np": np, "__name__": "user"} | variables)

    source = "lambda x: np.mean(np.diff(x) ** power)"
    descriptions = [
        describe_callable(function)
        for function in (
            define_function(source, power=3),
            define_function(source, power=3, unused=1),
            define_function(source, power=5),
            define_function(source.replace("mean", "sum"), power=3),
            partial(cube_steps, lag=1),
            partial(cube_steps, lag=2),
        )
    ]
    assert descriptions[0] == descriptions[1]
    assert len(set(map(repr, descriptions))) == 5
