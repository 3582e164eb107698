"""`entropy_production` through batches, the command line, `compare` and `plot`."""

import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch
from typer.testing import CliRunner

import arrowts
from arrowts import InputError, simulate
from arrowts.cli import app


@pytest.fixture
def study(tmp_path):
    for seed in range(8):
        (directory := tmp_path / "study" / ("hot", "warm")[seed % 2]).mkdir(parents=True, exist_ok=True)
        np.save(
            directory / f"{seed}.npy", simulate.bead_spring([(9, 2)[seed % 2], 1], 3000, dt=0.1, rng=seed)
        )
    return tmp_path / "study"


def test_command_table_equals_direct_calls_and_can_be_compared(study, tmp_path):
    out, bands = tmp_path / "rates.csv", ["0-1", "1-5"]
    arguments = ["entropy-production", str(study), "--rate", "10", "--band", bands[0], "--band", bands[1]]
    run = CliRunner().invoke(app, [*arguments, "--out", str(out), "--jobs", "1", "--json"])
    results = [arrowts.entropy_production(path, rate=10, band=bands) for path in sorted(study.glob("*/*"))]
    assert [json.loads(line)["value"] for line in run.stdout.splitlines()] == [r.value for r in results]
    table = arrowts.read_results(out)
    assert table.value.tolist() == [part.value for result in results for part in result.parts]
    resumed = arrowts.batch(study, "entropy_production", out=out, rate=10, band=bands, jobs=1)
    pd.testing.assert_frame_equal(resumed, table)
    assert table.is_lower_bound.dtype == bool
    saved, direct = arrowts.compare(out, by="directory"), arrowts.compare(results[:4], results[4:])
    assert (saved.auc, [part.band for part in saved.parts]) == (1, bands)
    assert saved.difference == pytest.approx(direct.difference)


def test_batch_gives_channel_rows_and_checks_its_options_first(study):
    path = study / "hot" / "0.npy"
    table = arrowts.batch([path], "entropy_production", parts=True, jobs=1)
    assert (
        dict(zip(table.channel, table.value, strict=True)) == arrowts.entropy_production(path).contributions
    )
    with pytest.raises(InputError, match="memory must be"):
        arrowts.batch([path], "entropy_production", memory=0)
    assert "nats/step" in CliRunner().invoke(app, ["entropy-production", str(path)]).stdout


def test_flux_arrows_follow_the_net_flow():
    """The states run clockwise, and this walk runs against them."""
    result = arrowts.entropy_production(simulate.driven_ring(4, 2000, forward=0.1, backward=0.6))
    arrows = [patch for patch in result.plot(ax=Figure()).patches if isinstance(patch, FancyArrowPatch)]
    turns = [np.linalg.det(arrow._posA_posB) for arrow in arrows]
    assert turns == pytest.approx([1] * 4)


def test_coarse_measure_says_that_it_is_a_lower_bound():
    result = arrowts.irreversibility(simulate.driven_ring(12, 500).data, "entropy-production", resamples=0)
    assert "lower bound" in result.notes[0]
