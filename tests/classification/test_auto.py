"""Method `auto`: calibration, contributions, change points, and training on a user's data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import signal
from scipy.special import expit
from sklearn.base import clone
from sklearn.model_selection import GroupKFold, cross_val_score
from typer.testing import CliRunner

import arrowts
from arrowts import ArrowClassifier, direction, simulate
from arrowts.classification.models import gated_series
from arrowts.classification.models.gated_logistic import KINDS
from arrowts.classification.models.gated_logistic_training import Examples, fit_gated_logistic_model
from arrowts.classification.models.network_model import NETWORK_SCHEMA
from arrowts.classification.options import Options
from arrowts.cli import app
from arrowts.cues.feature_set import FeatureSchema, FeatureSet
from arrowts.cues.series_features import SERIES_SCHEMA
from arrowts.io.archive import read_archive, write_archive
from arrowts.stats.change_points import detect_change_points
from tests.reference.processes import IRREVERSIBLE
from tests.support.helpers import make_shaky_frames, make_shot_noise, make_skewed_series


def make_reversed_shot_noise(count, first=0, n=600):
    """A domain that contradicts the pretrained model: slow rises and sudden falls."""
    return [make_shot_noise(n, seed)[::-1] for seed in range(first, first + count)]


def compute_feature_set(x):
    return gated_series.extract_series_features(arrowts.Recording(x), Options())[0].evidence


@pytest.mark.parametrize("n", [150, 1001, 26_000])
def test_each_series_cue_is_antisymmetric_and_ignores_polarity(n):
    x = make_shot_noise(n)
    x[[40, 41]] = np.nan
    forward, backward, inverted = (
        compute_feature_set(x),
        compute_feature_set(x[::-1]),
        compute_feature_set(5 - 3 * x),
    )
    assert forward.terms.shape[0] == len(SERIES_SCHEMA.cues)
    np.testing.assert_allclose(backward.terms, -forward.terms[:, ::-1], atol=1e-6)
    np.testing.assert_allclose(inverted.terms, forward.terms, atol=1e-6)
    np.testing.assert_allclose([backward.context, inverted.context], [forward.context] * 2, atol=1e-8)


def test_series_cues_mean_what_their_names_say():
    z = dict(zip(SERIES_SCHEMA.cues, compute_feature_set(make_shot_noise(20_000)).z, strict=True))
    assert z["steepness of rises, up along its longer tail, scale 2-4"] > 4
    assert z["detail later before level, scale 1"] > 4
    for name, noise in (("likelihood", "laplace"), ("third cumulant", "gamma"), ("fourth cumulant", "t5")):
        z = dict(
            zip(SERIES_SCHEMA.cues, compute_feature_set(simulate.ar(0.6, 20_000, noise=noise)).z, strict=True)
        )
        assert z[f"{name} at order 1, scale 1"] > 3


def test_excursion_cues_see_rough_starts_of_either_sign():
    rng = np.random.default_rng(0)
    shocks = (rng.random(20_000) < 0.02) * rng.choice([-5, 5], 20_000)
    x = signal.lfilter([1], [1, -0.9], shocks) + rng.normal(0, 0.2, 20_000)
    z = dict(zip(SERIES_SCHEMA.cues, compute_feature_set(x).z, strict=True))
    assert z["detail soon before a growing level, scale 1"] > 4


def test_cue_z_scores_have_unit_variance_under_the_null():
    z = np.array([compute_feature_set(simulate.ar(0.6, 4000, rng=seed)).z for seed in range(30)])
    assert 0.75 < np.sqrt(np.mean(z[z != 0] ** 2)) < 1.1


@pytest.mark.parametrize(
    "data",
    [
        make_shot_noise(),
        make_skewed_series(),
        make_shaky_frames(),
        np.c_[make_shot_noise(), make_shot_noise(seed=1)],
    ],
    ids=["cues", "override", "video", "channels"],
)
def test_contributions_sum_to_the_logit(data):
    verdict = direction(data)
    assert verdict.direction == "forward"
    assert verdict.probability == pytest.approx(expit(verdict.score))
    assert sum(cue.share for cue in verdict.cues) == pytest.approx(verdict.score)
    assert sum(verdict.details["families"].values()) == pytest.approx(verdict.score)
    assert json.loads(json.dumps(verdict.to_dict()))["cues"][0].keys() == {"name", "family", "z", "share"}
    assert verdict.to_frame().direction.iloc[0] == "forward"


def test_the_reason_names_the_strongest_family():
    verdict = direction(make_shot_noise())
    assert (
        NETWORK_SCHEMA.families[max(families := verdict.details["families"], key=families.get)]
        in verdict.reason
    )


@pytest.mark.parametrize("data", [make_shot_noise(), make_skewed_series()], ids=["cues", "override"])
def test_confidence_moves_the_threshold(data):
    probability = direction(data).probability
    assert direction(data, confidence=probability - 1e-7).direction == "forward"
    assert direction(data, confidence=probability + 1e-7).direction == "undecided"
    with pytest.raises(arrowts.InputError, match="confidence must be"):
        direction(data, confidence=95)


def test_type_i_error_is_bounded_at_any_confidence():
    assert (
        np.mean(
            [
                direction(simulate.ar(0.6, 500, rng=s), confidence=0.5).direction != "undecided"
                for s in range(80)
            ]
        )
        <= 0.075
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_likelihood_ratio_overrides_the_weights_of_a_model_of_format_2(sign):
    """That model was fitted to reversed shot noise."""
    model = arrowts.load_model("tests/stored/model-2-series.npz")
    assert direction(sign * make_skewed_series(), model).direction == "forward"
    assert direction(sign * make_shot_noise(600), model).direction == "backward"


def test_a_model_of_format_2_can_be_fine_tuned():
    items, start = make_reversed_shot_noise(7), "tests/stored/model-2-series.npz"
    model = ArrowClassifier(start=start).fit(items[:6])
    assert model.model_.schema is SERIES_SCHEMA
    assert direction(items[6], model).direction == "forward"


def test_out_of_distribution_input_is_undecided():
    model = ArrowClassifier().fit(make_reversed_shot_noise(12))
    assert direction(make_reversed_shot_noise(1, 50)[0], model).direction == "forward"
    verdict = direction(IRREVERSIBLE["Lorenz, noise 2"](5000, np.random.default_rng(0)), model)
    assert (verdict.direction, "out of distribution" in verdict.reason) == ("undecided", True)


def test_change_points_are_detected(rng):
    signs = np.repeat([1, -1, 1, -1], [200, 150, 300, 350])
    terms = rng.normal(size=(20, 1000)) + 0.3 * rng.normal(size=(20, 1)) * signs
    np.testing.assert_allclose(detect_change_points(terms), [200, 350, 650], atol=10)
    assert not any(
        detect_change_points(rng.normal(mean, 1, (20, 100))) for mean in (0, 0.3) for _ in range(10)
    )


def reverse_middle_third(data):
    third = len(data) // 3
    return np.concatenate([data[:third], data[third : 2 * third][::-1], data[2 * third :]])


@pytest.mark.parametrize(
    "make_data",
    [
        lambda: simulate.ar(0.6, 6000, noise="uniform"),
        lambda: -make_skewed_series(30_000),
        lambda: make_shot_noise(12_000),
        lambda: simulate.var(0.6 * np.eye(3), 4500, noise="laplace"),
        pytest.param(lambda: make_shaky_frames(150, (64, 80)), marks=pytest.mark.slow),
        pytest.param(
            lambda: np.array(list(simulate.rolling_balls(240, (90, 120), friction=0.008, rng=15).video)),
            marks=pytest.mark.slow,
        ),
    ],
    ids=["uniform", "long", "shots", "channels", "shake", "balls"],
)
def test_a_reversed_middle_third_is_located(make_data):
    data = make_data()
    verdict, third = direction(reverse_middle_third(data)), len(data) // 3
    backward = [part for part in verdict.parts if part.direction == "backward"]
    assert verdict.direction == "undecided"
    assert backward[0].name in verdict.reason
    assert (backward[0].start, backward[-1].stop) == pytest.approx((third, 2 * third), abs=third / 10)
    assert direction(data).direction == "forward"


def test_the_learner_finds_context_and_is_calibrated(rng):
    """One cue points forwards in one kind of input and backwards in the other, with known probabilities."""

    def draw_feature_sets(count):
        kinds = rng.choice([-1.0, 1.0], count)
        terms = rng.normal(size=(count, 4, 50))
        terms[:, 0] += kinds[:, None] * 0.8 / 50**0.5
        return [
            FeatureSet(row, np.array([kind + rng.normal(0, 0.2)]))
            for row, kind in zip(terms, kinds, strict=True)
        ]

    schema = FeatureSchema(dict.fromkeys("abcd", "f"), {"f": "it"}, {"kind": 1})
    ones = np.ones(600)
    model = fit_gated_logistic_model(
        "series", Examples(draw_feature_sets(600), ones, np.arange(600), ones, ones > 0), schema=schema
    )
    scores = np.array(
        [model.compute_contributions(row).contributions.sum() for row in draw_feature_sets(3000)]
    )
    assert np.mean(scores > 0) == pytest.approx(0.788, abs=0.03)  # the normal distribution function at 0.8
    for low, high in ((0, 0.7), (0.7, 1.5), (1.5, 9)):
        bin_scores = scores[(abs(scores) > low) & (abs(scores) <= high)]
        assert np.mean(bin_scores > 0) == pytest.approx(expit(abs(bin_scores)).mean(), abs=0.06)


def test_prior_covariance_transfers_weight_to_correlated_cues(rng):
    """Only the first cue is ever measured in training."""
    feature_sets = [FeatureSet(rng.normal(0.2, 1, (3, 50)) * [[1], [0], [0]], np.zeros(1)) for _ in range(30)]
    root = np.linalg.cholesky([[1, 0.7, 0], [0.7, 1, 0], [0, 0, 1]])
    schema, ones = FeatureSchema(dict.fromkeys("abc", "f"), {"f": "it"}, {"kind": 1}, prior=root), np.ones(30)
    weights = fit_gated_logistic_model(
        "series", Examples(feature_sets, ones, np.arange(30), ones, ones > 0), schema=schema
    ).weights
    np.testing.assert_allclose(weights.sum(axis=1) / weights[0].sum(), [1, 0.7, 0], atol=1e-3)


def test_fit_save_and_load_a_custom_model(tmp_path):
    items, test_items = make_reversed_shot_noise(12), make_reversed_shot_noise(4, 50)
    assert [direction(x).score < 0 for x in test_items] == [True] * 4
    model = ArrowClassifier().fit([x[:: (-1) ** i] for i, x in enumerate(items)], ["forward", "backward"] * 6)
    model.save(tmp_path / "custom.npz")
    probabilities = model.predict_proba(test_items)
    assert (probabilities[:, 1] > 0.8).all()
    for restored in (arrowts.load_model(tmp_path / "custom.npz"), pickle.loads(pickle.dumps(model))):
        np.testing.assert_allclose(restored.predict_proba(test_items), probabilities, atol=1e-5)
    with pytest.raises(arrowts.InputError, match="does not take a video"):
        direction(make_shaky_frames(), model)
    with pytest.raises(arrowts.InputError, match="from series or from video"):
        ArrowClassifier().fit([*items, make_shaky_frames()])


def test_override_is_disabled_if_the_training_data_contradict_it():
    items = [make_skewed_series(500, seed)[::-1] for seed in range(9)]
    assert direction(items[8], ArrowClassifier().fit(items[:8])).direction == "forward"


def test_fine_tuning_keeps_the_pretrained_predictions():
    reversible_items = [simulate.ar(0.6, 200, rng=seed) for seed in range(3)]
    test_items = [make_shot_noise(1000, seed) for seed in range(6)]
    model = clone(ArrowClassifier(start=arrowts.load_model("auto"))).fit(reversible_items)
    assert (model.decision_function(test_items) > 0).all()
    assert {verdict.probability for verdict in model.verdicts(test_items)} == {None}
    retrained = ArrowClassifier(start="shipped").fit(make_reversed_shot_noise(20))
    assert (retrained.decision_function(make_reversed_shot_noise(5, 50)) > 0).all()
    with pytest.raises(arrowts.InputError, match="start must be"):
        ArrowClassifier(start="soe").fit(reversible_items)


def test_cross_validation_by_scikit_learn_and_by_evaluate():
    items, labels = (
        [x[:: (-1) ** i] for i, x in enumerate(make_reversed_shot_noise(12, n=400))],
        np.array([1, 0] * 6),
    )
    groups = np.arange(12) // 2
    assert cross_val_score(ArrowClassifier(), items, labels, groups=groups, cv=GroupKFold(2)).mean() == 1
    assert arrowts.evaluate("auto", items, labels, groups, folds=2).balanced_accuracy.value == 1
    assert arrowts.evaluate(arrowts.load_model("auto"), items, labels).balanced_accuracy.value < 0.3


def test_train_on_tables_from_the_command_line(tmp_path):
    (directory := tmp_path / "tables").mkdir()
    for number, x in enumerate(make_reversed_shot_noise(8)):
        pd.DataFrame({"x": x}).to_csv(directory / f"{number}.csv", index=False)
    trained = CliRunner().invoke(
        app, f"train {directory} --out {tmp_path}/custom.npz --start shipped --json".split()
    )
    assert (trained.exit_code, json.loads(trained.stdout)["decides"]) == (0, True)
    command = f"direction {directory}/0.csv --method {tmp_path}/custom.npz --confidence 0.6 --json"
    assert json.loads(CliRunner().invoke(app, command.split()).stdout)["direction"] == "forward"


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_of_format_2_still_opens(kind):
    item = make_reversed_shot_noise(1, 50)[0] if kind == "series" else make_shaky_frames()
    model = arrowts.load_model(f"tests/stored/model-2-{kind}.npz")
    assert model.predict([item, item[::-1]]).tolist() == ["forward", "backward"]


def test_a_stored_model_keeps_its_scores_as_the_schema_grows(tmp_path):
    arrowts.load_model("tests/stored/model-2-series.npz").save(tmp_path / "again.npz")
    for path in ("tests/stored/model-2-series.npz", tmp_path / "again.npz"):
        score = arrowts.direction("data/sunspots.csv", arrowts.load_model(path)).score
        assert score == pytest.approx(-0.70333, abs=1e-4)  # as the release that wrote it gave


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"cues": ["unknown cue"]}, {}, "upgrade"),
        ({"kind": "audio"}, {}, "kind must be"),
        ({"ceiling": 0}, {}, "invalid model file: ceiling must be positive"),
        ({}, {"slopes": np.zeros(99)}, r"invalid model file: slopes has shape \(99,\)"),
        ({}, {"landmarks": np.array(1.0)}, "invalid model file"),
    ],
)
def test_an_invalid_model_file_is_rejected(tmp_path, header, arrays, message):
    fields, stored_arrays = read_archive("tests/stored/model-2-series.npz")
    write_archive(tmp_path / "bad.npz", fields | header, stored_arrays | arrays)
    with pytest.raises(arrowts.InputError, match=message):
        arrowts.load_model(tmp_path / "bad.npz")
