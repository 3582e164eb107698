"""The paper's methods on rendered scenes; training, evaluation and model files."""

import json
import pickle
import shutil
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import LinearSVC
from typer.testing import CliRunner

import arrowts
from arrowts import simulate
from arrowts.classification.evaluation import Evaluation
from arrowts.classification.models import bag_of_words_training, extraction, splits
from arrowts.classification.models.extraction import extract_training_features
from arrowts.classification.models.feature_extractor import make_feature_extractor
from arrowts.classification.models.storage import deserialize_model, serialize_model
from arrowts.classification.options import Options
from arrowts.classification.registry import BAG_OF_WORDS_METHODS, LEARNED_METHODS, METHODS
from arrowts.classification.rules.ar_tracks import TrackTests
from arrowts.cli import app
from arrowts.io.archive import read_archive, write_archive
from arrowts.stats.proportions import estimate_clustered_proportion
from tests.support.accuracy import render_collision_videos
from tests.support.helpers import make_ball_frames, make_skewed_series, write_video

PRETRAINED_DIRECTORY = Path("arrowts/classification/pretrained")


@pytest.fixture(scope="module")
def clips():
    return [make_ball_frames(seed) for seed in range(8)]


@pytest.fixture(scope="module")
def model(clips):
    return arrowts.ArrowClassifier("flow-words").fit(clips[:6])


@pytest.fixture(scope="module")
def clip_directory(clips, tmp_path_factory):
    directory = tmp_path_factory.mktemp("footage")
    for index, frames in enumerate(clips):
        (class_directory := directory / ("Backward" if index % 2 else "forward")).mkdir(exist_ok=True)
        write_video(class_directory / f"{index}.mkv", frames[:: -1 if index % 2 else 1])
    return directory


@pytest.mark.parametrize("method", ["flow-words", "causation"])
@pytest.mark.slow
def test_leave_one_out_on_collisions(method):
    assert (
        arrowts.evaluate(
            method, render_collision_videos(13), protocol="leave-one-out"
        ).balanced_accuracy.value
        >= 0.92
    )


@pytest.mark.parametrize(("drive", "expected"), [("exponential", "forward"), ("gaussian", "undecided")])
@pytest.mark.slow
def test_ar_tracks_on_wandering_discs(drive, expected):
    scenes = [
        simulate.wandering_discs(120, (96, 128), discs=1 + seed % 2, drive=drive, rng=seed)
        for seed in range(20, 30)
    ]
    assert [arrowts.direction(scene.video, "ar-tracks").direction for scene in scenes].count(expected) >= 9


def test_the_vote_and_its_map():
    def make_track_tests(*rows):
        return TrackTests(np.zeros((len(rows), 2), int), *np.transpose(rows))

    correct, incorrect = (
        make_track_tests([0, 0.5, 0], [0, 0.12, 0], [0.2, 0.5, 0], [0, 0.04, 0]),
        make_track_tests([0, 0.01, 0.3]),
    )
    assert (correct.votes(0.05).tolist(), correct.votes(0.1).tolist()) == ([1, 1, 0, 0], [1, 0, 0, 0])
    accuracy, accepted = arrowts.vote_map([correct, incorrect], [1, 1], [0.05, 0.3], [1, 2])
    np.testing.assert_equal((accuracy, accepted), ([[0.5, 1], [1, np.nan]], [[2, 1], [1, 0]]))


def test_ar_tracks_rejects_a_clip_with_too_few_votes():
    clip = simulate.wandering_discs(100, (96, 128), discs=1).video
    assert "at least 500 must vote" in arrowts.direction(clip, "ar-tracks", least_tracks=500).reason


def test_the_signed_counts_are_a_plus_b_minus_c_minus_d(rng):
    spec = make_feature_extractor("flow-words").get_descriptor_specs()["layout"]
    rows, words = rng.integers(0, 256, (300, 128), np.uint8), rng.integers(0, 256, (7, 128), np.uint8)
    full_vocabulary = np.vstack([words[:, order] for order, _ in spec.get_variants()]).astype(float)

    def compute_histogram(descriptors):
        return np.bincount(
            np.linalg.norm(descriptors[:, None] - full_vocabulary, axis=2).argmin(axis=1), minlength=28
        )

    a, b, c, d = map(
        compute_histogram,
        (rows, rows[:, spec.mirror], rows[:, spec.reverse], rows[:, spec.mirror][:, spec.reverse]),
    )
    assert np.array_equal(spec.compute_signed_counts(rows, words).sum(axis=0), (a + b - c - d)[:7])


def test_the_svm_is_the_one_on_four_histograms(rng):
    counts = rng.random((20, 4, 5)) + np.array([0.2, 0.2, 0, 0])[:, None]
    four = np.stack(
        [
            counts[:, order].reshape(20, -1)
            for order in ([0, 1, 2, 3], [1, 0, 3, 2], [2, 3, 0, 1], [3, 2, 1, 0])
        ]
    )
    svm = LinearSVC(C=1, dual=False, tol=1e-8).fit(np.vstack(four), np.repeat([1, -1], 40))
    expected = np.array([1, 1, -1, -1]) @ [svm.decision_function(variant) for variant in four]
    signed = np.array([1, 1, -1, -1]) @ counts
    np.testing.assert_allclose(4 * signed @ bag_of_words_training._fit_svm(signed, 0.5), expected, atol=0.01)


@pytest.mark.slow
def test_an_unvalidated_model_abstains(rng, clips):
    assert bag_of_words_training._select_min_score(rng.normal(0.1, 1, 500)) is None
    scores = rng.normal(1, 1, 2000)
    assert np.mean(
        scores[np.abs(scores) >= bag_of_words_training._select_min_score(scores)] > 0
    ) == pytest.approx(0.9, abs=0.005)
    assert bag_of_words_training._fit_calibration_slope(scores) == pytest.approx(
        2, rel=0.1
    )  # two Gaussians at +1 and -1
    verdict = arrowts.direction(clips[3], arrowts.ArrowClassifier("flow-words").fit(clips[:3]))
    assert (verdict.direction, verdict.score > 0, "not reliable enough" in verdict.reason) == (
        "undecided",
        True,
        True,
    )


def test_stored_rows_give_the_streamed_score(model, clips):
    stored = model.get_model().predict(model.make_trainer(clips[7]).extract_features(clips[7]), Options())
    assert stored.score == pytest.approx(model.decision_function(clips[7:])[0])


def test_a_joint_pass_gives_the_same_descriptors(clips):
    extractors = [make_feature_extractor(name) for name in BAG_OF_WORDS_METHODS]
    together = extract_training_features(arrowts.Video(clips[0]), extractors)
    np.testing.assert_equal(
        together,
        [extract_training_features(arrowts.Video(clips[0]), [extractor])[0] for extractor in extractors],
    )


def test_a_long_clip_is_subsampled_to_max_rows(clips, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_ROWS", 200)
    (rows,) = extract_training_features(arrowts.Video(clips[0]), [make_feature_extractor("flow-words")])
    assert 100 <= len(rows["short history"]) == len(rows["short history_at"]) <= 200
    assert np.ptp(rows["short history_at"][:, 0]) > 40


def test_the_explanation(model, clips):
    explanation = model.explain(clips[7])
    contributions = [word.contribution for word in explanation.words]
    assert (len(contributions), contributions) == (10, sorted(contributions, reverse=True))
    assert explanation.score == pytest.approx(model.decision_function(clips[7:])[0])
    words_by_direction = [model.explain(clip, top=10_000).words for clip in (clips[7], clips[7][::-1])]
    assert sum(word.contribution for word in words_by_direction[0]) == pytest.approx(
        -sum(w.contribution for w in words_by_direction[1]), rel=0.01
    )
    word, tracks = explanation.words[0], simulate.rolling_balls(50, (90, 120), rng=7).tracks
    distance = np.linalg.norm(
        tracks[word.frames.astype(int)] - (word.places * [120, 90])[:, None], axis=2
    ).min(axis=1)
    assert np.median(distance) < 12
    assert abs(model.divergence_correlation()) <= 1


@pytest.mark.parametrize("method", BAG_OF_WORDS_METHODS)
@pytest.mark.slow
def test_the_papers_preset(method, clips):
    short = [clip[5:20, :48] for clip in clips[:2]]
    fitted = arrowts.ArrowClassifier(method, preset="paper", settings={"size": 200}).fit(short)
    assert fitted.decision_function(short).sum() > 0
    paper = make_feature_extractor("flow-words", "paper")
    assert (
        paper.size,
        paper.stride,
        {name: spec.word_count for name, spec in paper.get_descriptor_specs().items()},
    ) == (
        983,
        3,
        {"layout": 4000},
    )


@pytest.mark.slow
def test_it_is_a_scikit_learn_estimator(model, clips):
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(clips)
    assert pickle.loads(pickle.dumps(model)).verdicts(clips[6:]) == model.verdicts(clips[6:])
    items, labels = [clip[::step] for clip in clips[:4] for step in (1, -1)], [1, 0] * 4
    pipeline = make_pipeline(
        FunctionTransformer(lambda x: [clip[:, ::-1] for clip in x]), arrowts.ArrowClassifier()
    )
    assert cross_val_score(pipeline, items, labels, groups=np.arange(8) // 2, cv=GroupKFold(2)).tolist() == [
        1,
        1,
    ]


def test_series_go_through_the_estimator(tmp_path):
    x = make_skewed_series()
    arrowts.ArrowClassifier().fit([x], ["forward"]).save(tmp_path / "rule")
    model, items = arrowts.load_model(tmp_path / "rule"), [x, x[::-1], np.ones(30)]
    assert model.predict(items).tolist() == ["forward", "backward", "backward"]
    assert model.verdicts(items)[2].direction == "undecided"


@pytest.mark.parametrize("method", BAG_OF_WORDS_METHODS)
@pytest.mark.slow
def test_a_saved_model_gives_the_same_verdicts(method, clips, tmp_path):
    fitted = arrowts.ArrowClassifier(method).fit(clips[:3])
    fitted.save(tmp_path / "model")
    assert arrowts.direction(clips[5], arrowts.load_model(tmp_path / "model")) == arrowts.direction(
        clips[5], fitted
    )


def test_a_model_of_format_1_still_opens(clips):
    assert arrowts.load_model("tests/stored/model-1.npz").predict([clips[7], clips[7][::-1]]).tolist() == [
        "forward",
        "backward",
    ]


def test_the_pretrained_models_are_small():
    assert 0 < sum(path.stat().st_size for path in PRETRAINED_DIRECTORY.glob("*.npz")) < 5e6
    assert [arrowts.load_model(name).model_.record["clips"] > 700 for name in BAG_OF_WORDS_METHODS] == [
        True
    ] * 3


@pytest.mark.parametrize("method", LEARNED_METHODS)
def test_serialization_reproduces_the_pretrained_files(method):
    for name in filter(None, (METHODS[method].series, METHODS[method].video)):
        header, arrays = read_archive(PRETRAINED_DIRECTORY / f"{name}.npz")
        model = deserialize_model(header, arrays)
        assert model.method_name == method
        np.testing.assert_equal(serialize_model(model), (header | {"version": 3}, arrays))


def test_platt_scaling_matches_logistic_regression(rng):
    scores = rng.normal(1, 1, 200)
    scores /= np.sqrt(np.mean(scores**2))
    regression = LogisticRegression(fit_intercept=False)
    expected = regression.fit(np.r_[scores, -scores][:, None], np.repeat([1, 0], 200)).coef_.item()
    assert bag_of_words_training._fit_calibration_slope(scores) == pytest.approx(expected, rel=1e-3)


def test_a_failed_write_keeps_the_old_model(model, tmp_path, monkeypatch):
    def fail_with_enospc(file, **arrays):
        file.write(b"half")
        raise OSError(28, "No space left on device")

    (path := tmp_path / "model").write_bytes(b"old")
    monkeypatch.setattr(np, "savez_compressed", fail_with_enospc)
    with pytest.raises(arrowts.InputError, match="No space left"):
        model.save(path)
    assert [file.read_bytes() for file in tmp_path.iterdir()] == [b"old"]


@pytest.mark.parametrize(
    ("header", "arrays", "message"),
    [
        ({"version": 4}, {}, "format version 4"),
        ({"format": "other"}, {}, "not an arrowts model"),
        ({"settings": {"size": 10**9}}, {}, "size must be"),
        ({"slope": "steep"}, {}, "invalid model file"),
        ({}, {"layout weights": np.ones(3)}, "layout weights has shape"),
        ({}, {"layout vocabulary": np.ones((64, 5), np.uint8)}, "layout vocabulary has shape"),
    ],
)
def test_an_invalid_model_file_is_rejected(model, tmp_path, header, arrays, message):
    model.save(path := tmp_path / "model")
    old_header, old_arrays = read_archive(path)
    write_archive(path, old_header | header, old_arrays | arrays)
    with pytest.raises(arrowts.InputError, match=f"model: .*{message}"):
        arrowts.load_model(path)


def test_a_model_file_is_never_unpickled(tmp_path):
    np.savez(tmp_path / "model.npz", header=np.array([{}], object))
    for path in (tmp_path / "model.npz", "README.md"):
        with pytest.raises(arrowts.InputError, match="not a file that arrowts saved"):
            arrowts.load_model(path)


def test_features_are_cached_by_content(clip_directory, tmp_path, monkeypatch):
    items = [Path(shutil.copy(item, tmp_path)) for item in arrowts.load_dataset(clip_directory).items[:3]]
    estimator = arrowts.ArrowClassifier("causation", cache=tmp_path / "cache")
    first, passes = clone(estimator).fit(items).decision_function(items[:1]), []
    monkeypatch.setattr(
        "arrowts.classification.models.feature_cache.extract_training_features",
        lambda *a: passes.append(1) or extract_training_features(*a),
    )
    assert (clone(estimator).fit(items).decision_function(items[:1]), passes) == (first, [])
    next((tmp_path / "cache").iterdir()).write_bytes(b"corrupt")
    assert (clone(estimator).fit(items).decision_function(items[:1]), passes) == (first, [1])
    write_video(items[0], make_ball_frames(7)[:20])
    clone(estimator).fit(items)
    assert passes == [1, 1]


def test_no_group_is_in_both_sides_of_a_split():
    groups = np.repeat(np.arange(60), 2)
    ((train, holdout),) = splits.make_validation_split(groups)
    assert (len(train), len(holdout)) == (70, 50)
    for training_part, test in [(train, holdout), *splits.make_grouped_folds(groups, 3)]:
        assert not set(groups[training_part]) & set(groups[test])


def test_balanced_accuracy_corrects_for_class_imbalance():
    always_forward = [arrowts.Verdict(arrowts.Direction.FORWARD, 1.0, "")] * 100
    result = Evaluation.from_verdicts(always_forward, np.repeat([1.0, -1], [86, 14]), np.arange(100))
    assert (result.balanced_accuracy.value, result.coverage.value, result.precision.value) == pytest.approx(
        (0.5, 1, 0.86)
    )


def test_copies_in_one_group_do_not_narrow_the_interval():
    from statsmodels.stats.proportion import proportion_confint

    values = np.repeat([1.0, 0], [30, 10])
    expected = (0.75, *proportion_confint(30, 40, method="wilson"))
    assert estimate_clustered_proportion(
        values.repeat(5), np.ones(200), np.arange(200) // 5
    ) == pytest.approx(expected, abs=1e-4)


def test_dataset_layouts(clip_directory, tmp_path):
    dataset = arrowts.load_dataset(clip_directory)
    assert {int(i.stem) % 2: d for i, d in zip(dataset.items, dataset.directions, strict=True)} == {
        0: "forward",
        1: "backward",
    }
    assert set(arrowts.load_dataset(clip_directory / "Backward").directions) == {"forward"}
    (tmp_path / "list.csv").write_text(
        "\ufeffMy clips\n\nGroup; File ;DIRECTION\ng;a.mp4;Backward\n;;\n;b.mp4;\n"
    )
    listed = arrowts.load_dataset(tmp_path / "list.csv")
    assert (listed.items, listed.directions, listed.groups) == (
        [tmp_path / "a.mp4", tmp_path / "b.mp4"],
        ["backward", "forward"],
        ["g", "b"],
    )


def test_the_papers_layout_of_frame_directories(tmp_path, clips):
    for name in ("F_one", "B_two"):
        (tmp_path / name).mkdir()
        (tmp_path / name / ".DS_Store").touch()
        for number, frame in enumerate(clips[0][:12], 1):
            iio.imwrite(tmp_path / name / f"im{number}.png", frame)
    dataset = arrowts.load_dataset(tmp_path)
    assert dataset.directions == ["backward", "forward"]
    assert np.array_equal(list(arrowts.read(dataset.items[0])), clips[0][:12])


def invoke_cli(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)))


@pytest.mark.slow
def test_train_evaluate_and_use_on_the_command_line(clip_directory, tmp_path):
    data, out = shutil.copytree(clip_directory, tmp_path / "data"), tmp_path / "balls.npz"
    (data / "forward" / "bad.mp4").write_bytes(b"not a video")
    trained = invoke_cli("train", data, "--out", out)
    assert (trained.exit_code, trained.stderr.count("\n"), "bad.mp4" in trained.stderr) == (1, 1, True)
    assert "fitted to 8 files" in trained.stdout
    assert (
        json.loads(invoke_cli("direction", data / "Backward" / "1.mkv", "--method", out, "--json").stdout)[
            "score"
        ]
        < 0
    )
    for arguments in (["--protocol", "paper"], ["--folds", 2], ["--method", out]):
        result = invoke_cli("evaluate", clip_directory, "--json", *arguments)
        assert (result.exit_code, json.loads(result.stdout)["balanced_accuracy"]["value"]) == (0, 1)
    assert "balanced accuracy" in invoke_cli("evaluate", clip_directory, "--method", "rolling-shutter").stdout


def test_train_replaces_nothing_but_a_model(clip_directory, tmp_path):
    (text_file := tmp_path / "thesis.txt").write_text("mine")
    assert (invoke_cli("train", clip_directory, "--out", text_file).exit_code, text_file.read_text()) == (
        2,
        "mine",
    )
    assert invoke_cli("train", clip_directory, "--out", tmp_path / "no" / "model").exit_code == 2
    assert invoke_cli("train", clip_directory, "--out", tmp_path / "model", "--method", "hsic").exit_code == 2
    missing = invoke_cli("train", "nowhere", "--out", tmp_path / "model")
    assert (missing.exit_code, missing.stderr.lower()) == (1, "nowhere: no such file or directory\n")


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda c: arrowts.ArrowClassifier().fit(c, ["forward"]), "8 items but 1 directions"),
        (lambda c: arrowts.ArrowClassifier().fit(c[:1], ["up"]), "got 'up'"),
        (lambda c: arrowts.ArrowClassifier().fit("clips"), "load_dataset"),
        (lambda c: arrowts.ArrowClassifier().fit([]), "no items"),
        (lambda c: arrowts.ArrowClassifier("soe").fit([make_skewed_series()]), "takes a video"),
        (
            lambda c: arrowts.ArrowClassifier("soe", settings={"words": 3}).fit(c),
            "a setting of soe must be one of size",
        ),
        (lambda c: arrowts.ArrowClassifier().fit([c[0][:1].repeat(9, 0)]), "nothing moves"),
        (lambda c: arrowts.evaluate("soe", c, groups=[1] * 8), "two groups"),
        (
            lambda c: arrowts.direction(make_skewed_series(), arrowts.load_model("soe")),
            "does not take a series",
        ),
        (lambda c: arrowts.load_model("soe").explain(c[0]), "method='flow-words'; got 'soe'"),
    ],
)
def test_bad_input(clips, call, message):
    with pytest.raises(arrowts.InputError, match=message):
        call(clips)
