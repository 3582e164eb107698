"""Heart rate asymmetry, Ramsey and Rothman's table, lag profiles and networks."""

import numpy as np
import pytest
from neurokit2.hrv.hrv_nonlinear import _hrv_nonlinear_poincare_hra as compute_neurokit_indices
from numpy.testing import assert_allclose

import arrowts
from arrowts import InputError, irreversibility, measure, plot, simulate, studies
from arrowts.stats import mask_ectopic_beats
from arrowts.studies.bicovariance import compute_independent_variances
from tests.reference.processes import IRREVERSIBLE
from tests.support.bids_study import OCCIPITAL_CHANNELS, make_raw, make_table
from tests.support.helpers import make_skewed_series

NETWORK = [[0.5, 0, 0], [0.5, 0.4, 0], [0, -0.3, 0.2]]


def simulate_intervals(count=1000):
    return np.rint(800 + 15 * simulate.ar(0.7, count, noise="gamma"))


@pytest.mark.parametrize("scale", [1, 1e-3])
def test_indices_equal_neurokit(scale):
    rr = (simulate_intervals() + np.linspace(0, 200, 1000).round()) * scale
    table, expected = studies.heart_rate_asymmetry(rr), compute_neurokit_indices(rr, out={})
    assert table.value.to_dict() == pytest.approx({name: expected[name] for name in table.index}, rel=1e-10)
    backwards = studies.heart_rate_asymmetry(rr[::-1])
    assert_allclose(table.value + backwards.value, 2 * table.reversible)
    assert_allclose(table.pvalue, backwards.pvalue)
    assert measure(rr, "area-index") == pytest.approx(expected["AI"])


def test_the_slope_index_needs_positive_intervals():
    with pytest.raises(InputError, match="positive intervals"):
        measure(make_skewed_series(), "slope-index")


def test_masking_restores_the_index_and_commutes_with_reversal():
    clean, rr = simulate_intervals(), simulate_intervals()
    rr[-1], rr[300], rr[600:602] = 30_000, 1600, (520, 930)
    assert abs(measure(rr, "guzik") - measure(clean, "guzik")) > 30
    assert measure(rr, "guzik", ectopic=True) == pytest.approx(measure(clean, "guzik"), abs=0.5)
    masked = mask_ectopic_beats(rr)
    assert np.isnan(masked).nonzero()[0].tolist() == [299, 300, 301, 599, 600, 601, 998, 999]
    assert_allclose(mask_ectopic_beats(rr[::-1]), masked[::-1])
    assert irreversibility(rr, "porta", ectopic=0.2).notes[0].startswith("Masked 8 of 1,000 intervals")
    for threshold, message in ((20, "from 0 to under 1"), (0.0, "positive number")):
        with pytest.raises(InputError, match=message):
            irreversibility(rr, ectopic=threshold)


def test_bicovariances_equal_their_definition():
    x = make_skewed_series(400)
    result = studies.ramsey_rothman(x, 4, order=(2, 0), resamples=99)
    residuals = arrowts.linear.fit_ar(x, 2).residuals
    for series, actual in ((x, result.bicovariance), (residuals, result.residual_bicovariance)):
        z = (series - series.mean()) / series.std()
        assert_allclose(
            actual, [np.mean(z[k:] ** 2 * z[:-k] - z[k:] * z[:-k] ** 2) for k in range(1, 5)], atol=1e-4
        )
    assert result.statistic == pytest.approx(np.sum(result.to_frame().z ** 2))


def test_the_variance_of_a_bicovariance_matches_simulation(rng):
    z, lag = rng.gamma(9, size=(40_000, 30)) / 3 - 3, 10
    simulated = np.mean(z[:, lag:] ** 2 * z[:, :-lag] - z[:, lag:] * z[:, :-lag] ** 2, axis=1).var()
    sample = rng.gamma(9, size=30)
    sample = (sample - sample.mean()) / sample.std()
    # The formula is linear in the moments, which are 11/3 and 2/3 for this distribution.
    moment_error = 2 * (11 / 3 - 4 / 9 - np.mean(sample**4) + np.mean(sample**3) ** 2) / 20
    assert compute_independent_variances(sample, np.array([lag])) + moment_error == pytest.approx(
        simulated, rel=0.04
    )


def test_the_residual_test_tells_nonlinear_from_non_gaussian(rng):
    series = (simulate.ar(0.6, 1500), make_skewed_series(), IRREVERSIBLE["threshold AR"](4000, rng))
    results = [studies.ramsey_rothman(x, order=(2, 0), resamples=99) for x in series]
    assert [(r.pvalue <= 0.05, r.residual_pvalue <= 0.05) for r in results] == [(0, 0), (1, 0), (1, 1)]
    with pytest.raises(InputError, match="not stationary"):
        studies.ramsey_rothman(1.02 ** np.arange(200) + rng.normal(0, 0.01, 200), order=(1, 0))


@pytest.mark.parametrize("method", ["porta", "ordinal", lambda x, lag: 1e-9 * np.mean(x[lag:] < x[:-lag])])
def test_a_profile_leaves_its_band_where_the_test_rejects(method):
    x = simulate.ar(0.75, 1500, noise="exponential")
    profile = studies.lag_profile(x, method, 12)
    is_outside = (profile.statistic > profile.null_high) | (profile.statistic < profile.null_low)
    assert is_outside.tolist() == (profile.pvalue <= 0.05).tolist()
    assert 0 < is_outside.sum() < 12
    assert (profile.corrected_pvalue >= profile.pvalue).all()
    if method == "porta":
        assert_allclose(profile.statistic, [100 * np.mean(x[k:] < x[:-k]) for k in range(1, 13)])


def test_insideout_matrices_equal_their_definition():
    x = simulate.var(NETWORK, 2000)
    result = studies.insideout(np.c_[x, np.ones(2000)], [1, 3])
    for lag, matrix in zip((1, 3), result.matrices, strict=True):
        information = -np.log(1 - np.corrcoef(x[:-lag].T, x[lag:].T)[:3, 3:] ** 2) / 2
        assert_allclose(matrix, (information - information.T) ** 2, atol=1e-12)
    assert_allclose(result.values, [measure(x, "insideout", lag=lag) for lag in (1, 3)])
    assert (result.channels, result.notes) == (("0", "1", "2"), ("3: The series is constant.",))
    test = irreversibility(x, "insideout", lag=[3, 1])
    assert (test.value, test.pvalue) == (pytest.approx(result.values.max()), 0.001)
    assert studies.lag_profile(x, "insideout", 2).corrected_pvalue[0] < 0.01


def test_insideout_results_are_compared_by_channel():
    a, b = (
        [studies.insideout(simulate.var(m, 500, rng=k), 2) for k in range(6)]
        for m in (NETWORK, np.eye(3) / 2)
    )
    result = arrowts.compare(a, b)
    assert_allclose(list(result.a.values()), [item.value for item in a])
    assert result.channels[1].a[2] == pytest.approx(a[2].matrices[:, 1].mean())


def test_lead_lag_selects_an_interval_and_a_band():
    x = np.r_[simulate.var(NETWORK, 2000), simulate.var(NETWORK, 2000, rng=1)[::-1]]
    first, second = arrowts.lead_lag(x, rate=100, stop=20), arrowts.lead_lag(x, rate=100, start=20)
    assert_allclose(first.lead, arrowts.lead_lag(x[:2000]).lead)
    assert first.lead[0, 1] > 0 > second.lead[0, 1]
    filtered = arrowts.lead_lag(x, rate=100, stop=20, band="beta")
    assert 0 < filtered.lead[0, 1] != first.lead[0, 1]
    with pytest.raises(InputError, match="Nyquist"):
        arrowts.lead_lag(x, band="beta")


def test_scalp_maps_mark_the_significant_channels_at_the_back():
    comparison = arrowts.compare(make_table(14), by="task", paired=True, correction="max-t", resamples=499)
    alpha, beta = plot.topomap(comparison)
    single = plot.topomap(irreversibility(make_raw("task", 0), "porta"))

    def get_marks(ax):
        return np.vstack([line.get_xydata() for line in ax.lines if line.get_markerfacecolor() == "white"])

    assert len(get_marks(alpha)) == 0
    for ax in (beta, single):
        assert len(marks := get_marks(ax)) == len(OCCIPITAL_CHANNELS)
        assert (marks[:, 1] < -0.05).all()
    assert alpha.images[0].get_clim() == beta.images[0].get_clim()
    assert len(comparison.plot().lines) == 2 + 14  # the groups, and a line for each subject
    assert len(studies.insideout(make_raw("rest", 0)).plot("topomap").images) == 1
    with pytest.raises(InputError, match="pass montage="):
        plot.topomap(irreversibility(simulate.var(NETWORK, 300), "porta"))


def test_topomap_of_sensors_on_one_circle():
    channels = [
        arrowts.Channel(name, simulate.ar(0.6, 300, rng=k)) for k, name in enumerate(["Fz", "C3", "C4", "Pz"])
    ]
    (image,) = plot.topomap(irreversibility(arrowts.Recording(channels), "porta")).images
    assert np.isfinite(image.get_array()[64, 64])
