"""The probability limit of `auto`, its type I error rate over many channels, and the reason codes."""

import numpy as np
import pytest

from arrowts import ReasonCode, direction, simulate
from tests.reference.processes import GAUSSIAN, stack_channels
from tests.support.helpers import SERIES_METHODS, VIDEO_METHODS, make_shaky_frames, make_skewed_series


def test_a_reversed_linear_process_names_the_assumption(rng):
    verdict = direction(np.convolve(rng.exponential(size=5000), [0.4, 1], "valid"))
    assert 0.01 <= verdict.probability <= 0.99
    assert verdict.reason_code == ReasonCode.LINEAR_MODEL
    assert "assumes a causal, invertible process" in verdict.reason


@pytest.mark.parametrize("options", [{}, {"joint": True}])
def test_no_probability_exceeds_the_limit(rng, options):
    x = stack_channels(lambda n, rng: simulate.ar(0.6, n, noise="exponential", rng=rng), 6)(20_000, rng)
    verdict = direction(x, **options)
    assert verdict.direction == "forward"
    assert all(0.85 <= part.probability <= 0.99 for part in (verdict, *verdict.parts))


@pytest.mark.parametrize("method", ["auto", "likelihood"])
@pytest.mark.slow
def test_many_gaussian_channels_are_undecided(rng, method):
    process = stack_channels(GAUSSIAN["AR(1) 0.95"], 16)
    assert {direction(process(500, rng), method).direction for _ in range(40)} == {"undecided"}


def test_the_reason_names_the_one_channel_that_decides(rng):
    x = np.column_stack(
        [make_skewed_series(), *(simulate.ar(0.6, len(make_skewed_series()), rng=rng) for _ in range(3))]
    )
    assert "decided in 0 only" in direction(x).reason


@pytest.mark.parametrize(
    ("x", "options", "expected"),
    [
        (np.ones(100), {}, "degenerate_input"),
        (simulate.noise("gaussian", 500), {}, "independent_samples"),
        (simulate.ar(0.6, 1000), {}, "gaussian_residuals"),
        (make_skewed_series(), {}, "linear_model"),
        (make_skewed_series(), {"confidence": 0.99}, "low_confidence"),
        (np.r_[make_skewed_series(), make_skewed_series(rng=1)[::-1]], {}, "mixed_directions"),
        (np.zeros((10, 40, 40), np.uint8), {}, "no_motion"),
    ],
)
def test_reason_codes(x, options, expected):
    verdict = direction(x, **options)
    assert verdict.reason_code is ReasonCode(expected)
    assert verdict.to_dict()["reason_code"] == expected


@pytest.mark.parametrize("method", sorted({*SERIES_METHODS, *VIDEO_METHODS}))
def test_the_code_agrees_with_the_direction(method):
    deciding_codes = list(ReasonCode)[:5]
    inputs = (
        [np.c_[make_skewed_series(), np.ones(len(make_skewed_series()))]] if method in SERIES_METHODS else []
    )
    for data in inputs + ([make_shaky_frames()] if method in VIDEO_METHODS else []):
        verdict = direction(data, method)
        for part in (verdict, *verdict.parts):
            assert isinstance(part.reason_code, ReasonCode)
            assert (part.reason_code in deciding_codes) == (part.direction != "undecided")
