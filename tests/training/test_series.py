"""Training the series network. These skip without the `training` extra."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.support.helpers import make_shot_noise

torch = pytest.importorskip("torch")
network = pytest.importorskip("training.series.network")
calibration = pytest.importorskip("training.series.calibration")
head_stage = pytest.importorskip("training.series.head_stage")
trunk_stage = pytest.importorskip("training.series.trunk_stage")
folds = pytest.importorskip("training.series.folds")
pytestmark = pytest.mark.slow


@pytest.fixture
def random_network():
    torch.manual_seed(0)
    module = network.Network(8).eval()
    torch.nn.init.normal_(module.weights["output"])
    return module


def test_inference_equals_the_training_module(random_network):
    x, inference = (
        make_shot_noise(700),
        calibration.make_uncalibrated_model(random_network.get_inference_weights()).network,
    )
    expected = random_network([network.prepare_example(x)], None).mean().item()
    assert inference.compute_contributions(inference.compute_activations(x, 63)).sum() == pytest.approx(
        expected, rel=1e-4
    )


@pytest.mark.parametrize("name", ["first", "second"])
def test_the_trunk_gradient_equals_finite_differences(random_network, name):
    examples, weights = [network.prepare_example(make_shot_noise(400))], random_network.weights[name]
    random_network(examples, None).sum().backward()
    step, scores = 1e-3 * weights.grad / weights.grad.norm(), []
    with torch.no_grad():
        for factor in (1, -2):
            weights += factor * step
            scores.append(random_network(examples, None).sum().item())
    assert (scores[0] - scores[1]) / 2e-3 == pytest.approx(weights.grad.norm().item(), rel=0.02)


def test_a_resumed_run_equals_an_uninterrupted_one(corpus, tmp_path):
    excluded, schedule = folds.EXCLUDED_ORIGINS[1], np.full(4, 1e-3)
    trunk_stage.train_trunk(excluded, tmp_path / "resumed.pt", schedule[:2])
    resumed, expected = (
        trunk_stage.train_trunk(excluded, tmp_path / name, schedule).get_inference_weights()
        for name in ("resumed.pt", "whole.pt")
    )
    assert np.abs(expected["output"]).max() > 0
    for name, weights in expected.items():
        assert_allclose(resumed[name], weights, atol=1e-7)


def test_the_second_stage_keeps_the_trunk_and_the_exclusions(corpus, random_network, tmp_path, monkeypatch):
    monkeypatch.setattr(head_stage, "SHARD_COUNT", 1)
    monkeypatch.setattr(head_stage, "SCHEDULE", np.full(3, 1e-2))
    excluded, before = folds.EXCLUDED_ORIGINS[1], random_network.get_inference_weights()
    after = head_stage.train_head(random_network, excluded, tmp_path / "head.pt").get_inference_weights()
    assert all((after[name] == before[name]).all() for name in network.TRUNK_NAMES)
    assert after["output"].any()
    origins = {head_stage.ORIGINS[i] for i in head_stage.compute_shard(random_network, excluded, 0)[-1]}
    assert {2, 3, 4} < origins
    assert origins.isdisjoint(excluded)
