"""`compare` on tables, results, numbers and directories."""

from types import SimpleNamespace

import mne
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import arrowts
from arrowts import InputError, Recording, compare, irreversibility, simulate
from arrowts.io.channels.sensors import locate_sensors
from tests.support.bids_study import CHANNELS, OCCIPITAL_CHANNELS, make_table
from tests.support.helpers import make_skewed_series

PAIRED = {"by": "task", "paired": True}


def average_by_subject(table):
    means = table.groupby("path").effect.mean()
    return means.filter(like="task-rest"), means.filter(like="task-task")


@pytest.mark.parametrize("correction", ["fdr", "max-t", "cluster"])
def test_each_correction_finds_the_raised_channels(correction):
    result = compare(make_table(14), correction=correction, resamples=1999, **PAIRED)
    found = {(part.band, part.channel) for part in result.parts if part.is_significant}
    assert found == {("beta", name) for name in OCCIPITAL_CHANNELS}
    assert [part.is_significant for part in result.bands] == [False, True]
    assert [part.channel for part in result.channels] == CHANNELS
    assert {"fdr": "Benjamini", "max-t": "Nichols", "cluster": "Maris"}[correction] in result.methods_text


def test_each_level_equals_scipy_on_the_subjects_means():
    table = make_table().sample(frac=1, random_state=0)
    result = compare(table, **PAIRED)
    assert result.names == ("rest", "task")
    for part in (result, result.bands[0], result.channels[3], result.parts[5]):
        rows = table[
            (table.band == (part.band or table.band)) & (table.channel == (part.channel or table.channel))
        ]
        expected = stats.ttest_rel(*average_by_subject(rows))
        assert_allclose(
            [part.statistic, *part.interval], [expected.statistic, *expected.confidence_interval()]
        )
    frame = result.to_frame()
    assert_allclose(frame.qvalue, stats.false_discovery_control(frame.pvalue))
    assert compare(table, groups=("task", "rest"), **PAIRED).difference == pytest.approx(-result.difference)
    assert (len(result.to_frame("band")), len(result.to_frame("channel"))) == (2, 12)


def test_a_bad_channel_or_a_failed_file_costs_only_its_own_pair():
    table = make_table()
    table = table[~(table.path.str.contains("03_task-rest") & (table.channel == "Cz"))]
    failed = table.path.str.contains("05_task-task")
    table = pd.concat(
        [table[~failed], pd.DataFrame([{"path": table.path[failed].iloc[0], "error": "truncated"}])]
    )
    result = compare(table, **PAIRED)
    assert result.to_frame("channel").set_index("channel").n_a.to_dict() == dict.fromkeys(CHANNELS, 9) | {
        "Cz": 8
    }
    assert "1 file (truncated)" in result.notes[0]
    assert "1 subject" in result.notes[1]


def test_numbers_results_tables_and_recordings_agree():
    a, b = [make_skewed_series(400, k) for k in range(5)], [simulate.ar(0.6, 400, rng=k) for k in range(6)]
    tests = [[irreversibility(x, "porta", resamples=0) for x in group] for group in (a, b)]
    values = [[test.value for test in group] for group in tests]
    expected = stats.ttest_ind(*values, equal_var=False).statistic
    for groups in (
        tests,
        values,
        map(np.array, values),
        [[SimpleNamespace(value=value) for value in group] for group in values],
        [pd.DataFrame({"value": group}) for group in values],
    ):
        assert compare(*groups).statistic == pytest.approx(expected)
    frames = [[test.to_frame() for test in group] for group in tests]
    assert compare(*frames, quantity="value").statistic == pytest.approx(expected)
    assert compare(a, tests[1], "porta").statistic == pytest.approx(expected)
    paired = compare({"x": 1.0, "y": 2.0, "z": 4.0}, {"z": 3.0, "x": 0.5, "y": np.nan}, paired=True)
    assert (paired.a, paired.difference) == ({"x": 1, "z": 4}, 0.75)


def test_directories_pair_by_file_name_and_survive_a_bad_file(tmp_path):
    for name, noise in (("before", "exponential"), ("after", "gaussian")):
        (tmp_path / name).mkdir()
        for seed in range(name == "after", 6):
            np.save(tmp_path / name / f"p{seed}.npy", simulate.ar(0.6, 300, noise=noise, rng=seed))
    (tmp_path / "after" / "p0.npy").write_text("junk")
    result = compare(tmp_path / "before", tmp_path / "after", "porta", paired=True)
    assert result.b["p3"] == pytest.approx(arrowts.measure(tmp_path / "after" / "p3.npy", "porta"))
    assert (list(result.a), "p0.npy" in result.notes[0]) == ([f"p{k}" for k in range(1, 6)], True)
    by_directory = compare(tmp_path, by="directory", groups=("before", "after"), method="porta", paired=True)
    assert by_directory.statistic == result.statistic


def test_participants_and_filters_define_the_groups(tmp_path):
    people = pd.DataFrame({"participant_id": [f"sub-{k:02}" for k in range(9)], "arm": [1, 2] * 4 + [None]})
    people.to_csv(tmp_path / "people.csv", index=False, float_format="%g")
    table = make_table()
    means = average_by_subject(table[table.band == "beta"])[1]
    for participants in (people, tmp_path / "people.csv"):
        result = compare(table, by="arm", participants=participants, where={"task": "task", "band": ["beta"]})
        assert result.statistic == pytest.approx(
            stats.ttest_ind(means[0:8:2], means[1:8:2], equal_var=False)[0]
        )
        assert (result.names, result.notes) == (("1", "2"), ("Left out, with no arm: 2 inputs.",))


def test_epochs_of_the_same_recordings_form_paired_groups():
    events = [("on", 0, 300), ("off", 300, 600)]
    series = [np.r_[make_skewed_series(300, k), simulate.ar(0.6, 300, rng=k)] for k in range(4)]
    recordings = [Recording(x, 1, events=events) for x in series]
    result = compare(recordings, by="epoch", paired=True, method="porta", epochs=True)
    assert result.names == ("off", "on")
    assert_allclose(list(result.b.values()), [100 * np.mean(np.diff(x[:300]) < 0) for x in series])


def test_unequal_lengths_lose_no_sample():
    """The irreversible part of each long recording lies in the 58 s that abutting windows would omit."""
    short = [Recording(simulate.ar(0.6, 620, rng=k), 10) for k in range(6)]
    long = [
        Recording(np.r_[simulate.ar(0.6, 1240, rng=k + 9), make_skewed_series(580, k)], 10) for k in range(6)
    ]
    result = compare(long, short, "skewness", quantity="effect")
    covered = irreversibility(long[0], "skewness", window=62, cover=True)
    assert [(part.start, part.stop) for part in covered.parts] == [(0, 62), (60, 122), (120, 182)]
    assert result.a[0] == pytest.approx(np.mean([part.effect for part in covered.parts]))
    assert "windows of 620 samples" in result.notes[0]
    assert "leave out 58 of 182 seconds" in irreversibility(long[0], "skewness", window=62).notes[0]
    tests = [[irreversibility(x, "skewness", resamples=0) for x in group] for group in (long, short)]
    assert "--window 62 --cover" in compare(*tests, quantity="effect").notes[0]
    assert compare(*tests).notes == ()


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ({}, {"by": "tsak"}, "no column 'tsak'; the columns are path"),
        ({}, {"by": "subject"}, "must have 2 values; it has 10"),
        ({}, {"paired": False}, "'00' is in both groups"),
        ({}, {"groups": ("rest", "sleep")}, "no task is 'sleep'"),
        ({}, {"by": None}, "either two groups"),
        ({}, {"correction": "holm"}, "correction must be one of"),
        ({}, {"band": "alpha"}, "measured already"),
        ({}, {"method": "porta"}, "different measures"),
        ({}, {"quantity": "value"}, "have no value"),
        ({"effect": "high"}, {}, "must hold numbers"),
        ({"rate": lambda t: 100 + 100 * t.path.str.contains("rest")}, {}, "differ in rate"),
        ({"channel": lambda t: "x" + t.channel}, {"correction": "cluster"}, "pass montage="),
        ({}, {"correction": "cluster", "montage": "cap"}, "montage must be a file, or one of"),
    ],
)
def test_an_invalid_design_gets_a_specific_error(change, options, message):
    with pytest.raises(InputError, match=message):
        compare(make_table().assign(**change), **PAIRED | options)


def test_neighbours_are_those_of_mne_whatever_the_spelling_and_order():
    names = ["ECG", "EEG T3-Ref", "Fc5.", "cz", "O1", "Fp2", "P4"]
    info = mne.create_info(["T7", "FC5", "Cz", "O1", "Fp2", "P4"], 1, "eeg").set_montage("spherical_1005")
    adjacency = mne.channels.find_ch_adjacency(info, "eeg")[0].toarray()
    for montage in (None, info):
        assert np.array_equal(
            locate_sensors(names, montage).compute_edges(), 1 + np.argwhere(np.triu(adjacency, 1))
        )
