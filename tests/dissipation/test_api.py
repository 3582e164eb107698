"""The inputs, options, laws and errors of `entropy_production`."""

import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from arrowts import Channel, InputError, Recording, entropy_production, simulate
from arrowts.io import chunking, recording
from arrowts.reversibility.dissipation import api


@pytest.fixture(scope="module")
def beads():
    return simulate.bead_spring([10, 1], 4000, dt=0.2).data


@pytest.fixture(scope="module")
def ring():
    return simulate.driven_ring(4, 2000).data


@pytest.mark.parametrize(
    ("kind", "options"),
    [("beads", {}), ("mapped", {}), ("beads", {"band": (0.05, 0.3)}), ("ring", {}), ("skewed", {})],
)
def test_direction_units_polarity_and_padding_do_not_matter(kind, options, beads, ring):
    skewed = simulate.ar(0.6, 1000, noise="gamma")
    x = {"beads": beads, "mapped": np.exp(beads), "ring": ring * 1.0, "skewed": skewed}[kind].copy()
    x.flags.writeable = False
    expected = entropy_production(x, **options)
    assert expected.interval[0] > 0
    for variant in (x[::-1], 1e120 * (7 - 3 * x), np.r_[x[:5] * np.nan, x].astype(">f8")):
        result = entropy_production(variant, **options)
        assert_allclose([result.value, *result.interval], [expected.value, *expected.interval], rtol=1e-4)


def test_no_step_spans_two_trajectories():
    """Every trajectory goes there and back, and only the jumps between them circulate."""
    trajectories = [np.array([start, (start + 1) % 3, start]) for start in [0, 1, 2] * 30]
    assert entropy_production(trajectories).value == 0
    assert entropy_production(np.concatenate(trajectories), memory=1).value > 0.05


def test_every_form_of_trajectories_gives_the_same_result(beads):
    stack = beads.reshape(8, 500, 2)
    expected = entropy_production(np.insert(beads, range(500, 4000, 500), np.nan, axis=0), rate=5).value
    for data in (stack, list(stack), stack.tolist(), [pd.DataFrame(item) for item in stack]):
        assert entropy_production(data, rate=5).value == pytest.approx(expected)
    parts = entropy_production([beads[:1000], beads[1000:]], epochs=True).parts
    assert parts[1].value == pytest.approx(entropy_production(beads[1000:]).value)
    assert entropy_production(beads.reshape(-1, 2, 2), rate=5).value == pytest.approx(expected, rel=0.25)


def test_strings_give_the_result_of_their_codes_by_every_route(ring, tmp_path):
    labels, expected = np.array(["NA", "b", "closed", "d"])[ring], entropy_production(ring, rate=10)
    table = pd.DataFrame(
        {"status": labels}, pd.date_range("2020", periods=len(ring), freq="100ms", name="date")
    )
    table.to_csv(path := tmp_path / "states.csv")
    results = [
        entropy_production(data, rate=10) for data in (labels, labels.tolist(), pd.Categorical(labels))
    ]
    results += [entropy_production(data) for data in (table, table.status, path)]
    results.append(entropy_production(table.assign(x=np.sin(ring)), channels="status"))
    for result in results:
        assert (result.states, result.value) == (("NA", "b", "closed", "d"), pytest.approx(expected.value))
        assert_allclose(result.flux, expected.flux)
    with_gap = entropy_production([*labels[:700].tolist(), None, *labels[700:].tolist()])
    assert with_gap.value == entropy_production([labels[:700], labels[700:]]).value


def test_quantised_signals_are_not_taken_for_states(beads):
    result = entropy_production(np.round(10 * beads).astype(np.int16))
    assert (result.method, result.value) == (
        "gaussian",
        pytest.approx(entropy_production(beads).value, rel=0.02),
    )


def test_redundant_channels_add_nothing(beads):
    channels = [Channel(str(index), values) for index, values in enumerate([*beads.T, -beads.sum(axis=1)])]
    result = entropy_production(
        Recording([*channels, Channel("flat", np.ones(4000)), Channel("slow", beads[::2, 0])])
    )
    assert result.value == pytest.approx(entropy_production(beads).value, rel=1e-4)
    assert [note.split(": ")[1] for note in result.notes] == ["slow.", "flat."]


def test_windows_follow_a_change_and_survive_a_gap(beads):
    x = np.r_[beads, beads * np.nan, simulate.bead_spring([3, 3], 4000, dt=0.2).data]
    result = entropy_production(x, "gaussian", rate=5, window=800, threads=1)
    driven, gap, resting = result.parts
    assert driven.value == pytest.approx(entropy_production(beads, result.method, rate=5).value)
    assert (gap.samples, np.isnan(gap.value), resting.interval[0], resting.times[0]) == (0, True, 0, 1600)
    assert_array_equal(
        entropy_production(x, "gaussian", rate=5, window=800, threads=2).to_frame().value,
        result.to_frame().value,
    )
    assert result.to_frame(joint=False).channel.dropna().tolist() == ["0", "1"] * 2
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False))["parts"][1]["value"] is None


def test_mains_interference_is_removed(rng):
    phases = 2 * np.pi * 50 * np.arange(10_000) / 250
    x = rng.normal(size=(10_000, 2)) + np.c_[np.sin(phases), np.cos(phases)]
    assert entropy_production(x, "gaussian", rate=250).interval[0] == 0
    assert entropy_production(x, "gaussian", rate=250, keep_mains=True).interval[0] > 50


@pytest.mark.parametrize(
    "draw", [lambda n: simulate.bead_spring([10, 1], n, dt=0.1), lambda n: simulate.driven_ring(5, n)]
)
def test_chunks_pool_to_the_joint_estimate(draw, monkeypatch):
    expected = entropy_production(sample := draw(60_000))
    monkeypatch.setattr(api, "MAX_JOINT_LENGTH", 20_000)
    monkeypatch.setattr(recording, "MAX_UNCHUNKED_CHANNEL_SAMPLES", 20_000)
    monkeypatch.setattr(chunking, "MAX_CHUNK_LENGTH", 20_000)
    result = entropy_production(sample)
    assert "the mean of 3 chunks" in result.reason
    assert_allclose([result.value, *result.interval], [expected.value, *expected.interval], rtol=0.015)
    assert_allclose(result.flux, expected.flux, atol=1e-4)
    assert_allclose(result.pairs, expected.pairs, atol=0.01 * expected.value)
    assert len(result.entropy) == 60_000


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("beads", {"method": "neep"}, "method must be one of auto, markov"),
        ("beads", {"method": "markov"}, "at most 1,024 distinct states, and never merges"),
        ("beads", {"memory": 0}, "memory must be an integer from 1 to 64"),
        ("beads", {"period": -1}, "period must be a positive number"),
        ("beads", {"period": {"angle": 1}}, "period names no channel 'angle'"),
        ("beads", {"band": "alpha"}, "above the Nyquist frequency"),
        ("beads", {"band": (0.1, 0.1001)}, "2 channels in this band need at least"),
        (list("ab" * 20), {"method": "gaussian"}, "strings need method='markov'"),
        (list("ab" * 20), {"band": (0.1, 0.2)}, "discrete states cannot be filtered"),
        (list("ab" * 20), {"memory": 30}, "memory must be at most 21"),
        ([1.0, 2.0], {}, "at least 20 samples"),
        (np.ones((50, 2)), {"method": "gaussian"}, "constant"),
        (
            np.random.default_rng(0).normal(size=(100, 40)),
            {},
            "40 channels with memory=1 need at least 240 steps",
        ),
        (np.random.default_rng(0).normal(size=(600, 513)), {}, "must be at most 1,024; got 513 x 2"),
        ([np.ones((30, 2)), np.ones((30, 3))], {}, "trajectories must share their channels"),
        (np.ones((0, 5, 2)), {}, "no trajectories"),
    ],
)
def test_invalid_input_is_named(data, options, message, beads):
    with pytest.raises(InputError, match=message):
        entropy_production(beads if isinstance(data, str) else data, **options)
