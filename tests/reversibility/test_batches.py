"""A series has the same result in any batch, by any route and on any number of threads."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter

import arrowts
from arrowts import InputError, IrreversibilityFeatures, Recording, irreversibility
from arrowts._utils import row_batches
from arrowts.linear import dropouts


def compute_cubed_steps(x):
    return np.mean(np.diff(x) ** 3)


def make_epochs():
    """Return epochs of 5 channels that take every branch of preprocessing."""
    rng, time = np.random.default_rng(0), np.arange(300)
    epochs = lfilter([1], [1, -0.7], rng.exponential(size=(5, 5, 300)))
    epochs[0, 0], epochs[0, 1] = 1.0, np.sin(time / 3)
    epochs[0, 2] += time / 20
    epochs[0, 3] = np.interp(time / 5, time, epochs[0, 3])
    epochs[1, :, 50:70], epochs[1, 2, :30], epochs[1, 3, 200] = np.nan, np.nan, np.inf
    epochs[2] += 4 * np.sin(2 * np.pi * time / 5 + 0.3)
    epochs[3] = np.round(epochs[3])
    epochs[4, 0, 100:160], epochs[4, 1, ::4], epochs[4, 2] = 0.0, np.nan, 1e200 * epochs[4, 2]
    return epochs


EPOCHS = make_epochs()


@pytest.mark.parametrize(
    "method", ["omnibus", "casali", "ordinal", "gaspard", "c1d", "insideout", compute_cubed_steps]
)
@pytest.mark.parametrize("options", [{}, {"rate": 250, "band": ["beta", (0, 60)]}], ids=["plain", "filtered"])
def test_features_equal_the_results_of_each_epoch(method, options):
    epochs = EPOCHS[:4] if callable(method) else EPOCHS  # cubes of 1e200 overflow
    results = [irreversibility(epoch.T, method, resamples=0, **options) for epoch in epochs]
    for field in ("effect", "statistic", "value"):
        expected = [[getattr(leaf, field) for leaf in result.leaves()] for result in results]
        actual = IrreversibilityFeatures(method, value=field, **options).fit_transform(epochs)
        assert_allclose(actual, expected, rtol=1e-9, atol=1e-12, err_msg=field)


@pytest.mark.parametrize("settings", [{"lag": 2, "block": 10, "detrend": False}, {"rng": 5, "stop": 200}])
def test_settings_may_hold_options_of_the_test(settings):
    expected = [
        [part.effect for part in irreversibility(epoch.T, "porta", **settings).parts] for epoch in EPOCHS
    ]
    assert_allclose(
        IrreversibilityFeatures("porta", settings={"porta": settings}).fit_transform(EPOCHS), expected
    )


@pytest.mark.parametrize("method", ["omnibus", "skewness", "ordinal", "natural-visibility", "micro-trends"])
def test_a_channel_has_the_result_of_the_series_alone(method):
    rows = np.concatenate([EPOCHS[0], EPOCHS[3], EPOCHS[4, 2:]])
    for part, row in zip(irreversibility(rows.T, method, resamples=199).parts, rows, strict=True):
        alone = irreversibility(row, method, resamples=199)
        assert (part.pvalue, part.reason) == (alone.pvalue, alone.reason)
        assert_allclose(
            [part.effect, part.value, *part.interval], [alone.effect, alone.value, *alone.interval], 1e-9
        )


def test_threads_and_batch_size_change_nothing(monkeypatch):
    def compute_results(threads):
        features = IrreversibilityFeatures(["omnibus", "ordinal"], threads=threads).fit_transform(EPOCHS)
        test = irreversibility(Recording(np.vstack(EPOCHS[:4]).T, 250), threads=threads)
        return np.r_[features.ravel(), test.pvalue, test.to_frame()[["pvalue", "effect"]].values.ravel()]

    expected = compute_results(1)
    monkeypatch.setattr(row_batches, "MAX_BATCH_SAMPLES", 1000)
    assert_allclose(actual := compute_results(1), expected, rtol=1e-9)
    assert_array_equal(compute_results(3), actual)


def test_array_layout_changes_nothing_and_input_is_kept():
    features, epochs = IrreversibilityFeatures("skewness"), EPOCHS.copy()
    expected = features.fit_transform(epochs)
    assert_array_equal(epochs, EPOCHS)
    epochs.flags.writeable = False
    for variant in (epochs, np.asfortranarray(epochs), epochs.astype(">f8")):
        assert_array_equal(features.transform(variant), expected)


@pytest.mark.parametrize("options", [{}, {"rate": 250, "band": "alpha"}])
def test_an_epoch_without_enough_samples_is_an_error(options):
    epochs = EPOCHS.copy()
    epochs[2, :, 10:] = np.nan
    for data in (epochs, EPOCHS[..., :10]):
        with pytest.raises(InputError, match="at least 20 samples; got 10"):
            IrreversibilityFeatures("skewness", **options).fit_transform(data)


def test_recorded_units_near_overflow_give_the_same_pvalue():
    x = arrowts.simulate.ar(0.6, 300)
    assert irreversibility(1e200 * x, "c1d").pvalue == irreversibility(x, "c1d").pvalue


def test_the_screen_for_dropouts_misses_none(rng, monkeypatch):
    rows = rng.normal(size=(200, 60))
    for row, start, length in zip(
        rows, rng.choice([0, 5, 30, 52], 200), rng.integers(2, 25, 200), strict=True
    ):
        row[start : start + length] = 0.0
    rows[::2, :5], rows[:, 27:29] = np.nan, 1.0
    is_marked = dropouts.screen_for_dropouts(rows)
    monkeypatch.setattr(dropouts, "screen_for_dropouts", lambda rows: [True])
    has_dropout = np.array([len(dropouts.find_dropouts(row)) > 0 for row in rows])
    assert has_dropout.sum() > 50
    assert (~is_marked).sum() > 10
    assert is_marked[has_dropout].all()
