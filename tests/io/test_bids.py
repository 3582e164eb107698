"""BIDS data sets: their layout, and the tables of channels and events."""

import mne
import mne_bids
import numpy as np
import pytest
from numpy.testing import assert_allclose

import arrowts
from arrowts import InputError
from arrowts.batches.checkpoint import compute_file_fingerprint
from arrowts.batches.runner import list_inputs
from arrowts.io.bids_layout import parse_entities
from tests.support.bids_study import make_raw, write_recording


def edit_table(path, suffix, old, new):
    table = path.copy().update(suffix=suffix, extension=".tsv").fpath
    text = table.read_text("utf-8-sig")
    assert old in text
    table.write_text(text.replace(old, new), "utf-8")
    return table


@pytest.mark.parametrize("file_format", ["EDF", "FIF"])
def test_a_recording_equals_that_of_mne_bids(tmp_path, file_format):
    raw = make_raw("task", 0).set_annotations(mne.Annotations([1, 5], [2, 1], ["sum", "blink"]))
    path = write_recording(tmp_path, raw, subject="01", task="task")
    if file_format == "FIF":  # MNE-BIDS writes FIF for MEG only
        path.fpath.unlink()
        raw.save(path.update(extension=".fif", check=False).fpath, verbose="error")
    mne_bids.mark_channels(path, ch_names="Cz", status="bad", verbose="error")
    edit_table(path, "channels", "Fp1\tEEG", "Fp1\tVEOG")
    edit_table(path, "events", "blink", "BAD_blink")
    actual = arrowts.irreversibility(path.fpath, "skewness", epochs="sum")
    expected = arrowts.irreversibility(
        mne_bids.read_raw_bids(path, verbose="error"), "skewness", epochs="sum"
    )
    assert actual.notes == expected.notes
    assert actual.to_frame().channel.tolist() == [n for n in raw.ch_names if n not in ("Cz", "Fp1")]
    assert_allclose(actual.to_frame().value, expected.to_frame().value)
    assert np.isnan(arrowts.read(path.fpath).channels[0].values).nonzero()[0].tolist() == [*range(640, 768)]


def test_an_inherited_table_applies_and_its_change_invalidates_saved_results(tmp_path):
    path = write_recording(tmp_path, make_raw("rest", 0, 2), subject="01", task="rest")
    table = edit_table(path, "channels", "Cz\tEEG", "Cz\tMISC").rename(tmp_path / "task-rest_channels.tsv")
    assert arrowts.read(path.fpath, channels="misc").channels[0].name == "Cz"
    before = compute_file_fingerprint(str(path.fpath), tmp_path / "out.csv")
    table.write_text("name\ttype\nA\tEEG\n")
    assert compute_file_fingerprint(str(path.fpath), tmp_path / "out.csv") != before
    with pytest.raises(InputError, match="lists none of its channels"):
        arrowts.read(path.fpath)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_scan_lists_the_raw_recordings_only(tmp_path):
    path = write_recording(tmp_path, make_raw("rest", 0, 2), subject="01", session="a", task="rest", run="02")
    for directory in ("derivatives/clean/sub-01/eeg", "sourcedata", "code"):
        (tmp_path / directory).mkdir(parents=True)
        (tmp_path / directory / path.fpath.name).write_bytes(path.fpath.read_bytes())
    path.fpath.with_name("sub-01_ses-a_task-rest_physio.tsv.gz").touch()
    assert list_inputs(tmp_path) == [str(path.fpath)]
    assert len(list_inputs(tmp_path / "derivatives")) == 1
    assert parse_entities(path.fpath) == {"subject": "01", "session": "a", "task": "rest", "run": "02"}
    assert set(parse_entities("my-task-list_run-1.csv").values()) == {None}
