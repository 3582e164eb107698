"""The pretrained series network: its symmetries, its evidence, its files and its last layer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import arrowts
from arrowts import ArrowClassifier, direction, simulate
from arrowts.classification.models.auto_series import _add_grams
from arrowts.classification.models.network_model import _describe_moment
from arrowts.classification.models.series_network import compute_last_layer_inputs
from arrowts.classification.models.storage import load_pretrained_model
from arrowts.io.archive import read_archive, write_archive
from arrowts.stats.dependent_sums import compute_cosine_z_score
from tests.reference.processes import PERIODIC_NULLS, TEXTBOOK, UNSEEN, stack_channels
from tests.support.helpers import make_shot_noise

STORED_SCORE = -0.43664  # on the sunspots, from the release that wrote the file
STORED_MODEL = "tests/stored/model-3-series.npz"


def compute_contributions(x):
    network = load_pretrained_model("auto-series").network
    return network.compute_contributions(network.compute_activations(x, 63))


@pytest.mark.parametrize("length", [20, 21, 126, 1001, 5000])
def test_terms_are_antisymmetric_and_ignore_polarity(rng, length):
    x = make_shot_noise(length)
    x[rng.integers(length, size=length // 500)] = np.nan
    terms = compute_contributions(x)
    assert terms.any()
    assert_allclose(compute_contributions(x[::-1]), -terms[:, ::-1], atol=1e-5)
    assert_allclose(compute_contributions(5 - 3 * x), terms, atol=1e-5)


def test_the_score_is_linear_in_the_last_layer(rng):
    network = load_pretrained_model("auto-series").network
    network = network.replace_last_layer(coefs := rng.normal(size=network.get_last_layer().shape))
    expected = network.compute_contributions(network.compute_activations(x := make_shot_noise(), 63)).sum()
    assert compute_last_layer_inputs(network.compute_activations(x, 1)) @ coefs == pytest.approx(expected)


def test_the_cosine_z_score_has_a_t_distribution_although_terms_telescope(rng):
    terms = rng.normal(size=(20_000, 63)) + np.diff(np.pad(rng.normal(size=(20_000, 62)), [(0, 0), (1, 1)]))
    assert np.mean(abs(compute_cosine_z_score(terms)) > 2.306) == pytest.approx(0.05, abs=0.01)


def test_the_map_and_the_reason_locate_the_evidence(rng):
    x = rng.normal(0, 0.4, 6000)
    x[3000:3600] = make_shot_noise(600)
    verdict = direction(x, confidence=0.6)
    by_time = verdict.evidence_map.contributions.sum(axis=0)
    assert by_time.sum() == pytest.approx(verdict.score - verdict.details["families"]["residuals"])
    assert by_time[31:39].sum() > 0.7 * by_time.sum() > 0
    assert "evidence_map" not in verdict.to_dict()


def test_the_reason_names_a_short_interval():
    assert _describe_moment(np.ones(50)) == []
    assert _describe_moment(np.r_[np.ones(10), 30, 30, np.ones(38)]) == [
        "half of the evidence lies between 20% and 24% of the length"
    ]


@pytest.fixture(scope="module")
def textbook_counts():
    """The numbers of correct and of incorrect verdicts on each process, of 20."""
    rng, counts = np.random.default_rng(0), {}
    for name, (_, process) in TEXTBOOK.items():
        directions = [direction(process(n, rng)).direction for n in (300, 1000, 3000, 10_000) * 5]
        counts[name] = directions.count("forward"), directions.count("backward")
    return counts


@pytest.mark.slow
def test_textbook_processes_get_few_incorrect_verdicts(textbook_counts):
    assert max(incorrect for _, incorrect in textbook_counts.values()) <= 1, textbook_counts
    assert all(textbook_counts[name][0] >= 15 for name in ("van der Pol", "Lorenz", "logistic map"))


@pytest.mark.slow
def test_half_of_the_textbook_processes_get_a_correct_verdict(textbook_counts):
    assert np.mean([correct for correct, _ in textbook_counts.values()]) >= 10, textbook_counts


@pytest.mark.parametrize("noise", ["uniform", "exponential"])
def test_a_linear_process_is_decided(noise):
    assert (
        np.mean(
            [
                direction(simulate.ar(0.6, 1000, noise=noise, rng=seed)).direction == "forward"
                for seed in range(30)
            ]
        )
        >= 0.9
    )


def test_a_reversed_stretch_is_located_where_the_network_has_no_verdict(rng):
    x = simulate.inarch(30_000, 1, 0.85, rng=rng).astype(float)
    x[10_000:20_000] = x[10_000:20_000][::-1].copy()
    assert [part.start for part in direction(x).parts[1:]] == pytest.approx([10_000, 20_000], abs=1500)


def test_grams_of_unequal_resolution_are_added_in_coarse_bins():
    fine, coarse = np.random.default_rng(0).normal(size=(2, 2, 15, 15))
    coarse = coarse[:, :3, :3]
    assert_allclose(_add_grams(coarse, fine), coarse + fine.reshape(2, 3, 5, 3, 5).sum(axis=(2, 4)))


def test_the_reason_attributes_detrending_to_the_linear_fit():
    assert "(linear fit after removing a random-walk trend" in direction("data/unemployment.csv").reason


@pytest.mark.parametrize(
    "process",
    [
        PERIODIC_NULLS["upsampled linearly by 10"],
        lambda n, rng: rng.gamma(2, size=n) + np.linspace(0, 6, n) ** 2,
    ],
    ids=["interpolated", "curved trend"],
)
def test_a_smooth_artefact_seldom_gives_a_verdict(rng, process):
    assert sum(direction(process(2000, rng)).direction != "undecided" for _ in range(60)) <= 3


def test_more_channels_give_more_evidence(rng):
    x = stack_channels(lambda n, rng: simulate.threshold_ar(n, rng=rng), 16)(500, rng)
    verdict = direction(x)
    assert verdict.score > 1.5 * np.mean([part.score for part in verdict.parts]) > 0


def test_a_stored_network_keeps_its_score(tmp_path):
    arrowts.load_model(STORED_MODEL).save(tmp_path / "again.npz")
    for path in (STORED_MODEL, tmp_path / "again.npz"):
        assert direction("data/sunspots.csv", arrowts.load_model(path)).score == pytest.approx(
            STORED_SCORE, abs=1e-4
        )


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"network": [8, 8, 1, 8]}, {}, "first has shape"),
        ({"network": [8]}, {}, "invalid model file"),
        ({"max_logit": 0}, {}, "max_logit is out of range"),
        ({"slope": -1}, {}, "slope is out of range"),
        ({}, {"linear_weights": np.array([np.nan, 0])}, "linear_weights has non-finite values"),
        ({}, {"feature_scale": np.zeros(98)}, "scales must be positive"),
    ],
)
def test_an_invalid_network_file_is_rejected(tmp_path, header, arrays, message):
    fields, stored_arrays = read_archive(STORED_MODEL)
    write_archive(tmp_path / "bad.npz", fields | header, stored_arrays | arrays)
    with pytest.raises(arrowts.InputError, match=message):
        arrowts.load_model(tmp_path / "bad.npz")


def test_five_recordings_teach_a_new_kind_and_constant_ones_are_skipped(rng):
    items = [UNSEEN["Chua circuit"](1000, rng) for _ in range(15)]
    assert np.mean(arrowts.load_model("auto").decision_function(items) > 0) < 0.5
    model = ArrowClassifier(start="shipped").fit([*items[:5], np.ones(100)])
    assert model.model_.record["groups"] == 5
    assert np.mean(model.decision_function(items[5:]) > 0) >= 0.9


def test_a_bubble_fails_the_diagnostics_of_the_linear_model():
    reasons = [direction(simulate.bubble(2000, 1.06, 0.92, rng=seed)).details["theory"] for seed in range(10)]
    assert all("does not fit" in reason for reason in reasons)
    assert any("reversed crash" in reason for reason in reasons)
