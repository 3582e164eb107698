"""What each rule decides on processes whose direction is known."""

import numpy as np
import pytest
import scipy.stats

import arrowts
from arrowts import simulate
from tests.reference.processes import OTHER_NOISE, SLIDES_NOISE
from tests.support.accuracy import PUBLISHED_METHODS, classify_linear_series, count_forced_choice_errors
from tests.support.helpers import SERIES_METHODS, make_skewed_series


@pytest.mark.parametrize(
    ("noises", "ratio"), [(SLIDES_NOISE, 0.75), (OTHER_NOISE, 1)], ids=["slides", "other"]
)
@pytest.mark.slow
def test_likelihood_has_fewer_errors_than_the_published_rules(noises, ratio):
    errors = count_forced_choice_errors(noises, runs=12).sum()
    assert errors.likelihood < ratio * errors[list(PUBLISHED_METHODS)].min()


@pytest.mark.slow
def test_selective_accuracy_of_auto_on_linear_series():
    models = [([0.6], []), ([0.25], []), ([0.5, -0.3], []), ([0.5], [0.5])]
    totals = classify_linear_series(SLIDES_NOISE | OTHER_NOISE, models, (100, 400), 6)[
        ["right", "wrong"]
    ].sum()
    assert totals.right > 200
    assert totals.wrong <= 0.01 * totals.sum()


@pytest.mark.parametrize("noise", ["uniform", "exponential"])
@pytest.mark.slow
def test_auto_decides_clear_cases(noise):
    assert classify_linear_series({noise: noise}, [([0.6], [])], (1000,), 100).right.mean() >= 0.9


@pytest.mark.parametrize("method", SERIES_METHODS)
def test_the_binary_map(method):
    assert arrowts.direction(simulate.binary_map(2000), method).direction == "forward"


def test_the_likelihood_score_is_in_bits_per_sample():
    """The score is the difference between the entropies of the backward and the forward residuals."""
    x = simulate.ar(0.6, 100_000, noise="laplace")
    nats = scipy.stats.differential_entropy(x[:-1] - 0.6 * x[1:]) - scipy.stats.differential_entropy(
        x[1:] - 0.6 * x[:-1]
    )
    assert arrowts.direction(x, "likelihood").score == pytest.approx(nats / np.log(2), rel=0.06)


def test_the_scores_are_differences_of_the_public_statistics():
    x = make_skewed_series()
    forward, backward = (scipy.stats.zscore(arrowts.linear.fit_ar(y, 2).residuals) for y in (x, x[::-1]))
    distances = {
        "cumulant": lambda z: abs(arrowts.stats.cumulant(z, 4)),
        "kl": arrowts.stats.kl_to_gaussian,
        "mmd": lambda z: arrowts.stats.mmd_to_gaussian(z) ** 2,
    }
    for method, distance in distances.items():
        assert arrowts.direction(x, method).score == pytest.approx(
            distance(forward) - distance(backward), rel=0.01
        )


def test_peters_rule_abstains_on_gaussian_residuals_and_on_misfit():
    assert "Gaussian" in arrowts.direction(simulate.ar(0.6, 1000), "hsic").reason
    verdict = arrowts.direction(np.exp(simulate.ar(0.6, 1000)), "hsic")
    assert (verdict.direction, "does not fit" in verdict.reason) == ("undecided", True)


def test_peters_rule_on_an_arma_model():
    verdict = arrowts.direction(simulate.arma(0.5, 0.6, 2000, noise="uniform"), "hsic", model="arma")
    assert (verdict.direction, verdict.details["order"]) == ("forward", (1, 1))
    assert verdict.details["backward_pvalue"] < 0.05 < verdict.details["forward_pvalue"]


def simulate_heartbeats(rng):
    """Simulate pulses with a slow attack and an abrupt decay, like a time-reversed linear process."""
    onsets = np.zeros(6000)
    onsets[np.cumsum(rng.integers(57, 64, 90))] = 10
    return scipy.signal.lfilter([1], [1, -0.8], onsets + rng.normal(0, 0.3, 6000))[::-1]


def test_auto_rejects_a_misspecified_linear_model(rng):
    x = simulate_heartbeats(rng)
    assert arrowts.direction(x, "likelihood").direction == "backward"
    verdict = arrowts.direction(x)
    assert verdict.direction != "backward"
    assert "does not fit" in verdict.details["theory"]


def test_auto_reads_a_noisy_chaotic_map_without_the_linear_model(rng):
    x = [0.3]
    for _ in range(2000):
        x.append(3.9 * x[-1] * (1 - x[-1]))
    verdict = arrowts.direction(x + rng.normal(0, 0.01, 2001))
    assert (verdict.direction, "does not fit" in verdict.details["theory"]) == ("forward", True)


@pytest.mark.parametrize("method", ["auto", "likelihood", "mmd", "kl"])
def test_pooling_decides_what_single_channels_cannot(method, rng):
    channels = np.column_stack([simulate.ar(0.6, 200, noise="t5", rng=rng) for _ in range(40)])
    verdict = arrowts.direction(channels, method)
    assert verdict.direction == "forward"
    assert sum(part.direction == "forward" for part in verdict.parts) < 10


def test_copies_of_a_channel_add_no_confidence():
    x = simulate.ar(0.6, 200, noise="t5")
    single, copied = arrowts.direction(x, "mmd"), arrowts.direction(np.column_stack([x] * 30), "mmd")
    assert copied.details["z"] == pytest.approx(single.details["z"])


def test_channels_that_disagree_give_no_pooled_verdict():
    verdict = arrowts.direction(np.c_[make_skewed_series(), make_skewed_series(rng=1)[::-1]])
    assert [verdict.direction, *(part.direction for part in verdict.parts)] == [
        "undecided",
        "forward",
        "backward",
    ]


def test_degenerate_channels_do_not_affect_the_pooled_score():
    channels = {
        "good": make_skewed_series(),
        "flat": np.ones(900),
        "empty": np.full(50, np.nan),
        "short": [1, 2, 3],
    }
    verdict = arrowts.direction(arrowts.Recording([arrowts.Channel(*item) for item in channels.items()]))
    assert (verdict.direction, verdict.score) == ("forward", arrowts.direction(make_skewed_series()).score)
    assert [part.direction for part in verdict.parts] == ["forward"] + ["undecided"] * 3


@pytest.mark.parametrize("method", SERIES_METHODS)
def test_a_joint_fit_detects_lagged_coupling_of_white_channels(method):
    x = simulate.var([[0, 0], [2.5, 0]], 3000, noise="uniform")
    assert arrowts.direction(x, method).direction == "undecided"
    assert arrowts.direction(x, method, joint=True).direction == "forward"


def test_a_joint_fit_drops_collinear_and_constant_channels():
    x = simulate.var([[0.5, 0.2], [-0.2, 0.4]], 2000, noise="exponential")
    verdict = arrowts.direction(np.c_[x, -x.sum(axis=1), np.ones(2000)], joint=True)  # an average reference
    assert verdict.score == pytest.approx(arrowts.direction(x, joint=True).score)
    assert "2 of 4 channels" in verdict.reason


@pytest.mark.parametrize(
    "seed", [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 150))]
)
def test_any_series_gets_a_finite_verdict_or_an_input_error(seed):
    rng = np.random.default_rng(seed)
    n, width = rng.choice([20, 21, 25, 40, 100, 700]), rng.choice([1, 1, 2, 4])
    x = rng.standard_t(rng.choice([0.3, 1, 30]), (n, width))
    for change in rng.choice(6, 2):
        x = [np.cumsum(x, 0), np.sign(x), x * (rng.random(x.shape) < 0.1), np.round(x), np.sort(x, 0), x][
            change
        ]
    x[rng.random(x.shape) < rng.choice([0, 0.02, 0.3])] = np.nan
    options = [{}, {"joint": True}, {"model": "arma"}, {"order": 7}, {"order": (1, 2)}, {"order": 0}][
        seed % 6
    ]
    for method in SERIES_METHODS:
        if np.isfinite(x).sum(axis=0).max() < 20:
            with pytest.raises(arrowts.InputError, match="at least 20 samples"):
                arrowts.direction(x, method, **options)
        else:
            assert np.isfinite(arrowts.direction(x, method, **options).score)
