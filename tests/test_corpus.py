"""Real recordings and clips. These skip where the corpus is absent."""

import numpy as np
import pandas as pd
import pytest

import arrowts
from tests.support.accuracy import classify_corpus_recordings
from tests.support.corpus import load_clips


@pytest.mark.slow
def test_auto_has_no_majority_of_errors_in_any_family(corpus):
    counts = classify_corpus_recordings(["auto"]).groupby("family")[["right", "wrong"]].sum()
    assert len(counts) == 7
    assert counts.query("right + wrong >= 5 and wrong > right").empty
    assert counts.wrong["ECG and physiology"] == 0


@pytest.mark.slow
def test_pretrained_video_model_matches_the_feature_extractor(corpus):
    """These are training clips, so this measures no accuracy: it fails if cues change without a refit."""
    data = load_clips()
    result = arrowts.evaluate(arrowts.load_model("auto"), data.items[::25], data.directions[::25])
    assert result.balanced_accuracy.value >= 0.8
    assert result.coverage.value >= 0.35


@pytest.mark.slow
def test_rolling_shutter_on_real_clips(corpus):
    """A seeded sample. `benchmarks.real_video` scores every clip."""
    data = load_clips()
    rows = np.random.default_rng(0).choice(len(data.items), 60, replace=False)
    result = arrowts.evaluate(
        "rolling-shutter", [data.items[row] for row in rows], [data.directions[row] for row in rows]
    )
    assert result.balanced_accuracy.value >= 0.6
    assert result.coverage.value >= 0.08
    assert result.precision.value >= 0.9


@pytest.mark.slow
def test_series_files_read_as_expected(corpus):
    directory = corpus / "series_formats"
    for row in pd.read_csv(directory / "expected.csv").itertuples():
        channels = arrowts.read(directory / row.file).channels
        added_gaps = 5 if row.file == "edfPlusD.edf" else 0
        assert (len(channels), channels[0].size - added_gaps) == (row.channels, row.samples), row.file
        assert channels[0].values[:3] == pytest.approx(np.array(row.first_three.split(), float), rel=1e-5)
        if row.sampling_rate.isdigit():
            assert channels[0].rate == pytest.approx(int(row.sampling_rate), rel=1e-3), row.file
        assert arrowts.direction(directory / row.file).direction != "backward", row.file


@pytest.mark.slow
def test_video_files_read_as_expected(corpus):
    directory = corpus / "video_formats"
    for row in pd.read_csv(directory / "expected.csv").itertuples():
        clip = arrowts.read(directory / row.file)
        verdict = arrowts.direction(clip)
        assert (len(clip), clip.width, clip.height) == (row.frames, row.upright_width, row.upright_height)
        assert (verdict.direction != "backward", verdict.notes, clip.notes) == (True, (), ()), row.file


def test_seeking_keeps_the_settings_in_a_streams_first_packet(corpus):
    clip = arrowts.read(corpus / "video_formats" / "cockatoo_720p_444.mp4")
    forward, backward = ([int(frame.pixels.sum()) for frame in c.grey()] for c in (clip, clip.reversed()))
    assert forward == backward[::-1]


@pytest.mark.parametrize(
    ("name", "shape"), [("xvid_letterboxed.avi", (180, 320)), ("pillarboxed_film.mp4", (360, 490))]
)
def test_letterbox_bars_are_detected(corpus, name, shape):
    frames = arrowts.read(corpus / "video_formats" / name).samples()
    assert frames[0][arrowts.video.picture_area(frames)].shape == pytest.approx(shape, abs=12)
